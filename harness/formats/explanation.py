"""The explanations of rules and contracts, for a terminal and as a page."""

from collections.abc import Sequence
from itertools import groupby

from harness.console import table
from harness.lint.catalogue import Topic

_HEAD = """# Rules and contracts

<!-- Written by `make generate` from the docstrings in harness/lint/ and harness/verify/contracts/. Edit those. -->

`harness explain NAME` prints any one of these. [Checking](checking.md) says how to change a rule's severity, or
silence a finding."""


def one(topic: Topic) -> str:
    return f"{topic.name} ({topic.label})\n\n{topic.text}"


def listing(topics: Sequence[Topic]) -> str:
    return table(("Name", "Kind", "Summary"), ((topic.name, topic.label, topic.summary) for topic in topics))


def page(topics: Sequence[Topic]) -> str:
    parts = [_HEAD]
    for group, members in groupby(topics, lambda topic: topic.group):
        parts.append(f"## {group}")
        parts += [f"### {topic.name}\n\n*{topic.label.capitalize()}.* {topic.text}" for topic in members]
    return "\n\n".join(parts) + "\n"
