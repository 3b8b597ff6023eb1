"""Annotations for GitHub Actions. GitHub shows only ten of each level for a step, so the log has them all."""

from harness.report.annotations import annotation, in_workspace
from harness.report.findings.text import summary
from harness.rules.findings import WHOLE_RUN, CheckResult, Finding


def render(result: CheckResult) -> str:
    return "\n".join([*(_annotation(finding, result) for finding in result.findings), summary(result)])


def _annotation(finding: Finding, result: CheckResult) -> str:
    path = in_workspace(result.root, finding.path)
    place = {} if finding.path == WHOLE_RUN else {"file": path, "line": finding.line}
    return annotation(finding.severity, f"{finding.message}\n{finding.help}", **place, title=finding.rule)
