"""SARIF 2.1.0, for code scanning."""

import os
from urllib.parse import quote

from harness.console import as_json, printable
from harness.formats.escaping import in_workspace
from harness.lint.catalogue import Rule, all_rules
from harness.lint.findings import WHOLE_RUN, CheckResult, Edit, Finding, Severity

SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_LEVELS = {Severity.ERROR: "error", Severity.WARNING: "warning", Severity.NOTICE: "note"}


def render(result: CheckResult) -> str:
    from importlib.metadata import version  # slow to import, and `check` loads this module for every format

    rules = all_rules()
    indexes = {rule.name: index for index, rule in enumerate(rules)}
    proved_nothing = any(found.path == WHOLE_RUN and found.severity is Severity.ERROR for found in result.findings)
    driver = {"name": "skill-harness", "version": version("skill-harness"), "rules": list(map(_rule, rules))}
    run = {
        "tool": {"driver": driver},
        "invocations": [{"executionSuccessful": not proved_nothing}],
        "columnKind": "unicodeCodePoints",
        "results": [_result(places, indexes.get(places[0].rule, -1), result) for places in result.by_cause],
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


def _result(places: list[Finding], rule_index: int, result: CheckResult) -> dict[str, object]:
    first, *others = places
    entry: dict[str, object] = {
        "ruleId": first.rule,
        "ruleIndex": rule_index,
        "level": _LEVELS[first.severity],
        "message": _message(f"{first.message} {first.help}"),
        "locations": [_location(first, result)],
    }
    if others:
        entry["relatedLocations"] = [
            {"id": number, "message": _message(other.message), **_location(other, result)}
            for number, other in enumerate(others, 1)
        ]
    if changes := _changes(places, result):
        entry["fixes"] = [{"description": _message(first.help), "artifactChanges": changes}]
    return entry


def _message(text: str) -> dict[str, str]:
    """Even a plain message can hold a link, and a toolkit's text must not become one."""
    return {"text": _literal(printable(text)).replace("](", "] (")}


def _location(finding: Finding, result: CheckResult) -> dict[str, object]:
    region = _region(finding.line, finding.column, finding.end_line, finding.end_column)
    return {"physicalLocation": {"artifactLocation": {"uri": _uri(finding, result)}, "region": region}}


def _changes(places: list[Finding], result: CheckResult) -> list[dict[str, object]]:
    """A fix names each file once."""
    by_file: dict[str, set[Edit]] = {}
    for finding in places:
        if finding.edits:
            by_file.setdefault(_uri(finding, result), set()).update(finding.edits)
    return [
        {"artifactLocation": {"uri": uri}, "replacements": list(map(_replacement, sorted(edits)))}
        for uri, edits in by_file.items()
    ]


def _replacement(edit: Edit) -> dict[str, object]:
    region = _region(edit.line, edit.column, edit.line, edit.end_column)
    return {"deletedRegion": region, "insertedContent": {"text": edit.text}}


def _region(line: int, column: int, end_line: int, end_column: int) -> dict[str, int]:
    return {"startLine": line, "startColumn": column, "endLine": end_line or line, "endColumn": end_column}


def _uri(finding: Finding, result: CheckResult) -> str:
    return quote(os.fsencode(in_workspace(result.root, finding.path)))


def _literal(text: str) -> str:
    """Single braces mark a placeholder (section 3.11.5 of the specification)."""
    return text.replace("{", "{{").replace("}", "}}")
