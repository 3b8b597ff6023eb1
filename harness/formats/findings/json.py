"""For programs."""

from harness.jsontext import as_json
from harness.lint.findings import CheckResult, Finding

_KIND = ("rule", "layer", "severity")
_PLACE = ("path", "line", "message", "help", "column", "end_line", "end_column")


def render(result: CheckResult) -> str:
    findings = [_finding(places) for places in result.by_cause]
    report: dict[str, object] = {"checked": result.checked, "left_out": result.left_out}
    if result.also_checked:
        report["also_checked"] = result.also_checked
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


def _finding(places: list[Finding]) -> dict[str, object]:
    """It has the keys of its first place."""
    finding = {name: getattr(places[0], name) for name in _KIND} | _place(places[0])
    return finding | {"places": list(map(_place, places))} if len(places) > 1 else finding


def _place(finding: Finding) -> dict[str, object]:
    place = {name: getattr(finding, name) for name in _PLACE}
    return place | {"edits": [edit._asdict() for edit in finding.edits]} if finding.edits else place
