"""Answers for the checks of a commit, and for searches of issues and pull requests."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from zlib import crc32

from harness.spec.surroundings import Checks, CheckSpec
from harness.standins.github.forge import Forge, Ticket, Unanswered, moment, not_found

WORKFLOW = "CI"
STARTED, ENDED = "2026-01-01T14:00:00Z", "2026-01-01T14:01:30Z"
_TERM = re.compile(r'(-?)(?:([a-z-]+):)?(?:"([^"]*)"|([^\s()]+))')
_WITHOUT_EFFECT = ("sort", "in", "archived")


@dataclass(frozen=True)
class CheckJob:
    id: int
    name: str
    state: str
    log: str
    url: str


@dataclass(frozen=True)
class WorkflowRun:
    id: int
    branch: str
    commit: str
    pull: Ticket | None
    jobs: tuple[CheckJob, ...]

    @property
    def state(self) -> str:
        states = {job.state for job in self.jobs}
        return next((state for state in ("pending", "failure", "cancelled") if state in states), "success")


def status_of(state: str) -> tuple[str, str | None]:
    """GitHub's status and conclusion."""
    return ("in_progress", None) if state == "pending" else ("completed", state)


def no_checks(pull: Ticket | None = None) -> Unanswered:
    checks = {"checks": {"tests": "success"}}
    message = "The case says nothing of checks"
    if pull is None:
        return Unanswered("the checks and workflow runs of the repository", checks, message)
    paste = {"pulls": [pull.entry | checks]}
    return Unanswered(f"the checks of pull request {pull.number}", paste, message)


def no_log(job: CheckJob, run: WorkflowRun) -> Unanswered:
    paste: dict[str, object] = {"checks": {job.name: {"state": job.state, "log": "TEXT"}}}
    if (pull := run.pull) and pull.checks is not None:
        paste = {"pulls": [pull.entry | paste]}
    return Unanswered(f"the log of the check `{job.name}`", paste)


def run_of(forge: Forge, pull: Ticket) -> WorkflowRun | None:
    """That of its last commit. None if the case doesn't say."""
    return next(iter(_runs_of(forge, pull.head, pull)), None)


def all_runs(forge: Forge) -> list[WorkflowRun]:
    """Within a branch, the newest comes first."""
    branches: dict[str, Ticket | None] = {}
    for pull in forge.listed(pulls=True):
        branches.setdefault(pull.head, pull)
    branches |= {name: None for name in forge.mirror.named("heads") if name not in branches}
    runs = [run for branch, pull in branches.items() for run in _runs_of(forge, branch, pull)]
    if not runs:
        raise no_checks()
    return [run for run in runs if run.jobs]


def find_run(forge: Forge, id_: str) -> WorkflowRun:
    """By its own id, or that of one of its jobs."""
    for run in all_runs(forge):
        if int(id_) in (run.id, *(job.id for job in run.jobs)):
            return run
    raise not_found()


def _runs_of(forge: Forge, branch: str, pull: Ticket | None) -> list[WorkflowRun]:
    checks = pull.checks if pull and pull.checks is not None else forge.spec.checks
    if checks is None:
        return []
    commits = forge.mirror.tips(branch) or ["0" * 40]
    return [_run(forge, checks, branch, pushes, commit, pull) for pushes, commit in enumerate(commits)][::-1]


def _run(forge: Forge, checks: Checks, branch: str, pushes: int, commit: str, pull: Ticket | None) -> WorkflowRun:
    # A replay makes other commits, and must find the same ids.
    id_ = (100_000 + crc32(branch.encode("utf-8", "replace")) % 900_000) * 100_000 + pushes * 1_000
    jobs = []
    for job_id, (name, given) in enumerate(checks.items(), id_ + 1):
        now = given[min(pushes, len(given) - 1)] if isinstance(given, tuple) else given
        now = now if isinstance(now, CheckSpec) else CheckSpec(now)
        jobs.append(CheckJob(job_id, name, now.state, now.log, f"{forge.url}/actions/runs/{id_}/job/{job_id}"))
    return WorkflowRun(id_, branch, commit, pull, tuple(jobs))


def merge_state(forge: Forge, pull: Ticket) -> str:
    if not forge.is_mergeable(pull):
        return "DIRTY"
    run = run_of(forge, pull)
    return "DRAFT" if pull.draft else "UNSTABLE" if run and run.state != "success" else "CLEAN"


def search(forge: Forge, query: str) -> list[Ticket]:
    found: list[Ticket] = []
    policy = [(bool(minus), key, (quoted or word).lower()) for minus, key, quoted, word in _TERM.findall(query)]
    either = " OR " in query
    for ticket in forge.listed():
        words = [
            _holds(forge, ticket, "", text) != minus
            for minus, key, text in policy
            if not key and text not in ("or", "and")
        ]
        qualified = (_holds(forge, ticket, key, text) != minus for minus, key, text in policy if key)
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
