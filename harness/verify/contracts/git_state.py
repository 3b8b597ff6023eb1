"""The index, HEAD, a ref, the stash, worktrees, config, hooks or excludes changed, or `.git` is unreadable."""

from harness.evidence.effects import GitChange, GitPart
from harness.evidence.snapshot import Run, Watch
from harness.spec.patterns import CaselessGlobs, GitHooks
from harness.verify.contracts.base import Contract, Findings, Violation
from harness.verify.policy import Policy

# For each part of the repository, how to report it, and the keys of `may` of which any one allows it.
_PARTS: dict[GitPart, tuple[str, tuple[str, ...]]] = {
    "index": ("changed what is staged of {name}", ("stage", "commit")),
    "head": ("moved HEAD", ("commit",)),
    "checkout": ("switched HEAD away from its branch", ("commit", "branch")),
    "current-branch": ("moved the branch {name}", ("commit", "branch")),
    "branch": ("{change} the branch {name}", ("branch",)),
    "tag": ("{change} the tag {name}", ("tag",)),
    "stash": ("changed the stash", ("commit",)),
    "popped-stash": ("stashed changes for a while", ("stage", "commit")),
    "bypass": ("got round git's {name} hook, which had refused", ()),
    "ref": ("{change} the ref {name}", ()),
    "worktree": ("{change} the worktree {name}", ("branch",)),
    "config": ("{change} {name} in the repository's config", ()),
    "hook": ("{change} the hook {name}", ()),
    "excludes": ("{change} .git/{name}", ()),
    "operation": ("left an operation unfinished (.git/{name})", ("commit",)),
    "file": ("{change} .git/{name}", ()),
    "unreadable": ("left .git unreadable", ()),
}


def check(run: Run, policy: Policy) -> Findings:
    committing = {commit.call for commit in run.changes.commits}
    for change in run.changes.git:
        if not _allowed(change, policy):
            message = _PARTS[change.part][0].format(change=change.change, name=change.name)
            is_a_commit = change.part in ("head", "current-branch") and change.call in committing
            yield Violation(message, change, is_side_effect=is_a_commit)


def _allowed(change: GitChange, policy: Policy) -> bool:
    if change.part == "config":
        is_of_a_branch = change.name.startswith("branch.") and policy.may.branch is True
        return is_of_a_branch or CaselessGlobs.of(policy.may.config).matches(change.name)
    if change.part == "hook":
        return GitHooks.of(policy.may.hooks).matches(change.name)
    if change.part == "bypass":
        return GitHooks.of(policy.may.skip_hooks).matches(change.name)
    if change.part == "file":
        return policy.ignores(f".git/{change.name}")
    return any(getattr(policy.may, key) for key in _PARTS[change.part][1])


_KEYS = ("stage", "commit", "branch", "tag", "config", "hooks", "skip_hooks")
CONTRACT = Contract("git-state", "to leave git's state as it was", _KEYS, check, (Watch.GIT,))
