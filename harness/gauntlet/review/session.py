"""Goes through the items. Each answer is saved at once, so a review resumes wherever it stopped."""

from collections.abc import Callable, Sequence
from typing import Literal

from msgspec import Struct, field

from harness.changes.model import CaseChange
from harness.console.text import one_line, plural, printable
from harness.gauntlet.defects.log import DefectLog
from harness.gauntlet.defects.model import SEVERITIES, Defect, defect_id, severity_of
from harness.gauntlet.outcome import conditions
from harness.gauntlet.review.items import Item, defect_item, snapshot_items
from harness.gauntlet.review.replies import severity_in, verb_of
from harness.gauntlet.state import FORMAT, local_folder, read_state, write_state
from harness.toolkit.casebook import Case
from harness.verify.assessor import Assessor
from harness.verify.results import CaseResult

Answer = Literal["pass", "skip", "describe"]
PROMPT = "pass (this is acceptable), skip, quit, or say what is wrong > "
_STILL_BROKEN = "The contract is still broken: fix the skill, or allow this under `may`."


class _Answers(Struct):
    format: int
    answers: dict[str, tuple[str, Answer]] = field(default_factory=dict)
    """For each item, the digest of what was shown, and the answer."""


class Review:
    def __init__(self, assessor: Assessor, changes: Sequence[CaseChange], names: Sequence[str] | None = None) -> None:
        self.assessor, self.names, self._log = assessor, names, DefectLog(assessor.toolkit.root)
        self._path = local_folder(assessor.toolkit.root, "review") / "answers.json"
        remedy = "Remove it to review from the start. The defects are kept elsewhere."
        self._saved = read_state(self._path, _Answers, remedy) or _Answers(FORMAT)
        waiting = sorted((d for d in self.defects() if d.is_open), key=lambda d: SEVERITIES.index(d.severity))
        self.items = [*snapshot_items(assessor, changes), *(defect_item(assessor, defect) for defect in waiting)]

    def defects(self) -> list[Defect]:
        return self._log.of_skills(self.assessor.toolkit, self.names)

    def answer_to(self, item: Item) -> Answer | None:
        evidence, answer = self._saved.answers.get(item.key, ("", None))
        return answer if evidence == item.evidence else None

    def converse(self, ask: Callable[[str], str | None], tell: Callable[[str], None], *, again: bool = False) -> None:
        """`ask` gives None once the maintainer has left. What was skipped comes back when all else is answered."""
        waiting = [item for item in self.items if again or self.answer_to(item) is None]
        waiting = waiting or [item for item in self.items if self.answer_to(item) == "skip"]
        if waiting and (done := len(self.items) - len(waiting)):
            tell(f"Resuming: {done:,} of {plural(len(self.items), 'item')} answered.")
        for item in waiting:
            if self.answer_to(item) == "describe" and not again:
                continue  # its snapshot, a moment ago
            tell(_shown(item, f"{self.items.index(item) + 1}/{len(self.items)}"))
            typed: str | None = ""
            while typed is not None and not typed.strip():
                typed = ask(PROMPT)
            if typed is None or (verb := verb_of(typed)) == "quit":
                return
            remark = self._act(item, verb, printable(typed.strip()))
            self._save(item, verb)
            if remark:
                tell(one_line(remark))

    def _act(self, item: Item, answer: Answer, words: str) -> str | None:
        if answer == "skip":
            return None
        if isinstance(item.subject, Defect):
            return self._accept(item.subject) if answer == "pass" else self._confirm(item.subject, words)
        case, result = item.subject
        if answer == "pass":
            return f"Noted. {_STILL_BROKEN}" if result.violations else None
        return self._file(case, result, words)

    def _accept(self, defect: Defect) -> str:
        if defect.violations:
            self._log.move(defect, None, "the maintainer accepts this behaviour", kind="contract")
            return f"{defect.id} is now of the class contract, and stays open. {_STILL_BROKEN}"
        self._log.move(defect, "completed", "the maintainer passed it in review", patch=None)
        return f"Closed {defect.id}."

    def _confirm(self, defect: Defect, words: str) -> str:
        kind = "skill" if defect.kind == "contract" else defect.kind
        severity = severity_of(defect.violations, severity_in(words) or defect.severity)
        self._log.move(defect, None, f"described in review: {words}", description=words, severity=severity, kind=kind)
        return f"Filed under {defect.id}, as {severity}."

    def _file(self, case: Case, result: CaseResult, words: str) -> str:
        contracts = sorted({breach.contract for breach in result.violations})
        found = Defect(
            format=FORMAT,
            id=defect_id(result.skill, result.case, contracts or words),
            skill=result.skill,
            status="registered",
            kind="skill",
            severity=severity_of(result.violations, severity_in(words)),
            source="review",
            violations=result.violations,
            description=words,
            case=result.case,
            conditions=conditions(self.assessor, case),
        )
        # A promoted case may already have its defect.
        same = (d for d in self._log.all() if d.is_open and (d.skill, d.case) == (found.skill, found.case))
        known = next((defect for defect in same if contracts and defect.contracts == contracts), None)
        defect = known or self._log.register(found, "filed in review")
        remark = f"Filed {defect.id}, as {defect.severity}."
        if (defect.description, defect.severity) != (words, found.severity):
            remark = self._confirm(defect, words)
        self._save(defect_item(self.assessor, defect), "describe")
        return remark

    def _save(self, item: Item, answer: Answer) -> None:
        self._saved.answers[item.key] = item.evidence, answer
        write_state(self._path, self._saved)


def _shown(item: Item, place: str) -> str:
    lines = ["", f"[{place}] {item.title}"]
    for heading, said in (("Promised", item.promised), ("Happened", item.happened)):
        lines += [f"  {heading}:", *(f"    {line}" for line in said)]
    return "\n".join(map(one_line, lines))
