"""Sorts the frontmatter keys that the runtime ignores, for the rules that report them."""

from collections.abc import Iterator
from functools import cache

from harness.errors import nearest
from harness.lint.subject import Subject
from harness.toolkit.claude_code import AGENT_KEYS, SKILL_KEYS
from harness.toolkit.model import Component, Kind

_CUSTOMARY = frozenset({"class", "version", "author", "tags", "metadata", "license"})
_ON_AGENTS = {"allowedtools": "tools"}
_ON_SKILLS = {"tools": "allowed-tools"}


def known_keys(kind: Kind) -> frozenset[str]:
    return AGENT_KEYS if kind == "agent" else SKILL_KEYS


def ignored_keys(subject: Subject) -> Iterator[tuple[Component, str, str | None]]:
    """Each key that the runtime ignores, with the key that seems to be meant."""
    for component in subject.parsed:
        for key in component.frontmatter:
            if key not in known_keys(component.kind) and key not in _CUSTOMARY:
                meant = _meant(component.kind, key)
                yield component, key, None if meant in component.frontmatter else meant


def is_tool_list_of_skills(component: Component, key: str) -> bool:
    return component.kind == "agent" and _letters(key) == "allowedtools"


@cache
def _meant(kind: Kind, key: str) -> str | None:
    spellings = {_letters(known): known for known in (*known_keys(kind), "class")}
    spellings |= _ON_AGENTS if kind == "agent" else _ON_SKILLS
    letters = _letters(key)
    if letters in spellings:
        return spellings[letters]
    # `agents` and `models` are more often an author's own lists than slips.
    if letters.removesuffix("s") in ("agent", "model", "context", "name", "classe", "mode") or len(letters) > 40:
        return None
    close = nearest(letters, [known for known in spellings if abs(len(known) - len(letters)) <= 2], cutoff=0.86)
    swapped = next((known for known in spellings if known[0] == letters[:1] and sorted(known) == sorted(letters)), None)
    return spellings.get(close or swapped or "")


def _letters(key: str) -> str:
    return key.lower().replace("-", "").replace("_", "").replace(" ", "")
