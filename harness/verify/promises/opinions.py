"""What a model made of a run's `judged` promises, as `harness judge` stored it."""

from collections.abc import Sequence
from pathlib import Path

from harness.evidence.codec import Damaged
from harness.evidence.judgements import Ruling, question_id, read_judgement
from harness.evidence.opinions import TAPE, opinion_path, tape_digest
from harness.evidence.snapshot import Run
from harness.toolkit.casebook import Case
from harness.verify.contracts.base import Opinion


def stored_opinions(root: Path, case: Case, run: Run, statements: Sequence[str]) -> dict[str, Opinion]:
    try:
        judgement = read_judgement(root, opinion_path(case, run), case.component.key, "promises")
    except Damaged as damage:
        return dict.fromkeys(statements, Opinion(None, str(damage)))
    if judgement is None or judgement.inputs.get(TAPE) != tape_digest(case, run):
        return {}
    rulings = {ruling.id: ruling for ruling in judgement.answers if not ruling.fault}
    return {text: _opinion(ruling) for text in statements if (ruling := rulings.get(question_id(text)))}


def _opinion(ruling: Ruling) -> Opinion:
    if ruling.citation is None:
        return Opinion(None, f"the judge couldn't tell from the tape: {ruling.reason}")
    return Opinion(ruling.verdict == "PASS", f'{ruling.reason} The tape says: "{ruling.citation.quote}"')
