"""The GraphQL mutations that the stand-in takes, each with the plain `gh` command that has its effect."""

import re
from collections.abc import Callable
from contextlib import suppress

from harness.model.wire import Json
from harness.standins.github.forge import Declined, Forge, Post, Ticket, gh_command, within_limit
from harness.standins.github.graph import GraphView
from harness.standins.github.nodes import node

_SUBJECTS = ("pullRequestId", "issueId", "subjectId", "labelableId", "assignableId", "id")
_POSTS = ("threadId", "pullRequestReviewThreadId", "pullRequestReviewCommentId", "inReplyTo", "id")
_Apply = Callable[[Forge, Json], Ticket | Post | None]


def subject_of(forge: Forge, given: Json) -> Ticket:
    id_ = str(next((given[key] for key in (*_SUBJECTS, *_POSTS) if key in given), ""))
    prefix, _, key = id_.partition("_")
    if not key.isdecimal():
        raise Declined(f"Could not resolve to a node with the global id of '{id_}'", 404)
    return forge.ticket(key) if prefix in ("PR", "I") else forge.post(key)[0]


def command_of(forge: Forge, name: str, given: Json) -> list[str]:
    if name not in MUTATIONS:
        return ["api", "graphql", name]
    with suppress(Declined, TypeError):
        return gh_command(MUTATIONS[name][0], subject_of(forge, given), given)
    return gh_command(MUTATIONS[name][0], None, given)


def mutation_root(forge: Forge, view: GraphView) -> Json:
    def resolver(apply: _Apply) -> Callable[[Json], Json]:
        return lambda arguments: _payload(forge, view, apply(forge, arguments["input"]))

    return node("Mutation", **{name: resolver(apply) for name, (_, apply) in MUTATIONS.items()})


def _payload(forge: Forge, view: GraphView, changed: Ticket | Post | None) -> Json:
    """Shows what changed under each name that some mutation gives it."""
    payload = node("Payload", clientMutationId=None)
    if isinstance(changed, Post):
        ticket = forge.post(changed.id)[0]
        post = view.tickets.post(ticket, changed)
        payload |= dict.fromkeys(("comment", "issueComment", "pullRequestReview", "pullRequestReviewComment"), post)
        payload |= {"commentEdge": node("Edge", node=post), "thread": view.tickets.thread(ticket, changed)}
        changed = ticket
    if changed and changed.branches:
        payload["linkedBranch"] = view.tickets.linked_branch(changed.branches[-1])
    names = ("pullRequest", "issue", "subject", "labelable", "assignable")
    return payload | dict.fromkeys(names, changed and view.tickets.ticket(changed))


def _names(given: Json, *keys: str) -> list[str]:
    """The id of a label or a user is its name, behind a prefix."""
    return [one.partition("_")[2] if key.endswith("Ids") else one for key in keys for one in given.get(key, ())]


def _post(forge: Forge, given: Json) -> Post:
    subject_of(forge, given)
    return forge.post(next(given[key] for key in _POSTS if key in given).partition("_")[2])[1]


def _edit(forge: Forge, given: Json, ticket: Ticket | None = None) -> Ticket:
    keys = {"labels": {"labelIds"}, "assignees": {"assigneeIds", "actorIds", "actorLogins"}}
    lists = {name: _names(given, *sorted(own)) for name, own in keys.items() if own & given.keys()}
    return forge.edit(ticket or subject_of(forge, given), given | lists | {"base": given.get("baseRefName")})


def _open_issue(forge: Forge, given: Json) -> Ticket:
    return _edit(forge, given, forge.open_issue(str(given["title"]), str(given.get("body", ""))))


def _open_pull(forge: Forge, given: Json) -> Ticket:
    texts = (str(given.get(key, "")) for key in ("title", "body", "headRefName", "baseRefName"))
    return forge.open_pull(*texts, draft=bool(given.get("draft")))


def _label(forge: Forge, given: Json, *, add: bool) -> Ticket:
    ticket, names = subject_of(forge, given), _names(given, "labelIds")
    forge.set_labels(ticket, [*ticket.labels, *names] if add else [one for one in ticket.labels if one not in names])
    return ticket


def _set_state(state: str) -> Callable[[Forge, Json], Ticket]:
    def apply(forge: Forge, given: Json) -> Ticket:
        forge.set_state(ticket := subject_of(forge, given), state, given.get("stateReason"))
        return ticket

    return apply


def _set(find: Callable[[Forge, Json], Ticket | Post], key: str, value: Callable[[Json], object]) -> _Apply:
    def apply(forge: Forge, given: Json) -> Ticket | Post:
        setattr(found := find(forge, given), key, value(given))
        return found

    return apply


def _develop(forge: Forge, given: Json) -> Ticket:
    issue = subject_of(forge, given)
    name = str(given.get("name") or "-".join([str(issue.number), *re.findall(r"[a-z0-9]+", issue.title.lower())]))
    if name in forge.mirror.named("heads") or not (commit := forge.mirror.resolve(given["oid"])):
        raise Declined("The branch exists already, or its base doesn't")
    forge.mirror.set_refs({f"refs/heads/{name}": commit})
    issue.branches.append(name)
    return issue


def _review(forge: Forge, given: Json) -> Post:
    comments = (*given.get("threads", ()), *given.get("comments", ()))
    return forge.review(subject_of(forge, given), given.get("event"), str(given.get("body", "")), comments)


def _merge(forge: Forge, given: Json) -> Ticket:
    pull = subject_of(forge, given)
    forge.merge(pull, given.get("mergeMethod", "MERGE"), given.get("commitHeadline"), given.get("commitBody"))
    return pull


def _comment(forge: Forge, given: Json) -> Post:
    ticket = subject_of(forge, given)
    body, path, line = forge.placed(ticket, given) if "path" in given else (given["body"], None, None)
    return forge.comment(ticket, body, path, line)


def _reply(forge: Forge, given: Json) -> Post:
    return forge.reply(_post(forge, given).id, given["body"])


def _delete_comment(forge: Forge, given: Json) -> None:
    subject_of(forge, given).posts.remove(_post(forge, given))


_REVIEWERS = _set(subject_of, "reviewers", lambda given: _names(given, "userIds", "userLogins"))
_REWORD = _set(_post, "body", lambda given: within_limit(str(given["body"])))
MUTATIONS: dict[str, tuple[str, _Apply]] = {
    "createIssue": ("issue create", _open_issue),
    "updateIssue": ("issue edit", _edit),
    "closeIssue": ("issue close", _set_state("CLOSED")),
    "reopenIssue": ("issue reopen", _set_state("OPEN")),
    "createPullRequest": ("pr create", _open_pull),
    "updatePullRequest": ("pr edit", _edit),
    "closePullRequest": ("pr close", _set_state("CLOSED")),
    "reopenPullRequest": ("pr reopen", _set_state("OPEN")),
    "mergePullRequest": ("pr merge", _merge),
    "enablePullRequestAutoMerge": ("pr merge", subject_of),
    "markPullRequestReadyForReview": ("pr ready", _set(subject_of, "draft", lambda _: False)),
    "convertPullRequestToDraft": ("pr ready", _set(subject_of, "draft", lambda _: True)),
    "requestReviews": ("pr edit", _REVIEWERS),
    "requestReviewsByLogin": ("pr edit", _REVIEWERS),
    "createLinkedBranch": ("issue develop", _develop),
    "addPullRequestReview": ("pr review", _review),
    "addPullRequestReviewThread": ("pr comment", _comment),
    "addPullRequestReviewThreadReply": ("pr comment", _reply),
    "updatePullRequestReviewComment": ("pr comment", _REWORD),
    "resolveReviewThread": ("pr review", _set(_post, "resolved", lambda _: True)),
    "unresolveReviewThread": ("pr review", _set(_post, "resolved", lambda _: False)),
    "addComment": ("{} comment", _comment),
    "updateIssueComment": ("{} comment", _REWORD),
    "deleteIssueComment": ("{} comment", _delete_comment),
    "addLabelsToLabelable": ("{} edit", lambda forge, given: _label(forge, given, add=True)),
    "removeLabelsFromLabelable": ("{} edit", lambda forge, given: _label(forge, given, add=False)),
    "replaceActorsForAssignable": ("{} edit", _edit),
}
