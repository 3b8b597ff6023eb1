"""A folder that is watched. Looking at it follows no link and opens nothing but regular files."""

import os
import re
import stat
import time
from collections.abc import Container, Iterable, Iterator
from contextlib import ExitStack, suppress
from operator import attrgetter, eq
from pathlib import Path
from posixpath import basename
from typing import NamedTuple

from harness.record.observers.notices import Notices
from harness.world.layout import MOUNT_POINTS, SANDBOX_ROOT, Layout
from harness.world.worktree import GIT_FOLDER, LINKS, SCRATCH_NOTES

MAX_NEW_PATHS = 10_000
MAX_UNWATCHED_PATHS = 400
"""Up to this size, scanning a folder each time costs less than having inotify watch it."""
MAX_READ_BYTES = 20_000_000
# A new folder with such a name is recorded in brief: as one entry, whatever it holds.
BRIEF = re.compile(
    r"__pycache__|\.(pytest|mypy|ruff)_cache|\.hypothesis|node_modules|\.venv|\.tox|\.git|"
    r"pytest-of-.*|node-compile-cache|hsperfdata_.*"
)
MAX_NEW_GIT_PATHS = 50_000
_TICK_NS = 10_000_000
"""The longest tick of the clock that dates files, unless their file system is coarser."""
_MARK = attrgetter("st_ctime_ns", "st_ino")
_LEAST_FREE_BYTES = 256_000
_LOOSE_OBJECT = re.compile(r"objects/[0-9a-f]{2}/[0-9a-f]{38}")
# What a user would find changed in ~/.claude. The rest of the config folder is the runtime's own.
_USER_CONFIG = re.compile(r"settings(\.local)?\.json|.*\.(md|txt|log)|skills|agents|commands|rules|hooks")


class Stamp(NamedTuple):
    mode: int
    size: int = 0
    times: tuple[int, ...] = ()
    """Changes with any write, even one that puts the modification time back."""

    @property
    def changed_at(self) -> int:
        return self.times[1] if self.times else 0

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)

    @property
    def is_file(self) -> bool:
        return stat.S_ISREG(self.mode)


class Area:
    def __init__(
        self,
        root: Path,
        original: Path,
        *,
        prefix: str = "",
        only: re.Pattern[str] | None = None,
        without: Container[str] = (),
        brief: Container[str] | None = (),
        max_new: int = MAX_NEW_PATHS,
    ) -> None:
        """`original` is the same folder in the blueprint. `only` has top-level names, and `without` has paths.
        `brief` has further folders to record in brief, or is None to record none so."""
        self.root, self.original, self.prefix = root, original, prefix
        self._only, self._without, self._brief, self._max_new = only, without, brief, max_new
        self.overflowed = self._is_over = self._was_watched = False
        self._adopted: dict[str, bytes | None] = {}
        self._notices, self._root_id = Notices(), _identity(root)
        self._listed: dict[str, set[str]] = {}
        """The paths directly in each folder that was looked into."""
        self._new: set[str] = set()
        self._marks: dict[str, tuple[int, int]] = {}
        """Of the root and all in it, by full path. While none differs, a scan would find nothing."""
        self.before: dict[str, Stamp] = {}
        self.before = self._scan_all(everything=True)
        self.now = dict(self.before)

    @property
    def scan_size(self) -> int:
        """How many paths a look goes through when nothing has changed."""
        return 0 if self._notices.is_on and not self.overflowed else len(self.now)

    def watch(self) -> None:
        """From now on, a look costs by what has changed. Call it before the run starts, if that shares our kernel."""
        if len(self.now) > MAX_UNWATCHED_PATHS:
            self._notices.start()
            self._was_watched = self._notices.is_on
            for path in ("", *self.now):
                self._watch(path)

    def rescan(self, *, unlock: bool = False) -> list[str]:
        """The paths that differ from the last scan. `unlock` restores our own access, once the run is over.

        That last scan is always a whole one, so the changes of a run never rest on inotify."""
        self._is_over = unlock
        if unlock or _identity(self.root) != self._root_id:
            self._notices.stop()
        if (noticed := self._notices.take()) is None or self.overflowed:
            if not unlock and self._is_as_marked():
                return []
            last, self.now = self.now, self._scan_all()
            return [path for path, _ in last.items() ^ self.now.items()] if last != self.now else []
        # A folder comes before what is in it, as it may be a link by now.
        return [changed for path in sorted(noticed) for changed in self._refresh(path)]

    def within(self, folder: str) -> Iterator[str]:
        """All paths below it, as of the last scan."""
        pending = [folder]
        while pending:
            paths = self._listed.get(pending.pop(), ())
            yield from paths
            pending += paths

    def touched(self) -> list[str]:
        return sorted({path for path, _ in self.before.items() ^ self.now.items()})

    def is_brief(self, path: str) -> bool:
        if self._brief is None or path in self.before:
            return False
        return path in self._brief or BRIEF.fullmatch(basename(path)) is not None

    def read(self, path: str) -> bytes | None:
        """A file's content or a link's target. None for anything else, or past the size limit."""
        stamp = self.now.get(path)
        return _read(self.root / path, stamp) if self._is_over else _read_meanwhile(self.root / path, stamp)

    def read_original(self, path: str) -> bytes | None:
        return self._adopted[path] if path in self._adopted else _read(self.original / path, self.before.get(path))

    def write(self, path: str, content: bytes) -> None:
        """Follows no link, as one could lead to a file of the host. Raises OSError."""
        *folders, name = path.split("/")
        with ExitStack() as stack:
            stack.callback(os.close, inside := os.open(self.root, os.O_DIRECTORY | os.O_NOFOLLOW))
            for folder in folders:
                with suppress(FileExistsError):
                    os.mkdir(folder, 0o755, dir_fd=inside)
                stack.callback(os.close, inside := os.open(folder, os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=inside))
            flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NOFOLLOW | os.O_NONBLOCK
            stack.enter_context(open(os.open(name, flags, 0o644, dir_fd=inside), "wb")).write(content)

    def adopt(self, path: str) -> None:
        """Takes a path as it is now for how the run found it."""
        self.before, self._adopted[path] = self.before | {path: self.now[path]}, self.read(path)
        self._new.discard(path)
        self._marks = {}

    def files_within(self, folder: str) -> Iterator[tuple[str, bytes]]:
        """The path and content of each file in a folder that is recorded in brief. Only once the run is over."""
        pending = [folder]
        while pending:
            for path in self._paths_in(pending.pop()):
                if (stamp := self._stamp(path)) and stamp.is_folder:
                    pending.append(path)
                elif stamp:
                    yield path, _read(self.root / path, stamp) or b""

    def _is_as_marked(self) -> bool:
        with suppress(OSError):
            if self._marks and not self._was_watched and not self.overflowed:
                return all(map(eq, map(_MARK, map(os.lstat, self._marks)), self._marks.values()))
        return False

    def _scan_all(self, *, everything: bool = False) -> dict[str, Stamp]:
        self.overflowed, self._listed, self._new, self._marks = False, {}, set(), {}
        settled = time.time_ns() - 2 * _TICK_NS
        self._stamp("")
        found = self._scan(self._list(""), everything=everything)
        # A second change within one tick leaves the time as it is.
        if any(changed > settled or changed % _TICK_NS == 0 for changed, _ in self._marks.values()):
            self._marks = {}
        return found

    def _refresh(self, path: str) -> list[str]:
        """Scans one path and all within it."""
        folder = path.rpartition("/")[0]
        if folder not in self._listed or not self._is_selected(path):
            return []
        last = {known: self.now[known] for known in (path, *self.within(path)) if known in self.now}
        for known in last:
            self._listed.pop(known, None)
            self._new.discard(known)
        self._listed[folder].discard(path)
        self.now.update(found := self._scan([path]))
        for gone in last.keys() - found.keys():
            del self.now[gone]
        return [changed for changed, _ in last.items() ^ found.items()]

    def _scan(self, paths: Iterable[str], *, everything: bool = False) -> dict[str, Stamp]:
        found: dict[str, Stamp] = {}
        pending, is_watched = [paths], self._notices.is_on
        while pending:
            for path in pending.pop():
                is_new = not everything and path not in self.before
                if is_new and len(self._new) >= self._max_new:
                    self.overflowed |= self._stamp(path) is not None
                    continue
                if is_watched:
                    self._watch(path)
                if stamp := self._stamp(path):
                    found[path] = stamp
                    self._listed[path.rpartition("/")[0]].add(path)
                    if is_new:
                        self._new.add(path)
                    if stamp.is_folder and (everything or not self.is_brief(path)):
                        pending.append(self._list(path))
        return found

    def _watch(self, path: str) -> None:
        """A file has a watch of its own, as its folder's doesn't tell of a write through a hard link elsewhere."""
        if self._brief is not None or not _LOOSE_OBJECT.fullmatch(path):
            self._notices.watch(str(self.root), path)

    def _list(self, folder: str) -> Iterator[str]:
        self._listed[folder] = set()
        return self._paths_in(folder)

    def _paths_in(self, folder: str) -> Iterator[str]:
        place = f"{self.root}/{folder}"
        with suppress(OSError):
            if not folder and self.root.is_symlink():
                return
            if self._is_over and not os.access(place, os.R_OK | os.W_OK | os.X_OK):
                os.chmod(place, 0o700)
            names = os.listdir(place)
            yield from filter(self._is_selected, (f"{folder}/{name}" for name in names) if folder else names)

    def _is_selected(self, path: str) -> bool:
        return path not in self._without and (not self._only or "/" in path or bool(self._only.fullmatch(path)))

    def _stamp(self, path: str) -> Stamp | None:
        try:
            status = os.lstat(place := f"{self.root}/{path}".removesuffix("/"))
        except OSError:
            return None
        self._marks[place] = _MARK(status)
        if stat.S_ISDIR(status.st_mode):
            return Stamp(status.st_mode)
        return Stamp(status.st_mode, status.st_size, (status.st_mtime_ns, status.st_ctime_ns, status.st_ino))


def _identity(folder: Path) -> tuple[float, ...]:
    """It changes when a folder above is moved, of which inotify says nothing."""
    with suppress(OSError):
        return folder.lstat()[: stat.ST_INO + 1]
    return ()


def _read(path: Path, stamp: Stamp | None) -> bytes | None:
    with suppress(OSError):
        if stamp and stat.S_ISLNK(stamp.mode):
            return os.fsencode(path.readlink())
        if stamp and stamp.is_file and stamp.size <= MAX_READ_BYTES:
            if not stamp.mode & stat.S_IRUSR:
                path.chmod(0o600)
            return path.read_bytes()
    return None


def _read_meanwhile(path: Path, stamp: Stamp | None) -> bytes | None:
    """The run goes on, so by now the path may be a pipe, or lead through a link to a file of the host."""
    if not stamp or not stamp.is_file or stamp.size > MAX_READ_BYTES:
        return _read(path, stamp)
    with suppress(OSError), open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        status = os.fstat(file.fileno())
        if stat.S_ISREG(status.st_mode) and status.st_ino == stamp.times[2]:
            return file.read(min(status.st_size, MAX_READ_BYTES))
    return None


class Areas:
    def __init__(self, world: Layout, blueprint: Layout, *, is_linked: bool = False) -> None:
        """`is_linked` tells that the repository was made a linked worktree."""
        git, links = (world.beside / GIT_FOLDER, LINKS) if is_linked else (world.repo / ".git", ())
        own = (*MOUNT_POINTS, GIT_FOLDER, *SCRATCH_NOTES) if is_linked else MOUNT_POINTS
        self.repo = Area(world.repo, blueprint.repo, without=(".git",))
        self.git = Area(git, blueprint.repo / ".git", without=links, brief=None, max_new=MAX_NEW_GIT_PATHS)
        self.origin = Area(world.origin, blueprint.origin, brief=None, max_new=MAX_NEW_GIT_PATHS)
        self.outside = (
            Area(world.home, blueprint.home, prefix="~/", brief=(".cache", ".npm", "Library/Caches")),
            Area(world.config, blueprint.config, prefix="~/.claude/", only=_USER_CONFIG),
            Area(world.tmp, blueprint.tmp, prefix="$TMPDIR/"),
            Area(world.toolkit, blueprint.toolkit, prefix="$TOOLKIT/"),
            Area(world.beside, blueprint.beside, prefix=f"{SANDBOX_ROOT}/", without=own),
        )
        self.slow = self.outside[1::2]
        """These can be large and rarely change, so they are looked at around a call, and not before each program."""
        self.scratch = self.outside[::2]
        self.all = (self.repo, self.git, self.origin, *self.outside)

    def watch(self) -> None:
        for area in self.all:
            area.watch()

    def is_disk_full(self) -> bool:
        room = os.statvfs(self.repo.root.parent)
        blocks = room.f_bavail if os.geteuid() else room.f_bfree
        return (room.f_blocks > 0 and blocks * room.f_frsize < _LEAST_FREE_BYTES) or (
            room.f_files > 0 and not room.f_ffree
        )
