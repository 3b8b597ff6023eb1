"""Gathers the answers about one item into a judgement, whoever gave them."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from msgspec.structs import replace

from harness.evidence.judgements import FORMAT, NOT_ASSESSED, Judgement, Ruling, write_judgement
from harness.grade.judging.model import Criterion, Rejection, verify
from harness.grade.judging.plan import PlannedItem
from harness.grade.judging.results import JudgeResult, result_of


@dataclass
class Judged:
    results: dict[str, JudgeResult] = field(default_factory=dict)
    """By the path of their judgement."""
    stored_paths: list[str] = field(default_factory=list)
    fell_short: list[str] = field(default_factory=list)
    """The items with a question that got no usable answer this time."""
    cost_usd: float = 0.0
    refusal: str | None = None
    out_of_budget: bool = False

    def result_for(self, planned: JudgeResult) -> JudgeResult:
        return replace(self.results.get(planned.path or "", planned), trial=planned.trial)


class Answers:
    """One item's answers, as they come in."""

    def __init__(self, item: PlannedItem) -> None:
        self._item = item
        self.answers: dict[tuple[str, int], Ruling] = {}
        self.models: set[str] = set()
        self.faults: dict[tuple[str, int], str] = {}

    def take(self, text: str, vote: int, questions: list[Criterion]) -> dict[str, str]:
        """Keeps the answers that pass our checks, and gives the flaw of each other one."""
        checked = verify(text, self._item.assignment, questions, vote)
        self.answers |= {(id_, vote): found for id_, found in checked.items() if isinstance(found, Ruling)}
        return {id_: flaw for id_, flaw in checked.items() if isinstance(flaw, Rejection)}

    def conclude(self, root: Path, judged: Judged) -> JudgeResult:
        """Stores the answers that came, if any did."""
        assignment, judgement = self._item.assignment, self._judgement()
        if self.answers:
            write_judgement(root, assignment.path, judgement)
            judged.stored_paths.append(assignment.path)
        if self.faults:
            judged.fell_short.append(self._item.label)
        judged.results[assignment.path] = result_of(assignment, judgement)
        return judged.results[assignment.path]

    def _judgement(self) -> Judgement:
        """A fault never replaces an answer that was paid for."""
        assignment, earlier = self._item.assignment, self._item.earlier
        kept = {(a.id, a.vote): a for a in earlier.answers if not a.fault} if earlier else {}
        models = self.models | set(earlier.models if earlier and kept.keys() - self.answers.keys() else ())
        known = kept | self.answers
        places = ((question.id, vote) for question in assignment.questions for vote in range(1, assignment.votes + 1))
        return Judgement(
            format=FORMAT,
            item=assignment.component.key,
            mode=assignment.mode,
            date=earlier.date if earlier and not self.answers else datetime.now(UTC).date().isoformat(),
            models=tuple(sorted(models)),
            inputs=assignment.inputs,
            questions={question.id: question.text for question in assignment.questions},
            answers=tuple(known.get(place) or self._fault(*place) for place in places),
        )

    def _fault(self, id_: str, vote: int) -> Ruling:
        cause = self.faults.get((id_, vote), "the command was interrupted")
        return Ruling(id_, NOT_ASSESSED, cause, vote=vote, fault=True)
