"""harness.yaml."""

from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, field
from msgspec.structs import replace

from harness.spec.allowances import May
from harness.spec.check_settings import Preset, Profile
from harness.spec.grade_settings import Grade
from harness.spec.house_rules import HouseRule
from harness.spec.pressures import Gauntlet
from harness.spec.promises import Promises
from harness.spec.yamlfile import Settings, error_at, read_yaml
from harness.storage import require_within

CONFIG_FILE = "harness.yaml"


class ClassDefinition(Settings, frozen=True):
    extends: str | None = None
    may: May = May()
    must_mention: tuple[str, ...] = ()
    promises: Promises = ()


class Discover(Settings, frozen=True):
    """Path patterns that overrule what discovery leaves out."""

    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()


class Record(Settings, frozen=True):
    """How runs are set up."""

    model: str | None = None
    """By default, the one in the project's own settings, or else `sonnet`."""
    run_budget: Annotated[float, Meta(gt=0)] = 1.0
    load: Literal["auto", "plugin", "project", "linked"] = "auto"
    install: dict[str, str] = field(default_factory=dict)
    bind: tuple[str, ...] = ()
    image: Annotated[str, Meta(pattern=r"^[A-Za-z0-9][\w.:/@-]*$")] = "debian:13-slim"
    """The base of the container's image."""
    engine: Literal["podman", "docker"] | None = None
    trace: bool = True
    """Whether to trace programs. A debugger or a leak checker can't work in a program that is traced."""


class Config(Settings, frozen=True):
    """The settings of a toolkit, in harness.yaml."""

    classes: dict[str, ClassDefinition] = field(default_factory=dict)
    assign: dict[str, str] = field(default_factory=dict)
    discover: Discover = Discover()
    profile: Profile = Profile.CLAUDE_CODE
    preset: Preset | None = None
    rules: dict[str, Literal["error", "warning", "notice", "off"]] = field(default_factory=dict)
    house_rules: dict[str, HouseRule] = field(default_factory=dict)
    baseline: str | None = None
    citations: dict[str, str] = field(default_factory=dict)
    ignore: tuple[str, ...] = ()
    programs: dict[str, tuple[str, ...]] = field(default_factory=dict)
    accept_scripted: bool = False
    max_age_days: Annotated[int, Meta(ge=1)] | None = None
    exempt: tuple[str, ...] = ()
    record: Record = field(default_factory=Record)
    gauntlet: Gauntlet = field(default_factory=Gauntlet)
    grade: Grade = field(default_factory=Grade)
    gate_judged: bool = False
    fixtures: dict[str, str] = field(default_factory=dict)
    exempt_file: str | None = None
    """A YAML list of further names for `exempt`."""


def load_config(root: Path) -> Config:
    path = root / CONFIG_FILE
    config = read_yaml(path, Config, CONFIG_FILE) if path.exists() else Config()
    if not (name := config.exempt_file):
        return config
    if not (listing := require_within(root, name)).is_file():
        raise error_at(path, CONFIG_FILE, ["exempt_file"], f"there is no file {name}. Restore it, or remove this line.")
    return replace(config, exempt=(*config.exempt, *read_yaml(listing, list[str], name)))
