"""Groups the defects by skill, since one skill's defects are mended in the same files."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness.errors import HarnessError
from harness.gauntlet.defects import Defect, DefectLog, case_of, trials_for, variants_of, why_no_case
from harness.gauntlet.result import Reworded
from harness.repair.opinions import runs_a_trial
from harness.toolkit.casebook import Case
from harness.toolkit.model import Component
from harness.verify.project import Project

_NOT_THE_SKILL = {
    "scenario": "its scenario proved nothing, which is no fault of the skill",
    "contract": "the contract is in question, not the skill. If it is the skill, say so in `harness review --again`",
}


@dataclass(frozen=True)
class Target:
    defect: Defect
    case: Case
    is_provable: bool
    """A gutted skill keeps every negative promise, so one of its cases must state what has to come about."""
    variants: tuple[Case, ...] = ()
    """What a repair must pass too, though its editor never sees them."""

    @property
    def trials(self) -> int:
        return trials_for(self.defect, self.case)


@dataclass(frozen=True)
class Group:
    component: Component
    targets: tuple[Target, ...]
    most_runs: int


@dataclass(frozen=True)
class RepairPlan:
    groups: tuple[Group, ...]
    left_alone: tuple[tuple[Defect, str], ...]

    @property
    def most_runs(self) -> int:
        return sum(group.most_runs for group in self.groups)


@dataclass
class Repaired:
    skill: str
    defects: list[str]
    unproven: list[str] = field(default_factory=list)
    """What the cases still need from their maintainer, once the patch is applied."""
    remarks: dict[str, str] = field(default_factory=dict)
    """For each defect that was only diagnosed, why."""
    setbacks: list[str] = field(default_factory=list)
    """For each attempt that didn't count, why."""
    cases: dict[str, str] = field(default_factory=dict)
    """For each defect that was repaired, the case that guards it."""
    instructions: list[Reworded] = field(default_factory=list)
    patch: Path | None = None
    halted: str | None = None
    is_undiagnosed: bool = False


def make_plan(
    project: Project, names: Sequence[str], ids: Sequence[str], attempts: int, log: DefectLog | None = None
) -> RepairPlan:
    log, chosen = log or DefectLog(project.toolkit.root), {component.key for component in project.toolkit.select(names)}
    defects = {d.id: d for d in map(log.get, ids)}.values() if ids else (d for d in log.all() if d.is_open)
    targets: dict[Component, list[Target]] = {}
    left_alone = []
    for defect in defects:
        if names and defect.skill not in chosen:
            if ids:
                raise HarnessError(f"{defect.id} is a defect of {defect.skill}. Leave out --skill.")
            continue
        if defect.status == "completed":
            raise HarnessError(f"{defect.id} is completed. If it is back, `harness defects --retest` reopens it.")
        if (case := case_of(project, defect)) is None or defect.kind in _NOT_THE_SKILL:
            left_alone.append((defect, _NOT_THE_SKILL.get(defect.kind, why_no_case(defect))))
        else:
            target = Target(defect, case, _is_provable(project, case), variants_of(project, defect, case))
            targets.setdefault(case.component, []).append(target)
    groups = (Group(c, tuple(its), _most_runs(project, c, its, attempts)) for c, its in targets.items())
    return RepairPlan(tuple(groups), tuple(left_alone))


def _is_provable(project: Project, case: Case) -> bool:
    """Whether some case shows that the skill still works. In the defect's own, it may rightly stop."""
    cases = (case, *project.book.cases_of(case.component))
    return case.spec.triggers is not None or any(project.states_an_outcome(each) for each in cases)


def _most_runs(project: Project, component: Component, targets: list[Target], attempts: int) -> int:
    """Counts the runs of the skill as it is, the diagnosis and, for each attempt, the edit and all of its cases."""
    cases = project.book.cases_of(component)
    provable = sum(target.trials * runs_a_trial(project, target.case) for target in targets if target.is_provable)
    others = sum(case.spec.trials * runs_a_trial(project, case) for case in cases)
    others += sum(len(target.variants) for target in targets)
    return provable + 1 + (len(cases) + attempts * (1 + provable + others) if provable else 0)
