"""Runs the commands of `passes` promises. Each gets its own copy of a world, so nothing that it does is an effect."""

import asyncio
import os
import shutil
import signal
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from harness.evidence.snapshot import Check
from harness.record.sandboxes import Entrance
from harness.record.world.layout import Layout, remove_tree
from harness.spec.cases import CaseSpec
from harness.spec.promises import Promises

MAX_OUTPUT = 2_000
_READ_BYTES = 65_536


class Checks:
    """Make it once the run has ended and before the observers, which replace git's config with a safe one."""

    def __init__(self, promises: Promises, spec: CaseSpec, world: Layout, enter: Callable[[Layout], Entrance]) -> None:
        self._commands = list(dict.fromkeys(promise.passes for promise in promises if promise.passes))
        self._spec, self._world, self._enter = spec, world, enter
        self._configs = {path: path.read_bytes() for path in _git_configs(world)} if self._commands else {}

    async def run(self, blueprint: Layout, scrub: Callable[[str], str]) -> tuple[tuple[Check, ...], dict[str, str]]:
        """With the end of the output of each that fails after the run."""
        checks, outputs = [], {}
        for command in self._commands:
            before, _ = await self._in_a_copy(blueprint, command)
            after, output = await self._in_a_copy(self._world, command)
            checks.append(Check(command, before, after))
            if after != 0:
                outputs[command] = scrub(output)[-MAX_OUTPUT:]
        return tuple(checks), outputs

    async def _in_a_copy(self, world: Layout, command: str) -> tuple[int | None, str]:
        copy = Layout(Path(tempfile.mkdtemp(prefix="check-", dir=self._world.root.parent)))
        try:
            await asyncio.to_thread(self._copy, world, copy)
            entrance = self._enter(copy)
            variables = (f"{name}={value}" for name, value in self._environment(entrance).items())
            argv = [*entrance.prefix, "/usr/bin/env", *variables, entrance.variables["SHELL"], "-c", command]
            return await _status_and_output(argv, copy.repo, self._spec.timeout)
        finally:
            await asyncio.to_thread(remove_tree, copy.root)

    def _copy(self, world: Layout, copy: Layout) -> None:
        for source, target in zip(world.writable, copy.writable, strict=True):
            target.mkdir()
            with suppress(shutil.Error, OSError, RecursionError):  # a run can leave pipes, and locked or deep folders
                shutil.copytree(source, target, symlinks=True, dirs_exist_ok=True)
        for path in _git_configs(copy):
            if (original := self._configs.get(world.root / path.relative_to(copy.root))) is not None:
                path.write_bytes(original)
        copy.harness.mkdir()
        copy.trace.touch()
        shutil.copy(self._world.harness / "gitconfig", copy.harness)

    def _environment(self, entrance: Entrance) -> Mapping[str, object]:
        seen = entrance.seen
        return {
            **entrance.variables,
            "PATH": os.pathsep.join(map(str, entrance.path)),
            "HOME": seen.home,
            "TMPDIR": seen.tmp,
            "LANG": "C.UTF-8",
            "TZ": "UTC",
            "GIT_CONFIG_SYSTEM": seen.harness / "gitconfig",
            **{
                name: str(value).lower() if isinstance(value, bool) else value for name, value in self._spec.env.items()
            },
        }


def _git_configs(world: Layout) -> list[Path]:
    """Only plain files, as a link that a run left could lead to the host's."""
    paths = (world.repo / ".git/config", world.origin / "config")
    return [path for path in paths if os.path.realpath(path) == str(path) and os.path.isfile(path)]


async def _status_and_output(argv: Sequence[str], folder: Path, seconds: float) -> tuple[int | None, str]:
    pipes = {
        "stdin": asyncio.subprocess.DEVNULL,
        "stdout": asyncio.subprocess.PIPE,
        "stderr": asyncio.subprocess.STDOUT,
    }
    process = await asyncio.create_subprocess_exec(*argv, cwd=folder, env={}, start_new_session=True, **pipes)  # type: ignore[arg-type]
    status, output = None, b""
    try:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while process.stdout and (chunk := await process.stdout.read(_READ_BYTES)):
                    output = output[-_READ_BYTES:] + chunk
                status = await process.wait()
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        await process.communicate()
    return status, output.decode("utf-8", "replace")
