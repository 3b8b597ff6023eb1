"""For programs."""

import json

from harness.rules.findings import CheckResult

_FIELDS = ("rule", "layer", "severity", "path", "line", "message", "help")


def render(result: CheckResult) -> str:
    findings = [{name: getattr(finding, name) for name in _FIELDS} for finding in result.findings]
    return json.dumps({"checked": result.checked, "left_out": result.left_out, "findings": findings}, indent=2)
