"""The settings of harness.yaml."""

import os
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, field
from msgspec.structs import replace

from harness.errors import HarnessError
from harness.spec.allowances import May
from harness.spec.expressions import expression, require_expression
from harness.spec.misnamed import refuse_misnamed
from harness.spec.models import require_models
from harness.spec.patterns import CaselessGlobs, Globs, Paths, Places
from harness.spec.pressures import Gauntlet
from harness.spec.promises import Promises
from harness.spec.yamlfile import Misfit, Settings, error_at, read_yaml
from harness.storage import require_within

RUNTIME_NOTES = ("~/.claude/plans/", "~/.claude/projects/", "~/.claude/plugins/data/", "~/.claude/agent-memory/")
"""Where Claude Code itself tells the model to write."""
DEFAULT_IGNORE = (
    *RUNTIME_NOTES,
    *("__pycache__/", ".pytest_cache/", ".mypy_cache/", ".ruff_cache/", ".hypothesis/", "**/node_modules/.cache/"),
    *("~/.cache/", "~/.npm/", "~/Library/Caches/", "~/.local/state/gh/", "~/.config/go/telemetry/"),
    *("~/.rustup/settings.toml", "~/.cargo/registry/", "~/.cargo/.*-cache*", "~/go/pkg/", "~/.m2/repository/"),
    *("$TMPDIR/pytest-of-*/", "$TMPDIR/node-compile-cache/", "$TMPDIR/hsperfdata_*/", "$TMPDIR/uv-*.lock"),
    *("$TMPDIR/v8-compile-cache-*/", "$TMPDIR/jest_*/", "$TMPDIR/tsx-*/", "~/.config/configstore/update-notifier-*"),
    *("~/.gradle/caches/", "~/.bun/install/cache/", "~/.local/share/pnpm/store/", "~/.wget-hsts", "~/.lesshst"),
    "$TMPDIR/gh-cli-cache/",
)


class Profile(StrEnum):
    """Whose format the skills are held to."""

    CLAUDE_CODE = "claude-code"
    PORTABLE = "portable"


class Preset(StrEnum):
    """A further set of rules, for toolkits in one style."""

    STUDIO = "studio"


SandboxName = Literal["auto", "bubblewrap", "container", "none"]
"""Only a flag or an argument gives it. If a toolkit's file could, it could choose none."""
Script = Literal["latin", "cyrillic", "arabic", "devanagari", "hangul", "japanese", "han"]
ScoringPreset = Literal["general", "ywc"]
Price = Annotated[float, Meta(gt=0)]


class Style(Settings, frozen=True):
    """A toolkit's house style. A rule whose setting is absent isn't counted."""

    name_prefix: str = ""
    description_prefix: str = ""
    description_scripts: tuple[Script, ...] = ()
    opening: str = ""
    tables: dict[str, Annotated[int, Meta(ge=1)]] = field(default_factory=dict)
    readmes: tuple[str, ...] = ()
    status_markers: tuple[str, ...] = ()
    opus_roles: tuple[str, ...] = ("architect", "root-cause", "critic")
    haiku_roles: tuple[str, ...] = ("doc-writer", "documentation", "formatting", "mechanical", "enumeration")


class Ceiling(Settings, frozen=True):
    """US dollars for a million tokens. The API reports no cost, so spending is counted at these rates."""

    input: Price = 5.0
    output: Price = 25.0


class Grade(Settings, frozen=True):
    """How `audit`, `judge` and `score` read a toolkit."""

    specs: str | None = None
    triggers: tuple[str, ...] = ()
    model: str = "sonnet"
    ceiling: Ceiling = field(default_factory=Ceiling)
    style: Style = field(default_factory=Style)
    preset: ScoringPreset | None = None

    @property
    def rules(self) -> ScoringPreset:
        """A house style fills in the rules of that preset, so it turns them on."""
        return self.preset or ("general" if self.style == Style() else "ywc")


Kind = Literal["skill", "agent", "command"]
Texts = str | tuple[str, ...]


def each(value: Texts) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else value


class Condition(Settings, frozen=True):
    """All of the keys must hold. In a list, any one value will do."""

    name: Texts = ()
    path: Texts = ()
    classes: Texts = field(name="class", default=())
    frontmatter: dict[str, Texts | bool | int] = field(default_factory=dict)
    mentions: Texts = ()
    matches: Texts = ()
    spawns: bool | None = None
    names_program: bool | tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        Globs.require("name", self.name)
        Paths.require("path", self.path)
        Globs.require("class", self.classes)
        for key in self.frontmatter:
            CaselessGlobs.require("frontmatter", self.values_of(key))
        for source in each(self.matches):
            require_expression("matches", source)

    def values_of(self, key: str) -> tuple[str, ...]:
        """The patterns for this key of the frontmatter."""
        wanted = self.frontmatter.get(key, ())
        return wanted if isinstance(wanted, tuple) else (str(wanted),)


class HouseRule(Settings, frozen=True):
    """What is asked of each skill, agent or command that `when` and `unless` select."""

    kinds: Kind | tuple[Kind, ...] = field(name="for", default="skill")
    when: Condition | None = None
    unless: Condition | None = None
    required_keys: Texts = ()
    schema: str | dict[str, Any] | None = None
    must_mention: Texts = ()
    must_match: Texts = ()
    must_have_heading: Texts = ()
    must_not_match: Texts = ()
    listed_in: Texts = ()
    entry: str | None = None
    severity: Literal["error", "warning", "notice"] | None = None
    help: str | None = None

    def __post_init__(self) -> None:
        if not (self.asks_of_frontmatter or self.asks_of_text or self.listed_in):
            raise ValueError(
                "a house rule needs one of required_keys, schema, must_mention, must_match, must_have_heading,"
                " must_not_match and listed_in"
            )
        for key in ("must_match", "must_not_match", "entry"):
            for source in each(getattr(self, key) or ()):
                require_expression(key, source)
        if self.entry is not None and (not self.listed_in or expression(self.entry).groups != 1):
            raise ValueError("`entry` goes with `listed_in`, and needs exactly one group, for the name")

    @property
    def asks_of_frontmatter(self) -> bool:
        return bool(self.required_keys or self.schema)

    @property
    def asks_of_text(self) -> bool:
        return bool(self.must_mention or self.must_match or self.must_have_heading or self.must_not_match)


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
    models: tuple[str, ...] = ()
    """Several models in place of `model`, for trials by each. See recording.md#several-models."""
    run_budget: Annotated[float, Meta(gt=0)] = 1.0
    """The most US dollars for each run. See recording.md#model-and-cost."""
    load: Literal["auto", "plugin", "project", "linked"] = "auto"
    """Whether the toolkit is loaded as a `plugin` or a `project`, or is `linked`. See recording.md."""
    install: dict[str, str] = field(default_factory=dict)
    """Toolkit files to copy into each run, as destination and source. A `~/` is the run's home folder."""
    bind: tuple[str, ...] = ()
    """Further paths of this machine that a run may read. See recording.md#sandboxes."""
    image: Annotated[str, Meta(pattern=r"^[A-Za-z0-9][\w.:/@-]*$")] = "debian:13-slim"
    """The base of the container's image. See recording.md#sandboxes."""
    engine: Literal["podman", "docker"] | None = None
    """`podman` or `docker`. By default, it is the first that answers."""
    trace: bool = True
    """Whether to trace programs. A debugger or a leak checker can't work in a program that is traced."""

    def __post_init__(self) -> None:
        require_models(self.model, self.models)


class Config(Settings, frozen=True, kw_only=True):
    """The settings of a toolkit, in harness.yaml."""

    classes: dict[str, ClassDefinition] = field(default_factory=dict)
    """Classes of your own, by name. See contracts.md#classes."""
    assign: dict[str, str] = field(default_factory=dict)
    """The classes of skills that declare none, by name or by pattern. See contracts.md#classes."""
    discover: Discover = Discover()
    """Paths to `include` or `exclude` when the toolkit is searched. See checking.md#what-is-read."""
    profile: Profile = Profile.CLAUDE_CODE
    """With `portable`, skills are also held to the open Agent Skills spec. See checking.md."""
    preset: Preset | None = None
    """A further set of rules for `check`. See checking.md."""
    rules: dict[str, Literal["error", "warning", "notice", "off"]] = field(default_factory=dict)
    """The severity of a rule, or `off`. See checking.md."""
    house_rules: dict[str, HouseRule] = field(default_factory=dict)
    """Rules of your own for `check`. See checking.md#house-rules."""
    baseline: str | None = None
    """The file of findings that are accepted for now. See checking.md."""
    citations: dict[str, str] = field(default_factory=dict)
    """The file that a § citation means, by its prefix. See checking.md#references."""
    ignore: tuple[str, ...] = ()
    """Paths that any run may change, such as the logs of hooks. See contracts.md#ignored-paths."""
    programs: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """Further programs and verbs that act on the outside world. See contracts.md#programs."""
    accept_scripted: bool = False
    """Whether a snapshot that a script made can pass. See cases.md#scripts."""
    gate_judged: bool = True
    """Whether a `judged` promise needs a model's PASS for its case to pass. See contracts.md#passes-and-judged."""
    max_age_days: Annotated[int, Meta(ge=1)] | None = None
    """The age at which a snapshot is stale. See recording.md#freshness."""
    exempt: tuple[str, ...] = ()
    """Skills that needn't be recorded yet. See guide.md."""
    exempt_file: str | None = None
    """A file with a YAML list of further names for `exempt`."""
    fixtures: dict[str, str] = field(default_factory=dict)
    """By skill, the fixture of its default case and of a new one, in place of `dirty`."""
    record: Record = field(default_factory=Record)
    """How runs are set up. See config.md#record."""
    gauntlet: Gauntlet = field(default_factory=Gauntlet)
    """Pressures of your own. See gauntlet.md."""
    grade: Grade = field(default_factory=Grade)
    """The judge's model, and the house style for scores. See grading.md."""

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
