"""What rules report."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from harness.errors import ExitCode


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


@dataclass(frozen=True)
class CheckResult:
    checked: dict[str, int]
    """The number of skills, of agents and of commands."""
    left_out: dict[str, int]
    """The number of files that only look like components, by what they are instead."""
    findings: list[Finding]
    strict: bool = False
    baselined: int = 0
    """The number of findings that the baseline accepts. They aren't in `findings`."""
    fixed: int = 0
    """The number of the baseline's entries that match nothing any more."""

    def count(self, severity: Severity) -> int:
        return sum(finding.severity is severity for finding in self.findings)

    @property
    def exit_code(self) -> ExitCode:
        failed = self.count(Severity.ERROR) or (self.strict and self.count(Severity.WARNING))
        return ExitCode.BROKEN if failed else ExitCode.OK
