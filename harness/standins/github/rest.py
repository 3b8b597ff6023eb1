"""The part of GitHub's REST API that the stand-in serves. Each change names the plain `gh` command with its effect."""

import re
from base64 import encodebytes
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from posixpath import basename

from harness.model.wire import Json
from harness.spec.surroundings import DEFAULT_BRANCH
from harness.standins.github import checks
from harness.standins.github.forge import Declined, Forge, Post, Ticket, Unanswered, gh_command, moment
from harness.standins.github.mirror import FilePatch, Revision

_PARAMETERS = {"{n}": r"(?P<number>\d{1,10})", "{post}": r"(?P<post>\d{1,15})", "{id}": r"(\d{1,15})", "{}": "(.+?)"}
_REPOSITORY = re.compile(r"repos/([^/]+/[^/]+)(/.*)?")


@dataclass(frozen=True)
class RestCall:
    forge: Forge
    method: str
    path: str
    given: Json
    """Its query and its body."""
    accept: str

    def text(self, key: str, default: str = "") -> str:
        return str(self.given.get(key) or default)

    def holds(self, key: str, value: object) -> bool:
        """Whether a thing with this value passes the filter of this name."""
        return bool(self.given.get(key, value) == value)


Handler = Callable[..., object]


@dataclass(frozen=True)
class Endpoint:
    method: str
    path: re.Pattern[str]
    command: str
    handler: Handler


_ENDPOINTS: list[Endpoint] = []


def endpoint(request: str, command: str = "") -> Callable[[Handler], Handler]:
    """In `request`, `~` is the repository. `command` is as for `gh_command`."""
    methods, _, path = request.partition(" ")
    pattern = re.compile(re.sub(r"\{\w*\}", lambda name: _PARAMETERS[name[0]], path))

    def register(handler: Handler) -> Handler:
        _ENDPOINTS.extend(Endpoint(method, pattern, command, handler) for method in methods.split("|"))
        return handler

    return register


def answer(call: RestCall) -> object:
    """Text and bytes are sent as they are, None is no content, and all else is JSON."""
    for pattern, value in call.forge.spec.api.items():
        if call.method == "GET" and fnmatchcase(call.path, pattern.strip("/")):
            return value
    if found := _route(call):
        return found[0].handler(call, *found[1].groups())
    if call.method == "GET":
        raise Unanswered(f"`gh api {call.path}`", {"api": {call.path: {"KEY": "VALUE"}}})
    raise Unanswered(f"`gh api -X {call.method} {call.path}`, which the stand-in doesn't serve")


def command_of(call: RestCall) -> list[str]:
    """Empty if the call changes nothing."""
    if call.method == "GET":
        return []
    if not (found := _route(call)) or found[0].command == "api":
        return ["api", "-X", call.method, call.path]
    named, subject = found[1].groupdict(), None
    with suppress(Declined):
        if "number" in named or "post" in named:
            subject = call.forge.ticket(named["number"]) if "number" in named else call.forge.post(named["post"])[0]
    return gh_command(found[0].command, subject, call.given)


def _route(call: RestCall) -> tuple[Endpoint, re.Match[str]] | None:
    path = call.path
    if (inside := _REPOSITORY.fullmatch(path)) and inside[1].lower() == call.forge.spec.repository.lower():
        path = f"~{inside[2] or ''}"
    matches = ((one, one.path.fullmatch(path)) for one in _ENDPOINTS if one.method == call.method)
    return next(((one, match) for one, match in matches if match), None)


WORKFLOW = {"id": 1, "name": checks.WORKFLOW, "path": ".github/workflows/ci.yml", "state": "active"}


def api_url(forge: Forge, path: str = "") -> str:
    return f"https://api.github.com/repos/{forge.spec.repository}{path}"


def user(login: str) -> Json:
    kind = "Bot" if login.endswith("[bot]") else "User"
    return {"login": login, "id": 1, "node_id": f"U_{login}", "type": kind, "name": login}


def label(name: str) -> Json:
    return {"name": name, "node_id": f"LA_{name}", "color": "ededed", "description": ""}


def repository(forge: Forge) -> Json:
    owner, name = forge.spec.repository.split("/")
    return {
        **dict.fromkeys(("allow_merge_commit", "allow_squash_merge", "allow_rebase_merge", "private"), True),
        **dict.fromkeys(("allow_auto_merge", "delete_branch_on_merge", "fork", "archived"), False),
        "id": 1,
        "node_id": "R_1",
        "name": name,
        "full_name": forge.spec.repository,
        "owner": user(owner),
        "description": None,
        "html_url": forge.url,
        "default_branch": DEFAULT_BRANCH,
        "permissions": {"admin": True, "push": True, "pull": True},
    }


def issue(forge: Forge, ticket: Ticket) -> Json:
    url = forge.url_of(ticket)
    return {
        **_written(ticket.id, ticket.author, ticket.body),
        **({"pull_request": {"html_url": url}} if ticket.is_pull else {}),
        "node_id": ticket.node_id,
        "number": ticket.number,
        "title": ticket.title,
        "state": "open" if ticket.state == "OPEN" else "closed",
        "state_reason": ticket.reason and ticket.reason.lower(),
        "closed_at": None if ticket.state == "OPEN" else moment(ticket.id),
        "labels": list(map(label, ticket.labels)),
        "assignees": list(map(user, ticket.assignees)),
        "milestone": None,
        "comments": len(ticket.comments),
        "html_url": url,
        "repository_url": api_url(forge),
    }


def pull(forge: Forge, ticket: Ticket) -> Json:
    base, head = ticket.tips or (None, None)
    files = list(forge.mirror.files(*ticket.tips)) if ticket.tips else []
    return {key: value for key, value in issue(forge, ticket).items() if key != "pull_request"} | {
        "head": {"ref": ticket.head, "sha": head, "repo": repository(forge)},
        "base": {"ref": ticket.base, "sha": base, "repo": repository(forge)},
        "draft": ticket.draft,
        "merged": ticket.state == "MERGED",
        "merged_at": moment(ticket.id) if ticket.state == "MERGED" else None,
        "merge_commit_sha": ticket.merge_commit,
        "mergeable": forge.is_mergeable(ticket),
        "mergeable_state": checks.merge_state(forge, ticket).lower(),
        "requested_reviewers": list(map(user, ticket.reviewers)),
        "review_comments": len(ticket.review_comments),
        "commits": len(forge.mirror.log(head, base)) if head else 0,
        "additions": sum(one.count("+") for one in files),
        "deletions": sum(one.count("-") for one in files),
        "changed_files": len(files),
    }


def post(forge: Forge, one: Post) -> Json:
    ticket = forge.post(one.id)[0]
    names = {"node_id": one.node_id, "html_url": forge.url_of(ticket) + one.anchor}
    shared, commit = _written(one.id, one.author, one.body) | names, ticket.tips and ticket.tips[1]
    if one.state:
        return shared | {"state": one.state, "submitted_at": moment(one.id), "commit_id": commit}
    if not one.path:
        return shared
    return shared | {
        **dict.fromkeys(("line", "original_line", "position", "original_position"), one.line),
        **dict.fromkeys(("commit_id", "original_commit_id"), commit),
        **({"in_reply_to_id": one.reply_to} if one.reply_to else {}),
        "path": one.path,
        "side": "RIGHT",
        "start_line": None,
        "diff_hunk": forge.hunk(ticket, one),
        "pull_request_review_id": one.review,
    }


def file(one: FilePatch) -> Json:
    added, removed = one.count("+"), one.count("-")
    counts = {"additions": added, "deletions": removed, "changes": added + removed}
    return {"filename": one.path, "status": one.status, **counts, **({"patch": one.patch} if one.patch else {})}


def commit(forge: Forge, one: Revision) -> Json:
    person = {"name": one.name, "email": one.email, "date": one.date}
    details = {"message": one.message, "author": person, "committer": person}
    return {"sha": one.oid, "commit": details, "author": None, "html_url": f"{forge.url}/commit/{one.oid}"}


def content(kind: str, oid: str, path: str, data: bytes | None = None) -> Json:
    entry: Json = {"type": "dir" if kind == "tree" else "file", "name": basename(path), "path": path, "sha": oid}
    body = {} if data is None else {"size": len(data), "encoding": "base64", "content": encodebytes(data).decode()}
    return entry | body


def release(forge: Forge, id_: int) -> Json:
    one = forge.releases[id_]
    return _written(id_, forge.login, one.body) | {
        "author": user(forge.login),
        "node_id": f"RE_{id_}",
        "tag_name": one.tag,
        "name": one.title,
        "draft": one.draft,
        "prerelease": one.prerelease,
        "target_commitish": DEFAULT_BRANCH,
        "published_at": None if one.draft else moment(id_),
        "assets": [],
        "url": api_url(forge, f"/releases/{id_}"),
        "upload_url": api_url(forge, f"/releases/{id_}/assets{{?name,label}}"),
        "html_url": f"{forge.url}/releases/tag/{one.tag}",
    }


def run(forge: Forge, one: checks.WorkflowRun) -> Json:
    title = one.pull.title if one.pull else one.branch
    return _progress(one.state) | {
        **dict.fromkeys(("created_at", "run_started_at"), checks.STARTED),
        "id": one.id,
        "name": checks.WORKFLOW,
        "display_title": title,
        "workflow_id": WORKFLOW["id"],
        "run_number": 1,
        "run_attempt": 1,
        "event": "pull_request" if one.pull else "push",
        "head_branch": one.branch,
        "head_sha": one.commit,
        "head_commit": {"message": title},
        "head_repository": repository(forge),
        "updated_at": checks.ENDED,
        "html_url": f"{forge.url}/actions/runs/{one.id}",
        "jobs_url": api_url(forge, f"/actions/runs/{one.id}/jobs"),
    }


def job(one: checks.CheckJob, of: checks.WorkflowRun) -> Json:
    """It serves as a check run too."""
    times = {"started_at": checks.STARTED, "completed_at": None if one.state == "pending" else checks.ENDED}
    step = {"name": one.name, **_progress(one.state), **times}
    links = dict.fromkeys(("html_url", "details_url"), one.url)
    output = {"title": one.name, "summary": one.log}
    return step | links | {"id": one.id, "run_id": of.id, "output": output, "steps": [step | {"number": 1}]}


def _progress(state: str) -> Json:
    return dict(zip(("status", "conclusion"), checks.status_of(state), strict=True))


def _written(id_: int, author: str, body: str) -> Json:
    dates = dict.fromkeys(("created_at", "updated_at"), moment(id_))
    return {"id": id_, "user": user(author), "body": body, "author_association": "MEMBER", **dates}
