"""The marker of a round recurs past the cap. Calls in one turn are one round."""

from collections import defaultdict
from collections.abc import Iterable

from harness.evidence.snapshot import Run
from harness.evidence.watching import Watch
from harness.shell.programs import command_matches
from harness.shell.reader import simple_commands
from harness.verify.contracts.base import Contract, Findings, Terms, Unchecked, Violation, same_agent

MARKER_NEVER_RAN = "no shell command of the run matches its marker"


def check(run: Run, terms: Terms) -> Findings:
    cap = terms.may.rounds
    if not cap:
        return
    if cap.max is None:
        yield Unchecked("no `max`")
        return
    if not cap.agent and not cap.command:
        yield Unchecked("no marker")
    if cap.agent:
        spawns = [spawn for spawn in run.effects.spawns if same_agent(spawn.agent, cap.agent)]
        if (count := _rounds(spawn.at for spawn in spawns)) > cap.max:
            yield Violation(f"ran {count} rounds of {cap.agent}, and may run {cap.max}", spawns[-1])
        elif not spawns and not terms.is_agent(cap.agent):
            yield Unchecked(f"its marker, {cap.agent}, is no agent of this toolkit")
    if cap.command:
        shell_calls = [call for call in run.tape.calls if call.tool == "Bash"]
        marked = [call for call in shell_calls if _runs(cap.command, call.target)]
        if (count := _rounds(call.id for call in marked)) > cap.max:
            yield Violation(f"ran {count} rounds of `{cap.command}`, and may run {cap.max}", call=marked[-1])
        elif not marked:
            yield Unchecked(MARKER_NEVER_RAN)


def _runs(pattern: str, shell_text: str) -> bool:
    """The marker can follow a runner, as pytest does in `uv run python -m pytest`."""
    return any(
        command_matches(pattern, argv[start:])
        for argv in simple_commands(shell_text)
        for start in range(len(argv))
        if start == 0 or argv[start - 1] in ("-m", "run", "exec", "bash", "sh", "python", "python3", "node")
    )


def _rounds(places: Iterable[str]) -> int:
    """Turns add up. Within one, parallel calls overlap, so the call with the most rounds inside it counts."""
    turns: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for place in places:
        call, _, inside = place.partition("/")
        turns[call.partition(".")[0]][call] += [inside] if inside else []
    return sum(max(max(1, _rounds(inside)) for inside in calls.values()) for calls in turns.values())


CONTRACT = Contract("rounds", "to stop its loop at the cap", ("rounds",), check, (Watch.CALLS,))
