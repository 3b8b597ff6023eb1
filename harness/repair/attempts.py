"""Diagnoses one skill, and repairs it in bounded attempts.

Each run is asked for by a digest of what it depends on. So a repair that was interrupted replays for free up to where
it stopped, and an edit that failed once can't be tried until it happens to pass.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from harness.console import plural
from harness.digests import value_digest
from harness.evidence.snapshot import Recording, Run
from harness.evidence.store import snapshot_path, tape_path
from harness.gauntlet.defects import DefectLog, Diagnosis, Status
from harness.gauntlet.ledger import Halt, Ledger, PaidRun, Runner
from harness.gauntlet.outcome import conditions
from harness.model.batch import Budget
from harness.record.merge import joined
from harness.repair import editor, guards
from harness.repair.copy import copy_of, make_patch, project_of
from harness.repair.editor import Answers, Assessed, Edits, RejectedAttempt, brief, faults
from harness.repair.instructions import changed_instructions
from harness.repair.opinions import Opinions
from harness.repair.plan import Group, Repaired, Target
from harness.repair.retest import Work, is_broken, promote, relapse, shortfall, unshown, work_of, work_until
from harness.spec.config import SandboxName
from harness.storage import Damaged, label_of, local_folder, write_atomically
from harness.toolkit.casebook import FALLBACK_MODEL, Case
from harness.verify.assess import assess_case
from harness.verify.doubts import stayed_out
from harness.verify.freshness import changed_inputs, staleness
from harness.verify.project import Project
from harness.verify.promises.words import sentence
from harness.verify.results import messages
from harness.verify.trial import RunResult, assess_run

_DOES_LESS = "the skill then no longer did all of its work"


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
        self._sandbox, self._opinions = sandbox, Opinions(project, budget, home)
        self._root, self._key = project.toolkit.root, group.component.key
        self._folder, self._log = local_folder(home, "fix"), DefectLog(home)
        self._ledger = Ledger(self._folder / "runs")
        self._ledger.verify()
        self._files = guards.files_of(project, group.component)
        barred = dict(guards.path_refusals(project, group.component, self._files))
        self._editable = [path for path in self._files if path not in barred]
        self._cases = {case.spec.name: case for case in project.book.cases_of(group.component)}
        self._answers = Answers(project, [*self._cases.values(), *(target.case for target in group.targets)])
        self._failing: dict[str, Assessed] = {}
        self._tried: dict[str, list[Assessed]] = {}
        """For each defect, the runs of its case on the skill as it is."""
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
        project, case, id_ = self._project, target.case, target.defect.id
        if not target.is_provable:
            self._result.remarks[id_] = "its cases have no `expect` or `must`, so a gutted skill would pass them"
            return
        # What only the sandbox can see would seem repaired without it.
        stored = (run for run in self._stored(case) if self._sandbox != "none" or run.effects.unobserved)
        runs = self._tried[id_] = [(run, assess_run(project, case, run)) for run in stored]
        for trial in range(1, target.trials + 1):
            if not any(_fails(target, *each) for each in runs):
                run = (await self._record(project, case, trial)).run
                runs.append((run, await self._opinions.assess(case, run)))
        if failing := next((each for each in runs if _fails(target, *each)), None):
            self._failing[id_] = failing
        else:
            self._result.remarks[id_] = "its case doesn't fail, so no repair could be told from none"

    def _stored(self, case: Case, *, of_older_text: bool = False) -> Sequence[Run]:
        """Gives the runs of a model's snapshot, if that is fresh or, by choice, only the skill has changed since."""
        with suppress(Damaged):
            if (recording := self._project.store.read(case.id)) and recording.source == "model":
                if of_older_text:
                    changes = changed_inputs(self._project, case, recording)
                    return recording.runs if all(c.name in self._files or c.is_listing for c in changes) else ()
                return () if staleness(self._project, case, recording) else recording.runs
        return ()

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
            recorded = await self._record_all(project_of(root, toolkit), by_case)
            await self._generalise(project_of(root, toolkit), targets)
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

    async def _generalise(self, repaired: Project, targets: list[Target]) -> None:
        """Rejects the attempt if a fault comes back where the editor never saw it. Its hint names none of that."""
        (component,) = repaired.toolkit.select([self._key])
        for target, variant in [(each, case) for each in targets for case in each.variants]:
            case = replace(variant, component=component)
            result = assess_run(repaired, case, (await self._record(repaired, case, 1)).run)
            if why := relapse(target.defect, result):
                hint = "it failed in a like situation, with other names and wordings. Mend the whole kind of fault"
                raise RejectedAttempt(f"it doesn't generalise: in {case.spec.name}, {why}", hint)

    async def _record_all(self, repaired: Project, targets: dict[str, Target]) -> list[str]:
        """Records every case, those of the defects first, until one fails. Gives the files that were written."""
        cases, written = repaired.book.cases(repaired.toolkit.select([self._key])), []
        for case in sorted(cases, key=lambda case: case.spec.name not in targets):
            target, runs = targets.get(case.spec.name), list[Recording]()
            for trial in range(1, (target or case.spec).trials + 1):
                runs.append((await self._record(repaired, case, trial)).recording)
                written += await self._check_run(repaired, case, runs[-1].runs[0], target)
            repaired.store.write(joined(runs))
            written += [snapshot_path(case.id), tape_path(case.id)]
        results = (result for result in map(partial(assess_case, repaired), cases) if result.verdict == "inconclusive")
        self._result.unproven = [f"{each.id} will be inconclusive: {each.reason}. {each.advice}." for each in results]
        return written

    async def _check_run(self, repaired: Project, case: Case, run: Run, target: Target | None) -> list[str]:
        """Rejects the attempt unless the run is clean, and does its duties and work. Gives the judgements' files."""
        name, result = f"the case {case.spec.name}", assess_run(repaired, case, run)
        if result.violations:
            first = result.violations[0]
            message = f"{name} fails: it promises {first.promise}, but it {first.message}"
            raise RejectedAttempt(message, f"a case then failed. {next(faults(result))}")
        if doubts := messages(result.doubts):
            raise RejectedAttempt(
                f"{name} is inconclusive: {'; '.join(doubts)}", "; ".join(run.outcome.problems) or _DOES_LESS
            )
        good, bad = await self._earlier(target.case if target else self._cases[case.spec.name], target)
        good = [] if result.stopped else good  # they show a job that it rightly left undone
        lack = shortfall(self._work_of(case, good, bad), work_of(run, repaired.policy(case, run)))
        if lack and not stayed_out(run, case):
            raise RejectedAttempt(f"in {name}, {lack}, so it no longer does its work", _DOES_LESS)
        paths = await self._opinions.store(repaired, case, run)
        results = ([earlier for _, earlier in runs] for runs in (good, bad))
        for held in unshown(assess_run(repaired, case, run), *results):
            state = "is broken" if held.state == "broken" else "can't be shown to hold"
            raise RejectedAttempt(f"in {name}, the promise {sentence(held.promise)} {state}: {held.detail}", _DOES_LESS)
        return paths

    async def _earlier(self, case: Case, target: Target | None) -> tuple[list[Assessed], list[Assessed]]:
        """The good and the bad runs of the case before the edit. One is paid for if there is none."""

        def assessed(runs: Sequence[Run]) -> list[Assessed]:
            return [(run, assess_run(self._project, case, run)) for run in runs]

        def sound(runs: list[Assessed]) -> list[Assessed]:
            return [(run, result) for run, result in runs if result.did_job and not is_broken(result)]

        present = self._tried[target.defect.id] if target else assessed(self._stored(case))
        present = present or assessed([(await self._record(self._project, case, 1)).run])
        good = sound(present) or sound(assessed(self._stored(case, of_older_text=True)))
        finished = (each for each in present if not each[0].outcome.problems and not stayed_out(each[0], case))
        return good, [each for each in finished if each not in good]

    def _work_of(self, case: Case, good: list[Assessed], bad: list[Assessed]) -> list[Work]:
        advisory = self._project.classes.of(self._group.component).is_advisory
        return [work_of(run, self._project.policy(case, run)) for run, _ in good] or [
            work_until(run, [breach.call for breach in result.violations if breach.call], advisory=advisory)
            for run, result in bad
        ]

    async def _record(self, project: Project, case: Case, trial: int) -> PaidRun:
        inputs = project.fingerprints.reachable_inputs(case, "model")
        key = value_digest([case.id, inputs, self._model, self._sandbox, trial])
        label = f"{case.id}, {'before' if project is self._project else 'after'} the edit"
        paid = await self._ledger.once(key, lambda: self._runs.run(project, case, label))
        if changed_inputs(project, case, paid.recording):  # in a skill that the run went on to load
            self._ledger.forget(key)
            paid = await self._ledger.once(key, lambda: self._runs.run(project, case, label))
        return paid

    async def _work(self, task: str, text: str) -> tuple[str, PaidRun]:
        settings = self._project.toolkit.config.record
        model = self._model or settings.model or next(iter(settings.models), FALLBACK_MODEL)
        key = value_digest([task, self._files, text, model])
        pay = partial(editor.run_task, task, self._key, self._files, text, self._runs, model)
        return key, await self._ledger.once(key, pay)

    def _move(self, targets: Sequence[Target], status: Status, note: str, **changes: Any) -> None:
        for target in targets:
            self._log.move(target.defect, status, note, **changes)


def _fails(target: Target, run: Run, result: RunResult) -> bool:
    """Whether a run shows the defect. One that only the maintainer's words describe can show as a doubt."""
    return is_broken(result) or (bool(result.doubts) and not run.outcome.problems and not target.defect.violations)
