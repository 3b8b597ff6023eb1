"""The REST endpoints of issues and pull requests."""

from collections.abc import Callable, Iterable

from harness.model.wire import Json
from harness.standins.github import rest
from harness.standins.github.checks import search
from harness.standins.github.forge import Declined, Post, Ticket, within_limit
from harness.standins.github.rest import RestCall, endpoint


def _filtered(call: RestCall, *, pulls: bool | None) -> list[Ticket]:
    state, labels = call.text("state", "open"), set(filter(None, call.text("labels").split(",")))
    return [
        ticket
        for ticket in call.forge.listed(pulls=pulls)
        if state in ("all", "open" if ticket.state == "OPEN" else "closed")
        and labels <= set(ticket.labels)
        and call.text("head", ticket.head).rpartition(":")[2] == ticket.head
        and call.holds("base", ticket.base)
        and call.holds("creator", ticket.author)
        and call.given.get("assignee") in (None, *ticket.assignees)
    ]


def _posts(call: RestCall, posts: Iterable[Post]) -> list[Json]:
    return [rest.post(call.forge, post) for post in posts]


def _strings(call: RestCall, key: str) -> list[str]:
    if not isinstance(values := call.given.get(key, []), list):
        raise Declined(f"Invalid request. `{key}` is not an array.")
    return [str(value["name"] if isinstance(value, dict) else value) for value in values]


def _edited(call: RestCall, ticket: Ticket) -> Ticket:
    lists = {key: _strings(call, key) for key in ("labels", "assignees") if key in call.given}
    return ticket if call.method == "GET" else call.forge.edit(ticket, call.given | lists)


@endpoint("GET search/issues")
def _search(call: RestCall) -> Json:
    items = [rest.issue(call.forge, ticket) for ticket in search(call.forge, call.text("q"))]
    return {"total_count": len(items), "incomplete_results": False, "items": items}


@endpoint("GET ~/issues")
def _issues(call: RestCall) -> list[Json]:
    return [rest.issue(call.forge, ticket) for ticket in _filtered(call, pulls=None)]


@endpoint("POST ~/issues", "issue create")
def _open_issue(call: RestCall) -> Json:
    return rest.issue(call.forge, _edited(call, call.forge.open_issue(call.text("title"), call.text("body"))))


@endpoint("GET|PATCH|POST ~/issues/{n}", "{} edit")
def _issue(call: RestCall, number: str) -> Json:
    return rest.issue(call.forge, _edited(call, call.forge.ticket(number)))


@endpoint("GET|POST|PUT ~/issues/{n}/labels", "{} edit")
def _labels(call: RestCall, number: str) -> list[Json]:
    ticket = call.forge.ticket(number)
    if call.method != "GET":
        call.forge.set_labels(ticket, [*(ticket.labels if call.method == "POST" else ()), *_strings(call, "labels")])
    return list(map(rest.label, ticket.labels))


@endpoint("DELETE ~/issues/{n}/labels/{}", "{} edit")
def _unlabel(call: RestCall, number: str, name: str) -> list[Json]:
    ticket = call.forge.ticket(number)
    call.forge.set_labels(ticket, [label for label in ticket.labels if label != name])
    return list(map(rest.label, ticket.labels))


def _changed_list(call: RestCall, names: list[str], key: str) -> list[str]:
    given = _strings(call, key)
    return [name for name in names if name not in given] + (given if call.method == "POST" else [])


@endpoint("POST|DELETE ~/issues/{n}/assignees", "{} edit")
def _assign(call: RestCall, number: str) -> Json:
    ticket = call.forge.ticket(number)
    ticket.assignees = _changed_list(call, ticket.assignees, "assignees")
    return rest.issue(call.forge, ticket)


@endpoint("GET|POST|DELETE ~/pulls/{n}/requested_reviewers", "pr edit")
def _reviewers(call: RestCall, number: str) -> Json:
    pull = call.forge.ticket(number, pull=True)
    if call.method == "GET":
        return {"users": list(map(rest.user, pull.reviewers)), "teams": []}
    pull.reviewers = _changed_list(call, pull.reviewers, "reviewers")
    return rest.pull(call.forge, pull)


@endpoint("GET ~/issues/{n}/comments")
def _comments(call: RestCall, number: str) -> list[Json]:
    return _posts(call, call.forge.ticket(number).comments)


@endpoint("POST ~/issues/{n}/comments", "{} comment")
def _comment(call: RestCall, number: str) -> Json:
    return rest.post(call.forge, call.forge.comment(call.forge.ticket(number), call.text("body")))


@endpoint("GET ~/(issues|pulls)/comments")
def _all_comments(call: RestCall, kind: str) -> list[Json]:
    tickets = call.forge.tickets.values()
    return _posts(call, (post for t in tickets for post in (t.review_comments if kind == "pulls" else t.comments)))


@endpoint("GET|PATCH|POST|DELETE ~/(?:issues|pulls)/comments/{post}", "{} comment")
def _one_comment(call: RestCall, id_: str) -> Json | None:
    ticket, post = call.forge.post(id_)
    if call.method == "DELETE":
        ticket.posts.remove(post)
        return None
    if call.method != "GET":
        post.body = within_limit(call.text("body", post.body))
    return rest.post(call.forge, post)


@endpoint("POST ~/issues/{n}/reactions", "{} comment")
@endpoint("POST ~/(?:issues|pulls)/comments/{post}/reactions", "{} comment")
def _react(call: RestCall, _: str) -> Json:
    return {"id": 1, "content": call.text("content"), "user": rest.user(call.forge.login)}


@endpoint("GET ~/pulls")
def _pulls(call: RestCall) -> list[Json]:
    return [rest.pull(call.forge, pull) for pull in _filtered(call, pulls=True)]


@endpoint("POST ~/pulls", "pr create")
def _open_pull(call: RestCall) -> Json:
    texts = map(call.text, ("title", "body", "head", "base"))
    return rest.pull(call.forge, call.forge.open_pull(*texts, draft=call.given.get("draft") in (True, "true")))


@endpoint("GET|PATCH|POST ~/pulls/{n}", "pr edit")
def _pull(call: RestCall, number: str) -> Json | str:
    pull, mirror = _edited(call, call.forge.ticket(number, pull=True)), call.forge.mirror
    views: dict[str, Callable[[str, str], str]] = {".diff": mirror.diff, ".patch": mirror.patches}
    for suffix, view in views.items():
        if suffix in call.accept:
            return view(*call.forge.tips_of(pull))
    return rest.pull(call.forge, pull)


@endpoint("GET ~/pulls/{n}/files")
def _files(call: RestCall, number: str) -> list[Json]:
    return list(map(rest.file, call.forge.mirror.files(*call.forge.tips_of(call.forge.ticket(number, pull=True)))))


@endpoint("GET ~/pulls/{n}/commits")
def _commits(call: RestCall, number: str) -> list[Json]:
    base, head = call.forge.tips_of(call.forge.ticket(number, pull=True))
    return [rest.commit(call.forge, revision) for revision in call.forge.mirror.log(head, base)]


@endpoint("PUT ~/pulls/{n}/merge", "pr merge")
def _merge(call: RestCall, number: str) -> Json:
    pull, method = call.forge.ticket(number, pull=True), call.text("merge_method", "merge")
    commit = call.forge.merge(pull, method, call.text("commit_title"), call.text("commit_message"))
    return {"sha": commit, "merged": True, "message": "Pull Request successfully merged"}


@endpoint("GET ~/pulls/{n}/comments")
def _review_comments(call: RestCall, number: str) -> list[Json]:
    return _posts(call, call.forge.ticket(number, pull=True).review_comments)


@endpoint("POST ~/pulls/{n}/comments", "pr comment")
def _review_comment(call: RestCall, number: str) -> Json:
    if "in_reply_to" in call.given:
        return _reply(call, number, call.text("in_reply_to"))  # type: ignore[return-value]
    pull = call.forge.ticket(number, pull=True)
    if not (commit := call.text("commit_id")):
        raise Declined('Invalid request. "commit_id" wasn\'t supplied.')
    if all(revision.oid != commit for revision in call.forge.mirror.log(*call.forge.tips_of(pull)[::-1])):
        raise Declined("commit_id is not part of the pull request")
    return rest.post(call.forge, call.forge.comment(pull, *call.forge.placed(pull, call.given)))


@endpoint("POST ~/pulls/{n}/comments/{id}/replies", "pr comment")
def _reply(call: RestCall, number: str, id_: str) -> Json:
    call.forge.ticket(number, pull=True)
    return rest.post(call.forge, call.forge.reply(id_, call.text("body")))


@endpoint("GET ~/pulls/{n}/reviews")
def _reviews(call: RestCall, number: str) -> list[Json]:
    return _posts(call, call.forge.ticket(number, pull=True).reviews)


@endpoint("GET ~/pulls/{n}/reviews/{id}(/comments)?")
def _one_review(call: RestCall, _: str, id_: str, comments: str | None) -> Json | list[Json]:
    pull, review = call.forge.post(id_)
    return _posts(call, (p for p in pull.posts if p.review == review.id)) if comments else rest.post(call.forge, review)


@endpoint("POST ~/pulls/{n}/reviews", "pr review")
def _review(call: RestCall, number: str) -> Json:
    pull, comments = call.forge.ticket(number, pull=True), map(dict, call.given.get("comments", ()))
    return rest.post(call.forge, call.forge.review(pull, call.text("event"), call.text("body"), comments))
