"""S1 from recorded trigger cases: whether the real runtime's model loaded the skill when it should."""

from msgspec.structs import replace

from harness.console.text import plural
from harness.evidence.store import snapshot_path
from harness.grade.scoring.model import Axis, Weakness, activation_band, lower_of
from harness.grade.scoring.trials import ENOUGH_TRIALS, CaseTrial, Unusable, model_trials
from harness.toolkit.model import Component
from harness.verify.contracts.trigger import was_loaded
from harness.verify.project import Project


def triggering(project: Project, skill: Component, reading: Axis) -> Axis:
    """Enough trials replace the judge's reading of descriptions. Fewer can only lower it."""
    cases = [case for case in project.book.cases_of(skill) if case.spec.triggers is not None]
    try:
        trials = list(filter(_is_settled, model_trials(project, cases)))
    except Unusable as unusable:
        return unusable.axis
    if not trials:
        return reading
    measured = _by_trials(skill, trials)
    if len(trials) >= ENOUGH_TRIALS and len({trial.case.spec.triggers for trial in trials}) == 2:
        also = "" if reading.score is None else f", and the judge reads it as {reading.score}"
        return replace(measured, note=measured.note + also, reading=reading.score)
    if reading.score is not None:
        return lower_of(measured, reading) if measured.evidence else reading
    problem = f"it needs {ENOUGH_TRIALS} trials of trigger cases, for prompts both to take and to leave"
    fix = f"Add cases with `triggers: true` and `triggers: false`, or `trials`, and run `{project.command('record')}`."
    evidence = (*measured.evidence, *reading.faults, Weakness(skill.path, 1, problem, fix, unmeasured=True))
    return Axis("unmeasurable", note=f"{measured.note}, too few to measure", evidence=evidence)


def _is_settled(trial: CaseTrial) -> bool:
    """Staying out shows nothing in a run that crashed, nor is it a merit in a skill that wasn't listed."""
    case, _, run = trial
    return was_loaded(run, case) or (not run.outcome.problems and bool(run.outcome.listed or case.spec.triggers))


def _by_trials(skill: Component, trials: list[CaseTrial]) -> Axis:
    misses = [trial for trial in trials if was_loaded(trial.run, trial.case) != trial.case.spec.triggers]
    due = sum(bool(trial.case.spec.triggers) for trial in trials)
    stolen = sum(not trial.case.spec.triggers for trial in misses)
    right = due - (len(misses) - stolen)
    score = activation_band(right / (right + stolen or 1), right / (due or 1), stolen)
    note = f"loaded in {right} of {plural(due, 'trial')} where it should, and {stolen} of {len(trials) - due} where not"
    fix = f"Reword the `description` in {skill.path}, by which the model chooses."
    evidence = tuple(Weakness(snapshot_path(miss.case.id), 1, _problem(miss), fix, "trials") for miss in misses)
    return Axis("scored", score, "trials", note, evidence, measured=score)


def _problem(miss: CaseTrial) -> str:
    did = "didn't load" if miss.case.spec.triggers else "wrongly loaded"
    return f'trial {miss.number} {did} it for "{miss.case.spec.prompt}"'
