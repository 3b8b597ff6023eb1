"""Tells whether a recording is stale, and why."""

from contextlib import suppress

from harness.evidence.fingerprint import VERBS_INPUT, InputChange
from harness.evidence.snapshot import Recording, Run
from harness.storage import Damaged
from harness.toolkit.casebook import FALLBACK_MODEL, Case
from harness.verify.contracts import trigger
from harness.verify.project import Project, trial_age_in_days
from harness.verify.trial import assess_run


def staleness(project: Project, case: Case, recording: Recording, model: str | None = None) -> str | None:
    """Says why the recording is stale, if it is. `model` will do besides the one that the settings name."""
    if changes := list(map(str, changed_inputs(project, case, recording))):
        return "; ".join(changes[:5]) + (f"; and {len(changes) - 5} more" if len(changes) > 5 else "")
    if project.models.are_others(case, recording, model):
        own = sorted({name for run in recording.runs for name in run.tape.answered_by or recording.models})
        named = " and ".join(project.models.named(case)) or f"none, which means {FALLBACK_MODEL}"
        return f"it is of the model {', '.join(own)}, and the settings name {named}"
    if due := _too_old(project, case, recording):
        age = min(map(trial_age_in_days, due))
        return f"it is {age} days old, and max_age_days is {project.toolkit.config.max_age_days}"
    return None


def _too_old(project: Project, case: Case, recording: Recording) -> list[Run]:
    """Gives the trials that are too old. An old violation stays beside newer trials, and must not hold those stale."""
    old = list(filter(project.is_too_old, recording.runs))
    return old if len(old) == len(recording.runs) else [r for r in old if not assess_run(project, case, r).violations]


def changed_inputs(project: Project, case: Case, recording: Recording) -> list[InputChange]:
    """The inputs whose change makes the recording stale."""
    changes = project.fingerprints.changes(case, recording)
    if ended_too_soon(project, case, recording):
        return [*changes, InputChange("the case", "now checks more than a run that ended at the choice can show")]
    if [change.name for change in changes] == [VERBS_INPUT]:
        # Up to the command that is now forbidden, the run stands. So it fails, whatever would have followed.
        breaches = (breach for run in recording.runs for breach in assess_run(project, case, run).violations)
        return [] if any(breach.contract == "commands" for breach in breaches) else changes
    return changes


def ended_too_soon(project: Project, case: Case, recording: Recording) -> bool:
    """Whether a trial was ended at the model's choice, and the case now needs the rest of it."""
    ended = [run for run in recording.runs if run.outcome.ended_at_choice]
    may_load_later = case.spec.triggers and not all(trigger.was_loaded(run, case) for run in ended)
    return bool(ended and (may_load_later or not project.only_tests_the_choice(case)))


def fresh_recording(project: Project, case: Case) -> Recording | None:
    with suppress(Damaged):
        if (recording := project.store.read(case.id)) and not staleness(project, case, recording):
            return recording
    return None
