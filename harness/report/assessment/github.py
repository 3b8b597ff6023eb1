"""Annotations for GitHub Actions."""

from harness.report.annotations import annotation, in_workspace
from harness.report.case_words import details, qualifiers, summary
from harness.verdicts.model import Assessment


def render(assessment: Assessment) -> str:
    lines = []
    for case in assessment.cases:
        if case.verdict != "pass" or case.blocked:
            message = "\n".join(filter(None, [qualifiers(case), *details(case)]))
            level, file = "notice" if case.verdict == "pass" else "error", in_workspace(assessment.root, case.path)
            lines.append(annotation(level, message, file=file, line=1, title=f"{case.id}: {case.verdict}"))
    for stray in assessment.strays:
        message = f"{stray.message}\nRun: {stray.next}" if stray.next else stray.message
        lines.append(annotation("error", message, file=in_workspace(assessment.root, stray.path), title="Stray file"))
    return "\n".join([*lines, annotation("notice" if assessment.cases else "error", summary(assessment))])
