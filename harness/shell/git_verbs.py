"""What kind of change a git command asks for, going by its words."""

import re
from collections.abc import Sequence
from typing import Literal

GitVerb = Literal[
    "branch", "commit", "configure", "delete", "discard", "move", "push", "rewrite", "stage", "stash", "switch", "tag",
    "write",
]  # fmt: skip

_ALWAYS: dict[str, GitVerb] = {
    **dict.fromkeys(("commit", "merge", "rebase", "cherry-pick", "revert", "am", "commit-tree"), "commit"),
    **dict.fromkeys(("filter-branch", "filter-repo"), "rewrite"),
    **dict.fromkeys(("add", "stage", "mv", "update-index"), "stage"),
    "push": "push",
    "pull": "move",
    "switch": "switch",
    "update-ref": "branch",
    "clean": "delete",
}
_ONLY_READING = frozenset({"diff", "grep", "log", "ls-files", "rev-parse", "show", "status"})
_SHORT_DRY_RUN = ("add", "stage", "mv", "rm", "clean", "push")
_LISTING = r"-[alrvn]+\d*|--(list|all|remotes|show-current|(no-)?merged|(no-)?contains|points-at|format|sort|verify).*"
_READING_CONFIG = r"--get.*|--list|-l|--show-\w+|get|list"


def change_by(subcommand: Sequence[str]) -> GitVerb | None:
    """`subcommand` is such as `stash pop`."""
    name, *arguments = subcommand
    if name in _ONLY_READING:
        return None
    words = [word for word in arguments if not word.startswith("-") and not word.startswith("<")]

    def has(pattern: str) -> bool:
        return any(re.fullmatch(pattern, word) for word in arguments)

    if has("--help|--dry-run|--abort") or (name in _SHORT_DRY_RUN and has(r"-[a-z]*n[a-z]*")):
        return None
    match name:
        case "stash":
            return None if words[:1] in (["list"], ["show"]) else "stash"
        case "branch":
            return (
                "branch" if has(r"-[dDmMcCu]|--(delete|move|set-upstream.*)") or (words and not has(_LISTING)) else None
            )
        case "tag":
            return "tag" if has(r"-[adsf]m?|--(delete|annotate)") or (words and not has(_LISTING)) else None
        case "worktree":
            return "branch" if words[:1] in (["add"], ["remove"], ["move"]) else None
        case "checkout":
            return "branch" if has("-[bB]|--orphan") else "write" if has(r"--|\.|--ours|--theirs") else "switch"
        case "switch" if has("-[cC]|--create"):
            return "branch"
        case "restore":
            return "stage" if has("--staged|-S") else "write"
        case "reset":
            moves = has(r"--soft|.+[~^]\d*|origin/.*")
            return "discard" if has("--hard") else "move" if moves else "stage"
        case "rm":
            return "stage" if has("--cached") else "delete"
        case "apply":
            return None if has("--check|--stat|--numstat|--summary") else "write"
        case "config":
            sets = has("--(unset|add|replace).*") or (len(words) > 1 and not has(_READING_CONFIG))
            return "configure" if sets and not has(r"branch\..*") else None
        case "remote":
            return "configure" if words[:1] in (["add"], ["remove"], ["rm"], ["rename"], ["set-url"]) else None
    return _ALWAYS.get(name)
