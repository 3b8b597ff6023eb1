"""The files and agents that no recording reaches. An edit to one makes nothing stale, and nothing tests it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from msgspec import Struct

from harness.evidence.codec import Damaged
from harness.evidence.effects import stored_name
from harness.evidence.snapshot import Recording
from harness.evidence.watching import Watch
from harness.toolkit.model import Component
from harness.verify.assess import staleness
from harness.verify.project import Project


class Unreached(Struct, frozen=True):
    files: list[str]
    """Those that a skill holds or cites, and that no fresh recording loaded or opened."""
    agents: list[str]
    unwatched: list[str]
    """The cases whose opens weren't watched. All that they could have opened is taken as reached."""


def unreached(project: Project, components: Sequence[Component]) -> Unreached:
    """Any case's recording can reach a file, whichever components are asked about."""
    recordings = list(_fresh_recordings(project))
    runs = [run for recording in recordings for run in recording.runs]
    reached = {
        name for inputs in (*(r.inputs for r in recordings), *(run.tape.inputs for run in runs)) for name in inputs
    }
    loaded = {key for run in runs for key in run.outcome.loaded}
    agents = [component for component in components if component.kind == "agent"]
    held = {stored_name(path) for c in components if c.kind != "agent" for path in project.graph.own_inputs(c)}
    return Unreached(
        files=sorted(held - reached - {agent.path for agent in project.toolkit.agents}),
        agents=[agent.key for agent in agents if agent.key not in loaded],
        unwatched=[r.id for r in recordings if any(Watch.OPENS not in run.outcome.watched for run in r.runs)],
    )


def _fresh_recordings(project: Project) -> Iterator[Recording]:
    for case in project.cases():
        with suppress(Damaged):
            if (recording := project.store.read(case.id)) and not staleness(project, case, recording):
                yield recording
