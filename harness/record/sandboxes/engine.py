"""The command line of Podman or Docker. The one module that knows where the two differ."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass

from harness.errors import HarnessError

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
        return _call(self.program, arguments, timeout)


def engine_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if _PASSED_ON.fullmatch(name)}


def installed_engines(names: tuple[str, ...] = ENGINES) -> list[str]:
    return list(filter(None, map(shutil.which, names)))


def find_engine(wanted: str | None) -> Engine:
    """The first that answers. Its command may be installed while its server or virtual machine is stopped."""
    complaints = []
    for program in installed_engines((wanted,) if wanted else ENGINES):
        is_podman = os.path.basename(program) == "podman" or "podman" in _call(program, ["--version"]).stdout
        facts = "{{.Host.ServiceIsRemote}}" if is_podman else "{{.OperatingSystem}} {{.SecurityOptions}}"
        done = _call(program, ["info", "--format", facts])
        if done.returncode == 0:
            is_apart = sys.platform != "linux" or done.stdout.startswith(("true", "Docker Desktop"))
            return Engine(program, is_podman, not is_apart, "name=rootless" in done.stdout)
        complaints.append(f"{os.path.basename(program)} doesn't answer: {done.stderr.strip()[-500:]}")
    if not complaints:
        raise HarnessError(f"a container needs {wanted or 'Podman or Docker'}, which isn't installed. Install it.")
    raise HarnessError("\n".join([*complaints, "Start it: run `podman machine start`, or open Docker Desktop."]))


def _call(
    program: str, arguments: Sequence[str], timeout: float | None = _ANSWER_SECONDS
) -> subprocess.CompletedProcess[str]:
    command = [program, *arguments]
    try:
        return subprocess.run(
            command, env=engine_environment(), input="", capture_output=True, errors="replace", timeout=timeout
        )
    except subprocess.TimeoutExpired:
        return subprocess.CompletedProcess(command, 1, "", f"there was no answer in {timeout} s")
