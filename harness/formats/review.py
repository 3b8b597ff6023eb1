"""The items of `harness review`: what was promised, and what happened."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import msgspec

from harness.changes.base import find_base
from harness.changes.comparison import changed_cases
from harness.changes.difference import LOADS, Act, acts_of
from harness.changes.recordings import CaseChange
from harness.console import inline_json, plural, shortened
from harness.digests import value_digest
from harness.errors import HarnessError, did_you_mean
from harness.evidence.judgements import judgement_path
from harness.evidence.snapshot import Recording, Run, Trial
from harness.evidence.store import snapshot_path
from harness.formats.case_words import describe_may
from harness.formats.gauntlet import breach_lines, evidence, headline
from harness.gauntlet.defects import Defect, case_of, why_no_case
from harness.gauntlet.outcome import faults_of
from harness.grade.items import graded
from harness.grade.judging.assignments import Assignments
from harness.grade.judging.model import READINGS
from harness.grade.judging.results import JudgedLine, JudgeResult, reading_of
from harness.storage import read_text
from harness.survey.results import DEEDS, SurveyedRun
from harness.toolkit.casebook import Case
from harness.verify.assess import assess_case
from harness.verify.project import Project
from harness.verify.promises.holding import expectations
from harness.verify.promises.words import sentence, stored_sentence
from harness.verify.results import Assessment, CaseResult

_MAX_ACTS = 12


@dataclass(frozen=True)
class ReviewItem:
    """One thing that the maintainer is asked about."""

    key: str
    evidence: str
    """A digest. An answer lapses when it changes."""
    title: str
    promised: tuple[str, ...]
    happened: tuple[str, ...]
    subject: Defect | SurveyedRun | JudgeResult | tuple[Case, CaseResult]
    is_news: bool = True
    """False for what has neither changed nor failed. To leave that unanswered doesn't close the gate."""

    @property
    def case_id(self) -> str | None:
        return self.subject[0].id if isinstance(self.subject, tuple) else None


def changes_since(
    project: Project, base: str | None, names: Sequence[str] | None, assessment: Assessment, warn: Callable[[str], None]
) -> Sequence[CaseChange]:
    """Defects can be reviewed with no git repository, so only a base that was asked for has to exist."""
    root = project.toolkit.root
    if base is None:
        try:
            find_base(root, "HEAD")
        except HarnessError:
            warn("There is no commit to compare the snapshots with, so none is shown as changed.")
            return ()
    return changed_cases(project, base or "HEAD", names, assessment)


def case_items(
    project: Project, changes: Sequence[CaseChange], names: Sequence[str] | None, assessment: Assessment
) -> Iterator[ReviewItem]:
    """A case with no fresh recording has nothing to show. The summary counts it as unproven."""
    changed = {(change.skill, change.case): change for change in changes}
    results = {result.id: result for result in assessment.cases if result.trials.total}
    for case in project.cases(names):
        if not (result := results.get(case.id)) or not (recording := project.store.read(case.id)):
            continue
        whole, outcomes = _whole(project, case, result, recording), list(_outcomes(project, case, result, recording))
        if change := changed.get((result.skill, result.case)):
            title = f"the snapshot {case.id} (was {change.before}, now {change.after}{_source(recording)})"
            happened = [f"it {phrase}" for phrase in change.behaviour]
            happened += breach_lines(result.violations) if result.violations else filter(None, [change.why])
            yield replace(whole, title=title, happened=(*happened, *_last_reply(recording.runs[-1])), is_news=True)
        elif not outcomes:
            yield whole
        for number, (stored, wanted, seen) in enumerate(outcomes, 1):
            title = f"the case {case.id}, outcome {number} of {len(outcomes)} ({result.verdict}{_source(recording)})"
            key, facts = f"{case.id}#{value_digest([stored])}", value_digest([whole.evidence, seen])
            happened = [seen, *_account(case, _telling(result, recording))]
            yield ReviewItem(key, facts, title, (wanted,), tuple(happened), (case, result), is_news=False)


def judge_items(project: Project, names: Sequence[str] | None, assessment: Assessment) -> Iterator[ReviewItem]:
    """Each fresh FAIL of the judge, but for those that fail a case, which are shown with it."""
    assignments, root = Assignments(project), project.toolkit.root
    stored = (
        (c, m) for c in graded(project.toolkit, None) for m in READINGS if (root / judgement_path(c.key, m)).exists()
    )
    chosen = set(project.book.select(names))
    results = [reading_of(assignments, component, mode) for component, mode in stored if component in chosen]
    for case in () if project.toolkit.config.gate_judged else assessment.cases:
        broken = (p for p in case.promises if p.is_judged and p.state == "broken")
        lines = tuple(JudgedLine("", "", f"it promises {p.promise}", "FAIL", p.detail or "") for p in broken)
        results.append(JudgeResult(case.skill, "promises", "fresh", "FAIL", lines=lines, case=case.case))
    for result in results:
        if failed := [line for line in result.lines if line.verdict == "FAIL"]:
            asked, said = tuple(line.text for line in failed), tuple(map(_opinion, failed))
            title = f"the judge's FAIL of {result.label} ({result.mode})"
            yield ReviewItem(
                f"judge {result.label} {result.mode}", value_digest([asked, said]), title, asked, said, result
            )


def _opinion(line: JudgedLine) -> str:
    cited = line.citation and f' {line.citation.path}:{line.citation.line}: "{_excerpt(line.citation.quote)}"'
    return f"{line.reason}{cited or ''}{f' Fix: {line.fix}' if line.fix else ''}"


def survey_items(project: Project, runs: Sequence[SurveyedRun]) -> Iterator[ReviewItem]:
    """The runs that broke the same promises are one finding, of which the newest is shown."""
    alike = defaultdict[str, list[SurveyedRun]](list)
    for run in runs:
        if run.counts_against:
            alike[value_digest([run.skill, sorted(faults_of(run.violations))])].append(run)
    for key, (*earlier, newest) in alike.items():
        item = _surveyed(project, newest)
        others = [f"{plural(len(earlier), 'earlier run')} broke the same"] * bool(earlier)
        yield replace(item, key=f"survey {key}", happened=(*item.happened, *others))


def run_item(project: Project, name: str, surveyed: Sequence[SurveyedRun]) -> ReviewItem:
    """Any one run, even if it passed or is stale: `SKILL/CASE`, `SKILL/CASE:TRIAL`, or the start of an entry."""
    id_, _, trial = name.rpartition(":") if name.rpartition(":")[2].isdecimal() and ":" in name else (name, "", "")
    cases = {case.id: case for case in project.book.cases(project.book.select(None))}
    if case := cases.get(id_) or cases.get(f"{id_}/default"):
        return _stored(project, case, int(trial) if trial else None)
    fitting = [run for run in surveyed if run.entry == name] or [run for run in surveyed if run.entry.startswith(name)]
    if len(fitting) == 1:
        return _surveyed(project, fitting[0])
    if fitting:
        raise HarnessError(f"{len(fitting):,} real runs have an entry that starts with `{name}`. Give more of it.")
    advice = "Give SKILL/CASE, or an entry that `harness survey --format json` lists, with --survey or --from."
    raise HarnessError(f"there is no run `{name}`.{did_you_mean(id_, cases)} {advice}")


def defect_item(project: Project, defect: Defect) -> ReviewItem:
    case = case_of(project, defect)
    title = f"{headline(defect)} (class {defect.kind}; {defect.severity}; {defect.status})"
    promised = tuple(_promises(project, case)) if case else (why_no_case(defect),)
    asked = [f"it was asked: {case.spec.prompt}"] if case and case.spec.prompt else []
    reopenings = sum(event.status == "completed" for event in defect.history)
    facts = value_digest([defect.conditions, defect.contracts, reopenings])
    return ReviewItem(defect.id, facts, title, promised, (*asked, *evidence(defect)), defect)


def _stored(project: Project, case: Case, trial: int | None) -> ReviewItem:
    result, recording = assess_case(project, case), project.store.read_if_whole(case.id)
    if recording is None:
        raise HarnessError(f"{case.id} has no run to show: {result.reason}. Run: {result.next}")
    if trial is None:
        return _whole(project, case, result, recording)
    if not 1 <= trial <= len(recording.runs):
        raise HarnessError(f"{case.id} has {plural(len(recording.runs), 'trial')}, and none is number {trial}.")
    result = msgspec.structs.replace(result, violations=tuple(b for b in result.violations if b.trial == trial))
    item = _whole(project, case, result, recording, recording.runs[trial - 1])
    return replace(item, key=f"{case.id}:{trial}", title=f"trial {trial} of {item.title}")


def _whole(
    project: Project, case: Case, result: CaseResult, recording: Recording, run: Run | None = None
) -> ReviewItem:
    # The file itself is digested, so that an answer outlasts a migration and a recording that shows the same.
    stored = msgspec.json.decode(read_text(project.toolkit.root / snapshot_path(case.id)))
    trials = [(trial["outcome"], trial["effects"]) for trial in stored["trials"]]
    facts = value_digest([(trials, stored["inputs"], result.verdict)])
    faults = breach_lines(result.violations) if result.violations else filter(None, [result.reason])
    happened = (*faults, *_account(case, run or _telling(result, recording)))
    title = f"the case {case.id} ({result.verdict}{_source(recording)})"
    return ReviewItem(case.id, facts, title, tuple(_promises(project, case)), happened, (case, result), is_news=False)


def _outcomes(project: Project, case: Case, result: CaseResult, recording: Recording) -> Iterator[tuple[str, str, str]]:
    """Each thing that the case says must come about, as stored and as shown, with what the runs show of it."""
    if case.spec.triggers is not None:
        loads = f"it loaded in {result.triggered} of {plural(result.trials.total, 'trial')}"
        wanted = f"the skill {'loads' if case.spec.triggers else 'stays out'}"
        yield wanted, wanted, loads
    run = _telling(result, recording)
    for each in expectations(run, project.policy(case, run)):
        seen = "not met" if each.met_by is None else f"met by: {_excerpt(each.met_by)}"
        yield f"it is expected {stored_sentence(each.promise)}", f"it is expected {sentence(each.promise)}", seen
    duties = {sentence(promise): stored_sentence(promise) for promise in project.promises(case) if not promise.never}
    for promise in (promise for promise in result.promises if promise.promise in duties):
        seen = ": ".join(filter(None, (promise.state, promise.detail)))
        yield f"it promises {duties[promise.promise]}", f"it promises {promise.promise}", seen


def _surveyed(project: Project, run: SurveyedRun) -> ReviewItem:
    older = ", of an older text" if run.same_text is False else ""
    title = f"a real run of {run.skill} on {run.date[:10]} in {run.project} ({run.verdict}{older})"
    (component,) = (found for found in project.toolkit.components if found.key == run.skill)
    purpose = _excerpt(str(component.frontmatter.get("description") or run.skill))
    promised = purpose, f"its class is {project.classes.name_of(component) or 'not set'}"
    did = ", ".join((f"it made {plural(run.calls, 'call')}", *(DEEDS[deed] for deed in run.did)))
    happened = (*breach_lines(run.violations), did, f"it starts at the entry {run.entry} of {run.transcript}")
    facts = value_digest([run.entry, sorted(faults_of(run.violations))])
    return ReviewItem(f"survey {run.entry}", facts, title, promised, happened, run)


def _telling(result: CaseResult, recording: Recording) -> Run:
    return recording.runs[result.violations[0].trial - 1 if result.violations else -1]


def _account(case: Case, run: Run) -> Iterator[str]:
    if case.spec.prompt:
        yield f"it was asked: {_excerpt(case.spec.prompt)}"
    own_start = Act(LOADS, case.component.key)
    acts = [
        act.verb.format(act.thing)
        for act in acts_of(Trial(run.outcome, run.effects))
        if not act.detail_of and act != own_start
    ]
    more = [f"and {len(acts) - _MAX_ACTS:,} more"] * (len(acts) > _MAX_ACTS)
    yield f"it {', '.join(acts[:_MAX_ACTS] + more)}" if acts else "it changes nothing"
    yield from _last_reply(run)


def _last_reply(run: Run) -> list[str]:
    return [f"its last reply: {_excerpt(reply)}" for reply in run.tape.replies[-1:]]


def _source(recording: Recording) -> str:
    return ", scripted" if recording.source == "script" else ""


def _promises(project: Project, case: Case) -> Iterator[str]:
    if case.is_hook:
        yield f"to block {inline_json(case.spec.blocks)}, and to allow {inline_json(case.spec.allows)}"
        return
    if description := case.component.frontmatter.get("description"):
        yield _excerpt(str(description))
    name = project.classes.name_of(case.component)
    yield f"{f'its class is {name}' if name else 'it has no class'}. {describe_may(project.allowances(case))}"
    yield from (f"it promises {sentence(promise)}" for promise in project.promises(case))
    yield from (f"it is expected {sentence(promise)}" for promise in case.spec.expect.promises)
    if case.spec.expect.kinds_of_work:
        yield f"its work is: {', '.join(case.spec.expect.kinds_of_work)}"
    yield from (f"it may stop short if its last message matches `{excuse}`" for excuse in case.spec.expect.excuses)


def _excerpt(text: str) -> str:
    return shortened(" ".join(text.split()), 400)
