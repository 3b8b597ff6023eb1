"""The folders of a world, on the host and as the run sees them."""

import os
import shutil
import stat
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness.digests import unix_pieces

SANDBOX_ROOT = "/sandbox"


class Layout:
    def __init__(self, root: Path, tmp: Path | None = None, *, in_place: bool = False) -> None:
        """A sandbox shows a world that is `in_place` at its real path too, for a Claude Code that stays outside."""
        self.root, self.in_place = root, in_place
        self.repo = root / "repo"
        self.origin = root / "origin.git"
        self.home = root / "home"
        self.tmp = tmp or root / "tmp"
        self.toolkit = root / "toolkit"
        self.trace = root / "git-trace"
        self.config = root / "config"
        """Claude Code's config folder."""
        self.runtime = root / "runtime"
        """Claude Code's own temporary files, kept apart so that none has to be told from the skill's."""
        self.harness = root / "harness"
        """Our own files, which the run can only read."""
        self.beside = root / "beside"
        """What a sandboxed run puts next to its repository, as with `../report.md`."""
        self.built = (self.repo, self.origin, self.home)
        """What a fixture's steps make."""
        self.writable = (*self.built, self.tmp, self.toolkit, self.config, self.runtime)

    @property
    def is_sandboxed(self) -> bool:
        """Whether these are the paths that a sandbox shows."""
        return self.origin == IN_SANDBOX.origin

    @property
    def in_a_sandbox(self) -> "Layout":
        if not self.in_place:
            return IN_SANDBOX
        seen = Layout(self.root)
        seen.origin, seen.trace = IN_SANDBOX.origin, IN_SANDBOX.trace  # git's config has them, in its copies too
        return seen


def new_world(purpose: str, parent: Path) -> Layout:
    """Makes a world whose writable folders are empty."""
    world = Layout(Path(tempfile.mkdtemp(prefix=f"{purpose}-", dir=parent)))
    for folder in world.writable:
        folder.mkdir()
    return world


MOUNT_POINTS = (
    *("repo", "origin.git", "home", "toolkit", "config", "runtime"),
    *("harness", "git-trace", "claude", "gateway", "real"),
)
"""The names in the sandbox's root folder that are our own."""
IN_SANDBOX = Layout(Path(SANDBOX_ROOT), tmp=Path("/tmp"))


def remove_tree(folder: Path) -> None:
    """Removes a folder, even if a run left it locked, or nested deeper than shutil.rmtree can go."""
    remove = ["rm", "-rf", "--", str(folder)]
    if subprocess.run(remove, capture_output=True, start_new_session=True).returncode:
        for command in (["chmod", "-R", "u+rwx", str(folder)], remove):
            subprocess.run(command, capture_output=True, start_new_session=True)


# Its input closes when we die, even by SIGKILL. The pause lets the runs die too.
_SWEEPER = 'read _ && exit; sleep 2; chmod -R u+rwx "$0"; rm -rf -- "$0"'


def scratch_folder() -> AbstractContextManager[Path]:
    return removed_afterwards(Path(tempfile.mkdtemp(prefix="skill-harness-")).resolve())


@contextmanager
def removed_afterwards(folder: Path, *locks: int) -> Iterator[Path]:
    """Removes the folder however we end. `locks` are descriptors that stay open until it has gone."""
    quiet, command = subprocess.DEVNULL, ["/bin/sh", "-c", _SWEEPER, str(folder)]
    sweeper = subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True, pass_fds=locks
    )
    try:
        yield folder
    finally:
        remove_tree(folder)
        sweeper.communicate(b"\n")


def write_file(target: Path, data: bytes, *, executable: bool = False) -> None:
    _write_pieces(target, [data], executable=executable)


def _write_pieces(target: Path, pieces: Iterable[bytes], *, executable: bool) -> None:
    try:
        file = target.open("xb")
    except OSError:
        target.parent.mkdir(parents=True, exist_ok=True)
        target.unlink(missing_ok=True)
        file = target.open("xb")
    with file:
        os.chmod(file.fileno(), 0o755 if executable else 0o644)
        file.writelines(pieces)


def write_link(target: Path, destination: Path | str) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    target.unlink(missing_ok=True)
    target.symlink_to(destination)


def copy_file(source: Path, target: Path, replacements: Mapping[str, str] | None = None) -> None:
    """Copies with Unix line ends, since those of a checkout differ between machines."""
    if stat.S_ISLNK(mode := source.lstat().st_mode):
        write_link(target, source.readlink())
        return
    pieces: Iterable[bytes] = unix_pieces(source)
    for old, new in (replacements or {}).items():  # only a fixture has these, and its size is limited
        pieces = [b"".join(pieces).replace(old.encode(), new.encode())]
    _write_pieces(target, pieces, executable=bool(mode & 0o100))


def copy_exactly(source: str, target: str) -> None:
    """Copies a plain file to a new place with its mode and times, in half the system calls of `shutil.copy2`."""
    with open(source, "rb", buffering=0) as old, open(target, "xb") as new:
        status = os.fstat(old.fileno())
        shutil.copyfileobj(old, new)
        new.flush()
        os.chmod(new.fileno(), stat.S_IMODE(status.st_mode))
        os.utime(new.fileno(), ns=(status.st_atime_ns, status.st_mtime_ns))


@dataclass(frozen=True)
class Entrance:
    """The way into one world. Its paths are as a program inside sees them."""

    prefix: tuple[str, ...]
    """Put before a command, it runs that inside. It can be used many times."""
    seen: Layout
    runtime: Path
    gateway: Path
    """The socket that is the only way out."""
    python: Path
    path: tuple[Path, ...]
    """The folders of PATH, in which no hidden program is found."""
    variables: Mapping[str, str]
    """What the sandbox's own programs need to have set, such as SHELL."""

    @property
    def environment(self) -> dict[str, object]:
        """What every command inside starts with."""
        return {
            **self.variables,
            "PATH": os.pathsep.join(map(str, self.path)),
            "HOME": self.seen.home,
            "TMPDIR": self.seen.tmp,
            "USER": "user",
            "LANG": "C.UTF-8",
            "TZ": "UTC",
            "GIT_CONFIG_SYSTEM": self.seen.harness / "gitconfig",
            "GIT_TERMINAL_PROMPT": "0",
        }
