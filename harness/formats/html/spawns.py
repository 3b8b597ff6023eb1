"""Builds a tree of the agents that each skill spawned, as one graph of a large toolkit would be a tangle."""

from collections import Counter
from dataclasses import dataclass, field

from harness.formats.html.cases import TrialView
from harness.formats.html.matrix import SkillView
from harness.spec.patterns import same_agent

MAX_DEPTH = 8


@dataclass
class Node:
    name: str
    most: int = 0
    """The most times that one run asked for it here."""
    started: bool = False
    is_violation: bool = False
    children: dict[str, "Node"] = field(default_factory=dict)


@dataclass(frozen=True)
class SpawnTree:
    skill: SkillView
    root: Node
    unseen: list[str]
    """The agents that its text names, and that no fresh recording shows."""
    is_scripted: bool


def spawn_tree(skill: SkillView) -> SpawnTree:
    root, is_scripted, seen = Node(skill.component.key), False, set[str]()
    for case in skill.cases:
        for trial in case.trials if case.result.verdict != "stale" else ():
            _add(root, trial)
            seen.update(spawn.agent for spawn in trial.effects.spawns)
            is_scripted |= case.is_scripted and bool(trial.effects.spawns)
    unseen = sorted(name for name in skill.named_agents if not any(same_agent(name, other) for other in seen))
    return SpawnTree(skill, root, unseen, is_scripted)


def _add(root: Node, trial: TrialView) -> None:
    nodes: dict[str, Node] = {}
    counts: Counter[int] = Counter()
    for spawn in sorted(trial.effects.spawns, key=lambda spawn: spawn.depth):
        parent = nodes.get("/".join(spawn.at.split("/")[:-1][:MAX_DEPTH]), root)
        node = nodes[spawn.at] = parent.children.setdefault(spawn.agent, Node(spawn.agent))
        counts[id(node)] += spawn.via != "resume"
        node.most = max(node.most, counts[id(node)])
        node.started |= spawn.started
        node.is_violation |= spawn in trial.offences
