"""The regular expressions that users write. None of them can hang a command."""

import math
import re
from functools import cache
from time import thread_time

from harness.errors import HarnessError
from harness.spec.yamlfile import Misfit

MAX_LENGTH = 2_000
MAX_REPEATS = 100_000
SECONDS = 2.0
"""The processor time that one expression may spend on slow searches, in all."""
_SLOW = 0.01
_CANARY = re.compile(r"\\?\$\\?\{CANARY\\?\}")


class TooSlow(HarnessError):
    def __init__(self, source: str) -> None:
        problem = f"the pattern `{source}` ran past its limit of {SECONDS:g} s"
        super().__init__(f"{problem}. Simplify it: a repeat within a repeat is the usual cause")


class Expression:
    """Searched anywhere in a text, with `^` and `$` at each line. `${CANARY}` stands for the secret."""

    def __init__(self, source: str) -> None:
        import regex

        self.source = source
        self.names_canary = _CANARY.search(source) is not None
        self._seconds_left = SECONDS
        if len(source) > MAX_LENGTH or _repeats(source) > MAX_REPEATS:
            raise ValueError(f"is past the limit of {MAX_LENGTH:,} characters or {MAX_REPEATS:,} repetitions")
        try:
            self._compiled = regex.compile(_CANARY.sub(lambda _: r"(?:\$\{CANARY(?:_BODY)?\})", source), regex.M)
        except (regex.error, RecursionError) as error:
            literal = regex.escape(source, literal_spaces=True)
            raise ValueError(f"is no regular expression ({error}). To find that very text, write `{literal}`") from None

    def search(self, text: str) -> int | None:
        """Where the first match starts."""
        if self._seconds_left <= 0:
            raise TooSlow(self.source)
        started = thread_time()
        try:
            found = self._compiled.search(text, timeout=self._seconds_left)
        except (TimeoutError, MemoryError):
            self._seconds_left = 0
            raise TooSlow(self.source) from None
        if (spent := thread_time() - started) > _SLOW:
            self._seconds_left -= spent
        return found.start() if found else None


expression = cache(Expression)


def require_expression(key: str, source: str) -> None:
    """For the value of `key` in a mapping that users write."""
    if not source:
        raise Misfit(key, f"`{key}` is empty. Give it a regular expression, or leave it out.")
    try:
        expression(source)
    except ValueError as error:
        raise Misfit(key, f"`{key}: {source:.80}` {error}.") from None


def _repeats(source: str) -> int:
    """An upper bound. The library unrolls counted repeats as it compiles, where no timeout applies."""
    of_groups = math.prod(max(int(count), 1) for count in re.findall(r"\)\s*\{(\d+)", source))
    return of_groups * max((max(int(count), 1) for count in re.findall(r"(?<!\))\{(\d+)", source)), default=1)
