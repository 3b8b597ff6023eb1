"""The programs and variables that a run is given."""

import re
from collections.abc import Collection, Iterable
from typing import Annotated

from msgspec import Meta

from harness.spec.yamlfile import Settings

Variables = dict[str, str | int | float | bool]
_RESERVED_VARIABLE = re.compile(r"ANTHROPIC_.*|CLAUDE_CONFIG_DIR|GIT_TRACE2.*|GIT_CONFIG_SYSTEM|HOME|PATH|TMPDIR")


class Stub(Settings, frozen=True):
    """How a stubbed program answers every call."""

    stdout: str = ""
    stderr: str = ""
    exit: Annotated[int, Meta(ge=0, le=255)] = 0


def require_valid_surroundings(hidden: Collection[str], stubbed: Collection[str], variables: Iterable[str]) -> None:
    for program in (*hidden, *stubbed):
        if not re.fullmatch(r"\w[\w.+-]*", program):
            raise ValueError(f"`{program}` is not the name of a program")
    if both := set(hidden) & set(stubbed):
        raise ValueError(f"`{min(both)}` is both hidden and stubbed")
    for variable in variables:
        if _RESERVED_VARIABLE.fullmatch(variable) or not variable.isidentifier():
            raise ValueError(f"`env` can't set `{variable}`")
