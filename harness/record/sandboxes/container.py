"""A container of Podman or Docker for each command, laid out as bubblewrap's sandbox is."""

import fcntl
import json
import shutil
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from harness.record.sandboxes import INSIDE, Entrance
from harness.record.sandboxes.engine import Engine, engine_environment
from harness.record.sandboxes.image import OURS, Images
from harness.record.sandboxes.mounts import make_mount_point, world_mounts
from harness.record.world.layout import IN_SANDBOX, Layout

_ISOLATION = (
    *("--network=none", "--read-only", "--cap-drop=ALL", "--security-opt=no-new-privileges", "--hostname=sandbox"),
    "--security-opt=label=disable",  # or SELinux would have us relabel the user's folders
    "--log-driver=none",  # or the engine would store the whole conversation
)
_GATEWAY = Path("/run/skill-harness/gateway")
_USUAL_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_REMOVAL_SECONDS = 10


class Container:
    name = "container"
    isolates = True

    def __init__(self, engine: Engine, images: Images, scratch: Path, bound: Sequence[Path]) -> None:
        self.engine, self.images, self._bound = engine, images, bound
        self._label, self._busy = f"skill-harness={scratch.name}", scratch / "containers"
        self._busy.touch()
        self.shares_kernel = engine.shares_kernel
        self.remedy = (
            f"Check that `{engine.name} run` works for you, and that the base in `record.image` has glibc. If "
            f"{engine.name} runs in a virtual machine, set TMPDIR to a folder that the machine shares."
        )

    def enter(self, world: Layout, runtime: Path, gateway: Path, hidden: Sequence[str]) -> Entrance:
        image, python, mounts = self.images.without(hidden), OURS / "python3", world_mounts(world)
        shutil.copy(INSIDE / "tunnel.py", world.harness)
        mounts += [(path, path, False) for path in self._bound]
        if self.shares_kernel:
            mounts.append((runtime, IN_SANDBOX.root / "claude", False))
        for host, inside, _ in mounts:
            make_mount_point(world, host, inside)  # Docker would make them as root
        command = [self.engine.program, "run", "--rm", "--interactive", "--pull=never", f"--label={self._label}"]
        command += [*_ISOLATION, *self.engine.own_options, f"--tmpfs={_GATEWAY.parent}:mode=1777"]
        command += [f"--volume={host}:{inside}:{'rw' if writable else 'ro'}" for host, inside, writable in mounts]
        command += [f"--workdir={IN_SANDBOX.repo}", "--entrypoint=/usr/bin/env", image.id, "-i", str(python), "-SEsB"]
        command += [str(IN_SANDBOX.harness / "tunnel.py"), "inside", str(_GATEWAY)]
        settings = {"engine": command, "env": engine_environment(), "gateway": str(gateway), "busy": str(self._busy)}
        (file := world.root / "container.json").write_text(json.dumps(settings))
        return Entrance(
            prefix=(sys.executable, "-SEsB", str(INSIDE / "tunnel.py"), "outside", str(file)),
            seen=IN_SANDBOX,
            runtime=(IN_SANDBOX.root if self.shares_kernel else OURS) / "claude",
            gateway=_GATEWAY,
            python=python,
            path=tuple(map(Path, image.variables.get("PATH", _USUAL_PATH).split(":"))),
            variables=image.variables | {"SHELL": str(OURS / "bash")},
        )

    def close(self) -> None:
        """Each container ends and removes itself when its command does. This waits for that, and makes sure."""
        deadline = time.monotonic() + _REMOVAL_SECONDS
        while self._is_busy() and time.monotonic() < deadline:
            time.sleep(0.02)
        if left := self.engine("ps", "--all", "--quiet", f"--filter=label={self._label}").stdout.split():
            self.engine("rm", "--force", *left)

    def _is_busy(self) -> bool:
        with self._busy.open() as file, suppress(BlockingIOError):
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return False
        return True
