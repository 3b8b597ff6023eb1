"""Compares one case's recordings: their verdicts, answers, behaviour and cost."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal

from msgspec import Struct, structs

from harness.changes.base import Side
from harness.changes.difference import answers_differ, behaviour, differences, vary
from harness.evidence.normalise import Noise, normalise
from harness.evidence.snapshot import Recording, Source, Trial, mean_cost
from harness.spec.config import DEFAULT_IGNORE
from harness.spec.patterns import Paths, Places
from harness.storage import Conflicted
from harness.toolkit.casebook import Case
from harness.verify.answers import answer_of, answers_in_words
from harness.verify.assess import take_one_side
from harness.verify.results import CaseResult, Verdict, without_side_effects

# Two runs of one skill never cost quite the same.
COST_NOISE = 0.05


class AnswerChange(Struct, frozen=True):
    """The answer of each trial."""

    before: tuple[str | None, ...]
    after: tuple[str | None, ...]


class CaseChange(Struct, frozen=True):
    skill: str
    case: str
    before: Verdict | Literal["new", "exempt", "unknown"]
    after: Verdict
    source: Source | None
    behaviour: tuple[str, ...] = ()
    why: str | None = None
    answer: AnswerChange | None = None
    """Given if it changed, and then first among `behaviour` too."""


class CostChange(Struct, frozen=True):
    """The mean cost of a run."""

    skill: str
    case: str
    before_usd: float
    after_usd: float


def answer_change(case: Case, then: Recording, recording: Recording) -> AnswerChange | None:
    """Today's `find` reads both sides, so a new pattern is no new answer."""
    before, after = (tuple(answer_of(run, case) for run in each.runs) for each in (then, recording))
    differ = answers_differ(*([(answer or "").casefold() for answer in side] for side in (before, after)))
    return AnswerChange(before, after) if case.spec.answer and differ else None


def case_change(case: Case, old: Side, new: Side) -> CaseChange | None:
    was, now = old.result(case.id), new.result(case.id)
    assert now
    then, recording = old.recording(case.id), new.recording(case.id)
    phrases: list[str] = []
    if recording and then:
        phrases = [] if then == recording else list(_differences(case, old, new, then, recording))
    elif recording:
        phrases = behaviour(_visible(recording, [new]))
    if answer := answer_change(case, then, recording) if recording and then else None:
        phrases.insert(0, f"now answers {answers_in_words(answer.after)} (was {answers_in_words(answer.before)})")
    elif not then and any(now.answers):
        phrases.insert(0, f"answers {answers_in_words(now.answers)}")
    remarks = []
    if recording and (damage := old.damage.get(case.id)):
        remarks.append(f"its behaviour can't be compared, as the base's snapshot is no evidence: {damage}")
    if then and recording and recording.source == "model" and then.models != recording.models:
        remarks.append(f"the model is {', '.join(recording.models)} (was {', '.join(then.models) or 'a script'})")
    is_as_it_was = was and (was.verdict, was.reason, _broken(was)) == (now.verdict, now.reason, _broken(now))
    is_quiet = now.verdict == "pass" and then is not None if old.problem else is_as_it_was
    if is_quiet and not phrases and not remarks:
        return None
    why = "; ".join(filter(None, [_why(was, now, then, recording), *remarks])) or None
    if isinstance(new.damage.get(case.id), Conflicted):
        why = f"{why}. {take_one_side(case.id)}"
    change = CaseChange(now.skill, now.case, "new", now.verdict, now.source, tuple(phrases), why, answer)
    if was or old.problem:
        return structs.replace(change, before=was.verdict if was else "unknown")
    return structs.replace(change, before="exempt") if now.skill in old.exempt else change


def _differences(case: Case, old: Side, new: Side, then: Recording, recording: Recording) -> Iterator[str]:
    """Each model is held against its own earlier trials, and one that had none against them all."""
    assert new.project
    before, after = (new.project.models.trials(case, each) for each in (then, recording))
    after = {model: runs for model, runs in after.items() if runs}
    for model, runs in after.items():
        sides = (replace(then, runs=before.get(model) or then.runs), replace(recording, runs=runs))
        for phrase in differences(*(_visible(side, [old, new]) for side in sides)):
            yield f"{phrase} with {model}" if len(after) > 1 else phrase


def is_within_noise(case: Case, old: Side, new: Side) -> bool:
    """Whether its trials came out otherwise, but no more than they differ among themselves."""
    then, recording = old.recording(case.id), new.recording(case.id)
    if not then or not recording or then == recording:
        return False
    before, after = _visible(then, [old, new]), _visible(recording, [old, new])
    return vary(before, after) and not differences(before, after)


def cost_change(case: Case, old: Side, new: Side) -> CostChange | None:
    before, after = (_cost_of_a_run(side.recording(case.id)) for side in (old, new))
    if before is None or after is None or before == after or abs(after - before) < COST_NOISE * before:
        return None
    return CostChange(case.component.key, case.spec.name, before, after)


def _cost_of_a_run(recording: Recording | None) -> float | None:
    return mean_cost(recording.runs) if recording and recording.source == "model" else None


def _visible(recording: Recording, sides: Sequence[Side]) -> list[Trial]:
    """A cache that one run left and another didn't is no change. But a new `ignore` must not hide a new file."""
    lists = [(*DEFAULT_IGNORE, *side.project.toolkit.config.ignore) for side in sides if side.project]

    def ignores(path: str) -> bool:
        return all(Paths.of(patterns).matches(path) for patterns in lists)

    def ignores_outside(path: str) -> bool:
        return all(Places.of(patterns).covers(path) for patterns in lists)

    def acts(argv: Sequence[str]) -> bool:
        return any(side.project.programs.acts(argv) for side in sides if side.project)

    return [normalise(run, Noise(ignores, ignores_outside, acts)) for run in recording.runs]


def _broken(result: CaseResult) -> dict[str, str]:
    """The first violation of each contract."""
    broken: dict[str, str] = {}
    for breach in without_side_effects(result.violations):
        broken.setdefault(breach.contract, breach.message)
    return broken


def _why(was: CaseResult | None, now: CaseResult, then: Recording | None, recording: Recording | None) -> str | None:
    if now.verdict == "fail":
        return "; ".join(f"it breaks `{contract}`: {message}" for contract, message in _broken(now).items())
    if now.verdict == "missing" and then:
        return "its snapshot is gone"
    if now.verdict != "pass" or was is None or was.verdict == "pass":
        return now.reason
    if then == recording:
        lapsed = f"no longer breaks {', '.join(_broken(was))}" if was.violations else f"was {was.verdict}: {was.reason}"
        return f"the same recording {lapsed}"
    if was.violations:
        return f"it no longer breaks {', '.join(_broken(was))}"
    return "it was recorded" if was.verdict == "missing" else "it was recorded again"
