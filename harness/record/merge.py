"""What is stored when a case is recorded again: each new trial, and each stored one that is still worth something."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import filterfalse

import msgspec

from harness.evidence.normalise import Noise, normalise
from harness.evidence.snapshot import Code, Recording, Run, Trial
from harness.toolkit.casebook import Case
from harness.verify.doubts import was_tested
from harness.verify.project import Project
from harness.verify.trial import RunResult, assess_run


@dataclass(frozen=True)
class TrialGroups:
    """Trials, by what a further recording does with them."""

    violating: tuple[Run, ...] = ()
    good: tuple[Run, ...] = ()
    doubtful: tuple[Run, ...] = ()
    outages: tuple[Run, ...] = ()
    """The API failed, which says nothing of the skill."""
    superseded: tuple[Run, ...] = ()
    """Those that are to be replaced. Each stays until a conclusive trial takes its place."""
    old_violations: tuple[Run, ...] = ()
    """They don't count, but they stay: trying again until a run behaves must not turn a case green."""
    is_outdated: bool = False
    """The stored trials are of other inputs or unreadable, but only a conclusive run may replace them."""

    @property
    def counting(self) -> int:
        """How many trials needn't be paid for again."""
        return len(self.violating) + len(self.good)


def classify(
    project: Project, case: Case, runs: Sequence[Run], is_superseded: Callable[[Run], bool] = lambda _: False
) -> TrialGroups:
    return grouped([(run, assess_run(project, case, run)) for run in runs], is_superseded)


def grouped(
    results: Sequence[tuple[Run, RunResult]], is_superseded: Callable[[Run], bool] = lambda _: False
) -> TrialGroups:
    """Groups trials that have been judged."""
    violating = [run for run, result in results if result.violations]
    good = [run for run, result in results if result.did_job]
    unsettled = [run for run, result in results if result.doubts and not result.violations]
    return TrialGroups(
        violating=tuple(filterfalse(is_superseded, violating)),
        good=tuple(filterfalse(is_superseded, good)),
        doubtful=tuple(run for run in unsettled if not run.outcome.problem(Code.API_ERROR)),
        outages=tuple(run for run in unsettled if run.outcome.problem(Code.API_ERROR)),
        superseded=tuple(filter(is_superseded, good)),
        old_violations=tuple(filter(is_superseded, violating)),
    )


def trials_of(recording: Recording) -> list[Run]:
    """Gives each trial with its own models noted, so that it can stand beside another recording's."""
    return [with_tape(run, answered_by=run.tape.answered_by or recording.models) for run in recording.runs]


def count_of(recording: Recording) -> int:
    """How many trials a further recording keeps up, even after one that was interrupted."""
    return max(run.tape.planned for run in recording.runs) or len(recording.runs)


def with_count(runs: Sequence[Run], count: int) -> list[Run]:
    return [with_tape(run, planned=0 if count == len(runs) else count) for run in runs]


def with_tape(run: Run, **changes: object) -> Run:
    return replace(run, tape=msgspec.structs.replace(run.tape, **changes))


def joined(trials: Sequence[Recording], runs: Sequence[Run] | None = None, noise: Noise | None = None) -> Recording:
    """Trials of one case, as one recording. `runs` stand in for their own.

    They are sorted by what they did, so the order in which they ended doesn't change the snapshot.
    """
    runs = runs or [run for trial in trials for run in trials_of(trial)]
    return replace(
        trials[0],
        models=tuple(sorted({model for run in runs for model in run.tape.answered_by})),
        runtime=next((trial.runtime for trial in trials if trial.runtime != "unknown"), "unknown"),
        runs=tuple(sorted(runs, key=lambda run: _as_shown(normalise(run, noise or Noise())))),
    )


def _as_shown(run: Trial) -> bytes:
    return msgspec.json.encode([run.effects, run.outcome])


def to_store(
    project: Project, case: Case, old: TrialGroups, new: TrialGroups, trials: Sequence[Recording], due: int
) -> Recording | None:
    """The snapshot once `trials`, of the `due` that were planned, have ended. None if the stored one is to stay."""
    is_complete = new.counting >= due
    waiting = () if is_complete else old.superseded[new.counting :]
    counting = [*new.violating, *new.good, *old.violating, *old.good]
    earlier = [*_not_recurring(old.old_violations, new.violating), *waiting]
    earlier += _witnesses(project, case, old.superseded[: len(old.superseded) - len(waiting)], [*counting, *earlier])
    unsettled = [*(() if waiting else new.doubtful), *(() if counting or earlier or old.doubtful else new.outages)]
    if not new.counting and (old.is_outdated or earlier or not unsettled):
        return None
    runs = [with_tape(run, interim=not is_complete) for run in counting]
    runs += [with_tape(run, interim=False) for run in earlier]
    runs += [*unsettled, *(() if is_complete else old.doubtful[len(trials) - len(new.outages) :])]
    return joined(trials, with_count(runs, old.counting + due), project.store.noise)


def _witnesses(project: Project, case: Case, going: Sequence[Run], staying: Sequence[Run]) -> Iterator[Run]:
    """Those that are to go, but that alone put one of the case's promises to the test."""
    own = [promise for promise in (*case.spec.promises, *case.file_promises) if not promise.judged]
    if not own or not going:
        return
    checks = [held for run in staying for held in assess_run(project, case, run).promises]
    for run in filterfalse(project.is_too_old, going):
        result = assess_run(project, case, run)
        if result.did_job and any(was_tested(each, result.promises) and not was_tested(each, checks) for each in own):
            checks += result.promises
            yield run


def _not_recurring(old: Sequence[Run], new: Sequence[Run]) -> list[Run]:
    """Leaves out the old violations that happened again, so that each is kept once."""
    kept, recurring = [], [run.effects for run in new]
    for run in old:
        recurring.remove(run.effects) if run.effects in recurring else kept.append(run)
    return kept
