"""Goes through the items. Each answer is saved at once, so a review resumes wherever it stopped."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal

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
    defect_id,
    severity_of,
    text_digest,
)
from harness.gauntlet.outcome import conditions, faults_of
from harness.grade.judging.results import JudgeResult
from harness.review.typed import severity_in, verb_of
from harness.spec.cases import HOOK_PREFIX
from harness.storage import STATE_FOLDER, local_folder
from harness.survey.results import SurveyedRun
from harness.verify.assess import assess
from harness.verify.project import Project
from harness.verify.results import Assessment, CaseResult

Answer = Literal["pass", "skip", "describe"]
Ask = Callable[[str], str | None]
"""Gives None once the maintainer has left."""
Tell = Callable[[str], None]
PROMPT = "pass (this is acceptable), skip, quit, or say what is wrong > "
_FOLDER = "review"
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
        self._path = project.toolkit.root / STATE_FOLDER / _FOLDER / "answers.json"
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
            return self._accept(subject) if answer == "pass" else self._confirm(subject, words, severity_in(words))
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
        return self._file(replace(found, conditions=text_digest(self.project, found)), words)

    def _accept(self, defect: Defect) -> str:
        # No model can retest a hook case, and its snapshot is real evidence.
        is_hook = defect.skill.startswith(HOOK_PREFIX) and defect.skill in self.project.book.files
        if defect.violations and not (is_hook and assess(self.project, [defect.skill]).exit_code == ExitCode.OK):
            self._log.move(defect, None, "the maintainer accepts this behaviour", kind="contract")
            return f"{defect.id} is now of the class contract, and stays open. {_STILL_BROKEN}"
        self._log.move(defect, "completed", "the maintainer passed it in review", patch=None)
        return f"Closed {defect.id}."

    def _confirm(self, defect: Defect, words: str, said: Severity | None) -> str:
        kind = "skill" if defect.kind == "contract" else defect.kind
        severity = severity_of(defect.violations, said or defect.severity)
        self._log.move(defect, None, f"described in review: {words}", description=words, severity=severity, kind=kind)
        return f"Filed under {defect.id}, as {severity}."

    def _file(self, found: Defect, words: str) -> str:
        # A promoted case may already have its defect.
        same = (d for d in self._log.all() if d.is_open and d.case and (d.skill, d.case) == (found.skill, found.case))
        known = next((d for d in same if d.violations and faults_of(d.violations) == faults_of(found.violations)), None)
        defect = known or self._log.register(found, "filed in review")
        remark = f"Filed {defect.id}, as {defect.severity}."
        if found.description and (defect.description, defect.severity) != (found.description, found.severity):
            remark = self._confirm(defect, found.description, severity_in(words))
        self._save(defect_item(self.project, defect), "describe")
        return remark

    def _save(self, item: ReviewItem, answer: Answer) -> None:
        self._saved.answers[item.key] = item.evidence, answer
        local_folder(self.project.toolkit.root, _FOLDER)
        storage.write(self._path, self._saved)


def _shown(item: ReviewItem, place: str) -> str:
    lines = ["", f"[{place}] {item.title}"]
    for heading, said in (("Promised", item.promised), ("Happened", item.happened)):
        lines += [f"  {heading}:", *(f"    {line}" for line in said)]
    return "\n".join(map(one_line, lines))


def _from_home(path: Path) -> str:
    """The log is committed, and needn't name the user's home."""
    return f"~/{path.relative_to(Path.home()).as_posix()}" if path.is_relative_to(Path.home()) else str(path)
