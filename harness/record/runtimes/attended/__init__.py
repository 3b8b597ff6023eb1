"""Watches a person's own Claude Code through one run.

It stays outside the sandbox, signs in by itself, and talks to its model directly. Its shells and hooks are relayed
into the sandbox, our hooks hold it still around each call, and the conversation is read from its transcript.
"""

from dataclasses import dataclass
from pathlib import Path

from harness.spec.cases import CaseSpec
from harness.world.layout import Layout


@dataclass(frozen=True)
class Setup:
    """Where a person attends a run. The world has the same paths inside the sandbox as outside."""

    claude: Path
    config: Path
    """The config folder of that Claude Code."""
    world: Layout
    gateway: Path
    isolates: bool
    spec: CaseSpec
    named: frozenset[str] = frozenset()
    """The programs that promises name. With no sandbox, shims stand in front of them."""
    terminal: int | None = None
    """By default, our own."""
