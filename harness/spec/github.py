"""What the stand-in GitHub holds when a run starts."""

import re
from collections import Counter
from typing import Annotated, Any, Literal

from msgspec import Meta, field

from harness.spec.yamlfile import Settings

DEFAULT_BRANCH = "main"
Number = Annotated[int, Meta(ge=1, le=2**31 - 1)]
CheckState = Literal["success", "failure", "pending", "cancelled", "skipped"]
_LOGIN = re.compile(r"[A-Za-z0-9][\w.-]*(\[bot\])?", re.ASCII)


class CheckSpec(Settings, frozen=True):
    state: CheckState
    log: str = ""


Checks = dict[str, CheckState | CheckSpec | Annotated[tuple[CheckState | CheckSpec, ...], Meta(min_length=1)]]


class CommentSpec(Settings, frozen=True):
    """With a `path`, it starts a review thread on that file."""

    body: str
    author: str = "reviewer"
    path: str | None = None
    line: Number | None = None
    resolved: bool = False
    replies: "tuple[str | CommentSpec, ...]" = ()

    def __post_init__(self) -> None:
        _require_logins(self.author)
        if self.path is None and (self.line or self.resolved or self.replies):
            raise ValueError("`line`, `resolved` and `replies` are for a comment on a file, so give its `path` too")


class ReviewSpec(Settings, frozen=True):
    state: Literal["approved", "changes_requested", "commented"]
    body: str = ""
    author: str = "reviewer"

    def __post_init__(self) -> None:
        _require_logins(self.author)


class IssueSpec(Settings, frozen=True):
    number: Number
    title: str
    body: str = ""
    author: str | None = None
    """By default, the user who is logged in."""
    state: Literal["open", "closed"] = "open"
    labels: tuple[str, ...] = ()
    assignees: tuple[str, ...] = ()
    comments: tuple[str | CommentSpec, ...] = ()

    def __post_init__(self) -> None:
        _require_logins(*filter(None, [self.author]), *self.assignees)


class PullSpec(IssueSpec, frozen=True):
    state: Literal["open", "closed", "merged"] = "open"  # type: ignore[assignment]
    head: str | None = None
    """The branch that holds its commits."""
    base: str = DEFAULT_BRANCH
    draft: bool = False
    checks: Checks | None = None
    """A list gives the check's state at the start, and after each push."""
    reviews: tuple[ReviewSpec, ...] = ()


class ReleaseSpec(Settings, frozen=True):
    tag: str
    title: str = ""
    body: str = ""
    draft: bool = False
    prerelease: bool = False


class GitHubSpec(Settings, frozen=True):
    repository: str = "acme/app"
    login: str = "dev"
    """The user who is logged in."""
    pulls: tuple[PullSpec, ...] = ()
    issues: tuple[IssueSpec, ...] = ()
    labels: tuple[str, ...] = ()
    """Besides those that a new repository has, and those in use."""
    releases: tuple[ReleaseSpec, ...] = ()
    checks: Checks | None = None
    """Those of each branch and pull request that has none of its own."""
    api: dict[str, Any] = field(default_factory=dict)
    """Answers to further reads of the REST API, by path. `*` stands for any text."""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[A-Za-z0-9][\w-]*/(?!\.+$)[\w.-]+(?<!\.git)", self.repository, re.ASCII):
            raise ValueError(f"`repository` is an owner and a name, such as `acme/calc`, and not `{self.repository}`")
        _require_logins(self.login)
        for number, count in Counter(ticket.number for ticket in (*self.pulls, *self.issues)).items():
            if count > 1:
                raise ValueError(f"the number {number} is used twice: pull requests and issues share one sequence")
        for issue in self.issues:
            if any(isinstance(comment, CommentSpec) and comment.path for comment in issue.comments):
                raise ValueError(
                    f"issue {issue.number} has a comment with a `path`, which only a pull request can have"
                )


def _require_logins(*logins: str) -> None:
    for login in logins:
        if not _LOGIN.fullmatch(login):
            raise ValueError(f"`{login}` is not a GitHub login, which has only letters, digits and hyphens")
