"""Sums up a snapshot's long lists of paths by folder, so that a person can read it. The tape keeps them whole."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

from msgspec import structs

from harness.digests import value_digest
from harness.evidence.effects import FileChange
from harness.evidence.snapshot import Trial

MAX_LISTED = 50
_FEW = 5
T = TypeVar("T")


def abridged(trial: Trial) -> Trial:
    effects = trial.effects
    lists = {
        kind: _effects(getattr(effects, kind), "path") for kind in ("files", "tool_writes", "lost_work", "outside")
    }
    lists |= {kind: _effects(getattr(effects, kind), "name") for kind in ("git", "secrets", "order")}
    commits = tuple(
        structs.replace(c, files=tuple(name for name, _ in _grouped(c.files, str))) for c in effects.commits
    )
    return structs.replace(trial, effects=structs.replace(effects, commits=commits, **lists))


def abridged_inputs(inputs: dict[str, str]) -> dict[str, str]:
    groups = _grouped(sorted(inputs), str)
    return {
        name: value_digest([(path, inputs[path]) for path in own]) if own[1:] else inputs[name] for name, own in groups
    }


def _effects(effects: Sequence[Any], key: str) -> tuple[Any, ...]:
    def renamed(effect: Any, name: str) -> Any:
        return structs.replace(
            effect, **{key: name}, **({"lines_removed": 0} if isinstance(effect, FileChange) else {})
        )

    groups = _grouped(effects, lambda effect: getattr(effect, key), lambda effect: renamed(effect, ""))
    return tuple(renamed(own[0], name) if own[1:] else own[0] for name, own in groups)


def _grouped(
    items: Sequence[T], path_of: Callable[[T], str], kind_of: Callable[[T], Hashable] = lambda _: None
) -> list[tuple[str, list[T]]]:
    """Items of one kind go together, in the deepest folders that make the list short. A stray few keep their names."""
    found = [(path_of(item), [item]) for item in items]
    for depth in (3, 2, 1, 0):
        if len(found) <= MAX_LISTED:
            break
        groups: dict[tuple[str, Hashable], list[T]] = defaultdict(list)
        for item in items:
            groups["".join(f"{part}/" for part in path_of(item).split("/")[:-1][:depth]), kind_of(item)].append(item)
        found = []
        for (folder, _), own in groups.items():
            is_many = len(own) > _FEW and all(map(path_of, own))
            found += [(f"{folder}… ({len(own):,} paths)", own)] if is_many else [(path_of(one), [one]) for one in own]
    return found
