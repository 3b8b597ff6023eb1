"""Runs the commands of `passes` promises. Each gets its own copy of a world, so nothing that it does is an effect."""

import asyncio
import os
import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from harness.evidence.snapshot import Check
from harness.record.runtimes.launcher import variables_of
from harness.record.sandboxes import run_inside
from harness.shell.strict import has_parts, strict
from harness.spec.cases import CaseSpec
from harness.spec.promises import Promises
from harness.standins.answers import missing_programs
from harness.standins.github import mirror
from harness.standins.web import NO_RETRIES
from harness.verify.promises.matching import NOT_FOUND
from harness.world.layout import Entrance, Layout, new_world, remove_tree

MAX_OUTPUT = 2_000
# make has one status for every failure.
_MAKE_LACKED = re.compile(rf"^g?make(\[\d+\])?: \*\*\* .* Error {NOT_FOUND}$", re.MULTILINE)
# `! grep TODO src/` succeeds if there is no such folder.
_UNREAD = re.compile(r"^(?:grep|rg|cat): ([^*\n]+?): No such file", re.MULTILINE)
# How Python, cargo and git say that they lack a tool, and how package managers say that they can't fetch one.
_UNAVAILABLE = re.compile(
    r"^\S*python[\d.]*: No module named |^error: no such command: |^git: '.*' is not a git command"
    r"|^npm (error|ERR!) (code (ENOTFOUND|EAI_AGAIN|ENETUNREACH|ECONNREFUSED|ENOTCACHED)|npx canceled due to missing)"
    r"|^npm (error|ERR!) could not determine executable to run|ERR_PNPM_META_FETCH_FAIL"
    r"|Error when performing the request to http|^error .*getaddrinfo (ENOTFOUND|EAI_AGAIN) registry"
    r"|^ERROR: No matching distribution found|^ERROR: Could not install packages due to .*ConnectionPool"
    r"|(error:|Caused by:|[×▶]) Failed to (fetch|download):? `|^error: failed to (download|get `.*` as a dependency)"
    r"|^(go: |\S+\.go:\d+).*dial tcp: lookup |Could not transfer artifact |Could not (GET|HEAD) 'http"
    r"|^Could not (fetch specs from|reach host) ",
    re.MULTILINE,
)


class Checks:
    """Make it once the run has ended and before the observers, which replace git's config with a safe one."""

    def __init__(self, promises: Promises, spec: CaseSpec, world: Layout, enter: Callable[[Layout], Entrance]) -> None:
        self.commands = list(dict.fromkeys(promise.passes for promise in promises if promise.passes))
        self._spec, self._world, self._enter = spec, world, enter
        self._configs = {path: path.read_bytes() for path in _git_configs(world)} if self.commands else {}

    async def run(self, blueprint: Layout, scrub: Callable[[str], str]) -> tuple[tuple[Check, ...], dict[str, str]]:
        """The statuses, and the end of the output of each that fails after the run."""
        checks, outputs = [], {}
        for command in self.commands:
            before, _ = await self._in_a_copy(blueprint, command)
            after, output = await self._in_a_copy(self._world, command)
            lacked = after not in (0, None) and _lacked_a_tool(command, output)
            checks.append(Check(command, before, after, by_parts=has_parts(command), lacked_a_tool=lacked))
            if after != 0:
                outputs[command] = scrub(output)[-MAX_OUTPUT:]
        return tuple(checks), outputs

    async def _in_a_copy(self, world: Layout, command: str) -> tuple[int | None, str]:
        copy = new_world("check", self._world.root.parent)
        try:
            await asyncio.to_thread(self._copy, world, copy)
            entrance = self._enter(copy)
            mirror.install_for_checks(copy, entrance.seen)
            entrance = replace(entrance, path=(entrance.seen.harness / "bin", *entrance.path))
            argv, variables = [entrance.variables["SHELL"], "-c", strict(command)], variables_of(self._spec)
            status, output = await run_inside(entrance, copy, argv, NO_RETRIES | variables, self._spec.timeout)
            # `! scanner detect` succeeds without a scanner. With `||`, that is foreseen.
            may_hide = "||" not in command and re.search(r"!|\$\(|\b(if|while|until|for|(ba)?sh)\b", command)
            is_hollow = status == 0 and may_hide and _lacked_a_tool(command, output)
            is_lacking = is_hollow or (status and _MAKE_LACKED.search(output))
            if status == 0 and may_hide and any(path in command for path in _UNREAD.findall(output)):
                status = 2  # as grep's own
            return NOT_FOUND if is_lacking else status, output
        finally:
            await asyncio.to_thread(remove_tree, copy.root)

    def _copy(self, world: Layout, copy: Layout) -> None:
        for source, target in zip(world.writable, copy.writable, strict=True):
            with suppress(shutil.Error, OSError, RecursionError):  # a run can leave pipes, and locked or deep folders
                shutil.copytree(source, target, symlinks=True, dirs_exist_ok=True)
        for path in _git_configs(copy):
            if (original := self._configs.get(world.root / path.relative_to(copy.root))) is not None:
                path.write_bytes(original)
        copy.harness.mkdir()
        copy.trace.touch()
        shutil.copy(self._world.harness / "gitconfig", copy.harness)


def _lacked_a_tool(command: str, output: str) -> bool:
    named = set(re.findall(r"[\w.+-]+", command))
    return bool(_UNAVAILABLE.search(output)) or not named.isdisjoint(missing_programs(output))


def _git_configs(world: Layout) -> list[Path]:
    """Only plain files, as a link that a run left could lead to the host's."""
    paths = (world.repo / ".git/config", world.origin / "config")
    return [path for path in paths if os.path.realpath(path) == str(path) and os.path.isfile(path)]
