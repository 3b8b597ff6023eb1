"""Finds the agents, skills and scripts that a case can mean, and the names in it that fit none of them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Literal

from harness.errors import did_you_mean, nearest
from harness.evidence.snapshot import Run
from harness.spec.patterns import Agents
from harness.spec.promises import MAIN_THREAD, Matcher
from harness.toolkit.casebook import Case
from harness.toolkit.claude_code import BUILT_IN_AGENTS, BUILT_IN_COMMANDS, HOOK_EVENTS, TOOLS
from harness.toolkit.graph import Graph
from harness.verify.policy import Policy

Kind = Literal["agent", "skill"]
_PLAIN_NAME = re.compile(r"[\w-]+")
_DEFINITION = re.compile(r"(?:^|/)\.claude/(?:(agent|command)s/(?:.*/)?([^/]+)\.md|skills/([^/]+)/SKILL\.md)$")


@dataclass(frozen=True)
class Roster:
    graph: Graph
    case: Case
    run: Run

    def has(self, kind: Kind, pattern: str) -> bool:
        """Whether a name or a glob can fit anything. What another plugin holds can't be known."""
        toolkit, pattern = self.graph.toolkit, pattern.lstrip("/")
        if toolkit.called(kind, pattern) or toolkit.foreign_plugin(pattern):
            return True
        return any(map(Agents.of(pattern).matches, self._names(kind)))

    def has_file(self, name: str) -> bool:
        """Whether the skill brings, or says that it brings, a file of this base name."""
        component = self.case.component
        named = (reference.target for reference, _ in self.graph.bundled_paths(component))
        return any(PurePosixPath(path).name == name for path in (*self.graph.inputs(component), *named))

    def _names(self, kind: Kind) -> Iterator[str]:
        """The cheapest to find come first."""
        case, is_agent = self.case, kind == "agent"
        yield from BUILT_IN_AGENTS if is_agent else BUILT_IN_COMMANDS
        yield from (each.qualified_name for each in self.graph.toolkit.components if (each.kind == "agent") == is_agent)
        yield from (e.name for e in self.run.tape.events if e.kind == ("spawn" if is_agent else "skill"))
        yield from (spawn.agent for spawn in self.run.effects.spawns if is_agent)
        # The skill may try to call what its text names, though the toolkit lacks it.
        edges = (self.graph.spawns if is_agent else self.graph.calls)(case.component)
        yield from (reference.target for reference, found in edges if found is None)
        written = (path for step in (*case.fixture.steps, *case.spec.setup) for path in step.files)
        for path in (*written, *(file.as_posix() for file in case.fixture.files)):
            if (defined := _DEFINITION.search(path)) and (defined[1] == "agent") == is_agent:
                yield defined[2] or defined[3]


def misspelt_in(matcher: Matcher | None, policy: Policy) -> Iterator[str]:
    """What is wrong with each name that no event could have."""
    if matcher is None:
        return
    if matcher.by and not MAIN_THREAD.match(matcher.by.lower()):
        yield from unknown_agents(policy, matcher.by)
    if matcher.kind == "spawn":
        yield from unknown_agents(policy, *matcher.names)
    for name in (name.removeprefix("!") for name in matcher.names):
        if matcher.kind == "skill" and not policy.is_skill(name):
            yield f"the toolkit has no skill `{name}`"
        if matcher.kind == "told" and _PLAIN_NAME.fullmatch(name) and name not in HOOK_EVENTS:
            yield f"there is no hook event `{name}`.{did_you_mean(name, HOOK_EVENTS)}"
        is_no_tool = matcher.kind in ("tool", "shown", "prompted") and _PLAIN_NAME.fullmatch(name) and name not in TOOLS
        if is_no_tool and (meant := nearest(name.title(), TOOLS, 0.8)):
            yield f"there is no tool `{name}`. Did you mean `{meant}`?"
        elif is_no_tool and name[0].islower() and not name.startswith("mcp__"):
            yield f"there is no tool `{name}`. A program goes under `run`, and an MCP tool is `mcp__SERVER__TOOL`"


def misspelt_settings(policy: Policy) -> Iterator[str]:
    """Says what is wrong with each agent that `may` names and the toolkit lacks."""
    may = policy.may
    given = {
        "may.spawn": may.spawn if isinstance(may.spawn, tuple) else (),
        "may.rounds": (may.rounds.agent,) if may.rounds and may.rounds.agent else (),
    }
    for key, names in given.items():
        yield from (f"{fault}, which `{key}` names" for fault in unknown_agents(policy, *filter(str.strip, names)))


def unknown_agents(policy: Policy, *patterns: str) -> Iterator[str]:
    names = (pattern.removeprefix("!") for pattern in patterns)
    return (f"the toolkit has no agent `{name}`" for name in names if not policy.is_agent(name))
