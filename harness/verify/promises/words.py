"""Promises, and the events that keep or break them, as sentences."""

from collections.abc import Sequence
from functools import cache

from harness.evidence.events import Event, Ran, Removed, Wrote
from harness.spec.expressions import expression
from harness.spec.promises import SPEECH, Matcher, Promise
from harness.verify.promises.matching import NOT_FOUND, text_of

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
}
TO_DO, DOES, DID = range(3)
_MAX_QUOTE = 100


@cache
def sentence(promise: Promise) -> str:
    """Completes "It promises ..."."""
    if promise.subject is None:
        return f"that `{promise.passes}` passes afterwards" if promise.passes else f'that "{promise.judged}" holds'
    parts = ["never to" if promise.never else "to", phrase(promise.subject, TO_DO)]
    if promise.more_than:
        parts.append(f"more than {times(promise.more_than)}")
    for word, bound in (("after", promise.after), ("before", promise.before), ("until", promise.until)):
        parts += [f"{word} it {phrase(bound, DOES)}"] if bound else []
    return " ".join(parts)


def phrase(matcher: Matcher, tense: int) -> str:
    *verbs, lead, anything = _VERBS[matcher.kind]
    named = listed(matcher.names)
    parts = [verbs[tense], f"{lead} {named}".strip() if named else anything]
    parts += [f"with `{matcher.has}`"] if matcher.has else []
    parts += [f"without `{matcher.lacks}`"] if matcher.lacks else []
    parts += [f"with `{matcher.json}` in its input"] if matcher.json else []
    endings = (
        f"by {matcher.by}" if matcher.by else "",
        {True: "failing", False: "succeeding", None: ""}[matcher.failed],
        {True: "blocked", False: "not blocked", None: ""}[matcher.blocked],
    )
    parts += [f"({', '.join(filter(None, endings))})"] if any(endings) else []
    return " ".join(filter(None, parts))


def told(event: Event, matcher: Matcher) -> str:
    """What happened and where, with the part of its text that the matcher is about."""
    *verbs, lead, anything = _VERBS[matcher.kind]
    verbs = ["remove", "removes", "removed"] if isinstance(event, Removed) else verbs
    is_missing = isinstance(event, Ran) and event.guessed and event.status == NOT_FOUND
    is_try = event.blocked or is_missing or (event.failed and matcher.kind not in ("run", "tool", "shown"))
    verb = f"tried to {verbs[TO_DO]}" if is_try and matcher.kind != "shown" else verbs[DID]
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


def listed(patterns: Sequence[str]) -> str:
    exceptions = " and ".join(f"`{pattern[1:]}`" for pattern in patterns if pattern.startswith("!"))
    named = " or ".join(f"`{pattern}`" for pattern in patterns if not pattern.startswith("!"))
    return f"{named} except {exceptions}" if exceptions else named


def times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count:,} times")


def _quote(event: Event, matcher: Matcher) -> str:
    text = text_of(event)
    found = (expression(source).search(text) for source in (matcher.has, matcher.lacks) if source)
    start = next((start for start in found if start is not None), None)
    if start is None:
        return f'"{_short(text)}"' if text.strip() else "no text"
    start = max(text.rfind("\n", 0, start) + 1, start - _MAX_QUOTE // 2)
    return '"' + _short(text[start:].partition("\n")[0]) + '"'


def _short(text: str) -> str:
    text = " ".join(text[: _MAX_QUOTE * 10].split())
    return text if len(text) <= _MAX_QUOTE else f"{text[:_MAX_QUOTE]}…"
