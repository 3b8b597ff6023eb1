"""The `allows` of a reply, which lists acts and paths."""

from functools import cache
from typing import NamedTuple

from harness.spec.patterns import Globs, Paths

ACTS = ("write", "branch", "commit", "tag", "push", "run")


class Allows(NamedTuple):
    acts: Globs
    paths: Paths
    """What may be written."""

    def beyond(self, other: "Allows") -> list[str]:
        return [*self.acts.beyond(other.acts), *self.paths.beyond(other.paths)]


def implied_by(act: str) -> tuple[str, ...]:
    """Leave for an act is leave for those before it, but a branch needs no write."""
    return (act,) if act == "branch" else ACTS[: ACTS.index(act) + 1]


def paths_among(written: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(entry for entry in written if entry.removeprefix("!") not in ACTS)


@cache
def allows_of(written: tuple[str, ...]) -> Allows:
    """Where paths are listed, an act brings no other writes with it."""
    has_paths = bool(Paths.of(paths_among(written)).included)
    acts: list[str] = []
    paths: list[str] = []
    for entry in written:
        if entry.removeprefix("!") == "write":
            paths.append(entry.replace("write", "*"))
        elif entry in ACTS:
            acts += (act for act in implied_by(entry) if act != "write")
            paths += ["*"] if "write" in implied_by(entry) and not has_paths else []
        else:
            (acts if entry.removeprefix("!") in ACTS else paths).append(entry)
    return Allows(Globs(acts), Paths(paths))
