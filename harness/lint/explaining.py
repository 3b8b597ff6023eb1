"""What each rule and contract means. `harness explain` and docs/rules.md both come from here."""

import sys
from typing import NamedTuple

from harness.errors import HarnessError, did_you_mean
from harness.lint.catalogue import FAMILIES
from harness.verify.contracts import all_contracts


class Topic(NamedTuple):
    name: str
    group: str
    label: str
    """A rule's severity and layer, or `contract`."""
    text: str
    """Markdown, whose first line is a summary."""

    @property
    def summary(self) -> str:
        return self.text.partition("\n")[0]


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


def topic_called(name: str) -> Topic:
    topics = {topic.name: topic for topic in all_topics()}
    if found := topics.get(name.lower().replace("_", "-")):
        return found
    hint = did_you_mean(name, topics)
    raise HarnessError(f"There is no rule or contract `{name}`.{hint} `harness explain` lists them all.")
