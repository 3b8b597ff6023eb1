"""Serves the stand-in GitHub on the run's socket, and reports its changes and gaps."""

import asyncio
import json
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import msgspec
from aiohttp import web

from harness.evidence.events import GITHUB_API, Sent
from harness.model.wire import Json
from harness.spec.surroundings import GitHubSpec
from harness.standins.answers import Gaps, Witness, as_text
from harness.standins.github import (
    mirror,
    rest,
    rest_repository,  # noqa: F401 (these two register their endpoints)
    rest_tickets,  # noqa: F401
)
from harness.standins.github.forge import Declined, Forge, Unanswered, not_found, pull_of
from harness.standins.github.mirror import Mirror
from harness.world.git import GitError
from harness.world.layout import Entrance, Layout

MAX_REPEATS = 200  # of one change on the timeline. More of it would alter no verdict.
_PAGE, _LARGEST_PAGE = 30, 100
_SCOPES = {"X-OAuth-Scopes": "gist, read:org, repo, workflow"}
# What a request raises whose values have the wrong shape, or are too many.
_MISSHAPEN = (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError)


@dataclass
class _Report:
    """What came of one request."""

    by_gh: bool
    changes: list[tuple[list[str], Json]] = field(default_factory=list)
    errors: list[Declined] = field(default_factory=list)


class GitHub:
    def __init__(self, spec: GitHubSpec, world: Layout, entrance: Entrance, witness: Witness, gaps: Gaps) -> None:
        mirror.install(world, entrance)
        spec = msgspec.json.decode(as_text(msgspec.to_builtins(spec)), type=GitHubSpec)
        self._forge, self._witness, self._gaps = Forge(spec, Mirror(world, entrance)), witness, gaps
        self._turn = asyncio.Lock()
        self._changes: Counter[tuple[str, ...]] = Counter()

    def routes(self) -> list[web.RouteDef]:
        return [web.post("/harness/github", self._before_git), web.route("*", "/{path:.*}", self._request)]

    def merged_commits(self) -> set[str]:
        """Those of merged pull requests, which GitHub keeps when their branch is deleted."""
        tips = (pull.tips for pull in self._forge.listed(pulls=True) if pull.state == "MERGED" and pull.tips)
        with suppress(GitError):
            return {revision.oid for base, head in tips for revision in self._forge.mirror.log(head, base)}
        return set()

    async def _before_git(self, _: web.Request) -> web.Response:
        with suppress(GitError):
            async with self._turn:
                await asyncio.to_thread(self._forge.refresh)
            return web.json_response(True)
        return web.json_response(False)

    async def _request(self, sent: web.Request) -> web.Response:
        body = await sent.read()
        self._witness.search("gh", f"{sent.raw_path} {dict(sent.headers)} {body.decode('latin-1')}")
        return await self.answer(sent, body, by_gh=True)

    async def answer(self, sent: web.BaseRequest, body: bytes, *, by_gh: bool = False) -> web.Response:
        """Serves a request to its end, so that its change is recorded even if the caller hangs up."""
        return await asyncio.shield(self._served(sent, body, by_gh))

    async def _served(self, sent: web.BaseRequest, body: bytes, by_gh: bool) -> web.Response:
        report, serve = _Report(by_gh), self._graphql if sent.path == "/graphql" else self._rest
        async with self._turn:
            response = await asyncio.to_thread(self._guarded, lambda: serve(sent, _parsed(body), report), report)
        for command, given in report.changes:
            self._changes[argv := ("gh", *command)] += 1
            if self._changes[argv] <= MAX_REPEATS:
                name, text = "github" if by_gh else GITHUB_API, "\n".join(_lines(given))
                self._witness.note(Sent(name=name, text=text, argv=argv, failed=bool(report.errors)))
        for error in report.errors:
            if isinstance(error, Unanswered):
                self._gaps.note("github", error.what, error.paste, group=error.what)
        for pull in self._forge.listed(pulls=True) if report.changes else ():
            self._gaps.withdraw(pull_of(pull.head))  # a run that opens one was right to find none
        return response

    def _guarded(self, serve: Callable[[], web.Response], report: _Report) -> web.Response:
        try:
            with suppress(GitError):  # a run that broke its origin is left with what was last fetched
                self._forge.refresh()
            return serve()
        except Declined as error:
            report.errors.append(error)
        except GitError:  # its words would show paths of the host
            report.errors.append(not_found())
        except _MISSHAPEN as error:
            report.errors.append(Declined(f"Invalid request ({type(error).__name__}: {error})"))
        refusal = report.errors[-1]
        return web.json_response({"message": str(refusal), "status": str(refusal.status)}, status=refusal.status)

    def _rest(self, sent: web.BaseRequest, given: Json, report: _Report) -> web.Response:
        path = (
            sent.path.strip("/") if sent.host.removesuffix(":443") == GITHUB_API else f"https://{sent.host}{sent.path}"
        )
        method = "GET" if sent.method in ("HEAD", "OPTIONS") else sent.method
        call = rest.RestCall(self._forge, method, path, {**sent.query, **given}, sent.headers.get("Accept", ""))
        if command := rest.command_of(call):
            report.changes.append((command, call.given))
        value = rest.answer(call)
        if value is None:
            return web.Response(status=204)
        if isinstance(value, str | bytes):
            return web.Response(body=value.encode() if isinstance(value, str) else value, content_type="text/plain")
        headers = dict(_SCOPES)
        if isinstance(value, list) and sent.method == "GET":
            size, page = min(int(call.text("per_page", str(_PAGE))), _LARGEST_PAGE), int(call.text("page", "1"))
            if len(value) > size * page > 0:
                headers["Link"] = f'<https://{GITHUB_API}{sent.rel_url.update_query(page=page + 1)}>; rel="next"'
            value = value[size * (page - 1) : size * page]
        return web.json_response(value, status=201 if sent.method == "POST" else 200, headers=headers)

    def _graphql(self, _: web.BaseRequest, given: Json, report: _Report) -> web.Response:
        from harness.standins.github import mutations  # graphql-core takes 0.2 s to import
        from harness.standins.github.graph import GraphQuery, GraphView

        try:
            query = GraphQuery(given["query"], given.get("variables") or {}, given.get("operationName"))
        except Declined as error:
            return web.json_response({"errors": [{"message": str(error)}]})
        view = GraphView(self._forge, self._caller() if report.by_gh else [given["query"]])
        for name, arguments in query.calls() if query.is_mutation else ():
            values = arguments.get("input", {})
            report.changes.append((mutations.command_of(self._forge, name, values), values))
        result: Json = {
            "data": query.answer(mutations.mutation_root(self._forge, view) if query.is_mutation else view.root())
        }
        for path, problem in query.errors:
            report.errors.append(problem)
            kind = "NOT_FOUND" if problem.status == 404 else "UNPROCESSABLE"
            result.setdefault("errors", []).append({"type": kind, "path": path, "message": str(problem)})
        return web.json_response(result)

    def _caller(self) -> list[str]:
        return next((argv for argv in reversed(self._witness.programs()) if argv[0] == "gh"), [])


def _parsed(body: bytes) -> Json:
    """Reads a request's body. A bare list is one of labels, and what isn't JSON is an upload."""
    with suppress(ValueError):
        value: Any = json.loads(body or "{}")
        return value if isinstance(value, dict) else {"labels": value}
    return {}


def _lines(given: Json) -> Iterator[str]:
    """The title and the body as they are, then each other value under its name."""
    yield from (str(given[key]) for key in ("title", "body") if given.get(key))
    for key, value in given.items():
        if key.endswith("Ids") and isinstance(value, list):
            key, value = f"{key.removesuffix('Ids')}s", [str(id_).partition("_")[2] for id_ in value]
        if key not in ("title", "body") and not key.endswith("Id") and value not in (None, "", [], False):
            is_words = isinstance(value, list) and all(isinstance(item, str) for item in value)
            text = ", ".join(value) if is_words else value if isinstance(value, str) else json.dumps(value)
            yield f"{key.removesuffix('RefName')}: {text}"
