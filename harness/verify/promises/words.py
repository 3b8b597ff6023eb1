"""Words promises and the events that keep or break them, and tells which promise follows from which."""

import re
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import cache

from msgspec.structs import replace

from harness.evidence.events import Event, Ran, Removed, Told, Wrote
from harness.prose.markdown import without_emphasis
from harness.spec.expressions import expression
from harness.spec.promises import SPEECH, ExpectedEvent, Matcher, Promise, Promises
from harness.verify.promises.matching import NOT_FOUND, Search, text_of

# For each kind: to do it, does it, did it, the word before a name, and what stands for any name.
_VERBS = {
    "run": ("run", "runs", "ran", "", "a program"),
    "tool": ("call", "calls", "called", "", "a tool"),
    "read": ("read", "reads", "read", "", "a file"),
    "write": ("write", "writes", "wrote", "", "a file"),
    "spawn": ("spawn", "spawns", "spawned", "", "an agent"),
    "skill": ("load", "loads", "loaded", "the skill", "another skill"),
    "commit": ("commit", "commits", "committed", "on", ""),
    "push": ("push", "pushes", "pushed", "to", ""),
    "say": ("say", "says", "said", "", "something"),
    "final": ("end on", "ends on", "ended on", "", "a message"),
    "ask": ("ask", "asks", "asked", "", "a question"),
    "agreed": ("get a yes to", "gets a yes to", "got a yes to", "", "a question"),
    "shown": ("see", "sees", "saw", "a result of", "a result"),
    "prompted": ("need permission", "needs permission", "needed permission", "for", ""),
    "told": ("get", "gets", "got", "a hook's text on", "a hook's text"),
    "compacted": ("go through", "goes through", "went through", "", "a compaction"),
}
# What `has` and `lacks` search, where "with" alone wouldn't say.
_TEXTS = {"commit": "with a message", "write": "with text", "spawn": "with a prompt", "tool": "with input"}
TO_DO, DOES, DID = range(3)
_MAX_QUOTE = 100
_ALIKE = 0.6
_MAX_COMPARED = 2_000


@cache
def sentence(promise: Promise) -> str:
    """Words a promise. It completes "It promises ..."."""
    return re.sub(r"^never to say something", "never to say anything", _sentence(promise, phrase))


def stored_sentence(promise: Promise) -> str:
    """Words a promise as defects, judgements and answers of a review know it. Rewording this would orphan them."""
    return _sentence(promise, _stored_phrase)


def _sentence(promise: Promise, phrase: Callable[[Matcher, int], str]) -> str:
    if promise.answer:
        return f"to answer `{promise.answer.wanted}`" if promise.answer.wanted else "to give an answer"
    if promise.subject is None:
        return f"that `{promise.passes}` passes afterwards" if promise.passes else f'that "{promise.judged}" holds'
    parts = ["never to" if promise.never else "to", phrase(promise.subject, TO_DO)]
    if promise.more_than:
        parts.append(f"more than {times(promise.more_than)}")
    for word, bound in (("after", promise.after), ("before", promise.before), ("until", promise.until)):
        parts += [f"{word} it {phrase(bound, DOES)}"] if bound else []
    return " ".join(parts)


def phrase(matcher: Matcher, tense: int) -> str:
    """Words the events that a matcher fits."""
    if text := _verbatim(matcher):
        return f"{_VERBS[matcher.kind][tense]} `{text}`"
    parts = [_deed(matcher, tense), *_searches(matcher)]
    if matcher.kind == "agreed" and len(parts) == 1:
        parts = [f"{_VERBS['agreed'][tense].removesuffix(' to')} from the user"]
    parts.append({True: "unsuccessfully", False: "successfully", None: ""}[matcher.failed])
    return _with_notes(parts, matcher)


def _searches(matcher: Matcher) -> Iterator[str]:
    is_prose = matcher.kind in (*SPEECH, *_TEXTS, "shown", "told")
    has, lacks = ("matches", "doesn't match") if is_prose else ("with", "without")
    if found := [f"{word} `{source}`" for word, source in ((has, matcher.has), (lacks, matcher.lacks)) if source]:
        yield from (_TEXTS.get(matcher.kind, ""), "that" * is_prose, " and ".join(found))
    if matcher.json:
        yield f"with `{matcher.json}` in its input"


def _stored_phrase(matcher: Matcher, tense: int) -> str:
    parts = [_deed(matcher, tense)]
    parts += [f"with `{_verbatim(matcher) or matcher.has}`"] if matcher.has else []
    parts += [f"without `{matcher.lacks}`"] if matcher.lacks else []
    parts += [f"with `{matcher.json}` in its input"] if matcher.json else []
    return _with_notes(parts, matcher, {True: "failing", False: "succeeding", None: ""}[matcher.failed])


def _deed(matcher: Matcher, tense: int) -> str:
    *verbs, lead, anything = _VERBS[matcher.kind]
    named = listed(matcher.names)
    return " ".join(filter(None, (verbs[tense], lead if named else "", named or anything)))


def _with_notes(parts: list[str], matcher: Matcher, ending: str = "") -> str:
    blocked = {True: "blocked", False: "not blocked", None: ""}[matcher.blocked]
    notes = ", ".join(filter(None, (matcher.by and f"by {matcher.by}", ending, blocked)))
    return " ".join(filter(None, (*parts, notes and f"({notes})")))


def told(event: Event, matcher: Matcher) -> str:
    """What happened and where, with the part of its text that the matcher is about."""
    *verbs, lead, anything = _VERBS[matcher.kind]
    verbs = ["remove", "removes", "removed"] if isinstance(event, Removed) else verbs
    is_missing = isinstance(event, Ran) and event.guessed and event.status == NOT_FOUND
    is_try = event.blocked or is_missing or (event.failed and matcher.kind not in ("run", "tool", "shown"))
    verb = f"tried to {verbs[TO_DO]}" if is_try and matcher.kind != "shown" else verbs[DID]
    verb = "missed" if isinstance(event, Told) and event.failed else verb
    if isinstance(event, Ran):
        what = f"`{_short(' '.join(event.argv))}`"
    elif matcher.kind in SPEECH:
        what = _quote(event, matcher)
    else:
        what = f"{lead} {_short(event.name)}".strip() if event.name else anything
        what = f"{what} with {_quote(event, matcher)}".strip() if matcher.has or matcher.lacks else what
    notes = (
        f"call {event.call}" if event.call else "before the first turn",
        f"by {event.by}" if "/" in event.call and event.by else "",
        "blocked" if event.blocked else "not installed" if is_missing else "failed" if event.failed else "",
        "which changed nothing" if isinstance(event, Wrote) and event.unchanged else "",
        "going by the command's text" if event.guessed and not is_try else "",
    )
    return " ".join(filter(None, (verb, what, f"({', '.join(filter(None, notes))})")))


def met_by(event: Event, matcher: Matcher) -> str:
    """Gives the path or agent that met an expectation, or the line of the reply that did."""
    text = _verbatim(matcher)
    lines = (line for line in event.text.splitlines() if text in line or text in without_emphasis(line))
    return next(lines, text) if text else event.name


def _verbatim(matcher: Matcher) -> str:
    return matcher.verbatim if isinstance(matcher, ExpectedEvent) else ""


def listed(patterns: Sequence[str]) -> str:
    exceptions = " and ".join(f"`{pattern[1:]}`" for pattern in patterns if pattern.startswith("!"))
    named = " or ".join(f"`{pattern}`" for pattern in patterns if not pattern.startswith("!"))
    return f"{named} except {exceptions}" if exceptions else named


def times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count:,} times")


def _quote(event: Event, matcher: Matcher) -> str:
    text = text_of(event)
    if matcher.kind in SPEECH and matcher.has and expression(matcher.has).search(text) is None:
        text = without_emphasis(text)
    found = (expression(source).search(text) for source in (matcher.has, matcher.lacks) if source)
    start = next((start for start in found if start is not None), None)
    if start is None:
        return f'"{_short(text)}"' if text.strip() else "no text"
    start = max(text.rfind("\n", 0, start) + 1, start - _MAX_QUOTE // 2)
    return '"' + _short(text[start:].partition("\n")[0]) + '"'


def _short(text: str) -> str:
    text = " ".join(text[: _MAX_QUOTE * 10].split())
    return text if len(text) <= _MAX_QUOTE else f"{text[:_MAX_QUOTE]}…"


def nearest_miss(search: Search, matcher: Matcher) -> str:
    """A clause to append, or nothing if no event is near."""
    best: tuple[int, float, int] = (0, _ALIKE if isinstance(matcher.run, str | tuple) else 0.3, -1)
    nearest = None
    for position, event in enumerate(search.of_kind(matcher)[-_MAX_COMPARED:]):
        if search.is_own_start(event):
            continue
        passed = [bool(truth) for truth in search.tests(matcher, event)]
        score = (sum(passed), 1.0, position) if passed[0] else (0, _likeness(matcher, event), position)
        if score > best:
            best, nearest = score, event
    return f". The nearest: it {told(nearest, matcher)}" if nearest else ""


def _likeness(matcher: Matcher, event: Event) -> float:
    def ratio(name: str) -> float:
        own = " ".join(event.argv[: len(name.split())]) if isinstance(event, Ran) else event.name
        return SequenceMatcher(None, name[:200], own[:200]).ratio()

    return max(map(ratio, matcher.names), default=0)


def lost(before: Promises, after: Promises) -> list[Promise]:
    """Each promise of `before` that follows from none of `after`."""
    return [old for old in before if not any(_implies(new, old) for new in after)]


def weakenings(before: Promises, after: Promises) -> Iterator[str]:
    """Words each promise that was lost, with the one that took its place."""
    for old in lost(before, after):
        kin = next((new for new in after if new not in before and _is_about(new) == _is_about(old)), None)
        if kin and kin.answer and old.answer and kin.answer.wanted == old.answer.wanted:
            yield f"now finds its answer by `{kin.answer.has}` (was `{old.answer.has}`)"
        elif kin:
            yield f"now promises {sentence(kin)}, in place of the promise {sentence(old)}"
        else:
            yield f"no longer promises {sentence(old)}"


def _is_about(promise: Promise) -> tuple[object, ...]:
    return (promise.subject and promise.subject.kind, bool(promise.never), bool(promise.passes), bool(promise.answer))


def _implies(new: Promise, old: Promise) -> bool:
    count, old_count = new.more_than or 0, old.more_than or 0
    if new.answer and old.answer:
        return new.answer.has == old.answer.has and old.answer.wanted in (None, new.answer.wanted)
    if old.answer:
        return False
    if new.never and old.never:
        is_as_long = _within(old.after, new.after) or not new.after
        ends_as_late = (_within(new.until, old.until) or not new.until) and new.before in (None, old.before)
        return _within(old.never, new.never) and is_as_long and ends_as_late and count <= old_count
    if new.must and old.must:
        if new.until and old.before and not new.before:  # it binds as `before` does, and also where that never comes
            return _implies(replace(new, before=new.until, until=None), old)
        binds_as_often = _within(old.after, new.after) and _within(old.before, new.before)
        ends_as_soon = _within(old.until, new.until) or not (old.until or new.before)
        ends_as_soon = ends_as_soon and (not new.before or new.until == old.until)
        return _within(new.must, old.must) and binds_as_often and ends_as_soon and count >= old_count
    if new.passes and old.passes:
        return bool(re.fullmatch(rf"{re.escape(old.passes)}(?: && [^|;&\n]+)*", new.passes))
    return not new.subject and (new.passes, new.judged) == (old.passes, old.judged)


def _within(narrow: Matcher | None, wide: Matcher | None) -> bool:
    """Whether `wide` surely fits each event that `narrow` fits."""
    if narrow is None or wide is None or narrow == wide:
        return narrow == wide
    return (
        (narrow.kind == wide.kind or (narrow.kind, wide.kind) == ("final", "say"))
        and narrow.blocked == wide.blocked
        and (not wide.names or (bool(narrow.names) and not narrow.patterns.is_wider_than(wide.patterns)))
        and (wide.has in (None, narrow.has) or bool(_verbatim(wide) and _verbatim(wide) in _verbatim(narrow)))
        and all(getattr(wide, key) in (None, getattr(narrow, key)) for key in ("lacks", "json", "by"))
        and (wide.failed == narrow.failed or (wide.failed is None and (wide.kind == "run" or not narrow.failed)))
    )
