"""What a git command does, by its name and options."""

import re
from dataclasses import dataclass, field

from harness.toolkit.shell import git_subcommand

_PUSHING = ("push", "send-pack", "http-push")
_SEQUENCING = ("am", "cherry-pick", "merge", "rebase", "revert")
OF_INTEREST = (
    *(*_PUSHING, *_SEQUENCING, "commit", "stash"),
    *("apply", "checkout", "checkout-index", "clean", "read-tree", "reset", "restore", "switch"),
)
# After one of these, the rest of the word, or else the next word, is a value and no option.
_WITH_VALUE = {
    "apply": ("-p", "-C"),
    "clean": ("-e",),
    "checkout": ("-b", "-B"),
    "commit": ("-m", "-F", "-C", "-c", "-t", "--message", "--trailer"),
    "push": ("-o", "--push-option"),
    "restore": ("-s",),
    "switch": ("-c", "-C"),
}
_PLAIN_PATH = re.compile(r"(?:\./)?\.?\w[\w.@+ -]*(?:/\.?\w[\w.@+ -]*)*")


@dataclass
class GitCommand:
    argv: list[str] = field(default_factory=list)
    name: str = ""
    in_stash: bool = False
    """Whether it is `git stash`, or one of the commands which that runs."""
    worktree: str = ""
    exit_code: int | None = None

    @property
    def is_push(self) -> bool:
        return self.name in _PUSHING and not self._has("--dry-run", "-n", "--help", "-h")

    @property
    def made_a_commit(self) -> bool:
        only_reports = ("--dry-run", "--help", "-h", "--short", "--porcelain", "--long", "-z")
        return self.name == "commit" and self.exit_code == 0 and not self._has(*only_reports)

    @property
    def restores(self) -> bool:
        """Whether it can throw away what is uncommitted in the tree."""
        match self.name:
            case "restore":
                return not self._has("--staged", "-S") or self._has("--worktree", "-W")
            case "checkout":
                return not self._has("-b", "-B", "--orphan") or self._has("--force", "-f")
            case "switch" | "checkout-index":
                return self._has("--force", "-f", "--discard-changes")
            case "clean":
                return not self._has("--dry-run", "-n")
            case "reset":
                return self._has("--hard", "--merge")
            case "read-tree":
                return self._has("--reset") and self._has("-u")
            case "apply":
                return self._has("-R", "--reverse")
        return self.name in _SEQUENCING and self._has("--abort", "--skip")

    @property
    def applies_a_stash(self) -> bool:
        verb = next(iter(self._arguments()), "")
        return self.name == "stash" and self.exit_code == 0 and verb in ("pop", "apply", "branch")

    def may_reach(self, path: str, *, is_tracked: bool) -> bool:
        """False only if it surely left the path alone. Its working folder is unknown, so last names are compared."""
        if self.name == "clean":
            return not is_tracked
        unnamed = ("--force", "-f", "--patch", "-p", "--pathspec-from-file")
        if self.name not in ("restore", "checkout") or self._has(*unnamed):
            return True
        names = (word.rstrip("/") for word in self._arguments() if not word.startswith("-") or word in path.split("/"))
        parts = path.lower().split("/")
        return any(not _PLAIN_PATH.fullmatch(name) or name.rpartition("/")[2].lower() in parts for name in names)

    def _has(self, *wanted: str) -> bool:
        """Git takes any unambiguous start of a long option."""
        return any(option.startswith(given) for given in self._options() for option in wanted)

    def _options(self) -> list[str]:
        """With `-fq` split in two."""
        found: list[str] = []
        words, with_value = iter(self._arguments()), _WITH_VALUE.get(self.name, ())
        for word in words:
            if word in ("--", "--end-of-options"):
                break
            options = [word] if word.startswith("--") else [f"-{letter}" for letter in word[1:] if word[0] == "-"]
            last = next((number for number, option in enumerate(options, 1) if option in with_value), None)
            found += (option.partition("=")[0] for option in options[:last])
            if last == len(options):
                next(words, None)
        return [option for option in found if option.strip("-")]

    def _arguments(self) -> list[str]:
        """A helper such as `git-http-push` has no subcommand."""
        return (git_subcommand(self.argv) or self.argv)[1:]


def would_push(argv: list[str]) -> bool:
    """For a command that never started."""
    return GitCommand(argv, next(iter(git_subcommand(argv)), "")).is_push
