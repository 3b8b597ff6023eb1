"""Compares a toolkit's files with those of a commit."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import Literal

from msgspec import Struct, structs

from harness.changes.base import Side, find_base, side_at, side_of
from harness.changes.difference import answers_differ, behaviour, differences, vary
from harness.changes.instructions import NewInstruction, instruction_changes
from harness.changes.loosenings import Loosening, in_evidence, in_rules
from harness.changes.renames import align
from harness.changes.settings import other_settings
from harness.digests import file_digest
from harness.errors import HarnessError
from harness.evidence.normalise import Noise, normalise
from harness.evidence.paths import stored_name
from harness.evidence.snapshot import Recording, Source, Trial, mean_cost
from harness.spec.config import CONFIG_FILE, DEFAULT_IGNORE
from harness.spec.patterns import Paths, Places
from harness.storage import Conflicted
from harness.toolkit.casebook import Case, CaseBook
from harness.toolkit.discovery import load_toolkit
from harness.toolkit.model import Toolkit
from harness.verify.answers import answer_of, answers_in_words
from harness.verify.assess import take_one_side
from harness.verify.project import Project
from harness.verify.results import WORST_FIRST, Assessment, CaseResult, Verdict, without_side_effects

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


class RemovedCase(Struct, frozen=True):
    skill: str
    case: str
    before: Verdict | Literal["unknown"]
    why: str


class UnreachedFile(Struct, frozen=True):
    """A file that changed, which no recording loaded or opened."""

    path: str
    cited_by: tuple[str, ...]


class Changes(Struct, frozen=True):
    """The result of a comparison. These fields are the JSON that `diff` prints."""

    base: str
    commit: str
    is_fork_point: bool
    compared: int
    """How many cases the toolkit has now."""
    unproven: int
    """How many of them have no readable, fresh recording."""
    scripted: int
    exempt: int
    cases: tuple[CaseChange, ...]
    loosened: tuple[Loosening, ...]
    exemptions: tuple[str, ...]
    removed: tuple[RemovedCase, ...]
    costs: tuple[CostChange, ...]
    notes: tuple[str, ...]
    """What couldn't be compared."""
    noisy: tuple[str, ...] = ()
    """The cases whose trials came out otherwise, but no more than they differ among themselves."""
    unguarded: tuple[NewInstruction, ...] = ()
    """The instructions that came without a guard."""
    unreached: tuple[UnreachedFile, ...] = ()
    by_model: tuple[CaseResult, ...] = ()
    """The changed cases that have several models, or a control."""

    @property
    def loosens(self) -> bool:
        return bool(self.loosened or self.exemptions or self.removed)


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


def _unreached(old: Side, new: Side) -> Iterator[UnreachedFile]:
    citing: dict[str, set[str]] = defaultdict(set)
    if not old.project or not new.project:
        return
    for project, side in ((old.project, old), (new.project, new)):
        for key in old.components.keys() & new.components.keys():
            if (component := side.components[key]).kind in ("skill", "command") and old.components[key].key == key:
                for path in project.graph.inputs(component) - {component.path}:
                    citing[path].add(key)
    before, after = old.project.toolkit, new.project.toolkit
    changed = [path for path in sorted(citing) if _digest(before.root / path) != _digest(after.root / path)]
    waiting = {stored_name(path): path for path in changed}
    for recording in filter(None, map(new.recording, takewhile(lambda _: waiting, new.cases))):
        for name in (name for run in recording.runs for name in (*recording.inputs, *run.tape.inputs)):
            waiting.pop(name, None)
    for path in waiting.values():
        if not after.shipping.ignores(path):
            yield UnreachedFile(path, tuple(sorted(citing[path])))


def _digest(file: Path) -> str | None:
    with suppress(OSError):
        return file_digest(file, final_newline=False)
    return None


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


def compare(root: Path, ref: str, names: Sequence[str] | None = None) -> Changes:
    toolkit = load_toolkit(root)
    base = find_base(toolkit.root, ref)
    new = side_of(Project(toolkit), names)
    changed, costs, noisy, thinner = list[CaseChange](), list[CostChange](), list[str](), list[Loosening]()
    with side_at(toolkit.root, base, names) as old:
        _require_something(toolkit, old, names)
        align(old, new)
        for case in new.cases.values():  # in one pass, so that each tape is decoded once
            changed += filter(None, [case_change(case, old, new)])
            costs += filter(None, [cost_change(case, old, new)])
            noisy += [case.id] * is_within_noise(case, old, new)
            thinner += in_evidence(case, old, new)
        results = (new.results[f"{change.skill}/{change.case}"] for change in changed)
        unguarded, lapsed = instruction_changes(old, new)
        return Changes(
            base=ref,
            commit=base.commit,
            is_fork_point=base.is_fork_point,
            compared=len(new.cases),
            unproven=sum(not result.trials.total for result in new.results.values()),
            scripted=sum(result.source == "script" for result in new.results.values()),
            exempt=len(new.exempt),
            cases=tuple(sorted(changed, key=lambda change: (not change.answer, WORST_FIRST.index(change.after)))),
            loosened=(*in_rules(old, new), *thinner, *lapsed),
            unguarded=tuple(unguarded),
            exemptions=tuple(key for key in new.exempt if key not in old.exempt and not old.problem),
            removed=tuple(_removed(old, new, names)),
            costs=tuple(costs),
            notes=(*base.notes, *_notes(old, toolkit)),
            unreached=tuple(_unreached(old, new)),
            by_model=tuple(result for result in results if len(result.models) > 1),
            noisy=tuple(noisy),
        )


def changed_cases(project: Project, ref: str, names: Sequence[str] | None, known: Assessment) -> list[CaseChange]:
    """Only the changes of the cases, whose verdicts of today are `known`."""
    new = replace(side_of(project, names), results={result.id: result for result in known.cases})
    with side_at(project.toolkit.root, find_base(project.toolkit.root, ref), names) as old:
        _require_something(project.toolkit, old, names)
        align(old, new)
        return list(filter(None, (case_change(case, old, new) for case in new.cases.values())))


def _require_something(toolkit: Toolkit, old: Side, names: Sequence[str] | None) -> None:
    """Else a mistyped name or folder would read as "nothing changed"."""
    for name in names or ():
        try:
            CaseBook(toolkit).select([name])
        except HarnessError:
            if not any(name in (component.key, component.name) for component in old.components.values()):
                raise
    if not toolkit.components and not old.components:
        raise HarnessError(f"{toolkit.root} has no skill, agent or command, now or at the base. Give a toolkit's root.")


def _removed(old: Side, new: Side, names: Sequence[str] | None) -> Iterator[RemovedCase]:
    gone = {*(old.store.ids() if old.problem else old.cases)} - new.cases.keys()
    moved = {each.carried.case for each in map(new.recording, new.cases if gone else ()) if each and each.carried}
    for case_id in sorted(gone - moved):
        skill, _, name = case_id.rpartition("/")
        result = old.result(case_id)
        if old.problem and names and skill not in new.components:
            continue
        # The case that a skill has for want of any other is nobody's work, until it is recorded.
        if result and result.verdict == "missing" and not old.cases[case_id].path and skill in new.components:
            continue
        why = "its skill is now exempt" if skill in new.exempt else "its case file no longer has it"
        why = why if skill in new.components else "its skill is gone"
        yield RemovedCase(skill, name, result.verdict if result else "unknown", why)


def _notes(old: Side, toolkit: Toolkit) -> Iterator[str]:
    if old.problem:
        yield f"The base's settings can't be read, so only its snapshots are compared: {old.problem}"
    elif old.project and not old.project.toolkit.components:
        yield "The base has no toolkit in this folder, so every case is new."
    elif old.project and (keys := other_settings(old.project.toolkit.config, toolkit.config)):
        yield f"{CONFIG_FILE} also changes {', '.join(keys)}."
