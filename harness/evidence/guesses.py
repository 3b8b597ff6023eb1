"""Derives events from the text of a tool call, where nothing observed them."""

import html
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, Literal, NamedTuple

from msgspec.structs import replace

from harness.evidence import events as ev
from harness.evidence.events import AnyEvent
from harness.evidence.paths import SCRATCH
from harness.prose.lazy_regex import regex
from harness.shell.argv import base_name, git_subcommand, only_asks, with_script
from harness.shell.files import UNNAMED, files_of
from harness.shell.git import GitCommand, change_by
from harness.shell.reader import read_shell
from harness.shell.words import Command, path_from
from harness.toolkit.claude_code import GENERAL_PURPOSE, SHELL_TOOLS

AGENT_TOOLS = ("Agent", "Task")
FILE_TOOLS = ("Write", "Edit", "MultiEdit", "NotebookEdit")
PREPARATIONS = ("TodoWrite", "TaskCreate", "TaskUpdate", "TaskList", "TaskGet", "ToolSearch", "EnterPlanMode")
"""Tools that only get ready for the work."""
_TARGET_KEYS = ("command", "file_path", "notebook_path", "subagent_type", "skill", "pattern", "url", "query", "path")
_COMMITTED = regex(r"(?m)^\[(?P<branch>[^\s\]]+)(?: HEAD| \(root-commit\))? [0-9a-f]{7,}\] (?P<subject>.*)")
_NOTHING_COMMITTED = regex(r"(?m)^(?:nothing (?:added )?to commit|no changes added to commit|Aborting commit)")
_PUSHED = regex(r"(?m)^ [ *+-] +(?:\[(?:new \w+|deleted)\]|[0-9a-f]+\.\.\.?[0-9a-f]+) ")
_STATUS_ALTERED = regex(r"(?m)^ *! |& *$")
_as_json = json.JSONEncoder(ensure_ascii=False).encode
_PUSH_FAILED = regex(r"(?m)^error: failed to push")
_REPORT = regex(r"(?s)<task-notification>(.*?)</task-notification>")
_REPORT_FIELD = regex(r"(?s)<([\w-]+)>(.*?)</\1>")


class ShellCall(NamedTuple):
    text: str
    output: str
    failed: bool | None
    """None if it wasn't seen to end."""
    branch: str
    path_name: Callable[[str], str]


def guessed_events(call: ShellCall) -> Iterator[AnyEvent]:
    script, git = read_shell(call.text), _Git(call)
    for command in script:
        of_git = git.events(command) if command.words and command.words[0].text.endswith("git") else ()
        yield from _ran(command, script, call)
        for event in (*_on_files(command, call), *of_git):
            yield replace(event, guessed=True)


def _ran(command: Command, script: Sequence[Command], call: ShellCall) -> Iterator[ev.Ran]:
    """The call's status is that of its last command, unless an earlier one could have ended it."""
    if command.words:
        given = next((each.target.text for each in command.redirections if each.operator == "<"), "")
        name, *arguments = with_script(command.argv, given)
        is_last = command is script[-1] and not command.conditional and not _STATUS_ALTERED.search(call.text)
        is_its_own = is_last and (not call.failed or all(other.argv[:1] == ["cd"] for other in script[:-1]))
        failed, cut = call.failed if is_its_own else None, not all(word.known for word in command.words)
        elsewhere = name == "git" and call.path_name(_folder_of(command)).startswith(("/", "~", "$"))
        name = base_name(name)
        if command.sudo:
            yield ev.Ran(name="sudo", arguments=command.sudo[1:], failed=failed, cut=cut, guessed=True)
        yield ev.Ran(name=name, arguments=tuple(arguments), failed=failed, cut=cut, elsewhere=elsewhere, guessed=True)


def _on_files(command: Command, call: ShellCall) -> Iterator[AnyEvent]:
    """Git keeps no folders, and a path that the text doesn't show could be anywhere."""
    for use in files_of(command):
        is_folder = not use.redirected and command.program[0] in ("mkdir", "rmdir")
        if is_folder or "$" in use.path or "`" in use.path or use.path.rpartition("/")[2] == UNNAMED:
            continue
        name, failed = call.path_name(use.path), call.failed or None
        if use.kind == "write":
            yield ev.Wrote(name=name, text=(use.text or "").rstrip("\n"), cut=use.text is None, failed=failed)
        else:
            yield ev.Read(name=name, failed=None) if use.kind == "read" else ev.Removed(name=name, failed=failed)


class _Git:
    """Follows the branch from one command of a call to the next."""

    def __init__(self, call: ShellCall) -> None:
        self._call, self._branch = call, call.branch
        may_report = "commit" in call.text and "\n[" in f"\n{call.output}"
        self._reports = _COMMITTED.finditer(call.output) if may_report else iter(())
        self._failed = call.failed or None

    def events(self, command: Command) -> Iterator[AnyEvent]:
        argv = command.argv
        if not (subcommand := git_subcommand(argv)) or not (verb := change_by(subcommand)) or only_asks(argv):
            return
        folder = self._call.path_name(_folder_of(command))
        if f"{folder}/".startswith(SCRATCH):
            return  # a scratch repository
        if folder.startswith(("/", "~")) or "$" in folder:
            self._branch = ""
        git = GitCommand(argv, subcommand[0])
        match verb:
            case "commit" if git.name == "commit":
                yield self._commit(command)
            case "commit" if git.name in ("cherry-pick", "revert") and {"-n", "--no-commit"}.isdisjoint(argv):
                yield ev.Committed(name=self._branch, cut=True, failed=self._failed)
            case "commit" if git.name == "merge" and "Merge made by" in self._call.output:
                yield ev.Committed(name=self._branch, cut=True)
            case "push":
                yield from self._push(git)
            case "tag":
                yield ev.Tagged(name=next(iter(git.operands), ""), failed=self._failed)
            case "branch" | "switch":
                yield from self._branched(git, is_new=verb == "branch")

    def _commit(self, command: Command) -> ev.Committed:
        message, output = _message(command), self._call.output
        if report := next(self._reports, None):
            self._branch = "" if report["branch"] == "detached" else report["branch"]
            return ev.Committed(name=self._branch, text=message or report["subject"], cut=message is None)
        failed = True if "commit" in output and _NOTHING_COMMITTED.search(output) else self._failed
        return ev.Committed(name=self._branch, text=message or "", cut=message is None, failed=failed)

    def _push(self, git: GitCommand) -> Iterator[ev.Pushed]:
        output = self._call.output
        failed = False if _PUSHED.search(output) else True if _PUSH_FAILED.search(output) else self._failed
        is_wholesale = not {"--all", "--mirror", "--tags"}.isdisjoint(git.argv)
        for refspec in git.operands[1:] or ["" if is_wholesale else "HEAD"]:
            name = re.sub(r"^(.*:)?\+?(refs/(heads|tags)/)?", "", refspec)
            yield ev.Pushed(
                name=self._branch if name == "HEAD" else "" if "$" in name else name, cut=True, failed=failed
            )

    def _branched(self, git: GitCommand, *, is_new: bool) -> Iterator[ev.Branched]:
        made = [word for option, word in pairwise(git.argv[2:]) if option in ("-b", "-B", "-c", "--create", "--orphan")]
        name = next(iter(made or (git.operands if git.name != "worktree" else ())), "")
        if git.name in ("checkout", "switch"):
            self._branch = name if re.fullmatch(r"\w[\w./-]*", name) else ""
        if is_new and name:
            yield ev.Branched(name=name, failed=self._failed)


def _folder_of(command: Command) -> str:
    argv, folder = command.argv, command.folder
    for option, word in pairwise(argv[: len(argv) - len(git_subcommand(argv))]):
        folder = path_from(folder, word) if option == "-C" else folder
    return folder


def _message(command: Command) -> str | None:
    """None unless the text shows the whole of it."""
    paragraphs = []
    for previous, word in pairwise(command.words):
        attached = re.match(r"--message=|-m(?=.)", word.text)
        if attached or re.fullmatch(r"-[a-z]*m|--message", previous.text):
            if not word.known:
                return None
            paragraphs.append(word.text[attached.end() if attached else 0 :])
        elif word.text in ("-F-", "--file=-") or (previous.text in ("-F", "--file") and word.text == "-"):
            return command.input and command.input.strip()
    return "\n\n".join(paragraphs).strip() or None


class ToolUse(NamedTuple):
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
        for key in _TARGET_KEYS:
            if key in self.input:
                return str(self.input[key])
        return ""


def events_of(
    use: ToolUse, path_name: Callable[[str], str], *, guess: bool = True, changes: bool = False
) -> Iterator[AnyEvent]:
    """`path_name` gives a path as events name it. Without `guess`, shell text isn't read, as its programs were seen.

    With `changes`, what the text seems to change is guessed too, as nothing watched the files or git.
    """
    failed, blocked = use.outcome != "done", use.outcome == "blocked"
    own = (ev.Called(name=use.tool, text=_as_text(use.input), target=use.target), *_meaning(use, path_name))
    events: list[AnyEvent] = [replace(event, failed=True) for event in own] if failed else list(own)
    if use.tool in SHELL_TOOLS and (guess or blocked):
        ended = use.result is not None and not use.input.get("run_in_background")
        call = ShellCall(use.target, use.result or "", failed if ended or blocked else None, use.branch, path_name)
        guesses = guessed_events(call)
        events += guesses if changes or blocked else (e for e in guesses if isinstance(e, ev.Ran | ev.Read))
    for step, event in enumerate(events):
        yield replace(event, by=use.by, call=use.id, step=step, blocked=blocked)
    if use.result is not None:
        yield ev.Shown(name=use.tool, text=use.result, by=use.by, call=use.id, failed=failed)


def plan_question(arguments: Mapping[str, Any]) -> str:
    """What a call of ExitPlanMode asks the user."""
    return f"{arguments.get('plan', '')}\n\nWould you like to proceed with this plan?".strip()


def reports_in(text: str) -> Iterator[tuple[str, ev.Shown]]:
    """Gives each report of background work in a message, with the id of its call. Older ones have only the task's."""
    for report in (dict(_REPORT_FIELD.findall(body)) for body in _REPORT.findall(text)):
        words = html.unescape(report.get("result") or report.get("event") or report.get("summary", ""))
        shown = ev.Shown(text=words, failed=report.get("status", "completed") != "completed")
        yield report.get("tool-use-id") or report.get("task-id", ""), shown


def _meaning(use: ToolUse, path_name: Callable[[str], str]) -> Iterator[AnyEvent]:
    if use.tool == "Read" and use.target:
        yield ev.Read(name=path_name(use.target))
    elif use.tool in FILE_TOOLS and use.target:
        yield ev.Wrote(name=path_name(use.target), text="\n".join(_added_lines(use.input)))
    elif use.tool in AGENT_TOOLS:
        yield ev.Spawned(
            name=str(use.input.get("subagent_type") or GENERAL_PURPOSE), text=str(use.input.get("prompt", ""))
        )
    elif use.tool == "Skill":
        yield ev.Loaded(name=use.target.lstrip("/"), text=str(use.input.get("args", "")))


def _added_lines(edit: Mapping[str, Any]) -> Iterator[str]:
    old = set(str(edit.get("old_string", "")).splitlines())
    new = str(edit.get("content") or edit.get("new_string") or edit.get("new_source") or "")
    yield from (line for line in new.splitlines() if line not in old)
    if isinstance(parts := edit.get("edits"), list):
        yield from (line for part in parts if isinstance(part, Mapping) for line in _added_lines(part))


def _as_text(arguments: Mapping[str, Any]) -> str:
    """A line for each value, with text as it is, so that a pattern needn't know JSON's escapes."""
    return "\n".join(
        [f"{key}: {value if isinstance(value, str) else _as_json(value)}" for key, value in arguments.items()]
    )
