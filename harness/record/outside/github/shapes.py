"""The objects of GitHub's REST API, with the keys that gh and skills read."""

from base64 import encodebytes

from harness.record.outside.github import checks
from harness.record.outside.github.forge import Forge, Post, Ticket, moment
from harness.record.outside.github.mirror import FilePatch, Revision
from harness.record.outside.github.nodes import Json
from harness.spec.github import DEFAULT_BRANCH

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
        "node_id": f"{'PR' if ticket.is_pull else 'I'}_{ticket.number}",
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
    shared, url = _written(one.id, one.author, one.body), forge.url_of(ticket)
    commit = ticket.tips and ticket.tips[1]
    if one.state:
        review = {"state": one.state, "submitted_at": moment(one.id), "commit_id": commit}
        return shared | review | {"node_id": f"PRR_{one.id}", "html_url": f"{url}#pullrequestreview-{one.id}"}
    if not one.path:
        return shared | {"node_id": f"IC_{one.id}", "html_url": f"{url}#issuecomment-{one.id}"}
    return shared | {
        **dict.fromkeys(("line", "original_line", "position", "original_position"), one.line),
        **dict.fromkeys(("commit_id", "original_commit_id"), commit),
        **({"in_reply_to_id": one.reply_to} if one.reply_to else {}),
        "node_id": f"PRRC_{one.id}",
        "html_url": f"{url}#discussion_r{one.id}",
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
    entry: Json = {
        "type": "dir" if kind == "tree" else "file",
        "name": path.rpartition("/")[2],
        "path": path,
        "sha": oid,
    }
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
