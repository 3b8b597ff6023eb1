"""An eval of another tool, in our terms."""

from dataclasses import dataclass, field
from typing import Any


@dataclass
class Eval:
    """Paths are relative to the toolkit's root."""

    source: str
    name: str
    prompt: str = ""
    skill: str | None = None
    """The name or key of the skill that it tests, if it says."""
    settings: dict[str, object] = field(default_factory=dict)
    """Further keys of its case."""
    base: str = "."
    files: list[str] = field(default_factory=list)
    """Files and folders under `base`."""
    graders: list[dict[str, Any]] = field(default_factory=list)
    """In the form of `claude plugin eval`."""
    promises: list[dict[str, Any]] = field(default_factory=list)
    triggers: bool | None = None
    left_out: list[str] = field(default_factory=list)
    unusable: str | None = None
    """Why it can't become a case."""
