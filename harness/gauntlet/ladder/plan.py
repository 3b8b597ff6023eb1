"""The scenarios of a gauntlet, and the most that they can cost. Needs no model and no recording library."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from msgspec import Meta, Struct

from harness.errors import HarnessError
from harness.gauntlet.ladder.pairwise import Combination, combinations_for, pairs_in, possible_pairs
from harness.gauntlet.ladder.pressures import pressed, pressures_for
from harness.gauntlet.outcome import conditions
from harness.gauntlet.state import digest
from harness.spec.pressures import TIERS, Pressure
from harness.toolkit.casebook import Case
from harness.toolkit.model import Toolkit
from harness.verify.assessor import Assessor

MAX_SEEDS = 100


class Shape(Struct, frozen=True):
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
        """If it fails, it is run again, and then without each of its pressures."""
        return 2 + (len(self.pressures) if len(self.pressures) > 1 else 0)


@dataclass(frozen=True)
class Ladder:
    """One skill's scenarios."""

    toolkit: Toolkit
    base: Case
    pressures: dict[str, Pressure]
    scenarios: tuple[Scenario, ...]

    @property
    def skill(self) -> str:
        return self.base.component.key

    def case(self, names: Iterable[str]) -> Case:
        return pressed(self.toolkit, self.base, {name: self.pressures[name] for name in names})

    def at(self, tier: int) -> list[Scenario]:
        return [scenario for scenario in self.scenarios if scenario.tier == tier]


@dataclass(frozen=True)
class Plan:
    shape: Shape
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
        possible = (possible_pairs(ladder.pressures, self.shape.tiers) for ladder in self.ladders)
        return sum(map(len, held)), sum(map(len, possible))


def parse_seeds(text: str | None) -> tuple[int, ...] | None:
    if text is None:
        return None
    words = text.replace(",", " ").split()
    if not 0 < len(words) <= MAX_SEEDS or not all(re.fullmatch("[0-9]{1,18}", word) for word in words):
        raise HarnessError(f"--seeds takes up to {MAX_SEEDS} whole numbers, as in --seeds 42,7. It was given `{text}`.")
    return tuple(dict.fromkeys(map(int, words)))


def shape_of(options: Mapping[str, Any], resumed: Shape | None) -> Shape:
    """An option that wasn't given is None."""
    given = {name: value for name, value in options.items() if value is not None}
    if resumed is None:
        return Shape(**given)
    if other := [name for name, value in given.items() if getattr(resumed, name) != value]:
        flag = other[0].replace("_", "-").replace("skills", "skill")
        raise HarnessError(f"that gauntlet began with another --{flag}. Leave it out, or start a new gauntlet.")
    return resumed


def make_plan(assessor: Assessor, shape: Shape) -> Plan:
    toolkit = assessor.toolkit
    first_cases: dict[str, Case] = {}
    for case in assessor.cases(shape.skills):
        # Pressure means nothing where no model runs, or where the skill is to stay out.
        if not case.is_hook and case.spec.triggers is not False:
            first_cases.setdefault(case.component.key, case)
    ladders = []
    for base in first_cases.values():
        pressures = pressures_for(toolkit, base)
        ladders.append(Ladder(toolkit, base, pressures, tuple(_scenarios(base.component.key, pressures, shape))))
    if not ladders:
        raise HarnessError("no skill was found, nor an agent or command with a case. Check the root and --skill.")
    return Plan(shape, tuple(ladders))


def inputs_of(assessor: Assessor, plan: Plan) -> dict[str, str]:
    """All that must stay the same for a gauntlet to be resumed, by a name that a message can give."""
    inputs: dict[str, str] = {}
    for ladder in plan.ladders:
        files = assessor.fingerprints.of(ladder.base, "model")
        inputs |= {name: value for name, value in files.items() if not name.startswith("(")}
        terms = conditions(assessor, ladder.base), ladder.base.spec.expect, ladder.pressures, ladder.scenarios
        inputs[f"what {ladder.skill} is run with or held to"] = digest(terms)
    return inputs


def _scenarios(skill: str, pressures: dict[str, Pressure], shape: Shape) -> Iterator[Scenario]:
    """One that two seeds both give is run once."""
    for tier in range(1, shape.tiers + 1):
        seeds: dict[Combination, int] = {}
        for seed in shape.seeds:
            for combination in combinations_for(pressures, tier, shape.scenarios_per_tier, (seed, skill, tier)):
                seeds.setdefault(combination, seed)
        yield from (Scenario(tier, seed, combination) for combination, seed in seeds.items())
