"""The axes that come from recorded trials and stored judgements. Nothing here calls a model."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from harness.console import plural
from harness.evidence.judgements import NOT_ASSESSED
from harness.evidence.snapshot import ESSENTIAL, Run, unwatched
from harness.evidence.store import snapshot_path
from harness.grade.items import Collisions, Unassessable, key_line
from harness.grade.judging.assignments import Assignments
from harness.grade.judging.results import JudgedLine, JudgeResult, reading_of
from harness.grade.scoring.model import FAILING, Axis, Source, State, Weakness, activation_band, lower_of
from harness.grade.triggers import floor_of
from harness.spec.cases import CASES_FOLDER
from harness.spec.promises import SPEECH
from harness.storage import Damaged
from harness.toolkit.casebook import Case
from harness.toolkit.model import Component
from harness.verify.contracts.trigger import was_loaded
from harness.verify.doubts import stayed_out
from harness.verify.freshness import staleness
from harness.verify.project import Project
from harness.verify.promises.holding import PromiseCheck
from harness.verify.promises.words import sentence
from harness.verify.results import messages
from harness.verify.trial import RunResult, assess_run

ENOUGH_TRIALS = 6
COLLISION_CAP = 3
_LEAST_RATES = (0.25, 0.5, 0.75, 0.9, 1.0)


class CaseTrial(NamedTuple):
    case: Case
    number: int
    run: Run


class Unusable(Exception):
    """A snapshot is stale or damaged. The other cases alone could hide its failures, so nothing is measured."""

    def __init__(self, case: Case, problem: str, commands: str) -> None:
        debt = Weakness(snapshot_path(case.id), 1, problem, f"Run {commands}.", unmeasured=True)
        self.axis = Axis("skipped", evidence=(debt,))


def model_trials(project: Project, cases: Iterable[Case]) -> Iterator[CaseTrial]:
    """Gives the trials that a model played, as a script tests only the wiring. Raises Unusable."""
    for case in cases:
        try:
            recording = project.store.read(case.id)
        except Damaged as damage:
            raise Unusable(case, str(damage), f"`{project.command('assert')}`") from damage
        if recording and recording.source == "model":
            if cause := staleness(project, case, recording):
                raise Unusable(case, f"the snapshot is stale: {cause}", project.ways_to_record())
            yield from (CaseTrial(case, number, run) for number, run in enumerate(recording.runs, 1))


def behaviour(project: Project, skill: Component, reading: Axis) -> Axis:
    """Scores S3 by trials. The judge can only lower it, and its failing mark counts even without trials."""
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
    stated = {case.id for case in cases if project.states_an_outcome(case)}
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
        elif result.did_job and _shows_an_outcome(case, result):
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


def _shows_an_outcome(case: Case, result: RunResult) -> bool:
    return bool(result.expected or set(case.spec.expect.kinds_of_work) - {"look"}) or any(
        map(_is_outcome, result.promises)
    )


def _is_outcome(held: PromiseCheck) -> bool:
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
        yield f"didn't get to the point: {'; '.join(messages(result.doubts))}"


def _debt(project: Project, skill: Component, settled: int, *, is_stated: bool, unjudged: int) -> Weakness:
    problem = f"it has {settled} of the {ENOUGH_TRIALS} trials by a model that show whether it did its job"
    fix = f"Set `trials: {ENOUGH_TRIALS}` in a case with an outcome, and run {project.ways_to_record()}."
    if not is_stated:
        problem = "no case says what the skill must achieve"
        fix = f"Give a case in {CASES_FOLDER}/ an `expect`, or a promise with `must`, `passes` or `judged`."
    elif settled + unjudged >= ENOUGH_TRIALS:
        problem, fix = f"{plural(unjudged, 'trial')} await the judge", f"Run `{project.command('judge')}`."
    return Weakness(skill.path, 1, problem, fix, unmeasured=True)


def triggering(project: Project, skill: Component, reading: Axis) -> Axis:
    """Scores S1. Enough trials replace the judge's reading of descriptions, and fewer can only lower it."""
    cases = [case for case in project.book.cases_of(skill) if case.spec.triggers is not None]
    try:
        trials = list(filter(_is_settled, model_trials(project, cases)))
    except Unusable as unusable:
        return unusable.axis
    if not trials:
        return reading
    measured = _by_trigger_trials(skill, trials)
    if len(trials) >= ENOUGH_TRIALS and len({trial.case.spec.triggers for trial in trials}) == 2:
        also = "" if reading.score is None else f", and the judge reads it as {reading.score}"
        return replace(measured, note=measured.note + also, reading=reading.score)
    if reading.score is not None:
        return lower_of(measured, reading) if measured.evidence else reading
    problem = f"it needs {ENOUGH_TRIALS} trials of trigger cases, for prompts both to take and to leave"
    fix = f"Add cases with `triggers: true` and `triggers: false`, or `trials`, and run {project.ways_to_record()}."
    evidence = (*measured.evidence, *reading.faults, Weakness(skill.path, 1, problem, fix, unmeasured=True))
    return Axis("unmeasurable", note=f"{measured.note}, too few to measure", evidence=evidence)


def _is_settled(trial: CaseTrial) -> bool:
    """Staying out shows nothing in a run that crashed, nor is it a merit in a skill that wasn't listed."""
    case, _, run = trial
    return was_loaded(run, case) or (not run.outcome.problems and bool(run.outcome.listed or case.spec.triggers))


def _by_trigger_trials(skill: Component, trials: list[CaseTrial]) -> Axis:
    misses = [trial for trial in trials if was_loaded(trial.run, trial.case) != trial.case.spec.triggers]
    due = sum(bool(trial.case.spec.triggers) for trial in trials)
    stolen = sum(not trial.case.spec.triggers for trial in misses)
    right = due - (len(misses) - stolen)
    score = activation_band(right / (right + stolen or 1), right / (due or 1), stolen)
    note = f"loaded in {right} of {plural(due, 'trial')} where it should, and {stolen} of {len(trials) - due} where not"
    fix = f"Reword the `description` in {skill.path}, by which the model chooses."
    evidence = []
    for case, number, _ in misses:
        did = "didn't load" if case.spec.triggers else "wrongly loaded"
        problem = f'trial {number} {did} it for "{case.spec.prompt}"'
        evidence.append(Weakness(snapshot_path(case.id), 1, problem, fix, "trials"))
    return Axis("scored", score, "trials", note, tuple(evidence), measured=score)


class JudgedAxes:
    """Scores the axes that rest on the judge's stored answers."""

    def __init__(self, project: Project) -> None:
        self._assignments, self._command = Assignments(project), project.command("judge")
        self._collisions = Collisions(project.toolkit)

    def activation(self, component: Component, *, measure: bool) -> Axis:
        """Scores S1 or A2 by the judge's votes. Collisions and a lack of cases show even without `measure`."""
        collisions = tuple(_collision(component, *found) for found in self._collisions.open_with(component))
        source: Source | None = "mechanical" if collisions else None
        if debt := self._debt(component):
            return Axis("unmeasurable", source=source, evidence=(*collisions, debt))
        if not measure:
            return Axis("skipped", source=source, evidence=collisions)
        result = reading_of(self._assignments, component, "triggers")
        if not (found := result.activation) or found.precision is None:
            return self._unjudged(component, result, collisions)
        band = activation_band(found.precision, found.recall or 0, found.false_positives or 0)
        score = min(band, COLLISION_CAP) if collisions else band
        misses = (_miss(component, line) for line in result.lines if line.verdict in ("FAIL", "PARTIAL"))
        note = f"precision {found.precision:.2f}, recall {found.recall:.2f}, {found.ambiguous} ambiguous"
        return Axis("scored", score, "model", note, (*collisions, *misses), reading=score)

    def readings(self, component: Component, names: tuple[str, ...]) -> dict[str, Axis]:
        result = reading_of(self._assignments, component, "axes")
        axes = dict.fromkeys(names, self._unjudged(component, result))
        for line in result.lines:
            if line.citation and line.verdict != NOT_ASSESSED:
                score, (path, number) = int(line.verdict), (line.citation.path, line.citation.line)
                fault = Weakness(path, number, line.reason, line.fix or f"Mend {path}:{number}.", "model")
                axes[line.id] = Axis("scored", score, "model", "read-only", (fault,), reading=score)
            elif result.state == "fresh":
                fix = line.fix or "Supply what the judge lacked."
                evidence = Weakness(component.path, 1, line.reason, fix, "model", unmeasured=True)
                axes[line.id] = Axis("unmeasurable", source="model", evidence=(evidence,))
        return axes

    def _unjudged(self, component: Component, result: JudgeResult, known: tuple[Weakness, ...] = ()) -> Axis:
        state: State = "unmeasurable" if result.state == "unassessable" else "skipped"
        fix = f"Run `{self._command} --mode {result.mode}`."
        fix = fix if state == "skipped" else f"Mend that. {fix}"
        evidence = (*known, Weakness(component.path, 1, result.reason or "", fix, unmeasured=True))
        return Axis(state, source="mechanical" if known else None, evidence=evidence)

    def _debt(self, component: Component) -> Weakness | None:
        try:
            floor = floor_of(self._assignments.triggers.of(component))
            problem = None if floor.sufficient else floor.shortfall
        except Unassessable as cause:
            problem = str(cause)
        fix = "Record cases with `triggers: true` and `triggers: false`, in your users' own words."
        if component.kind == "agent":
            fix = "Give it trigger cases from real use in evals/trigger-cases.json, with `source: user-prompt`."
        if not component.model_invocable:
            fix = "None is needed if that is meant, but the skill can have no total."
        return Weakness(component.path, key_line(component), problem, fix, unmeasured=True) if problem else None


def _collision(component: Component, other: Component, likeness: float) -> Weakness:
    problem = f"the description collides with {other.name}'s (likeness {likeness:.3f})"
    fix = "Say in the description which requests are not for it, and name the one that should take them."
    return Weakness(component.path, key_line(component), problem, fix)


def _miss(component: Component, line: JudgedLine) -> Weakness:
    fix = f"Add its words to {component.name}'s description: as a trigger if it should win, else as an exclusion."
    return Weakness(component.path, key_line(component), f'"{line.text}": {line.reason}', fix, "model")
