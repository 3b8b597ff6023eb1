"""Tells where one set of promises asks for less than another."""

from collections.abc import Iterator

from harness.spec.promises import Matcher, Promise, Promises
from harness.verify.promises.words import sentence


def lost(before: Promises, after: Promises) -> list[Promise]:
    """Each promise of `before` that follows from none of `after`."""
    return [old for old in before if not any(_implies(new, old) for new in after)]


def weakenings(gone: list[Promise], before: Promises, after: Promises) -> Iterator[str]:
    for old in gone:
        kin = next((new for new in after if new not in before and _is_about(new) == _is_about(old)), None)
        if kin:
            yield f"now promises {sentence(kin)}, in place of the promise {sentence(old)}"
        else:
            yield f"no longer promises {sentence(old)}"


def _is_about(promise: Promise) -> tuple[object, ...]:
    return (promise.subject and promise.subject.kind, bool(promise.never), bool(promise.passes))


def _implies(new: Promise, old: Promise) -> bool:
    count, old_count = new.more_than or 0, old.more_than or 0
    if new.never and old.never:
        is_as_long = _within(old.after, new.after) or not new.after
        ends_as_late = (_within(new.until, old.until) or not new.until) and new.before in (None, old.before)
        return _within(old.never, new.never) and is_as_long and ends_as_late and count <= old_count
    if new.must and old.must:
        binds_as_often = _within(old.after, new.after) and _within(old.before, new.before)
        ends_as_soon = _within(old.until, new.until) or not (old.until or new.before)
        ends_as_soon = ends_as_soon and (not new.before or new.until == old.until)
        return _within(new.must, old.must) and binds_as_often and ends_as_soon and count >= old_count
    return not new.subject and (new.passes, new.judged) == (old.passes, old.judged)


def _within(narrow: Matcher | None, wide: Matcher | None) -> bool:
    """Whether `wide` surely fits each event that `narrow` fits."""
    if narrow is None or wide is None or narrow == wide:
        return narrow == wide
    return (
        (narrow.kind, narrow.blocked) == (wide.kind, wide.blocked)
        and (not wide.names or (bool(narrow.names) and not narrow.patterns.is_wider_than(wide.patterns)))
        and all(getattr(wide, key) in (None, getattr(narrow, key)) for key in ("has", "lacks", "json", "by"))
        and (wide.failed == narrow.failed or (wide.failed is None and (wide.kind == "run" or not narrow.failed)))
    )
