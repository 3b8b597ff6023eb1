"""Finds the rules, and runs them."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path

from harness.errors import HarnessError
from harness.rules.findings import CheckResult, Finding, Problem, Severity
from harness.rules.subject import Subject
from harness.toolkit.check_settings import Profile
from harness.toolkit.model import Toolkit

LAYERS = {"structural": 1, "referential": 2, "class_promises": 3}


@dataclass(frozen=True)
class Rule:
    name: str
    layer: int
    severity: Severity
    explanation: str
    check: Callable[[Subject], Iterable[Problem]]


def all_rules() -> list[Rule]:
    rules = []
    for folder, layer in LAYERS.items():
        for file in sorted(os.listdir(os.path.join(os.path.dirname(__file__), folder))):
            if file.endswith(".py") and file[0].isalpha():
                name = file.removesuffix(".py")
                module = import_module(f"{__package__}.{folder}.{name}")
                rules.append(Rule(name.replace("_", "-"), layer, module.SEVERITY, module.__doc__ or "", module.check))
    return rules


def check_toolkit(
    toolkit: Toolkit,
    names: Sequence[str] | None = None,
    *,
    strict: bool = False,
    profile: Profile | None = None,
    baseline: Path | bool = True,
    rules: Sequence[Rule] | None = None,
) -> CheckResult:
    """`baseline` is a file, or whether to use the one that harness.yaml names."""
    subject = Subject(toolkit, names, profile)
    findings = {
        _finding(rule, problem, toolkit) for rule in rules or all_rules() for problem in _problems(rule, subject)
    }
    result = CheckResult(
        checked={"skills": len(subject.skills), "agents": len(subject.agents), "commands": len(subject.commands)},
        left_out=dict(sorted(Counter(note.text for note in toolkit.left_out).items())),
        findings=sorted(findings, key=lambda found: (found.path, found.line, found.layer, found.rule, found.message)),
        strict=strict,
    )
    if baseline is True and toolkit.config.baseline:
        baseline = toolkit.root / toolkit.config.baseline
    return _less_baseline(result, baseline, subject) if isinstance(baseline, Path) else result


def _less_baseline(result: CheckResult, path: Path, subject: Subject) -> CheckResult:
    from harness.rules.baseline import read_baseline, subtract

    new, unused = subtract(result.findings, read_baseline(path))
    baselined = len(result.findings) - len(new)
    return replace(result, findings=new, baselined=baselined, fixed=len(unused) if subject.is_whole else 0)


def _problems(rule: Rule, subject: Subject) -> list[Problem]:
    problems: list[Problem] = []
    try:
        problems.extend(rule.check(subject))
    except HarnessError:
        raise
    except Exception as error:  # a rule that stopped early must neither pass nor hide the others
        message = f"The rule `{rule.name}` crashed, so it proves nothing: {error!r}"
        problems.append(Problem(".", 1, message, "This is a fault in skill-harness. Please report it.", Severity.ERROR))
    return problems


def _finding(rule: Rule, problem: Problem, toolkit: Toolkit) -> Finding:
    path, line, message, remedy, severity = problem
    source = toolkit.tree.document(path).line_text(line)
    return Finding(rule.name, rule.layer, severity or rule.severity, path, line, message, remedy, source)
