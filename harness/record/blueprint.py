"""Builds a case's world once, to be copied for each run. Steps that run commands do so in a sandbox, and are cached."""

import os
import shutil
import socket
import stat
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from threading import Lock

import msgspec

from harness.console import confirm_hosts, note, one_line
from harness.errors import HarnessError
from harness.model.batch import run_to_end
from harness.record.runtimes.launcher import bundled_runtime, install_programs
from harness.record.sandboxes import Sandbox, run_inside
from harness.spec.fixtures import Fixture, Step
from harness.spec.surroundings import Surroundings
from harness.standins.answers import Gaps, Witness
from harness.standins.server import listening, serving
from harness.standins.web import Web, proxy_variables
from harness.toolkit.casebook import Case
from harness.toolkit.graph import Graph
from harness.toolkit.model import Toolkit
from harness.world.git import NO_SURPRISES, SYSTEM_CONFIG, GitError, host_on_github
from harness.world.install import NOTHING, Installation, Installer, plan_installation
from harness.world.layout import Entrance, Layout, copy_exactly, new_world, remove_tree, write_file
from harness.world.repository import build_repository

TIMEOUT_SECONDS = 900
_MAX_SHOWN = 2_000
_MAX_LISTED = 5
KEPT_DAYS = 14
_VERSION = 2
"""Raise it when the same steps would build something else."""


@dataclass(frozen=True)
class Blueprint:
    layout: Layout
    installation: Installation
    copies: Mapping[Path, str]

    def copy_to(self, folder: Path) -> Layout:
        shutil.copytree(self.layout.root, folder, symlinks=True, copy_function=copy_exactly, dirs_exist_ok=True)
        return Layout(folder)


class Blueprints:
    def __init__(self, toolkit: Toolkit, graph: Graph, scratch: Path, sandbox: Sandbox) -> None:
        self._toolkit, self._graph, self._scratch, self._sandbox = toolkit, graph, scratch, sandbox
        self._built: dict[object, Blueprint] = {}
        self._left_out: set[str] = set()
        self._lock = Lock()
        self.adapt: Callable[[Layout], None] = lambda _: None
        """Called once the toolkit is installed, and before the fixture commits it."""

    def of(self, case: Case, *, own_model: bool = True) -> Blueprint:
        with self._lock:
            confirm_hosts([case], yes=False)  # the commands have asked already, and no other way leads past this
            installation = plan_installation(
                self._toolkit, self._graph, case.component, own_model=own_model, unlisted=case.spec.unlisted
            )
            installation = NOTHING if case.is_control else installation
            steps = msgspec.json.encode([case.fixture.steps, case.spec.setup, case.spec.github, case.spec.worktree])
            if (key := (installation, case.fixture.folder, steps)) not in self._built:
                self._built[key] = self._build(case, installation)
            return self._built[key]

    def _build(self, case: Case, installation: Installation) -> Blueprint:
        layout = new_world("blueprint", self._scratch)
        installer = Installer(self._toolkit, self._graph, installation, layout)
        installer.install()
        self.adapt(layout)
        fixture, setup = self._toolkit.shipping.fixture(case.fixture), case.spec.setup
        setup += (Step(switch=case.spec.worktree),) if case.spec.worktree else ()
        dropped = (file.relative_to(fixture.folder.parents[1]) for file in {*case.fixture.files} - {*fixture.files})
        self._warn_of({*installer.left_out, *map(str, dropped)})
        try:
            if any(step.run for step in (*fixture.steps, *setup)):
                _build_with_commands(layout, fixture, setup, self._sandbox)
            else:
                build_repository(layout, fixture, setup)
            if case.spec.github:
                host_on_github(layout, case.spec.github)
        except HarnessError as error:
            raise HarnessError(f"{case.id}: {error}") from error
        return Blueprint(layout, installation, installer.copies)

    def _warn_of(self, left_out: set[str]) -> None:
        if new := sorted(left_out - self._left_out):
            listed = ", ".join(new[:_MAX_LISTED]) + (f" and {len(new) - _MAX_LISTED:,} more" * bool(new[_MAX_LISTED:]))
            remedy = "If a run needs one, add it to git, or name it under `record.install`."
            note(one_line(f"Left out of the runs, as git ignores them: {listed}. {remedy}"))
        self._left_out |= left_out


class SandboxedShell:
    """Runs the commands of steps. One can write git's config, which can name programs, so git runs in here too."""

    def __init__(self, layout: Layout, entrance: Entrance, listener: socket.socket) -> None:
        self._layout, self._entrance, self._listener = layout, entrance, listener
        self.seen = entrance.seen
        install_programs(layout)
        write_file(layout.harness / "gitconfig", SYSTEM_CONFIG.encode())

    def git(self, arguments: Sequence[str], variables: Mapping[str, str]) -> bytes:
        command = ["git", *NO_SURPRISES, *arguments]
        return run_to_end(self._inside(command, {"GIT_LITERAL_PATHSPECS": "1", **variables})).encode()

    def run(self, command: str, hosts: tuple[str, ...], variables: Mapping[str, str]) -> None:
        network, gaps, entrance = Surroundings(network=hosts), Gaps(str, str), self._entrance
        step = [str(entrance.python), "-SEsB", str(self.seen.harness / "step.py"), str(entrance.gateway)]
        variables = {**variables, **proxy_variables(network, self._layout, self.seen)}

        async def proxied() -> None:
            async with serving(self._listener.dup(), [], Web(network, Witness(), gaps).proxy):
                await self._inside([*step, entrance.variables["SHELL"], "-ec", command], variables)

        try:
            run_to_end(proxied())
        except GitError as error:
            unmet = "".join(f"\nIt had no answer for {gap.what}." for gap in gaps.found[:3])
            hint = "\nA step can read from the hosts of its own `network`, and from no others." if unmet else ""
            raise GitError(f"{error}{unmet}{hint}") from error
        self._remove_special_files()

    async def _inside(self, command: Sequence[str], variables: Mapping[str, str]) -> str:
        status, output = await run_inside(self._entrance, self._layout, command, variables, TIMEOUT_SECONDS)
        if status != 0:
            ending = f"took over {TIMEOUT_SECONDS} s" if status is None else f"ended with status {status}"
            raise GitError(f"it {ending}\n{output[-_MAX_SHOWN:]}".strip())
        self._require_plain_git()
        return output

    def _require_plain_git(self) -> None:
        """Files in there are read and written from outside, where a link would lead to the user's own."""
        git, hooks = self._layout.repo / ".git", self._layout.repo / ".git/hooks"
        if git.is_symlink() or not git.is_dir():
            raise GitError("it left no .git folder")
        for path in (*git.rglob("*"), *self._layout.origin.rglob("*")):
            if path.is_symlink() and path.parent != hooks:
                raise GitError(f"it made {path.relative_to(self._layout.root)} a link, which only a hook may be")

    def _remove_special_files(self) -> None:
        """Sockets and pipes can't be copied."""
        for top in self._layout.built:
            for folder, _, names in os.walk(top):
                for path in (os.path.join(folder, name) for name in names):
                    if stat.S_IFMT(os.lstat(path).st_mode) not in (stat.S_IFREG, stat.S_IFLNK):
                        os.unlink(path)


def _build_with_commands(layout: Layout, fixture: Fixture, setup: Sequence[Step], sandbox: Sandbox) -> None:
    """`layout` has the toolkit installed. With no sandbox, paths differ each time, so nothing is kept."""
    kept = Layout(_cache_folder() / _digest(layout, fixture, setup, sandbox.name))
    if sandbox.isolates and _restore(kept, layout):
        return
    stage = new_world("setup", layout.root.parent)
    _move(layout, stage)
    with listening(stage.root) as (listener, address):
        shell = SandboxedShell(stage, sandbox.enter(stage, bundled_runtime(), address, ()), listener)
        build_repository(stage, fixture, setup, shell)
    _move(stage, layout)
    remove_tree(stage.root)
    if sandbox.isolates:
        _keep(layout, kept)


def _cache_folder() -> Path:
    base = Path(os.environ.get("XDG_CACHE_HOME", ""))
    return (base if base.is_absolute() else Path.home() / ".cache") / "skill-harness/setups"


def _digest(layout: Layout, fixture: Fixture, setup: Sequence[Step], sandbox: str) -> str:
    """Of all that the commands can see, but for the machine's programs and the network."""
    installed = sorted(path for folder in layout.built for path in folder.rglob("*"))
    files = [_described(fixture.files, fixture.folder), _described(installed, layout.root)]
    return sha256(msgspec.json.encode([_VERSION, sandbox, fixture.steps, setup, files])).hexdigest()[:32]


def _described(paths: Iterable[Path], top: Path) -> list[tuple[bytes, int, bytes]]:
    def content(path: Path) -> bytes:
        return os.fsencode(path.readlink()) if path.is_symlink() else path.read_bytes() if path.is_file() else b""

    return [(bytes(p.relative_to(top)), p.lstat().st_mode & 0o170100, sha256(content(p)).digest()) for p in paths]


def _move(source: Layout, target: Layout) -> None:
    for old, new in zip(source.built, target.built, strict=True):
        remove_tree(new)
        old.rename(new)


def _copy(source: Layout, beside: Path) -> Layout:
    copy = Layout(Path(tempfile.mkdtemp(prefix="copy-", dir=beside)))
    try:
        for old, new in zip(source.built, copy.built, strict=True):
            shutil.copytree(old, new, symlinks=True)
    except BaseException:
        remove_tree(copy.root)
        raise
    return copy


def _restore(kept: Layout, layout: Layout) -> bool:
    with suppress(OSError):
        os.utime(kept.root)
        _move(_copy(kept, layout.root.parent), layout)
        return True
    return False


def _keep(layout: Layout, kept: Layout) -> None:
    """It appears whole or not at all. A cache that can't be written costs only time."""
    cache = kept.root.parent
    with suppress(OSError):
        cache.mkdir(parents=True, exist_ok=True)
        for old in cache.iterdir():
            if old == kept.root or old.stat().st_mtime < time.time() - KEPT_DAYS * 86_400:
                remove_tree(old)
        _copy(layout, cache).root.rename(kept.root)
