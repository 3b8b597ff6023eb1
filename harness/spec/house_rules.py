"""The `house_rules` of harness.yaml: what one toolkit asks of its own files."""

from typing import Any, Literal

from msgspec import field

from harness.spec.expressions import expression, require_expression
from harness.spec.patterns import CaselessGlobs, Globs, Paths
from harness.spec.yamlfile import Settings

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
