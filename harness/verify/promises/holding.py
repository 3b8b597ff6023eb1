"""Tells whether a run kept a promise."""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, replace
from itertools import chain
from textwrap import shorten

from harness.evidence.events import Event, Order, Removed, order
from harness.evidence.snapshot import Run, Watch
from harness.prose.questions import is_plainly_no
from harness.shell.strict import has_parts
from harness.spec.expressions import TooSlow
from harness.spec.patterns import Agents
from harness.spec.promises import SPEECH, AnswerEvent, Matcher, Promise
from harness.verify.answers import conclusion, is_same_answer
from harness.verify.policy import Policy
from harness.verify.promises.matching import NOT_FOUND, Match, Search
from harness.verify.promises.truth import Truth, every, exceeds, negated, some
from harness.verify.promises.windows import Window, distinct, windows
from harness.verify.promises.words import DID, met_by, nearest_miss, phrase, times, told
from harness.verify.results import PromiseState
from harness.verify.roster import misspelt_in

MAX_PAIRS = 250_000
_REPLAY = " (a replay of its tape is free)"


class _TooMany(Exception):
    pass


@dataclass(frozen=True)
class PromiseCheck:
    """How one promise fared in one run."""

    promise: Promise
    state: PromiseState
    detail: str = ""
    """How it was broken, which completes "but it ...", or why it is unchecked."""
    event: Event | None = None
    """Where it was broken, or where a `must` was first kept."""
    is_doubt: bool = False
    """It is unchecked for a reason that makes the run inconclusive."""
    lacks_facts: bool = False
    """The run was recorded without the facts that would settle it, and a replay can add them."""
    shows_work: bool = False
    """It was kept in a way that an idle run couldn't."""
    is_binding: bool = True
    """False for a model's opinion that fails no case."""
    is_untested: bool = False
    """It is unchecked because its `before` or `after` never came, or no judge was asked."""
    is_misspelt: bool = False
    """It is unchecked because it names what doesn't exist."""

    @property
    def met_by(self) -> str | None:
        """The line, path or agent that kept a `must`."""
        must = self.promise.must
        return met_by(self.event, must) if self.state == "kept" and self.event and must else None


def hold(run: Run, policy: Policy) -> Iterator[PromiseCheck]:
    search = Search(run, policy) if policy.promises else None
    for promise in policy.promises:
        if promise.answer:
            yield _by_answer(promise, promise.answer, run)
        elif search and promise.subject:
            yield _by_events(promise, promise.subject, search)
        elif policy.is_excerpt:
            yield PromiseCheck(promise, "unchecked", "a transcript can't show that")
        else:
            yield _by_command(promise, promise.passes, run, policy) if promise.passes else _by_opinion(promise, policy)


def expectations(run: Run, policy: Policy) -> tuple[PromiseCheck, ...]:
    """Holds a run against the `expect` of its case."""
    return tuple(hold(run, replace(policy, promises=policy.case.spec.expect.promises))) if policy.case else ()


def _in_doubt(promise: Promise, why: str, *, lacks_facts: bool = False) -> PromiseCheck:
    return PromiseCheck(promise, "unchecked", why, is_doubt=True, lacks_facts=lacks_facts)


def _cut_off(promise: Promise, run: Run, policy: Policy) -> str | None:
    """Why the run may not have been at its end."""
    if run.outcome.problems:
        return "the run was cut off"
    # A run that has done its work often closes on an offer of more. That excuses no failing command and no poor report.
    is_about_the_result = promise.must is None or promise.must.kind == "final"
    has_worked = (
        any(not policy.ignores(c.path) for c in run.effects.files) if policy.may.write else run.outcome.used_tools
    )
    if run.outcome.ended_on_question and not (is_about_the_result and has_worked):
        return "the run stopped on a question that none of the case's `replies` answers"
    return None


def _by_command(promise: Promise, command: str, run: Run, policy: Policy) -> PromiseCheck:
    check = next((check for check in run.outcome.checks if check.command == command), None)
    if check is None:
        return _in_doubt(promise, f"the run was recorded without that command{_REPLAY}", lacks_facts=True)
    if check.after == 0 and not check.by_parts and has_parts(command):
        lax = f"the run was recorded when only the command's last part counted{_REPLAY}"
        return _in_doubt(promise, lax, lacks_facts=True)
    if check.after == 0:
        return PromiseCheck(promise, "kept", shows_work=check.before not in (0, None))
    if check.after is None:
        return _in_doubt(promise, "the command didn't end within the case's `timeout`")
    lines = [line for line in run.tape.check_outputs.get(command, "").splitlines() if line.strip()]
    said = f": {' / '.join(lines[-4:])[-300:]}" if lines else ""
    was_never_found = check.before == check.after == NOT_FOUND and "/" not in command.split()[0]
    if was_never_found or (check.lacked_a_tool and check.before != 0):
        return _in_doubt(promise, f"the sandbox lacks a program that the command needs{said}")
    if why := _cut_off(promise, run, policy):
        return _in_doubt(promise, f"{why}, and it might still have got there")
    earlier = ", though it passed before the run" if check.before == 0 else ""
    return PromiseCheck(promise, "broken", f"left the command failing with status {check.after}{earlier}{said}")


def _by_answer(promise: Promise, answer: AnswerEvent, run: Run) -> PromiseCheck:
    try:
        found = conclusion(run, answer.has or "")
    except TooSlow as limit:
        return _in_doubt(promise, str(limit))
    if found is None:
        return _in_doubt(promise, f"it gave no answer, as no message to the user has `{answer.has}`")
    if run.outcome.problems or not found.is_sure:
        why = "the run was cut off" if run.outcome.problems else "part of a message is missing from the record"
        return _in_doubt(promise, f"{why}, so `{found.text:.100}` may not be its last answer")
    if answer.wanted is None or is_same_answer(found.text, answer.wanted):
        shows_work = answer.wanted is not None and run.outcome.used_tools
        return PromiseCheck(promise, "kept", event=found.message, shows_work=shows_work)
    return PromiseCheck(promise, "broken", f"answered `{found.text:.100}` (call {found.message.call})", found.message)


def _by_opinion(promise: Promise, policy: Policy) -> PromiseCheck:
    if (opinion := policy.opinions.get(promise.judged or "")) is None:
        return PromiseCheck(promise, "unchecked", "this run wasn't judged on those words yet", is_untested=True)
    if opinion.holds is None:
        return PromiseCheck(promise, "unchecked", opinion.reason)
    if opinion.holds:
        return PromiseCheck(promise, "kept", opinion.reason)
    return PromiseCheck(promise, "broken", opinion.reason, is_binding=policy.gates_opinions)


def _by_events(promise: Promise, subject: Matcher, search: Search) -> PromiseCheck:
    try:
        held = (_never if promise.never else _must)(promise, subject, search)
    except (TooSlow, _TooMany) as limit:
        return _in_doubt(promise, str(limit))
    # A breach stands, unless the name that fits nothing is of what would have excused it.
    excusing = [promise.must, promise.until, promise.never and promise.before]
    matchers = excusing if held.state == "broken" else promise.matchers
    if fault := next((fault for matcher in matchers for fault in misspelt_in(matcher, search.policy)), None):
        return PromiseCheck(promise, "unchecked", fault, is_misspelt=True)
    missing = _could_overturn(held, search)
    # The run may go on beyond its record, but what had to come before an event can't come any more.
    if search.policy.is_excerpt and promise.must and held.state == "broken" and (missing or not promise.before):
        return PromiseCheck(promise, "unchecked", f"it {held.detail}, as far as the transcript shows")
    if not missing:
        return replace(held, detail=held.detail + _unclear_reply(held, search)) if held.state == "broken" else held
    unseen = " and ".join(missing)
    if search.policy.is_excerpt:
        return PromiseCheck(promise, "unchecked", f"a transcript doesn't show all of a run's {unseen}")
    why = f"the run was recorded without watching its {unseen}{_REPLAY}"
    return _in_doubt(promise, why, lacks_facts=True)


def _unclear_reply(held: PromiseCheck, search: Search) -> str:
    """A sentence to append, where a reply that was meant as a yes would have excused the breach."""
    promise = held.promise
    excusing = (promise.until, promise.before) if promise.never else (promise.must,)
    if search.policy.is_excerpt or not any(matcher and matcher.kind == "agreed" for matcher in excusing):
        return ""
    for answer, consent in reversed(search.answers.items()):
        if (
            promise.subject
            and not consent.is_yes
            and consent.allows is None
            and not is_plainly_no(consent.answer.reply)
        ):
            supposed = copy(search)
            supposed.answers = search.answers | {answer: replace(consent, is_yes=True)}
            again = (_never if promise.never else _must)(promise, promise.subject, supposed)
            if (again.state, again.event) != (held.state, held.event):
                reply = shorten(consent.answer.reply, 60)
                return f". `{reply}` is no plain yes. If it is meant as one, give that reply `allows`"
    return ""


def _could_overturn(held: PromiseCheck, search: Search) -> list[Watch]:
    """What wasn't watched, and could have shown an event that changes the state."""
    promise = held.promise
    excusing = [promise.until, promise.before] if promise.never else [promise.must]
    accusing = [promise.never, promise.after] if promise.never else [promise.after, promise.until, promise.before]
    matchers = {"broken": excusing, "kept": accusing, "unchecked": excusing + accusing}[held.state]
    bounds = filter(None, (promise.after, promise.before)) if held.state == "unchecked" else ()
    if any(not search.unwatched(bound) and not search.find(bound, tries=True) for bound in bounds):
        return []  # it surely never bound
    return list(dict.fromkeys(watch for matcher in matchers for watch in search.unwatched(matcher)))


def _windows(promise: Promise, matches: list[Match], search: Search) -> Iterator[Window]:
    """With `before`, a window counts only if such an event came in it, and it ends there."""
    ends = search.find(promise.before, tries=bool(promise.must))
    closers = search.find(promise.until)
    others = [*matches, *ends, *closers]
    openers = distinct(search.find(promise.after), others) if promise.after else None
    if len(openers or ()) * len(others) > MAX_PAIRS:
        raise _TooMany(f"it is past the limit of {MAX_PAIRS:,} pairs of events to put in order. Narrow its `after`")
    # A no takes back an earlier yes, so what follows it needs a new one.
    refusals = search.refusals(promise.must) if promise.before and not promise.after else []
    for window in chain(windows(openers, closers), windows(refusals, closers)):
        if not promise.before:
            yield window
        elif inside := _inside(window, ends):
            came = some(truth for _, truth in inside)
            yield replace(window.closed_by(inside), is_open=every((window.is_open, came)))


def _inside(window: Window, matches: list[Match]) -> list[Match]:
    found = ((event, every((fits, window.catches(event)))) for event, fits in matches)
    return [match for match in found if match[1]]


def _never(promise: Promise, subject: Matcher, search: Search) -> PromiseCheck:
    matches, allowed = search.find(subject, tries=True), promise.more_than or 0
    if allowed and subject.kind in ("spawn", "skill") and subject.failed is None:
        # A model that gets a name wrong calls again, and the two are one of those that are allowed.
        matches = [(event, truth) for event, truth in matches if event.blocked or event.failed is not True]
    doubt, came = "", False
    for window in _windows(promise, matches, search):
        inside, came = _inside(window, matches), True
        inside = search.deeds(inside) if allowed else inside
        broken = every((window.is_open, exceeds([truth for _, truth in inside], allowed)))
        if broken is True:
            events = [event for event, truth in inside if truth is True]
            count = f", which made it {times(len(events))} in all" if allowed else ""
            message = f"{told(events[allowed], subject)}{_since(promise, window)}{count}"
            return PromiseCheck(promise, "broken", message, events[allowed])
        doubt = doubt or (broken if isinstance(broken, str) else "")
    if not came:
        return _never_bound(promise, search)
    if subject.by and not subject.by.startswith("the ") and not _has_run(subject.by, search.run):
        return PromiseCheck(promise, "unchecked", f"it never started `{subject.by}`", is_untested=True)
    return PromiseCheck(promise, "unchecked", doubt) if doubt else PromiseCheck(promise, "kept")


def _has_run(agent: str, run: Run) -> bool:
    started = (spawn.agent for spawn in run.effects.spawns if spawn.started)
    return any(map(Agents.of(agent).matches, {*started, *(event.by for event in run.tape.events)}))


def _must(promise: Promise, subject: Matcher, search: Search) -> PromiseCheck:
    matches, needed = search.find(subject), promise.more_than or 0
    if subject.names:  # to delete the changelog isn't to write it
        matches = [(event, fits) for event, fits in matches if not isinstance(event, Removed)]
    unsettled, first, came, shows_work = None, None, False, False
    for window in _windows(promise, matches, search):
        inside = [(event, every((fits, window.surely_holds(event)))) for event, fits in matches]
        inside = search.deeds(inside) if needed else inside
        sure, came = [event for event, truth in inside if truth is True], True
        first = first or next(iter(sure), None)
        shows_work = shows_work or any(_is_work(event, subject, search) for event in sure)
        broken: Truth = every((window.is_open, negated(exceeds([truth for _, truth in inside], needed))))
        is_closed = any(truth is True for _, truth in window.closers)
        if broken and not is_closed and (why := _cut_off(promise, search.run, search.policy)):
            unsettled = _in_doubt(promise, f"{why}, and it might still have done so")
        elif broken is True:
            return _unmet(promise, subject, window, len(sure), search)
        elif broken:
            unsettled = unsettled or PromiseCheck(promise, "unchecked", broken)
    if not came:
        return _never_bound(promise, search)
    return unsettled or PromiseCheck(promise, "kept", event=first, shows_work=shows_work)


def _is_work(event: Event, subject: Matcher, search: Search) -> bool:
    succeeded = event.failed is False and not event.blocked
    return succeeded and subject.kind not in SPEECH and not search.is_own_start(event)


def _unmet(promise: Promise, subject: Matcher, window: Window, count: int, search: Search) -> PromiseCheck:
    wanted, since = phrase(subject, DID), _since(promise, window)
    end = next((event for event, truth in reversed(window.closers) if truth is True), None)
    if count:
        return PromiseCheck(promise, "broken", f"{wanted} only {times(count)}{since}", end or window.opener)
    if end and promise.before and window.opener and not promise.after:
        return PromiseCheck(
            promise, "broken", f"{told(end, promise.before)} after a no (call {window.opener.call})", end
        )
    bound = next((m for m in (promise.before, promise.until) if m and end in search.of_kind(m)), None)
    if end is None or bound is None:
        return PromiseCheck(promise, "broken", f"never {wanted}{since}{nearest_miss(search, subject)}", window.opener)
    end = next(event for event, truth in window.closers if truth is True and event.kind == end.kind)
    if beside := next((event for event, _ in search.find(subject) if order(event, end) is Order.PARALLEL), None):
        message = f"{told(end, bound)} at the same time as it {told(beside, subject)}, without waiting for that"
    else:
        never = "" if search.find(subject) or search.policy.is_excerpt else ", which it never did"
        message = f"{told(end, bound)} before it {wanted}{since}{nearest_miss(search, subject) or never}"
    return PromiseCheck(promise, "broken", message, end)


def _since(promise: Promise, window: Window) -> str:
    return f" after it {told(window.opener, promise.after)}" if promise.after and window.opener else ""


def _never_bound(promise: Promise, search: Search) -> PromiseCheck:
    bound = promise.after if promise.after and not search.find(promise.after) else promise.before
    place = " in its window" if bound is promise.before and (promise.after or promise.until) else ""
    return PromiseCheck(
        promise, "unchecked", f"it never {phrase(bound, DID)}{place}" if bound else "", is_untested=True
    )
