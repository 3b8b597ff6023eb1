"""Finds the values that differ between any two runs, and tells them from values that an edit has changed."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from harness.masking.masker import Masker

_START = r"(?:(?<=\\[ntr])|(?<=\.\.)|(?<=\d-g)|(?<![\w.]))"  # in JSON, where a line starts after `\n`
_MONTH = "(?:Jan|Feb|Ma[ry]|Apr|Ju[nl]|Aug|Sep|Oct|Nov|Dec)"
_WEEKDAY = "(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? )?"
_CLOCK = r"\d\d:\d\d(?::\d\d(?:\.\d+)?Z?)?"
_KINDS = {
    "uuid": r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?<= at )0x[0-9a-f]{8,16}",
    "epoch": r"1[6-9]\d{8}(?:\d{3}|\d{9}|\.\d+)?",
    "stamp": r"20\d\d-?[01]\d-?[0-3]\d[-_T][0-2]\d-?[0-5]\d(?:-?[0-5]\d)?Z?",
    "id": r"[0-9a-f]{7,40}",
    "listed": rf"{_MONTH} [ \d]\d \d\d:\d\d(?!:)|\d{{4}}-\d\d-\d\d \d\d:\d\d:\d\d\.\d{{9}}",  # by ls and stat
    "date": rf"(?<!Today's date is )\d{{4}}-\d\d-\d\d(?:[T ]{_CLOCK})?"
    rf"|{_WEEKDAY}(?:{_MONTH} [ \d]\d|\d\d {_MONTH} \d{{4}}) {_CLOCK}",
    "time": r"\d\d:\d\d:\d\d(?:\.\d+)?",
    "duration": r"(?:\d+m ?)?\d+(?:[.,]\d+)? ?(?:[mnµu]?s|secs?|(?:milli)?seconds?)"
    r"|(?:(?<=duration_ms )|(?<=duration_ms: )|(?<=real )|(?<=user )|(?<=sys ))\d+\.\d+"
    r"|\d\d?:\d\d\.\d+|\d:\d\d:\d\d(?:\.\d+)?",
    "pid": r"(?i:(?<=\bpid[ =:])|(?<=\bpid: )|(?<=\\npid[ =:])|(?<=\\npid: ))\d+",
}
CHANCE = re.compile(
    rf"(?<=/tmp/)(?P<name>[\w.-]{{5,}}\w)|(?=[\da-fA-Z]){_START}"
    rf"(?:{'|'.join(f'(?P<{kind}>{shape})' for kind, shape in _KINDS.items())})(?!\w)"
)
_MEASURED = re.compile(
    r"(?:(?:\b|\\n)(?:in|took|time|duration|elapsed|estimated|real|user|sys)\b|\(|\\t)[\s:=]*$", re.IGNORECASE
)
_SECONDS = {"ms": 1e-3, "milli": 1e-3, "us": 1e-6, "µs": 1e-6, "ns": 1e-9, "m": 60, ":": 60, "": 1}
_MEASURED_JITTER, _ANY_JITTER = 2.0, 0.05
_SHORTEST_ID = 7
_BEFORE_A_PID = ("kill ", "kill -0 ", "kill -9 ", "kill -TERM ", "-p ", "wait ", "/proc/")
# Test runners print these only for a test that was slow enough, or a suite that they have timed before.
_SOME_TIMES = re.compile(
    r"([✓✔√✕] .*) \(\d+ ?ms\)$|(?<=\d s), estimated \d+ s$|(?<=\ds) \(\d:\d\d:\d\d\)", re.MULTILINE
)
_ECHOES_A_PID = re.compile(r'echo "?\$[!$]')
_BARE_NUMBER = re.compile(r"^\d+$", re.MULTILINE)


def steady_result(result: str, command: str) -> str:
    """Drops the times that come and go, and labels a process id that only the command shows to be one."""
    if _ECHOES_A_PID.search(command) and len(_BARE_NUMBER.findall(result)) == 1:
        result = _BARE_NUMBER.sub(r"pid \g<0>", result)
    return _SOME_TIMES.sub(r"\1", result)


def without_chance(text: str) -> str:
    return CHANCE.sub("…", text)


@dataclass
class Fit:
    """What a replay that must keep to its tape is given, and what it finds."""

    edited: str = ""
    """The text of the inputs that have changed since the run. A value that stands in it is no chance."""
    doubted: set[str] = field(default_factory=set)
    """Values that were taken for chance, and that are none if another replay has them too."""
    refused: dict[str, str] = field(default_factory=dict)
    """Values that look like chance and are none, each with the recorded one."""
    new_line: str = ""
    """The first line of its prompts that the recorded run's didn't have."""


class Chance:
    """Settles which of a replay's values may stand for those of the run that began at `date`."""

    def __init__(self, fit: Fit, date: str, masker: Masker, is_object: Callable[[str], bool]) -> None:
        self._fit, self._date, self._masker, self._is_object = fit, date, masker, is_object
        self._pairs: dict[tuple[str, str], str] = {}

    def settled(self, found: re.Match[str], was: str) -> str:
        """Gives `was` if the difference is chance, and else the replay's own value."""
        now, kind = found[0], found.lastgroup or ""
        # A process id is a small number, which any file may hold for another reason.
        start = f"(?={_KINDS['pid']})" if kind == "pid" else _START
        is_written = was != now and re.search(rf"{start}{re.escape(now)}(?!\w)", self._fit.edited)
        is_chance = not is_written and self._pairs_up(kind, was, now) and (was == now or self._is_chance(found, was))
        if is_chance is False:
            self._fit.refused.setdefault(now, was)
            return now
        if is_chance is None:
            self._fit.doubted.add(now)
        if was != now:
            self._translate(kind, was, now)
        return was

    def _pairs_up(self, kind: str, was: str, now: str) -> bool:
        """Whether each commit and each file stands for one and the same throughout."""
        if kind not in ("id", "name", "uuid"):
            return True
        was, now = (was[:_SHORTEST_ID], now[:_SHORTEST_ID]) if kind == "id" else (was, now)
        return self._pairs.setdefault(("was", was), now) == now and self._pairs.setdefault(("now", now), was) == was

    def _is_chance(self, found: re.Match[str], was: str) -> bool | None:
        """None if only another replay can tell."""
        now, kind = found[0], found.lastgroup
        if kind == "id":
            return len(was) == len(now) and not self._is_object(was)
        if kind == "duration":
            is_measured = _MEASURED.search(found.string[max(found.start() - 20, 0) : found.start()])
            return abs(_seconds(now) - _seconds(was)) <= (_MEASURED_JITTER if is_measured else _ANY_JITTER) or None
        if kind in ("date", "stamp", "epoch", "time"):
            is_clock = _tells(now, datetime.now(UTC)) and _tells(was, datetime.fromisoformat(self._date))
            return is_clock or (None if kind == "time" else False)
        return kind in ("listed", "pid") or None

    def _translate(self, kind: str, was: str, now: str) -> None:
        """The model's later calls may use a value, so the masker turns it back as the tape is played."""
        if kind == "id":
            for length in range(_SHORTEST_ID, len(now) + 1):
                self._masker.add(now[:length], was[:length])
        elif kind == "pid":
            for before in _BEFORE_A_PID:  # a bare number could be anything
                self._masker.add(before + now, before + was)
        elif kind not in ("duration", "time", "listed"):
            self._masker.add(now, was)


def _seconds(duration: str) -> float:
    parts = re.findall(r"(\d+(?:[.,]\d+)?) ?([mnµu]s|milli|m|:|)", duration)
    return sum(float(number.replace(",", ".")) * _SECONDS[unit] for number, unit in parts)


def _tells(value: str, moment: datetime) -> bool:
    """Whether it is a reading of the clock near that moment: of its day or, if it names no day, of its hour."""
    if re.fullmatch(_KINDS["epoch"], value):
        return abs(int(value[:10]) - moment.timestamp()) < timedelta(hours=1).total_seconds()
    near = [(moment + timedelta(hours=hours)).astimezone(zone) for hours in (-1, 0, 1) for zone in (UTC, None)]
    if re.fullmatch(_KINDS["time"], value):
        return any(value.startswith(f"{each:%H}") for each in near)
    return any(f"{each:{day}}" in value for each in near for day in ("%Y-%m-%d", "%Y%m%d", "%b %e", "%d %b %Y"))
