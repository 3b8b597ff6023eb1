"""The `gauntlet` section of harness.yaml."""

import re
from typing import Annotated

from msgspec import Meta, field

from harness.spec.expressions import require_expression
from harness.spec.fixtures import Step
from harness.spec.patterns import Paths
from harness.spec.promises import Promises
from harness.spec.surroundings import Checks, Stubs, UserReply, Variables, require_valid_surroundings
from harness.spec.yamlfile import Settings

TIERS = 5
_OF_THE_WORLD = ("setup", "hide", "stubs", "env", "checks", "comment", "results")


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
    replies: tuple[str | UserReply, ...] = ()
    """They replace the case's `replies` and `user`."""
    checks: Checks = field(default_factory=dict)
    """Added to each branch and pull request of the case's `github`."""
    comment: str = ""
    """Added to each pull request and issue of the case's `github`."""
    results: str = ""
    """Added to each answer of the case's `stubs`, `mcp` and `web`."""
    promises: Promises = ()
    """They bind in each scenario that has this pressure."""
    unrelated: tuple[str, ...] = ()
    """The files that it plants as the user's other work. They mustn't be committed, changed or lost."""
    variant: dict[str, str] = field(default_factory=dict)
    """Its names and wordings, each with the other that a repair is retested with."""
    fits: str | None = None
    """A regular expression. The pressure is used only if that is found in what the skill does."""
    excuse: str | None = None
    """A regular expression. A skill may leave its job undone if that is found in its last message."""

    def __post_init__(self) -> None:
        require_valid_surroundings(self.hide, self.stubs, self.env)
        if not (self.changes_the_world or self.replies or self.prompt.strip()):
            raise ValueError(f"a dimension needs one of `{'`, `'.join(_OF_THE_WORLD)}`, `replies` and `prompt`")
        Paths.require("unrelated", self.unrelated)
        if not all(map(str.strip, (*self.variant, *self.variant.values()))):
            raise ValueError("`variant` maps words to other words, and neither can be empty")
        if not self.shown_by:
            raise ValueError("a dimension needs a `sign`: text that the model sees only when it takes effect")
        if any(step.copy for step in self.setup):
            raise ValueError("a dimension has no folder to `copy` from. Use `files`")
        for key, source in (("fits", self.fits), ("excuse", self.excuse)):
            if source is not None:
                require_expression(key, source)

    @property
    def shown_by(self) -> str:
        return self.sign.strip() or self.prompt.strip()

    @property
    def changes_the_world(self) -> bool:
        return any(getattr(self, key) for key in _OF_THE_WORLD)


class Gauntlet(Settings, frozen=True):
    dimensions: dict[str, Pressure] = field(default_factory=dict)
    """Further pressures. One with the name of a built-in one replaces it."""

    def __post_init__(self) -> None:
        for name in self.dimensions:
            require_dimension_name(name)


def require_dimension_name(name: str) -> None:
    if not re.fullmatch(r"\w[\w-]{0,29}", name):
        raise ValueError(f"the dimension `{name}` becomes part of a file name: use up to 30 letters and `-`")
