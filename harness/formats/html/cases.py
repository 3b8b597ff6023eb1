"""What the page shows of one case."""

import shlex
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple
from urllib.parse import quote

from msgspec import structs

from harness.changes.difference import behaviour
from harness.evidence.effects import Changes, Effect, Effects
from harness.evidence.events import Answer, Asked, Called, Event, HookRan, Ran, Said, Sent, Shown, of_kind
from harness.evidence.snapshot import Recording, Run, TapedTrial, Trial
from harness.spec.allowances import May
from harness.toolkit.casebook import Case
from harness.verify.contracts import all_contracts
from harness.verify.contracts.base import CHANGE_VERBS, Violation
from harness.verify.project import Project
from harness.verify.promises.holding import expectations
from harness.verify.promises.words import sentence
from harness.verify.results import Breach, CaseResult, messages
from harness.verify.trial import assess_run, contracts_of

MAX_CALLS = 200
MAX_TRIALS = 5
_VERBS = {"write": "wrote", "remove": "removed", "commit": "committed on", "push": "pushed to", "tag": "tagged"}


@dataclass(frozen=True)
class TimelineStep:
    id: str
    events: Sequence[Event]
    breaches: Sequence[Breach]
    skipped_before: int

    @property
    def depth(self) -> int:
        return self.id.count("/")

    @property
    def call(self) -> Called | None:
        return next(of_kind(self.events, Called), None)

    @property
    def said(self) -> str:
        return "\n\n".join(event.text.strip() for event in of_kind(self.events, Said))

    @property
    def result(self) -> str:
        return "\n".join(event.text for event in of_kind(self.events, Shown))

    @property
    def exchanges(self) -> list[tuple[Asked, Answer | None]]:
        answers = {answer.text: answer for answer in of_kind(self.events, Answer)}
        return [(asked, answers.get(asked.text)) for asked in of_kind(self.events, Asked)]

    @property
    def happenings(self) -> list[str]:
        return list(filter(None, map(_happening, self.events)))


def _happening(event: Event) -> str:
    if isinstance(event, HookRan):
        return f"the {event.name} hook `{event.command}`: {event.ending}"
    if isinstance(event, Ran):
        ending = "going by the command's text" if event.guessed else f"exit {event.status}" if event.status else ""
        return f"ran `{shlex.join(event.argv)}`{f' ({ending})' if ending else ''}"
    if isinstance(event, Sent):
        return f"sent `{shlex.join(event.argv) or event.name}`"
    verb = _VERBS.get(event.kind) if event.happened else None
    return f"{verb} `{event.name}`" if verb and event.name else ""


class FileView(NamedTuple):
    path: str
    change: str
    diff: str | None
    is_violation: bool
    is_ignored: bool


@dataclass(frozen=True)
class TrialView:
    number: int
    run: Run
    effects: Effects
    ignores: Callable[[str], bool]
    breaches: list[Breach]
    doubts: tuple[str, ...]
    offences: frozenset[Effect]
    """The effects that broke a contract."""
    expected: list[tuple[str, str | None]]
    """Each thing that the case expects, and what met it."""

    def in_brief(self) -> "TrialView":
        run = Run(self.run.outcome, Changes(), TapedTrial(self.run.tape.date, self.run.tape.cost_usd))
        return replace(self, run=run, effects=Effects(spawns=self.effects.spawns), expected=[])

    @property
    def behaviour(self) -> list[str]:
        """Less its problems, which stand above as its doubts."""
        return behaviour([Trial(structs.replace(self.run.outcome, coded_problems=()), self.effects)])

    @property
    def steps(self) -> Iterator[TimelineStep]:
        """A long run keeps its start, its last step, each question and each violating call."""
        events: dict[str, list[Event]] = defaultdict(list)
        for event in self.run.tape.events:
            events[event.call].append(event)
        previous = -1
        for index, (call, own) in enumerate(events.items()):
            broken = [breach for breach in self.breaches if breach.call == call]
            if not call and not broken and not any(map(_happening, own)):
                previous = index
            elif index < MAX_CALLS or broken or index == len(events) - 1 or any(of_kind(own, Asked)):
                yield TimelineStep(call, own, broken, index - previous - 1)
                previous = index

    @property
    def files(self) -> list[FileView]:
        diffs, ignores = self.run.tape.diffs, self.ignores
        files = [
            FileView(c.path, CHANGE_VERBS[c.change], diffs.get(c.path), c in self.offences, ignores(c.path))
            for c in self.run.changes.files
        ]
        return sorted(files, key=lambda file: (not file.is_violation, file.is_ignored))


@dataclass(frozen=True)
class CaseView:
    case: Case
    result: CaseResult
    may: May
    has_promises: bool
    recording: Recording | None
    trials: list[TrialView]
    gist: str
    calls: int
    in_full: "Callable[[], CaseView] | None" = None
    """Reads its tapes again. Without it, the page has its verdict and violations, and not its timelines."""

    def in_brief(self, in_full: "Callable[[], CaseView] | None") -> "CaseView":
        """It lets go of the bulk of its tapes."""
        trials = [trial.in_brief() for trial in self.trials]
        recording = replace(self.recording, runs=tuple(trial.run for trial in trials)) if self.recording else None
        return replace(self, recording=recording, trials=trials, in_full=in_full)

    @property
    def anchor(self) -> str:
        return f"case/{quote(self.result.id)}"

    @property
    def states(self) -> list[str]:
        """What the page's buttons filter by."""
        extras = {"unchecked": self.result.left_unchecked, "scripted": self.is_scripted}
        return [self.result.verdict, *(state for state, holds in extras.items() if holds)]

    def is_held_to(self, contract: str) -> bool:
        runs = (contracts_of(trial.run, self.case) for trial in self.trials)
        held = [each for run in runs for each in run] or [each for each in all_contracts() if each.binds(self.case)]
        return any(each.name == contract for each in held) and (contract != "promises" or self.has_promises)

    @property
    def is_scripted(self) -> bool:
        return self.result.source == "script"

    @property
    def shown_trials(self) -> list[TrialView]:
        trials = self.in_full().trials if self.in_full else ()
        return sorted(trials, key=lambda trial: (not trial.breaches, not trial.doubts))[:MAX_TRIALS]

    def call_anchor(self, trial: int, call: str) -> str:
        return f"{self.anchor}/trial-{trial}/call-{quote(call)}"

    def run_anchor(self, trial: int, call: str) -> str:
        """Leads to the call if the page shows it, and else to the case."""
        steps = (step.id for shown in self.shown_trials if shown.number == trial for step in shown.steps)
        return self.call_anchor(trial, call) if call and call in steps else self.anchor


def case_view(project: Project, case: Case, result: CaseResult) -> CaseView:
    recording = project.store.read_if_whole(case.id)
    trials = list(_trials(project, case, result, recording)) if recording else []
    fault = result.violations[0].message if result.violations else result.reason
    gist = fault or "; ".join(trials[0].behaviour) or "has no effects"
    may, calls = project.allowances(case), sum(len(trial.run.tape.calls) for trial in trials)
    return CaseView(case, result, may, bool(project.promises(case)), recording, trials, gist, calls)


def _trials(project: Project, case: Case, result: CaseResult, recording: Recording) -> Iterator[TrialView]:
    """A stale recording is shown, but not judged."""
    for number, run in enumerate(recording.runs, 1):
        policy = project.policy(case, run)
        breaches = [breach for breach in result.violations if breach.trial == number]
        found = (item for contract in contracts_of(run, case) if breaches for item in contract.check(run, policy))
        offences = frozenset(item.effect for item in found if isinstance(item, Violation) and item.effect)
        doubts = messages(assess_run(project, case, run).doubts) if result.verdict in ("fail", "inconclusive") else ()
        expected = [(sentence(each.promise), each.met_by) for each in expectations(run, policy)]
        yield TrialView(number, run, run.effects, project.store.noise.ignores, breaches, doubts, offences, expected)
