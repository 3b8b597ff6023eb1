"""The step that `may.rounds` names ran more often than its `max`. Calls in one turn are one round."""

from collections import defaultdict
from collections.abc import Iterable

from harness.evidence.effects import Spawn
from harness.evidence.events import Ran, Spawned, of_kind
from harness.evidence.snapshot import Run, Watch
from harness.shell.argv import runs
from harness.spec.patterns import Agents
from harness.verify.contracts.base import Contract, Findings, Unchecked, Violation
from harness.verify.policy import Policy
from harness.verify.promises.words import times

MARKER_NEVER_RAN = "no round was counted, because the `command` under `may.rounds` never ran"
_NO_MARKER = (
    "{source} lets it repeat a step at most {times}, but nothing says which step, so a longer loop would pass. "
    "Name the step in its case file, as in `may: {{rounds: {{command: pytest}}}}`"
)


def check(run: Run, policy: Policy) -> Findings:
    cap = policy.may.rounds
    if not cap:
        return
    if cap.max is None:
        yield Unchecked("`may.rounds` sets no limit, so a loop of any length would pass. Give it a `max`")
        return
    if not cap.agent and not cap.command:
        own = policy.case and policy.case.file_may.overridden_by(policy.case.spec.may).rounds
        source = "its case" if own and own.max is not None else "its class"
        yield Unchecked(_NO_MARKER.format(source=source, times=times(cap.max)), is_moot=not policy.has_loop())
    if cap.agent:
        spawns = [event for event in of_kind(run.tape.events, Spawned) if Agents.of(cap.agent).matches(event.name)]
        if (count := _rounds(Spawn.of(event).at for event in spawns)) > cap.max:
            message = f"ran {count} rounds of {cap.agent}, and may run {cap.max}"
            yield Violation(message, Spawn.of(spawns[-1]), spawns[-1])
        elif not spawns and not policy.is_agent(cap.agent):
            yield Unchecked(f"`may.rounds` counts the runs of {cap.agent}, but no agent has that name. Correct it")
    if cap.command:
        ran = (event for event in of_kind(run.tape.events, Ran) if event.call and not event.blocked)
        marked = [event for event in ran if runs(cap.command, event.argv)]
        if (count := _rounds(event.call for event in marked)) > cap.max:
            yield Violation(f"ran {count} rounds of `{cap.command}`, and may run {cap.max}", event=marked[-1])
        elif not marked:
            yield Unchecked(MARKER_NEVER_RAN)
        elif Watch.PROGRAMS not in run.outcome.watched:
            yield Unchecked("only the text of commands was read, so a round that a script ran wasn't counted")


def _rounds(places: Iterable[str]) -> int:
    """Turns add up. Within one, parallel calls overlap, so the call with the most rounds inside it counts."""
    turns: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for place in places:
        call, _, inside = place.partition("/")
        turns[call.partition(".")[0]][call] += [inside] if inside else []
    return sum(max(max(1, _rounds(inside)) for inside in calls.values()) for calls in turns.values())


CONTRACT = Contract("rounds", "to stop its loop at the cap", ("rounds",), check, (Watch.CALLS,))
