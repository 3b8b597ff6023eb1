"""The events that one of Claude Code's tool calls shows by itself, for a recording, a tape and a transcript alike."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from msgspec.structs import replace

from harness.evidence.events import AnyEvent, Called, Loaded, Ran, Read, Shown, Spawned, Wrote
from harness.evidence.guesses import ShellCall, guessed_events
from harness.toolkit.claude_code import GENERAL_PURPOSE, SHELL_TOOLS

AGENT_TOOLS = ("Agent", "Task")
FILE_TOOLS = ("Write", "Edit", "MultiEdit", "NotebookEdit")
PREPARATIONS = ("TodoWrite", "TaskCreate", "TaskUpdate", "TaskList", "TaskGet", "ToolSearch", "EnterPlanMode")
"""Tools that only get ready for the work."""
_TARGET_KEYS = ("command", "file_path", "notebook_path", "subagent_type", "skill", "pattern", "url", "query", "path")


@dataclass(frozen=True)
class ToolUse:
    id: str
    by: str
    tool: str
    input: Mapping[str, Any]
    result: str | None = None
    """None if the model was shown none."""
    outcome: Literal["done", "failed", "blocked"] = "done"
    branch: str = ""
    """The one that was checked out, if that is known."""

    @property
    def target(self) -> str:
        return next((str(self.input[key]) for key in _TARGET_KEYS if key in self.input), "")


def events_of(
    use: ToolUse, path_name: Callable[[str], str], *, guess: bool = True, changes: bool = False
) -> Iterator[AnyEvent]:
    """`path_name` gives a path as events name it. Without `guess`, shell text isn't read, as its programs were seen.

    With `changes`, what the text seems to change is guessed too, as nothing watched the files or git.
    """
    failed, blocked = use.outcome != "done", use.outcome == "blocked"
    own = (Called(name=use.tool, text=_as_text(use.input), target=use.target), *_meaning(use, path_name))
    events: list[AnyEvent] = [replace(event, failed=failed) for event in own]
    if use.tool in SHELL_TOOLS and (guess or blocked):
        ended = use.result is not None and not use.input.get("run_in_background")
        call = ShellCall(use.target, use.result or "", failed if ended or blocked else None, use.branch, path_name)
        events += (e for e in guessed_events(call) if changes or blocked or isinstance(e, Ran | Read))
    for step, event in enumerate(events):
        yield replace(event, by=use.by, call=use.id, step=step, blocked=blocked)
    if use.result is not None:
        yield Shown(name=use.tool, text=use.result, by=use.by, call=use.id, failed=failed)


def _meaning(use: ToolUse, path_name: Callable[[str], str]) -> Iterator[AnyEvent]:
    if use.tool == "Read" and use.target:
        yield Read(name=path_name(use.target))
    elif use.tool in FILE_TOOLS and use.target:
        yield Wrote(name=path_name(use.target), text="\n".join(_added_lines(use.input)))
    elif use.tool in AGENT_TOOLS:
        yield Spawned(
            name=str(use.input.get("subagent_type") or GENERAL_PURPOSE), text=str(use.input.get("prompt", ""))
        )
    elif use.tool == "Skill":
        yield Loaded(name=use.target.lstrip("/"), text=str(use.input.get("args", "")))


def _added_lines(edit: Mapping[str, Any]) -> Iterator[str]:
    old = set(str(edit.get("old_string", "")).splitlines())
    new = str(edit.get("content") or edit.get("new_string") or edit.get("new_source") or "")
    yield from (line for line in new.splitlines() if line not in old)
    if isinstance(parts := edit.get("edits"), list):
        yield from (line for part in parts if isinstance(part, Mapping) for line in _added_lines(part))


def _as_text(arguments: Mapping[str, Any]) -> str:
    """A line for each value, with text as it is, so that a pattern needn't know JSON's escapes."""
    values = (
        value if isinstance(value, str) else json.dumps(value, ensure_ascii=False) for value in arguments.values()
    )
    return "\n".join(f"{key}: {value}" for key, value in zip(arguments, values, strict=True))
