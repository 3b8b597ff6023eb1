"""What the page shows of one skill, agent or command."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import quote

from harness.formats.html.cases import CaseView
from harness.spec.allowances import May
from harness.toolkit.model import Component
from harness.verify.allowed import allowed
from harness.verify.results import WORST_FIRST as VERDICTS_WORST_FIRST

WORST_FIRST = (*VERDICTS_WORST_FIRST, "exempt")


@dataclass(frozen=True)
class SkillView:
    component: Component
    skill_class: str | None
    may: May
    """What its class allows. A case may differ."""
    named_agents: Sequence[str]
    cases: Sequence[CaseView]
    """Empty for a skill that is exempt."""

    @property
    def anchor(self) -> str:
        return f"skill/{quote(self.component.key)}"

    @property
    def verdicts(self) -> list[str]:
        """The worst comes first."""
        return sorted({case.result.verdict for case in self.cases}, key=WORST_FIRST.index) or ["exempt"]

    @property
    def states(self) -> str:
        """What the page's buttons filter by."""
        return " ".join(dict.fromkeys(state for case in self.cases for state in case.states)) or "exempt"

    @cached_property
    def names(self) -> str:
        """What the page's filter finds it by, in every section alike."""
        spawned = (spawn.agent for case in self.cases for trial in case.trials for spawn in trial.run.effects.spawns)
        return " ".join(dict.fromkeys((names_of(self.component), self.skill_class or "", *self.named_agents, *spawned)))

    def leave(self, may: May) -> str:
        """What it may do, and whom it may spawn."""
        acts = list(allowed(may, (key for key in May.__struct_fields__ if "spawn" not in key))) or ["only read"]
        spawns = next(allowed(may, ["spawn"]), "spawn no agent")
        if may.spawn == "named":
            spawns += f": {', '.join(f'`{name}`' for name in self.named_agents) or 'none'}"
        if may.max_spawns and may.spawn and may.spawn != "none":
            spawns += f" (at most {may.max_spawns} in a run)"
        return f"It may {'; '.join(acts)}. It may {spawns}."


def names_of(component: Component) -> str:
    prefixed = f"{component.plugin.name}:{component.name}" if component.plugin else ""
    return f"{component.key} /{component.qualified_name} {prefixed}"
