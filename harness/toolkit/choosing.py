"""The one component that a name means."""

from harness.errors import HarnessError
from harness.toolkit.model import Component, Toolkit


def select_one(toolkit: Toolkit, name: str) -> Component:
    first, *others = toolkit.select([name])
    if others:
        raise HarnessError(f"`{name}` could be {' or '.join(c.key for c in (first, *others))}. Give one of those.")
    return first
