"""Finds the instructions that a change added without a guard, removed, or left without their guard."""

from collections import defaultdict
from difflib import get_close_matches

from msgspec import Struct

from harness.changes.base import Side
from harness.changes.loosenings import Loosening
from harness.prose.markdown import wording
from harness.verify.instructions import Covered, InstructionCoverage

_GUARDED = ("untested", "by-class")  # no run is read, as a stale one takes no promise away


class NewInstruction(Struct, frozen=True):
    file: str
    line: int
    text: str


def instruction_changes(old: Side, new: Side) -> tuple[list[NewInstruction], list[Loosening]]:
    """A sentence that only moved, or that wraps otherwise, is the same. A skill that is gone is told elsewhere."""
    if not old.project or not new.project or not old.components:
        return [], []
    kept = [component for key, component in old.components.items() if key in new.components]
    before, after = (
        [each for found in InstructionCoverage(project, with_tests=False).of(components).values() for each in found]
        for project, components in ((old.project, kept), (new.project, list(new.components.values())))
    )
    pairs, went, came = _paired(before, after)
    loosened = [
        Loosening("instruction", _place(now), f'{verb} "{now.instruction.text}"')
        for was, now in pairs
        if (verb := _lapse(was, now))
    ]
    nearby = defaultdict[str, list[str]](list)
    for now in came:
        nearby[now.document.path].append(now.instruction.text)
    for was in went:
        # What only a quote made an instruction is still there when the quote goes.
        text = was.instruction.text
        if not was.instruction.clause and any(new.project.toolkit.tree.document(was.document.path).quoted(text)):
            loosened += [Loosening("instruction", _place(was), f'no longer guards "{text}"')] * bool(was.promises)
            continue
        alike = get_close_matches(text, nearby[was.document.path], 1)
        verb = f'now says "{alike[0]}" in place of' if alike else "no longer says"
        loosened.append(Loosening("instruction", _place(was), f'{verb} "{text}"'))
    bare = (now for now in came if now.state not in _GUARDED and now.instruction.clause)
    return [NewInstruction(now.document.path, now.line, now.instruction.text) for now in bare], loosened


def _paired(
    before: list[Covered], after: list[Covered]
) -> tuple[list[tuple[Covered, Covered]], list[Covered], list[Covered]]:
    """Pairs those with the same words, first within their files. Also gives what is left of each side."""
    pairs = []
    for by_file in (True, False):
        waiting: dict[tuple[str, str], list[Covered]] = {}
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


def _key(covered: Covered, by_file: bool) -> tuple[str, str]:
    found = covered.instruction
    return covered.document.path * by_file, f"{found.force} {wording(found.text).rstrip('.')}"


def _lapse(was: Covered, now: Covered) -> str | None:
    if was.state in _GUARDED and now.state not in _GUARDED:
        return "no longer guards"
    return "now waives" if (was.state, now.state) == ("unguarded", "waived") else None


def _place(covered: Covered) -> str:
    return f"{covered.document.path}:{covered.line}"
