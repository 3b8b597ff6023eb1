"""Gives each case of a toolkit its verdict."""

import shlex
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from msgspec.structs import replace

from harness.console import plural
from harness.errors import HarnessError, did_you_mean
from harness.evidence.events import Prompted, Told, of_kind
from harness.evidence.snapshot import Recording, Run, mean_cost
from harness.evidence.store import snapshot_path, tape_path
from harness.spec.promises import Promise
from harness.storage import Conflicted, Damaged, NewerFormat
from harness.toolkit.casebook import FALLBACK_MODEL, Case
from harness.toolkit.model import select_one
from harness.toolkit.quotes import lost_quotes
from harness.verify.advice import after_failure
from harness.verify.answers import answer_of
from harness.verify.contracts import trigger
from harness.verify.doubts import REPLAY, TEST_IT_SOMEWHERE, unproven, was_tested
from harness.verify.freshness import fresh_recording, staleness
from harness.verify.project import Project
from harness.verify.promises.holding import PromiseCheck
from harness.verify.promises.words import sentence
from harness.verify.results import (
    Assessment,
    CaseGap,
    CaseResult,
    Doubt,
    LostText,
    ModelResult,
    PromiseResult,
    Stray,
    Trials,
    messages,
)
from harness.verify.trial import RunResult, assess_run


def assess(project: Project, names: Sequence[str] | None = None) -> Assessment:
    """Judges the stored snapshots of the named skills, or of all."""
    exempt = project.exempt()
    selected = project.book.select(names)
    judged = [component for component in selected if component not in exempt]
    results = [assess_case(project, case) for case in project.book.cases(judged)]
    return Assessment(
        cases=tuple(results),
        strays=project.stray_case_files(selected) if names else _strays(project, results),
        exempt=tuple(component.key for component in selected if component in exempt),
        root=str(project.toolkit.root),
    )


def assess_case(project: Project, case: Case) -> CaseResult:
    """Gives the verdict of a case by its stored snapshot."""
    result = _assess_stored(project, case)
    if result.next == project.command("record", case) and not case.is_hook and result.advice != REPLAY.advice:
        return replace(result, next_without_key=project.command("try", case))
    return result


def _assess_stored(project: Project, case: Case) -> CaseResult:
    try:
        recording = project.store.read(case.id)
    except Damaged as damage:
        newer = isinstance(damage, NewerFormat)
        advice = "Upgrade skill-harness" if newer else "Restore it and its tape from git, or give up what it held"
        reason = f"{snapshot_path(case.id)} is no evidence: {damage}"
        result = replace(_blank(project, case), verdict="inconclusive", reason=reason, advice=advice)
        if isinstance(damage, Conflicted):
            return replace(result, advice=take_one_side(case.id), next=project.command("assert", case))
        return replace(result, next=project.command("assert", case) if newer else f"{result.next} --forget")
    if recording is None:
        return replace(_blank(project, case), reason="it was never recorded")
    if cause := staleness(project, case, recording):
        again = _record_again(project, case, recording)
        return replace(_blank(project, case), verdict="stale", source=recording.source, reason=cause, next=again)
    return assess_recording(project, case, recording)


def take_one_side(case_id: str) -> str:
    files = shlex.join([snapshot_path(case_id), tape_path(case_id)])
    return f"Take one side, which is free, with `git checkout HEAD -- {files}` (or the other side's commit)"


def assess_recording(project: Project, case: Case, recording: Recording) -> CaseResult:
    """Gives the verdict of a case by a recording that need not be stored, and is taken to be fresh."""
    runs = [assess_run(project, case, run, number) for number, run in enumerate(recording.runs, 1)]
    results = {id(run): result for run, result in zip(recording.runs, runs, strict=True)}
    by_model = project.models.trials(case, recording)
    judged = {model: [results[id(run)] for run in trials] for model, trials in by_model.items()}
    model_of = {id(result): model or None for model, own in judged.items() for result in own}
    checks = [held for run in runs for held in run.promises]
    violating = sum(bool(run.violations) for run in runs)
    clean = sum(run.did_job for run in runs)
    bound = (
        _upper_bound(clean) if clean and not violating and recording.source == "model" and len(judged) == 1 else None
    )
    loads = None if case.spec.triggers is None else sum(trigger.was_loaded(run, case) for run in recording.runs)
    scripted = recording.source == "script"
    ends = [run.tape.questions[-1].question for run in recording.runs if run.outcome.ended_on_question]
    blocked = (f"{c.tool} {c.target} (by {c.by})" for run in recording.runs for c in run.effects.blocked)
    prompts = [list(of_kind(run.tape.events, Prompted)) for run in recording.runs if not case.is_hook]
    told = (told for run in recording.runs if not run.outcome.problems for told in of_kind(run.tape.events, Told))
    result = replace(
        _blank(project, case),
        source=recording.source,
        violations=tuple(replace(breach, model=model_of[id(run)]) for run in runs for breach in run.violations),
        prompts=max(map(len, prompts), default=0),
        allowed_tools=tuple(sorted({rule for trial in prompts for prompt in trial for rule in prompt.rules})),
        lost_texts=tuple(dict.fromkeys(LostText(each.name, each.text) for each in told if each.failed)),
        unchecked=tuple(dict.fromkeys(gap for run in runs for gap in run.unchecked)),
        trials=Trials(len(runs), violating, len(runs) - violating - clean, bound, _attended(recording)),
        triggered=loads,
        carried=recording.carried.reasons if recording.carried else (),
        ended_at_choice=any(run.outcome.ended_at_choice for run in recording.runs),
        models=(*_models(project, case, recording, results), *_controls(project, case.control)),
        answers=tuple(answer_of(run, case) for run in recording.runs) if case.spec.answer else (),
        blocked=() if case.is_hook else tuple(dict.fromkeys(blocked)),
        question=ends[-1] if ends else None,
        gaps=tuple(dict.fromkeys(CaseGap(g.key, g.what, g.yaml) for run in recording.runs for g in run.tape.gaps)),
        promises=tuple(_tally(checks, _fresh_promises(project, case.control))),
        unused_replies=_unused_replies(recording),
        next=_record_again(project, case, recording),
    )
    if violating:
        broken = {breach.contract for breach in result.violations}
        remedy = after_failure(project, case, recording.runs, broken, _case_file(case))
        again = result.next if remedy.then == "record" else project.command(remedy.then, case)
        return replace(result, verdict="fail", advice=remedy.advice, next=again)
    if problem := project.classes.problem(case.component):
        return replace(result, verdict="inconclusive", reason=problem, next=project.command("check", case))
    if gone := lost_quotes(project.graph, case):
        reason = f'a promise quotes "{gone[0]}", which its texts no longer say'
        return replace(result, verdict="inconclusive", reason=reason, next=project.command("check", case))
    if doubts := [d for r in runs for d in (*r.misspellings, *_of_model(r.doubts, model_of[id(r)], judged))]:
        return _inconclusive(project, case, result, doubts)
    wanted = project.models.wanted(case, recording) or (max(judged, key=lambda model: len(judged[model])),)
    if short := [model for model in wanted if len(judged[model]) < case.spec.trials]:
        has = " and ".join(f"{len(judged[model])}{f' by {model}' * (len(judged) > 1)}" for model in short)
        reason = f"it has {has} of the {plural(case.spec.trials, 'trial')} that the case asks for"
        return replace(result, verdict="inconclusive", reason=reason)
    if scripted and not project.toolkit.config.accept_scripted:
        reason = "a script tests the wiring, not the skill, and harness.yaml doesn't set `accept_scripted: true`"
        return replace(result, verdict="inconclusive", reason=reason, next=project.command("record", case))
    for model, own in judged.items():
        if untested := _unproven(project, case, [held for run in own for held in run.promises]):
            return _inconclusive(project, case, result, _of_model(untested, model, judged))
    return replace(result, verdict="pass", next=None)


def _of_model(doubts: Sequence[Doubt], model: str | None, among: Collection[str]) -> list[Doubt]:
    return [doubt._replace(message=f"with {model}, {doubt.message}") if len(among) > 1 else doubt for doubt in doubts]


def _models(project: Project, case: Case, recording: Recording, results: dict[int, RunResult]) -> Iterator[ModelResult]:
    """`results` has each run's, by the run's identity."""
    wanted = project.models.wanted(case, recording) or (FALLBACK_MODEL,)
    groups = project.models.trials(case, recording) if recording.source == "model" else {}
    for model in sorted(filter(groups.get, groups), key=lambda model: model not in wanted):
        own = [results[id(run)] for run in groups[model]]
        violating, clean = sum(bool(run.violations) for run in own), sum(run.did_job for run in own)
        kept = Counter(sentence(held.promise) for run in own for held in run.promises if held.state == "kept")
        tokens = [run.tape.tokens for run in groups[model] if run.tape.tokens]
        spent = (sum(tokens) // len(tokens) if tokens else None, mean_cost(groups[model]))
        trials = Trials(len(own), violating, len(own) - violating - clean)
        is_short = model in wanted and len(own) < case.spec.trials
        is_proven = not case.is_control and not is_short and _proves_all(project, case, own)
        yield ModelResult(model, trials, dict(kept), *spent, case.is_control, model in wanted, is_proven)


def _proves_all(project: Project, case: Case, runs: Sequence[RunResult]) -> bool:
    """Whether the case would pass on these runs, were they enough."""
    is_unfit = project.classes.problem(case.component) or lost_quotes(project.graph, case)
    is_doubted = any(not run.did_job or run.misspellings for run in runs)
    return not (is_unfit or is_doubted or _unproven(project, case, [held for run in runs for held in run.promises]))


def _controls(project: Project, control: Case | None) -> Iterator[ModelResult]:
    if control and (recording := fresh_recording(project, control)):
        yield from _models(
            project, control, recording, {id(r): assess_run(project, control, r) for r in recording.runs}
        )


def _inconclusive(project: Project, case: Case, result: CaseResult, doubts: Sequence[Doubt]) -> CaseResult:
    """Gives the result every doubt as its reason, and the remedy of the first."""
    remedy = doubts[0].remedy
    advice = remedy.advice and remedy.advice.format(skill=case.component.path, cases=_case_file(case))
    command = result.next if remedy.then == "record" else project.command(remedy.then, case)
    if remedy is REPLAY:
        command = project.command("record", case, scripted=result.source == "script")
    reason, told = "; ".join(messages(doubts)), {doubt.unchecked for doubt in doubts}
    unchecked = tuple(replace(gap, in_reason=gap in told) for gap in result.unchecked)
    return replace(result, verdict="inconclusive", reason=reason, unchecked=unchecked, advice=advice, next=command)


def _attended(recording: Recording) -> int:
    return sum(run.outcome.attended for run in recording.runs)


def _record_again(project: Project, case: Case, recording: Recording) -> str:
    """Whoever attended a run may have no key."""
    return project.command("try" if _attended(recording) else "record", case, scripted=recording.source == "script")


def _case_file(case: Case) -> str:
    return case.path or f"cases/{case.component.key}.yaml"


def _unused_replies(recording: Recording) -> tuple[str, ...]:
    """Gives the replies that no trial needed."""
    first, *others = (run.tape.unused_replies for run in recording.runs)
    return tuple(reply for reply in first if all(reply in unused for unused in others))


def _upper_bound(clean_trials: int) -> float:
    """The exact one-sided 95% bound on a rate, after this many trials without an occurrence."""
    return round(float(1 - 0.05 ** (1 / clean_trials)), 3)


def _tally(trials: Sequence[PromiseCheck], control: Sequence[PromiseCheck]) -> Iterator[PromiseResult]:
    """Gives each promise its worst state. Without the toolkit it has its best, so that chance earns no credit."""
    without = {held.promise: held.state for held in sorted(control, key=_worst_first)}
    for promise in dict.fromkeys(held.promise for held in trials):
        own = [held for held in trials if held.promise == promise]
        worst, kept = min(own, key=_worst_first), sum(held.state == "kept" for held in own)
        facts = (worst.state, promise.why, worst.detail or None, kept, without.get(promise))
        yield PromiseResult(sentence(promise), *facts, is_judged=promise.judged is not None)


def _worst_first(held: PromiseCheck) -> int:
    return ("broken", "unchecked", "kept").index(held.state)


def _unproven(project: Project, case: Case, trials: list[PromiseCheck]) -> list[Doubt]:
    def is_tested_elsewhere(promise: Promise) -> bool:
        others = (other for other in project.book.cases_of(case.component) if other.id != case.id)
        return any(was_tested(promise, _fresh_promises(project, other)) for other in others)

    if case.file_promises and case.spec.triggers is False:
        cases = project.book.cases_of(case.component)
        if all(each.spec.triggers is False for each in cases):
            return [Doubt("the skill stays out of every case, so its promises go untested", TEST_IT_SOMEWHERE)]
    return list(unproven(case, trials, is_tested_elsewhere, gate_judged=project.toolkit.config.gate_judged))


def _fresh_promises(project: Project, case: Case | None) -> list[PromiseCheck]:
    """How the promises fared in the finished trials of a case's snapshot, if that is fresh."""
    if not case or not (recording := fresh_recording(project, case)):
        return []
    finished = (run for run in recording.runs if not run.outcome.problems)
    return [held for run in finished for held in assess_run(project, case, run).promises]


def _blank(project: Project, case: Case) -> CaseResult:
    gains = project.gains(case.component, project.classes.of(case.component).may, project.allowances(case))
    return CaseResult(
        skill=case.component.key,
        case=case.spec.name,
        verdict="missing",
        skill_class=project.classes.name_of(case.component),
        path=case.component.path,
        loosened=tuple(gains.values()),
        control=case.spec.control,
        next=project.command("record", case),
    )


def _strays(project: Project, every_case: Sequence[CaseResult]) -> tuple[Stray, ...]:
    prune = f"{project.command('record')} --prune"
    snapshots = (Stray(snapshot_path(id_), "its skill or case is gone", prune) for id_ in project.orphans(every_case))
    return (*snapshots, *project.stray_case_files())


def evidence_of(project: Project, skill: str, name: str) -> tuple[CaseResult, tuple[Run, ...]]:
    """Gives the verdict of the named case, and its trials if it passes or fails."""
    hooks = [component for component in project.book.select([skill]) if component.kind == "hook"]
    cases = {case.spec.name: case for case in project.book.cases(hooks or [select_one(project.toolkit, skill)])}
    if name not in cases:
        known = f"{did_you_mean(name, cases)} Its cases are: {', '.join(cases) or 'none'}."
        raise HarnessError(f"`{skill}` has no case `{name}`.{known}")
    result = assess_case(project, cases[name])
    recording = project.store.read(result.id) if result.verdict in ("pass", "fail") else None
    return result, recording.runs if recording else ()
