"""Whether a run proves anything."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from harness.console import clipped, one_line
from harness.evidence.events import Called, Event, Final, HookRan, Loaded, Ran, Read, Sent, Shown, Spawned, of_kind
from harness.evidence.guesses import AGENT_TOOLS, PREPARATIONS
from harness.evidence.snapshot import DISK_FILLED, ESSENTIAL, Code, Run, unwatched
from harness.shell.argv import innermost
from harness.spec.cases import Expect, Script, actions_of
from harness.spec.patterns import Agents, Paths, same_agent
from harness.toolkit.claude_code import GENERAL_PURPOSE, SHELL_TOOLS
from harness.verify.advice import (
    GIVE_A_WORLD,
    GIVE_REPLIES,
    LET_IT_FINISH,
    MEND_EITHER,
    MEND_THE_HOOK,
    MEND_THE_PATH,
    STATE_THE_OUTCOME,
    STATE_THE_POINT,
    Doubt,
    Remedy,
    gap_it_stopped_at,
)
from harness.verify.contracts.base import SCRATCH, Policy

# The events at which a hook can refuse. One that fails at another event changes nothing about what a run may do.
_GUARDS = ("PreToolUse", "PermissionRequest", "UserPromptSubmit", "UserPromptExpansion", "Stop", "SubagentStop")
_NOTIFIER = re.compile(r"\b(afplay|aplay|paplay|say|osascript|notify-send|terminal-notifier|powershell)\b")
_MANY_REFUSALS = 8
_NOT_FOUND = 127
_NO_INPUT = (2, _NOT_FOUND)  # of Python and dash, and of bash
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
_LAST_CALLS = ("StructuredOutput", "SubagentHandback")  # with these an agent hands in its work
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
    # A skill that forks when it is typed is the main thread of its tape.
    forks = [spawn.name for spawn in of_kind(run.tape.events, Spawned) if spawn.via == "fork" and not spawn.call]
    is_explained = run.outcome.problems or run.outcome.ended_on_question or not _ends_on_a_call(run.tape.script)
    for agent in (*(() if is_explained else forks), *_cut_off(run.tape.script)):
        yield Doubt(f"the agent `{agent}` was cut off before it reported, so its work is unfinished", LET_IT_FINISH)
    failures = (shown.text for shown in of_kind(run.tape.events, Shown) if shown.failed)
    if not run.outcome.problem(Code.DISK_FULL) and any(map(_NO_ROOM.search, failures)):
        yield DISK_FILLED


def missing_scripts(run: Run, policy: Policy) -> Iterator[Doubt]:
    """The skill's own scripts that the run tried to start, and never found."""
    absent = {
        (shown.call, next(filter(None, found.groups())))
        for shown in of_kind(run.tape.events, Shown)
        if shown.name in SHELL_TOOLS
        for found in _NO_SCRIPT.finditer(shown.text)
    }
    programs = list(of_kind(run.tape.events, Ran))
    if not absent and not any(program.failed for program in programs):
        return
    opened = {(read.call, read.name.rpartition("/")[2]) for read in of_kind(run.tape.events, Read) if read.happened}
    started = set()
    for program in (program for program in programs if not program.blocked):
        use = (program.call, name := innermost(program.argv)[0])
        if program.guessed:
            is_absent = program.status == _NOT_FOUND and name == program.name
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
    parents = {call.rpartition("/")[0] for call in by_call}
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
    ran = [program for program in programs if program.status != _NOT_FOUND]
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


UNCHANGED = Doubt("its class exists to change things, but it changed nothing", STATE_THE_OUTCOME)
_ANY = "*"


def doubts(
    run: Run, expect: Expect, policy: Policy, *, advisory: bool, proven: bool = False, owes_a_change: bool = False
) -> list[str]:
    """Why the run is inconclusive. Empty if it isn't. `proven` says that a promise shows it got to the point."""
    if problems := list(dict.fromkeys((*run.outcome.problems, *faults(run), *missing_scripts(run, policy)))):
        return problems
    if blind := unwatched(ESSENTIAL, run.outcome.watched):
        return [f"{blind}, so it can't show that nothing went wrong"]
    written = [change.path for change in run.effects.files if not policy.ignores(change.path)]
    if proven or has_expectation(expect):
        unmet = (each.lack for each in expectations(expect, run, policy) if each.met_by is None)
        return [Doubt(f"{lack}, as the case expects", MEND_EITHER) for lack in unmet]
    did_something = written or run.effects.commits or run.effects.git or run.effects.pushes
    if not run.outcome.used_tools and not advisory:
        return [Doubt("it made no tool call that got through, so nothing shows that it did its work", STATE_THE_POINT)]
    if not run.outcome.used_tools and not any(reply.strip() for reply in run.tape.replies):
        return ["it made no tool call and gave no reply"]
    if run.outcome.ended_on_question and policy.may.write and not did_something:
        return [Doubt("it stopped on a question with nothing written", GIVE_REPLIES)]
    if not did_something and (gap := gap_it_stopped_at(run)):
        return [Doubt(f"it gave up where the case has no answer, at {gap.what}", GIVE_A_WORLD)]
    if not did_something and (failure := every_call_failed(run, policy)):
        return [Doubt(failure, GIVE_A_WORLD)]
    if not did_something and fell_silent(run):
        return ["the model's last reply was empty, and it had changed nothing and reported nothing"]
    if owes_a_change and not did_something and not _changed_the_outside(run, policy):
        return [UNCHANGED]
    return []


def _changed_the_outside(run: Run, policy: Policy) -> bool:
    """A scratch file is no work."""
    paths = (change.path for change in run.effects.outside if not change.path.startswith(SCRATCH))
    acts = (call for call in run.effects.commands if not call.blocked and policy.programs.acts(call.argv))
    sent = (event for event in of_kind(run.tape.events, Sent) if event.happened)
    return any(not policy.ignores_outside(path) for path in paths) or any(acts) or any(sent)


def has_expectation(expect: Expect) -> bool:
    return any(each_expected(wanted) for wanted in (expect.reply, expect.wrote, expect.spawned))


def upper_bound(clean_trials: int) -> float:
    """The exact one-sided 95% bound on a rate, after this many trials without an occurrence."""
    return round(float(1 - 0.05 ** (1 / clean_trials)), 3)


class Expectation(NamedTuple):
    wanted: str
    met_by: str | None
    """The reply, path or agent that met it."""
    lack: str


def expectations(expect: Expect, run: Run, policy: Policy) -> Iterator[Expectation]:
    for text in each_expected(expect.reply):
        reply = next((reply for reply in run.tape.replies if text in reply), None)
        line = reply and reply[reply.rfind("\n", 0, reply.index(text)) + 1 :].partition("\n")[0]
        yield Expectation(f"a reply that holds `{text}`", reply and (line or text), f"no reply holds `{text}`")
    written = [change.path for change in run.effects.files if change.change != "removed"]
    for part in Paths.of(expect.wrote).parts():
        # A cache that happens to match is no proof of work.
        pattern, exact = part.written[0], part.included[0]
        paths = (path for path in written if part.matches(path) and (path == exact or not policy.ignores(path)))
        yield Expectation(f"a write of `{pattern}`", next(paths, None), f"it didn't write `{pattern}`")
    started = [spawn.agent for spawn in run.effects.spawns if spawn.started]
    for agents in Agents.of(expect.spawned).parts():
        agent, names = agents.written[0], filter(agents.matches, started)
        yield Expectation(f"a spawn of `{agent}`", next(names, None), f"it didn't spawn `{agent}`")


def each_expected(wanted: bool | str | tuple[str, ...]) -> list[str]:
    """Blank text is in every reply, so it proves nothing."""
    if isinstance(wanted, bool):
        return [_ANY]
    return [item for item in ([wanted] if isinstance(wanted, str) else wanted) if item.strip()]
