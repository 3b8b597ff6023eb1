"""Exit codes, and the error that users see in place of a traceback."""

from collections.abc import Iterable
from enum import IntEnum


class ExitCode(IntEnum):
    OK = 0
    BROKEN = 1
    USAGE = 2
    UNPROVEN = 3


class HarnessError(Exception):
    """Bad usage, config or set-up. The message names the cause and the remedy."""


def nearest(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str | None:
    from difflib import get_close_matches

    return next(iter(get_close_matches(word, sorted(choices), n=1, cutoff=cutoff)), None)


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence to append to a message, or nothing if no choice is close."""
    match = nearest(word, choices)
    return f" Did you mean `{match}`?" if match else ""
