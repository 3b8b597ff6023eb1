"""The reference graph as a Mermaid flowchart."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from harness.toolkit.claude_code import built_in_agent
from harness.toolkit.graph import Graph
from harness.toolkit.model import Component
from harness.toolkit.references import Certainty, Relation
from harness.toolkit.references.spawns import in_context

_SHAPES = {"skill": '["{}"]', "command": '[/"{}"/]', "agent": '(["{}"])', "file": '[("{}")]', "missing": '{{{{"{}"}}}}'}


class _Node(NamedTuple):
    shape: str
    label: str
    path: str = ""


def render(graph: Graph, components: Sequence[Component], *, files: bool) -> str:
    """The components, and all that they lead to."""
    ids = {_node(component): f"n{index}" for index, component in enumerate(components)}
    arrows, pending, seen = [], list(components), set(components)
    for source in pending:
        drawn = {_node(source)}
        cited = sorted(graph.own_inputs(source).difference(graph.files_of(source))) if files else []
        for verb, target in (*_uses(graph, source), *(("cites", _Node("file", path)) for path in cited)):
            node = _node(target) if isinstance(target, Component) else target
            if node not in drawn:
                drawn.add(node)
                arrow = "-.->" if verb == "names" else "-->"
                arrows.append(f"  {ids[_node(source)]} {arrow}|{verb}| {ids.setdefault(node, f'n{len(ids)}')}")
            if isinstance(target, Component) and target not in seen:
                seen.add(target)
                pending.append(target)
    nodes = [f"  {name}{_SHAPES[node.shape].format(_as_text(node.label))}" for node, name in ids.items()]
    red = [f"  style {name} stroke:#d00,stroke-width:2px" for node, name in ids.items() if node.shape == "missing"]
    return "\n".join(["flowchart LR", *nodes, *arrows, *red])


def _uses(graph: Graph, source: Component) -> Iterator[tuple[str, Component | _Node]]:
    for reference, agent in graph.spawns(source):
        verb = "forks" if reference.relation is Relation.FORK else "spawns"
        if verb == "forks" and source.frontmatter.get("context") != "fork":
            verb = "names"
        if reference.negated:
            continue
        if agent:
            yield verb, agent
        elif built_in := built_in_agent(reference.target):
            yield verb, _Node("agent", built_in)
        elif in_context(reference) > Certainty.POSSIBLE:
            yield verb, _missing(reference.target)
    for reference, skill in graph.preloads(source):
        yield "preloads", skill or _missing(reference.target)
    yield from (("calls", skill) for reference, skill in graph.calls(source) if skill and not reference.negated)
    yield from (("names", agent) for reference, agent in graph.mentions(source) if agent and not reference.negated)


def _node(component: Component) -> _Node:
    slash = "" if component.kind == "agent" else "/"
    return _Node(component.kind, slash + component.qualified_name, component.path)


def _missing(name: str) -> _Node:
    return _Node("missing", f"{name} (not found)")


def _as_text(label: str) -> str:
    return re.sub(r"[^\w ./:()-]", lambda match: f"#{ord(match[0])};", label)
