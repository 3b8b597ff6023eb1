"""The result of `harness check`, in each format."""

from collections.abc import Iterator

from typer import style

from harness.console import as_json, one_line, plural, table
from harness.formats import sarif
from harness.formats.escaping import annotation, in_workspace
from harness.lint.engine import Accepted
from harness.lint.findings import WHOLE_RUN, CheckResult, Compliance, Finding, Severity

NOTICES_PER_RULE = 5
PLACES_SHOWN = 10
SOURCE_WIDTH = 110
_WIRING = {"hooks": "hook", "mcp_servers": "MCP server"}
_COLOURS = {Severity.NOTICE: "cyan", Severity.WARNING: "yellow", Severity.ERROR: "red"}
_KIND = ("rule", "layer", "severity")
_PLACE = ("path", "line", "message", "help", "column", "end_line", "end_column")


def text(result: CheckResult) -> str:
    """For a terminal. The worst findings come last, next to the summary, where the eye lands."""
    groups = result.by_cause
    found = {level: [places for places in groups if places[0].severity is level] for level in Severity}
    serious = map(_block, found[Severity.WARNING] + found[Severity.ERROR])
    return "\n\n".join([*_notices(found[Severity.NOTICE]), *serious, *_verdicts(result), summary(result)])


def baseline_written(accepted: Accepted) -> str:
    advice = "Name it under `baseline:` in harness.yaml, or pass it to `harness check --baseline`."
    done = f"Accepted {plural(accepted.entries, 'finding')} in {one_line(str(accepted.path))}."
    return done if accepted.is_configured else f"{done}\n{advice}"


def _notices(groups: list[list[Finding]]) -> Iterator[str]:
    by_rule: dict[str, list[list[Finding]]] = {}
    for places in groups:
        by_rule.setdefault(places[0].rule, []).append(places)
    for rule, findings in by_rule.items():
        yield from map(_block, findings[:NOTICES_PER_RULE])
        if hidden := len(findings[NOTICES_PER_RULE:]):
            yield f"... and {plural(hidden, 'more notice')} of {rule}. `--format json` lists them all."


def _block(places: list[Finding]) -> str:
    finding, *others = places
    label = style(f"{finding.severity}[{finding.rule}]", fg=_COLOURS[finding.severity], bold=True)
    place = "" if finding.path == WHOLE_RUN else f"{one_line(finding.path)}:{finding.line}: "
    lines = [f"{place}{label} {one_line(finding.message)}"]
    source = finding.source.strip()
    if source.strip("-"):
        shown = source if len(source) <= SOURCE_WIDTH else f"{source[:SOURCE_WIDTH]}..."
        lines.append(style(f"  {finding.line} | {one_line(shown)}", dim=True))
    for other in others[:PLACES_SHOWN]:
        detail = "" if other.message == finding.message else f": {one_line(other.message)}"
        if other.help != finding.help:
            detail += f"{'' if detail else ':'} {one_line(other.help)}"
        lines.append(f"  also: {one_line(other.path)}:{other.line}{detail}")
    if hidden := len(others[PLACES_SHOWN:]):
        lines.append(f"  ... and {plural(hidden, 'more place')}. `--format json` lists them all.")
    return "\n".join([*lines, f"  help: {one_line(finding.help)}"])


def _verdicts(result: CheckResult) -> Iterator[str]:
    if result.verdicts is None:
        return
    rows = [(v.skill, v.verdict, ", ".join(filter(None, (*v.rules, v.reason)))) for v in result.verdicts]
    counts = ", ".join(f"{sum(row[1] is kind for row in rows)} {kind}" for kind in Compliance)
    yield table(("Skill", "Verdict", "Cause"), rows)
    yield f"Studio preset: {result.fully_assessed:,} of {plural(len(rows), 'skill')} checked. {counts}."


def summary(result: CheckResult) -> str:
    skills, agents, commands = (plural(count, kind.removesuffix("s")) for kind, count in result.checked.items())
    severities = [places[0].severity for places in result.by_cause]
    counts = ", ".join(plural(severities.count(severity), severity) for severity in Severity)
    lines = [style(f"Checked {skills}, {agents} and {commands}: {counts}.", bold=True)]
    if result.left_out:
        reasons = ", ".join(
            f"{reason} ({one_line(result.first_left_out[reason])}{f' and {count - 1:,} more' * (count > 1)})"
            for reason, count in result.left_out.items()
        )
        lines.insert(0, f"Left out {plural(sum(result.left_out.values()), 'file')}: {reasons}.")
    if also := [plural(count, _WIRING[kind]) for kind, count in result.also_checked.items()]:
        lines.insert(-1, f"Read {' and '.join(also)}.")
    if fixable := sum(bool(finding.edits) for finding in result.findings):
        lines.append(f"`harness check --fix` repairs {plural(fixable, 'place')}.")
    if result.turned_off:
        lines.append(f"Turned off in harness.yaml: {', '.join(result.turned_off)}.")
    if result.suppressed:
        lines.append(f"Comments silence {plural(result.suppressed, 'more finding')}.")
    if result.baselined:
        lines.append(f"The baseline accepts {plural(result.baselined, 'more finding')}. --no-baseline shows them.")
    if result.fixed:
        lines.append(f"Gone since the baseline: {plural(result.fixed, 'finding')}. `harness baseline` updates it.")
    if result.exit_code and not result.count(Severity.ERROR):
        lines.append("Warnings fail the check under --strict.")
    return "\n".join(lines)


def json(result: CheckResult) -> str:
    report: dict[str, object] = {"checked": result.checked, "left_out": result.left_out}
    report |= {key: value for key in ("also_checked", "turned_off", "suppressed") if (value := getattr(result, key))}
    if result.verdicts is not None:
        skills = [verdict._asdict() for verdict in result.verdicts]
        report["studio"] = {"checked": result.fully_assessed, "of": len(skills), "skills": skills}
    if result.baselined or result.fixed:
        report["baseline"] = {"accepted": result.baselined, "fixed": result.fixed}
    return as_json(report, findings=[_finding(places) for places in result.by_cause])


def _finding(places: list[Finding]) -> dict[str, object]:
    """Gives the first place in the finding's own keys, and the further ones under `related`."""
    finding = {name: getattr(places[0], name) for name in _KIND} | _place(places[0])
    return finding | {"related": list(map(_place, places[1:]))} if len(places) > 1 else finding


def _place(finding: Finding) -> dict[str, object]:
    place = {name: getattr(finding, name) for name in _PLACE}
    return place | {"edits": [edit._asdict() for edit in finding.edits]} if finding.edits else place


def github(result: CheckResult) -> str:
    """Annotations for GitHub Actions."""
    lines = [*(_annotation(finding, result) for finding in result.findings), summary(result)]
    if len(result.findings) > len(result.by_cause):
        lines.append(f"That counts causes. They show in {plural(len(result.findings), 'place')}.")
    return "\n".join(lines)


def _annotation(finding: Finding, result: CheckResult) -> str:
    message = f"{finding.message}\n{finding.help}"
    if finding.path == WHOLE_RUN:
        return annotation(finding.severity, f"{message}\n[{finding.rule}]", title=finding.rule)
    path = in_workspace(result.root, finding.path)
    message += f"\n[{finding.rule}] {path}:{finding.line}"
    return annotation(finding.severity, message, file=path, line=finding.line, title=finding.rule)


FORMATS = {"text": text, "github": github, "json": json, "sarif": sarif.render}
