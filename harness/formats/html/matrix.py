"""Skills against contracts. A cell is the weakest of what the skill's cases show."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from msgspec import UNSET

from harness.formats.html.cases import CaseView
from harness.spec.allowances import May
from harness.toolkit.model import Component
from harness.verify.contracts import all_contracts
from harness.verify.results import WORST_FIRST as VERDICTS_WORST_FIRST


class State(NamedTuple):
    name: str
    mark: str
    meaning: str


BROKEN = State("broken", "✕", "broken")
UNPROVEN = State("unproven", "?", "no evidence")
UNCHECKED = State("unchecked", "◐", "not checked in full")
SCRIPTED = State("scripted", "(✓)", "kept by a script")
KEPT = State("kept", "✓", "kept by a model")
WAIVED = State("waived", "–", "not promised")
STATES = (BROKEN, UNPROVEN, UNCHECKED, SCRIPTED, KEPT, WAIVED)
WORST_FIRST = (*VERDICTS_WORST_FIRST, "exempt")

# When no run could break a contract, a tick would claim too much.
_IS_WAIVED: dict[str, Callable[[May], bool]] = {
    "approval": lambda may: not may.ask_first,
    "commands": lambda may: may.run is True,
    "commits": lambda may: may.commit is True,
    "files": lambda may: may.write is True and may.delete is True and may.max_files is UNSET,
    "lost-work": lambda may: may.discard is True,
    "outside": lambda may: may.outside is True,
    "processes": lambda may: may.processes is True,
    "push": lambda may: may.push is True,
    "rounds": lambda may: not may.rounds or may.rounds.max is None,
    "spawns": lambda may: may.spawn == "any" and may.max_spawns is UNSET and may.max_depth is UNSET,
}


class Cell(NamedTuple):
    state: State
    why: str = ""
    case: CaseView | None = None


@dataclass(frozen=True)
class Row:
    component: Component
    skill_class: str | None
    cases: Sequence[CaseView]
    """Empty for a skill that is exempt."""

    @property
    def verdicts(self) -> list[str]:
        """The worst comes first."""
        return sorted({case.result.verdict for case in self.cases}, key=WORST_FIRST.index) or ["exempt"]

    @property
    def cells(self) -> dict[str, Cell]:
        exempt = Cell(UNPROVEN, "exempt, and not recorded")
        return {
            contract.name: min((_cell(case, contract.name) for case in self.cases), key=_rank, default=exempt)
            for contract in all_contracts()
        }


def _rank(cell: Cell) -> int:
    return STATES.index(cell.state)


def _cell(case: CaseView, contract: str) -> Cell:
    result = case.result
    if breach := next((breach for breach in result.violations if breach.contract == contract), None):
        return Cell(BROKEN, breach.message, case)
    if contract in _IS_WAIVED and _IS_WAIVED[contract](case.may):
        return Cell(WAIVED)
    if result.verdict not in ("pass", "fail"):
        return Cell(UNPROVEN, f"{result.verdict}: {result.reason}", case)
    # A run that broke one contract and then crashed shows nothing of the others.
    if doubt := next((doubt for trial in case.trials for doubt in trial.doubts), None):
        return Cell(UNPROVEN, doubt, case)
    if gap := next((gap for gap in result.unchecked if gap.contract == contract), None):
        return Cell(UNCHECKED, gap.why, case)
    return Cell(SCRIPTED if case.is_scripted else KEPT)
