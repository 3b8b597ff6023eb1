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


class Edit(NamedTuple):
    """New text for a part of one line."""

    line: int
    column: int
    end_column: int
    text: str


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
    column: int = 1
    """Columns count characters from 1, and the end is just past the last one."""
    end_line: int = 0
    end_column: int = 1
    edits: tuple[Edit, ...] = ()
    """What `check --fix` does about it."""
    cause: str = ""
    """Reports show the findings of one rule, severity and cause as one, with its places."""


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


@dataclass(frozen=True, kw_only=True)
class CheckResult:
    checked: dict[str, int]
    """The number of skills, of agents and of commands."""
    left_out: dict[str, int]
    """The number of files that only look like components, by what they are instead."""
    first_left_out: dict[str, str]
    """A path for each reason."""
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
    also_checked: dict[str, int] = field(default_factory=dict)
    """The number of hooks and of MCP servers, if there are any."""

    @property
    def by_cause(self) -> list[list[Finding]]:
        """`findings` has one item for each place. Here those of one cause stand together."""
        groups: dict[object, list[Finding]] = {}
        for found in self.findings:
            cause = found.cause or (found.message, found.help)
            groups.setdefault((found.rule, found.severity, cause), []).append(found)
        return list(groups.values())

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
