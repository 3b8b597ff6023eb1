"""A skill's frontmatter breaks the Agent Skills spec. Only under `--profile portable`.

Claude Code is lenient, but other tools reject the skill. The spec (agentskills.io/specification) needs a `name` of at
most 64 lower-case letters, digits and single hyphens, and a `description` of at most 1,024 characters.
`compatibility` has at most 500, `metadata` maps text to text, and `allowed-tools` is one line with spaces between the
tools. Anthropic's Skills API also refuses XML tags in a description, and "claude" or "anthropic" in a name.

Before:

    name: PDF_Tools
    allowed-tools: [Read, Grep]

After:

    name: pdf-tools
    allowed-tools: Read Grep
"""

import re
from collections.abc import Iterator
from typing import Any
from unicodedata import normalize

from harness.lint.rule import Problems, Severity, Subject, problem_at_key
from harness.prose.lazy_regex import regex

SEVERITY = Severity.ERROR

_LIMITS = {"name": 64, "description": 1024, "compatibility": 500}
_NAME = regex(r"[^\W_]+(?:-[^\W_]+)*")

_Faults = Iterator[tuple[str, str, str]]


def check(subject: Subject) -> Problems:
    for skill in subject.parsed if subject.profile == "portable" else ():
        if skill.kind == "skill":
            for faults, severity in ((_rejected, None), (_doubtful, Severity.WARNING)):
                for key, fault, remedy in faults(skill.frontmatter):
                    yield problem_at_key(skill, key, f"`{key}` {fault}.", remedy, severity)


def _rejected(values: dict[str, Any]) -> _Faults:
    for key in ("name", "description"):
        if not str(values.get(key) or "").strip():
            yield key, "is missing, and the Agent Skills spec needs it", f"Add `{key}`."
    for key, limit in _LIMITS.items():
        if (length := len(str(values.get(key) or "").strip())) > limit:
            yield key, f"has {length:,} characters, and the Agent Skills spec allows {limit:,}", "Shorten it."
    name = normalize("NFKC", str(values.get("name") or ""))
    if name and (name != name.lower() or not _NAME.fullmatch(name)):
        better = "-".join(re.findall(r"[^\W_]+", name.lower()))
        yield "name", "may hold only lower-case letters, digits and single hyphens", f"Call it `{better}`."


def _doubtful(values: dict[str, Any]) -> _Faults:
    if re.search("claude|anthropic", str(values.get("name"))):
        yield "name", 'holds "claude" or "anthropic", which the Skills API refuses', "Rename the skill."
    if re.search(r"</?[A-Za-z][^<>]*>", str(values.get("description"))):
        yield "description", "holds an XML tag, which the Skills API refuses", "Remove the angle brackets."
    metadata = values.get("metadata")
    if isinstance(metadata, dict) and not all(isinstance(value, str) for value in metadata.values()):
        yield "metadata", "may hold only text under the Agent Skills spec", "Put each value in quotes, and nest none."
    tools = values.get("allowed-tools") or ""
    if not isinstance(tools, str) or "," in re.sub(r"\([^()]*\)", "", tools):
        yield "allowed-tools", "is one line under the Agent Skills spec", "Put only spaces between the tools."
