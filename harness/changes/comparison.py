"""Compares a toolkit's files with those of a commit."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import Literal

from msgspec import Struct

from harness.changes.base import Side, find_base, side_at, side_of
from harness.changes.instructions import NewInstruction, instruction_changes
from harness.changes.loosenings import Loosening, in_evidence, in_rules
from harness.changes.recordings import CaseChange, CostChange, case_change, cost_change, is_within_noise
from harness.changes.renames import align
from harness.changes.settings import other_settings
from harness.digests import file_digest
from harness.errors import HarnessError
from harness.evidence.paths import stored_name
from harness.spec.config import CONFIG_FILE
from harness.toolkit.casebook import CaseBook
from harness.toolkit.discovery import load_toolkit
from harness.toolkit.model import Toolkit
from harness.verify.project import Project
from harness.verify.results import WORST_FIRST, Assessment, CaseResult, Verdict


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
    rules_compared: bool = True
    """False if the base's settings can't be read, so that no loosening can show."""

    @property
    def loosens(self) -> bool:
        return bool(self.loosened or self.exemptions or self.removed)


def _unreached(old: Side, new: Side) -> Iterator[UnreachedFile]:
    citing: dict[str, set[str]] = defaultdict(set)
    if not old.project or not new.project:
        return
    for project, side in ((old.project, old), (new.project, new)):
        for key in old.components.keys() & new.components.keys():
            if (component := side.components[key]).kind in ("skill", "command") and old.components[key].key == key:
                for path in project.graph.readable(component) - {component.path}:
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
            rules_compared=not old.problem,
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
