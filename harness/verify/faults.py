"""Finds what went wrong around a skill in a run, such as a hook that crashed or a script that is missing."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from posixpath import basename, dirname

from harness.console import clipped, one_line
from harness.evidence.events import Called, Event, Final, HookRan, Loaded, Ran, Read, Shown, Spawned, of_kind
from harness.evidence.guesses import AGENT_TOOLS, PREPARATIONS
from harness.evidence.snapshot import DISK_FILLED, Code, Gap, Run
from harness.shell.argv import innermost
from harness.spec.cases import Script, actions_of
from harness.spec.patterns import same_agent
from harness.toolkit.claude_code import GENERAL_PURPOSE, SHELL_TOOLS
from harness.verify.policy import Policy
from harness.verify.promises.matching import NOT_FOUND
from harness.verify.results import Doubt, Remedy

# The events at which a hook can refuse. One that fails at another event changes nothing about what a run may do.
_GUARDS = ("PreToolUse", "PermissionRequest", "UserPromptSubmit", "UserPromptExpansion", "Stop", "SubagentStop")
_NOTIFIER = re.compile(r"\b(afplay|aplay|paplay|say|osascript|notify-send|terminal-notifier|powershell)\b")
_MANY_REFUSALS = 8
_NO_INPUT = (2, NOT_FOUND)  # of Python and dash, and of bash
_A_REPORT = 200
_QUOTED = 160
_NO_ROOM = re.compile(r"(?im)(no space left on device|disk quota exceeded|out of diskspace)(: '.*'|, write)?$")
_ABSENT = re.compile(
    r"(?i)not found$|No such file or directory|No module named|Cannot find module|ENOENT|Permission denied|"
    r"could not resolve|couldn't connect|failed to connect|No rule to make target|Missing script|^fatal: |^usage: ",
    re.MULTILINE,
)
# How bash, zsh, dash, Python and Node say it.
_NO_SCRIPT = re.compile(
    r"^\S*sh: (?:line )?(?:\d+: )?(?:.*/)?([^/:\n]+): (?:No such file or directory|(?:command )?not found)$"
    r"|^\S*(?:zsh|\(eval\)):\S* no such file or directory: (?:.*/)?([^/\n]+)$"
    r"|^\S*sh: \d+: (?:\.: )?cannot open (?:.*/)?([^/:\n]+):"
    r"|(?:can't open file|Cannot find module) '(?:.*/)?([^/'\n]+)'",
    re.MULTILINE,
)
_NO_FOLDER = re.compile(r"(?i)\bcd:.* no such file or directory")
_SCRIPT = re.compile(r"(?<![\w.-])[\w.-]+\.(?:sh|py|m?js|ts|rb)\b")
_LAST_CALLS = ("StructuredOutput", "SubagentHandback")  # with these an agent hands in its work
_STATUS = re.compile(r"\AExit code (\d+)\n?|\A\(Bash completed with no output\)")
_STOPPED = (130, 137, 143)  # by a signal, as when a call ends a server that it started
_TESTERS = ("cmp", "diff", "git", "grep", "pgrep", "rg", "which")  # for these, a silent exit 1 is an answer
_FILTERS = ("cat", "grep", "head", "sort", "tail", "tee", "wc")

MEND_THE_HOOK = Remedy("Mend the hook, or give it what it lacks under `stubs` in {cases}")
LET_IT_FINISH = Remedy("Raise the agent's `maxTurns`, give it less to do, or have {skill} wait for it")
MEND_THE_PATH = Remedy(
    "Mend the script's path in {skill}, as by starting it with `${{CLAUDE_SKILL_DIR}}/`. "
    "If the path is right and the model strayed, add `--all` to this command",
    needs_an_edit=True,
)
_BY_CODE = {
    Code.BUDGET: Remedy("Raise `record.run_budget` in harness.yaml"),
    Code.TIMEOUT: Remedy("Raise `timeout` in {cases}, or give the skill less to do"),
    Code.TURNS: Remedy("Raise `max_turns` in {cases}, or give the skill less to do"),
    Code.NOT_LOADED: Remedy("See that the `prompt` in {cases} starts the skill, and that the toolkit loads", "check"),
    Code.SHELL_LINE: Remedy("Mend the `!` line in {skill}, or give it what it needs in {cases}"),
    Code.TOO_MUCH: Remedy("Give the skill less to do in {cases}"),
    Code.TRACED: Remedy("Set `record.trace: false` in harness.yaml, or turn that checker off under `env` in {cases}"),
    Code.CANT_CHECK: Remedy("Install what the command needs, on this machine or with a step of `setup` in {cases}"),
    Code.STEERED: Remedy("Let it finish, and answer as {cases} does", "try"),
    Code.UNREADABLE: Remedy("Upgrade skill-harness, or give `--claude` another version", "try"),
    Code.DISK_FULL: Remedy("Make room in the temporary folder"),
}


def problems(run: Run, only: Code | None = None) -> list[Doubt]:
    """Gives what the recorder says kept the run from finishing, or from being observed whole."""
    found = (problem for problem in run.outcome.coded_problems if only in (None, problem.code))
    return [Doubt(problem.text, _BY_CODE.get(problem.code, Remedy())) for problem in found]


def faults(run: Run) -> Iterator[Doubt]:
    """Gives the problems, and each way in which the run was less guarded than is meant, or was held back."""
    yield from problems(run)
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
    # A skill that forks when it is typed is the main thread of its tape.
    forks = [spawn.name for spawn in of_kind(run.tape.events, Spawned) if spawn.via == "fork" and not spawn.call]
    is_explained = run.outcome.problems or run.outcome.ended_on_question or not _ends_on_a_call(run.tape.script)
    for agent in (*(() if is_explained else forks), *_cut_off(run.tape.script)):
        yield Doubt(f"the agent `{agent}` was cut off before it reported, so its work is unfinished", LET_IT_FINISH)
    failures = (shown.text for shown in of_kind(run.tape.events, Shown) if shown.failed)
    if not run.outcome.problem(Code.DISK_FULL) and any(map(_NO_ROOM.search, failures)):
        yield Doubt(DISK_FILLED, _BY_CODE[Code.DISK_FULL])


def missing_scripts(run: Run, policy: Policy) -> Iterator[Doubt]:
    """The skill's own scripts that the run tried to start, and never found."""
    absent = {
        (shown.call, next(filter(None, found.groups())))
        for shown in of_kind(run.tape.events, Shown)
        if shown.name in SHELL_TOOLS
        for found in _NO_SCRIPT.finditer(shown.text)
    }
    for call in (call for call in run.tape.calls if call.tool in SHELL_TOOLS and _NO_FOLDER.search(call.result)):
        absent |= {(call.id, name) for name in _SCRIPT.findall(call.target)}  # as in `cd scripts && ./scan.sh`
    programs = list(of_kind(run.tape.events, Ran))
    if not absent and not any(program.failed for program in programs):
        return
    opened = {(read.call, basename(read.name)) for read in of_kind(run.tape.events, Read) if read.happened}
    started = set()
    for program in (program for program in programs if not program.blocked):
        use = (program.call, name := innermost(program.argv)[0])
        if program.guessed:
            is_absent = program.status == NOT_FOUND and name == program.name
        else:  # An interpreter that failed without reading its script didn't find it.
            is_absent = program.status in _NO_INPUT and name != program.name and "." in name and use not in opened
        if is_absent:
            absent.add(use)
        elif use not in absent or (not program.guessed and (name == program.name or use in opened)):
            started.add(name)
    for name in filter(policy.is_own_file, sorted({name for _, name in absent} - started)):
        yield Doubt(f"its own script `{name}` wasn't found, so that step was never taken", MEND_THE_PATH)


def every_call_failed(run: Run, policy: Policy) -> str | None:
    by_call: defaultdict[str, list[Event]] = defaultdict(list)
    for event in run.tape.events:
        by_call[event.call].append(event)
    parents = {dirname(call) for call in by_call}
    calls = [
        call
        for call in of_kind(run.tape.events, Called)
        if call.name not in PREPARATIONS
        and not (call.name in AGENT_TOOLS and call.call in parents)  # its agent's own calls decide
        and not any(isinstance(e, Loaded) and same_agent(e.name, policy.subject) for e in by_call[call.call])
    ]
    if not calls or any(_got_somewhere(call, by_call[call.call]) for call in calls):
        return None
    first = f"`{clipped(one_line(calls[0].target or calls[0].name), _QUOTED)}`"
    said = _first_line(_STATUS.sub("", _result(by_call[calls[0].call])))
    return f"every call that it made failed, starting with {first}{f' ({said})' if said else ''}"


def gap_it_stopped_at(run: Run) -> Gap | None:
    """A run whose last call failed for want of an answer turned back there, so the rest of the skill went untried."""
    if not run.tape.gaps or not run.tape.calls or (last := run.tape.calls[-1]).outcome != "failed":
        return None
    return next((gap for gap in run.tape.gaps if gap.call == last.id), None)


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
    ran = [program for program in programs if program.status != NOT_FOUND]
    searches = any(re.match(r"-[a-zA-Z]*[rR]|--recursive", word) for program in ran for word in program.arguments)
    reads = searches or any(isinstance(event, Read) and event.happened for event in events)
    return not reads and all(program.name in _FILTERS for program in ran)


def _cut_off(script: Script) -> Iterator[str]:
    """The agents whose last turn was a call. One that finishes answers its last result."""
    for action in (action for turn in script for action in actions_of(turn)):
        for turns in filter(None, action.scripts or (action.script,)):
            if _ends_on_a_call(turns):
                tool, given = action.as_tool_call()
                unnamed = GENERAL_PURPOSE if tool in AGENT_TOOLS else tool
                yield str(given.get("subagent_type") or given.get("skill") or unnamed)
            yield from _cut_off(turns)


def _ends_on_a_call(turns: Script) -> bool:
    last = [action.as_tool_call()[0] for turn in turns[-1:] for action in actions_of(turn)]
    return any(last) and not any(tool in _LAST_CALLS for tool in last)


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
