"""Annotations for GitHub Actions. Broken contracts come first, as only the first ten errors are shown."""

from harness.formats.case_words import details, qualifiers, stray_details, summary
from harness.formats.escaping import annotation, in_workspace
from harness.verify.results import Assessment


def render(assessment: Assessment) -> str:
    lines = []
    for case in sorted(assessment.cases, key=lambda case: case.verdict != "fail"):
        if case.verdict != "pass" or case.blocked or case.gaps or case.unused_replies:
            title = f"{case.id}: {case.verdict}"
            message = "\n".join([f"{title} ({text})" if (text := qualifiers(case)) else title, *details(case)])
            level, file = "notice" if case.verdict == "pass" else "error", in_workspace(assessment.root, case.path)
            lines.append(annotation(level, message, file=file, line=1, title=title))
    for stray in assessment.strays:
        message = f"{stray.path}: " + "\n".join(stray_details(stray))
        lines.append(annotation("error", message, file=in_workspace(assessment.root, stray.path), title="Stray file"))
    level = "notice" if assessment.cases else "warning" if assessment.may_be_empty else "error"
    return "\n".join([*lines, annotation(level, summary(assessment))])
