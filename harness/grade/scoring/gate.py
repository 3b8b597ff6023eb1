"""The scorecard, held against the last entry of the history."""

from collections.abc import Sequence

from msgspec import Struct

from harness.errors import ExitCode
from harness.evidence.effects import stored_name
from harness.grade.scoring.history import Regression, read_history, regressions
from harness.grade.scoring.model import Mode, Scorecard
from harness.grade.scoring.scorecard import score_toolkit
from harness.toolkit.model import Toolkit


class Scored(Struct, frozen=True):
    scorecard: Scorecard
    baseline: str | None
    """The date of the entry that it was held against. None if there is none that has any of its items."""
    regressions: list[Regression]
    new: tuple[str, ...] = ()
    """The items that the entry lacks, and that are so held to nothing."""
    by_former_rules: Scorecard | None = None
    """Today's files under the entry's preset, if that is another. Like is only ever compared with like."""

    def exit_code(self, *, ci: bool) -> ExitCode:
        if ci and self.regressions:
            return ExitCode.BROKEN
        return ExitCode.UNPROVEN if not self.scorecard.items or (ci and not self.baseline) else ExitCode.OK


def score_against_history(toolkit: Toolkit, names: Sequence[str] | None, mode: Mode) -> Scored:
    history = read_history(toolkit.root)
    scorecard = score_toolkit(toolkit, names, mode)
    last = history[-1] if history else None
    if not last or (names and not any(item.item in last.items for item in scorecard.items)):
        return Scored(scorecard, None, [])
    former = score_toolkit(toolkit, names, "mechanical", last.preset) if last.preset != scorecard.preset else None
    new = tuple(item.item for item in scorecard.items if stored_name(item.item) not in last.items)
    return Scored(scorecard, last.date, regressions(last, former or scorecard, whole=not names), new, former)
