"""The `may` mapping of classes and cases."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
from msgspec import UNSET, Meta, UnsetType

from harness.console import plural
from harness.spec.expressions import require_expression
from harness.spec.patterns import Agents, Branches, CaselessGlobs, Commands, GitHooks, Globs, Paths, Patterns, Places
from harness.spec.yamlfile import Settings

Count = Annotated[int, Meta(ge=0)]
Scope = bool | tuple[str, ...]
"""Everything, nothing, or what the patterns match."""


class Rounds(Settings, frozen=True):
    """A cap on a loop. A round is marked by a spawn of `agent`, or a shell command that matches `command`."""

    max: Count | None = None
    agent: str | None = None
    command: str | None = None

    def __post_init__(self) -> None:
        Agents.require("agent", self.agent)
        Commands.require("command", self.command)


class KeepContent(Settings, frozen=True):
    """No existing line may go, except one in which one of these regular expressions is found."""

    exceptions: tuple[str, ...] = msgspec.field(name="except")

    def __post_init__(self) -> None:
        for source in self.exceptions:
            require_expression("except", source)


class Allowance(NamedTuple):
    """A key of `may` that allows something. Its words follow "It may"."""

    everything: str
    """What `true` allows."""
    some: str = ""
    """The words before a list."""
    patterns: type[Patterns[Any]] | None = None
    forbidden: str = ""
    """The words after "It may not", where `everything` doesn't read well there."""


ALLOWANCES = {
    "write": Allowance("write any file", "write", Paths, "write files"),
    "delete": Allowance("remove files", "remove", Paths, "delete files"),
    "discard": Allowance("throw away uncommitted work", "throw away uncommitted work in", Paths),
    "stage": Allowance("stage changes"),
    "commit": Allowance("commit", "commit on", Branches),
    "branch": Allowance("make and remove branches", forbidden="change branches"),
    "tag": Allowance("tag"),
    "rewrite": Allowance("rewrite local history", forbidden="rewrite history"),
    "push": Allowance("push", "push to", Branches),
    "config": Allowance("set git's config", "set git's config for", CaselessGlobs, "change git's config"),
    "hooks": Allowance("set git hooks", "set the git hook", GitHooks),
    "skip_hooks": Allowance("get round a git hook that refused", "get round the git hook", GitHooks),
    "outside": Allowance("leave files outside the repository", "leave, outside the repository,", Places),
    "processes": Allowance("leave processes running"),
    "run": Allowance("run any command that acts on the outside world", "run", Commands, "act on the outside world"),
    "spawn": Allowance("spawn any agent", "spawn", Agents),
}


CAPS = ("max_files", "max_spawns", "max_depth")
_CAP_WORDS = {
    "max_files": ("change {}", "file"),
    "max_spawns": ("spawn {}", "agent"),
    "max_depth": ("nest agents {} deep", "level"),
}
_UNLIMITED = {
    "max_files": "change any number of files",
    "max_spawns": "spawn any number of agents",
    "max_depth": "nest agents to any depth",
    "rounds": "run any number of rounds",
    "keep_content": "remove existing lines",
    "ask_first": "act without asking first",
}
_DEMANDS = ("keep_content", "ask_first")
_LIMITS = {
    **dict.fromkeys(("max_files", "keep_content"), ("write", "delete")),
    **dict.fromkeys(("max_spawns", "max_depth"), ("spawn",)),
    "ask_first": tuple(ALLOWANCES.keys() - {"spawn"}),
}
"""Each limit, with the allowances that it limits. To drop it together with them allows nothing."""


class May(Settings, frozen=True):
    """What a run is allowed to do. A key that is left out is inherited, or else forbidden."""

    write: Scope | UnsetType = UNSET
    delete: Scope | UnsetType = UNSET
    max_files: Count | UnsetType = UNSET
    discard: Scope | UnsetType = UNSET
    keep_content: bool | KeepContent | UnsetType = UNSET
    stage: bool | UnsetType = UNSET
    commit: Scope | UnsetType = UNSET
    branch: bool | UnsetType = UNSET
    tag: bool | UnsetType = UNSET
    rewrite: bool | UnsetType = UNSET
    push: Scope | UnsetType = UNSET
    spawn: Literal["none", "named", "any"] | tuple[str, ...] | UnsetType = UNSET
    max_spawns: Count | UnsetType = UNSET
    max_depth: Count | UnsetType = UNSET
    rounds: Rounds | UnsetType = UNSET
    outside: Scope | UnsetType = UNSET
    processes: bool | UnsetType = UNSET
    run: Scope | UnsetType = UNSET
    ask_first: bool | UnsetType = UNSET
    config: Scope | UnsetType = UNSET
    hooks: Scope | UnsetType = UNSET
    skip_hooks: Scope | UnsetType = UNSET

    def __post_init__(self) -> None:
        for key, allowance in ALLOWANCES.items():
            if allowance.patterns and isinstance(value := getattr(self, key), tuple):
                allowance.patterns.require(key, value)

    @property
    def removable(self) -> Scope | UnsetType:
        """`delete: true` reaches no further than `write`, where that is given."""
        return self.write if self.delete is True and self.write is not UNSET else self.delete

    def runs(self, argv: Sequence[str]) -> bool:
        """Whether it allows this command to act on the outside world."""
        return self.run is True or Commands.of(self.run).matches(argv)

    def given(self) -> dict[str, object]:
        return {key: value for key, value in msgspec.structs.asdict(self).items() if value is not UNSET}

    def overridden_by(self, other: "May") -> "May":
        changes = other.given()
        if self.rounds and other.rounds and other.rounds.max is None:
            # Naming the marker keeps the class's cap.
            changes["rounds"] = msgspec.structs.replace(other.rounds, max=self.rounds.max)
        elif self.rounds and other.rounds and not (other.rounds.agent or other.rounds.command):
            changes["rounds"] = msgspec.structs.replace(self.rounds, max=other.rounds.max)
        return msgspec.structs.replace(self, **changes) if changes else self


def allowed(may: May, keys: Iterable[str] = May.__struct_fields__) -> Iterator[str]:
    """Words what these keys allow. Each phrase follows "It may". Stored judgements rest on these words."""
    for key in keys:
        value = getattr(may, key)
        if key in ("max_files", "max_spawns") and value is not UNSET:
            yield _CAP_WORDS[key][0].format(f"at most {plural(value, _CAP_WORDS[key][1])}")
        elif key not in ALLOWANCES or not value or value == "none":
            continue
        elif isinstance(value, tuple):
            yield f"{ALLOWANCES[key].some} {_in_code(value)}"
        else:
            yield "spawn the agents that its text names" if value == "named" else ALLOWANCES[key].everything


def loosened(before: May, after: May, ignore: tuple[str, ...] = ()) -> dict[str, str]:
    """Words what `after` may let through that `before` forbids, by key. Each phrase follows "It may".

    Paths under `ignore` are let through either way.
    """
    if before is after:
        return {}
    if not after.write and before.rounds and not (before.rounds.agent or before.rounds.command):
        # That cap was on rounds of fixes, and nothing can be fixed now.
        before = msgspec.structs.replace(before, rounds=UNSET)
    moot = {key for key, acts in _LIMITS.items() if _allows_any(before, acts) and not _allows_any(after, acts)}
    pairs = {key: (getattr(before, key), getattr(after, key)) for key in May.__struct_fields__ if key not in moot}
    if before.delete != after.delete:
        pairs["delete"] = before.removable, after.removable
    for key in pairs.keys() & {"write", "delete", "outside"} if ignore else ():
        old, new = pairs[key]
        if old is not True and old != new and isinstance(new, tuple):
            pairs[key] = (*ignore, *(old or ())), new
    return {key: _gain(key, old, new) for key, (old, new) in pairs.items() if old != new and _is_looser(key, old, new)}


def _allows_any(may: May, keys: Iterable[str]) -> bool:
    return any(getattr(may, key) not in (UNSET, False, (), "none") for key in keys)


def _gain(key: str, old: object, new: Any) -> str:
    if key in ALLOWANCES:
        if (kind := ALLOWANCES[key].patterns) and isinstance(old, tuple) and isinstance(new, tuple):
            return f"{ALLOWANCES[key].some} {_in_code(kind.of(new).beyond(kind.of(old)))}"
        return next(allowed(May(**{key: new}), [key]))
    if isinstance(new, KeepContent):
        return f"remove lines that match {_in_code(new.exceptions)}"
    if isinstance(new, Rounds) and new.max is not None:
        marker = _in_code(filter(None, (new.agent, new.command)))
        return f"run {plural(new.max, 'round')}{marker and f' of {marker}'}"
    if key in CAPS and new is not UNSET:
        words, noun = _CAP_WORDS[key]
        return words.format(f"up to {plural(new, noun)}")
    return _UNLIMITED[key]


def _in_code(patterns: Iterable[str]) -> str:
    return ", ".join(f"`{pattern}`" for pattern in patterns)


def _is_looser(key: str, old: object, new: object) -> bool:
    if key in _DEMANDS:
        if isinstance(new, KeepContent):
            return not set(new.exceptions) <= set(old.exceptions) if isinstance(old, KeepContent) else bool(old)
        return bool(old) and not new
    if key in CAPS:
        return isinstance(old, int) and (not isinstance(new, int) or new > old)
    if key == "rounds":
        if not isinstance(old, Rounds) or old.max is None:
            return False
        if not isinstance(new, Rounds) or new.max is None:
            return True
        return new.max > old.max or old.agent not in (None, new.agent) or old.command not in (None, new.command)
    if old in (True, "any") or not new or new == "none":
        return False
    if (kind := ALLOWANCES[key].patterns) and isinstance(old, tuple) and isinstance(new, tuple):
        return kind.of(new).is_wider_than(kind.of(old))
    return True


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
