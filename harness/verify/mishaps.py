"""What, on a run's timeline, keeps it from proving anything, though it ran to its end."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from harness.console.text import clipped, one_line
from harness.evidence.events import Called, Event, Final, HookRan, Loaded, Ran, Read, Shown, of_kind
from harness.evidence.problems import DISK_FILLED, Code
from harness.evidence.snapshot import Run
from harness.evidence.tool_calls import AGENT_TOOLS, PREPARATIONS
from harness.toolkit.claude_code import SHELL_TOOLS
from harness.verify.advice import MEND_THE_HOOK, Doubt, Remedy
from harness.verify.contracts.base import Terms, same_agent

# The events at which a hook can refuse. One that fails at another event changes nothing about what a run may do.
_GUARDS = ("PreToolUse", "PermissionRequest", "UserPromptSubmit", "UserPromptExpansion", "Stop", "SubagentStop")
_NOTIFIER = re.compile(r"\b(afplay|aplay|paplay|say|osascript|notify-send|terminal-notifier|powershell)\b")
_MANY_REFUSALS = 8
_A_REPORT = 200
_QUOTED = 160
_NO_ROOM = re.compile(r"(?im)(no space left on device|disk quota exceeded|out of diskspace)(: '.*'|, write)?$")
_ABSENT = re.compile(
    r"(?i)not found$|No such file or directory|No module named|Cannot find module|ENOENT|Permission denied|"
    r"could not resolve|couldn't connect|failed to connect|No rule to make target|Missing script|^fatal: |^usage: ",
    re.MULTILINE,
)
_STATUS = re.compile(r"\AExit code (\d+)\n?|\A\(Bash completed with no output\)")
_STOPPED = (130, 137, 143)  # by a signal, as when a call ends a server that it started
_TESTERS = ("cmp", "diff", "git", "grep", "pgrep", "rg", "which")  # for these, a silent exit 1 is an answer
_FILTERS = ("cat", "grep", "head", "sort", "tail", "tee", "wc")


def faults(run: Run) -> Iterator[str]:
    """The run was held to less than the toolkit means it to be, or was kept from doing what it tried."""
    hooks = list(of_kind(run.tape.events, HookRan))
    for hook in hooks:
        is_notifier = hook.name.endswith("Stop") and _NOTIFIER.search(f"{hook.command} {hook.text}")
        if hook.name in _GUARDS and hook.ending in ("crashed", "misanswered") and not is_notifier:
            how = "crashed" if hook.ending == "crashed" else "answered in a form that Claude Code ignores"
            said = _first_line(hook.text) or f"exit code {hook.status}, and only 2 blocks"
            yield Doubt(f"its {_named(hook)} {how} ({said}), so it guarded nothing", MEND_THE_HOOK)
    for hook in _never_gave_way(hooks, run.tape.events[-1].call) if hooks else ():
        remedy = Remedy("Have the hook heed `stop_hook_active`")
        yield Doubt(f"its {_named(hook)} never gave way, so the work never finished", remedy)
    failures = (shown.text for shown in of_kind(run.tape.events, Shown) if shown.failed)
    if not run.outcome.problem(Code.DISK_FULL) and any(map(_NO_ROOM.search, failures)):
        yield DISK_FILLED


def every_call_failed(run: Run, terms: Terms) -> str | None:
    by_call: defaultdict[str, list[Event]] = defaultdict(list)
    for event in run.tape.events:
        by_call[event.call].append(event)
    parents = {call.rpartition("/")[0] for call in by_call}
    calls = [
        call
        for call in of_kind(run.tape.events, Called)
        if call.name not in PREPARATIONS
        and not (call.name in AGENT_TOOLS and call.call in parents)  # its agent's own calls decide
        and not any(isinstance(e, Loaded) and same_agent(e.name, terms.subject) for e in by_call[call.call])
    ]
    if not calls or any(_got_somewhere(call, by_call[call.call]) for call in calls):
        return None
    first = f"`{clipped(one_line(calls[0].target or calls[0].name), _QUOTED)}`"
    said = _first_line(_STATUS.sub("", _result(by_call[calls[0].call])))
    return f"every call that it made failed, starting with {first}{f' ({said})' if said else ''}"


def fell_silent(run: Run) -> bool:
    """It ended on an empty reply, with no report before that."""
    replies = [reply.strip() for reply in run.tape.replies]
    is_blank = any(not final.text.strip() for final in of_kind(run.tape.events, Final))
    return is_blank and max(map(len, replies), default=0) < _A_REPORT


def _got_somewhere(call: Called, events: list[Event]) -> bool:
    """Tests that fail have been run. A program that isn't there hasn't, even if a pipe hides its status."""
    if call.blocked or call.name not in SHELL_TOOLS:
        return call.happened
    status = _STATUS.match(result := _result(events))
    lines = [line for line in _STATUS.sub("", result).splitlines() if line.strip()]
    complaints = [line for line in lines if _ABSENT.search(line)]
    programs = [event for event in events if isinstance(event, Ran)]
    if not call.failed and any(program.status in _STOPPED for program in programs):
        return True
    if (complaints or any(program.failed for program in programs)) and _only_filters_ran(programs, events):
        return False
    if programs and not lines:
        return any(not program.failed or (program.status == 1 and program.name in _TESTERS) for program in programs)
    if not call.failed:
        return not lines or lines != complaints or not any(program.failed for program in programs)
    if any(program.status == 0 for program in programs):
        return len(lines) > len(complaints)
    return bool(lines and not complaints and status and int(status[1] or 0) < 126)


def _only_filters_ran(programs: list[Ran], events: list[Event]) -> bool:
    """Whatever else the call printed is then its own `echo`, as in `echo Linting; lint | tail`."""
    ran = [program for program in programs if program.status != 127]
    searches = any(re.match(r"-[a-zA-Z]*[rR]|--recursive", word) for program in ran for word in program.arguments)
    reads = searches or any(isinstance(event, Read) and event.happened for event in events)
    return not reads and all(program.name in _FILTERS for program in ran)


def _never_gave_way(hooks: list[HookRan], last_call: str) -> Iterator[HookRan]:
    """Claude Code gives up on such a hook after some refusals, and reports success."""
    yield from (hook for hook in hooks if (hook.name, hook.call, hook.ending) == ("Stop", last_call, "blocked"))
    refusals = Counter(hook for hook in hooks if hook.name == "SubagentStop" and hook.ending == "blocked")
    yield from (hook for hook, count in refusals.items() if count >= _MANY_REFUSALS)


def _named(hook: HookRan) -> str:
    return f"{hook.name} hook `{clipped(one_line(hook.command), _QUOTED)}`" if hook.command else f"{hook.name} hook"


def _result(events: list[Event]) -> str:
    return next((event.text for event in reversed(events) if isinstance(event, Shown)), "")


def _first_line(text: str) -> str:
    """A traceback has its cause last."""
    lines = re.sub("</?tool_use_error>", "", text).strip().splitlines() or [""]
    return clipped(one_line(lines[-1 if lines[0].startswith("Traceback") else 0]), _QUOTED)
