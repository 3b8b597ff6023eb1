"""SARIF 2.1.0, for code scanning."""

import os
from importlib.metadata import version
from urllib.parse import quote

from harness.console.text import printable
from harness.formats.annotations import in_workspace
from harness.jsontext import as_json
from harness.lint.catalogue import Rule, all_rules
from harness.lint.findings import WHOLE_RUN, CheckResult, Finding, Severity

SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_LEVELS = {Severity.ERROR: "error", Severity.WARNING: "warning", Severity.NOTICE: "note"}


def render(result: CheckResult) -> str:
    rules = all_rules()
    indexes = {rule.name: index for index, rule in enumerate(rules)}
    proved_nothing = any(found.path == WHOLE_RUN and found.severity is Severity.ERROR for found in result.findings)
    driver = {"name": "skill-harness", "version": version("skill-harness"), "rules": list(map(_rule, rules))}
    run = {
        "tool": {"driver": driver},
        "invocations": [{"executionSuccessful": not proved_nothing}],
        "results": [_result(finding, indexes.get(finding.rule, -1), result) for finding in result.findings],
        "properties": {"checked": result.checked},
    }
    return as_json({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]})


def _rule(rule: Rule) -> dict[str, object]:
    explanation = _literal(rule.explanation)
    return {
        "id": rule.name,
        "shortDescription": {"text": _literal(rule.summary)},
        "fullDescription": {"text": " ".join(" ".join(explanation.split("\n\n")[:2]).split())},
        "help": {"text": explanation, "markdown": explanation},
        "defaultConfiguration": {"level": _LEVELS[rule.severity]},
        "properties": {"layer": rule.layer},
    }


def _result(finding: Finding, rule_index: int, result: CheckResult) -> dict[str, object]:
    uri = quote(os.fsencode(in_workspace(result.root, finding.path)))
    # Even a plain message can hold a link, and a toolkit's text must not become one.
    message = _literal(printable(f"{finding.message} {finding.help}")).replace("](", "] (")
    return {
        "ruleId": finding.rule,
        "ruleIndex": rule_index,
        "level": _LEVELS[finding.severity],
        "message": {"text": message},
        "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": finding.line}}}],
    }


def _literal(text: str) -> str:
    """Single braces mark a placeholder (section 3.11.5 of the specification)."""
    return text.replace("{", "{{").replace("}", "}}")
