"""The settings of `harness check` in harness.yaml."""

from enum import StrEnum


class Profile(StrEnum):
    """Whose format the skills are held to."""

    CLAUDE_CODE = "claude-code"
    PORTABLE = "portable"


class Preset(StrEnum):
    """A further set of rules, for toolkits in one style."""

    STUDIO = "studio"
