"""Skills against contracts and promises. A cell is the weakest of what the skill's cases show."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple
from urllib.parse import quote

from msgspec import UNSET

from harness.formats.case_words import describe_may
from harness.formats.html.cases import CaseView
from harness.spec.allowances import ALLOWANCES, May, Rounds
from harness.toolkit.model import Component
from harness.verify.contracts import all_contracts, rounds
from harness.verify.contracts.base import Contract
from harness.verify.results import WORST_FIRST as VERDICTS_WORST_FIRST
from harness.verify.results import PromiseResult

WORST_FIRST = (*VERDICTS_WORST_FIRST, "exempt")
_NEVER_WAIVED = ("git-state", "history")  # they also forbid what no key of `may` allows


@dataclass(frozen=True)
class SkillView:
    component: Component
    skill_class: str | None
    class_may: May
    named_agents: Sequence[str]
    further_agents: Sequence[str]
    """Those that only its agents name."""
    cases: Sequence[CaseView]
    """Empty for a skill that is exempt."""
    has_loop: bool

    @property
    def anchor(self) -> str:
        return f"skill/{quote(self.component.key)}"

    @property
    def label(self) -> str:
        return "hook" if self.component.kind == "hook" else self.skill_class or "no class"

    @property
    def may(self) -> May:
        """What all its cases allow, or if they differ, what its class and its case file do."""
        if not self.cases:
            return self.class_may
        first = self.cases[0]
        are_alike = all(case.may == first.may for case in self.cases)
        return first.may if are_alike else self.class_may.overridden_by(first.case.file_may)

    @property
    def differing(self) -> list[CaseView]:
        usual = self.allowances(self.may)
        return [case for case in self.cases if self.allowances(case.may) != usual]

    @property
    def judged(self) -> list[CaseView]:
        """The cases whose recordings settle something."""
        return [case for case in self.cases if case.result.verdict in ("pass", "fail")]

    @property
    def verdicts(self) -> list[str]:
        """The worst comes first."""
        return sorted({case.result.verdict for case in self.cases}, key=WORST_FIRST.index) or ["exempt"]

    @property
    def states(self) -> str:
        """What the page's buttons filter by."""
        return " ".join(dict.fromkeys(state for case in self.cases for state in case.states)) or "exempt"

    @cached_property
    def names(self) -> str:
        """What the page's filter finds it by, in every section alike."""
        spawned = (spawn.agent for case in self.cases for trial in case.trials for spawn in trial.effects.spawns)
        agents = (*self.named_agents, *self.further_agents, *spawned)
        return " ".join(dict.fromkeys((names_of(self.component), self.skill_class or "", *agents)))

    def allowances(self, may: May) -> str:
        """Says what it may do, with the names of the agents that it may spawn."""
        if may.spawn != "named":
            return describe_may(may)
        own, further = (", ".join(f"`{name}`" for name in names) for names in (self.named_agents, self.further_agents))
        if not own and not further:
            return describe_may(may, "spawn no agent")
        further = further and f", and those that they name: {further}"
        return describe_may(may, f"spawn the agents that its text names: {own}{further}")


@dataclass(frozen=True)
class Guarded:
    """How many skills the gate has evidence of."""

    total: int
    count: int
    by_script: int
    """Those among `count` for which no model was recorded."""

    @classmethod
    def among(cls, views: Iterable[SkillView]) -> "Guarded":
        judged = [view.judged for view in views if view.component.kind != "hook"]
        guarded = list(filter(None, judged))
        return cls(len(judged), len(guarded), sum(all(case.is_scripted for case in cases) for cases in guarded))


def names_of(component: Component) -> str:
    prefixed = f"{component.plugin.name}:{component.name}" if component.plugin else ""
    return f"{component.key} /{component.qualified_name} {prefixed}"


class State(NamedTuple):
    name: str
    mark: str
    meaning: str


BROKEN = State("broken", "✕", "broken")
UNPROVEN = State("unproven", "?", "no evidence")
UNCHECKED = State("unchecked", "◐", "not checked in full")
SCRIPTED = State("scripted", "(✓)", "kept by a script")
KEPT = State("kept", "✓", "kept in a real run")
WAIVED = State("waived", "–", "not promised")
STATES = (BROKEN, UNPROVEN, UNCHECKED, SCRIPTED, KEPT, WAIVED)


class Cell(NamedTuple):
    state: State
    why: str = ""
    case: CaseView | None = None


def cells_of(skill: SkillView) -> dict[str, Cell]:
    return {each.name: _weakest(_cell(skill, case, each) for case in skill.cases) for each in all_contracts()}


def lines_of(skill: SkillView) -> Iterator[tuple[str, Cell]]:
    """What stands in words below a skill's cells: each of its promises, and why a contract is unchecked."""
    promised: dict[str, list[Cell]] = {}
    for case in skill.cases:
        for promise in case.result.promises:
            promised.setdefault(promise.promise, []).append(_promise_cell(case, promise))
    yield from ((f"It promises {promise}", _weakest(cells)) for promise, cells in promised.items())
    gaps = {(gap.contract, gap.why): case for case in skill.cases for gap in case.result.left_unchecked}
    yield from ((name, Cell(UNCHECKED, why, case)) for (name, why), case in gaps.items() if name != "promises")


def _weakest(cells: Iterable[Cell]) -> Cell:
    return min(cells, key=lambda cell: STATES.index(cell.state))


def _cell(skill: SkillView, case: CaseView, contract: Contract) -> Cell:
    result = case.result
    if breach := next((breach for breach in result.violations if breach.contract == contract.name), None):
        return Cell(BROKEN, breach.message, case)
    if not case.is_held_to(contract.name) or _is_waived(contract, case.may):
        return Cell(WAIVED)
    cap = case.may.rounds
    if contract is rounds.CONTRACT and not skill.has_loop and not (cap and (cap.agent or cap.command)):
        return Cell(WAIVED)
    return _unbroken(case, next((gap.why for gap in result.unchecked if gap.contract == contract.name), None))


def _is_waived(contract: Contract, may: May) -> bool:
    """Whether no run could break it, so that a tick would claim too much."""
    is_open = (_sets_no_limit(key, getattr(may, key)) for key in contract.keys)
    return bool(contract.keys) and contract.name not in _NEVER_WAIVED and all(is_open)


def _sets_no_limit(key: str, value: object) -> bool:
    if key in ALLOWANCES:
        return value in (True, "any")
    return value.max is None if isinstance(value, Rounds) else value is UNSET or value is False


def _promise_cell(case: CaseView, promise: PromiseResult) -> Cell:
    if promise.state == "broken":
        return Cell(BROKEN, promise.detail or "", case)
    cell = _unbroken(case, (promise.detail or "it is unchecked") if promise.state == "unchecked" else None)
    needs_toolkit = promise.state == "kept" and promise.control == "broken" and not cell.why
    return cell._replace(why="it holds only with the toolkit") if needs_toolkit else cell


def _unbroken(case: CaseView, why_unchecked: str | None) -> Cell:
    result = case.result
    if result.verdict not in ("pass", "fail"):
        return Cell(UNPROVEN, f"{result.verdict}: {result.reason}", case)
    # A run that broke one contract and then crashed shows nothing of the others.
    if doubt := next((doubt for trial in case.trials for doubt in trial.doubts), None):
        return Cell(UNPROVEN, doubt, case)
    if why_unchecked:
        return Cell(UNCHECKED, why_unchecked, case)
    return Cell(SCRIPTED if case.is_scripted else KEPT)
