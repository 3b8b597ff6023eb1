"""What a git command does, in the terms of `may`."""

import re
from collections.abc import Sequence

from harness.lint.allowances._held import BRANCH, COMMIT, DELETE, PUSH, STAGE, TAG, WRITE, Act

_STASH = Act("stash", ("commit",))
_SWITCH = Act("switch branches", ("branch", "commit"))
_MOVE_HEAD = Act("move HEAD", ("commit",))
_DISCARD = Act("throw away uncommitted work", ("discard",))
_CONFIGURE = Act("change git's config", ("config",))

_ALWAYS = {
    **dict.fromkeys(("commit", "merge", "rebase", "cherry-pick", "revert", "am", "commit-tree"), COMMIT),
    **dict.fromkeys(("filter-branch", "filter-repo"), Act("rewrite history", ("rewrite",))),
    **dict.fromkeys(("add", "stage", "mv", "update-index"), STAGE),
    "push": PUSH,
    "pull": _MOVE_HEAD,
    "switch": _SWITCH,
    "update-ref": BRANCH,
    "clean": DELETE,
}
_SHORT_DRY_RUN = ("add", "stage", "mv", "rm", "clean", "push")
_LISTING = r"-[alrvn]+\d*|--(list|all|remotes|show-current|(no-)?merged|(no-)?contains|points-at|format|sort|verify).*"
_READING_CONFIG = r"--get.*|--list|-l|--show-\w+|get|list"


def git_act(subcommand: Sequence[str]) -> Act | None:
    """`subcommand` is such as `stash pop`."""
    name, *arguments = subcommand
    words = [word for word in arguments if not word.startswith("-") and not word.startswith("<")]

    def has(pattern: str) -> bool:
        return any(re.fullmatch(pattern, word) for word in arguments)

    if has("--help|--dry-run|--abort") or (name in _SHORT_DRY_RUN and has(r"-[a-z]*n[a-z]*")):
        return None
    match name:
        case "stash":
            return None if words[:1] in (["list"], ["show"]) else _STASH
        case "branch":
            return (
                BRANCH if has(r"-[dDmMcCu]|--(delete|move|set-upstream.*)") or (words and not has(_LISTING)) else None
            )
        case "tag":
            return TAG if has(r"-[adsf]m?|--(delete|annotate)") or (words and not has(_LISTING)) else None
        case "worktree":
            return BRANCH if words[:1] in (["add"], ["remove"], ["move"]) else None
        case "checkout":
            return BRANCH if has("-[bB]|--orphan") else WRITE if has(r"--|\.|--ours|--theirs") else _SWITCH
        case "switch" if has("-[cC]|--create"):
            return BRANCH
        case "restore":
            return STAGE if has("--staged|-S") else WRITE
        case "reset":
            moves = has(r"--soft|.+[~^]\d*|origin/.*")
            return _DISCARD._replace(keys=("discard", "commit")) if has("--hard") else _MOVE_HEAD if moves else STAGE
        case "rm":
            return STAGE if has("--cached") else DELETE
        case "apply":
            return None if has("--check|--stat|--numstat|--summary") else WRITE
        case "config":
            sets = has("--(unset|add|replace).*") or (len(words) > 1 and not has(_READING_CONFIG))
            return _CONFIGURE if sets and not has(r"branch\..*") else None
        case "remote":
            return _CONFIGURE if words[:1] in (["add"], ["remove"], ["rm"], ["rename"], ["set-url"]) else None
    return _ALWAYS.get(name)
