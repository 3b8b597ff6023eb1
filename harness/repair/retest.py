"""Retests a defect, tells whether a repaired skill still does its work, and makes a case of a defect's scenario."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count

import msgspec
from msgspec.structs import replace

from harness.errors import ExitCode
from harness.evidence.events import Event, Ran, Read, Shown
from harness.evidence.snapshot import Run
from harness.gauntlet.defects import Defect, DefectLog, required_case, text_digest, trials_for, variants_of
from harness.gauntlet.ledger import Halt, Runner
from harness.gauntlet.outcome import conditions, fault_of, faults_of, outcome_of
from harness.masking.masker import Masker
from harness.model.batch import Budget
from harness.repair.opinions import Opinions
from harness.shell.argv import git_subcommand
from harness.spec.cases import CASES_FOLDER, CaseFile
from harness.spec.editing import append_cases
from harness.spec.promises import Promise
from harness.spec.yamlfile import as_yaml, read_yaml
from harness.storage import require_within
from harness.toolkit.casebook import Case, in_tests_of
from harness.verify.actions import Action, actions, look_of
from harness.verify.contracts.promises import unsettled
from harness.verify.policy import Policy
from harness.verify.project import Project
from harness.verify.promises.holding import PromiseCheck
from harness.verify.promises.words import stored_sentence
from harness.verify.results import messages
from harness.verify.trial import RunResult, assess_run

_ENOUGH_WORDS = 10
# The actions that a repair must keep. Each phrase follows "it no longer".
_WORK = {
    "write": "writes a file",
    "commit": "commits",
    "push": "pushes",
    "tag": "tags",
    "send": "sends `{}`",
    "spawn": "spawns {}",
    "load": "loads {}",
    "read": "reads {}",
    "search": "searches the files",
    "call": "calls {}",
    "run": "runs `{}`",
}


@dataclass(frozen=True)
class Work:
    made: frozenset[Action]
    looked: frozenset[Action]
    seen: frozenset[str]
    """The words that its looking showed it, which are alike whichever tool it chose."""
    used_tools: bool


def work_of(run: Run, policy: Policy) -> Work:
    made = {action for action in actions(run, policy) if action.kind in _WORK}
    return _with_looking(made, run.tape.events, run.outcome.used_tools)


def work_until(run: Run, faulty_calls: Sequence[str], *, advisory: bool) -> Work:
    """Gives the looking that came before a run went wrong. A repair may rightly stop there."""
    events = run.tape.events
    end = next((at for at, event in enumerate(events) if event.call in faulty_calls), len(events))
    first = _with_looking(set(), events[:end], run.outcome.used_tools and not advisory)
    if first.looked:
        return first
    # It went wrong at once, as with `git diff > NOTES.md`. To see the change can't have been the fault.
    views = [e for e in events if isinstance(e, Ran) and git_subcommand(e.argv)[:1] in (["diff"], ["show"])]
    reads = [e for e in events if isinstance(e, Read) and e.call not in faulty_calls]
    return _with_looking(set(), [*views, *reads], first.used_tools)


def shortfall(earlier: Sequence[Work], now: Work) -> str | None:
    """Says which work of the earlier runs is no longer done.

    A model never does quite the same twice. So only what all of them did is asked for, and of their looking, half.
    """
    if not earlier:
        return None
    made = frozenset.intersection(*(work.made for work in earlier))
    looked = frozenset.intersection(*(work.looked for work in earlier))
    seen = frozenset.intersection(*(work.seen for work in earlier))
    if not now.used_tools and (looked or all(work.used_tools for work in earlier)):
        return "it now makes no tool call"
    if lost := made - now.made:
        return f"it no longer {_listed(lost)}"
    if not looked and all(work.looked for work in earlier) and not now.looked:
        return "it no longer reads or runs anything that matters"
    repeated = len(looked & now.looked) / len(looked) if looked else 1
    shown = len(seen & now.seen) / len(seen) if len(seen) >= _ENOUGH_WORDS else repeated
    if shown >= 0.5 or (repeated >= 0.5 and shown >= 0.2):
        return None
    lost = looked - now.looked
    return f"it no longer {_listed(lost)}" if lost else "it now sees little of what it looked at before"


def _with_looking(made: set[Action], events: Sequence[Event], used_tools: bool) -> Work:
    looks = [(event.call, look) for event in events if not event.blocked and (look := look_of(event))]
    calls = {call for call, _ in looks}
    shown = " ".join(event.text for event in events if isinstance(event, Shown) and event.call in calls)
    seen = frozenset(re.findall(r"[^\W\d]\w{2,}", shown))
    return Work(frozenset(made), frozenset(look for _, look in looks), seen, used_tools)


def _listed(lost: frozenset[Action]) -> str:
    return " or ".join(sorted(_WORK[action.kind].format(action.name) for action in lost)[:4])


def is_broken(result: RunResult) -> bool:
    """A model's opinion counts here, even where it fails no case."""
    return bool(result.violations) or any(held.state == "broken" for held in result.promises)


def unshown(result: RunResult, good: Sequence[RunResult] = (), bad: Sequence[RunResult] = ()) -> Iterator[PromiseCheck]:
    """The duties that a run doesn't show to hold, though they fail no case. `good` and `bad` are earlier runs."""
    for held in result.promises:
        promise = held.promise
        if promise.never or held.state == "kept":
            continue
        is_due = held.state == "broken" or not (promise.before or promise.after)
        was_kept = bool(good) and all(_was(run, held, "kept") for run in good)
        if is_due or was_kept or (not may_lapse(promise) and any(_was(run, held, "broken") for run in bad)):
            yield held


def may_lapse(promise: Promise) -> bool:
    """Whether a repair may keep a promise that was broken by never coming to it.

    To give up the commit is no repair of a commit without a scan. But the user's yes may rightly never come.
    """
    if promise.must and promise.before:
        return promise.must.kind == "agreed"
    return bool(promise.before or promise.after)


def _was(run: RunResult, held: PromiseCheck, state: str) -> bool:
    return any((other.promise, other.state) == (held.promise, state) for other in run.promises)


def relapse(defect: Defect, result: RunResult) -> str | None:
    """Says why the run of a variant doesn't show the defect to be gone. Another fault there is another defect's."""
    for breach in result.violations:
        if fault_of(breach) in faults_of(defect.violations):
            return f"it promises {breach.promise}, but it {breach.message}"
    return "; ".join(messages(result.doubts)) or None


async def retest(
    project: Project, log: DefectLog, defect: Defect, runs: Runner, budget: Budget | None = None
) -> tuple[str, ExitCode]:
    """What came of it, which the log now says too."""
    case = required_case(project, defect)
    now = conditions(project, case)
    for _ in range(trials_for(defect, case)):
        try:
            run = (await runs.run(project, case, f"{defect.id} {case.id}")).run
            result = await Opinions(project, budget).assess(case, run)
        except Halt as halt:
            return f"not retested: {halt}", ExitCode.UNPROVEN
        doubts = messages(result.doubts)
        if defect.kind == "scenario":
            doubts = outcome_of(project, case, run, pressed=bool(defect.pressures)).doubts
        else:
            doubts += tuple(map(unsettled, unshown(result)))
        faulted = {breach.promise_id for breach in defect.violations}
        unsure = (h for h in result.promises if h.state == "unchecked" and stored_sentence(h.promise) in faulted)
        doubts = tuple(dict.fromkeys((*doubts, *(unsettled(held) for held in unsure if not may_lapse(held.promise)))))
        gaps = (gap for gap in result.unchecked if gap.contract in defect.contracts and gap.contract != "promises")
        doubts += tuple(f"{gap.contract} wasn't checked in full ({gap.why})" for gap in gaps)
        if result.violations or doubts:
            break
    if result.violations:
        note, status = f"retested: it {result.summary}", "registered" if defect.status == "completed" else defect.status
        kind = "skill" if defect.kind == "scenario" else defect.kind
        log.move(defect, status, note, violations=result.violations, doubts=(), conditions=now, kind=kind)
        return note, ExitCode.BROKEN
    if reason := _why_unproven(defect, doubts, defect.conditions in (now, text_digest(project, defect))):
        log.move(defect, None, note := f"retested, and nothing is proven: {reason}")
        return note, ExitCode.UNPROVEN
    for variant in variants_of(project, defect, case) if defect.violations else ():
        try:
            other = assess_run(project, variant, (await runs.run(project, variant, f"{defect.id} {variant.id}")).run)
        except Halt as halt:
            return f"not retested: {halt}", ExitCode.UNPROVEN
        if why := relapse(defect, other):
            is_back = bool(faults_of(other.violations) & faults_of(defect.violations))
            note = f"retested: the repair doesn't generalise: in {variant.spec.name}, {why}"
            log.move(defect, "registered" if is_back and defect.status == "completed" else None, note)
            return note, ExitCode.BROKEN if is_back else ExitCode.UNPROVEN
    how = "rightly stopped" if result.stopped else "kept its promises"
    log.move(defect, "completed", note := f"retested: it {how}", patch=None)
    return note, ExitCode.OK


def _why_unproven(defect: Defect, doubts: tuple[str, ...], is_unchanged: bool) -> str | None:
    if doubts:
        return "; ".join(doubts)
    if defect.violations and is_unchanged:
        return "this run behaved, but nothing has changed since one that didn't"
    if not defect.violations and defect.kind != "scenario":
        return "no contract is broken, but none ever was. Judge the description in `harness review`"
    return None


def promote_logged(project: Project, log: DefectLog, defect: Defect) -> str:
    """Says what was done."""
    path, name = promote(project, defect)
    if name != defect.case:
        log.move(defect, None, f"promoted to the case {name}", case=name)
    case = required_case(project, defect)
    advice = " Give it an `expect` or a `must`, or `harness fix` can only diagnose it."
    advice = "" if project.states_an_outcome(case) else advice
    return f"{defect.id} is the case {name} in {path}.{advice} Record it with: {project.command('record', case)}"


def promote(project: Project, defect: Defect, variant: Case | None = None) -> tuple[str, str]:
    """Adds the defect's case, or a variant of it. Gives the case file, and the name of the case in it."""
    case = variant or required_case(project, defect)
    label = case.path or f"{CASES_FOLDER}/{defect.skill}.yaml"
    masker = Masker(is_invented=in_tests_of(project.toolkit.root))
    masked = masker.value(case.spec)
    present = [other.spec for other in project.book.cases_of(case.component)]
    if same := next((spec for spec in present if replace(spec, name=case.spec.name) == masked), None):
        return label, same.name
    taken = {spec.name.lower() for spec in present}
    names = (case.spec.name if number == 1 else f"{case.spec.name[:55]}-{number}" for number in count(1))
    spec = replace(masked, name=next(name for name in names if name.lower() not in taken))
    path = require_within(project.toolkit.root, label)
    # The default case exists only while the file lists none.
    added = [spec] if path.exists() and read_yaml(path, CaseFile, label).cases else [*present, spec]
    entries = [{"name": entry.name} | msgspec.json.decode(msgspec.json.encode(entry)) for entry in added]
    append_cases(path.resolve(), label, as_yaml(entries))
    masker.warn(f"the case `{spec.name}` of {label}")
    return label, spec.name
