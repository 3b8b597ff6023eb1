"""For a pull request or a job summary."""

from harness.report.case_words import details, qualifiers, summary
from harness.report.markdown import block, cell, code
from harness.verdicts.model import Assessment


def render(assessment: Assessment) -> str:
    parts = ["## Skill contracts", summary(assessment)]
    for case in sorted(assessment.cases, key=lambda case: case.verdict != "fail"):
        if case.verdict != "pass":
            parts += [
                f"### {code(case.id)}: {case.verdict}",
                block([*filter(None, [qualifiers(case)]), *details(case)]),
            ]
    for stray in assessment.strays:
        parts += [
            f"### {code(stray.path)}: stray",
            block([stray.message, *([f"Run: {stray.next}"] if stray.next else [])]),
        ]
    rows = [
        f"| {cell(code(case.id))} | {cell(code('; '.join(filter(None, [qualifiers(case), *details(case)]))))} |"
        for case in assessment.cases
        if case.verdict == "pass"
    ]
    if rows:
        parts += ["### Passed", "\n".join(["| Case | Evidence |", "|---|---|", *rows])]
    return "\n\n".join(parts)
