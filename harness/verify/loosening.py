"""Tells where one set of allowances goes beyond another."""

from msgspec import UNSET
from msgspec.structs import replace

from harness.jsontext import inline_json
from harness.spec.allowances import ALLOWANCES, KeepContent, May, Rounds

_CAPS = ("max_files", "max_spawns", "max_depth")
_DEMANDS = ("keep_content", "ask_first")


def loosened(before: May, after: May) -> list[str]:
    """Each allowance of `after` that may let through what `before` forbids, as `key: value`."""
    if before is after:
        return []
    if not after.write and before.rounds and not (before.rounds.agent or before.rounds.command):
        before = replace(before, rounds=UNSET)  # that cap was on rounds of fixes, and nothing can be fixed now
    pairs = {key: (getattr(before, key), getattr(after, key)) for key in May.__struct_fields__}
    if before.delete != after.delete:
        pairs["delete"] = before.removable, after.removable
    looser = (key for key, (old, new) in pairs.items() if old != new and _is_looser(key, old, new))
    return [f"{key}: {_shown(getattr(after, key))}" for key in looser]


def _is_looser(key: str, old: object, new: object) -> bool:
    if key in _DEMANDS:
        if isinstance(new, KeepContent):
            return not set(new.exceptions) <= set(old.exceptions) if isinstance(old, KeepContent) else bool(old)
        return bool(old) and not new
    if key in _CAPS:
        return isinstance(old, int) and (not isinstance(new, int) or new > old)
    if key == "rounds":
        if not isinstance(old, Rounds) or old.max is None:
            return False
        if not isinstance(new, Rounds) or new.max is None:
            return True
        return new.max > old.max or old.agent not in (None, new.agent) or old.command not in (None, new.command)
    if old in (True, "any") or not new or new == "none":
        return False
    if (kind := ALLOWANCES[key].patterns) and isinstance(old, tuple) and isinstance(new, tuple):
        return kind.of(new).is_wider_than(kind.of(old))
    return True


def _shown(value: object) -> str:
    return "not set" if value is UNSET else inline_json(value)
