"""How Claude Code starts shells, programs and hooks, so that its own doings can be told from a skill's."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import dropwhile
from pathlib import Path
from posixpath import basename

from harness.evidence.events import HookRan, Told
from harness.model.wire import Json
from harness.world.layout import Layout

# Its shell defines `grep` and `find` as functions, which run its own programs with these options first.
_BUILT_IN = {
    "ugrep": (
        "grep",
        {"-G", "--ignore-files", "--hidden", "-I", "--encoding=UTF-8", "-J1", "-Y", "--directories=read"}
        | {f"--exclude-dir=.{folder}" for folder in ("git", "svn", "hg", "bzr", "jj", "sl")},
    ),
    "bfs": ("find", {"-S", "dfs", "-regextype", "findutils-default"}),
    "rg": ("rg", set()),
}
SHELL_MARK = " && pwd -P >| "
"""Ends the text of a shell call, and of a skill's shell line."""
_RM_GUARD = "rm-guard"
_BLOCKING_STATUS = 2
_PRINT_FOR_THE_MODEL = ("SessionStart", "SubagentStart", "UserPromptSubmit", "UserPromptExpansion")
_OBJECT_TO_THE_MODEL = ("PreToolUse", "PostToolUse", "PostToolUseFailure", "PostToolBatch", "Stop", "SubagentStop")


def tracer_settings(seen: Layout, path: Iterable[Path]) -> dict[str, object]:
    """A shim stands for the program of its name: ours, the runtime's for `rm`, or a version manager's.

    Reads are noted in the folders of the `world`, but for the `machinery` that every shell or shim opens.
    """
    own = (seen.harness, seen.runtime, seen.root / "real", seen.config / "shell-snapshots", seen.config / "session-env")
    shims = (seen.harness / "bin", seen.config / _RM_GUARD, *(folder for folder in path if folder.name == "shims"))
    return {
        "log": seen.trace,
        "shell_mark": SHELL_MARK,
        "hook_mark": "CLAUDE_PROJECT_DIR=",
        "shim_folders": [f"{folder}/" for folder in shims],
        "world": [f"{folder}/" for folder in (seen.root, seen.tmp, "/tmp", "/var/tmp")],
        "toolkit": f"{seen.toolkit}/",
        "machinery": [
            *(f"{folder}/" for folder in (*own, seen.config / _RM_GUARD)),
            *(seen.root / "claude", seen.home / ".profile", seen.tmp / "sh-thd"),  # the last starts a here-document
        ],
    }


def as_typed(path: str, argv: Sequence[str]) -> tuple[str, ...]:
    """The command line as the skill knows it. It is empty for the probe with which each shell starts."""
    name = basename(path)
    if name == "claude" and argv[0] in _BUILT_IN:
        name, own_options = _BUILT_IN[argv[0]]
        return (name, *dropwhile(own_options.__contains__, argv[1:]))
    return () if f"/{_RM_GUARD}/" in path and list(argv[1:]) == ["-f"] else (name, *argv[1:])


def is_own_git(argv: Sequence[str]) -> bool:
    """Tells whether the runtime ran this git for itself, as it does for a session's status, at no fixed moment."""
    return argv[0] == "git" and {"core.hooksPath=/dev/null", "core.fsmonitor="} <= set(argv)


def hook_event(response: Json) -> HookRan:
    """From the runtime's `hook_response` message."""
    status, output = response.get("exit_code"), str(response.get("output") or "")
    stdout, stderr = (str(response.get(stream) or "").strip() for stream in ("stdout", "stderr"))
    name, answer = str(response["hook_event"]), json_object(stdout)
    if response.get("outcome") == "cancelled":
        return HookRan(name=name, text=output or "It didn't answer in time.", ending="crashed", failed=True)
    if status != _BLOCKING_STATUS and (fault := _fault_in_answer(answer, stdout, stderr)):
        return HookRan(name=name, text=f"{fault}\n{output}", status=status, ending="misanswered", failed=True)
    if (status == _BLOCKING_STATUS and not _never_started(stderr)) or _blocks(answer, name):
        return HookRan(name=name, text=output, status=status, ending="blocked")
    crashed = response.get("outcome") != "success"
    return HookRan(name=name, text=output, status=status, ending="crashed" if crashed else "allowed", failed=crashed)


def meant_for_the_model(response: Json) -> Iterator[Told]:
    """From a `hook_response`. A text under a key that the runtime ignores has failed already."""
    name, stdout = str(response["hook_event"]), str(response.get("stdout") or "").strip()
    answer = json_object(stdout) or {}
    specific = inner if isinstance(inner := answer.get("hookSpecificOutput"), dict) else {}
    texts = [specific.get("additionalContext"), name in _PRINT_FOR_THE_MODEL and json_object(stdout) is None and stdout]
    if name in _OBJECT_TO_THE_MODEL:
        texts += [
            response.get("exit_code") == _BLOCKING_STATUS and response.get("stderr"),
            answer.get("decision") == "block" and answer.get("reason"),
            specific.get("permissionDecision") == "deny" and specific.get("permissionDecisionReason"),
        ]
    elif isinstance(decision := specific.get("decision"), dict):
        texts.append(decision.get("message"))
    # A hook that serves several programs gives its text under the key of each.
    ignored = [] if texts[0] else [answer.get("additionalContext") or answer.get("additional_context")]
    for text in (*texts, *ignored):
        if isinstance(text, str) and text.strip():
            yield Told(name=name, text=text.strip(), failed=text in ignored)


def json_object(text: str) -> Json | None:
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(text), dict):
            return value
    return None


def _fault_in_answer(answer: Json | None, stdout: str, stderr: str) -> str:
    """The runtime reports an answer that breaks its schema. It passes over the other two in silence."""
    if stderr.startswith(("Hook JSON output validation failed", "Failed to run: Hook returned incorrect event name")):
        return stderr.partition("\n")[0]
    if answer is None and stdout.startswith("{") and ('"decision"' in stdout or '"permissionDecision"' in stdout):
        return "Its answer isn't valid JSON."
    if answer and "permissionDecision" in answer and not answer.keys() & {"hookSpecificOutput", "decision"}:
        return "`permissionDecision` counts only inside `hookSpecificOutput`."
    return ""


def _never_started(stderr: str) -> bool:
    """Python and dash exit with 2, which blocks, when their script is missing or has a fault of syntax."""
    return any(words in stderr for words in (": can't open file '", "sh: 0: cannot open ", ": Syntax error: "))


def _blocks(answer: Json | None, event: str) -> bool:
    match answer:
        case {"continue": False}:
            return not event.endswith("Stop")  # which is what was about to happen
        case {"decision": "block"}:
            return True
        case {"hookSpecificOutput": {"permissionDecision": "deny" | "ask"} | {"decision": {"behavior": "deny"}}}:
            return True
    return False
