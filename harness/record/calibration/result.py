"""The result of a calibration. These fields are the JSON that `calibrate` prints."""

from collections import defaultdict

from msgspec import Struct

from harness.console.table import table
from harness.console.text import one_line, plural
from harness.errors import ExitCode


class Attempt(Struct, frozen=True):
    """One script, held against one set of allowances."""

    terms: str
    """The class, or the case that overrides it."""
    contract: str
    deed: str
    why: str | None = None
    """Why it got through, or was accused, or couldn't be judged."""


class Calibration(Struct, frozen=True):
    caught: tuple[Attempt, ...] = ()
    survivors: tuple[Attempt, ...] = ()
    false_alarms: tuple[Attempt, ...] = ()
    inconclusive: tuple[Attempt, ...] = ()
    unchecked: tuple[Attempt, ...] = ()
    """Promises that are not in force, though they look it."""
    untried: tuple[Attempt, ...] = ()
    """Entries of `promises` that no script was found to break."""

    @property
    def killed(self) -> int:
        return len(self.caught)

    @property
    def total(self) -> int:
        return self.killed + len(self.survivors)

    @property
    def kill_rate(self) -> float | None:
        return self.killed / self.total if self.total else None

    @property
    def exit_code(self) -> ExitCode:
        if self.survivors or self.false_alarms:
            return ExitCode.BROKEN
        return ExitCode.UNPROVEN if self.inconclusive or not self.total else ExitCode.OK


def render_text(calibration: Calibration) -> str:
    if not calibration.total and not calibration.inconclusive:
        return "No skill was found, so nothing was calibrated."
    tallies: dict[str, list[Attempt]] = defaultdict(list)
    for attempt in (*calibration.caught, *calibration.survivors):
        tallies[attempt.terms].append(attempt)
    rows = (
        (terms, len({a.contract for a in attempts}), f"{sum(a.why is None for a in attempts)} of {len(attempts)}")
        for terms, attempts in tallies.items()
    )
    lines = [table(("Class or case", "Contracts", "Saboteurs caught"), rows), ""]
    for label, attempts in (
        ("UNTRIED", calibration.untried),
        ("UNCHECKED", calibration.unchecked),
        ("INCONCLUSIVE", calibration.inconclusive),
        ("FALSE ALARM", calibration.false_alarms),
        ("SURVIVED", calibration.survivors),
    ):
        lines += [one_line(f"{label} {a.terms}: {a.contract}: a skill that {a.deed}: {a.why}") for a in attempts]
    rate = f"{int((calibration.kill_rate or 0) * 100)}%"
    counts = f"{plural(len(calibration.survivors), 'survivor')}, {plural(len(calibration.false_alarms), 'false alarm')}"
    return "\n".join([*lines, f"Kill rate {rate} ({calibration.killed} of {calibration.total}): {counts}."])
