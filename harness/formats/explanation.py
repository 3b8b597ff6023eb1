"""The explanations of rules and contracts, for a terminal and as a page."""

import sys
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from harness.console import table
from harness.errors import HarnessError, did_you_mean
from harness.lint.catalogue import FAMILIES
from harness.verify.contracts import all_contracts

_HEAD = """# Rules and contracts

<!-- Written by `make generate` from the docstrings in harness/lint/ and harness/verify/contracts/. Edit those. -->

`harness explain NAME` prints any one of these. [Checking](checking.md) says how to change a rule's severity, or
silence a finding."""


class Topic(NamedTuple):
    name: str
    group: str
    label: str
    """A rule's severity and layer, or `contract`."""
    text: str
    """Markdown, whose first line is a summary."""


def all_topics() -> list[Topic]:
    topics = [
        Topic(rule.name, family.title, f"{rule.severity}, layer {rule.layer}", rule.explanation.strip())
        for family in FAMILIES
        for rule in family.rules()
    ]
    for contract in all_contracts():
        broken_when = (sys.modules[contract.check.__module__].__doc__ or "").strip()
        keys = ", ".join(f"`{key}`" for key in contract.keys)
        allowed = f"Its keys under `may`: {keys}." if keys else "No key of `may` allows it."
        promise = f"At its strictest, a skill promises {contract.promise}."
        text = f"{promise}\n\nWhat breaks it: {broken_when}\n\n{allowed}"
        topics.append(Topic(contract.name, "Layer 4: contracts", "contract", text))
    return topics


def explained(name: str) -> str:
    topics = {topic.name: topic for topic in all_topics()}
    if found := topics.get(name.lower().replace("_", "-")):
        return f"{found.name} ({found.label})\n\n{found.text}"
    hint = did_you_mean(name, topics)
    raise HarnessError(f"There is no rule or contract `{name}`.{hint} `harness explain` lists them all.")


def listing() -> str:
    return table(("Name", "Kind", "Summary"), ((t.name, t.label, t.text.partition("\n")[0]) for t in all_topics()))


def page(topics: Sequence[Topic]) -> str:
    parts = [_HEAD]
    for group, members in groupby(topics, lambda topic: topic.group):
        parts.append(f"## {group}")
        parts += [f"### {topic.name}\n\n*{topic.label.capitalize()}.* {topic.text}" for topic in members]
    return "\n\n".join(parts) + "\n"
