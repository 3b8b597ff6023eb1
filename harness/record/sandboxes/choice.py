"""Turns `--sandbox` into a back end."""

import json
import os
import shutil
import socket
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from threading import Thread

from harness.errors import HarnessError
from harness.record.runtimes.launcher import INSIDE, bundled_runtime
from harness.record.sandboxes import WITHOUT, Sandbox, bound_paths, own_libraries
from harness.record.sandboxes.bubblewrap import Bubblewrap, host_path, host_variables
from harness.record.sandboxes.container import Container, Images, find_engine, installed_engines
from harness.spec.config import Record, SandboxName
from harness.standins.server import listening
from harness.world.layout import Entrance, Layout, new_world, scratch_folder

NEEDED = ("write its repository", "reach the gateway", "start Claude Code", "use git")
TIMEOUT_SECONDS = 600  # Podman prepares an image's files for the user at the first start


def self_test(sandbox: Sandbox, scratch: Path) -> str | None:
    """Raises an error unless the sandbox works. Returns where a run finds `gh`, if it does."""
    world = new_world("self-test", scratch)
    world.harness.mkdir()
    shutil.copy(INSIDE / "probe.py", world.harness)
    (world.harness / "gitconfig").write_text("[safe]\ndirectory = *\n")
    done = _probe(sandbox, bundled_runtime(), world)
    said = done.stderr.strip()[-1000:]
    if done.returncode or not done.stdout:
        raise HarnessError(f"the sandbox ({sandbox.name}) can't start: {said}\n{sandbox.remedy}")
    report = json.loads(done.stdout.splitlines()[-1])
    worked, written = set(report["worked"]), world.repo / "written"
    if not written.exists() or written.stat().st_uid != os.getuid():
        worked.discard("write its repository")
    if failed := [need for need in NEEDED if need not in worked]:
        problem = f"a run in the sandbox ({sandbox.name}) couldn't {' or '.join(failed)}."
        raise HarnessError("\n".join(filter(None, (problem, said, sandbox.remedy))))
    if sandbox.isolates and (leaks := sorted(worked - set(NEEDED))):
        raise HarnessError(
            f"the sandbox ({sandbox.name}) failed its self-test, so nothing was run. A skill could "
            f"{', and '.join(leaks)}. Check `record.bind` in harness.yaml and the sandbox's own settings, or choose "
            "another with --sandbox."
        )
    return str(report["gh"]) if report["gh"] else None


def _probe(sandbox: Sandbox, runtime: Path, world: Layout) -> subprocess.CompletedProcess[str]:
    """Enters the sandbox just as a run does, and tries it on decoys, before anything is spent in it."""
    (decoy := world.root / "decoy").write_text("decoy")
    with listening(world.root) as (gateway, address), socket.create_server(("127.0.0.1", 0)) as port:
        gateway.listen()
        Thread(target=_echo, args=(gateway,), daemon=True).start()
        entrance = sandbox.enter(world, runtime, address, ())
        seen, path = entrance.seen, os.pathsep.join(map(str, entrance.path))
        facts = (seen.repo, seen.harness, entrance.gateway, entrance.runtime, path, decoy, port.getsockname()[1])
        command = [*entrance.prefix, *map(str, (entrance.python, "-SEsB", seen.harness / "probe.py", *facts))]
        try:
            return subprocess.run(
                command, env={}, input="", capture_output=True, errors="replace", timeout=TIMEOUT_SECONDS
            )
        except subprocess.TimeoutExpired:
            return subprocess.CompletedProcess(command, 1, "", f"it gave no answer in {TIMEOUT_SECONDS} s")


def _echo(listener: socket.socket) -> None:
    with suppress(OSError), listener.accept()[0] as connection:
        connection.sendall(connection.recv(1))


class Host:
    name = "none"
    isolates = False
    shares_kernel = True
    remedy = "Reinstall claude-agent-sdk, and check that you can write to the temporary folder."

    def close(self) -> None:
        pass

    def enter(self, world: Layout, runtime: Path, gateway: Path, hidden: Sequence[str]) -> Entrance:
        python, path = Path(sys.executable).resolve(), _path_without(hidden, world)
        prefix = ("/bin/sh", "-c", 'cd "$0" && exec "$@"', str(world.repo), *own_libraries())
        return Entrance(prefix, world, runtime, gateway, python, path, host_variables())


def _path_without(hidden: Sequence[str], world: Layout) -> tuple[Path, ...]:
    """With no sandbox nothing can be mounted, so folders of links take the place of those on PATH."""
    folders = host_path()
    for number, folder in enumerate(folders):
        if any(os.path.lexists(folder / name) for name in hidden):
            folders[number] = world.harness / f"links-{number}"
            folders[number].mkdir(parents=True)
            for entry in folder.iterdir():
                if entry.name not in hidden:
                    (folders[number] / entry.name).symlink_to(entry)
    return tuple(folders)


def choose_sandbox(name: SandboxName, checkout: Path, settings: Record, scratch: Path) -> Sandbox:
    """`auto` never means none. It starts nothing: the self-test shows whether the choice works."""
    if name == "none":
        return Host()
    if name != "container" and shutil.which("bwrap"):
        return Bubblewrap(checkout, scratch, settings.bind)
    if name == "container" or (name == "auto" and installed_engines()):
        engine = find_engine(settings.engine)
        return Container(engine, Images(engine, settings.image), scratch, bound_paths(checkout, settings.bind))
    if sys.platform != "linux":
        raise HarnessError(
            f"bubblewrap is for Linux alone, so here the sandbox is a container. Install Podman or Docker, {WITHOUT}."
        )
    raise HarnessError(
        "bubblewrap (bwrap) isn't installed. Install the package `bubblewrap`, or use Podman or Docker with "
        f"--sandbox container, {WITHOUT}."
    )


def require_bubblewrap() -> None:
    with scratch_folder() as scratch:
        self_test(choose_sandbox("bubblewrap", scratch, Record(), scratch), scratch)
