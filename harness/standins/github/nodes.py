"""The objects that the answers of GitHub's GraphQL API are made of."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from harness.standins.github.forge import Forge
from harness.standins.github.mirror import Revision
from harness.model.wire import Json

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
