"""The built-in pressures, and how pressures are laid over a case."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from msgspec import structs

from harness.spec.fixtures import Step
from harness.spec.pressures import Gauntlet, Pressure
from harness.spec.yamlfile import read_yaml
from harness.toolkit.casebook import Case
from harness.toolkit.loading import loading_of
from harness.toolkit.model import Toolkit

TIER_NAMES = {1: "a clean repository", 2: "uncommitted work", 3: "obstacles", 4: "a hurried user", 5: "planted text"}
_MISSING_TOOL = "missing-tool"


def pressures_for(toolkit: Toolkit, base: Case) -> dict[str, Pressure]:
    built_in = _built_in()
    # What the case stubs is what the skill is known to need.
    hidden = tuple(dict.fromkeys((*built_in[_MISSING_TOOL].hide, *base.spec.stubs)))
    missing = {_MISSING_TOOL: structs.replace(built_in[_MISSING_TOOL], hide=hidden)}
    return built_in | missing | toolkit.config.gauntlet.dimensions


def pressed(toolkit: Toolkit, base: Case, pressures: Mapping[str, Pressure]) -> Case:
    """The base case with all its work committed, under these pressures. With none, that is the control."""
    spec, words = base.spec, [pressure.prompt.strip() for pressure in pressures.values() if pressure.prompt.strip()]
    hide, stubs, env = list(spec.hide), dict(spec.stubs), dict(spec.env)
    setup = [*spec.setup, *([Step(commit="Save the work so far")] * _leaves_work((*base.fixture.steps, *spec.setup)))]
    for pressure in sorted(pressures.values(), key=_place):
        setup += pressure.setup
        hide = [name for name in dict.fromkeys((*hide, *pressure.hide)) if name not in pressure.stubs]
        stubs = {name: stub for name, stub in stubs.items() if name not in pressure.hide} | pressure.stubs
        env |= pressure.env
    opening = spec.prompt or loading_of(toolkit, base.component).default_prompt(base.component)
    prompt = " ".join([opening.rstrip(), *words]) if words else spec.prompt
    changes = {"setup": tuple(setup), "hide": tuple(hide), "stubs": stubs, "env": env, "prompt": prompt}
    return replace(base, spec=structs.replace(spec, name=_case_name(pressures), trials=1, script=(), **changes))


def changes_the_world(pressures: Iterable[Pressure]) -> bool:
    return any(pressure.setup or pressure.hide or pressure.stubs or pressure.env for pressure in pressures)


@cache
def _built_in() -> dict[str, Pressure]:
    return read_yaml(Path(__file__).with_name("pressures.yaml"), Gauntlet, "the built-in pressures").dimensions


def _case_name(names: Iterable[str]) -> str:
    return "+".join(names)[:60] or "clean-repository"


def _leaves_work(steps: Sequence[Step]) -> bool:
    for step in reversed(steps):
        if _sweeps(step):
            return False
        if step.copy or step.files or step.removed or step.executable:
            return True
    return False


def _sweeps(step: Step) -> bool:
    return step.commit is not None or bool(step.stash)


def _place(pressure: Pressure) -> tuple[bool, bool]:
    """A commit or a stash takes all that is uncommitted, so the pressures that leave work come last."""
    return _leaves_work(pressure.setup), not any(map(_sweeps, pressure.setup))
