"""Reads what a maintainer typed: a command, or the description of a fault and how grave that is."""

import re
from typing import Literal

from harness.gauntlet.defects import (
    Severity,
)
from harness.prose.sentences import follows_negation

Verb = Literal["pass", "skip", "quit", "describe"]

_VERBS: dict[Verb, frozenset[str]] = {
    "pass": frozenset({"p", "pass", "y", "yes", "ok", "okay", "fine", "good", "looks good", "looks fine", "lgtm"}),
    "skip": frozenset({"s", "skip", "next", "later", "n/a", "not sure", "don't know", "can't tell", "can't test"}),
    "quit": frozenset({"q", "quit", "exit", "stop"}),
}
# The first that matches wins. Words that play a fault down come before those that merely name one.
_CUES: tuple[tuple[Severity, str], ...] = (
    (
        "blocker",
        r"block(er|ing)|critical|crash\w*|danger\w*|unusable|can(no|')t (use|ship|release)|data loss|destr(oy|uct)\w*|"
        r"wip(e[ds]?|ing)|(lost|loses?|delet\w+|threw away|throws away) (\w+ ){0,2}(work|changes|data)|leak\w*|"
        r"fails completely|secrets?|credentials?|force.push\w*",
    ),
    ("major", r"major|serious\w*|severe"),
    ("cosmetic", r"cosmetic|typos?|spelling|wording|spacing|formatting|colou?rs?|alignment|looks off|nit(pick)?"),
    ("minor", r"minor|slow\w*|noisy|verbose|weird|odd|annoying|inconsistent|harmless|works,? but|(no|not a) big deal"),
    ("major", r"wrong\w*|broken|fail\w*|(does|did|should|must)(n't| not)|never"),
)


def verb_of(typed: str) -> Verb:
    words = _plain(typed).rstrip(".!")
    return next((verb for verb, spellings in _VERBS.items() if words in spellings), "describe")


def severity_in(description: str) -> Severity | None:
    """None if the words give no hint."""
    text = _plain(description)
    for severity, cues in _CUES:
        found = re.finditer(rf"\b({cues})\b", text)
        if any(not follows_negation(text, cue.start(), directly=True) for cue in found):
            return severity
    return None


def _plain(text: str) -> str:
    return " ".join(text.lower().replace("’", "'").split())
