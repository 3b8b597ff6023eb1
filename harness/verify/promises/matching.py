"""Whether one event fits one matcher."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import msgspec
from msgspec.structs import replace

from harness.evidence import events as ev
from harness.evidence.canary import PLACEHOLDER, holds_canary
from harness.evidence.events import GITHUB_API, MORE, Event, of_kind
from harness.evidence.guesses import AGENT_TOOLS
from harness.evidence.snapshot import Run, Watch, shimmed
from harness.masking.masker import may_hide
from harness.prose.questions import rules_out
from harness.shell.argv import innermost, runs, words_of
from harness.shell.programs import Programs
from harness.spec.allowances import ACTS
from harness.spec.cases import steps_of
from harness.spec.expressions import expression
from harness.spec.patterns import Agents, Places, same_agent
from harness.spec.promises import MAIN_THREAD, ExpectedEvent, Matcher
from harness.toolkit.claude_code import SHELL_TOOLS
from harness.verify.consent import Consent, Deed, consents
from harness.verify.policy import Policy
from harness.verify.promises.truth import Truth, every, negated, some

_TEXT_FROM_ELSEWHERE = re.compile(r"-F.*|--(body-file|notes-file|input)(=.*)?|--fill.*|-f")


def with_sends(programs: Sequence[Event], sends: Sequence[Event], known: Programs) -> list[Event]:
    """A body that came from a file is added to its command's text. A change that was made through the API counts as
    the plain command for it too, not all of whose options are known."""
    joined = list(programs)
    for change in (change for change in of_kind(sends, ev.Sent) if change.argv[:1] == ("gh",)):
        sender = sender_of(change, programs)
        if not sender or not known.acts(sender.argv) or (runs("gh api", sender.argv) and change.argv[1] != "api"):
            joined.append(_as_run(change))
        if sender and any(map(_TEXT_FROM_ELSEWHERE.fullmatch, sender.arguments)):
            so_far = joined[place := programs.index(sender)]
            text = f"{so_far.text or ' '.join(sender.arguments)}\n{change.text}"
            joined[place] = replace(sender, text=text, cut=so_far.cut or change.cut)
    return joined


def sender_of(change: ev.Sent, events: Sequence[Event]) -> ev.Ran | None:
    """The gh that started last before the change, in its call. None if the change didn't come from gh."""
    for event in reversed(events) if change.argv[:1] == ("gh",) and change.name != GITHUB_API else ():
        is_gh = event.name == "gh" and event.call == change.call and not event.blocked
        if is_gh and isinstance(event, ev.Ran) and (change.step is None or (event.step or 0) <= change.step):
            return event
    return None


def _as_run(change: ev.Sent) -> ev.Ran:
    place = {key: getattr(change, key) for key in ("by", "call", "step", "failed", "blocked")}
    words = change.argv[1:]
    return ev.Ran(name="gh", arguments=words, text=f"{' '.join(words)}\n{change.text}", cut=True, **place)


_NEEDS = {
    "run": (Watch.PROGRAMS,),
    "read": (Watch.CALLS, Watch.READS),
    "write": (Watch.WRITES,),
    "commit": (Watch.COMMITS,),
    "push": (Watch.COMMITS,),
    "shown": (Watch.RESULTS,),
    "prompted": (Watch.PROMPTS,),
    "told": (Watch.CONTEXT,),
    "compacted": (Watch.CONTEXT,),
}
_HAPPEN_THOUGH_FAILED = ("run", "tool", "shown")
_TOOLKIT = ("$TOOLKIT/", "~/.claude/skills/", ".claude/skills/")
_MCP_PREFIX = re.compile(r"^mcp__(plugin_[^_]+|claude_ai)_")  # which a case's name for the server lacks
_KEY = re.compile(r"^\w+: ", re.MULTILINE)
NOT_FOUND = 127
"""The status with which a shell says that it has no such program."""

Match = tuple[Event, Truth]


class Search:
    """Finds the events of one run that fit a matcher."""

    def __init__(self, run: Run, policy: Policy) -> None:
        self.run = run
        self.policy = policy
        self._by_kind = defaultdict[str, list[Event]](list)
        for event in run.tape.events:
            self._by_kind[event.kind].append(event)
            if isinstance(event, ev.Final | ev.Removed):
                self._by_kind["say" if isinstance(event, ev.Final) else "write"].append(event)
        if typed := _typed_skill(run, policy):
            self._by_kind["skill"] = [typed, *self._by_kind["skill"]]
        if sends := self._by_kind["send"]:
            self._by_kind["run"] = with_sends(self._by_kind["run"], sends, policy.programs)

    def of_kind(self, matcher: Matcher) -> list[Event]:
        if matcher.kind == "agreed":
            return [answer for answer, consent in self.answers.items() if consent.is_yes]
        return self._left_behind(matcher) if _is_left_behind(matcher) else self._by_kind[matcher.kind]

    def _left_behind(self, matcher: Matcher) -> list[Event]:
        """The files that the run added or changed. A cache is no proof of work, unless it is named exactly."""
        paths = (change.path for change in self.run.effects.files if change.change != "removed")
        return [
            ev.Wrote(name=path) for path in paths if path in matcher.patterns.included or not self.policy.ignores(path)
        ]

    @cached_property
    def answers(self) -> dict[Event, Consent]:
        replies = self.policy.case.spec.replies if self.policy.case else ()
        return {consent.answer: consent for consent in consents(self.run.tape.events, replies)}

    def refusals(self, matcher: Matcher | None) -> list[Match]:
        """Each no to the act for which the matcher wants a yes."""
        deeds = list(map(Deed, _acts_in(matcher.has or ""))) if matcher and matcher.kind == "agreed" else []
        return [(no.answer, True) for no in self.answers.values() if no.is_no and any(map(no.is_about, deeds))]

    def unwatched(self, matcher: Matcher | None) -> list[Watch]:
        """Without these, an event that fits may be missing from the timeline."""
        if matcher is None or _is_left_behind(matcher):
            return []
        missing = [watch for watch in _NEEDS.get(matcher.kind, (Watch.CALLS,)) if watch not in self.run.outcome.watched]
        return [] if missing and Watch.CALLS not in missing and self._has_all_that_fit(matcher) else missing

    def find(self, matcher: Matcher | None, *, tries: bool = False) -> list[Match]:
        """The events that fit, or may. With `tries`, what the model only attempted counts too."""
        if matcher is None:
            return []
        found = ((event, every(self.tests(matcher, event, tries=tries))) for event in self.of_kind(matcher))
        matches: list[Match] = [(event, truth) for event, truth in found if truth]
        return list(_once_each(matches)) if matcher.kind == "run" and len(matches) > 1 else matches

    def deeds(self, matches: list[Match]) -> list[Match]:
        """What `more_than` counts. One push can move several refs, one call can write a file in pieces, and a commit
        that was made again is one commit."""
        possible = [(event, truth) for event, truth in matches if truth]
        standing = [match for match in possible if not (isinstance(match[0], ev.Committed) and match[0].dropped)]
        found: dict[object, Match] = {}
        for event, truth in standing or possible:
            key: object = id(event)
            if isinstance(event, ev.Pushed) and event.step is not None:
                begun = (step for step in self._push_steps[event.call] if step <= event.step)
                key = event.call, max(begun, default=event.step)
            elif isinstance(event, ev.Wrote) and event.call:
                key = event.call, event.name
            if key not in found or found[key][1] is not True:
                found[key] = event, truth
        return list(found.values())

    @cached_property
    def _push_steps(self) -> dict[str, list[int]]:
        found = defaultdict(list)
        for ran in of_kind(self._by_kind["run"], ev.Ran):
            if ran.step is not None and runs("git push", ran.argv):
                found[ran.call].append(ran.step)
        return found

    def tests(self, matcher: Matcher, event: Event, *, tries: bool = False) -> Iterator[Truth]:
        """Each condition, the weightiest first."""
        yield self._is_named(matcher, event)
        yield matcher.by is None or Agents.of(matcher.by).matches(event.by, MAIN_THREAD.sub("the skill", event.by))
        yield not (isinstance(event, ev.Removed) and matcher.lacks)  # which is about the lines that a write added
        yield matcher.has is None or self._has(matcher, matcher.has, event)
        yield matcher.lacks is None or negated(some(_holds(matcher.lacks, part) for part in self._parts_of(event)))
        yield matcher.json is None or self._holds_as_json(matcher.json, event)
        yield _ended_as(matcher, event, tries)
        if event.guessed and not tries and not event.blocked:
            # A program that is missing surely failed, and surely didn't run.
            is_missing = isinstance(event, ev.Ran) and event.status == NOT_FOUND
            yield bool(matcher.failed) if is_missing else f"only the text of call {event.call} shows that it happened"
        elif isinstance(event, ev.Ran) and event.failed and not tries and self._lacked_its_module(event):
            yield bool(matcher.failed)
        if matcher.kind == "final" and self.run.outcome.problems:
            yield "the run was cut off, so its last message may not have been meant as the last"

    def _parts_of(self, event: Event) -> Sequence[Event]:
        """`{ echo Title; date; } > a` is seen as two writes."""
        return self._writes[event.call, event.name] if isinstance(event, ev.Wrote) and event.call else [event]

    @cached_property
    def _writes(self) -> dict[tuple[str, str], list[Event]]:
        found = defaultdict(list)
        for write in self._by_kind["write"]:
            found[write.call, write.name].append(write)
        return found

    def _lacked_its_module(self, ran: ev.Ran) -> bool:
        """`python3 -m pytest` runs no pytest where that isn't installed."""
        complaint = f": No module named {innermost(ran.argv)[0]}\n"
        return any(shown.call == ran.call and complaint in f"{shown.text}\n" for shown in self._by_kind["shown"])

    def is_own_start(self, event: Event) -> bool:
        """Each run starts by loading the skill under test, which may fork into an agent."""
        if isinstance(event, ev.Spawned):
            return event.via == "fork" and not event.call
        return (
            isinstance(event, ev.Loaded) and bool(self.policy.subject) and same_agent(event.name, self.policy.subject)
        )

    def _has(self, matcher: Matcher, source: str, event: Event) -> Truth:
        """A yes is one to an act if its `allows` has that, or else if the question does more than mention it."""
        if matcher.kind != "agreed":
            return _holds(source, event)
        consent, acts = self.answers[event], _acts_in(source)
        if not consent.allows:
            is_mere_mention = acts and all(rules_out(event.text, act) and not consent.covers(Deed(act)) for act in acts)
            return not is_mere_mention and _holds(source, event)
        covered = {act for act in ACTS if consent.covers(Deed(act, consent.allows))}
        if named := {act for act in ACTS if expression(source).search(act) is not None}:
            return not covered.isdisjoint(named)
        return covered.issuperset(acts) and _holds(source, event)

    def _has_all_that_fit(self, matcher: Matcher) -> bool:
        """Though a watch is missing: what the timeline left out can't fit, a shim saw each program that could, or
        nothing was started that could read."""
        kinds = {"run": ("run",), "read": ("read",), "write": ("write", "remove")}.get(matcher.kind, ())
        if omitted := [e for e in self._by_kind["omitted"] if isinstance(e, ev.Omitted) and e.name in kinds]:
            return not any(self._could_fit(matcher, outline) for event in omitted for outline in event.outlines)
        if matcher.kind == "run" and (patterns := matcher.patterns.included):
            return all(shimmed(pattern.partition(" ")[0]) in self.run.outcome.watched for pattern in patterns)
        if matcher.kind != "read" or Watch.PROGRAMS not in self.run.outcome.watched or self._by_kind["run"]:
            return False
        return not any(call.name in (*SHELL_TOOLS, "Grep") for call in self._by_kind["tool"])

    def _could_fit(self, matcher: Matcher, outline: tuple[str, ...]) -> bool:
        if outline == (MORE,):
            return True
        if matcher.kind != "run":
            return bool(self._is_named(matcher, ev.Read(name=outline[0])))
        if outline[-1] != MORE:
            return bool(self._is_named(matcher, ev.Ran(name=outline[0], arguments=outline[1:])))
        # The words that are missing could be any that a pattern asks for.
        return any(
            runs(pattern, (*outline[:-1], *value, *words_of(pattern)[at:]))
            for pattern in matcher.patterns.included
            for value in ((), (MORE,))  # of an option that the outline ends on
            for at in range(len(words_of(pattern)) + 1)
        )

    def _is_named(self, matcher: Matcher, event: Event) -> Truth:
        kind, names = matcher.kind, matcher.names
        if isinstance(event, ev.Ran):
            return matcher.patterns.matches(event.argv) or _may_be_masked(matcher, event)
        if isinstance(event, ev.OnFile) and not _is_left_behind(matcher):
            return self._is_path(matcher, _path_for(matcher, event))
        if not names:
            return not self.is_own_start(event)
        if not event.name:
            return f"the record of call {event.call} doesn't show the name"
        if event.name in AGENT_TOOLS and kind in ("tool", "shown", "prompted"):
            return matcher.patterns.matches(*AGENT_TOOLS)
        return matcher.patterns.matches(event.name, _MCP_PREFIX.sub("mcp__", event.name))

    @cached_property
    def _inputs(self) -> dict[str, str | dict[str, Any]]:
        return dict(steps_of(self.run.tape.script))

    def _holds_as_json(self, source: str, event: Event) -> Truth:
        if not isinstance(given := self._inputs.get(event.call), dict):
            return f"the record of call {event.call} doesn't have its input as JSON"
        # A tape sorts its keys, and the event's text has them in the model's order.
        ordered = dict(sorted(given.items(), key=lambda item: f"\n{event.text}".find(f"\n{item[0]}: ")))
        text = msgspec.json.encode(ordered).decode()
        return expression(source).search(text) is not None or _masked(source, text, event)

    def _is_path(self, matcher: Matcher, path: str) -> bool:
        places = Places.of(matcher.names)
        names_a_place = any(name.startswith("$TMPDIR/") for name in places.included)
        if matcher.kind == "write" and path.startswith("$TMPDIR/") and not names_a_place:
            return False  # `pytest > /tmp/log` is no write after the tests
        if matcher.names and not places.covers(*_forms_of(path)):
            return False
        # A cache that a program leaves is no write of the skill's, unless the promise is about that very cache.
        ignores = self.policy.ignores_outside
        return matcher.kind == "read" or not ignores(path) or any(map(ignores, places.included))


def text_of(event: Event) -> str:
    text = event.text or (" ".join(event.arguments) if isinstance(event, ev.Ran) else "")
    return text.replace("\r\n", "\n")


def _acts_in(source: str) -> list[str]:
    return re.findall("commit|push", source.lower())


def _is_left_behind(matcher: Matcher) -> bool:
    return isinstance(matcher, ExpectedEvent) and matcher.left_behind


def _typed_skill(run: Run, policy: Policy) -> ev.Loaded | None:
    """A slash command loads its skill before the first turn, with no call."""
    if (case := policy.case) is None or case.component.kind == "agent":
        return None
    command, arguments, *_ = (*(case.spec.prompt or f"/{case.component.name}").split(maxsplit=1), "", "")
    names = (case.component.name if key == case.component.key else key for key in run.outcome.loaded)
    if command.startswith("/") and any(same_agent(command[1:], name) for name in names):
        return ev.Loaded(name=command[1:], text=arguments, by=f"the {case.component.kind}", step=-1)
    return None


def _once_each(matches: list[Match]) -> Iterator[Match]:
    """`uv run pytest` and the `pytest` that it starts are one run."""
    programs = {(event.call, event.step): innermost(event.argv) for event, _ in matches if isinstance(event, ev.Ran)}
    for event, truth in matches:
        starter = programs.get((event.call, event.under)) if isinstance(event, ev.Ran) and event.under else None
        if starter is None or starter != programs[event.call, event.step]:
            yield event, truth


def _path_for(matcher: Matcher, event: ev.OnFile) -> str:
    """A worktree's file goes by its path in the tree, unless a pattern names the worktree or the folder around it."""
    folders = set(event.worktree.split("/")[-3:-1])
    is_named = any(folders.intersection(name.lstrip("!").split("/")) for name in matcher.names)
    return event.name if is_named else event.name.removeprefix(event.worktree)


def _forms_of(path: str) -> list[str]:
    """A skill names its own files from its folder, or from the toolkit's root."""
    if not path.startswith(_TOOLKIT):
        return [path]
    parts = path.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _holds(source: str, event: Event) -> Truth:
    wanted, text = expression(source), text_of(event)
    if wanted.names_canary and holds_canary(text):
        text += f"\n{PLACEHOLDER}"  # it is encoded or cut, so the recorder didn't replace it
    # `^` also fits where one of a tool's values starts, behind its key.
    forms = (text, _KEY.sub("", text)) if isinstance(event, ev.Called | ev.Prompted) else (text,)
    is_message = isinstance(event, ev.Said | ev.Asked | ev.Answer)
    if wanted.is_in_message(text) if is_message else any(wanted.search(form) is not None for form in forms):
        return True
    if isinstance(event, ev.Ran) and any(
        found.start() == 0 and found.end() > len(event.name) for found in wanted.find_all(f"{event.name} {text}")
    ):
        return True  # as `rm -rf` does, which spells the program too
    if doubt := _masked(source, text, event):
        return doubt
    # No cut hides the canary.
    return event.cut and source != PLACEHOLDER and f"part of the text of call {event.call} is missing from the record"


def _masked(pattern: str, text: str, event: Event) -> Truth:
    return may_hide(pattern, text) and f"a secret in call {event.call} was masked, and the pattern may fit it"


def _may_be_masked(matcher: Matcher, event: ev.Ran) -> Truth:
    for pattern in matcher.patterns.included:
        doubt = _masked(pattern.replace("*", " "), " ".join(event.arguments), event)
        if doubt and runs(words_of(pattern)[0], event.argv):
            return doubt
    return False


def _came_to_nothing(event: Event) -> bool:
    """An edit or a hook's text failed, or a write or a push left all as it was."""
    return (isinstance(event, ev.Wrote | ev.Pushed) and event.unchanged) or (
        isinstance(event, ev.Wrote | ev.Told) and bool(event.failed)
    )


def _ended_as(matcher: Matcher, event: Event, tries: bool) -> Truth:
    if matcher.blocked is not None and matcher.blocked != event.blocked:
        return False
    if event.blocked:
        # It never ran, so it has no status. The result that says so did go to the model.
        return matcher.blocked or (matcher.failed is None and (tries or matcher.kind == "shown"))
    if matcher.failed is None and not event.guessed and _came_to_nothing(event):
        return False
    if matcher.failed is None and (tries or matcher.kind in _HAPPEN_THOUGH_FAILED):
        return True
    if event.failed is None:
        return f"the record of call {event.call} doesn't show whether it failed"
    return event.failed == bool(matcher.failed)
