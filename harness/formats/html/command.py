"""What `harness report` does."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import chdir
from pathlib import Path

from harness.errors import HarnessError
from harness.formats.case_words import summary
from harness.formats.html.cases import CaseView, case_view
from harness.formats.html.html import fill
from harness.formats.html.matrix import STATES, WORST_FIRST, Row
from harness.formats.html.scores import stored_scores
from harness.formats.html.spawns import spawn_tree
from harness.toolkit.discovery import load_toolkit
from harness.verify.assessor import Assessor
from harness.verify.contracts import all_contracts
from harness.verify.results import Assessment

MAX_CALLS_AT_LOAD = 1_000


def write_report(root: Path, output: Path, names: Sequence[str] | None = None) -> str:
    """Gives the summary of the verdicts."""
    if output.is_file() and output.stat().st_size and output.suffix.lower() not in (".html", ".htm"):
        raise HarnessError(f"{output} exists, and is no .html file. Give --output another name.")
    assessor = Assessor(load_toolkit(root))
    if not assessor.toolkit.components:
        raise HarnessError(f"{assessor.toolkit.root} has no skill, agent or command. Give the root of a toolkit.")
    # The page is read on other machines, so its commands must not hold this one's paths.
    with chdir(assessor.toolkit.root):
        assessment = assessor.assess(names)
    page = _page(assessor, assessment, names)
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        output.write_bytes(page.encode())
    except OSError as error:
        raise HarnessError(f"couldn't write {output}: {error.strerror}. Give --output another place.") from error
    return summary(assessment)


def _page(assessor: Assessor, assessment: Assessment, names: Sequence[str] | None) -> str:
    rows = _rows(assessor, assessment)
    cases = [case for row in rows for case in row.cases]
    trees = [spawn_tree(row, assessor.graph.named_agents(row.component)) for row in rows]
    counts = Counter[str](case.result.verdict for case in cases) + Counter(exempt=len(assessment.exempt))
    return fill(
        name=assessor.toolkit.root.name,
        only=names or (),
        assessment=assessment,
        counts={verdict: counts[verdict] for verdict in WORST_FIRST if counts[verdict]},
        contracts=all_contracts(),
        is_large=sum(len(trial.run.tape.calls) for case in cases for trial in case.trials) > MAX_CALLS_AT_LOAD,
        states=STATES,
        scores=stored_scores(assessor.toolkit.root, {c.key for c in assessor.toolkit.select(names)} if names else None),
        rows=rows,
        trees=[tree for tree in trees if tree.agents],
        cases=sorted(cases, key=lambda case: WORST_FIRST.index(case.result.verdict)),
    )


def _rows(assessor: Assessor, assessment: Assessment) -> list[Row]:
    """What needs attention comes first."""
    results = {result.id: result for result in assessment.cases}
    judged = {result.skill for result in assessment.cases}
    components = [c for c in assessor.toolkit.components if c.key in judged or c.key in assessment.exempt]
    views: dict[str, list[CaseView]] = defaultdict(list)
    for case in assessor.book.cases(component for component in components if component.key in judged):
        views[case.component.key].append(case_view(assessor, case, results[case.id]))
    rows = (Row(component, assessor.classes.name_of(component), views[component.key]) for component in components)
    return sorted(rows, key=lambda row: (WORST_FIRST.index(row.verdicts[0]), row.component.key))
