"""What rules report."""

from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from harness.errors import ExitCode

WHOLE_RUN = "."
"""The path of a finding that is about no one file."""


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    NOTICE = "notice"


class Problem(NamedTuple):
    """What a rule yields. The engine makes a finding of it."""

    path: str
    line: int
    message: str
    help: str
    severity: Severity | None = None
    """Where this one differs from the rule's."""


@dataclass(frozen=True)
class Finding:
    rule: str
    layer: int
    severity: Severity
    path: str
    line: int
    message: str
    help: str
    source: str
    """The text of the line."""


class Compliance(StrEnum):
    """From best to worst."""

    COMPLIANT = "COMPLIANT"
    NOT_ASSESSED = "NOT ASSESSED"
    WARNINGS = "WARNINGS"
    NON_COMPLIANT = "NON-COMPLIANT"


class SkillVerdict(NamedTuple):
    """What the studio preset says of one skill."""

    skill: str
    """Its key."""
    path: str
    verdict: Compliance
    rules: list[str]
    """The preset's rules that it breaks."""
    reason: str | None
    """Why some of the checks couldn't run."""


@dataclass(frozen=True)
class CheckResult:
    checked: dict[str, int]
    """The number of skills, of agents and of commands."""
    left_out: dict[str, int]
    """The number of files that only look like components, by what they are instead."""
    findings: list[Finding]
    strict: bool = False
    root: Path = Path()
    suppressed: int = 0
    """The number of findings that comments silence."""
    turned_off: list[str] = field(default_factory=list)
    """The rules that would have run, but for harness.yaml."""
    verdicts: list[SkillVerdict] | None = None
    """Under the studio preset."""
    baselined: int = 0
    """The number of findings that the baseline accepts. They aren't in `findings`."""
    fixed: int = 0
    """The number of the baseline's entries that match nothing any more."""

    def count(self, severity: Severity) -> int:
        return sum(finding.severity is severity for finding in self.findings)

    @property
    def fully_assessed(self) -> int:
        """The number of skills on which all of the preset's checks ran."""
        return sum(verdict.reason is None for verdict in self.verdicts or ())

    @property
    def exit_code(self) -> ExitCode:
        failed = self.count(Severity.ERROR) or (self.strict and self.count(Severity.WARNING))
        return ExitCode.BROKEN if failed else ExitCode.OK
