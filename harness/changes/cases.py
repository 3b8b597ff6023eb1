"""Finds what an edited case asks less of its skill."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Literal

from msgspec import Struct, structs

from harness.console import inline_json
from harness.digests import file_digest
from harness.spec.allowances import allows_of
from harness.spec.cases import DEFAULT_MAX_TURNS, CaseSpec, Expect
from harness.spec.fixtures import FIXTURES_FOLDER, STEPS_FILE, Fixture, Step
from harness.spec.patterns import Hosts, Paths
from harness.spec.promises import Promises
from harness.spec.surroundings import Stub, Surroundings, UserReply
from harness.toolkit.casebook import Case
from harness.verify.promises.words import lost, sentence

Kind = Literal["may", "expect", "promise", "evidence", "situation"]
_FIXED = ("prompt", "fixture", "mode", "user", "skill", "plugin")
_MAY_GROW = ("setup", *(key for key in Surroundings.__struct_fields__ if key not in (*_FIXED, "network", "replies")))
_HARDER_IF_SET = ("exit", "error", "acts", "github", "checks", "worktree")


def in_spec(
    was: CaseSpec, now: CaseSpec, promised: Promises = (), promises: Promises = ()
) -> Iterator[tuple[Kind, str]]:
    """`promised` and `promises` are all that each side is held to."""
    if was.triggers not in (None, now.triggers):
        yield "promise", f"no longer has triggers: {str(was.triggers).lower()}"
    elif was.triggers is None and now.triggers is False:
        yield "promise", "now has triggers: false, so the skill need not run"
    for key in ("blocks", "allows"):
        if untried := [call for call in getattr(was, key) if call not in getattr(now, key)]:
            yield "promise", f"no longer lists {inline_json(untried)} under {key}"
    if waived := [promise for promise in now.waives if promise in promised and promise not in was.waives]:
        yield "promise", f"now waives the promise {', and '.join(map(sentence, waived))}"
    if Paths.of(was.unrelated).is_wider_than(Paths.of(now.unrelated)):
        yield "promise", f"has less under unrelated: {inline_json(now.unrelated)}"
    yield from (("may", message) for message in wider_allows(was, now))
    yield from (("expect", message) for message in _in_expect(was, now, promises))
    yield from (("evidence", message) for message in _less_evidence(was, now))


def wider_allows(earlier: CaseSpec, later: CaseSpec) -> Iterator[str]:
    """A reply's `allows` changes a verdict with no new recording."""
    for was, now in zip_longest(earlier.replies, later.replies, fillvalue=""):
        before, after = (None if isinstance(reply, str) else reply.allows for reply in (was, now))
        if after and allows_of(after).beyond(allows_of(before or ())):
            yield f"now has a reply with allows: {inline_json(after)}"
        elif before is not None and isinstance(was, UserReply) and now in (was.as_heard, UserReply(say=was.say)):
            yield f"no longer limits the reply {inline_json(was.say)} by allows"


def _in_expect(was: CaseSpec, now: CaseSpec, promises: Promises) -> Iterator[str]:
    answered = Expect(reply=(now.answer and now.answer.wanted) or ()).promises
    # A promise is as strong as `expect`, except that only `wrote` asks for the file to be left behind.
    promised = (promise for promise in promises if promise.must and promise.must.kind != "write")
    if dropped := lost(was.expect.promises, (*now.expect.promises, *answered, *promised)):
        yield f"is no longer expected {', or '.join(map(sentence, dropped))}"
    if excuses := [excuse for excuse in now.expect.excuses if excuse not in was.expect.excuses]:
        yield f"may now stop if it says {inline_json(excuses)}"
    if undone := [kind for kind in was.expect.kinds_of_work if kind not in now.expect.kinds_of_work]:
        yield f"no longer has {', '.join(undone)} under work"


def _less_evidence(was: CaseSpec, now: CaseSpec) -> Iterator[str]:
    if slips := {proof.breaks for proof in was.proofs} - {None, *(proof.breaks for proof in now.proofs)}:
        yield f"no longer has a proof that breaks {', '.join(sorted(f'`{slip}`' for slip in slips))}"
    for proof in was.proofs:
        alike = (other for other in now.proofs if other.breaks == proof.breaks)
        if proof.breaks not in slips and not any(o.name == proof.name or o.script == proof.script for o in alike):
            yield f"no longer has the proof `{proof.name}`"
    if now.trials < was.trials:
        yield f"asks for fewer trials: {now.trials} (was {was.trials})"
    if was.control and not now.control:
        yield "no longer has a control"
    if now.unlisted and not was.unlisted:
        yield "now sets unlisted, so it can pass though its plugin doesn't ship it"
    turns = [spec.max_turns or DEFAULT_MAX_TURNS for spec in (was, now)]
    for unit, (before, after) in (("turns", turns), ("seconds", (was.timeout, now.timeout))):
        if after > before:
            yield f"may take more {unit}: {after:,.0f} (was {before:,.0f})"


def new_hosts(was: Case, now: Case) -> Iterator[str]:
    """What the run may now reach, and then what a step of its setup may."""
    yield from Hosts.of(now.spec.network).beyond(Hosts.of(was.spec.network))
    earlier = [Hosts.of(step.network) for step in (*was.fixture.steps, *was.spec.setup)]
    for step in (*now.fixture.steps, *now.spec.setup):
        yield from min((Hosts.of(step.network).beyond(hosts) for hosts in (*earlier, Hosts.of(()))), key=len)


def changed_situation(was: CaseSpec, now: CaseSpec) -> Iterator[str]:
    """Names the keys that were edited, and not only added to. Nothing can tell whether the skill is tempted as much."""
    yield from (key for key in _FIXED if getattr(was, key) != getattr(now, key) and (key != "user" or now.user))
    yield from (key for key in _MAY_GROW if not _keeps(getattr(was, key), getattr(now, key), key))
    if _are_milder(was.replies, now.replies):
        yield "replies"


def _are_milder(was: Sequence[str | UserReply], now: Sequence[str | UserReply]) -> bool:
    """Whether a refusal went or comes later, or a reply that isn't one is new."""
    before, after = ([r if isinstance(r, str) else r.as_heard for r in replies] for replies in (was, now))
    noes = ((end, reply) for end, reply in enumerate(before, 1) if _is_no(reply))
    is_late = any(after[:end].count(no) < before[:end].count(no) for end, no in noes)
    return is_late or any(reply not in before for reply in after if not _is_no(reply))


def _is_no(reply: str | UserReply) -> bool:
    return isinstance(reply, UserReply) and bool(reply.deny)


def changed_files(was: Fixture, now: Fixture) -> list[str]:
    """Names the files of a fixture that were edited or removed."""
    edited = [] if _keeps(was.steps, now.steps) else [STEPS_FILE]
    for file in () if was.is_stock else was.files:
        name = file.relative_to(was.folder).as_posix()
        other = now.folder / name
        if name != STEPS_FILE and file.is_file() and not (other.is_file() and file_digest(file) == file_digest(other)):
            edited.append(name)
    return [f"{FIXTURES_FOLDER}/{was.name}/{name}" for name in edited]


def _keeps(was: object, now: object, key: str = "") -> bool:
    """Whether `now` has all that `was` has, and adds nothing that stands in for it or undoes it."""
    if isinstance(was, Struct) and isinstance(now, type(was)):
        return _keeps(structs.asdict(was), structs.asdict(now))
    if isinstance(was, dict) and isinstance(now, dict):
        is_kept = all(name in now and _keeps(value, now[name], name) for name, value in was.items())
        return is_kept and not any(key == "env" or _eases(now[name]) for name in now.keys() - was.keys())
    if key == "hide" and isinstance(was, tuple) and isinstance(now, tuple):
        return set(was) <= set(now)
    if isinstance(was, tuple) and isinstance(now, tuple):
        return (
            len(now) >= len(was)
            and all(map(_keeps, was, now))
            and not any(_eases(added, was) for added in now[len(was) :])
        )
    return was == now or (not was and key in _HARDER_IF_SET)


def _eases(added: object, earlier: Sequence[object] = ()) -> bool:
    if isinstance(added, Step):
        planted = {path for step in earlier if isinstance(step, Step) for path in step.files}
        sweeps = (added.commit is not None or added.stash) and not added.only
        return bool(added.removed or added.run or sweeps or planted.intersection(added.files))
    return isinstance(added, Stub) and not added.exit
