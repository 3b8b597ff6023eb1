"""What there is to review."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from harness.changes.base import find_base
from harness.changes.comparison import compare
from harness.changes.model import CaseChange
from harness.errors import HarnessError
from harness.gauntlet.defects.model import Defect, case_of
from harness.gauntlet.defects.words import breach_lines, evidence, headline
from harness.gauntlet.state import digest
from harness.jsontext import inline_json
from harness.spec.cases import Expect
from harness.toolkit.casebook import Case
from harness.verify.assessor import Assessor
from harness.verify.promises.words import sentence
from harness.verify.results import CaseResult


@dataclass(frozen=True)
class Item:
    key: str
    evidence: str
    """A digest. An answer lapses when it changes."""
    title: str
    promised: tuple[str, ...]
    happened: tuple[str, ...]
    subject: Defect | tuple[Case, CaseResult]


def changes_since(
    assessor: Assessor, base: str | None, names: Sequence[str] | None, warn: Callable[[str], None]
) -> Sequence[CaseChange]:
    """Defects can be reviewed with no git repository, so only a base that was asked for has to exist."""
    root = assessor.toolkit.root
    if base is None:
        try:
            find_base(root, "HEAD")
        except HarnessError:
            warn("There is no commit to compare the snapshots with, so only defects are reviewed.")
            return ()
    return compare(root, base or "HEAD", names).cases


def snapshot_items(assessor: Assessor, changes: Sequence[CaseChange]) -> Iterator[Item]:
    """A case with no fresh recording has nothing to show. The summary counts it as unproven."""
    for change in changes:
        cases = assessor.book.cases(assessor.book.select([change.skill]))
        case = next(case for case in cases if case.spec.name == change.case)
        result = assessor.assess_case(case)
        if not result.trials.total or not (recording := assessor.store.read(case.id)):
            continue
        facts = [(run.outcome, run.effects) for run in recording.runs], recording.inputs, result.verdict
        happened = [f"it {phrase}" for phrase in change.behaviour]
        happened += breach_lines(result.violations) if result.violations else filter(None, [change.why])
        happened += [f"its last reply: {_shortened(reply)}" for reply in recording.runs[-1].tape.replies[-1:]]
        source = ", scripted" if result.source == "script" else ""
        title = f"the snapshot {case.id} (was {change.before}, now {change.after}{source})"
        yield Item(case.id, digest(facts), title, tuple(_promises(assessor, case)), tuple(happened), (case, result))


def defect_item(assessor: Assessor, defect: Defect) -> Item:
    case = case_of(assessor, defect)
    title = f"{headline(defect)} (class {defect.kind}; {defect.severity}; {defect.status})"
    promised = tuple(_promises(assessor, case)) if case else ("its skill or case is gone",)
    asked = [f"it was asked: {case.spec.prompt}"] if case and case.spec.prompt else []
    reopenings = sum(event.status == "completed" for event in defect.history)
    facts = digest(defect.conditions, defect.contracts, reopenings)
    return Item(defect.id, facts, title, promised, (*asked, *evidence(defect)), defect)


def _promises(assessor: Assessor, case: Case) -> Iterator[str]:
    if case.is_hook:
        yield f"to block {inline_json(case.spec.blocks)}, and to allow {inline_json(case.spec.allows)}"
        return
    if description := case.component.frontmatter.get("description"):
        yield _shortened(str(description))
    allowed = {key: value for key, value in assessor.allowances(case).given().items() if value is not False}
    terms = f"only this: {inline_json(allowed)}" if allowed else "nothing but read and reply"
    yield f"its class is {assessor.classes.name_of(case.component) or 'not set'}, and here it may do {terms}"
    yield from (f"it promises {sentence(promise)}" for promise in assessor.promises(case))
    if case.spec.expect != Expect():
        yield f"the case expects {inline_json(case.spec.expect)}"


def _shortened(text: str, limit: int = 400) -> str:
    words = " ".join(text.split())
    return words if len(words) <= limit else f"{words[:limit]}…"
