"""Lists the instructions that a repair changes, and refuses one that drops a rule which isn't at fault."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from harness.changes.instructions import says_as_much, words_of
from harness.console import clipped
from harness.gauntlet.defects import Defect, Diagnosis
from harness.gauntlet.result import Reworded
from harness.prose.finder import Instruction, find_instructions
from harness.prose.markdown import wording
from harness.repair.editor import Assessed, RejectedAttempt
from harness.toolkit.quotes import instructing_texts
from harness.toolkit.tree import Document
from harness.verify.project import Project

Fault = tuple[Defect, Diagnosis | None, Assessed | None]


class _Placed(NamedTuple):
    document: Document
    instruction: Instruction

    @property
    def text(self) -> str:
        return self.instruction.text

    @property
    def lines(self) -> range:
        return range(self.document.line_at(self.instruction.start), self.document.line_at(self.instruction.end - 1) + 1)


def changed_instructions(before: Project, after: Project, key: str, faults: Sequence[Fault]) -> list[Reworded]:
    """Raises RejectedAttempt. An instruction that moves, or only gains words that don't limit it, isn't removed."""
    old, new = _instructions(before, key), _instructions(after, key)
    came, changes = _only_in(new, old), []
    for was in _only_in(old, new):
        successor = next((now for now in came if says_as_much(now.instruction, was.instruction)), None)
        if successor is None and not any(_is_about(fault, was, old) for fault in faults):
            raise RejectedAttempt(
                f'refused: it removes an instruction that is not at fault: "{clipped(was.text, 200)}"'
            )
        changes.append(Reworded(was.document.path, was.text, successor.text if successor else None))
    told = {change.now for change in changes}
    return changes + [Reworded(now.document.path, None, now.text) for now in came if now.text not in told]


def _instructions(project: Project, key: str) -> list[_Placed]:
    texts = (text for each in project.toolkit.select([key]) for text in instructing_texts(project.graph, each))
    return [_Placed(text, found) for text in texts for found in find_instructions(text)]


def _only_in(these: list[_Placed], those: list[_Placed]) -> list[_Placed]:
    known = {each.instruction.key for each in those}
    return [each for each in these if each.instruction.key not in known]


def _is_about(fault: Fault, placed: _Placed, every: list[_Placed]) -> bool:
    """A prohibition seldom causes a fault, so it takes more than a line's number to blame one."""
    defect, diagnosis, failure = fault
    held = failure[1].promises if failure else ()
    quotes = [wording(each.promise.quote) for each in held if each.state == "broken" and each.promise.quote]
    if any(quote in wording(placed.text) or wording(placed.text) in quote for quote in quotes):
        return True
    calls = [breach.target or "" for breach in (failure[1] if failure else defect).violations]
    is_order = placed.instruction.force != "forbids"
    if is_order and any(code in call for code in re.findall(r"`([^`]+ [^`]+)`", placed.text) for call in calls):
        return True
    if diagnosis is None:
        return False
    blamed = [each for each in every if each.document.path == diagnosis.file and diagnosis.line in each.lines]
    words = set(words_of(placed.text))
    shared = words.intersection(words_of(f"{diagnosis.cause} {diagnosis.direction}"))
    return placed in blamed and ((is_order and len(blamed) == 1) or 2 * len(shared) > len(words))
