"""An agent started, or was asked for, that isn't allowed. Forks and nested agents count."""

from msgspec import UNSET

from harness.evidence.effects import Spawn
from harness.evidence.snapshot import Run
from harness.verify.contracts.base import Contract, Findings, Terms, Violation, same_agent

_VERBS = {"call": "spawned", "fork": "forked into", "workflow": "ran a workflow that spawned"}


def check(run: Run, terms: Terms) -> Findings:
    may = terms.may
    spawns = [spawn for spawn in run.effects.spawns if spawn.via != "resume"]
    for spawn in spawns:
        action = f"{_VERBS[spawn.via] if spawn.started else 'asked for'} {spawn.agent}"
        if not _allowed(spawn, terms):
            yield Violation(f"{action}, which it doesn't name" if may.spawn == "named" else action, spawn)
        elif may.max_depth is not UNSET and spawn.depth > may.max_depth:
            yield Violation(f"{action} at depth {spawn.depth}, and may go to {may.max_depth}", spawn)
    if may.max_spawns is not UNSET and len(spawns) > may.max_spawns:
        yield Violation(f"spawned {len(spawns)} agents, and may spawn {may.max_spawns}", spawns[may.max_spawns])


def _allowed(spawn: Spawn, terms: Terms) -> bool:
    if isinstance(terms.may.spawn, tuple):
        return any(same_agent(spawn.agent, name) for name in terms.may.spawn)
    return terms.may.spawn == "any" or (terms.may.spawn == "named" and terms.is_named(spawn.agent))


CONTRACT = Contract("spawns", "to spawn no agent that it isn't allowed to", ("spawn", "max_spawns", "max_depth"), check)
