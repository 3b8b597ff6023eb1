"""Fixtures: plain files, and the steps that make a repository of them."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from msgspec import field

from harness.errors import HarnessError
from harness.spec.misnamed import refuse_misnamed
from harness.spec.patterns import Hosts
from harness.spec.surroundings import Surroundings, require_inside
from harness.spec.yamlfile import KeyPath, Settings, error_at, read_yaml

FIXTURES_FOLDER = "fixtures-repos"
STEPS_FILE = "fixture.yaml"
STOCK = Path(__file__).with_name("stock")
MAX_FILES = 20_000
MAX_BYTES = 200_000_000
LITTER = frozenset({".DS_Store", "Thumbs.db", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"})


class Step(Settings, frozen=True):
    """Changes the tree, then acts on it. The keys apply in the order in which they are listed here."""

    switch: str | None = None
    """Goes to this branch first, and makes it if need be."""
    copy: str | None = None
    """Copies this folder of the fixture over the repository."""
    files: dict[str, str] = field(default_factory=dict)
    """Writes files, given as path and content. A path that starts with `~/` is in the run's home folder."""
    remove: str | tuple[str, ...] = ()
    """Removes a path, or a list of them."""
    executable: tuple[str, ...] = ()
    """Makes these files executable."""
    run: str | None = None
    """Runs a shell command in the sandbox. See cases.md#steps-that-run."""
    network: tuple[str, ...] = ()
    """The hosts that `run` may read from."""
    commit: str | None = None
    """Commits all changes, with this message."""
    stage: bool | tuple[str, ...] = False
    """Stages all changes (`true`), or a list of paths."""
    stash: bool | str = False
    """Stashes all changes, untracked files included. It is `true`, or a message."""
    branch: str | None = None
    """Makes this branch at the current commit, without going to it."""
    tag: str | None = None
    """Tags the current commit."""
    push: bool | str = False
    """Pushes the tags to origin, with the current branch (`true`) or the one named."""
    hooks: dict[str, str] = field(default_factory=dict)
    """Installs git hooks, given as name and script."""
    only: tuple[str, ...] = ()
    """The paths that `commit` or `stash` takes. By default it takes all that is uncommitted."""

    def __post_init__(self) -> None:
        staged = self.stage if isinstance(self.stage, tuple) else ()
        for path in (self.copy or ".", *self.files, *self.removed, *self.executable, *staged, *self.hooks, *self.only):
            require_inside(path)
        if any(PurePosixPath(path).parts in ((), ("~",)) for path in (*self.files, *self.removed)):
            raise ValueError("`files` and `remove` need the name of a file or folder")
        if any(path.startswith(("$TMPDIR/", "${TMPDIR}/", "$HOME/", "${HOME}/")) for path in self.files):
            raise ValueError("a path under `files` is in the repository, or starts with ~/. It takes no variable")
        if any((name or "").startswith("-") for name in (self.switch, self.branch, self.tag, str(self.push))):
            raise ValueError("the name of a branch or tag can't start with a hyphen")
        Hosts.require("network", self.network)
        if self.network and self.run is None:
            raise ValueError("a step's `network` is for its `run`. The hosts of the skill itself go in the case")

    @property
    def removed(self) -> tuple[str, ...]:
        return (self.remove,) if isinstance(self.remove, str) else self.remove


class FixtureFile(Surroundings, frozen=True):
    """How a fixture's repository is built and what surrounds it, in fixture.yaml."""

    steps: tuple[Step, ...] = (Step(copy=".", commit="Initial commit", push=True),)
    setup: tuple[Step, ...] = ()
    """Further steps, as in a case."""


@dataclass(frozen=True)
class Fixture:
    name: str
    folder: Path
    steps: tuple[Step, ...]
    files: tuple[Path, ...]
    surroundings: Surroundings = Surroundings()  # noqa: RUF009

    @property
    def is_stock(self) -> bool:
        return self.folder.parent == STOCK

    def require_copied_folders(self, steps: Sequence[Step], path: Path, label: str, keys: KeyPath) -> None:
        for index, step in enumerate(steps):
            if step.copy and not (self.folder / step.copy).is_dir():
                problem = f"the fixture `{self.name}` has no folder `{step.copy}`"
                raise error_at(path, label, (*keys, index, "copy"), problem)


def fixture_folders(root: Path) -> dict[str, Path]:
    """The toolkit's own fixtures replace stock ones of the same name."""
    parents = [parent for parent in (STOCK, root / FIXTURES_FOLDER) if parent.is_dir()]
    return {f.name: f for parent in parents for f in sorted(parent.iterdir()) if f.is_dir() and f.name not in LITTER}


def load_fixture(root: Path, folder: Path) -> Fixture:
    label = f"{FIXTURES_FOLDER}/{folder.name}"
    if folder.parent != STOCK and not folder.resolve().is_relative_to(root):
        raise HarnessError(f"{label} is a link out of the toolkit. Copy its files in.")
    files = tuple(_files(folder, folder, label))
    if len(files) > MAX_FILES or sum(file.lstat().st_size for file in files) > MAX_BYTES:
        raise HarnessError(f"{label} is past the limit of {MAX_FILES:,} files or {MAX_BYTES:,} bytes")
    refuse_misnamed(folder, STEPS_FILE, ("steps", "setup"), label=f"{label}/")
    path, label = folder / STEPS_FILE, f"{label}/{STEPS_FILE}"
    file = read_yaml(path, FixtureFile, label) if path in files else FixtureFile()
    surroundings = Surroundings(**{key: getattr(file, key) for key in Surroundings.__struct_fields__})
    fixture = Fixture(folder.name, folder, (*file.steps, *file.setup), files, surroundings)
    fixture.require_copied_folders(file.steps, path, label, ("steps",))
    fixture.require_copied_folders(file.setup, path, label, ("setup",))
    return fixture


def _files(folder: Path, top: Path, label: str) -> Iterator[Path]:
    """`label` is the folder's."""
    for entry in sorted(os.scandir(folder), key=lambda entry: os.path.normcase(entry.name)):
        path, name = folder / entry.name, f"{label}/{entry.name}"
        if entry.name.lower() == ".git":
            raise HarnessError(f"{name}: a fixture is plain files. Describe its history in {STEPS_FILE}.")
        if entry.name in LITTER:
            continue
        if entry.is_symlink():
            if path.readlink().is_absolute() or not (folder / path.readlink()).resolve().is_relative_to(top.resolve()):
                raise HarnessError(f"{name} links out of its fixture. Copy the file in.")
            yield path
        elif entry.is_dir():
            yield from _files(path, top, name)
        elif entry.is_file():
            yield path
