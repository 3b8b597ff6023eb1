"""Compares a toolkit's files with those of a commit."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from harness.changes.base import exported, find_base
from harness.changes.cases import case_change, cost_change, is_within_noise
from harness.changes.loosenings import loosenings
from harness.changes.model import CaseChange, Changes, RemovedCase
from harness.changes.settings import other_settings
from harness.changes.side import Side, judged, judged_if_possible
from harness.errors import HarnessError
from harness.spec.config import CONFIG_FILE
from harness.toolkit.casebook import CaseBook
from harness.toolkit.discovery import load_toolkit
from harness.toolkit.model import Toolkit
from harness.verify.results import WORST_FIRST


def compare(root: Path, ref: str, names: Sequence[str] | None = None) -> Changes:
    toolkit = load_toolkit(root)
    base = find_base(toolkit.root, ref)
    new = judged(toolkit, names)
    with exported(toolkit.root, base.commit) as folder:
        old = judged_if_possible(folder, names)
        _require_something(toolkit, old, names)
        return Changes(
            base=ref,
            commit=base.commit,
            is_fork_point=base.is_fork_point,
            compared=len(new.cases),
            unproven=sum(not result.trials.total for result in new.results.values()),
            scripted=sum(result.source == "script" for result in new.results.values()),
            exempt=len(new.exempt),
            cases=tuple(sorted(_case_changes(old, new), key=lambda change: WORST_FIRST.index(change.after))),
            loosened=tuple(loosenings(old, new)),
            exemptions=tuple(key for key in new.exempt if key not in old.exempt and not old.problem),
            removed=tuple(_removed(old, new, names)),
            costs=tuple(filter(None, (cost_change(case, old, new) for case in new.cases.values()))),
            notes=(*base.notes, *_notes(old, toolkit)),
            noisy=tuple(case.id for case in new.cases.values() if is_within_noise(case, old, new)),
        )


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


def _case_changes(old: Side, new: Side) -> Iterator[CaseChange]:
    for case in new.cases.values():
        if change := case_change(case, old, new):
            yield change


def _removed(old: Side, new: Side, names: Sequence[str] | None) -> Iterator[RemovedCase]:
    for case_id in sorted(old.store.ids() if old.problem else old.cases):
        skill, _, name = case_id.rpartition("/")
        result = old.results.get(case_id)
        if case_id in new.cases or (old.problem and names and skill not in new.components):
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
