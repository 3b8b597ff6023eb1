"""Diagnoses one skill, and repairs it in bounded attempts.

Each run is asked for by a digest of what it depends on. So a repair that was interrupted replays for free up to where
it stopped, and an edit that failed once can't be tried until it happens to pass.
"""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from harness.console import plural
from harness.digests import value_digest
from harness.gauntlet.defects import DefectLog, Diagnosis, Status, other_faults
from harness.gauntlet.ledger import Halt, Ledger, PaidRun, Runner
from harness.gauntlet.outcome import conditions
from harness.model.batch import Budget
from harness.repair import editor, guards
from harness.repair.copy import copy_of, make_patch, project_of
from harness.repair.editor import Answers, Assessed, Edits, RejectedAttempt, brief
from harness.repair.instructions import changed_instructions
from harness.repair.opinions import Opinions
from harness.repair.plan import Group, Repaired, Target
from harness.repair.proof import Prover
from harness.repair.retest import promote
from harness.spec.config import SandboxName
from harness.storage import label_of, local_folder, write_atomically
from harness.toolkit.casebook import FALLBACK_MODEL
from harness.verify.assess import assess_case
from harness.verify.project import Project

Deliver = Callable[[Path, list[str], Repaired], Path]
"""Is given the repaired copy and the paths that changed in it, and gives the patch."""


class Repair:
    def __init__(
        self,
        project: Project,
        group: Group,
        runs: Runner,
        model: str | None = None,
        *,
        sandbox: SandboxName = "auto",
        budget: Budget | None = None,
        home: Path | None = None,
        deliver: Deliver | None = None,
    ) -> None:
        """`home` is the toolkit that has the log and the stored runs, where the project is a copy of it."""
        home, self._deliver = home or project.toolkit.root, deliver or self._write_patch
        self._project, self._group, self._runs, self._model = project, group, runs, model
        self._root, self._key = project.toolkit.root, group.component.key
        self._folder, self._log = local_folder(home, "fix"), DefectLog(home)
        self._ledger = Ledger(self._folder / "runs")
        self._ledger.verify()
        self._files = guards.files_of(project, group.component)
        barred = dict(guards.path_refusals(project, group.component, self._files))
        self._editable = [path for path in self._files if path not in barred]
        cases = project.book.cases_of(group.component)
        self._answers = Answers(project, [*cases, *(target.case for target in group.targets)])
        opinions = Opinions(project, budget, home)
        self._prover = Prover(project, group.component, runs, self._ledger, opinions, model, sandbox)
        self._failing: dict[str, Assessed] = {}
        self._result = Repaired(self._key, [target.defect.id for target in group.targets])

    async def run(self, max_attempts: int) -> Repaired:
        try:
            for target in self._group.targets:
                await self._reproduce(target)
            diagnoses = await self._diagnose()
            if targets := [target for target in self._group.targets if target.defect.id in self._failing]:
                await self._mend(targets, diagnoses, max_attempts)
        except Halt as halt:
            self._result.halted = str(halt)
        return self._result

    async def _reproduce(self, target: Target) -> None:
        id_ = target.defect.id
        if not target.is_provable:
            self._result.remarks[id_] = "its cases have no `expect` or `must`, so a gutted skill would pass them"
        elif failing := await self._prover.reproduce(target):
            self._failing[id_] = failing
        else:
            self._result.remarks[id_] = "its case doesn't fail, so no repair could be told from none"

    async def _diagnose(self) -> dict[str, Diagnosis]:
        targets = self._group.targets
        key, paid = await self._work("diagnose", brief(targets, self._failing, self._editable, self._answers))
        diagnoses = editor.diagnoses_in(paid, self._files)
        if not any(target.defect.id in diagnoses for target in targets):
            self._ledger.forget(key)
            self._result.is_undiagnosed = True
            raise Halt("the diagnosis named no line of the skill")
        for target in targets:
            if target.defect.status == "quarantined":
                self._move([target], "registered", "taken up again")
            found = diagnoses.get(target.defect.id)
            note = f"the cause is at {found.file}:{found.line}" if found else "diagnosed with its group"
            self._move([target], "diagnosed", note, diagnosis=found)
        return diagnoses

    async def _mend(self, targets: list[Target], diagnoses: dict[str, Diagnosis], max_attempts: int) -> None:
        hints: list[str] = []
        for attempt in range(1, max_attempts + 1):
            self._move(targets, "fixing", f"attempt {attempt}", attempts=attempt)
            text = brief(targets, self._failing, self._editable, self._answers, diagnoses, hints)
            _, paid = await self._work("repair", text)
            try:
                await self._prove(targets, editor.edits_in(paid, self._files), diagnoses)
            except RejectedAttempt as refusal:
                self._result.setbacks.append(str(refusal))
                hints.append(refusal.hint)
                self._move(targets, "failed", f"attempt {attempt}: {refusal}")
            else:
                return
        self._move(targets, "quarantined", f"no repair in {plural(max_attempts, 'attempt')}")

    async def _prove(self, targets: list[Target], edits: Edits, diagnoses: dict[str, Diagnosis]) -> None:
        guards.require_honest(self._project, self._group.component, edits, self._answers)
        toolkit = self._project.toolkit
        with copy_of(self._root) as root:
            editor.apply(root, edits)
            guards.require_no_wider(self._project, project_of(root, toolkit), self._key)
            faulty = [(t.defect, diagnoses.get(t.defect.id), self._failing[t.defect.id]) for t in targets]
            changed = changed_instructions(self._project, project_of(root, toolkit), self._key, faulty)
            promoted = {t.defect.id: promote(project_of(root, toolkit), t.defect) for t in targets}
            by_case = {promoted[t.defect.id][1]: t for t in sorted(targets, key=lambda target: target.trials)}
            recorded = await self._prover.record_all(project_of(root, toolkit), by_case)
            repaired = project_of(root, toolkit)
            known = other_faults(self._project, self._log, [target.defect for target in targets])
            await self._prover.generalise(repaired, targets, known)
            results = (assess_case(repaired, case) for case in repaired.cases([self._key]))
            self._result.unproven = [
                f"{each.id} will be inconclusive: {each.reason}. {each.advice}."
                for each in results
                if each.verdict == "inconclusive"
            ]
            self._result.instructions = changed
            self._result.cases = {id_: name for id_, (_, name) in promoted.items()}
            paths = [*edits, *(path for path, _ in promoted.values()), *recorded]
            self._result.patch = self._deliver(root, paths, self._result)
        for target in targets:
            changes = {"case": promoted[target.defect.id][1], "conditions": conditions(self._project, target.case)}
            label = label_of(self._result.patch)
            self._move([target], "completed", f"repaired by {label}", patch=label, **changes)

    def _write_patch(self, repaired: Path, paths: list[str], _: Repaired) -> Path:
        patch = make_patch(self._root, repaired, paths)
        path = self._folder / f"{self._key.replace('/', '-')}-{value_digest([patch])[:8]}.patch"
        write_atomically(path, patch)
        return path

    async def _work(self, task: str, text: str) -> tuple[str, PaidRun]:
        settings = self._project.toolkit.config.record
        model = self._model or settings.model or next(iter(settings.models), FALLBACK_MODEL)
        key = value_digest([task, self._files, text, model])
        pay = partial(editor.run_task, task, self._key, self._files, text, self._runs, model)
        return key, await self._ledger.once(key, pay)

    def _move(self, targets: Sequence[Target], status: Status, note: str, **changes: Any) -> None:
        for target in targets:
            self._log.move(target.defect, status, note, **changes)
