"""How one case's behaviour, verdict and cost changed."""

from collections.abc import Iterator, Sequence
from statistics import fmean

from msgspec import structs

from harness.changes.model import CaseChange, CostChange
from harness.changes.side import Side
from harness.evidence.difference import behaviour, differences, vary
from harness.evidence.snapshot import Recording, Run
from harness.evidence.steady import Noise, steady
from harness.spec.patterns import Paths, Places
from harness.toolkit.casebook import Case
from harness.verify.contracts.base import DEFAULT_IGNORE
from harness.verify.results import CaseResult

# Two runs of one skill never cost quite the same.
COST_NOISE = 0.05


def case_change(case: Case, old: Side, new: Side) -> CaseChange | None:
    was, now = old.results.get(case.id), new.results[case.id]
    then, recording = old.recording(case.id), new.recording(case.id)
    phrases: list[str] = []
    if recording and then:
        phrases = differences(_visible(then, [old, new]), _visible(recording, [old, new]))
    elif recording:
        phrases = behaviour(_visible(recording, [new]))
    remarks = list(_remarks(then, recording, old.damage.get(case.id)))
    is_quiet = now.verdict == "pass" and then is not None if old.problem else _is_as_it_was(was, now)
    if is_quiet and not phrases and not remarks:
        return None
    why = "; ".join(filter(None, [_why(was, now, then, recording), *remarks])) or None
    change = CaseChange(now.skill, now.case, "new", now.verdict, now.source, tuple(phrases), why)
    if was or old.problem:
        return structs.replace(change, before=was.verdict if was else "unknown")
    return structs.replace(change, before="exempt") if now.skill in old.exempt else change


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
    runs = recording.runs if recording and recording.source == "model" else ()
    costs = [run.tape.cost_usd for run in runs if run.tape.cost_usd is not None]
    return round(fmean(costs), 4) if costs else None


def _visible(recording: Recording, sides: Sequence[Side]) -> list[Run]:
    """A cache that one run left and another didn't is no change. But a new `ignore` must not hide a new file."""
    lists = [(*DEFAULT_IGNORE, *side.project.toolkit.config.ignore) for side in sides if side.project]

    def ignores(path: str) -> bool:
        return all(Paths.of(patterns).matches(path) for patterns in lists)

    def ignores_outside(path: str) -> bool:
        return all(Places.of(patterns).covers(path) for patterns in lists)

    def acts(argv: Sequence[str]) -> bool:
        return any(side.project.programs.acts(argv) for side in sides if side.project)

    return [steady(run, Noise(ignores, ignores_outside, acts)) for run in recording.runs]


def _is_as_it_was(was: CaseResult | None, now: CaseResult) -> bool:
    return was is not None and (was.verdict, was.reason, _broken(was)) == (now.verdict, now.reason, _broken(now))


def _broken(result: CaseResult | None) -> dict[str, str]:
    """The first violation of each contract."""
    broken: dict[str, str] = {}
    for breach in result.violations if result else ():
        broken.setdefault(breach.contract, breach.message)
    return broken


def _why(was: CaseResult | None, now: CaseResult, then: Recording | None, recording: Recording | None) -> str | None:
    if now.verdict == "fail":
        return "it breaks " + "; and ".join(f"{contract}: {message}" for contract, message in _broken(now).items())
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


def _remarks(then: Recording | None, recording: Recording | None, damage: str | None) -> Iterator[str]:
    if recording and damage:
        yield f"its behaviour can't be compared, as the base's snapshot is no evidence: {damage}"
    if then and recording and recording.source == "model" and then.models != recording.models:
        yield f"the model is {', '.join(recording.models)} (was {', '.join(then.models) or 'a script'})"
