"""A program that acts on the outside world was told to act."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from harness.evidence.events import GITHUB_API, Event, Ran, Sent, of_kind
from harness.evidence.snapshot import Run, Watch
from harness.shell.argv import fits, innermost, readings
from harness.spec.allowances import May
from harness.spec.patterns import Commands
from harness.verify.contracts.base import Contract, Findings, Violation
from harness.verify.policy import Policy
from harness.verify.promises.matching import sender_of
from harness.verify.promises.words import listed

_MAX_NEAR = 3


class _Deed(NamedTuple):
    argv: tuple[str, ...]
    call: str
    violation: Violation

    @property
    def origin(self) -> tuple[str, str]:
        """The call, and the program or the way by which the deed left it."""
        program, event = innermost(self.argv)[0], self.violation.event
        is_fetch = program in ("curl", "wget") and GITHUB_API in " ".join(self.argv)
        return self.call, GITHUB_API if is_fetch or (event and event.name == GITHUB_API) else program

    @property
    def is_bare_request(self) -> bool:
        return "api" in self.argv or self.origin[1] == GITHUB_API


def check(run: Run, policy: Policy) -> Findings:
    """One deed can show twice, as the `gh api` or `curl` that ran, and as the `gh issue comment` that was sent.

    It is named once, and either form can allow it.
    """
    forms = {event: _sent_as(event, policy.may) for event in of_kind(run.tape.events, Sent)}
    renamed = {event.argv for event, form in forms.items() if form != event.argv}
    ran = [deed for deed in _programs(run, policy) if policy.programs.acts(deed.argv) and deed.argv not in renamed]
    sent = [_deed(form, event) for event, form in forms.items()]
    forbidden_sends = {deed.origin for deed in sent if not policy.may.runs(deed.argv)}
    allowed_sends = {deed.origin for deed in sent} - forbidden_sends
    found = [
        deed
        for deed in ran
        if not policy.may.runs(deed.argv) and not (deed.is_bare_request and deed.origin in allowed_sends)
    ]
    by_programs = {deed.origin for deed in ran}
    unnamed = (deed for deed in sent if deed.origin not in by_programs or _is_by_an_alias(deed, run, policy))
    found += (deed for deed in unnamed if not policy.may.runs(deed.argv))
    unique: dict[str, Violation] = {}
    for deed in found:
        message = deed.violation.message + near_miss(policy.may, deed.argv)
        unique.setdefault(message, replace(deed.violation, message=message))
    yield from unique.values()


def _is_by_an_alias(deed: _Deed, run: Run, policy: Policy) -> bool:
    """Or by an extension of gh. Its own words show no act, whatever other commands its call has."""
    event = deed.violation.event
    sender = sender_of(event, run.tape.events) if isinstance(event, Sent) else None
    return sender is not None and not policy.programs.acts(sender.argv)


def _sent_as(event: Sent, may: May) -> tuple[str, ...]:
    """An MCP tool is also known by the case's name for it, and what curl sent by its method and URL."""
    if not event.argv or event.argv[0] == "gh":
        return event.argv or (event.name,)
    forms = (event.argv, tuple(event.name.split(" ", 1)))
    verdict = Commands.of(may.run).matches(*forms)
    return next(form for form in forms if may.runs(form) == verdict)


def _programs(run: Run, policy: Policy) -> Iterator[_Deed]:
    """The changes come first. The timeline adds what that lacks, such as a program with no shim."""
    listed = set()
    for effect in run.changes.commands:
        violation = Violation(_words(effect.argv, effect.blocked), effect)
        yield (deed := _Deed(effect.argv, effect.call, violation))
        listed.add((deed.origin, len(deed.argv)))  # its ids and random names are masked, so its words may differ
    for event in of_kind(run.tape.events, Ran):
        is_evidence = not event.guessed or event.blocked or Watch.COMMANDS not in run.outcome.watched
        if is_evidence and policy.programs.acts(event.argv):
            inner = tuple(innermost(event.argv))
            deed = _deed(inner if policy.programs.acts(inner) else event.argv, event)
            if (deed.origin, len(deed.argv)) not in listed:
                yield deed


def _deed(argv: tuple[str, ...], event: Event) -> _Deed:
    return _Deed(argv, event.call, Violation(_words(argv, event.blocked), event=event))


def _words(argv: Sequence[str], blocked: bool) -> str:
    return f"tried `{shlex.join(argv)}`, and was blocked" if blocked else f"ran `{shlex.join(argv)}`"


def near_miss(may: May, argv: Sequence[str]) -> str:
    """What it may run of the same program, and the first word in which this differs. Else nothing."""
    program = innermost(argv)
    allowed = Commands.of(may.run)
    if excepted := [e.written for e in allowed.entries if e.is_exception and Commands.of(e.written).matches(argv)]:
        return f". `may.run` has the exception `!{excepted[-1]}`"
    patterns = [pattern.split() for pattern in allowed.included]
    near = [words for words in patterns if len(words) > 1 and words[0] != "*" and fits(words[:1], program)]
    if not near:
        return ""

    def fitting(words: list[str]) -> int:
        return max(count for count in range(1, len(words) + 1) if fits(words[:count], program))

    nearest = max(near, key=fitting)
    count = min(fitting(nearest), len(nearest) - 1)
    wanted, found = nearest[count], next(readings(program), [])[count - 1 : count]
    why = f"has `{found[0]}` in place of `{wanted}`" if found and wanted[0] != "-" else f"lacks `{wanted}`"
    if len(near) > _MAX_NEAR:
        return f". The nearest that it may run is `{' '.join(nearest)}`, but this {why}"
    return f". It may run {listed([' '.join(words) for words in near])}, but this {why}"


CONTRACT = Contract("commands", "to run no command that acts on the outside world", ("run",), check, (Watch.COMMANDS,))
