"""For a pull request or a job summary."""

from collections.abc import Iterator

from harness.formats.case_words import details, qualifiers, stray_details, summary
from harness.formats.escaping import block, cell, code
from harness.verify.results import Assessment, CaseResult

MAX_BYTES = 1_000_000  # GitHub drops the whole of a step's summary if it is over 1 MiB


def render(assessment: Assessment) -> str:
    parts, room = [f"## Skill contracts\n\n{summary(assessment)}"], MAX_BYTES
    for part in _parts(assessment):
        if (room := room - len(part.encode()) - 1) < 0:
            parts.append("\nThe rest doesn't fit in a job summary. `--format text` lists it all.")
            break
        parts.append(part)
    return "\n".join(parts)


def _fits_a_row(case: CaseResult) -> bool:
    """The YAML of a gap needs its lines."""
    return case.verdict == "pass" and not case.gaps


def _parts(assessment: Assessment) -> Iterator[str]:
    """The gravest first. The report can end after any of them."""
    for case in sorted(assessment.cases, key=lambda case: case.verdict != "fail"):
        if not _fits_a_row(case):
            lines = [*filter(None, [qualifiers(case)]), *details(case)]
            yield f"\n### {code(case.id)}: {case.verdict}\n\n{block(lines)}"
    for stray in assessment.strays:
        yield f"\n### {code(stray.path)}: stray\n\n{block(stray_details(stray))}"
    if passed := [case for case in assessment.cases if _fits_a_row(case)]:
        yield "\n### Passed\n\n| Case | Evidence |\n|---|---|"
    for case in passed:
        yield f"| {cell(code(case.id))} | {cell(code('; '.join(filter(None, [qualifiers(case), *details(case)]))))} |"
