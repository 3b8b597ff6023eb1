"""The sentences that every format of the report shares."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain

from msgspec.structs import replace

from harness.console import joined, plural, shortened
from harness.evidence.paths import SANDBOX
from harness.formats import models
from harness.spec.allowances import May, allowed
from harness.spec.cases import HOOK_PREFIX
from harness.verify.answers import answers_in_words
from harness.verify.promises.words import times
from harness.verify.results import VERDICTS, Assessment, Breach, CaseResult, PromiseResult, Stray, without_side_effects

MAX_PER_CONTRACT = 5
MAX_GAPS = 10
_AND = " and "
_UNCLASSED = "may write, commit, push and publish, unless its `may` or a promise forbids that"
_quoted = partial(shortened, limit=160)
_COMPARISONS: dict[tuple[str, str | None], str] = {
    ("kept", "broken"): "kept only with the toolkit",
    ("kept", "kept"): "kept without the toolkit too",
    ("kept", "unchecked"): "kept, and unchecked without the toolkit",
    ("broken", "kept"): "kept only without the toolkit",
}


def qualifiers(case: CaseResult) -> str:
    """What kind of evidence the verdict rests on."""
    trials = case.trials
    parts = [
        case.skill_class or ("no class" if _is_unclassed(case) else ""),
        "scripted" if case.source == "script" else "",
        "" if not trials.attended else "attended" if trials.attended == trials.total else f"{trials.attended} attended",
    ]
    if trials.violating:
        parts.append(f"{trials.violating} of {plural(trials.total, 'trial')} violated")
    elif trials.upper_bound is not None:
        parts.append(_clean_trials(trials.total - trials.inconclusive, trials.upper_bound))
    if case.triggered is not None:
        parts.append(f"triggered in {case.triggered} of {plural(trials.total, 'trial')}")
    if any(case.answers):
        parts.append(f"answered {answers_in_words(case.answers)}")
    if case.promises:
        kept = sum(promise.state == "kept" for promise in case.promises)
        parts.append(f"{kept} of {plural(len(case.promises), 'promise')} kept")
    parts.append(", ".join(model.model for model in case.models if not model.is_control))
    return "; ".join(filter(None, parts))


def _is_unclassed(case: CaseResult) -> bool:
    return case.trials.total > 0 and case.skill_class is None and not case.skill.startswith(HOOK_PREFIX)


def _clean_trials(count: int, bound: float) -> str:
    """Under five trials, the bound is over a half, and tells nothing."""
    if count == 1:
        return "1 trial"
    limit = f", so it very likely misbehaves in under {bound:.0%} of runs" if bound < 0.5 else ""
    return f"no violation in {count:,} trials{limit}"


def details(case: CaseResult) -> Iterator[str]:
    """What happened, who did it, which promise it breaks, and what to run next. A nested line is indented."""
    if case.reason:
        yield case.reason
    by_promise: dict[tuple[str, str], dict[str, Breach]] = {}
    for breach in without_side_effects(case.violations):
        by_promise.setdefault((breach.contract, breach.promise), {}).setdefault(breach.message, breach)
    for (contract, promise), unique in by_promise.items():
        breaches = list(unique.values())
        broke = dict.fromkeys(b.model or "" for b in case.violations if (b.contract, b.promise) == (contract, promise))
        is_among_others = sum(not model.is_control for model in case.models) > 1
        yield f"{breaches[0].label}: it promises {promise}, but {f'with {_AND.join(broke)} ' * is_among_others}it"
        for breach in breaches[:MAX_PER_CONTRACT]:
            yield f"  {breach.message}{_call(breach, case)}"
        if hidden := len(breaches[MAX_PER_CONTRACT:]):
            yield f"  and {hidden:,} more"
        if breaches[0].why:
            yield f"  Why it matters: {breaches[0].why}"
    yield from notes(case)
    yield from models.lines(case)
    if case.next:
        yield next_step(case)


def next_step(case: CaseResult, code: Callable[[str], str] = str) -> str:
    """Few maintainers have a key, so the command that needs none comes first."""
    command = code(case.next or "")
    if case.next_without_key:
        command = f"{code(case.next_without_key)} (or, with a key: {command})"
    return f"{case.advice}, then run: {command}" if case.advice else f"Run: {command}"


def in_brief(case: CaseResult) -> tuple[str, Iterator[str]]:
    """The one line of a pass, and any warnings to put below it."""
    prompts = plural(case.prompts, "permission prompt") if case.prompts else ""
    line = "; ".join(filter(None, (qualifiers(case), prompts, *_remarks(case))))
    return line, chain(_warnings(case), models.lines(case))


def footnotes(assessment: Assessment) -> Iterator[str]:
    """What the lines of the passes leave out, said once."""
    if any(case.verdict == "pass" and _is_unclassed(case) for case in assessment.cases):
        yield f"A skill with no class {_UNCLASSED}."


def notes(case: CaseResult) -> Iterator[str]:
    yield from _remarks(case)
    if case.verdict == "pass":
        yield from _of_a_pass(case)
    yield from _warnings(case)


def _of_a_pass(case: CaseResult) -> Iterator[str]:
    """Beside any other verdict, these would bury what has to be done."""
    if _is_unclassed(case):
        yield f"it has no class, so it {_UNCLASSED}"
    if case.prompts:
        rules = json.dumps(case.allowed_tools, ensure_ascii=False)
        remedy = f". For fewer prompts, add to its allowed-tools: {rules}" if case.allowed_tools else ""
        yield f"a user would be asked for permission {times(case.prompts)}{remedy}"
    yield from (f"kept: it promises {each.promise}" for each in case.promises if _is_plainly_kept(each))


def describe_may(may: May, spawns: str | None = None) -> str:
    """Says what these allowances let a skill do. `spawns` replaces the words for whom it may spawn."""
    may = replace(may, delete=may.removable)
    acts = list(allowed(may, (key for key in May.__struct_fields__ if "spawn" not in key))) or ["only read"]
    if may.write and isinstance(may.write, tuple) and may.delete == may.write:
        acts[1] = "remove those"
    spawns = spawns or next(allowed(may, ["spawn"]), "spawn no agent")
    if may.max_spawns and may.spawn and may.spawn != "none":
        spawns += f" (at most {may.max_spawns} in a run)"
    duties = ["ask first"] * bool(may.ask_first) + ["keep existing lines"] * bool(may.keep_content)
    return f"It may {'; '.join(acts)}. It may {spawns}." + (f" It must {joined(duties)}." if duties else "")


def _remarks(case: CaseResult) -> Iterator[str]:
    if case.question:
        yield f"ended on a question: {_quoted(case.question.splitlines()[-1])}"
    if case.ended_at_choice:
        yield "ended once the model had chosen, so only the choice was put to the test"
    if case.carried:
        yield f"carried over an edit, with no run: {' '.join(map(_quoted, case.carried))}"
    if case.loosened:
        yield f"looser than its class: it may {joined(case.loosened)}"


def _warnings(case: CaseResult) -> Iterator[str]:
    """What the verdict doesn't cover, or rests on less than a fact, or calls for an edit."""
    yield from (f"blocked by the toolkit: {_quoted(call)}" for call in case.blocked)
    for lost in case.lost_texts[:MAX_GAPS]:
        yield f"a {lost.event} hook's text never reached the model: {_quoted(lost.text)}"
    if case.lost_texts:
        yield "  Claude Code takes it from `hookSpecificOutput.additionalContext`, and cuts a long one short."
    for gap in case.left_unchecked:
        if not gap.in_reason:
            yield f"unchecked: {gap.why}" if gap.promise else f"{gap.contract} unchecked: {gap.why}"
    yield from _promises(case)
    yield from _control(case)
    yield from _gaps(case)


def _is_plainly_kept(promise: PromiseResult) -> bool:
    return promise.state == "kept" and not promise.is_judged


def _promises(case: CaseResult) -> Iterator[str]:
    """Those that have no line yet."""
    violated = {breach.promise for breach in case.violations}
    for promise in case.promises:
        if promise.state != "unchecked" and promise.promise not in violated and not _is_plainly_kept(promise):
            opinion = f", in a model's opinion ({_quoted(promise.detail or '')})" if promise.is_judged else ""
            yield f"{promise.state}{opinion}: it promises {promise.promise}"


def _control(case: CaseResult) -> Iterator[str]:
    if not case.control or not case.trials.total:
        return
    if not case.promises:
        yield "control: there is nothing to compare. Give the case `promises`."
    elif all(promise.control is None for promise in case.promises):
        yield "control: there is no fresh, finished run without the toolkit. `harness record` makes one."
    for promise in case.promises:
        if words := _COMPARISONS.get((promise.state, promise.control)):
            yield f"control: {words}: the promise {promise.promise}"


def _gaps(case: CaseResult) -> Iterator[str]:
    for gap in case.gaps[:MAX_GAPS]:
        yield f"gap: the case has no answer for {_quoted(gap.what)}{'. To give one, add:' if gap.yaml else ''}"
        yield from (f"  {line}" for line in gap.yaml.splitlines())
    if hidden := len(case.gaps[MAX_GAPS:]):
        yield f"and {plural(hidden, 'more gap')}, which `--format json` lists"
    for reply in case.unused_replies:
        yield f"unused reply: {_quoted(reply)}. No message to the user called for it, so reword or remove it."


def stray_details(stray: Stray) -> list[str]:
    return [stray.message, f"Run: {stray.next}"] if stray.next else [stray.message]


def summary(assessment: Assessment) -> str:
    counts = ", ".join(f"{count:,} {verdict}" for verdict in VERDICTS if (count := assessment.counts[verdict]))
    sentences = [
        f"{plural(len(assessment.cases), 'case')}: {counts}." if counts else "No case was judged, so nothing is proven."
    ]
    sentences += caveats(assessment.scripted, len(assessment.exempt))
    if assessment.strays:
        sentences.append(f"{plural(len(assessment.strays), 'stray file')}.")
    return " ".join(sentences)


def caveats(scripted: int, exempt: int) -> Iterator[str]:
    if scripted:
        yield f"{scripted:,} scripted (a script tests the wiring, not the skill)."
    if exempt:
        yield f"{plural(exempt, 'skill')} exempt, and not recorded."


def _call(breach: Breach, case: CaseResult) -> str:
    trial = f"trial {breach.trial}, " if case.trials.total > 1 else ""
    if breach.names_its_call or not breach.call:
        return f", in trial {breach.trial}" if trial and breach.contract == "promises" else ""
    target = (breach.target or "").removeprefix(f"{SANDBOX}/repo/")
    return f", in {trial}call {breach.call}: {breach.tool} {_quoted(target)}"
