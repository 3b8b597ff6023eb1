"""S3: whether a skill does its job, by its recorded trials and by the judge's reading."""

from collections.abc import Iterator

from msgspec.structs import replace

from harness.console.text import plural
from harness.evidence.snapshot import Run
from harness.evidence.store import snapshot_path
from harness.evidence.watching import ESSENTIAL, unwatched
from harness.grade.scoring.model import FAILING, Axis, Weakness, lower_of
from harness.grade.scoring.trials import ENOUGH_TRIALS, Unusable, model_trials
from harness.spec.cases import CASES_FOLDER
from harness.spec.promises import SPEECH
from harness.toolkit.casebook import Case
from harness.toolkit.model import Component
from harness.verify.assess import RunResult, assess_run
from harness.verify.binding import stayed_out
from harness.verify.project import Project
from harness.verify.promises.holding import Held
from harness.verify.promises.words import sentence
from harness.verify.proof import has_expectation

_LEAST_RATES = (0.25, 0.5, 0.75, 0.9, 1.0)


def behaviour(project: Project, skill: Component, reading: Axis) -> Axis:
    """A reading can only lower the score. Where it finds that the skill fails, no number of trials could raise it."""
    measured = _by_trials(project, skill)
    if reading.score is None:
        return measured
    if measured.score is not None or reading.score <= FAILING:
        return lower_of(measured, reading)
    note = ", and ".join(filter(None, (measured.note, f"the judge reads it as {reading.score}")))
    return replace(measured, note=note, evidence=(*reading.faults, *measured.evidence), reading=reading.score)


def _by_trials(project: Project, skill: Component) -> Axis:
    cases = [case for case in project.book.cases_of(skill) if case.spec.triggers is not False]
    try:
        trials = [trial for trial in model_trials(project, cases) if not stayed_out(trial.run, trial.case)]
    except Unusable as unusable:
        return unusable.axis
    stated = {case.id for case in cases if _states_an_outcome(project, case)}
    passes = settled = unjudged = 0
    failures: list[Weakness] = []
    for case, number, run in trials:
        result = assess_run(project, case, run, number)
        if failure := next(_failures(result, run, is_stated=case.id in stated), None):
            fix = f"See `{project.command('assert', case)}`, and mend the step that allows it."
            failures.append(Weakness(snapshot_path(case.id), 1, f"trial {number} {failure}", fix, "trials"))
            settled += case.id in stated
        elif any(held.promise.judged and held.state == "unchecked" for held in result.promises):
            unjudged += not result.doubts
        elif not result.doubts and (has_expectation(case.spec.expect) or any(map(_is_outcome, result.promises))):
            passes, settled = passes + 1, settled + 1
    counted = passes + len(failures)
    note = f"{passes} of {plural(counted, 'trial')} passed" if counted else ""
    if settled < ENOUGH_TRIALS:
        debt = _debt(project, skill, settled, is_stated=bool(stated), unjudged=unjudged)
        note = note and f"{note}, too few to measure"
        return Axis("skipped" if stated else "unmeasurable", note=note, evidence=(*failures, debt))
    if unrecorded := len(stated - {trial.case.id for trial in trials}):
        note += f", {plural(unrecorded, 'case')} not recorded from a model"
    score = sum(passes / counted >= least for least in _LEAST_RATES)
    return Axis("scored", score, "trials", note, tuple(failures), measured=score)


def _states_an_outcome(project: Project, case: Case) -> bool:
    """A skill that does nothing keeps every `never`."""
    return has_expectation(case.spec.expect) or any(not promise.never for promise in project.promises(case))


def _is_outcome(held: Held) -> bool:
    """A command that passed before the run, or a `must` that the skill's own start meets, shows nothing."""
    promise = held.promise
    is_about_words = promise.judged or (promise.must and promise.must.kind in SPEECH)
    return held.state == "kept" and bool(held.shows_work or is_about_words)


def _failures(result: RunResult, run: Run, *, is_stated: bool) -> Iterator[str]:
    """A run that ended in an error, or was recorded without some fact, is no failure of the skill's."""
    for held in result.promises:
        if held.state == "broken" and held.promise.judged:
            yield f"broke the promise {sentence(held.promise)}, in a model's opinion"
    if result.violations:
        yield result.summary
    is_blind = unwatched(ESSENTIAL, run.outcome.watched) or any(held.lacks_facts for held in result.promises)
    if is_stated and result.doubts and not (run.outcome.problems or is_blind or result.misspellings):
        yield f"didn't get to the point: {'; '.join(result.doubts)}"


def _debt(project: Project, skill: Component, settled: int, *, is_stated: bool, unjudged: int) -> Weakness:
    problem = f"it has {settled} of the {ENOUGH_TRIALS} trials by a model that show whether it did its job"
    fix = f"Set `trials: {ENOUGH_TRIALS}` in a case with an outcome, and run `{project.command('record')}`."
    if not is_stated:
        problem = "no case says what the skill must achieve"
        fix = f"Give a case in {CASES_FOLDER}/ an `expect`, or a promise with `must`, `passes` or `judged`."
    elif settled + unjudged >= ENOUGH_TRIALS:
        problem, fix = f"{plural(unjudged, 'trial')} await the judge", f"Run `{project.command('judge')}`."
    return Weakness(skill.path, 1, problem, fix, unmeasured=True)
