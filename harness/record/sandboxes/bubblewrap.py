"""The bubblewrap command line: which of the host a run can see."""

import os
import pwd
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from harness.errors import HarnessError
from harness.record.sandboxes import Entrance
from harness.record.world.layout import IN_SANDBOX, SANDBOX_ROOT, Layout

# Nothing else of the host is mounted. A read-only view of all of it would still offer its sockets.
_SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/sys"),
    *("/nix/store", "/gnu/store", "/home/linuxbrew"),
)
# What the programs in a folder on PATH need from beside it. Never the parent itself, where tools keep tokens.
_COMPANIONS = {
    "bin": ("lib", "lib64", "libexec", "pyvenv.cfg"),
    "shims": ("bin", "libexec", "plugins", "pyenv.d", "rbenv.d", "version", "versions", "installs"),
}
_ISOLATION = ("--unshare-all", "--cap-drop", "ALL", "--die-with-parent", "--new-session", "--as-pid-1")
_REAL = IN_SANDBOX.root / "real"
_WITHOUT = "or pass --no-sandbox to run the skill with all of your own access"


def require_bubblewrap() -> str:
    program = shutil.which("bwrap")
    if program is None:
        raise HarnessError(
            f"bubblewrap (bwrap) isn't installed. On Linux, install the package `bubblewrap`, {_WITHOUT}."
        )
    mounts = ("--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev")
    probe = subprocess.run([program, *_ISOLATION, *mounts, "/bin/sh", "-c", ":"], capture_output=True, env={})
    if probe.returncode:
        raise HarnessError(
            f"bubblewrap can't start: {probe.stderr.decode('utf-8', 'replace').strip()}\n"
            "It needs unprivileged user namespaces. On Ubuntu 24.04 and later, give bwrap an AppArmor profile with "
            "`userns`, or run `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`. In a container, allow "
            f"namespaces; {_WITHOUT}."
        )
    return program


def host_path() -> list[Path]:
    folders = (Path(entry) for entry in os.get_exec_path() if os.path.isabs(entry) and os.path.isdir(entry))
    return list(dict.fromkeys(folders))


def homes() -> set[Path]:
    found = {Path.home()}
    with suppress(KeyError):
        found.add(Path(pwd.getpwuid(os.getuid()).pw_dir))
    return {home.resolve() for home in found if home.is_dir()} - {Path("/")}


class Bubblewrap:
    name = "bubblewrap"
    isolates = True

    def __init__(self, checkout: Path, scratch: Path, further: Sequence[str]) -> None:
        self._program = require_bubblewrap()
        repository = next((folder for folder in checkout.parents if (folder / ".git").exists()), checkout)
        self._private = {checkout, repository, scratch, *homes()} - {Path("/"), *map(Path, _SYSTEM)}
        self._system = [path for path in map(Path, _SYSTEM) if path.exists()]
        asked = [checkout / os.path.expanduser(path) for path in further]
        if missing := [path for path in asked if not path.exists()]:
            raise HarnessError(f"harness.yaml binds {missing[0]}, which doesn't exist")
        needed = [*self._program_folders(), Path(sys.base_prefix).resolve(), Path(sys.executable).resolve()]
        wanted = sorted({*(path for path in needed if not self._exposes(path)), *asked})
        self._bound: list[Path] = []
        for path in wanted:
            if not self._shows(path):
                self._bound.append(path)

    def enter(self, world: Layout, runtime: Path, gateway: Path, hidden: Sequence[str]) -> Entrance:
        prefix, root = tuple(self._command(world, runtime, gateway, hidden)), IN_SANDBOX.root
        python = Path(sys.executable).resolve()
        return Entrance(prefix, IN_SANDBOX, root / "claude", root / "gateway", python, tuple(host_path()))

    def _command(self, world: Layout, runtime: Path, socket: Path, hidden: Iterable[str]) -> list[str]:
        arguments: list[str | Path] = [self._program, *_ISOLATION, "--hostname", "sandbox"]
        for path in self._system:
            arguments += ["--symlink", path.readlink(), path] if path.is_symlink() else ["--ro-bind", path, path]
        arguments += ["--proc", "/proc", "--dev", "/dev"]
        masked = sorted(path for path in self._private if any(map(path.is_relative_to, self._system)))
        for path in masked:
            arguments += ["--tmpfs", path]
        for path in map(Path, ("/var/tmp", "/dev/shm")):
            arguments += ["--bind", world.tmp, path]
        world.beside.mkdir()
        arguments += ["--bind", world.beside, IN_SANDBOX.root]
        for host, inside in zip((*world.writable, world.trace), (*IN_SANDBOX.writable, IN_SANDBOX.trace), strict=True):
            arguments += ["--bind", host, inside]
        arguments += ["--ro-bind", world.harness, IN_SANDBOX.harness]
        arguments += ["--ro-bind", runtime, IN_SANDBOX.root / "claude"]
        arguments += ["--ro-bind", socket, IN_SANDBOX.root / "gateway"]
        for path in self._bound:
            _make_mount_point(world, path)
            arguments += ["--ro-bind", path, path]
        arguments += self._hiding(world, set(hidden))
        for path in (*masked, Path("/")):
            arguments += ["--remount-ro", path]
        return [*map(str, arguments), "--chdir", str(IN_SANDBOX.repo)]

    def _hiding(self, world: Layout, hidden: set[str]) -> Iterator[str | Path]:
        """Covers each folder that holds a hidden program with links to its other files. Masking the one file
        wouldn't do, as `command -v` still finds that."""
        usual = map(Path, ("/usr/bin", "/usr/sbin", "/usr/local/bin", "/bin"))
        folders = {path if path in self._bound else path.resolve() for path in (*host_path(), *usual)}
        holding = [f for f in sorted(folders) if self._shows(f) and any(os.path.lexists(f / name) for name in hidden)]
        for number, folder in enumerate(holding):
            links, mirror = world.root / f"links-{number}", _REAL / str(number)
            links.mkdir()
            for entry in folder.iterdir():
                if entry.name not in hidden:
                    (links / entry.name).symlink_to(
                        entry.readlink() if entry.is_symlink() else mirror / folder.name / entry.name
                    )
            # Programs look for their libraries beside their real folder.
            for name in (folder.name, "share", "include", *_COMPANIONS.get(folder.name, ())):
                if (folder.parent / name).exists() and self._shows(folder.parent / name):
                    yield from (
                        ("--ro-bind", folder, mirror / name)
                        if name == folder.name
                        else ("--symlink", folder.parent / name, mirror / name)
                    )
            yield from ("--ro-bind", links, folder)

    def _program_folders(self) -> Iterator[Path]:
        for folder in host_path():
            yield from (folder, folder.resolve())
            companions = (folder.parent / name for name in _COMPANIONS.get(folder.name, ()))
            yield from (path for path in companions if path.exists() and folder.parent not in self._private)

    def _exposes(self, path: Path) -> bool:
        return any(private.is_relative_to(path.resolve()) for private in (*self._private, Path("/tmp")))

    def _shows(self, path: Path) -> bool:
        in_system = any(map(path.is_relative_to, self._system)) and not any(map(path.is_relative_to, self._private))
        return in_system or any(map(path.is_relative_to, self._bound))


def _make_mount_point(world: Layout, path: Path) -> None:
    """Made now, or the run would be blamed for what bubblewrap adds to a folder that is watched."""
    watched = {SANDBOX_ROOT: world.beside, **dict.fromkeys(("/tmp", "/var/tmp", "/dev/shm"), world.tmp)}
    for inside, host in watched.items():
        if path.is_relative_to(inside):
            point = host / path.relative_to(inside)
            point.parent.mkdir(parents=True, exist_ok=True)
            point.mkdir(exist_ok=True) if path.is_dir() else point.touch()
