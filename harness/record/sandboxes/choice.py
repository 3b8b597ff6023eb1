"""Turns `--sandbox` into a back end."""

import shutil
import sys
from pathlib import Path

from harness.errors import HarnessError
from harness.record.sandboxes import WITHOUT, Sandbox
from harness.record.sandboxes.bubblewrap import Bubblewrap
from harness.record.sandboxes.container import Container
from harness.record.sandboxes.engine import find_engine, installed_engines
from harness.record.sandboxes.host import Host
from harness.record.sandboxes.image import Images
from harness.record.sandboxes.mounts import bound_paths
from harness.record.sandboxes.self_test import self_test
from harness.record.scratch import scratch_folder
from harness.spec.config import Record
from harness.spec.sandbox_choice import SandboxChoice


def choose_sandbox(name: SandboxChoice, checkout: Path, settings: Record, scratch: Path) -> Sandbox:
    """`auto` never means none. It starts nothing: the self-test shows whether the choice works."""
    if not name:
        return Host()
    if name != "container" and shutil.which("bwrap"):
        return Bubblewrap(checkout, scratch, settings.bind)
    if name == "container" or (name is True and installed_engines()):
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
