"""What `audit --observations` adds. Nothing here is scored."""

from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec import Struct

from harness.console.table import table
from harness.console.text import one_line, plural
from harness.grade.audit.agent_notes import AgentNotes, Overlap, notes_on, overlaps
from harness.grade.audit.briefs import Brief, briefs_of
from harness.grade.audit.dependence import FEATURES, Use, dependence_of
from harness.grade.items import graded
from harness.toolkit.graph import Graph


class Observations(Struct, frozen=True):
    agents: list[AgentNotes]
    overlaps: list[Overlap]
    briefs: list[Brief]
    files_read: int
    compatibility: list[Use]


def observe(graph: Graph, names: Sequence[str] | None = None) -> Observations:
    components = graded(graph.toolkit, names)
    keys = {component.key for component in components}
    return Observations(
        [notes_on(graph, component) for component in components if component.kind == "agent"],
        [pair for pair in overlaps(graph.toolkit.agents) if keys.intersection(pair.items)],
        [brief for component in components if component.kind == "skill" for brief in briefs_of(graph, component)],
        *dependence_of(graph, components, whole=not names),
    )


def render_observations(seen: Observations, *, detailed: bool) -> str:
    """An empty section is still shown, as a missing one would read like a clean one."""
    rows = ((agent.item, *(value or "unset" for value in agent.settings.values())) for agent in seen.agents)
    settings = [table(("Agent", "Model", "Effort", "Turns", "Tools"), rows)] if seen.agents else []
    sections = (_notes(seen), _overlaps(seen), _briefs(seen, detailed), _compatibility(seen, detailed))
    return "\n\n".join(["Observations (not scored)", *settings, *("\n".join(map(one_line, s)) for s in sections)])


def _notes(seen: Observations) -> Iterator[str]:
    notes = [(agent.path, note) for agent in seen.agents for note in agent.notes]
    yield f"Agents: {plural(len(notes), 'note')} on {len(seen.agents)} read"
    yield from (f"  {path}:{_numbers(note.lines)}: {note.kind}: {note.text}" for path, note in notes)


def _overlaps(seen: Observations) -> Iterator[str]:
    yield f"Overlapping descriptions: {plural(len(seen.overlaps), 'pair')}"
    yield from (f"  {' and '.join(pair.items)}: {', '.join(pair.words)}" for pair in seen.overlaps)


def _briefs(seen: Observations, detailed: bool) -> Iterator[str]:
    skills = plural(len({brief.item for brief in seen.briefs}), "skill")
    thin = sum(bool(brief.lacks) for brief in seen.briefs)
    yield f"Delegation: {plural(len(seen.briefs), 'brief')} in {skills}, {thin} with no word for some part"
    for brief in seen.briefs:
        if detailed or brief.lacks:
            lacks = f"; no word for {', '.join(brief.lacks)}" if brief.lacks else ""
            yield f'  {brief.path}:{brief.line}: "{brief.heading}" to {", ".join(brief.agents)}{lacks}'


def _compatibility(seen: Observations, detailed: bool) -> Iterator[str]:
    files = len({use.path for use in seen.compatibility})
    yield f"Dependence on Claude Code: {files} of {plural(seen.files_read, 'file')} read"
    for feature in FEATURES:
        uses = [use for use in seen.compatibility if use.feature == feature]
        counts = Counter(use.construct for use in uses).most_common()
        totals = [f"{construct} in {plural(count, 'file')}" for construct, count in counts]
        places = [f"{use.construct} ({use.path}:{_numbers(use.lines)})" for use in uses]
        yield f"  {feature}: {'; '.join(places if detailed else totals) or 'none'}"


def _numbers(lines: list[int]) -> str:
    return ",".join(map(str, lines))
