"""Runs a skill's cases before and after an edit, and rejects an edit that they don't bear out."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from harness.digests import value_digest
from harness.evidence.snapshot import Recording, Run
from harness.evidence.store import snapshot_path, tape_path
from harness.gauntlet.ledger import Ledger, PaidRun, Runner
from harness.record.merge import joined
from harness.repair import guards
from harness.repair.editor import Assessed, RejectedAttempt, faults
from harness.repair.opinions import Opinions
from harness.repair.plan import Target
from harness.repair.retest import relapse
from harness.repair.work import Work, is_broken, shortfall, unshown, work_of, work_until
from harness.spec.config import SandboxName
from harness.storage import Damaged
from harness.toolkit.casebook import Case
from harness.toolkit.model import Component
from harness.verify.doubts import stayed_out
from harness.verify.freshness import changed_inputs, staleness
from harness.verify.project import Project
from harness.verify.promises.words import sentence
from harness.verify.results import messages
from harness.verify.trial import RunResult, assess_run

_DOES_LESS = "the skill then no longer did all of its work"


class Prover:
    def __init__(
        self,
        project: Project,
        component: Component,
        runs: Runner,
        ledger: Ledger,
        opinions: Opinions,
        model: str | None,
        sandbox: SandboxName,
    ) -> None:
        self._project, self._component, self._runs, self._ledger = project, component, runs, ledger
        self._opinions, self._model, self._sandbox = opinions, model, sandbox
        self._files = guards.files_of(project, component)
        self._cases = {case.spec.name: case for case in project.book.cases_of(component)}
        self._tried: dict[str, list[Assessed]] = {}
        """For each defect, the runs of its case on the skill as it is."""

    async def reproduce(self, target: Target) -> Assessed | None:
        """Gives a run of the skill as it is that shows the defect."""
        project, case = self._project, target.case
        # What only the sandbox can see would seem repaired without it.
        stored = (run for run in self._stored(case) if self._sandbox != "none" or run.effects.unobserved)
        runs = self._tried[target.defect.id] = [(run, assess_run(project, case, run)) for run in stored]
        for trial in range(1, target.trials + 1):
            if not any(_fails(target, *each) for each in runs):
                run = (await self._record(project, case, trial)).run
                runs.append((run, await self._opinions.assess(case, run)))
        return next((each for each in runs if _fails(target, *each)), None)

    def _stored(self, case: Case, *, of_older_text: bool = False) -> Sequence[Run]:
        """Gives the runs of a model's snapshot, if that is fresh or, by choice, only the skill has changed since."""
        with suppress(Damaged):
            if (recording := self._project.store.read(case.id)) and recording.source == "model":
                if of_older_text:
                    changes = changed_inputs(self._project, case, recording)
                    return recording.runs if all(c.name in self._files or c.is_listing for c in changes) else ()
                return () if staleness(self._project, case, recording) else recording.runs
        return ()

    async def generalise(self, repaired: Project, targets: list[Target], known: frozenset[str]) -> None:
        """Rejects the attempt if a fault comes back where the editor never saw it. Its hint names none of that."""
        (component,) = repaired.toolkit.select([self._component.key])
        for variant in (case for target in targets for case in target.variants):
            case = replace(variant, component=component)
            result = assess_run(repaired, case, (await self._record(repaired, case, 1)).run)
            if why := relapse(result, known):
                hint = "it failed in a like situation, with other names and wordings. Mend the whole kind of fault"
                raise RejectedAttempt(f"it doesn't generalise: in {case.spec.name}, {why}", hint)

    async def record_all(self, repaired: Project, targets: dict[str, Target]) -> list[str]:
        """Records every case, those of the defects first, until one fails. Gives the files that were written."""
        cases, written = repaired.book.cases(repaired.toolkit.select([self._component.key])), []
        for case in sorted(cases, key=lambda case: case.spec.name not in targets):
            target, runs = targets.get(case.spec.name), list[Recording]()
            for trial in range(1, (target or case.spec).trials + 1):
                runs.append((await self._record(repaired, case, trial)).recording)
                written += await self._check_run(repaired, case, runs[-1].runs[0], target)
            repaired.store.write(joined(runs))
            written += [snapshot_path(case.id), tape_path(case.id)]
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
        advisory = self._project.classes.of(self._component).is_advisory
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


def _fails(target: Target, run: Run, result: RunResult) -> bool:
    """Whether a run shows the defect. One that only the maintainer's words describe can show as a doubt."""
    return is_broken(result) or (bool(result.doubts) and not run.outcome.problems and not target.defect.violations)
