"""What the stand-in GitHub holds, and the changes that it takes. Both of its APIs are views of this."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import count
from typing import Any

from harness.spec.surroundings import DEFAULT_BRANCH, Checks, CommentSpec, GitHubSpec, IssueSpec, PullSpec, ReleaseSpec
from harness.standins.github.mirror import Mirror

MAX_BODY = 65_536
_FIRST_ID = 1001
_FIRST_MOMENT = datetime(2026, 1, 1, 15, tzinfo=UTC)
_DEFAULT_LABELS = (
    *("bug", "documentation", "duplicate", "enhancement", "good first issue"),
    *("help wanted", "invalid", "question", "wontfix"),
)
_CLOSES = re.compile(r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? #(\d+)", re.IGNORECASE)
_REVIEW_STATES = {"APPROVE": "APPROVED", "REQUEST_CHANGES": "CHANGES_REQUESTED", "COMMENT": "COMMENTED"}


class Declined(Exception):
    """GitHub would say no too."""

    def __init__(self, message: str, status: int = 422) -> None:
        super().__init__(message)
        self.status = status


class Unanswered(Declined):
    """The case doesn't say what GitHub would answer, so this is a gap."""

    def __init__(self, what: str, paste: object = None, message: str = "Not Found") -> None:
        """`paste` is what the case could have under `github` to close the gap."""
        super().__init__(message, 404)
        self.what, self.paste = what, paste


def pull_of(branch: str) -> str:
    return f"a pull request of the branch `{branch}`"


def within_limit(body: str) -> str:
    if len(body) > MAX_BODY:
        raise Declined(f"Body is too long (maximum is {MAX_BODY} characters)")
    return body


def not_found() -> Declined:
    return Declined("Not Found", 404)


@dataclass
class Post:
    """A comment or a review."""

    id: int
    body: str
    author: str
    path: str | None = None
    line: int | None = None
    reply_to: int | None = None
    resolved: bool = False
    state: str = ""
    """Only a review has one."""
    review: int | None = None

    @property
    def node_id(self) -> str:
        return f"{'PRR' if self.state else 'PRRC' if self.path else 'IC'}_{self.id}"

    @property
    def anchor(self) -> str:
        return f"#{'pullrequestreview-' if self.state else 'discussion_r' if self.path else 'issuecomment-'}{self.id}"


@dataclass
class Ticket:
    """An issue or a pull request."""

    id: int
    number: int
    title: str
    body: str
    author: str
    is_pull: bool = False
    state: str = "OPEN"
    reason: str | None = None
    labels: list[str] = field(default_factory=list)
    assignees: list[str] = field(default_factory=list)
    reviewers: list[str] = field(default_factory=list)
    posts: list[Post] = field(default_factory=list)
    head: str = ""
    base: str = DEFAULT_BRANCH
    draft: bool = False
    checks: Checks | None = None
    tips: tuple[str, str] | None = None
    """The commits of its base and head, which stop moving when it closes."""
    merge_commit: str | None = None
    branches: list[str] = field(default_factory=list)
    """Those that were made for an issue."""

    @property
    def noun(self) -> str:
        return "pr" if self.is_pull else "issue"

    @property
    def node_id(self) -> str:
        return f"{'PR' if self.is_pull else 'I'}_{self.number}"

    @property
    def entry(self) -> dict[str, object]:
        """As it stands in a case."""
        return {"number": self.number, "title": self.title} | ({"head": self.head} if self.tips else {})

    @property
    def comments(self) -> list[Post]:
        return [post for post in self.posts if not post.path and not post.state]

    @property
    def review_comments(self) -> list[Post]:
        return [post for post in self.posts if post.path]

    @property
    def reviews(self) -> list[Post]:
        return [post for post in self.posts if post.state]

    @property
    def decision(self) -> str | None:
        latest = {review.author: review.state for review in self.reviews if review.state != "COMMENTED"}
        return next((state for state in ("CHANGES_REQUESTED", "APPROVED") if state in latest.values()), None)


def gh_command(command: str, subject: Ticket | None, given: Mapping[str, Any]) -> list[str]:
    """Gives the plain `gh` command that a request of either API comes to. In `command`, `{}` is `pr` or `issue`."""
    if command.endswith(" edit") and "state" in given:
        command = command.replace("edit", "reopen" if str(given["state"]).upper() == "OPEN" else "close")
    words = [*command.format(subject.noun).split(), str(subject.number)] if subject else command.format("issue").split()
    choices = (str(given[key]) for key in ("event", "merge_method", "mergeMethod") if given.get(key))
    switches = (key for key in ("draft", "prerelease") if given.get(key) in (True, "true"))
    return [*words, *(f"--{name.lower().replace('_', '-')}" for name in (*choices, *switches))]


def moment(id_: int) -> str:
    """When the thing of this id was made. No real clock is read, so that runs repeat."""
    return (_FIRST_MOMENT + timedelta(minutes=id_ - _FIRST_ID)).strftime("%Y-%m-%dT%H:%M:%SZ")


class Forge:
    def __init__(self, spec: GitHubSpec, mirror: Mirror) -> None:
        self.spec, self.mirror, self.login = spec, mirror, spec.login
        self.url = f"https://github.com/{spec.repository}"
        self._ids = count(_FIRST_ID)
        given = sorted((*spec.pulls, *spec.issues), key=lambda ticket: ticket.number)
        self.tickets = {ticket.number: self._from_spec(ticket) for ticket in given}
        in_use = (label for ticket in given for label in ticket.labels)
        self.labels = list(dict.fromkeys((*_DEFAULT_LABELS, *spec.labels, *in_use)))
        self.releases = {next(self._ids): release for release in spec.releases}

    @property
    def next_number(self) -> int:
        return max(self.tickets, default=0) + 1

    def refresh(self) -> None:
        """Follows what the run has pushed."""
        self.mirror.sync()
        heads = self.mirror.named("heads")
        pulls = self.listed(pulls=True)
        for pull in pulls:
            if pull.head in heads and pull.base in heads and (pull.state == "OPEN" or pull.tips is None):
                pull.tips = heads[pull.base], heads[pull.head]
        self.mirror.set_refs({f"refs/pull/{pull.number}/head": pull.tips[1] for pull in pulls if pull.tips})

    def listed(self, *, pulls: bool | None = None) -> list[Ticket]:
        """The newest first."""
        return [ticket for ticket in reversed(self.tickets.values()) if pulls in (None, ticket.is_pull)]

    def ticket(self, number: int | str, *, pull: bool | None = None) -> Ticket:
        found = self.tickets.get(number := int(number))
        if found and pull in (None, found.is_pull):
            return found
        kind = {True: "a PullRequest", False: "an Issue", None: "an issue or pull request"}[pull]
        message = f"Could not resolve to {kind} with the number of {number}."
        if found:
            raise Declined(message, 404)
        paste = {"pulls" if pull else "issues": [{"number": number, "title": "TITLE"}]}
        raise Unanswered(f"{'pull request' if pull else 'issue'} {number}", paste, message)

    def post(self, id_: int | str) -> tuple[Ticket, Post]:
        for ticket in self.tickets.values():
            for post in ticket.posts:
                if post.id == int(id_):
                    return ticket, post
        raise not_found()

    def tips_of(self, pull: Ticket) -> tuple[str, str]:
        if pull.tips is None or not self.mirror.log(pull.tips[1], pull.tips[0]):
            paste = {"pulls": [pull.entry | {"head": "BRANCH"}]}
            raise Unanswered(f"the changes of pull request {pull.number}", paste)
        return pull.tips

    def url_of(self, ticket: Ticket) -> str:
        return f"{self.url}/{'pull' if ticket.is_pull else 'issues'}/{ticket.number}"

    def people(self) -> list[str]:
        tickets = self.tickets.values()
        named = ((t.author, *t.assignees, *t.reviewers, *(post.author for post in t.posts)) for t in tickets)
        return list(dict.fromkeys((self.login, *(login for logins in named for login in logins))))

    def closed_by(self, pull: Ticket) -> list[Ticket]:
        numbers = {int(number) for number in _CLOSES.findall(pull.body)}
        return [issue for issue in self.listed(pulls=False) if issue.number in numbers]

    def is_mergeable(self, pull: Ticket) -> bool:
        return pull.tips is None or self.mirror.merged_tree(*pull.tips) is not None

    def hunk(self, pull: Ticket, post: Post) -> str:
        files = self.mirror.files(*pull.tips) if pull.tips else ()
        return next((file.patch for file in files if file.path == post.path), "")

    def open_issue(self, title: str, body: str) -> Ticket:
        if not title.strip():
            raise Declined("Title can't be blank")
        number = self.next_number
        self.tickets[number] = Ticket(next(self._ids), number, title, within_limit(body), self.login)
        return self.tickets[number]

    def open_pull(self, title: str, body: str, head: str, base: str, *, draft: bool) -> Ticket:
        heads, head = self.mirror.named("heads"), head.rpartition(":")[2]
        for role, branch in (("Head", head), ("Base", base)):
            if branch not in heads:
                raise Declined(f"{role} ref must be a branch, and origin has no branch {branch}")
        if any((pull.head, pull.base, pull.state) == (head, base, "OPEN") for pull in self.listed(pulls=True)):
            raise Declined(f"A pull request already exists for {self.spec.repository.partition('/')[0]}:{head}.")
        if not self.mirror.log(heads[head], heads[base]):
            raise Declined(f"No commits between {base} and {head}")
        pull = self.open_issue(title, body)
        pull.is_pull, pull.head, pull.base, pull.draft = True, head, base, draft
        self.refresh()
        return pull

    def edit(self, ticket: Ticket, given: Mapping[str, Any]) -> Ticket:
        """`given` has the REST API's keys. What it leaves out stays."""
        ticket.title, ticket.base = str(given.get("title") or ticket.title), str(given.get("base") or ticket.base)
        ticket.body = within_limit(str(given.get("body", ticket.body) or ""))
        ticket.assignees = given.get("assignees", ticket.assignees)
        self.set_labels(ticket, given.get("labels", ticket.labels))
        if "state" in given:
            self.set_state(ticket, str(given["state"]).upper(), str(given.get("state_reason") or "").upper())
        return ticket

    def set_state(self, ticket: Ticket, state: str, reason: str | None = None) -> None:
        if ticket.state == "MERGED" or state not in ("OPEN", "CLOSED"):
            raise Declined(f"The state of #{ticket.number} can't be changed to {state.lower()}")
        ticket.state, ticket.reason = state, "REOPENED" if state == "OPEN" else reason or "COMPLETED"

    def set_labels(self, ticket: Ticket, labels: Iterable[str]) -> None:
        """Replaces a ticket's labels. As on GitHub, one that is new is created."""
        ticket.labels = list(dict.fromkeys(labels))
        self.labels = list(dict.fromkeys((*self.labels, *ticket.labels)))

    def comment(self, ticket: Ticket, body: str, path: str | None = None, line: int | None = None) -> Post:
        if not body.strip():
            raise Declined("Body cannot be blank")
        ticket.posts.append(Post(next(self._ids), within_limit(body), self.login, path, line))
        return ticket.posts[-1]

    def placed(self, pull: Ticket, given: Mapping[str, Any]) -> tuple[str, str, int | None]:
        """The text, path and line of a review comment, in either API's words. It must be on the pull request's diff."""
        fields = {key.replace("_", "").lower(): value for key, value in given.items() if value not in (None, "")}
        path, side, line = str(fields.get("path", "")), fields.get("side", "RIGHT"), fields.get("line")
        if not path:
            raise Declined('Invalid request. "path" wasn\'t supplied.')
        if not (file := next((file for file in self.mirror.files(*self.tips_of(pull)) if file.path == path), None)):
            raise Declined("Path could not be resolved")
        if line is not None:
            start = file.hunk_of(int(fields.get("startline", line)), fields.get("startside", side))
            if start is None or start != file.hunk_of(int(line), side):
                raise Declined("Line could not be resolved")
        elif str(fields.get("subjecttype")).lower() != "file":
            line = int(fields.get("position", 0))
            if not 0 < line < len(file.patch.splitlines()):
                raise Declined("Position could not be resolved")
        return within_limit(str(fields.get("body", ""))), path, None if line is None else int(line)

    def reply(self, to: int | str, body: str) -> Post:
        pull, parent = self.post(to)
        if not parent.path:
            raise not_found()
        post = self.comment(pull, body, parent.path, parent.line)
        post.reply_to = parent.reply_to or parent.id
        return post

    def review(self, pull: Ticket, event: str | None, body: str, comments: Iterable[Mapping[str, Any]]) -> Post:
        placed = [self.placed(pull, comment) for comment in comments]
        state = _REVIEW_STATES.get(event or "", "PENDING")
        if state in ("APPROVED", "CHANGES_REQUESTED") and pull.author == self.login:
            raise Declined(
                f"Can not {'approve' if state == 'APPROVED' else 'request changes on'} your own pull request"
            )
        pull.posts.append(review := Post(next(self._ids), within_limit(body), self.login, state=state))
        for text, path, line in placed:
            self.comment(pull, text, path, line).review = review.id
        return review

    def merge(self, pull: Ticket, method: str, headline: str | None, body: str | None) -> str:
        """Merges a pull request. A rebase is played as a squash, which leaves the same files."""
        base, head = self.tips_of(pull)
        if pull.state != "OPEN" or pull.draft or not (tree := self.mirror.merged_tree(base, head)):
            raise Declined("Pull Request is still a draft" if pull.draft else "Pull Request is not mergeable", 405)
        is_merge = method.lower() == "merge"
        usual = f"Merge pull request #{pull.number} from {pull.head}" if is_merge else f"{pull.title} (#{pull.number})"
        message = f"{headline or usual}\n\n{body or ''}".strip() + "\n"
        commit = self.mirror.commit(tree, [base, head] if is_merge else [base], message)
        self.mirror.set_refs({f"refs/heads/{pull.base}": commit})
        pull.state, pull.merge_commit = "MERGED", commit
        for issue in self.closed_by(pull) if pull.base == DEFAULT_BRANCH else ():
            self.set_state(issue, "CLOSED")
        return commit

    def release(self, release: ReleaseSpec, target: str) -> int:
        if any(other.tag == release.tag for other in self.releases.values()):
            raise Declined("Release.tag_name already exists")
        if release.tag not in self.mirror.named("tags") and not release.draft:
            if not (commit := self.mirror.resolve(target)):
                raise Declined("Release.target_commitish is invalid")
            self.mirror.set_refs({f"refs/tags/{release.tag}": commit})
        self.releases[id_ := next(self._ids)] = release
        return id_

    def latest_release(self) -> int | None:
        return max((id_ for id_, one in self.releases.items() if not one.draft and not one.prerelease), default=None)

    def _from_spec(self, given: IssueSpec) -> Ticket:
        ticket = Ticket(next(self._ids), given.number, given.title, given.body, given.author or self.login)
        ticket.state, ticket.labels, ticket.assignees = given.state.upper(), [*given.labels], [*given.assignees]
        ticket.posts = [post for comment in given.comments for post in self._posts(comment)]
        if isinstance(given, PullSpec):
            ticket.is_pull, ticket.head, ticket.base = True, given.head or f"pull-{given.number}", given.base
            ticket.draft, ticket.checks = given.draft, given.checks
            ticket.posts += [Post(next(self._ids), r.body, r.author, state=r.state.upper()) for r in given.reviews]
        return ticket

    def _posts(self, given: str | CommentSpec, root: Post | None = None) -> Iterator[Post]:
        given = CommentSpec(given) if isinstance(given, str) else given
        post = Post(next(self._ids), given.body, given.author, given.path, given.line, resolved=given.resolved)
        if root:
            post.path, post.line, post.reply_to = root.path, root.line, root.id
        yield post
        for reply in given.replies:
            yield from self._posts(reply, root or post)
