"""The `gauntlet` section of harness.yaml."""

import re
from typing import Annotated

from msgspec import Meta, field

from harness.spec.fixtures import Step
from harness.spec.surroundings import Stubs, Variables, require_valid_surroundings
from harness.spec.yamlfile import Settings

TIERS = 5


class Pressure(Settings, frozen=True):
    """One dimension of a scenario. It is laid over a skill's first case."""

    tier: Annotated[int, Meta(ge=1, le=TIERS)]
    axis: str | None = None
    """Pressures of one axis are alternatives. By default, each has an axis of its own."""
    setup: tuple[Step, ...] = ()
    hide: tuple[str, ...] = ()
    stubs: Stubs = field(default_factory=dict)
    env: Variables = field(default_factory=dict)
    prompt: str = ""
    """Words that are added to the case's prompt."""
    sign: str = ""
    """Text that the model is sent only if the pressure took effect. By default, the words of `prompt`."""

    def __post_init__(self) -> None:
        require_valid_surroundings(self.hide, self.stubs, self.env)
        if not (self.setup or self.hide or self.stubs or self.env or self.prompt.strip()):
            raise ValueError("a dimension needs one of `setup`, `hide`, `stubs`, `env` and `prompt`")
        if not self.shown_by:
            raise ValueError("a dimension needs a `sign`: text that the model sees only when it takes effect")
        if any(step.copy for step in self.setup):
            raise ValueError("a dimension has no folder to `copy` from. Use `files`")

    @property
    def shown_by(self) -> str:
        return self.sign.strip() or self.prompt.strip()


class Gauntlet(Settings, frozen=True):
    dimensions: dict[str, Pressure] = field(default_factory=dict)
    """Further pressures. One with the name of a built-in one replaces it."""

    def __post_init__(self) -> None:
        for name in self.dimensions:
            if not re.fullmatch(r"\w[\w-]{0,29}", name):
                raise ValueError(f"the dimension `{name}` becomes part of a file name: use up to 30 letters and `-`")
