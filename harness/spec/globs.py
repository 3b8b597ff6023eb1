"""Patterns for paths, with the syntax of .gitignore, and for names."""

from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase
from functools import cache

from harness.errors import HarnessError


def matches(patterns: Iterable[str], path: str) -> bool:
    """A folder's path ends in a slash."""
    patterns = tuple(patterns)
    return bool(patterns) and _matcher(patterns)(path)


def is_among(patterns: Sequence[str], name: str, fits: Callable[[str, str], bool] = fnmatchcase) -> bool:
    """Each is a glob of the whole name. The last that fits decides, and one that starts with `!` is an exception."""
    for pattern in reversed(patterns):
        if fits(name, pattern.removeprefix("!")):
            return not pattern.startswith("!")
    return False


@cache
def _matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines(patterns).match_file
    except ValueError as error:
        raise HarnessError(f"{error}. Patterns have the syntax of .gitignore.") from error
