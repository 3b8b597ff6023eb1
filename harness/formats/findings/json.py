"""For programs."""

from harness.jsontext import as_json
from harness.lint.findings import CheckResult

_FIELDS = ("rule", "layer", "severity", "path", "line", "message", "help")


def render(result: CheckResult) -> str:
    findings = [{name: getattr(finding, name) for name in _FIELDS} for finding in result.findings]
    report: dict[str, object] = {"checked": result.checked, "left_out": result.left_out}
    if result.turned_off:
        report["turned_off"] = result.turned_off
    if result.suppressed:
        report["suppressed"] = result.suppressed
    if result.verdicts is not None:
        skills = [verdict._asdict() for verdict in result.verdicts]
        report["studio"] = {"checked": result.fully_assessed, "of": len(skills), "skills": skills}
    if result.baselined or result.fixed:
        report["baseline"] = {"accepted": result.baselined, "fixed": result.fixed}
    return as_json(report | {"findings": findings})
