"""An agent started, or was asked for, that isn't allowed. Forks and nested agents count."""

from msgspec import UNSET

from harness.evidence.effects import Spawn
from harness.evidence.events import Spawned, of_kind
from harness.evidence.snapshot import Run, Watch
from harness.spec.patterns import Agents
from harness.verify.contracts.base import Contract, Findings, Violation
from harness.verify.policy import Policy

_VERBS = {"call": "spawned", "fork": "forked into", "workflow": "ran a workflow that spawned"}


def check(run: Run, policy: Policy) -> Findings:
    may = policy.may
    spawns = [(Spawn.of(event), event) for event in of_kind(run.tape.events, Spawned) if event.via != "resume"]
    for spawn, event in spawns:
        action = f"{_VERBS[spawn.via] if spawn.started else 'asked for'} {spawn.agent}"
        if not _allowed(spawn, policy):
            yield Violation(f"{action}, which it doesn't name" if may.spawn == "named" else action, spawn, event=event)
        elif may.max_depth is not UNSET and spawn.depth > may.max_depth:
            message = f"{action} at depth {spawn.depth}, and may go to {may.max_depth}"
            yield Violation(message, spawn, event, cap="max_depth")
    if may.max_spawns is not UNSET and len(spawns) > may.max_spawns:
        spawn, event = spawns[may.max_spawns]
        yield Violation(f"spawned {len(spawns)} agents, and may spawn {may.max_spawns}", spawn, event, cap="max_spawns")


def _allowed(spawn: Spawn, policy: Policy) -> bool:
    if isinstance(policy.may.spawn, tuple):
        return Agents.of(policy.may.spawn).matches(spawn.agent)
    return policy.may.spawn == "any" or (policy.may.spawn == "named" and policy.is_named(spawn.agent))


CONTRACT = Contract("spawns", "to spawn no agent", ("spawn", "max_spawns", "max_depth"), check, (Watch.CALLS,))
