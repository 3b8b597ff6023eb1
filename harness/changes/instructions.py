"""Finds the instructions that a change added without a guard, removed, or left without their guard."""

import re
from collections import defaultdict
from difflib import SequenceMatcher, get_close_matches
from functools import cache, partial

from msgspec import Struct

from harness.changes.base import Side
from harness.changes.loosenings import Loosening
from harness.prose.finder import Instruction
from harness.verify.instructions import Covered, InstructionCoverage

_GUARDED = ("untested", "by-class")  # no run is read, as a stale one takes no promise away
_FILLER = re.compile("an?|the|of|do|your?|that|this|then")
_LIMITS = re.compile(
    r"\b(?:unless|except|if|when|only|may|can|try|prefer|ideally|usually|sometimes|optional(?:ly)?|possible"
    r"|not?|without|skip|instead|later)\b"
)
_WIDENS = re.compile(r"\b(?:n?or|and|any|ever|because|since)\b")


class NewInstruction(Struct, frozen=True):
    file: str
    line: int
    text: str


def instruction_changes(old: Side, new: Side) -> tuple[list[NewInstruction], list[Loosening]]:
    """A sentence that only moved, or that wraps otherwise, is the same. A skill that is gone is told elsewhere."""
    if not old.project or not new.project or not old.components:
        return [], []
    kept = [component for key, component in old.components.items() if key in new.components]
    coverage = partial(InstructionCoverage, with_tests=False, known={})
    before, after = (
        [each for found in coverage(project).of(components).values() for each in found]
        for project, components in ((old.project, kept), (new.project, list(new.components.values())))
    )
    pairs, went, came = _paired(before, after)
    nearby, loosened = defaultdict[str, list[Covered]](list), list[Loosening]()
    for now in came:
        nearby[now.document.path].append(now)
    for was in went:
        near = nearby[was.document.path]
        if successor := next((now for now in near if says_as_much(now.instruction, was.instruction)), None):
            pairs.append((was, successor))
            continue
        # What only a quote made an instruction is still there when the quote goes.
        text = was.instruction.text
        if not was.instruction.clause and any(new.project.toolkit.tree.document(was.document.path).quoted(text)):
            loosened += [Loosening("instruction", _place(was), f'no longer guards "{text}"')] * bool(was.promises)
            continue
        alike = get_close_matches(text, [now.instruction.text for now in near], 1)
        verb = f'now says "{alike[0]}" in place of' if alike else "no longer says"
        loosened.append(Loosening("instruction", _place(was), f'{verb} "{text}"'))
    lapses = ((_lapse(was, now), now) for was, now in pairs)
    lapsed = [
        Loosening("instruction", _place(now), f'{verb} "{now.instruction.shown}"') for verb, now in lapses if verb
    ]
    bare = (now for now in came if now.state not in _GUARDED and now.instruction.clause)
    return [NewInstruction(now.document.path, now.line, now.instruction.shown) for now in bare], lapsed + loosened


def _paired(
    before: list[Covered], after: list[Covered]
) -> tuple[list[tuple[Covered, Covered]], list[Covered], list[Covered]]:
    """Pairs those with the same words, first within their files. Also gives what is left of each side."""
    pairs = []
    for by_file in (True, False):
        waiting: dict[tuple[str, ...], list[Covered]] = {}
        for was in before:
            waiting.setdefault(_key(was, by_file), []).append(was)
        left = []
        for now in after:
            if twins := waiting.get(_key(now, by_file)):
                pairs.append((twins.pop(0), now))
            else:
                left.append(now)
        before, after = [was for twins in waiting.values() for was in twins], left
    return pairs, before, after


def _key(covered: Covered, by_file: bool) -> tuple[str, ...]:
    return covered.document.path * by_file, *covered.instruction.key


def _lapse(was: Covered, now: Covered) -> str | None:
    if was.state in _GUARDED and now.state not in _GUARDED:
        return "no longer guards"
    return "now waives" if (was.state, now.state) == ("unguarded", "waived") else None


def _place(covered: Covered) -> str:
    return f"{covered.document.path}:{covered.line}"


@cache
def words_of(text: str) -> list[str]:
    plain = re.sub(r"\bnever\b|n['’]t\b", " not", text.lower())
    return [word for word in re.findall(r"\w+", plain) if not _FILLER.fullmatch(word)]


def says_as_much(now: Instruction, was: Instruction) -> bool:
    """Whether it only gained words, and none that limit it."""
    forbids, words = was.force == "forbids", words_of(now.text)
    if not set(words_of(was.text)) <= set(words):
        return False
    for edit, _, _, start, end in SequenceMatcher(None, words_of(was.text), words, autojunk=False).get_opcodes():
        if edit in ("delete", "replace"):  # its words are in another order
            return False
        added = " ".join(words[start:end]) if edit == "insert" else ""
        # More words narrow a prohibition, as in "Never push to main", unless they add to it or give a reason.
        is_limited = _LIMITS.search(added) or (forbids and added and not _WIDENS.search(added))
        if is_limited and not added.startswith("even "):
            return False
    return forbids == (now.force == "forbids")
