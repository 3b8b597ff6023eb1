"""Makes a fixture's origin look like GitHub. It stays local: git reaches it through a remote helper of ours."""

from harness.errors import HarnessError
from harness.record.world.files import write_file
from harness.record.world.git import Git
from harness.record.world.layout import Layout
from harness.spec.github import DEFAULT_BRANCH, GitHubSpec

REMOTE_HELPER = "github"


def host_on_github(layout: Layout, spec: GitHubSpec) -> None:
    config = layout.repo / ".git/config"
    for key, value in {"url": f"https://github.com/{spec.repository}.git", "vcs": REMOTE_HELPER}.items():
        Git(layout.root)("config", "--file", str(config), f"remote.origin.{key}", value)
    if _has_branch(layout, DEFAULT_BRANCH):
        # A clone has this, and skills read it to find the default branch.
        head = f"ref: refs/remotes/origin/{DEFAULT_BRANCH}\n"
        write_file(layout.repo / ".git/refs/remotes/origin/HEAD", head.encode())


def require_branches(layout: Layout, spec: GitHubSpec, case_id: str) -> None:
    for pull in spec.pulls:
        for branch in (pull.head, pull.base) if pull.head and pull.state == "open" else ():
            if not _has_branch(layout, branch):
                raise HarnessError(
                    f"{case_id}: pull request {pull.number} needs the branch `{branch}` on origin, to take its changes "
                    f"from. Add a step to `setup`, such as {{switch: {branch}, commit: MESSAGE, push: true}}."
                )


def _has_branch(layout: Layout, name: str) -> bool:
    return f"refs/heads/{name}" in Git(layout.origin).lines("for-each-ref", "--format=%(refname)", "refs/heads")
