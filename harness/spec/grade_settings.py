"""The `grade` section of harness.yaml."""

from typing import Annotated, Literal

from msgspec import Meta, field

from harness.spec.yamlfile import Settings

Script = Literal["latin", "cyrillic", "arabic", "devanagari", "hangul", "japanese", "han"]
Preset = Literal["general", "ywc"]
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
    preset: Preset | None = None

    @property
    def rules(self) -> Preset:
        """A house style fills in the rules of that preset, so it turns them on."""
        return self.preset or ("general" if self.style == Style() else "ywc")
