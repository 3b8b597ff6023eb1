"""Shows users, commits, issues and pull requests as the objects of GitHub's GraphQL API."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from harness.model.wire import Json
from harness.standins.github import checks
from harness.standins.github.forge import Forge, Post, Ticket, moment
from harness.standins.github.mirror import FilePatch, Revision

CREATED = "2026-01-01T12:00:00Z"


def node(kind: str, **fields: Any) -> Json:
    return {"__typename": kind, **fields}


def page(items: Sequence[Any], arguments: Json, shape: Callable[[Any], Json] = dict, **more: Any) -> Json:
    """A connection. Its cursors are positions."""
    start, end = int(arguments.get("after") or 0), len(items)
    end = min(end, start + arguments.get("first", end))
    start = max(start, end - arguments.get("last", end))
    nodes = [shape(item) for item in items[start:end]]
    edges = [node("Edge", node=one, cursor=str(place)) for place, one in enumerate(nodes, start + 1)]
    info = node("PageInfo", hasNextPage=end < len(items), hasPreviousPage=start > 0)
    info |= {"startCursor": str(start + 1) if nodes else None, "endCursor": str(end) if nodes else None}
    return node("Connection", nodes=nodes, edges=edges, totalCount=len(items), pageInfo=info, **more)


def paged(items: Callable[[], Iterable[Any]], shape: Callable[[Any], Json]) -> Callable[[Json], Json]:
    return lambda arguments: page(list(items()), arguments, shape)


def empty(*names: str) -> Json:
    """Connections of things that the stand-in has none of, such as projects."""
    return dict.fromkeys(names, page([], {}))


def user(login: str) -> Json:
    names = {"login": login, "name": None, "email": "", "url": f"https://github.com/{login}"}
    return node("User", id=f"U_{login}", databaseId=1, **names, **empty("projects", "projectsV2", "organizations"))


def label(name: str) -> Json:
    dates = dict.fromkeys(("createdAt", "updatedAt"), CREATED)
    return node("Label", id=f"LA_{name}", name=name, description="", color="ededed", isDefault=False, url="", **dates)


def commit_node(forge: Forge, revision: Revision) -> Json:
    headline, _, body = revision.message.partition("\n")
    author = node("GitActor", name=revision.name, email=revision.email, date=revision.date, user=None)
    return node(
        "Commit",
        **dict.fromkeys(("committedDate", "authoredDate"), revision.date),
        oid=revision.oid,
        abbreviatedOid=revision.oid[:7],
        url=f"{forge.url}/commit/{revision.oid}",
        message=revision.message,
        messageHeadline=headline,
        messageBody=body.strip(),
        author=author,
        authors=page([author], {}),
        statusCheckRollup=None,
    )


def ref_node(forge: Forge, name: str) -> Json | None:
    mirror = forge.mirror
    full = next((ref for ref in (name, f"refs/heads/{name}", f"refs/tags/{name}") if ref in mirror.refs), None)
    if full is None:
        return None
    target = commit_node(forge, mirror.log(oid := mirror.refs[full], limit=1)[0])

    def compare(arguments: Json) -> Json:
        other = mirror.resolve(arguments["headRef"].rpartition(":")[2]) or oid
        return node("Comparison", aheadBy=len(mirror.log(other, oid)), behindBy=len(mirror.log(oid, other)))

    fields = {"target": target, "branchProtectionRule": None, "compare": compare}
    return node("Ref", id=f"REF_{full}", name=full.split("/", 2)[2], **fields)


class TicketView:
    def __init__(self, forge: Forge, repository: Callable[[], Json], *, needs_checks: bool) -> None:
        self._forge, self._repository, self._needs_checks = forge, repository, needs_checks

    def ticket(self, ticket: Ticket) -> Json:
        made = moment(ticket.id)
        shared = node(
            "PullRequest" if ticket.is_pull else "Issue",
            **self._written(ticket.author, ticket.body, made),
            **empty("projectCards", "projectItems"),
            **dict.fromkeys(("assignees", "assignedActors"), paged(lambda: ticket.assignees, user)),
            id=ticket.node_id,
            databaseId=ticket.id,
            fullDatabaseId=str(ticket.id),
            number=ticket.number,
            title=ticket.title,
            url=self._forge.url_of(ticket),
            state=ticket.state,
            closed=ticket.state != "OPEN",
            closedAt=None if ticket.state == "OPEN" else made,
            locked=False,
            milestone=None,
            labels=paged(lambda: ticket.labels, label),
            comments=paged(lambda: ticket.comments, lambda post: self.post(ticket, post)),
            repository=lambda _: self._repository(),
        )
        return shared | (self._pull(ticket) if ticket.is_pull else self._issue(ticket))

    def post(self, ticket: Ticket, post: Post) -> Json:
        kind = "PullRequestReview" if post.state else "PullRequestReviewComment" if post.path else "IssueComment"
        more: Json = {}
        commit = node("Commit", oid=ticket.tips[1]) if ticket.tips else None
        if post.state:
            own = [other for other in ticket.posts if other.review == post.id]
            more = {"state": post.state, "submittedAt": moment(post.id), "commit": commit}
            more["comments"] = paged(lambda: own, lambda other: self.post(ticket, other))
        elif post.path:
            more = _place(post) | {"commit": commit, "outdated": False, "state": "SUBMITTED"}
            more["replyTo"] = lambda _: post.reply_to and self.post(*self._forge.post(post.reply_to))
            more["diffHunk"] = lambda _: self._forge.hunk(ticket, post)
        url = self._forge.url_of(ticket) + post.anchor
        ids = {"id": post.node_id, "databaseId": post.id, "fullDatabaseId": str(post.id), "url": url}
        return node(kind, **ids, **self._written(post.author, post.body, moment(post.id)), **more)

    def thread(self, pull: Ticket, first: Post) -> Json:
        posts = [post for post in pull.posts if first.id in (post.id, post.reply_to)]
        return node(
            "PullRequestReviewThread",
            **_place(first),
            **dict.fromkeys(("isResolved", "isCollapsed", "viewerCanUnresolve"), first.resolved),
            id=f"PRRT_{first.id}",
            isOutdated=False,
            diffSide="RIGHT",
            viewerCanReply=True,
            viewerCanResolve=not first.resolved,
            resolvedBy=user(self._forge.login) if first.resolved else None,
            comments=paged(lambda: posts, lambda post: self.post(pull, post)),
        )

    def linked_branch(self, name: str) -> Json:
        ref = node("Ref", name=name, repository=lambda _: self._repository())
        return node("LinkedBranch", id=f"LB_{name}", ref=ref)

    def _written(self, author: str, body: str, made: str) -> Json:
        return {
            **dict.fromkeys(("createdAt", "updatedAt", "publishedAt"), made),
            **dict.fromkeys(("isMinimized", "includesCreatedEdit"), False),
            **dict.fromkeys(("minimizedReason", "lastEditedAt")),
            **dict.fromkeys(("body", "bodyText"), body),
            **empty("reactions"),
            "author": user(author),
            "authorAssociation": "MEMBER",
            "viewerDidAuthor": author == self._forge.login,
            "reactionGroups": [],
        }

    def _issue(self, issue: Ticket) -> Json:
        closers = (pull for pull in self._forge.listed(pulls=True) if issue in self._forge.closed_by(pull))
        return {
            "linkedBranches": paged(lambda: issue.branches, self.linked_branch),
            **empty("subIssues", "blockedBy", "blocking"),
            **dict.fromkeys(("issueType", "parent")),
            "subIssuesSummary": node("SubIssuesSummary", total=0, completed=0, percentCompleted=0),
            "stateReason": issue.reason,
            "isPinned": False,
            "closedByPullRequestsReferences": paged(lambda: closers, self.ticket),
        }

    def _pull(self, pull: Ticket) -> Json:
        forge, merged = self._forge, pull.state == "MERGED"

        def files() -> list[FilePatch]:
            return list(forge.mirror.files(*pull.tips)) if pull.tips else []

        def posts(listed: Iterable[Post]) -> Callable[[Json], Json]:
            def chosen(a: Json) -> list[Post]:
                return [
                    p for p in listed if p.state in a.get("states", [p.state]) and a.get("author") in (None, p.author)
                ]

            return lambda a: page(chosen(a), a, lambda post: self.post(pull, post))

        latest = {review.author: review for review in pull.reviews}.values()
        firsts = [post for post in pull.review_comments if not post.reply_to]
        base, head = pull.tips or ("0" * 40, "0" * 40)
        return {
            **dict.fromkeys(
                ("isCrossRepository", "maintainerCanModify", "isInMergeQueue", "isMergeQueueEnabled"), False
            ),
            **dict.fromkeys(("autoMergeRequest", "potentialMergeCommit", "mergeQueueEntry")),
            **dict.fromkeys(("headRepository", "baseRepository"), lambda _: self._repository()),
            **dict.fromkeys(("latestReviews", "latestOpinionatedReviews"), posts(latest)),
            "headRepositoryOwner": user(forge.spec.repository.partition("/")[0]),
            "headRefName": pull.head,
            "baseRefName": pull.base,
            "headRefOid": head,
            "baseRefOid": base,
            "headRef": lambda _: ref_node(forge, f"refs/heads/{pull.head}"),
            "baseRef": lambda _: ref_node(forge, f"refs/heads/{pull.base}"),
            "isDraft": pull.draft,
            "merged": merged,
            "mergedAt": moment(pull.id) if merged else None,
            "mergedBy": user(forge.login) if merged else None,
            "mergeCommit": pull.merge_commit and node("Commit", oid=pull.merge_commit),
            "mergeable": lambda _: "MERGEABLE" if forge.is_mergeable(pull) else "CONFLICTING",
            "mergeStateStatus": lambda _: checks.merge_state(forge, pull),
            "viewerMergeBodyText": pull.body,
            "viewerMergeHeadlineText": pull.title,
            "additions": lambda _: sum(file.count("+") for file in files()),
            "deletions": lambda _: sum(file.count("-") for file in files()),
            "changedFiles": lambda _: len(files()),
            "files": paged(lambda: forge.mirror.files(*forge.tips_of(pull)), _file),
            "commits": lambda a: page(self._commits(pull), a, lambda commit: node("PullRequestCommit", commit=commit)),
            "statusCheckRollup": lambda _: self._rollup(pull),
            "reviewDecision": pull.decision,
            "reviews": posts(pull.reviews),
            "reviewRequests": paged(lambda: pull.reviewers, lambda who: node("Request", requestedReviewer=user(who))),
            "reviewThreads": paged(lambda: firsts, lambda first: self.thread(pull, first)),
            "closingIssuesReferences": paged(lambda: forge.closed_by(pull), self.ticket),
        }

    def _commits(self, pull: Ticket) -> list[Json]:
        """Checks hang on the last commit, so one stands in where the case gives no branch."""
        log = self._forge.mirror.log(pull.tips[1], pull.tips[0]) if pull.tips else []
        commits = [
            commit_node(self._forge, one) for one in log or [Revision("0" * 40, pull.author, "", CREATED, pull.title)]
        ]
        commits[-1]["statusCheckRollup"] = lambda _: self._rollup(pull)
        return commits

    def _rollup(self, pull: Ticket) -> Json | None:
        run = checks.run_of(self._forge, pull)
        if run is None and self._needs_checks:
            raise checks.no_checks(pull)
        if run is None or not run.jobs:
            return None
        workflow = node("WorkflowRun", databaseId=run.id, event="pull_request")
        workflow["workflow"] = node("Workflow", name=checks.WORKFLOW)
        jobs = [_check_run(job) | {"checkSuite": node("CheckSuite", workflowRun=workflow)} for job in run.jobs]
        return node("StatusCheckRollup", state=run.state.upper(), contexts=lambda a: page(jobs, a))


def _place(post: Post) -> Json:
    lines = dict.fromkeys(("line", "originalLine", "position", "originalPosition"), post.line)
    return {"path": post.path, **lines, "startLine": None, "originalStartLine": None}


def _file(file: FilePatch) -> Json:
    change = "DELETED" if file.status == "removed" else file.status.upper()
    return node("ChangedFile", path=file.path, additions=file.count("+"), deletions=file.count("-"), changeType=change)


def _check_run(job: checks.CheckJob) -> Json:
    status, conclusion = checks.status_of(job.state)
    return node(
        "CheckRun",
        databaseId=job.id,
        name=job.name,
        status=status.upper(),
        conclusion=conclusion and conclusion.upper(),
        startedAt=checks.STARTED,
        completedAt=conclusion and checks.ENDED,
        detailsUrl=job.url,
        isRequired=True,
    )
