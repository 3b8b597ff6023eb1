"""What is stored when a case is recorded again."""

from collections.abc import Sequence
from dataclasses import replace

from harness.evidence.codec import Damaged
from harness.evidence.snapshot import Recording, Run
from harness.toolkit.casebook import Case
from harness.verify.assessor import Assessor


def joined(trials: Sequence[Recording]) -> Recording:
    """Trials of one case, as one recording."""
    return replace(
        trials[0],
        models=tuple(sorted({model for trial in trials for model in trial.models})),
        runtime=next((trial.runtime for trial in trials if trial.runtime != "unknown"), "unknown"),
        runs=tuple(run for trial in trials for run in trial.runs),
    )


def to_store(assessor: Assessor, case: Case, new: Recording, *, forget: bool = False) -> Recording | None:
    """None if the stored snapshot is to stay as it is."""
    try:
        old = None if forget else assessor.store.read(case.id)
    except Damaged:
        old = None
    if old is None:
        return new

    def violating(recording: Recording) -> list[Run]:
        return [run for run in recording.runs if assessor.assess_run(case, run).violations]

    def is_conclusive(recording: Recording) -> bool:
        return bool(violating(recording)) or not any(assessor.assess_run(case, run).doubts for run in recording.runs)

    if is_conclusive(old) and not is_conclusive(new):
        return None
    if old.source != new.source or assessor.changed_inputs(case, old):
        return new
    # Trying again until a run behaves must not turn a case green. A violation that recurs is kept once.
    kept, recurring = [], [run.effects for run in violating(new)]
    for run in violating(old):
        recurring.remove(run.effects) if run.effects in recurring else kept.append(run)
    if not kept:
        return new
    return joined([new, replace(old, runs=tuple(kept))])
