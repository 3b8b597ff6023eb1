"""The regular expressions that users write. None of them can hang a command."""

import math
import re
from collections.abc import Callable
from functools import cache
from time import thread_time
from typing import TYPE_CHECKING, TypeVar

from harness.errors import HarnessError
from harness.prose.markdown import without_emphasis
from harness.spec.yamlfile import Misfit

if TYPE_CHECKING:
    from regex import Match

T = TypeVar("T")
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

    def __init__(self, source: str, *, by_line: bool = True) -> None:
        import regex

        self.source = source
        self.names_canary = _CANARY.search(source) is not None
        self._seconds_left = SECONDS
        if len(source) > MAX_LENGTH or _repeats(source) > MAX_REPEATS:
            raise ValueError(f"is past the limit of {MAX_LENGTH:,} characters or {MAX_REPEATS:,} repetitions")
        try:
            text = _CANARY.sub(lambda _: r"(?:\$\{CANARY(?:_BODY)?\})", source)
            self._compiled = regex.compile(text, regex.M if by_line else 0)
        except (regex.error, RecursionError, OverflowError) as error:
            literal = regex.escape(source, literal_spaces=True)
            raise ValueError(f"is no regular expression ({error}). To find that very text, write `{literal}`") from None

    def search(self, text: str) -> int | None:
        """Where the first match starts."""
        found = self._in_time(lambda seconds: self._compiled.search(text, timeout=seconds))
        return found.start() if found else None

    def is_in_message(self, text: str) -> bool:
        """Whether it is found in the text as it stands, or as it is typed plainly, with no Markdown."""
        plain = without_emphasis(text).replace("’", "'").replace("\\_", "_")
        return self.search(text) is not None or self.search(plain) is not None

    def find_all(self, text: str, start: int = 0) -> "list[Match[str]]":
        return self._in_time(lambda seconds: list(self._compiled.finditer(text, start, timeout=seconds)))

    @property
    def groups(self) -> int:
        return self._compiled.groups

    def _in_time(self, search: Callable[[float], T]) -> T:
        if self._seconds_left <= 0:
            raise TooSlow(self.source)
        started = thread_time()
        try:
            found = search(self._seconds_left)
        except (TimeoutError, MemoryError):
            self._seconds_left = 0
            raise TooSlow(self.source) from None
        if (spent := thread_time() - started) > _SLOW:
            self._seconds_left -= spent
        return found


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
