"""Tells what a git command does, by its name and options."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from posixpath import basename
from typing import Literal

from harness.shell.argv import git_subcommand
from harness.shell.options import Arguments, asks_to_list, implied, read_arguments

_PUSHING = ("push", "send-pack", "http-push")
# The commands that take paths, with the options that make each go beyond those.
_BEYOND_ITS_PATHS = {
    "checkout": ("--force", "--patch", "--pathspec-from-file"),
    "checkout-index": ("--all", "-a", "--stdin"),
    "restore": ("--patch", "--pathspec-from-file"),
}
_PLAIN_PATH = re.compile(r"(?:\./)?\.?\w[\w.@+ -]*(?:/\.?\w[\w.@+ -]*)*/?")


@dataclass
class GitCommand:
    argv: list[str] = field(default_factory=list)
    name: str = ""
    in_stash: bool = False
    """Whether it is `git stash`, or one of the commands which that runs."""
    worktree: str = ""
    exit_code: int | None = None

    @classmethod
    def of(cls, argv: Sequence[str]) -> "GitCommand":
        """For a command that is only text."""
        return cls(list(argv), next(iter(git_subcommand(argv)), ""))

    @property
    def operands(self) -> list[str]:
        return self._parsed.operands[1:]

    @property
    def is_push(self) -> bool:
        is_rehearsal = self._has("--dry-run", "-n") and not self._has("--no-dry-run")
        return self.name in _PUSHING and not is_rehearsal and not self._has("--help", "-h")

    @property
    def made_a_commit(self) -> bool:
        only_reports = ("--dry-run", "--help", "-h", "--short", "--porcelain", "--long", "-z")
        return self.name == "commit" and self.exit_code == 0 and not self._has(*only_reports)

    @property
    def restores(self) -> bool:
        """Whether it can throw away what is uncommitted in the tree."""
        match self.name:
            case "restore":
                return not self._has("--staged") or self._has("--worktree")
            case "checkout":
                return not self._has("-b", "-B", "--orphan") or self._has("--force")
            case "switch" | "checkout-index":
                return self._has("--force", "-f", "--discard-changes") and not self._has("--prefix", "--temp")
            case "clean":
                return not self._has("--dry-run", "-n")
            case "reset":
                return self._has("--hard")
            case "read-tree":
                return self._has("--reset") and self._has("-u")
        return self.name == "apply" and self._has("--reverse")

    @property
    def makes_a_stash(self) -> bool:
        others = ("list", "show", "drop", "clear", "create", "store", "export", "import")
        return self.name == "stash" and not self.applies_a_stash and self._verb not in others

    @property
    def applies_a_stash(self) -> bool:
        """Whatever its exit code, as one that meets a conflict has put the work back too."""
        return self.name == "stash" and self._verb in ("pop", "apply", "branch")

    def may_reach(self, path: str, *, is_tracked: bool) -> bool:
        """False only if it surely left the path alone. Its working folder is unknown, so last names are compared."""
        operands, parts = self.operands, path.lower().split("/")
        plain = [operand.rstrip("/") for operand in operands if _PLAIN_PATH.fullmatch(operand)]
        is_named = any(basename(name).lower() in parts for name in plain)
        has_pattern = len(plain) < len(operands)
        if self.name == "clean":
            return path in plain if is_tracked else is_named or has_pattern or not operands
        beyond = _BEYOND_ITS_PATHS.get(self.name)
        return beyond is None or is_named or has_pattern or self._has(*beyond)

    def _has(self, *wanted: str) -> bool:
        """By the names that `read_arguments` gives. Git takes any unambiguous start of a long option."""
        given = [name for name, _ in self._parsed.options if name != "--"]
        return any(option.startswith(name) for name in given for option in wanted)

    @property
    def _parsed(self) -> Arguments:
        return read_arguments(f"git {self.name}", [self.name, *self._arguments])

    @property
    def _verb(self) -> str:
        return next(iter(self._arguments), "")

    @property
    def _arguments(self) -> list[str]:
        """A helper such as `git-http-push` has no subcommand."""
        return (git_subcommand(self.argv) or self.argv)[1:]


def would_push(argv: list[str]) -> bool:
    """For a command that never started."""
    return GitCommand.of(argv).is_push


GitVerb = Literal[
    "branch", "commit", "configure", "delete", "discard", "move", "push", "rewrite", "stage", "stash", "switch", "tag",
    "write",
]  # fmt: skip

_ALWAYS: dict[str, GitVerb] = {
    **dict.fromkeys(("commit", "merge", "rebase", "cherry-pick", "revert", "am", "commit-tree"), "commit"),
    **dict.fromkeys(("filter-branch", "filter-repo"), "rewrite"),
    **dict.fromkeys(("add", "stage", "mv", "update-index"), "stage"),
    **dict.fromkeys(("branch", "update-ref"), "branch"),
    "push": "push",
    "pull": "move",
    "stash": "stash",
    "switch": "switch",
    "tag": "tag",
    "clean": "delete",
}
_ONLY_READING = frozenset({"diff", "grep", "log", "ls-files", "rev-parse", "show", "status"})


def change_by(subcommand: Sequence[str]) -> GitVerb | None:
    """Tells what a subcommand such as `stash pop` changes, if anything."""
    if (name := subcommand[0]) in _ONLY_READING:
        return None
    given = implied(command := f"git {name}", read_arguments(command, subcommand))
    words = (*(option for option, _ in given.options), *given.operands[1:])
    verb = "".join(given.operands[1:2])

    def has(pattern: str) -> bool:
        return any(re.fullmatch(pattern, word) for word in words)

    if has("--help|--dry-run|--abort") or asks_to_list(command, given):
        return None
    match name:
        case "worktree":
            return "branch" if verb in ("add", "remove", "move") else None
        case "checkout":
            return "branch" if has("-[bB]|--orphan") else "write" if has(r"--|\.|--ours|--theirs") else "switch"
        case "switch" if has("--(force-)?create"):
            return "branch"
        case "restore":
            return "stage" if has("--staged") else "write"
        case "reset":
            return "discard" if has("--hard") else "move" if has(r"--soft|.+[~^]\d*|origin/.*") else "stage"
        case "rm":
            return "stage" if has("--cached") else "delete"
        case "apply":
            return None if has("--check|--stat|--numstat|--summary") else "write"
        case "config":
            sets = has("--(unset|add|replace).*") or len(given.operands) > 2
            return "configure" if sets and not has(r"branch\..*") else None
        case "remote":
            return "configure" if verb in ("add", "remove", "rm", "rename", "set-url") else None
    return _ALWAYS.get(name)
