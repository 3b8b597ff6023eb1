"""Writes what starts a run: its environment, git config and shims, and the script that the SDK calls."""

import json
import marshal
import os
import re
import shlex
import shutil
from collections.abc import Iterable, Mapping
from importlib.util import find_spec
from pathlib import Path

import msgspec

from harness.errors import HarnessError
from harness.record.observers.trace import HOOK_SWITCHES
from harness.record.quirks import tracer_settings
from harness.spec.cases import CaseSpec
from harness.spec.config import CONFIG_FILE
from harness.spec.yamlfile import error_at
from harness.standins.answers import as_text
from harness.toolkit.model import Toolkit
from harness.world.git import EMAIL, NAME, SYSTEM_CONFIG
from harness.world.layout import IN_SANDBOX, Entrance, Layout, write_file
from harness.world.worktree import main_checkout

INSIDE = Path(__file__).parents[1] / "inside"
DUMMY_KEY = "dummy-key-of-skill-harness"
_RUNTIME_SWITCHES = {
    "ANTHROPIC_API_KEY": DUMMY_KEY,
    "ANTHROPIC_BASE_URL": "${GATEWAY}",  # start.py fills in the address, in any variable
    "CLAUDE_CODE_ENTRYPOINT": "sdk-py",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "DISABLE_AUTOUPDATER": "1",
    "CLAUDE_CODE_SDK_READS_SESSION_STATE": "1",  # or the SDK can't wait for background agents
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",  # or `memory: project` writes into the repository by itself
    "CLAUDE_CODE_GATEWAY_HINT_HEADERS": "1",  # tells a turn from a request that the runtime makes by itself
    "CLAUDE_CODE_MAX_RETRIES": "0",  # the gateway retries, and knows what is worth retrying
    "API_FORCE_IDLE_TIMEOUT": "0",
}
# The gateway passes a reply on only when it is whole, so to the runtime a long one is a long silence.
_PATIENCE = ("API_TIMEOUT_MS", "CLAUDE_STREAM_IDLE_TIMEOUT_MS", "CLAUDE_ASYNC_AGENT_STALL_TIMEOUT_MS")
# What the user's own Claude Code would send depends on these, so a run gets them too.
_SHAPES_REQUESTS = re.compile(
    r"ANTHROPIC_(DEFAULT_(FABLE|OPUS|SONNET|HAIKU)_MODEL(_SUPPORTED_CAPABILITIES)?|SMALL_FAST_MODEL)"
    r"|CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS|DISABLE_PROMPT_CACHING"
)
_MARSHAL_VERSION = 4  # which every Python reads, as a container has its own


def bundled_runtime() -> Path:
    """The Claude Code in the SDK. Never a `claude` from PATH, whose version and settings are unknown."""
    package = find_spec("claude_agent_sdk")
    assert package and package.origin  # `require_recording` has seen to it
    runtime = Path(package.origin).with_name("_bundled") / "claude"
    if not runtime.is_file():
        raise HarnessError("this build of claude-agent-sdk bundles no Claude Code. Install its wheel, not its source.")
    return runtime


def require_shimmable(toolkit: Toolkit) -> None:
    for name in toolkit.config.programs:
        if "/" in name or not name.strip("."):
            problem = f"`{name}` can't be watched, as only a program that is found on PATH can. Give its name alone."
            raise error_at(toolkit.root / CONFIG_FILE, CONFIG_FILE, ("programs", name), problem)


def install_programs(world: Layout) -> None:
    """Puts our own programs, and the trace that they write, into a world."""
    shutil.copytree(INSIDE, world.harness, ignore=shutil.ignore_patterns("__*"), dirs_exist_ok=True)
    world.trace.touch()


def variables_of(spec: CaseSpec) -> dict[str, str]:
    return {key: as_text(value) for key, value in spec.env.items()}


def write_launcher(
    world: Layout,
    spec: CaseSpec,
    shimmed: Iterable[str],
    entrance: Entrance,
    further: Mapping[str, str],
    *,
    trace: bool,
) -> Path:
    """`further` are variables for the runtime."""
    seen, runtime, gateway = entrance.seen, entrance.runtime, entrance.gateway
    python = [str(entrance.python), "-SEsB"]
    install_programs(world)

    shim = shlex.join([*python, str(seen.harness / "shim.py"), str(gateway)])
    write_file(world.harness / "shim", f'#!/bin/sh\nexec {shim} "$0" "$@"\n'.encode(), executable=True)
    (shims := world.harness / "bin").mkdir()
    for name in {*shimmed, *spec.stubs} - set(spec.hide):
        os.symlink("../shim", f"{shims}/{name}")
    path = os.pathsep.join(map(str, (seen.harness / "bin", *entrance.path)))
    # A login shell would reset PATH, and lose the shims.
    write_file(world.home / ".profile", f"export PATH={shlex.quote(path)}\n".encode())
    write_file(world.harness / "gitconfig", _git_config(seen).encode())
    trust = {"projects": {str(place): {"hasTrustDialogAccepted": True} for place in (seen.repo, main_checkout(seen))}}
    write_file(world.config / ".claude.json", json.dumps(trust).encode())

    environment = {**entrance.environment, **further, **_environment(seen, spec, path)}
    settings = {"gateway": gateway, "runtime": runtime, "cwd": seen.repo, "env": environment}
    settings["tracing"] = tracer_settings(seen, entrance.path) if trace else {}
    # Python reads this with no import.
    write_file(world.harness / "settings", marshal.dumps(msgspec.to_builtins(settings, enc_hook=str), _MARSHAL_VERSION))
    command = [*entrance.prefix, *python, str(seen.harness / "start.py"), str(seen.harness / "settings")]
    # The SDK hands over its whole environment, credential included.
    launcher = world.root / "launch"
    write_file(launcher, os.fsencode(f'#!/bin/sh\nexec env -i {shlex.join(command)} "$@"\n'), executable=True)
    return launcher


def _environment(seen: Layout, spec: CaseSpec, path: str) -> dict[str, object]:
    return {
        **_RUNTIME_SWITCHES,
        **{name: value for name, value in os.environ.items() if _SHAPES_REQUESTS.fullmatch(name)},
        **dict.fromkeys(_PATIENCE, str(int(spec.timeout * 1000) + 60_000)),
        "PATH": path,
        "CLAUDE_CONFIG_DIR": seen.config,
        "CLAUDE_CODE_TMPDIR": seen.runtime,
        "XDG_RUNTIME_DIR": seen.runtime,
        "GIT_CEILING_DIRECTORIES": seen.root,
        "GIT_TRACE2_EVENT": seen.trace,
        "GIT_TRACE2_EVENT_NESTING": "1",
        "GIT_OPTIONAL_LOCKS": "0",
        **variables_of(spec),
    }


def _git_config(seen: Layout) -> str:
    def quoted(path: Path) -> str:
        return json.dumps(str(path), ensure_ascii=False)

    return (
        f"[user]\nname = {NAME}\nemail = {EMAIL}\n{SYSTEM_CONFIG}"
        f"[trace2]\neventTarget = {quoted(seen.trace)}\nenvVars = {','.join(HOOK_SWITCHES)}\n"
        f"[url {quoted(seen.origin)}]\ninsteadOf = {IN_SANDBOX.origin}\n"
    )
