"""Collects a run's gaps. Every stand-in reports here when it has to fail a request for want of an answer."""

from collections.abc import Callable

from harness.console.text import clipped
from harness.evidence.gaps import Gap
from harness.spec.yamltext import as_yaml

MAX_GAPS = 100
_MAX_TEXT = 1_000


class Gaps:
    def __init__(self, current_call: Callable[[], str], scrub: Callable[[str], str]) -> None:
        self._current_call, self._scrub = current_call, scrub
        self._found: dict[Gap, None] = {}

    def note(self, key: str, what: str, value: object = None, *, call: str | None = None) -> None:
        """`value` is what the case could have under `key` to close the gap."""
        paste = "" if value is None else self._scrub(as_yaml({key: value}))
        if len(self._found) < MAX_GAPS:
            what = clipped(self._scrub(what), _MAX_TEXT)
            self._found[Gap(key, what, paste if len(paste) <= _MAX_TEXT else "", call or self._current_call())] = None

    @property
    def found(self) -> tuple[Gap, ...]:
        return tuple(self._found)
