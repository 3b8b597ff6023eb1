"""The part of GitHub's REST API that the stand-in serves. Each change names the plain `gh` command with its effect."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase

from harness.record.outside.github.errors import Declined, Unanswered
from harness.record.outside.github.forge import Forge
from harness.record.outside.github.nodes import Json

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
    """In `request`, `~` is the repository. In `command`, `{}` is `pr` or `issue`."""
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
    if not (found := _route(call)):
        return ["api", "-X", call.method, call.path]
    command, named = found[0].command, found[1].groupdict()
    if command.endswith(" edit") and "state" in call.given:
        command = command.replace("edit", "reopen" if call.given["state"] == "open" else "close")
    with suppress(Declined):
        if "number" in named or "post" in named:
            subject = call.forge.ticket(named["number"]) if "number" in named else call.forge.post(named["post"])[0]
            return [*command.format(subject.noun).split(), str(subject.number)]
    return command.format("issue").split() if command != "api" else ["api", "-X", call.method, call.path]


def _route(call: RestCall) -> tuple[Endpoint, re.Match[str]] | None:
    path = call.path
    if (inside := _REPOSITORY.fullmatch(path)) and inside[1].lower() == call.forge.spec.repository.lower():
        path = f"~{inside[2] or ''}"
    matches = ((one, one.path.fullmatch(path)) for one in _ENDPOINTS if one.method == call.method)
    return next(((one, match) for one, match in matches if match), None)
