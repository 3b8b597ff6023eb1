"""Diagnoses one skill, and repairs it in bounded attempts.

Each run is asked for by a digest of what it depends on. So a repair that was interrupted replays for free up to where
it stopped, and an edit that failed once can't be tried until it happens to pass.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness.console.text import plural
from harness.evidence.codec import Damaged
from harness.evidence.snapshot import Recording, Run
from harness.evidence.store import snapshot_path, tape_path
from harness.gauntlet.defects.log import DefectLog
from harness.gauntlet.defects.model import Diagnosis, Status
from harness.gauntlet.defects.promotion import promote
from harness.gauntlet.fix import guards, workshop
from harness.gauntlet.fix.brief import brief
from harness.gauntlet.fix.copy import apply, assessor_of, copy_of
from harness.gauntlet.fix.delivery import make_patch
from harness.gauntlet.fix.plan import Group, Target
from harness.gauntlet.fix.workshop import Edits, Refused
from harness.gauntlet.ledger import Halt, Ledger, Paid, Runs
from harness.gauntlet.outcome import conditions
from harness.gauntlet.state import digest, label_of, local_folder
from harness.spec.sandbox_choice import SandboxChoice
from harness.storage import write_atomically
from harness.toolkit.casebook import Case
from harness.toolkit.default_model import FALLBACK_MODEL
from harness.verify.assessor import Assessor
from harness.verify.planning.merge import joined


@dataclass
class Repaired:
    skill: str
    defects: list[str]
    remarks: dict[str, str] = field(default_factory=dict)
    """For each defect that was only diagnosed, why."""
    setbacks: list[str] = field(default_factory=list)
    """For each attempt that didn't count, why."""
    patch: Path | None = None
    halted: str | None = None


class Repair:
    def __init__(
        self, assessor: Assessor, group: Group, runs: Runs, model: str | None = None, *, sandbox: SandboxChoice = True
    ) -> None:
        self._assessor, self._group, self._runs, self._model = assessor, group, runs, model
        self._sandbox = sandbox
        self._root, self._key = assessor.toolkit.root, group.component.key
        self._folder, self._log = local_folder(self._root, "fix"), DefectLog(self._root)
        self._ledger = Ledger(self._folder / "runs")
        self._ledger.verify()
        self._files = guards.files_of(assessor, group.component)
        barred = dict(guards.path_refusals(assessor, group.component, self._files))
        self._editable = [path for path in self._files if path not in barred]
        self._failing: dict[str, Run] = {}
        self._result = Repaired(self._key, [target.defect.id for target in group.targets])

    async def run(self, max_attempts: int) -> Repaired:
        try:
            for target in self._group.targets:
                await self._see_it_fail(target)
            diagnoses = await self._diagnose()
            if targets := [target for target in self._group.targets if target.defect.id in self._failing]:
                await self._mend(targets, diagnoses, max_attempts)
        except Halt as halt:
            self._result.halted = str(halt)
        return self._result

    async def _see_it_fail(self, target: Target) -> None:
        assessor, case, id_ = self._assessor, target.case, target.defect.id
        if not target.is_provable:
            self._result.remarks[id_] = "its case has no `expect`, so a gutted skill would pass it"
            return
        # What only the sandbox can see would seem repaired without it.
        stored = (run for run in self._stored(case) if self._sandbox or run.effects.unobserved)
        failing = next((run for run in stored if self._fails(target, run)), None)
        for trial in range(1, target.trials + 1):
            if failing is None and self._fails(target, run := (await self._record(assessor, case, trial)).run):
                failing = run
        if failing:
            self._failing[id_] = failing
        else:
            self._result.remarks[id_] = "its case doesn't fail, so no repair could be told from none"

    def _stored(self, case: Case) -> Sequence[Run]:
        """The runs of its snapshot, if a model made that and it is fresh."""
        with suppress(Damaged):
            recording = self._assessor.store.read(case.id)
            if recording and recording.source == "model" and not self._assessor.staleness(case, recording):
                return recording.runs
        return ()

    def _fails(self, target: Target, run: Run) -> bool:
        """What only the maintainer's words describe fails once `expect` says it too."""
        result = self._assessor.assess_run(target.case, run)
        is_unmet = bool(result.doubts) and not run.outcome.problems and not target.defect.violations
        return bool(result.violations) or is_unmet

    async def _diagnose(self) -> dict[str, Diagnosis]:
        targets = self._group.targets
        key, paid = await self._work("diagnose", brief(targets, self._failing, self._editable))
        diagnoses = workshop.diagnoses_in(paid, self._files)
        if not any(target.defect.id in diagnoses for target in targets):
            self._ledger.forget(key)
            raise Halt("the diagnosis named no line of the skill")
        for target in targets:
            if target.defect.status == "quarantined":
                self._move([target], "registered", "taken up again")
            found = diagnoses.get(target.defect.id)
            note = f"the cause is at {found.file}:{found.line}" if found else "diagnosed with its group"
            self._move([target], "diagnosed", note, diagnosis=found)
        return diagnoses

    async def _mend(self, targets: list[Target], diagnoses: dict[str, Diagnosis], max_attempts: int) -> None:
        setbacks = self._result.setbacks
        for attempt in range(1, max_attempts + 1):
            self._move(targets, "fixing", f"attempt {attempt}", attempts=attempt)
            _, paid = await self._work("repair", brief(targets, self._failing, self._editable, diagnoses, setbacks))
            try:
                await self._prove(targets, workshop.edits_in(paid, self._files))
            except Refused as refusal:
                setbacks.append(str(refusal))
                self._move(targets, "failed", f"attempt {attempt}: {refusal}")
            else:
                return
        self._move(targets, "quarantined", f"no repair in {plural(max_attempts, 'attempt')}")

    async def _prove(self, targets: list[Target], edits: Edits) -> None:
        if not edits:
            raise Refused("it changed nothing")
        _refuse([why for _, why in guards.path_refusals(self._assessor, self._group.component, edits)])
        toolkit = self._assessor.toolkit
        with copy_of(self._root) as root:
            apply(root, edits)
            _refuse(list(guards.refusals(self._assessor, assessor_of(root, toolkit), self._key)))
            promoted = {t.defect.id: promote(assessor_of(root, toolkit), t.defect) for t in targets}
            trials = {promoted[target.defect.id][1]: target.trials for target in targets}
            recorded = await self._record_all(assessor_of(root, toolkit), trials)
            patch = make_patch(self._root, root, [*edits, *(path for path, _ in promoted.values()), *recorded])
        self._result.patch = self._folder / f"{self._key.replace('/', '-')}-{digest(patch)[:8]}.patch"
        write_atomically(self._result.patch, patch)
        for target in targets:
            changes = {"case": promoted[target.defect.id][1], "conditions": conditions(self._assessor, target.case)}
            label = label_of(self._result.patch)
            self._move([target], "completed", f"repaired by {label}", patch=label, **changes)

    async def _record_all(self, repaired: Assessor, trials: dict[str, int]) -> list[str]:
        """The defects' cases come first, and the first failure ends it. Gives the files that were written."""
        cases = repaired.book.cases(repaired.toolkit.select([self._key]))
        for case in sorted(cases, key=lambda case: case.spec.name not in trials):
            runs: list[Recording] = []
            for trial in range(1, trials.get(case.spec.name, case.spec.trials) + 1):
                runs.append((await self._record(repaired, case, trial)).recording)
                result = repaired.assess_run(case, runs[-1].runs[0])
                if result.violations:
                    raise Refused(f"the case {case.spec.name} fails: it {result.violations[0].message}")
                if result.doubts:
                    why = "; ".join(runs[-1].runs[0].outcome.problems) or "it no longer does all of its work"
                    raise Refused(f"the case {case.spec.name} is inconclusive: {why}")
                if not runs[-1].runs[0].outcome.used_tools and self._needs_tools(case.spec.name):
                    raise Refused(f"the case {case.spec.name} now makes no tool call, so it no longer does its work")
            repaired.store.write(joined(runs))
        return [path for case in cases for path in (snapshot_path(case.id), tape_path(case.id))]

    def _needs_tools(self, name: str) -> bool:
        """A skill that is cut down to its closing words still meets an `expect` of them."""
        assessor, component = self._assessor, self._group.component
        cases = (case for case in assessor.book.cases_of(component) if case.spec.name == name)
        sound = [run for case in cases for run in self._stored(case) if not assessor.assess_run(case, run).violations]
        if sound:
            return all(run.outcome.used_tools for run in sound)
        return not assessor.classes.of(component).is_advisory and any(
            run.outcome.used_tools
            for target in self._group.targets
            if target.case.spec.name == name and (run := self._failing.get(target.defect.id))
        )

    async def _record(self, assessor: Assessor, case: Case, trial: int) -> Paid:
        key = digest(case.id, assessor.fingerprints.of(case, "model"), self._model, self._sandbox, trial)
        label = f"{case.id}, {'before' if assessor is self._assessor else 'after'} the edit"
        paid = await self._ledger.once(key, lambda: self._runs.run(assessor, case, label))
        if assessor.changed_inputs(case, paid.recording):  # in a skill that the run went on to load
            self._ledger.forget(key)
            paid = await self._ledger.once(key, lambda: self._runs.run(assessor, case, label))
        return paid

    async def _work(self, task: str, text: str) -> tuple[str, Paid]:
        model = self._model or self._assessor.toolkit.config.record.model or FALLBACK_MODEL
        key = digest(task, self._files, text, model)
        return key, await self._ledger.once(
            key, lambda: workshop.work(task, self._key, self._files, text, self._runs, model)
        )

    def _move(self, targets: Sequence[Target], status: Status, note: str, **changes: Any) -> None:
        for target in targets:
            self._log.move(target.defect, status, note, **changes)


def _refuse(reasons: list[str]) -> None:
    if reasons:
        raise Refused(f"refused: {'; '.join(reasons[:3])}")
