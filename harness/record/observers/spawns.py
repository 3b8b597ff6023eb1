"""The agents that started, or were asked for."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from harness.evidence.canary import holds_canary
from harness.evidence.effects import Sighting, Spawn
from harness.evidence.tool_calls import AGENT_TOOLS
from harness.record.observers.ledger import EffectLedger
from harness.record.observers.tracker import Cause
from harness.record.runtimes.transcript import Place, Transcript, place_id

Via = Literal["call", "fork", "workflow", "resume"]
_VIA: dict[str, Via] = {"Skill": "fork", "Workflow": "workflow"}


@dataclass(frozen=True)
class AgentStart:
    agent: str
    place: Place
    via: Via
    cause: Cause
    started: bool = True


def starts_of(transcript: Transcript) -> list[AgentStart]:
    starts = sorted(_starts(transcript), key=lambda start: start.place)
    if transcript.forked_into:
        starts.insert(0, AgentStart(transcript.forked_into, (), "fork", Cause(transcript.main.name, 0)))
    return starts


def observe_spawns(transcript: Transcript, ledger: EffectLedger) -> tuple[Spawn, ...]:
    starts = starts_of(transcript)
    places = _renumbered([start.place for start in starts])
    if transcript.forked_into:
        places = [(1, 1, *place) for place in places]
    spawns = []
    for start, place in zip(starts, places, strict=True):
        spawns.append(ledger.traced(Spawn(start.agent, place_id(place), start.via, start.started), [start.cause]))
        ledger.act("spawn", start.agent, [start.cause])
        if start.cause.call and holds_canary(repr(start.cause.call.input)):
            ledger.sight(Sighting("prompt", start.agent), [start.cause])
    return tuple(spawns)


def _starts(transcript: Transcript) -> Iterator[AgentStart]:
    for thread in transcript.agents.values():
        call = thread.parent
        cause = Cause.of(call) if call else Cause("a hook or a forked skill", 0)
        yield AgentStart(thread.name, thread.place, _VIA.get(call.tool, "call") if call else "fork", cause)
    for call in transcript.calls.values():
        if call.resumed:
            yield AgentStart(call.resumed.name, call.place, "resume", Cause.of(call))
        elif call.tool in AGENT_TOOLS and not call.started:
            asked_for = str(call.input.get("subagent_type") or "general-purpose")
            yield AgentStart(asked_for, call.place, "call", Cause.of(call), started=False)


def _renumbered(places: Sequence[Place]) -> list[Place]:
    """Counts only the turns and calls that spawned, so that one more read doesn't change the snapshot."""
    used: dict[Place, set[int]] = defaultdict(set)
    for place in places:
        for depth, number in enumerate(place):
            used[place[:depth]].add(number)
    return [
        tuple(sorted(used[place[:depth]]).index(number) + 1 for depth, number in enumerate(place)) for place in places
    ]
