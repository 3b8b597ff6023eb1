"""For a terminal. Failures come last, next to the summary."""

from harness.console import one_line, style
from harness.formats.case_words import details, qualifiers, summary
from harness.verify.results import Assessment, CaseResult

_COLOURS = {"pass": "green", "missing": "yellow", "stale": "yellow", "inconclusive": "yellow", "fail": "red"}


def render(assessment: Assessment) -> str:
    cases = sorted(assessment.cases, key=lambda case: list(_COLOURS).index(case.verdict))
    lines = [line for case in cases for line in _block(case)]
    for stray in assessment.strays:
        lines.append(f"{style('STRAY', fg='yellow', bold=True)} {one_line(f'{stray.path}: {stray.message}')}")
        lines += [f"    Run: {one_line(stray.next)}"] if stray.next else []
    return "\n".join([*lines, "", style(summary(assessment), bold=True)]).lstrip("\n")


def _block(case: CaseResult) -> list[str]:
    verdict = style(case.verdict.upper(), fg=_COLOURS[case.verdict], bold=True)
    evidence = f" ({text})" if (text := qualifiers(case)) else ""
    return [f"{verdict} {one_line(case.id + evidence)}", *(f"    {one_line(line)}" for line in details(case))]
