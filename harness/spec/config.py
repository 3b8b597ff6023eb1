"""harness.yaml."""

import os
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, field
from msgspec.structs import replace

from harness.errors import HarnessError
from harness.spec.allowances import May
from harness.spec.check_settings import Preset, Profile
from harness.spec.grade_settings import Grade
from harness.spec.house_rules import HouseRule
from harness.spec.misnamed import refuse_misnamed
from harness.spec.patterns import Globs, Paths, Places
from harness.spec.pressures import Gauntlet
from harness.spec.promises import Promises
from harness.spec.yamlfile import Misfit, Settings, error_at, read_yaml
from harness.storage import require_within

CONFIG_FILE = "harness.yaml"
_LIKELY_FOLDERS = (".claude", ".claude-plugin", ".config", ".github", "config", "skills")


class ClassDefinition(Settings, frozen=True):
    extends: str | None = None
    may: May = May()
    must_mention: tuple[str, ...] = ()
    promises: Promises = ()


class Discover(Settings, frozen=True):
    """Path patterns that overrule what discovery leaves out."""

    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        Paths.require("include", self.include)
        Paths.require("exclude", self.exclude)


class Record(Settings, frozen=True):
    """How runs are set up."""

    model: str | None = None
    """The model. By default, it is the one in the project's own settings, or else `sonnet`."""
    run_budget: Annotated[float, Meta(gt=0)] = 1.0
    """The most US dollars for each run. See recording.md#model-and-cost."""
    load: Literal["auto", "plugin", "project", "linked"] = "auto"
    """Whether the toolkit is loaded as a `plugin` or a `project`, or is `linked`. See recording.md."""
    install: dict[str, str] = field(default_factory=dict)
    """Toolkit files to copy into each run, as destination and source. A `~/` is the run's home folder."""
    bind: tuple[str, ...] = ()
    """Further paths of this machine that a run may read. See sandboxes.md."""
    image: Annotated[str, Meta(pattern=r"^[A-Za-z0-9][\w.:/@-]*$")] = "debian:13-slim"
    """The base of the container's image. See sandboxes.md."""
    engine: Literal["podman", "docker"] | None = None
    """`podman` or `docker`. By default, it is the first that answers."""
    trace: bool = True
    """Whether to trace programs. A debugger or a leak checker can't work in a program that is traced."""


class Config(Settings, frozen=True):
    """The settings of a toolkit, in harness.yaml."""

    classes: dict[str, ClassDefinition] = field(default_factory=dict)
    """Classes of your own, by name. See contracts.md#classes."""
    assign: dict[str, str] = field(default_factory=dict)
    """The classes of skills that declare none, by name or by pattern. See contracts.md#classes."""
    discover: Discover = Discover()
    """Paths to `include` or `exclude` when the toolkit is searched. See discovery.md."""
    profile: Profile = Profile.CLAUDE_CODE
    """With `portable`, skills are also held to the open Agent Skills spec. See checking.md."""
    preset: Preset | None = None
    """A further set of rules for `check`. See checking.md."""
    rules: dict[str, Literal["error", "warning", "notice", "off"]] = field(default_factory=dict)
    """The severity of a rule, or `off`. See checking.md."""
    house_rules: dict[str, HouseRule] = field(default_factory=dict)
    """Rules of your own for `check`. See house-rules.md."""
    baseline: str | None = None
    """The file of findings that are accepted for now. See checking.md."""
    citations: dict[str, str] = field(default_factory=dict)
    """The file that a § citation means, by its prefix. See references.md."""
    ignore: tuple[str, ...] = ()
    """Paths that any run may change, such as the logs of hooks. See contracts.md#ignored-paths."""
    programs: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """Further programs and verbs that act on the outside world. See contracts.md#programs."""
    accept_scripted: bool = False
    """Whether a snapshot that a script made can pass. See cases.md#scripts."""
    max_age_days: Annotated[int, Meta(ge=1)] | None = None
    """The age at which a snapshot is stale. See snapshots.md#freshness."""
    exempt: tuple[str, ...] = ()
    """Skills that needn't be recorded yet. See adopting.md."""
    record: Record = field(default_factory=Record)
    """How runs are set up. See config.md#record."""
    gauntlet: Gauntlet = field(default_factory=Gauntlet)
    """Pressures of your own. See gauntlet.md."""
    grade: Grade = field(default_factory=Grade)
    """The judge's model, and the house style for scores. See scoring.md."""
    gate_judged: bool = True
    """Whether a `judged` promise needs a model's PASS for its case to pass. See promises.md#passes-and-judged."""
    fixtures: dict[str, str] = field(default_factory=dict)
    """By skill, the fixture of its default case and of a new one, in place of `dirty`."""
    exempt_file: str | None = None
    """A file with a YAML list of further names for `exempt`."""

    def __post_init__(self) -> None:
        Places.require("ignore", self.ignore, adds_to_another=True)
        Globs.require("exempt", self.exempt, adds_to_another=bool(self.exempt_file))
        for verbs in self.programs.values():
            Globs.require("programs", verbs)
        for pattern in self.assign:
            if pattern.startswith("!"):
                problem = f"`{pattern}` under `assign` can never match. The last match wins"
                raise Misfit("assign", f"{problem}, so give `{pattern[1:]}` its own class further down.")
            (Paths if "/" in pattern else Globs).require("assign", pattern)


def load_config(root: Path) -> Config:
    refuse_misnamed(root, CONFIG_FILE, Config.__struct_fields__, also=_LIKELY_FOLDERS)
    path = root / CONFIG_FILE
    config = read_yaml(path, Config, CONFIG_FILE) if os.path.lexists(path) else Config()
    if not (name := config.exempt_file):
        return config
    if not (listing := require_within(root, name)).is_file():
        raise error_at(path, CONFIG_FILE, ["exempt_file"], f"there is no file {name}. Restore it, or remove this line.")
    try:
        # The file comes first, so that harness.yaml can make exceptions to it.
        return replace(config, exempt=(*read_yaml(listing, list[str], name), *config.exempt))
    except Misfit as error:
        raise HarnessError(f"{name}: {error}") from error
