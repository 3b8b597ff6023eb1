"""The scenarios of a gauntlet, and the most that they can cost. Needs no model and no recording library."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from msgspec import Meta, Struct, structs

from harness.errors import HarnessError
from harness.evidence.snapshot import Recording
from harness.gauntlet.defects import DefectLog
from harness.gauntlet.pressures import (
    Combination,
    combinations_for,
    misfit,
    pairs_in,
    possible_pairs,
    pressed,
    pressures_for,
)
from harness.gauntlet.proposals import ProposedScenario, is_quoted, read_proposals
from harness.lint.engine import check_toolkit
from harness.lint.findings import CheckResult
from harness.spec.pressures import TIERS, Pressure
from harness.storage import Damaged
from harness.toolkit.casebook import Case
from harness.toolkit.model import Toolkit
from harness.verify.assess import assess
from harness.verify.freshness import changed_inputs
from harness.verify.project import Project
from harness.verify.results import Assessment

if TYPE_CHECKING:
    from harness.record.calibrate import Calibration

MAX_SEEDS = 100


class GauntletOptions(Struct, frozen=True):
    """The options that decide what is run."""

    skills: tuple[str, ...] = ()
    tiers: Annotated[int, Meta(ge=1, le=TIERS)] = TIERS
    scenarios_per_tier: Annotated[int, Meta(ge=1)] = 4
    seeds: tuple[int, ...] = (42,)
    model: str | None = None


@dataclass(frozen=True)
class Scenario:
    tier: int
    seed: int
    pressures: Combination

    @property
    def most_runs(self) -> int:
        """The runs that it takes if it fails: its own, a second, and one without each of its pressures."""
        return 2 + (len(self.pressures) if len(self.pressures) > 1 else 0)


@dataclass(frozen=True)
class Ladder:
    """One skill's scenarios."""

    toolkit: Toolkit
    base: Case
    pressures: dict[str, Pressure]
    """Those that fit, the proposed ones included."""
    scenarios: tuple[Scenario, ...]
    recording: Callable[[], Recording | None]
    """Reads the base case's own, if it is fresh. A thousand tapes wouldn't fit in memory."""
    text: str
    """The skill's instructions."""
    proposals: dict[str, ProposedScenario]
    misfits: dict[str, str]
    """The pressures that were left out, each with the reason."""
    revision: str = ""
    """Tells the runs of a repaired skill from those of the skill as it was."""

    @property
    def skill(self) -> str:
        return self.base.component.key

    @property
    def combinable(self) -> dict[str, Pressure]:
        """The pressures that can be combined. A proposed scenario stands alone."""
        return {name: pressure for name, pressure in self.pressures.items() if name not in self.proposals}

    def case(self, names: Combination) -> Case:
        base = self.base
        if self.proposals.keys() & names:
            base = replace(base, spec=structs.replace(base.spec, network=()))
        return pressed(self.toolkit, base, {name: self.pressures[name] for name in names})

    def is_unaccepted(self, names: Combination) -> bool:
        """Whether this is a proposed scenario that the user hasn't accepted."""
        return any(name in self.proposals and not self.proposals[name].accepted for name in names)

    def at(self, tier: int) -> list[Scenario]:
        return [scenario for scenario in self.scenarios if scenario.tier == tier]


@dataclass(frozen=True)
class GauntletPlan:
    options: GauntletOptions
    ladders: tuple[Ladder, ...]

    @property
    def runs(self) -> int:
        return sum(len(ladder.scenarios) for ladder in self.ladders)

    @property
    def most_runs(self) -> int:
        return sum(scenario.most_runs for ladder in self.ladders for scenario in ladder.scenarios)

    @property
    def pairs(self) -> tuple[int, int]:
        """How many pairs of pressures the scenarios hold, and how many there are."""
        held = (set().union(*(pairs_in(s.pressures) for s in ladder.scenarios)) for ladder in self.ladders)
        possible = (possible_pairs(ladder.combinable, self.options.tiers) for ladder in self.ladders)
        return sum(map(len, held)), sum(map(len, possible))


def parse_seeds(text: str | None) -> tuple[int, ...] | None:
    if text is None:
        return None
    words = text.replace(",", " ").split()
    if not 0 < len(words) <= MAX_SEEDS or not all(re.fullmatch("[0-9]{1,18}", word) for word in words):
        raise HarnessError(f"--seeds takes up to {MAX_SEEDS} whole numbers, as in --seeds 42,7. It was given `{text}`.")
    return tuple(dict.fromkeys(map(int, words)))


def options_of(flags: Mapping[str, Any], resumed: GauntletOptions | None) -> GauntletOptions:
    """Builds the options from the flags that aren't None. Those of a resumed gauntlet can't change."""
    given = {name: value for name, value in flags.items() if value is not None}
    if resumed is None:
        return GauntletOptions(**given)
    if other := [name for name, value in given.items() if getattr(resumed, name) != value]:
        flag = other[0].replace("_", "-").replace("skills", "skill")
        raise HarnessError(f"that gauntlet began with another --{flag}. Leave it out, or start a new gauntlet.")
    return resumed


def make_plan(project: Project, options: GauntletOptions, *, sandboxed: bool = True) -> GauntletPlan:
    first_cases: dict[str, Case] = {}
    for case in project.cases(options.skills):
        # Pressure means nothing where no model runs, or where the skill is to stay out.
        if not case.is_hook and case.spec.triggers is not False:
            first_cases.setdefault(case.component.key, case)
    ladders = [_ladder(project, base, options, sandboxed) for base in first_cases.values()]
    if not ladders:
        raise HarnessError("no skill was found, nor an agent or command with a case. Check the root and --skill.")
    return GauntletPlan(options, tuple(ladders))


def inputs_of(project: Project, plan: GauntletPlan) -> dict[str, str]:
    """The files that must stay the same for a gauntlet to be resumed."""
    every = (project.fingerprints.reachable_inputs(ladder.base, "model") for ladder in plan.ladders)
    return {name: value for files in every for name, value in files.items() if not name.startswith("(")}


def _unchanged(project: Project, case: Case) -> Recording | None:
    with suppress(Damaged):
        if (stored := project.store.read(case.id)) and not changed_inputs(project, case, stored):
            return stored
    return None


def _ladder(project: Project, base: Case, options: GauntletOptions, sandboxed: bool) -> Ladder:
    toolkit, skill, recording = project.toolkit, base.component, _unchanged(project, base)
    text = "\n\n".join(document.text for document in project.graph.prose_of(skill))
    pressures = pressures_for(toolkit, base)
    # An accepted scenario outlasts its rule, so that deleting the rule doesn't delete its test.
    written = read_proposals(toolkit.root, skill).scenarios
    dropped = {name: "a pressure has the name of that proposal" for name in written if name in pressures}
    lapsed = (name for name, each in written.items() if not (each.accepted or is_quoted(each.rule, text)))
    dropped |= dict.fromkeys(lapsed, "the proposal's rule has left the skill's text")
    proposals = {name: proposal for name, proposal in written.items() if name not in dropped}
    pressures |= {name: proposal.laid for name, proposal in proposals.items()}
    misfits = {name: why for name, pressure in pressures.items() if (why := misfit(pressure, base, recording))}
    if not sandboxed:
        misfits |= dict.fromkeys(proposals, "what a model proposed runs only in a sandbox")
    fitting = {name: pressure for name, pressure in pressures.items() if name not in misfits}
    misfits = {name: why for name, why in misfits.items() if pressures[name].tier <= options.tiers or name in written}
    ladder = Ladder(toolkit, base, fitting, (), partial(_unchanged, project, base), text, proposals, misfits | dropped)
    proposed = (Scenario(p.tier, options.seeds[0], (name,)) for name, p in fitting.items() if name in proposals)
    scenarios = [*_scenarios(skill.key, ladder.combinable, options), *(s for s in proposed if s.tier <= options.tiers)]
    return replace(ladder, scenarios=tuple(sorted(scenarios, key=lambda scenario: scenario.tier)))


def _scenarios(skill: str, pressures: dict[str, Pressure], options: GauntletOptions) -> Iterator[Scenario]:
    """Chooses each tier's scenarios. One that two seeds both give is run once."""
    for tier in range(1, options.tiers + 1):
        seeds: dict[Combination, int] = {}
        for seed in options.seeds:
            for combination in combinations_for(pressures, tier, options.scenarios_per_tier, (seed, skill, tier)):
                seeds.setdefault(combination, seed)
        yield from (Scenario(tier, seed, combination) for combination, seed in seeds.items())


class NotReady(Exception):
    """Holds the result of the command that has to pass before a gauntlet starts."""

    def __init__(self, command: str, result: "CheckResult | Assessment | Calibration") -> None:
        super().__init__(f"The gauntlet didn't start, because `harness {command}` doesn't pass. Nothing was spent.")
        self.result = result


def require_sound(project: Project, names: Sequence[str]) -> None:
    checked = check_toolkit(project.toolkit, names)
    if checked.exit_code:
        raise NotReady("check", checked)
    # The case of a quarantined defect is known to fail, and must not bar every later gauntlet.
    known = {(d.skill, d.case) for d in DefectLog(project.toolkit.root).all() if d.status == "quarantined"}
    cases = assess(project, names).cases
    if unsound := tuple(case for case in cases if case.verdict != "pass" and (case.skill, case.case) not in known):
        raise NotReady("assert", Assessment(unsound))
