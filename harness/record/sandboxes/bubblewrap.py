"""The bubblewrap command line: which of the host a run can see."""

import os
import pwd
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from harness.record.sandboxes import (
    WITHOUT,
    bound_paths,
    make_mount_point,
    own_libraries,
    python_variables,
    world_mounts,
)
from harness.world.layout import IN_SANDBOX, Entrance, Layout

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


def host_variables() -> dict[str, str]:
    return {"SHELL": shutil.which("bash") or "/bin/sh", **python_variables()}


def host_path() -> list[Path]:
    folders = (Path(entry) for entry in os.get_exec_path() if os.path.isabs(entry) and os.path.isdir(entry))
    return list(dict.fromkeys(folders))


def homes() -> set[Path]:
    found = {Path.home()}
    with suppress(KeyError):
        found.add(Path(pwd.getpwuid(os.getuid()).pw_dir))
    return {home.resolve() for home in found if home.is_dir()} - {Path("/")}


def _anonymous_accounts(world: Layout) -> Iterator[str | Path]:
    """Otherwise `ls -l` and `id` would put the maintainer's name on a tape."""
    user, group = os.getuid(), os.getgid()
    accounts = {
        "passwd": "root:x:0:0::/root:/bin/sh\n" * bool(user) + f"user:x:{user}:{group}::{IN_SANDBOX.home}:/bin/sh\n",
        "group": "root:x:0:\n" * bool(group) + f"user:x:{group}:\n",
    }
    for name, text in accounts.items():
        if (real := Path("/etc", name)).is_file() and not real.is_symlink():
            (world.root / name).write_text(text)
            yield from ("--ro-bind", world.root / name, real)


class Bubblewrap:
    name = "bubblewrap"
    isolates = True
    shares_kernel = True
    remedy = (
        "It needs unprivileged user namespaces. On Ubuntu 24.04 and later, give bwrap an AppArmor profile with "
        "`userns`, or run `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`. In a container, allow "
        f"namespaces. Else try --sandbox container, {WITHOUT}."
    )

    def __init__(self, checkout: Path, scratch: Path, further: Sequence[str]) -> None:
        self._program, asked = shutil.which("bwrap") or "bwrap", bound_paths(checkout, further)
        repository = next((folder for folder in checkout.parents if (folder / ".git").exists()), checkout)
        self._private = {checkout, repository, scratch, *homes()} - {Path("/"), *map(Path, _SYSTEM)}
        self._system = [path for path in map(Path, _SYSTEM) if path.exists()]
        needed = [*self._program_folders(), Path(sys.base_prefix).resolve(), Path(sys.executable).resolve()]
        wanted = sorted({*(path for path in needed if not self._exposes(path)), *asked})
        self._bound: list[Path] = []
        for path in wanted:
            if not self._shows(path):
                self._bound.append(path)

    def enter(self, world: Layout, runtime: Path, gateway: Path, hidden: Sequence[str]) -> Entrance:
        prefix, root = tuple(self._command(world, runtime, gateway, hidden)), IN_SANDBOX.root
        python, seen = Path(sys.executable).resolve(), world.in_a_sandbox
        return Entrance(prefix, seen, root / "claude", root / "gateway", python, tuple(host_path()), host_variables())

    def close(self) -> None:
        pass

    def _command(self, world: Layout, runtime: Path, socket: Path, hidden: Iterable[str]) -> list[str]:
        arguments: list[str | Path] = [self._program, *_ISOLATION, "--hostname", "sandbox"]
        for path in self._system:
            arguments += ["--symlink", path.readlink(), path] if path.is_symlink() else ["--ro-bind", path, path]
        arguments += [*_anonymous_accounts(world), "--proc", "/proc", "--dev", "/dev"]
        masked = sorted(path for path in self._private if any(map(path.is_relative_to, self._system)))
        for path in masked:
            arguments += ["--tmpfs", path]
        for host, inside, is_writable in world_mounts(world):
            arguments += ["--bind" if is_writable else "--ro-bind", host, inside]
        arguments += ["--ro-bind", runtime, IN_SANDBOX.root / "claude"]
        arguments += ["--ro-bind", socket, IN_SANDBOX.root / "gateway"]
        for path in self._bound:
            make_mount_point(world, path, path)
            arguments += ["--ro-bind", path, path]
        arguments += self._hiding(world, set(hidden))
        for path in (*masked, Path("/")):
            arguments += ["--remount-ro", path]
        return [*map(str, arguments), "--chdir", str(IN_SANDBOX.repo), *own_libraries()]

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
