"""The root of GitHub's GraphQL API, and the repository. Only the part that the stand-in serves is here."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import graphql
from graphql.language import FieldNode, FragmentDefinitionNode, OperationDefinitionNode, SelectionSetNode

from harness.model.wire import Json
from harness.spec.surroundings import DEFAULT_BRANCH
from harness.standins.github.checks import search
from harness.standins.github.forge import Declined, Forge, Unanswered, moment, pull_of
from harness.standins.github.nodes import CREATED, TicketView, empty, label, node, page, paged, ref_node, user

# gh asks which of these GitHub has, and words its queries to fit.
_FEATURES = {
    "PullRequest": ("isDraft", "statusCheckRollup", "reviewDecision"),
    "StatusCheckRollupContextConnection": ("nodes",),
    "Issue": ("stateReason",),
    "Repository": ("pullRequestTemplates", "visibility", "autoMergeAllowed"),
    "WorkflowRun": ("event",),
    "LinkedBranch": ("ref",),
}


class GraphView:
    def __init__(self, forge: Forge, caller: Sequence[str]) -> None:
        """`caller` is the command line of gh. It asks for much by the way, and only what it came for can be a gap."""
        self._forge = forge
        needs_checks = "checks" in caller[1:3] or any("statusCheckRollup" in word for word in caller)
        self.tickets = TicketView(forge, self.repository, needs_checks=needs_checks)
        self._needs_a_pull = list(caller[1:3]) in (["pr", "view"], ["pr", "diff"], ["pr", "checks"])

    def root(self) -> Json:
        forge = self._forge
        return node(
            "Query",
            viewer=user(forge.login),
            user=lambda a: user(a["login"]),
            repositoryOwner=lambda a: user(a["login"]),
            organization=self._no_organization,
            repository=lambda a: self._named_repository(f"{a['owner']}/{a['name']}"),
            node=lambda a: self.by_id(a["id"]),
            search=self._search,
        ) | {"__type": _type}

    def by_id(self, id_: str) -> Json:
        prefix, _, key = id_.partition("_")
        if prefix in ("PR", "I"):
            return self.tickets.ticket(self._forge.ticket(key))
        if prefix in ("IC", "PRR", "PRRC", "PRRT"):
            return (self.tickets.thread if prefix == "PRRT" else self.tickets.post)(*self._forge.post(key))
        if prefix == "R":
            return self.repository()
        raise Declined(f"Could not resolve to a node with the global id of '{id_}'", 404)

    def repository(self) -> Json:
        forge = self._forge
        owner, name = forge.spec.repository.split("/")
        yes = (
            *("hasIssuesEnabled", "mergeCommitAllowed", "rebaseMergeAllowed", "squashMergeAllowed", "isPrivate"),
            *("isBlankIssuesEnabled", "viewerCanAdminister"),
        )
        no = (
            *("hasWikiEnabled", "hasProjectsEnabled", "hasDiscussionsEnabled", "autoMergeAllowed", "isArchived"),
            *("isFork", "isEmpty", "isTemplate", "isMirror", "isInOrganization", "deleteBranchOnMerge"),
        )
        return node(
            "Repository",
            **dict.fromkeys(yes, True),
            **dict.fromkeys(no, False),
            **dict.fromkeys(("parent", "templateRepository", "licenseInfo", "primaryLanguage", "archivedAt")),
            **dict.fromkeys(("createdAt", "updatedAt", "pushedAt"), CREATED),
            **dict.fromkeys(("stargazerCount", "forkCount"), 0),
            **empty("milestones", "projects", "projectsV2", "repositoryTopics", "languages", "watchers", "forks"),
            **empty("issueTypes", "branchProtectionRules", "rulesets"),
            id="R_1",
            databaseId=1,
            name=name,
            nameWithOwner=forge.spec.repository,
            owner=user(owner),
            url=forge.url,
            sshUrl=f"git@github.com:{forge.spec.repository}.git",
            description="",
            homepageUrl="",
            visibility="PRIVATE",
            viewerPermission="ADMIN",
            viewerDefaultMergeMethod="MERGE",
            issueTemplates=[],
            pullRequestTemplates=[],
            defaultBranchRef=lambda _: (
                ref_node(forge, f"refs/heads/{DEFAULT_BRANCH}") or node("Ref", name=DEFAULT_BRANCH)
            ),
            ref=lambda a: ref_node(forge, a["qualifiedName"]),
            pullRequest=lambda a: self.tickets.ticket(forge.ticket(a["number"], pull=True)),
            issue=lambda a: self.tickets.ticket(forge.ticket(a["number"], pull=False)),
            issueOrPullRequest=lambda a: self.tickets.ticket(forge.ticket(a["number"])),
            pullRequests=lambda a: self._tickets(a, pulls=True),
            issues=lambda a: self._tickets(a, pulls=False),
            label=lambda a: next((label(one) for one in forge.labels if one.lower() == a["name"].lower()), None),
            labels=lambda a: page([one for one in forge.labels if a.get("query", "") in one], a, label),
            **dict.fromkeys(("assignableUsers", "mentionableUsers", "suggestedActors"), paged(forge.people, user)),
            releases=paged(lambda: reversed(forge.releases), self._release),
            release=lambda a: next(
                (self._release(i) for i, r in forge.releases.items() if r.tag == a["tagName"]), None
            ),
            latestRelease=lambda _: (latest := forge.latest_release()) and self._release(latest),
        )

    def _release(self, id_: int) -> Json:
        release = self._forge.releases[id_]
        return node(
            "Release",
            **dict.fromkeys(("createdAt", "publishedAt"), moment(id_)),
            databaseId=id_,
            tagName=release.tag,
            name=release.title,
            description=release.body,
            url=f"{self._forge.url}/releases/tag/{release.tag}",
            isDraft=release.draft,
            isPrerelease=release.prerelease,
            isLatest=id_ == self._forge.latest_release(),
            immutable=False,
        )

    def _tickets(self, arguments: Json, *, pulls: bool) -> Json:
        wanted = arguments | arguments.get("filterBy", {})
        states = wanted.get("states", ["OPEN", "CLOSED", "MERGED"])
        tickets = [
            ticket
            for ticket in self._forge.listed(pulls=pulls)
            if ticket.state in ([states] if isinstance(states, str) else states)
            and wanted.get("headRefName", ticket.head) == ticket.head
            and wanted.get("baseRefName", ticket.base) == ticket.base
            and wanted.get("createdBy", ticket.author) == ticket.author
            and wanted.get("assignee") in (None, *ticket.assignees)
            and ("mentioned" not in wanted or f"@{wanted['mentioned']}" in ticket.body)
            and ("labels" not in wanted or set(wanted["labels"]) & set(ticket.labels))
        ]
        if not tickets and self._needs_a_pull and (branch := wanted.get("headRefName")):
            entry = {"number": self._forge.next_number, "title": "TITLE", "head": branch}
            message = f'no pull requests found for branch "{branch}"'
            raise Unanswered(pull_of(branch), {"pulls": [entry]}, message)
        is_newest_first = wanted.get("orderBy", {}).get("direction") == "DESC"
        return page(tickets if is_newest_first else tickets[::-1], arguments, self.tickets.ticket)

    def _search(self, arguments: Json) -> Json:
        if not arguments["type"].startswith("ISSUE"):
            raise Unanswered(f"a search of the type {arguments['type']}, which the stand-in doesn't serve")
        found = search(self._forge, arguments["query"])
        return page(found, arguments, self.tickets.ticket, issueCount=len(found))

    def _named_repository(self, name: str) -> Json:
        if name.lower() != self._forge.spec.repository.lower():
            message = f"Could not resolve to a Repository with the name '{name}'."
            raise Unanswered(f"the repository {name}", {"repository": name}, message)
        return self.repository()

    def _no_organization(self, arguments: Json) -> Json:
        raise Declined(f"Could not resolve to an Organization with the login of '{arguments['login']}'.", 404)


def _type(arguments: Json) -> Json:
    fields = [node("__Field", name=name) for name in _FEATURES.get(arguments["name"], ())]
    return node("__Type", name=arguments["name"], fields=fields, inputFields=[], enumValues=[])


MAX_TOKENS = 20_000
MAX_FIELDS = 500_000  # GitHub's own limit of nodes for one call
_INTERFACES = {
    "User": ("Actor", "RepositoryOwner", "Assignee"),
    "Issue": ("Assignable", "Labelable", "Closable", "Comment"),
    "PullRequest": ("Assignable", "Labelable", "Closable", "Comment"),
    "Commit": ("GitObject",),
}
Node = Mapping[str, Any]


class GraphQuery:
    """Answers a query from plain mappings. A field that one lacks is an error, so that no blank is made up."""

    def __init__(self, text: str, variables: Mapping[str, Any], name: str | None) -> None:
        try:
            document = graphql.parse(text, no_location=True, max_tokens=MAX_TOKENS)
        except graphql.GraphQLError as error:
            raise Declined(error.message) from error
        if (operation := graphql.get_operation_ast(document, name)) is None:
            raise Declined("An operation name is required")
        self._operation: OperationDefinitionNode = operation
        self._fragments = {d.name.value: d for d in document.definitions if isinstance(d, FragmentDefinitionNode)}
        defaults = {d.variable.name.value: d.default_value for d in operation.variable_definitions or ()}
        self._variables = {key: graphql.value_from_ast_untyped(value) for key, value in defaults.items() if value}
        self._variables |= variables
        self._budget = MAX_FIELDS
        self.errors: list[tuple[list[str | int], Declined]] = []

    @property
    def is_mutation(self) -> bool:
        return self._operation.operation is graphql.OperationType.MUTATION

    def calls(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """The name and arguments of each field at its top."""
        for nodes in self._fields("Mutation", [self._operation.selection_set]).values():
            yield nodes[0].name.value, self._arguments(nodes[0])

    def answer(self, root: Node) -> dict[str, Any]:
        return self._object(root, [self._operation.selection_set], [])

    def _object(self, node: Node, selections: list[SelectionSetNode], path: list[str | int]) -> dict[str, Any]:
        result = {}
        for key, nodes in self._fields(node["__typename"], selections).items():
            self._budget -= 1
            if self._budget < 0:
                raise OverflowError(f"the query asks for more than {MAX_FIELDS:,} fields")
            try:
                result[key] = self._value(self._resolve(node, nodes[0]), nodes, [*path, key])
            except Declined as error:
                result[key] = None
                self.errors.append(([*path, key], error))
        return result

    def _resolve(self, node: Node, field: FieldNode) -> object:
        name, kind = field.name.value, node["__typename"]
        if name not in node:
            message = f"Field '{name}' doesn't exist on type '{kind}' in the stand-in for GitHub"
            raise Unanswered(f"the GraphQL field `{kind}.{name}`, which the stand-in doesn't serve", message=message)
        return node[name](self._arguments(field)) if callable(node[name]) else node[name]

    def _value(self, value: Any, nodes: list[FieldNode], path: list[str | int]) -> object:
        if isinstance(value, list):
            return [self._value(item, nodes, [*path, index]) for index, item in enumerate(value)]
        if not isinstance(value, Mapping):
            return value
        if not (selections := [node.selection_set for node in nodes if node.selection_set]):
            raise Declined(f"Field must have selections (field '{nodes[0].name.value}' returns an object)")
        return self._object(value, selections, path)

    def _fields(self, kind: str, selections: list[SelectionSetNode]) -> dict[str, list[FieldNode]]:
        found: dict[str, list[FieldNode]] = {}
        for field in self._flattened(kind, selections, set()):
            found.setdefault((field.alias or field.name).value, []).append(field)
        return found

    def _flattened(self, kind: str, selections: list[SelectionSetNode], spread: set[str]) -> Iterator[FieldNode]:
        part: Any
        for part in (part for selection in selections for part in selection.selections if self._is_included(part)):
            if isinstance(part, FieldNode):
                yield part
                continue
            if isinstance(part, graphql.FragmentSpreadNode):
                if (name := part.name.value) in spread:
                    continue
                if name not in self._fragments:
                    raise Declined(f"Fragment {name} was used, but not defined")
                spread.add(name)
                part = self._fragments[name]
            if not part.type_condition or part.type_condition.name.value in (kind, "Node", *_INTERFACES.get(kind, ())):
                yield from self._flattened(kind, [part.selection_set], spread)

    def _is_included(self, part: Any) -> bool:
        given = {directive.name.value: self._arguments(directive).get("if") for directive in part.directives or ()}
        return bool(given.get("include", True)) and not given.get("skip")

    def _arguments(self, node: FieldNode | graphql.DirectiveNode) -> dict[str, Any]:
        values = {a.name.value: graphql.value_from_ast_untyped(a.value, self._variables) for a in node.arguments or ()}
        return dict(_given(values))


def _given(value: Any) -> Any:
    """Without the entries that are null, or a variable that has no value."""
    if not isinstance(value, dict):
        return value
    return {key: _given(item) for key, item in value.items() if item is not None and item is not graphql.Undefined}
