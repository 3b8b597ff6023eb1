"""Runs a world in a container of Podman or Docker, and builds its image."""

import fcntl
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from threading import Lock

from harness.console import note
from harness.errors import HarnessError
from harness.record.runtimes.launcher import INSIDE
from harness.record.sandboxes import make_mount_point, own_libraries, world_mounts
from harness.world.layout import IN_SANDBOX, Entrance, Layout

ENGINES = ("podman", "docker")
# What an engine needs to find its own settings and server. No credential of a model is among them.
_PASSED_ON = re.compile(
    r"PATH|HOME|USER|LOGNAME|TMPDIR|SSH_AUTH_SOCK|DBUS_SESSION_BUS_ADDRESS|(XDG|DOCKER|CONTAINERS?|PODMAN|BUILDAH)_\w+"
    r"|REGISTRY_AUTH_FILE|STORAGE_(DRIVER|OPTS)|SSL_CERT_(FILE|DIR)|(?i:(https?|no)_proxy)"
)
_ANSWER_SECONDS = 60


@dataclass(frozen=True)
class Engine:
    program: str
    is_podman: bool
    shares_kernel: bool
    """False in a virtual machine, where the host's programs may not run and its watches on files see nothing."""
    is_rootless_docker: bool = False

    @property
    def name(self) -> str:
        return os.path.basename(self.program)

    @property
    def user_id(self) -> int:
        """Who a run must be for its files to belong to the user. In rootless Docker, that is root."""
        return 0 if self.is_rootless_docker else os.getuid()

    @property
    def own_options(self) -> list[str]:
        user = ["--user", "0:0" if self.is_rootless_docker else f"{os.getuid()}:{os.getgid()}"]
        if not self.is_podman:
            return user
        return [*user, "--read-only-tmpfs=false", "--http-proxy=false", *(["--userns=keep-id"] if os.getuid() else [])]

    def __call__(self, *arguments: str, timeout: float | None = _ANSWER_SECONDS) -> subprocess.CompletedProcess[str]:
        return _call(self.program, *arguments, timeout=timeout)


def engine_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if _PASSED_ON.fullmatch(name)}


def installed_engines(names: tuple[str, ...] = ENGINES) -> list[str]:
    return list(filter(None, map(shutil.which, names)))


def find_engine(wanted: str | None) -> Engine:
    """The first that answers. Its command may be installed while its server or virtual machine is stopped."""
    complaints = []
    for program in installed_engines((wanted,) if wanted else ENGINES):
        is_podman = os.path.basename(program) == "podman" or "podman" in _call(program, "--version").stdout
        facts = (
            "{{.Host.ServiceIsRemote}}"
            if is_podman
            else "{{if .ServerVersion}}{{.OperatingSystem}} {{.SecurityOptions}}{{end}}"
        )
        done = _call(program, "info", "--format", facts)
        # With no server, Docker 28.0 still ends with 0, and has no facts.
        if done.returncode == 0 and done.stdout.strip(" []\n"):
            is_apart = sys.platform != "linux" or done.stdout.startswith(("true", "Docker Desktop"))
            return Engine(program, is_podman, not is_apart, "name=rootless" in done.stdout)
        complaints.append(f"{os.path.basename(program)} doesn't answer: {done.stderr.strip()[-500:]}")
    if not complaints:
        raise HarnessError(f"a container needs {wanted or 'Podman or Docker'}, which isn't installed. Install it.")
    raise HarnessError("\n".join([*complaints, "Start it: run `podman machine start`, or open Docker Desktop."]))


def _call(*command: str, timeout: float | None = _ANSWER_SECONDS) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            command, env=engine_environment(), input="", capture_output=True, errors="replace", timeout=timeout
        )
    except subprocess.TimeoutExpired:
        return subprocess.CompletedProcess(command, 1, "", f"there was no answer in {timeout} s")


OURS = Path("/opt/skill-harness")
"""Where the Containerfile puts Python, bash and Claude Code."""
_CONTAINERFILE = Path(__file__).with_name("Containerfile")
_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----")  # never a key beside it


@dataclass(frozen=True)
class Image:
    id: str
    variables: dict[str, str]
    """What its ENV lines set."""


class Images:
    """Builds each image once, and names it by all that went into it, so that a change gives a new one."""

    def __init__(self, engine: Engine, base: str) -> None:
        self._engine, self._base_name = engine, base
        self._base = self._find(base)
        self._found: dict[str, Image] = {}
        self._lock = Lock()

    def is_built(self) -> bool:
        return self._base is not None and self._find(self._tag("")) is not None

    def without(self, programs: Iterable[str]) -> Image:
        """A read-only image can't lose a program later, so each set of hidden ones gets a thin layer of its own."""
        hidden = "/".join(sorted(set(programs)))
        if hidden not in self._found:
            with self._lock:
                self._base = self._base or self._pull()
                self._found[hidden] = self._find(self._tag(hidden)) or self._build(hidden)
        return self._found[hidden]

    def _arguments(self, hidden: str) -> dict[str, object]:
        sdk = "" if self._engine.shares_kernel else version("claude-agent-sdk")
        return {"BASE": self._base_name, "SDK_VERSION": sdk, "USER_ID": self._engine.user_id, "HIDDEN": hidden}

    def _tag(self, hidden: str) -> str:
        recipe = repr((self._base and self._base.id, self._arguments(hidden), _CONTAINERFILE.read_bytes()))
        return f"localhost/skill-harness:{hashlib.sha256(recipe.encode()).hexdigest()[:16]}"

    def _find(self, name: str) -> Image | None:
        done = self._engine("image", "inspect", "--", name)
        if done.returncode:
            return None
        facts = json.loads(done.stdout)[0]
        settings = (line.partition("=") for line in (facts.get("Config") or {}).get("Env") or ())
        return Image(facts["Id"], {name: value for name, _, value in settings})

    def _pull(self) -> Image:
        if self._base_name.startswith("localhost/"):
            name = self._engine.name
            raise HarnessError(
                f"{name} has no image {self._base_name}, which `record.image` names. Build or import it."
            )
        note(f"Fetching {self._base_name}, the base of the sandbox's image.")
        return self._make(self._base_name, f"fetch {self._base_name}", "pull", "--", self._base_name)

    def _build(self, hidden: str) -> Image:
        if not hidden:
            note(f"Building the sandbox's image on {self._base_name}. This is done once, and can take some minutes.")
        tag, arguments = self._tag(hidden), self._arguments(hidden)
        options = [f"--build-arg={name}={value}" for name, value in arguments.items()]
        with tempfile.TemporaryDirectory() as context:
            authorities = os.environ.get("NODE_EXTRA_CA_CERTS", "")
            pem = Path(authorities).read_bytes() if os.path.isfile(authorities) else b""
            Path(context, "authorities.pem").write_bytes(b"".join(one + b"\n" for one in _CERTIFICATE.findall(pem)))
            file = str(shutil.copy(_CONTAINERFILE, context))
            return self._make(
                tag, "build the sandbox's image", "build", "--tag", tag, "--file", file, *options, context
            )

    def _make(self, name: str, doing: str, *arguments: str) -> Image:
        done = self._engine(*arguments, timeout=None)
        if done.returncode == 0 and (image := self._find(name)):
            return image
        said = "\n".join(line[:300] for line in done.stderr.strip().splitlines()[-10:])
        raise HarnessError(
            f"{self._engine.name} couldn't {doing}:\n{said}\nCheck the network, NODE_EXTRA_CA_CERTS, and "
            "`record.image` in harness.yaml. A base needs glibc, and either apt-get or bash, git and Python 3.11 or "
            "later with pip."
        )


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
            prefix=(*own_libraries(), sys.executable, "-SEsB", str(INSIDE / "tunnel.py"), "outside", str(file)),
            seen=world.in_a_sandbox,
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
