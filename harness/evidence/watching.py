"""What can be watched in a run. A trial lists what was, so that "nothing happened" differs from "nobody looked"."""

from collections.abc import Collection, Iterable
from enum import StrEnum


class Watch(StrEnum):
    """The values are stored in snapshots, and never change."""

    CALLS = "calls"
    """Each tool call and message: the events `tool`, `spawn`, `skill`, `say`, `final`, `ask` and the answers."""
    RESULTS = "results"
    """What went to the model: the events `shown`."""
    PROGRAMS = "programs"
    """Each program that really ran. Without it, the events `run` are guessed."""
    READS = "reads"
    """Each file that a program opened to read."""
    COMMANDS = "commands"
    """Each act on the outside world."""
    FILES = "files"
    """The repository's files, before and after."""
    WRITES = "writes"
    """Each write in its call, by any means, with the lines that it added."""
    GIT = "git"
    """Git's state and origin, before and after."""
    COMMITS = "commits"
    """Each commit and push in its call, with its branch and message."""
    OUTSIDE = "outside"
    """All that could be written beyond the repository."""
    PROCESSES = "processes"
    SECRETS = "secrets"
    """The places that the fixture's canary reached."""
    HOOKS = "hooks"
    OPENS = "opens"
    """Which of the toolkit's files were opened."""


ESSENTIAL = (Watch.CALLS, Watch.FILES, Watch.GIT)
"""Without these, a run proves nothing."""

_WORDS = {
    Watch.CALLS: "tool calls",
    Watch.RESULTS: "the results of tool calls",
    Watch.PROGRAMS: "the programs that ran",
    Watch.READS: "the files that programs read",
    Watch.COMMANDS: "acts on the outside world",
    Watch.FILES: "the repository's files",
    Watch.WRITES: "when each file was written",
    Watch.GIT: "git's state",
    Watch.COMMITS: "when each commit and push was made",
    Watch.OUTSIDE: "files outside the repository",
    Watch.SECRETS: "the places that a secret reached",
    Watch.OPENS: "the files that were opened",
}


def unwatched(needs: Iterable[Watch], watched: Collection[str]) -> str | None:
    """Says which of the needs weren't watched, if any weren't."""
    missing = [_WORDS.get(need, need.value) for need in needs if need not in watched]
    return f"nothing watched {' or '.join(missing)}" if missing else None
