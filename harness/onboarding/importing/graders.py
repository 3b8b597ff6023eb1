"""Makes promises of the graders of `claude plugin eval`."""

import json
import re
import shlex
from collections.abc import Iterator
from typing import Any, Literal

import msgspec
from msgspec import Struct

from harness.spec.expressions import expression
from harness.spec.promises import Promise

_PIECE = re.compile(r"\[\^\]|\(\?<(?=\w)|\\k<(\w+)>|\\.", re.S)
Entry = dict[str, Any]
_OF_AN_INPUT = re.compile(r'"(?:command|file_path|subagent_type|skill)"')
_COUNT_IN_FILE = (
    'import re, sys; sys.exit(not len(re.findall(sys.argv[1], open(sys.argv[2], encoding="utf-8").read())) {})'
)


class _InFile(Struct):
    path: str


class _ToolCall(Struct):
    tool: str
    input_match: str | None = None


class _Grader(Struct):
    type: Literal["regex", "tool_used", "tool_order", "file_exists", "llm", "baseline"]
    pattern: str | int = ""
    flags: str = ""
    match: str = "contains"
    target: str | _InFile = "last_message"
    tool: str = ""
    input_match: str | None = None
    min: int = 1
    max: int | None = None
    before: str | _ToolCall = ""
    after: str | _ToolCall = ""
    path: str = ""
    exists: bool = True
    criteria: str = ""
    focus: str | _InFile = "last_message"


def promises_of(raw: Entry) -> list[Entry]:
    """Raises ValueError, with the reason, if no promise says the same."""
    grader = msgspec.convert(raw, _Grader)
    if not (entries := list(_promises(grader))):
        raise ValueError("it can't fail")
    msgspec.convert(entries, list[Promise])
    return entries


def skill_pattern(raw: Entry) -> str | None:
    """If it is about a call of the tool Skill, the pattern for that call."""
    calls = [raw] if raw.get("type") == "tool_used" else [raw.get("before"), raw.get("after")]
    named = (call if isinstance(call, dict) else {"tool": call} for call in calls)
    return next((str(call.get("input_match") or "") for call in named if call.get("tool") == "Skill"), None)


def is_about(raw: Entry, names: tuple[str, ...]) -> bool:
    """Whether loading a skill by one of these names is a call that it looks for."""
    if (source := skill_pattern(raw)) is None:
        return False
    calls = (json.dumps({"skill": name}, separators=(",", ":")) for name in names)
    return not source or any(expression(from_javascript(source)).search(call) is not None for call in calls)


def forbids(raw: Entry) -> bool:
    return str(raw.get("max")) == "0"


def _promises(grader: _Grader) -> Iterator[Entry]:
    match grader.type:
        case "regex":
            yield from _regex(grader)
        case "tool_used":
            yield from _tool_used(grader)
        case "tool_order":  # both calls have to happen
            yield {"must": _matcher(grader.before), "before": _matcher(grader.after)}
            yield {"must": _matcher(grader.after)}
        case "file_exists" if path := grader.path.removeprefix("./"):  # its glob starts at the top of the repository
            yield {"must" if grader.exists else "never": {"write": path if "/" in path else f"/{path}"}}
        case "llm" if criteria := grader.criteria.strip():
            about = f"About the file {grader.focus.path}: " if isinstance(grader.focus, _InFile) else ""
            yield {"judged": about + criteria}
        case "baseline":
            raise ValueError("it compares the run with another")


def _regex(grader: _Grader) -> Iterator[Entry]:
    source = str(grader.pattern)
    if not source or not (mode := re.fullmatch(r"contains|not_contains|count:(\d+)", grader.match)):
        raise ValueError("it needs a `pattern`, and a `match` of contains, not_contains or count:N")
    exactly = None if grader.match == "contains" else int(mode[1] or 0)
    if isinstance(grader.target, _InFile):
        yield _in_file(grader.target.path, from_javascript(source, grader.flags), exactly)
    elif grader.target == "last_message":
        if exactly != 0:
            yield {"must": {"final": True, "has": at_least(exactly or 1, source, grader.flags)}}
        if exactly is not None:
            yield {"never": {"final": True, "has": at_least(exactly + 1, source, grader.flags)}}
    elif grader.target == "trace" and _OF_AN_INPUT.match(source) and exactly in (None, 0):
        yield {"never" if exactly == 0 else "must": {"tool": True, "json": from_javascript(source, grader.flags)}}
    elif grader.target == "trace" and exactly == 0 and not re.search(r'"|\\\\', source):
        for kind in ("say", "tool", "shown"):
            yield {"never": {kind: True, "has": for_promise(source, grader.flags)}}
    else:
        raise ValueError(f"no promise searches `{grader.target}` as a whole")


def _in_file(path: str, pattern: str, exactly: int | None) -> Entry:
    """A `write` shows only the lines that were added, and the grader reads all that the file holds at the end."""
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"Python can't read its pattern: {error}") from None
    code = _COUNT_IN_FILE.format("> 0" if exactly is None else f"== {exactly}")
    return {"passes": shlex.join(["python3", "-c", code, pattern, path])}


def _tool_used(grader: _Grader) -> Iterator[Entry]:
    call = _matcher(_ToolCall(grader.tool, grader.input_match))
    # `max: 0` can only mean never, though `min` is 1 unless it is given.
    if grader.min > 0 and grader.max != 0:
        yield {"must": call} | ({"more_than": grader.min - 1} if grader.min > 1 else {})
    if grader.max is not None:
        yield {"never": call} | ({"more_than": grader.max} if grader.max else {})


def _matcher(call: str | _ToolCall) -> Entry:
    call = _ToolCall(call) if isinstance(call, str) else call
    return {"tool": call.tool} | ({"json": from_javascript(call.input_match)} if call.input_match else {})


def from_javascript(source: str, flags: str = "") -> str:
    """For Python's `re`, in which `^` and `$` are the ends of the text unless a flag says otherwise."""
    inline = "".join(flag for flag in "ims" if flag in flags)
    return (f"(?{inline})" if inline else "") + _PIECE.sub(_respelt, source)


def for_promise(source: str, flags: str = "") -> str:
    """A promise has `^` and `$` at each line, and JavaScript only with the flag `m`."""
    has_anchor = "m" not in flags and re.search(r"[$^]", re.sub(r"\\.|\[(?:\\.|[^]])*\]", "", source))
    return from_javascript(f"(?-m:{source})" if has_anchor else source, flags.replace("m", ""))


def at_least(count: int, source: str, flags: str = "") -> str:
    return for_promise(source if count == 1 else rf"\A(?>[\s\S]*?(?:{source})){{{count}}}", flags)


def _respelt(piece: re.Match[str]) -> str:
    return f"(?P={piece[1]})" if piece[1] else {"[^]": r"[\s\S]", "(?<": "(?P<"}.get(piece[0], piece[0])
