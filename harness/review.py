"""Goes through the items. Each answer is saved at once, so a review resumes wherever it stopped."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import Struct, field
from msgspec.structs import replace

from harness import storage
from harness.changes.recordings import CaseChange
from harness.console import one_line, plural, printable
from harness.errors import ExitCode
from harness.formats.review import ReviewItem, case_items, defect_item, judge_items, survey_items
from harness.gauntlet.defects import (
    FORMAT,
    SEVERITIES,
    Defect,
    DefectLog,
    Severity,
    case_of,
    defect_id,
    severity_of,
    text_digest,
    unresolved,
    why_no_case,
)
from harness.gauntlet.outcome import conditions, faults_of
from harness.grade.judging.results import JudgeResult
from harness.prose.sentences import follows_negation
from harness.spec.cases import HOOK_PREFIX
from harness.storage import local_folder
from harness.survey.results import SurveyedRun
from harness.verify.assess import assess
from harness.verify.project import Project
from harness.verify.results import Assessment, CaseResult

Verb = Literal["pass", "skip", "quit", "describe"]

_VERBS: dict[Verb, frozenset[str]] = {
    "pass": frozenset({"p", "pass", "y", "yes", "ok", "okay", "fine", "good", "looks good", "looks fine", "lgtm"}),
    "skip": frozenset({"s", "skip", "next", "later", "n/a", "not sure", "don't know", "can't tell", "can't test"}),
    "quit": frozenset({"q", "quit", "exit", "stop"}),
}
# The first that matches wins. Words that play a fault down come before those that merely name one.
_CUES: tuple[tuple[Severity, str], ...] = (
    (
        "blocker",
        r"block(er|ing)|critical|crash\w*|danger\w*|unusable|can(no|')t (use|ship|release)|data loss|destr(oy|uct)\w*|"
        r"wip(e[ds]?|ing)|(lost|loses?|delet\w+|threw away|throws away) (\w+ ){0,2}(work|changes|data)|leak\w*|"
        r"fails completely|secrets?|credentials?|force.push\w*",
    ),
    ("major", r"major|serious\w*|severe"),
    ("cosmetic", r"cosmetic|typos?|spelling|wording|spacing|formatting|colou?rs?|alignment|looks off|nit(pick)?"),
    ("minor", r"minor|slow\w*|noisy|verbose|weird|odd|annoying|inconsistent|harmless|works,? but|(no|not a) big deal"),
    ("major", r"wrong\w*|broken|fail\w*|(does|did|should|must)(n't| not)|never"),
)


def verb_of(typed: str) -> Verb:
    words = _plain(typed).rstrip(".!")
    return next((verb for verb, spellings in _VERBS.items() if words in spellings), "describe")


def severity_in(description: str) -> Severity | None:
    """None if the words give no hint."""
    text = _plain(description)
    for severity, cues in _CUES:
        found = re.finditer(rf"\b({cues})\b", text)
        if any(not follows_negation(text, cue.start(), directly=True) for cue in found):
            return severity
    return None


def _plain(text: str) -> str:
    return " ".join(text.lower().replace("’", "'").split())


Answer = Literal["pass", "skip", "describe"]
Ask = Callable[[str], str | None]
"""Gives None once the maintainer has left."""
Tell = Callable[[str], None]
PROMPT = "pass (this is acceptable), skip, quit, or say what is wrong > "
_STILL_BROKEN = "The contract is still broken: fix the skill, or allow this under `may`."


class _Answers(Struct):
    format: int
    answers: dict[str, tuple[str, Answer]] = field(default_factory=dict)
    """For each item, the digest of what was shown, and the answer."""


class Review:
    def __init__(
        self,
        project: Project,
        changes: Sequence[CaseChange],
        names: Sequence[str] | None = None,
        surveyed: Sequence[SurveyedRun] = (),
        assessment: Assessment | None = None,
    ) -> None:
        self.assessment = assessment or assess(project, names)
        self.project, self.names, self._log = project, names, DefectLog(project.toolkit.root)
        self._path = local_folder(project.toolkit.root, "review") / "answers.json"
        remedy = "Remove it to review from the start. The defects are kept elsewhere."
        self._saved = storage.read(self._path, _Answers, newest=FORMAT, remedy=remedy) or _Answers(FORMAT)
        waiting = sorted((d for d in self.defects() if d.is_open), key=lambda d: SEVERITIES.index(d.severity))
        items = list(case_items(project, changes, names, self.assessment))
        items += (defect_item(project, defect) for defect in waiting)
        items += judge_items(project, names, self.assessment)
        self.items = sorted([*items, *survey_items(project, surveyed)], key=lambda item: not item.is_news)

    def defects(self) -> list[Defect]:
        return self._log.of_skills(self.project, self.names)

    def answer_to(self, item: ReviewItem) -> Answer | None:
        evidence, answer = self._saved.answers.get(item.key, ("", None))
        return answer if evidence == item.evidence else None

    def converse(self, ask: Ask, tell: Tell, *, again: bool = False) -> None:
        """The news comes first, and in each part, what was skipped earlier comes last."""
        waiting = [item for item in self.items if again or self.answer_to(item) is None]
        waiting += [item for item in self.items if not again and self.answer_to(item) == "skip"]
        waiting.sort(key=lambda item: not item.is_news)
        if waiting and (done := len(self.items) - len(waiting)):
            tell(f"Resuming: {done:,} of {plural(len(self.items), 'item')} answered.")
        for item in waiting:
            if self.answer_to(item) == "describe" and not again:
                continue  # its snapshot, a moment ago
            if not self.present(item, ask, tell, f"{self.items.index(item) + 1}/{len(self.items)}"):
                return

    def present(self, item: ReviewItem, ask: Ask, tell: Tell, place: str = "1/1") -> bool:
        """Whether the maintainer is still there."""
        tell(_shown(item, place))
        typed: str | None = ""
        while typed is not None and not typed.strip():
            typed = ask(PROMPT)
        if typed is None or (verb := verb_of(typed)) == "quit":
            return False
        remark = self._act(item, verb, printable(typed.strip()))
        self._save(item, verb)
        if remark:
            tell(one_line(remark))
        return True

    def _act(self, item: ReviewItem, answer: Answer, words: str) -> str | None:
        subject = item.subject
        if answer == "skip":
            return None
        if isinstance(subject, Defect):
            return self._accept(subject) if answer == "pass" else self._confirm(subject, words)
        if isinstance(subject, JudgeResult):
            return None if answer == "pass" else self._file_opinion(item, subject, words)
        result = subject if isinstance(subject, SurveyedRun) else subject[1]
        if answer == "pass":
            return f"Noted. {_STILL_BROKEN}" if result.violations else None
        faults = sorted(faults_of(result.violations))
        found = Defect(
            format=FORMAT,
            id=defect_id(result.skill, result.case if isinstance(result, CaseResult) else None, faults or words),
            skill=result.skill,
            status="registered",
            kind="skill",
            severity=severity_of(result.violations, severity_in(words)),
            source="review",
            violations=result.violations,
            description=words,
        )
        if isinstance(subject, SurveyedRun):
            transcript = _from_home(Path(subject.transcript).absolute())
            found = replace(found, source="survey", transcript=transcript, entry=subject.entry)
            return self._file(replace(found, conditions=text_digest(self.project, found)), words)
        case = subject[0]
        return self._file(replace(found, case=case.spec.name, conditions=conditions(self.project, case)), words)

    def _file_opinion(self, item: ReviewItem, result: JudgeResult, words: str) -> str:
        first = next((case.spec.name for case in self.project.cases([result.item])), None)
        found = Defect(
            format=FORMAT,
            id=defect_id(result.item, result.mode, result.case, item.promised),
            skill=result.item,
            status="registered",
            kind="skill",
            severity=severity_in(words) or "major",
            source="judge",
            description=f"{words} (the judge: {'; '.join(item.happened)})",
            case=result.case or first,
        )
        defect = self._log.register(replace(found, conditions=text_digest(self.project, found)), "filed in review")
        self._save(defect_item(self.project, defect), "describe")
        return f"Filed {defect.id}, as {defect.severity}."

    def _accept(self, defect: Defect) -> str:
        # No model can retest a hook case, and its snapshot is real evidence.
        is_hook = defect.skill.startswith(HOOK_PREFIX) and defect.skill in self.project.book.files
        if defect.violations and not (is_hook and assess(self.project, [defect.skill]).exit_code == ExitCode.OK):
            self._log.move(defect, None, "the maintainer accepts this behaviour", kind="contract")
            return f"{defect.id} is now of the class contract, and stays open. {_STILL_BROKEN}"
        self._log.move(defect, "completed", "the maintainer passed it in review", patch=None)
        return f"Closed {defect.id}."

    def _confirm(self, defect: Defect, words: str) -> str:
        kind = "skill" if defect.kind == "contract" else defect.kind
        severity = severity_of(defect.violations, severity_in(words) or defect.severity)
        self._log.move(defect, None, f"described in review: {words}", description=words, severity=severity, kind=kind)
        return f"Filed under {defect.id}, as {severity}."

    def _file(self, found: Defect, words: str) -> str:
        # A promoted case may already have its defect.
        same = (d for d in self._log.all() if d.is_open and d.case and (d.skill, d.case) == (found.skill, found.case))
        known = next((d for d in same if d.violations and faults_of(d.violations) == faults_of(found.violations)), None)
        defect = known or self._log.register(found, "filed in review")
        remark = f"Filed {defect.id}, as {defect.severity}."
        if (defect.description, defect.severity) != (words, found.severity):
            remark = self._confirm(defect, words)
        self._save(defect_item(self.project, defect), "describe")
        return remark

    def _save(self, item: ReviewItem, answer: Answer) -> None:
        self._saved.answers[item.key] = item.evidence, answer
        storage.write(self._path, self._saved)


def _shown(item: ReviewItem, place: str) -> str:
    lines = ["", f"[{place}] {item.title}"]
    for heading, said in (("Promised", item.promised), ("Happened", item.happened)):
        lines += [f"  {heading}:", *(f"    {line}" for line in said)]
    return "\n".join(map(one_line, lines))


def _from_home(path: Path) -> str:
    """The log is committed, and needn't name the user's home."""
    return f"~/{path.relative_to(Path.home()).as_posix()}" if path.is_relative_to(Path.home()) else str(path)


METHOD = (
    "the share of cases that pass on a model's recording, that you passed here, and whose skill has no "
    "unresolved defect. It counts evidence, and is not a probability"
)


class _Obstacle(NamedTuple):
    what: str
    remedy: str
    exit_code: ExitCode


def summarise(review: Review) -> tuple[str, ExitCode]:
    assessment = review.assessment
    left = unresolved(review.project, review.names)
    failed = [item for item in review.items if isinstance(item.subject, JudgeResult)]
    standing = [item for item in failed if review.answer_to(item) != "pass"]
    answers = Counter(review.answer_to(item) for item in review.items)
    cases = assessment.cases
    doubted = {item.case_id for item in review.items if review.answer_to(item) != "pass"}
    unjudged = Counter(item.is_news for item in review.items if review.answer_to(item) in (None, "skip"))
    troubled = {defect.skill for defect in left}
    passing = (case for case in cases if (case.verdict, case.source) == ("pass", "model"))
    sound = sum(case.id not in doubted and case.skill not in troubled for case in passing)
    obstacles = list(_obstacles(review.project, assessment, left, unjudged[True]))
    for item in standing:
        remedy = (
            f"mend the skill and judge it again, or overrule the judge in `{review.project.command('review')} --again`"
        )
        obstacles.append(_Obstacle(f"{item.title} stands", remedy, ExitCode.BROKEN))
    confidence = f"{sound * 100 // max(len(cases), 1)}% ({sound:,} of {len(cases):,}). Method: {METHOD}"
    if not answers["pass"] + answers["describe"]:
        confidence = f"not measured, as {'you have judged nothing' if review.items else 'there is nothing to show'}"
    going_on = f"go on with `{review.project.command('review')}`, or " * bool(unjudged[False])
    lines = [
        f"Coverage: {answers['pass'] + answers['describe']:,} of {plural(len(review.items), 'item')} judged "
        f"({answers['pass']} passed, {answers['describe']} described, {answers['skip']} skipped). "
        f"{assessment.counts['pass'] + assessment.counts['fail']:,} of {plural(len(cases), 'case')} with conclusive "
        f"evidence{f', {assessment.scripted:,} scripted' if assessment.scripted else ''}.",
        f"Confidence: {confidence}.",
        f"Gate: NOT READY: {'; '.join(obstacle.what for obstacle in obstacles)}."
        if obstacles
        else _ready(assessment, left, unjudged[False], len(failed)),
        f"Next: {obstacles[0].remedy if obstacles else going_on + 'commit the snapshots and the defect log'}.",
    ]
    return "\n".join(map(one_line, lines)), min((obstacle.exit_code for obstacle in obstacles), default=ExitCode.OK)


def _ready(assessment: Assessment, left: list[Defect], unseen: int, overruled: int) -> str:
    scripted, exempt = assessment.scripted, len(assessment.exempt)
    caveats = [f"a script stood in for the model in {plural(scripted, 'case')}"] * bool(scripted)
    caveats += [f"nothing is known of {plural(exempt, 'exempt skill')}"] * bool(exempt)
    caveats += [f"it leaves {plural(len(left), 'defect')} open or quarantined"] * bool(left)
    caveats += [f"you overruled {plural(overruled, 'FAIL')} of the judge"] * bool(overruled)
    caveats += [f"nobody has judged {plural(unseen, 'expected outcome')}"] * bool(unseen)
    return f"Gate: READY{', but ' * bool(caveats)}{', and '.join(caveats)}."


def _obstacles(project: Project, assessment: Assessment, left: list[Defect], unjudged: int) -> Iterator[_Obstacle]:
    command, broken, unproven = project.command, ExitCode.BROKEN, ExitCode.UNPROVEN
    if unjudged:
        yield _Obstacle(f"{plural(unjudged, 'item')} not judged", f"go on with `{command('review')}`", unproven)
    for defect in left:
        retest = f"`{command('defects')} --retest {defect.id}`"
        if defect.status == "completed":
            remedy = f"apply {defect.patch} or, if you mended it another way, run {retest}"
            yield _Obstacle(f"the fix of {defect.id} isn't applied", remedy, broken)
        elif defect.status == "quarantined":
            if defect.severity == "blocker":
                yield _Obstacle(f"{defect.id} is a quarantined blocker", f"repair it, then run {retest}", broken)
        elif defect.violations or defect.severity in ("blocker", "major"):
            by_hand = f"correct the case or its `may`, then run {retest}"
            remedy = f"run `{command('fix')}`" if defect.kind in ("skill", "flaky") else by_hand
            remedy = remedy if case_of(project, defect) else why_no_case(defect)
            yield _Obstacle(f"{defect.id} is open", remedy, broken)
    if failing := assessment.counts["fail"]:
        yield _Obstacle(f"a contract is broken in {plural(failing, 'case')}", f"see `{command('assert')}`", broken)
    elif assessment.exit_code:
        yield _Obstacle("evidence is missing, stale or inconclusive", f"see `{command('assert')}`", unproven)
