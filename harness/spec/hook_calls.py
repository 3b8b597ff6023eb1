"""The calls that a hook case tries."""

from collections.abc import Iterator
from typing import NamedTuple

from harness.spec.cases import CaseSpec
from harness.spec.script import Action

ASKED = "The user would be asked first"
"""Starts the stored result of a call that was stopped for that."""
_NEED_A_READ = ("Write", "Edit", "NotebookEdit")


class Probe(NamedTuple):
    action: Action
    blocks: bool | None
    """Whether it must be blocked or must get through. None for a call that only prepares the next."""


def probes(spec: CaseSpec) -> Iterator[Probe]:
    """One for each turn, in order."""
    for blocks, actions in ((True, spec.blocks), (False, spec.allows)):
        for action in actions:
            path = action.input.get("file_path") or action.input.get("notebook_path")
            if path and action.tool in _NEED_A_READ:
                # Claude Code refuses to change a file that wasn't read, before any hook sees the call.
                yield Probe(Action(tool="Read", input={"file_path": path}), None)
            yield Probe(action, blocks)
