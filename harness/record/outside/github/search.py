"""GitHub's search of issues and pull requests."""

import re
from collections.abc import Callable

from harness.record.outside.github.checks import run_of
from harness.record.outside.github.errors import Unanswered
from harness.record.outside.github.forge import Forge, Ticket, moment

_TERM = re.compile(r'(-?)(?:([a-z-]+):)?(?:"([^"]*)"|([^\s()]+))')
_WITHOUT_EFFECT = ("sort", "in", "archived")


def search(forge: Forge, query: str) -> list[Ticket]:
    found: list[Ticket] = []
    terms = [(bool(minus), key, (quoted or word).lower()) for minus, key, quoted, word in _TERM.findall(query)]
    either = " OR " in query
    for ticket in forge.listed():
        words = [
            _holds(forge, ticket, "", text) != minus
            for minus, key, text in terms
            if not key and text not in ("or", "and")
        ]
        qualified = (_holds(forge, ticket, key, text) != minus for minus, key, text in terms if key)
        if all(qualified) and (any(words) if either and words else all(words)):
            found.append(ticket)
    return found


def _holds(forge: Forge, ticket: Ticket, key: str, value: str) -> bool:
    if key in _WITHOUT_EFFECT:
        return True
    if key in ("created", "updated", "closed", "merged"):
        has_date = key in ("created", "updated") or key in _kinds(ticket)
        return has_date and _within(moment(ticket.id)[:10], value)
    if not key:
        return value in "\n".join((ticket.title, ticket.body, *(post.body for post in ticket.posts))).lower()
    authors = [post.author for post in ticket.posts]
    values: dict[str, Callable[[], list[str]]] = {
        **dict.fromkeys(("is", "state", "type"), lambda: _kinds(ticket)),
        **dict.fromkeys(("org", "user", "owner"), lambda: forge.spec.repository.split("/")[:1]),
        "repo": lambda: [forge.spec.repository],
        "label": lambda: ticket.labels,
        "author": lambda: [ticket.author],
        "assignee": lambda: ticket.assignees,
        "commenter": lambda: authors,
        "involves": lambda: [ticket.author, *ticket.assignees, *authors],
        "mentions": lambda: re.findall(r"@([\w-]+)", ticket.body),
        "review-requested": lambda: ticket.reviewers,
        "reviewed-by": lambda: [review.author for review in ticket.reviews],
        "review": lambda: [ticket.decision or "none"],
        "status": lambda: [run.state] if ticket.is_pull and (run := run_of(forge, ticket)) else [],
        "draft": lambda: [str(ticket.draft)],
        "head": lambda: [ticket.head],
        "base": lambda: [ticket.base],
        "no": lambda: [
            "milestone",
            "project",
            *["label"] * (not ticket.labels),
            *["assignee"] * (not ticket.assignees),
        ],
    }
    if key not in values:
        raise Unanswered(f"a search by `{key}:`", message=f"The stand-in for GitHub can't search by {key}")
    wanted = value.replace("@me", forge.login.lower()).split(",")
    return any(have.lower() in wanted for have in values[key]())


def _kinds(ticket: Ticket) -> list[str]:
    state = ["closed", "merged"] if ticket.state == "MERGED" else [ticket.state.lower(), "unmerged"]
    return [*(["pr", "pull-request"] if ticket.is_pull else ["issue"]), *state, *["draft"] * ticket.draft]


def _within(day: str, span: str) -> bool:
    low, dots, high = span.partition("..")
    if dots:
        return (low == "*" or low[:10] <= day) and (high == "*" or day <= high[:10])
    bound = span.lstrip("<>=")[:10]
    return {">": day > bound, "<": day < bound}.get(span[0], False) or (day == bound and not re.match(r"[<>]\d", span))
