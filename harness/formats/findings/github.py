"""Annotations for GitHub Actions."""

from harness.formats.escaping import annotation, in_workspace
from harness.formats.findings.text import summary
from harness.lint.findings import WHOLE_RUN, CheckResult, Finding


def render(result: CheckResult) -> str:
    return "\n".join([*(_annotation(finding, result) for finding in result.findings), summary(result)])


def _annotation(finding: Finding, result: CheckResult) -> str:
    message = f"{finding.message}\n{finding.help}"
    if finding.path == WHOLE_RUN:
        return annotation(finding.severity, f"{message}\n[{finding.rule}]", title=finding.rule)
    path = in_workspace(result.root, finding.path)
    message += f"\n[{finding.rule}] {path}:{finding.line}"
    return annotation(finding.severity, message, file=path, line=finding.line, title=finding.rule)
