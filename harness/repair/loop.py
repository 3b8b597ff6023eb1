"""Runs `gauntlet --fix`: climbs, repairs what breaks in a copy, and climbs on with the repaired skills."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from msgspec import Struct, field, structs

from harness import storage
from harness.digests import value_digest
from harness.gauntlet.climb import Climb
from harness.gauntlet.defects import Defect, DefectLog
from harness.gauntlet.ledger import FORMAT, Runner
from harness.gauntlet.plan import GauntletPlan, Ladder
from harness.gauntlet.result import AppliedRepair, GauntletResult, Manifest, folder_of, ledger_of
from harness.model.batch import Budget
from harness.repair import editor
from harness.repair.attempts import Repair
from harness.repair.copy import copy_of, make_patch, project_of
from harness.repair.plan import Repaired, make_plan
from harness.spec.config import SandboxName
from harness.verify.project import Project

_FILE = "repairs.json"


class _State(Struct):
    """The repairs so far, from which a resumed gauntlet makes its copy again."""

    format: int
    max_attempts: int
    files: dict[str, bytes | None] = field(default_factory=dict)
    repairs: list[AppliedRepair] = field(default_factory=list)
    floors: dict[str, int] = field(default_factory=dict)
    """For each repaired skill, the tier at which it climbs on."""


def attempts_of(root: Path, manifest: Manifest) -> int | None:
    """The attempts that a gauntlet gives each repair. None if it repairs nothing."""
    state = _read(root, manifest)
    return state.max_attempts if state else None


def _read(root: Path, manifest: Manifest) -> _State | None:
    remedy = "Remove it. The repairs are then made again from the stored runs."
    return storage.read(folder_of(root, manifest) / _FILE, _State, newest=FORMAT, remedy=remedy)


class Loop:
    def __init__(
        self,
        project: Project,
        plan: GauntletPlan,
        manifest: Manifest,
        runs: Runner,
        max_attempts: int,
        *,
        sandbox: SandboxName = "auto",
        budget: Budget | None = None,
    ) -> None:
        self._project, self._plan, self._manifest, self._runs = project, plan, manifest, runs
        self._sandbox, self._budget = sandbox, budget
        self._home = project.toolkit.root
        self._log = DefectLog(self._home)
        self._patch = storage.local_folder(self._home, "fix") / f"gauntlet-{manifest.run}.patch"
        self._state = _read(self._home, manifest) or _State(FORMAT, max_attempts)
        self._state.max_attempts = max_attempts
        self._halted: dict[str, str] = {}
        self._save()

    async def run(self, jobs: int = 1) -> GauntletResult:
        with copy_of(self._home) as self._copy:
            editor.apply(self._copy, self._state.files)
            self._catch_up()
            while True:
                project = project_of(self._copy, self._project.toolkit)
                climb = await self._climb(project, jobs)
                found = (defect for climber in climb.climbers for defect in climber.defects.values())
                if due := [d for d in found if d.status != "quarantined" and d.skill not in self._halted]:
                    await self._repair(project, due)
                elif self._state.floors:
                    # The tiers below a repair were passed by another text. They are run once, on the last one.
                    self._state.floors = {}
                    self._save()
                else:
                    return self._result(climb)

    async def _climb(self, project: Project, jobs: int) -> Climb:
        ladders = tuple(self._in_copy(project, ladder) for ladder in self._plan.ladders)
        climb = Climb(self._manifest.run, project, self._runs, ledger_of(self._home, self._manifest), self._log)
        await climb.run(ladders, self._plan.options.tiers, jobs, self._state.floors)
        return climb

    def _in_copy(self, project: Project, ladder: Ladder) -> Ladder:
        """Keeps the scenarios, and marks a skill whose files have changed, as its stored runs no longer count."""
        (base,) = (case for case in project.cases([ladder.skill]) if case.id == ladder.base.id)
        was = self._project.fingerprints.reachable_inputs(ladder.base, "model")
        now = project.fingerprints.reachable_inputs(base, "model")
        return replace(ladder, toolkit=project.toolkit, base=base, revision="" if now == was else value_digest([now]))

    async def _repair(self, project: Project, due: list[Defect]) -> None:
        """Leaves each defect completed or quarantined, or its skill halted, so that the loop ends."""
        state, ids = self._state, []
        mended = Counter(id_ for repair in state.repairs for id_ in repair.cases)
        for defect in due:
            if mended[defect.id] >= state.max_attempts:
                self._log.move(defect, "quarantined", "it came back after each repair", patch=None)
                continue
            if defect.status == "completed":
                self._log.move(defect, "registered", "it came back")
            ids.append(defect.id)
        if not ids:
            return
        plan = make_plan(project, (), ids, state.max_attempts, self._log)
        repairs = (
            Repair(
                *(project, group, self._runs, self._plan.options.model),
                sandbox=self._sandbox,
                budget=self._budget,
                home=self._home,
                deliver=self._keep,
            )
            for group in plan.groups
        )
        set_aside = {defect.id: why for defect, why in plan.left_alone}
        # One at a time, as each changes the copy that the next is made from.
        for repair in repairs:
            result = await repair.run(state.max_attempts)
            if result.is_undiagnosed:
                set_aside |= dict.fromkeys(result.defects, result.halted or "")
            elif result.halted:
                self._halted[result.skill] = result.halted
            elif not result.patch:  # else the next climb shows whether the edit mended these too
                set_aside |= result.remarks
        for id_, why in set_aside.items():
            self._log.move(self._log.get(id_), "quarantined", f"no repair was tried: {why}")

    def _keep(self, repaired: Path, paths: list[str], result: Repaired) -> Path:
        real = {(repaired / path).resolve().relative_to(repaired).as_posix() for path in paths}
        files = {path: (repaired / path).read_bytes() if (repaired / path).is_file() else None for path in real}
        editor.apply(self._copy, files)
        kept = (self._state.files | files).items()
        self._state.files = {path: data for path, data in kept if data is not None or (self._home / path).exists()}
        self._state.repairs.append(AppliedRepair(result.skill, result.cases, result.instructions, result.unproven))
        self._state.floors[result.skill] = max(self._log.get(id_).tier or 1 for id_ in result.cases)
        self._save()
        storage.write_atomically(self._patch, make_patch(self._home, self._copy, self._state.files))
        return self._patch

    def _catch_up(self) -> None:
        """Does what a kill can have left undone after the last repair was saved."""
        if not self._state.repairs:
            return
        storage.write_atomically(self._patch, make_patch(self._home, self._copy, self._state.files))
        label, cases = storage.label_of(self._patch), self._state.repairs[-1].cases
        for defect in self._log.all():
            if defect.id in cases and defect.status == "fixing":
                self._log.move(defect, "completed", f"repaired by {label}", patch=label, case=cases[defect.id])

    def _save(self) -> None:
        storage.write(folder_of(self._home, self._manifest) / _FILE, self._state)

    def _result(self, climb: Climb) -> GauntletResult:
        for climber in climb.climbers:
            climber.halted = climber.halted or self._halted.get(climber.ladder.skill)
        repairs = tuple(self._state.repairs)
        cost = self._budget.spent if self._budget else 0
        result = climb.result(self._manifest, cost, self._project, repairs)
        return structs.replace(result, patch=str(self._patch) if repairs else None)
