"""Runs the rules, and applies what the toolkit says about their findings."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from harness.errors import HarnessError, did_you_mean
from harness.lint.baseline import BASELINE_FILE, Entry, can_be_accepted, read_baseline, subtract, write_baseline
from harness.lint.catalogue import FAMILIES, STUDIO, Family, Rule
from harness.lint.findings import WHOLE_RUN, CheckResult, Edit, Finding, SkillVerdict
from harness.lint.rule import Problem, Severity, Subject
from harness.lint.suppressions import unsilenced
from harness.prose.markdown import Span
from harness.spec.config import CONFIG_FILE, Preset, Profile
from harness.spec.yamlfile import error_at
from harness.toolkit.layout import is_set_aside
from harness.toolkit.model import Toolkit
from harness.toolkit.tree import Document

_MOST_CAUSES = 3
"""Beyond this many causes, the findings of a rule that is `GROUPED` are reported as one."""


def check_toolkit(
    toolkit: Toolkit,
    names: Sequence[str] | None = None,
    *,
    strict: bool = False,
    profile: Profile | None = None,
    preset: Preset | None = None,
    baseline: Path | bool = True,
    families: Sequence[Family] = FAMILIES,
) -> CheckResult:
    """`baseline` is a file, or whether to use the one that harness.yaml names."""
    subject = Subject(toolkit, names, profile, preset)
    _require_known_rules(toolkit)
    rules = [rule for family in families if family.applies(subject) for rule in family.rules()]
    running = [rule for rule in rules if toolkit.config.rules.get(rule.name) != "off"]
    found = _once_a_line([finding for rule in running for finding in _findings(rule, subject)])
    findings = list(unsilenced(found, toolkit.tree))
    wiring = {"hooks": len(subject.wiring.hooks), "mcp_servers": len(subject.wiring.servers)}
    result = CheckResult(
        checked={"skills": len(subject.skills), "agents": len(subject.agents), "commands": len(subject.commands)},
        left_out=dict(sorted(Counter(note.text for note in toolkit.left_out).items())),
        first_left_out={note.text: note.path for note in reversed(toolkit.left_out)},
        findings=sorted(findings, key=lambda found: (found.path, found.line, found.layer, found.rule, found.message)),
        strict=strict,
        root=toolkit.root,
        suppressed=len(found) - len(findings),
        also_checked={kind: count for kind, count in wiring.items() if count and subject.is_whole},
        turned_off=[rule.name for rule in rules if rule not in running],
    )
    if subject.preset is Preset.STUDIO:
        from harness.lint.studio import verdicts_of

        result = replace(result, verdicts=verdicts_of(subject, result))
    if baseline is True and toolkit.config.baseline:
        baseline = toolkit.root / toolkit.config.baseline
    if isinstance(baseline, Path):
        new, unused = subtract(result.findings, read_baseline(baseline))
        fixed = len(unused) if subject.is_whole else 0
        result = replace(result, findings=new, baselined=len(findings) - len(new), fixed=fixed)
    return _grouped(result, {rule.name for rule in running if rule.is_grouped})


def studio_verdicts(toolkit: Toolkit, names: Sequence[str] | None = None) -> list[SkillVerdict]:
    """The verdicts of `check --preset studio`, without the cost of the other rules."""
    return check_toolkit(toolkit, names, preset=Preset.STUDIO, baseline=False, families=[STUDIO]).verdicts or []


def _once_a_line(findings: Sequence[Finding]) -> list[Finding]:
    """A fault that is repeated within a line is one finding with all the edits, and one entry of a baseline."""
    merged: dict[object, Finding] = {}
    for finding in findings:
        key = (finding.rule, finding.severity, finding.path, finding.line, finding.message, finding.help)
        first = merged.setdefault(key, finding)
        if first is not finding and finding.edits:
            merged[key] = replace(first, edits=tuple(sorted({*first.edits, *finding.edits})))
    return list(merged.values())


def _grouped(result: CheckResult, rules: set[str]) -> CheckResult:
    causes = Counter((first.rule, first.severity) for first, *_ in result.by_cause if first.rule in rules)
    findings = [
        replace(found, cause=found.rule) if causes[found.rule, found.severity] > _MOST_CAUSES else found
        for found in result.findings
    ]
    return replace(result, findings=findings)


def _require_known_rules(toolkit: Toolkit) -> None:
    known = {name: family for family in FAMILIES for name in family.names()} if toolkit.config.rules else {}
    for name in toolkit.config.rules:
        if name not in known:
            problem = f"there is no rule `{name}`.{did_you_mean(name, known)} `harness explain` lists them."
        elif reason := known[name].rule(name).fixed_because:
            problem = f"`{name}` stays an error, as {reason}."
        else:
            continue
        raise error_at(toolkit.root / CONFIG_FILE, CONFIG_FILE, ("rules", name), problem)


def _findings(rule: Rule, subject: Subject) -> list[Finding]:
    findings: list[Finding] = []
    try:
        problems = rule.check(subject)
        if rule.reads_everything and not subject.is_whole:
            problems = (problem for problem in problems if subject.covers(problem.path))
        findings.extend(_finding(rule, problem, subject.toolkit) for problem in problems)
    except HarnessError:
        raise
    except Exception as error:  # a rule that stopped early must neither pass nor hide the others
        message = f"The rule `{rule.name}` crashed, so it proves nothing: {error!r}"
        remedy = "This is a fault in skill-harness. Please report it."
        findings.append(Finding(rule.name, rule.layer, Severity.ERROR, WHOLE_RUN, 1, message, remedy, "", end_line=1))
    return findings


def _finding(rule: Rule, problem: Problem, toolkit: Toolkit) -> Finding:
    document = toolkit.tree.document(problem.path)
    return Finding(
        rule.name,
        rule.layer,
        _severity(rule, problem, toolkit),
        problem.path,
        problem.line,
        problem.message,
        problem.help,
        document.line_text(problem.line),
        *_extent(document, problem),
        tuple(_edit(document, edit) for edit in problem.edits),
        problem.cause,
    )


def _severity(rule: Rule, problem: Problem, toolkit: Toolkit) -> Severity:
    """Decides a finding's severity: that of harness.yaml, or else the problem's, or else the rule's."""
    severity = Severity.NOTICE if is_set_aside(toolkit.tree, problem.path) else problem.severity or rule.severity
    if severity is Severity.NOTICE and rule.severity is not Severity.NOTICE:
        return severity  # it says what a graver rule couldn't assess, and that is no fault
    return Severity(toolkit.config.rules.get(rule.name) or severity)


def _extent(document: Document, problem: Problem) -> tuple[int, int, int]:
    """The column where the problem starts, and the line and column where it ends."""
    if (span := problem.span) and span.end > span.start:
        end = span.start + len(document.text[span.start : span.end].rstrip())
        return document.position(span.start)[1], *document.position(end)
    source = document.line_text(problem.line)
    marked = next((word for word in problem.words if word and word in source), source.strip())
    column = source.find(marked) + 1
    return column, problem.line, column + len(marked)


def _edit(document: Document, span: Span) -> Edit:
    line, column = document.position(span.start)
    return Edit(line, column, column + span.end - span.start, span.text)


class Accepted(NamedTuple):
    path: Path
    entries: int
    is_configured: bool
    """Whether harness.yaml names the file, so that a plain `check` uses it."""


def accept_findings(
    toolkit: Toolkit,
    path: Path | None = None,
    names: Sequence[str] | None = None,
    *,
    profile: Profile | None = None,
    preset: Preset | None = None,
) -> Accepted:
    """With `names`, the entries about other files stay as they are."""
    usual = toolkit.root / (toolkit.config.baseline or BASELINE_FILE)
    if path is None and not usual.resolve().is_relative_to(toolkit.root):
        raise HarnessError(f"{usual} is outside the toolkit. To write there, name it with --output.")
    path = path or usual
    findings = check_toolkit(toolkit, names, profile=profile, preset=preset, baseline=False).findings
    for finding in findings:
        if finding.severity is Severity.ERROR and not can_be_accepted(finding):
            raise HarnessError(f"No baseline was written. {finding.message} {finding.help}")
    places = tuple(f"{component.folder or component.path}/" for component in toolkit.select(names))
    checked = {finding.path for finding in findings}

    def keeps(entry: Entry) -> bool:
        return bool(names) and entry.path not in checked and not f"{entry.path}/".startswith(places)

    is_configured = bool(toolkit.config.baseline) and path.resolve() == usual.resolve()
    return Accepted(path, write_baseline(path, findings, keeps), is_configured)
