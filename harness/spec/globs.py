"""Path patterns, with the syntax of .gitignore."""

from collections.abc import Callable, Iterable
from functools import cache

from harness.errors import HarnessError


def matches(patterns: Iterable[str], path: str) -> bool:
    """A folder's path ends in a slash."""
    patterns = tuple(patterns)
    return bool(patterns) and _matcher(patterns)(path)


@cache
def _matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines(patterns).match_file
    except ValueError as error:
        raise HarnessError(f"{error}. Patterns have the syntax of .gitignore.") from error
