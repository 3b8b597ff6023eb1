"""Holds a person's own Claude Code to the world: the settings that it starts with, and the paths of its file tools."""

import json
import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from glob import escape, glob
from pathlib import Path
from typing import Any

from harness.model.wire import Json
from harness.record.runtimes.attended import Setup
from harness.record.runtimes.attended.relays import OUR_HOOK
from harness.storage import read_text
from harness.toolkit.frontmatter import parse_frontmatter
from harness.world.install import write_frontmatter
from harness.world.layout import IN_SANDBOX, MOUNT_POINTS, Layout

PATH_KEYS = ("file_path", "notebook_path", "path", "scriptPath", "filePath")
CONTAINED = (
    *("Bash", "Read", "Write", "Edit", "MultiEdit", "NotebookEdit", "Glob", "Grep", "Monitor"),
    *("Skill", "Agent", "Task", "Workflow", "EnterWorktree", "ExitWorktree"),
)
"""The tools that need no prompt in a sandbox. What any other does is for Claude Code to ask about."""
NO_UPDATES = {"DISABLE_AUTOUPDATER": "1", "FORCE_AUTOUPDATE_PLUGINS": ""}
_EVENTS = (
    *("SessionStart", "UserPromptSubmit", "UserPromptExpansion", "PreToolUse", "PermissionRequest", "PostToolUse"),
    *("PostToolUseFailure", "SubagentStart", "SubagentStop", "Stop", "StopFailure", "ConfigChange"),
)
_OF_THEIR_ACCOUNT = ("Artifact", "PushNotification", "RemoteTrigger", "SendUserFile", "ShareOnboardingGuide")
"""Tools that a login brings, and that act on the real world. A recording has none of them."""
_KEPT_FOR = "cleanupPeriodDays"
_HOLDS_READS = "blockReadsOutsideWorkingDirectories"
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc", "/opt", "/dev", "/sys", "/sandbox")
_PROJECT_SETTINGS = ".claude/settings.json"
_MEMORY = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", ".claude/**")
# Claude Code starts these by itself, and not through the prefix.
_OUTSIDE = re.compile(r"\w+Helper|\w+AuthRefresh|awsCredentialExport|processWrapper|lspServers")
_PLACEHOLDER = re.compile(r"(\$\{CLAUDE_\w+\})")


def pinned_settings(setup: Setup, relays: Path, *, has_shell_lines: bool) -> Json:
    """They beat a project's own, and hold for this session alone."""
    world = setup.world
    variables = {
        "CLAUDE_CODE_SHELL_PREFIX": str(relays / "prefix"),
        "CLAUDE_CODE_SHELL": shutil.which("bash") or "/bin/sh",
        "CLAUDE_CODE_TMPDIR": str(world.runtime),
        "CLAUDE_CODE_PLUGIN_CACHE_DIR": str(world.config / "plugins"),
        "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
        "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
        "CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION": "false",
        "CLAUDE_CODE_SKIP_PROMPT_HISTORY": "",  # with that there would be no transcript
        **NO_UPDATES,
        "PATH": os.pathsep.join([str(relays / "bin"), *os.get_exec_path()]),
    }
    its_own = {
        "enabled": True,
        "autoAllowBashIfSandboxed": False,
        "network": {"allowUnixSockets": [str(setup.gateway)]},  # for the shims
        "filesystem": {"allowWrite": [*map(str, world.writable), str(world.trace)]},
    }
    # No hook sees an `@` path. The setting that holds those also refuses a shell line with `$(…)`, so rules do it then.
    rules = _rules_against_the_rest(setup) if has_shell_lines else []
    permissions: Json = {"deny": [*_OF_THEIR_ACCOUNT, *rules], "additionalDirectories": [str(world.root)]}
    # Without their own settings it deletes no old transcript, unless the project names a period.
    names_a_period = _KEPT_FOR in _loaded(world.repo / _PROJECT_SETTINGS)
    return {
        **({_KEPT_FOR: 36_500} if names_a_period else {}),
        "env": variables,
        "hooks": {event: [{"hooks": [{"type": "command", "command": OUR_HOOK}]}] for event in _EVENTS},
        "disableAllHooks": False,
        "disableDeepLinkRegistration": "disable",  # or it makes itself the handler of its links on their desktop
        "disableAutoMode": "disable",  # which a plan's approval would offer, and no recording has
        "remoteControlAtStartup": False,
        "permissions": permissions | ({} if has_shell_lines else {_HOLDS_READS: True}),
        "claudeMdExcludes": [f"{str(folder).rstrip('/')}/{name}" for folder in world.root.parents for name in _MEMORY],
        # On Linux its own is bubblewrap too, and fills the repository with placeholders.
        "sandbox": {"enabled": False} if setup.isolates or sys.platform == "linux" else its_own,
    }


def _rules_against_the_rest(setup: Setup) -> list[str]:
    """One for each thing on this machine beside the way to the world, and to the run's own transcript."""
    own = (setup.world.root, setup.config / "projects" / folder_name(setup.world.repo), setup.config / "plans")
    ways = {folder for path in (*own, Path("/tmp/x"), Path("/var/tmp/x")) for folder in path.parents}
    ways |= {folder.resolve() for folder in ways}
    beside = {Path(path) for folder in ways for path in glob(f"{escape(str(folder))}/*", include_hidden=True)}
    kept = {*ways, *own, *map(Path, _SYSTEM)}
    # A rule for a link holds for where it leads too.
    others = (path for path in beside if kept.isdisjoint((path, Path(os.path.realpath(path)))))
    rest = sorted(os.path.normpath(path).lstrip("/") for path in others)
    return [f"Read(//{re.sub(r'[][()*!#]', '?', path)}{below})" for path in rest for below in ("", "/**")]


def folder_name(project: Path) -> str:
    """As Claude Code names the folder of a project's transcripts."""
    return re.sub("[^A-Za-z0-9]", "-", str(project))


def project_variables(world: Layout) -> dict[str, str]:
    given = _loaded(world.repo / _PROJECT_SETTINGS).get("env")
    return {str(name): str(value) for name, value in given.items()} if isinstance(given, dict) else {}


class FileGuard:
    """A file tool works on the host, so it is led to the file that the sandbox shows by the same name."""

    def __init__(self, world: Layout, config: Path, *, isolates: bool) -> None:
        self._world = world
        self._aliases = {world.root: world.root, config: world.config, Path.home(): world.home}
        if isolates:
            temporary = dict.fromkeys(map(Path, ("/tmp", "/var/tmp")), world.tmp)
            self._aliases |= {IN_SANDBOX.root: world.root, **temporary}

    def seen(self, given: str, folder: str) -> Path:
        """The path as the world knows it."""
        path = Path(os.path.normpath(os.path.join(folder, os.path.expanduser(given))))
        top = max(filter(path.is_relative_to, self._aliases), key=lambda top: len(top.parts), default=None)
        return self._aliases[top] / path.relative_to(top) if top else path

    def on_the_host(self, seen: Path) -> Path | None:
        """None if it lies beyond the world, or a link leads there."""
        world = self._world
        inner = seen.relative_to(world.root).parts if seen.is_relative_to(world.root) else None
        if inner is not None and not {*inner[:1]} & {*MOUNT_POINTS, world.tmp.name, world.beside.name}:
            seen = world.beside.joinpath(*inner)
        real = Path(os.path.realpath(seen))
        return seen if any(map(real.is_relative_to, (*world.writable, world.beside))) else None


def give_hooks_a_shell(world: Layout) -> None:
    """A hook with `args` is started with no shell, and so would pass the prefix by. This writes it as one line."""
    for path, data in _definitions(world):
        hooks = [hook for hook in _mappings(data) if _skips_the_shell(hook)]
        for hook in hooks:
            hook["command"] = " ".join(map(_shell_word, [hook["command"], *hook.pop("args")]))
        if hooks and path.suffix == ".json":
            path.write_text(json.dumps(data, indent=2), encoding="utf-8")
        elif hooks:
            write_frontmatter(path, data)


def uncontained(world: Layout) -> Iterator[tuple[str, str]]:
    """Each file and key by which Claude Code would run or reach something outside the sandbox."""
    for path, data in _definitions(world):
        keys = [key for key in data if _OUTSIDE.fullmatch(str(key))] + ["lspServers"] * (path.name == ".lsp.json")
        keys += ["args" for hook in _mappings(data) if _skips_the_shell(hook)]
        keys += ["url" for hook in _mappings(data.get("hooks")) if hook.get("type") == "http"]
        yield from (("/".join(path.relative_to(world.root).parts[1:]), key) for key in dict.fromkeys(keys))


def hooks_or_denies(world: Layout, tool: str) -> bool:
    """Tells whether a hook's matcher or a deny rule singles the tool out."""
    for _, data in _definitions(world):
        matchers = (str(group.get("matcher") or "*") for group in _mappings(data.get("hooks")))
        rules = (rule for given in _mappings(data.get("permissions")) for rule in given.get("deny") or ())
        if any(_singles_out(matcher, tool) for matcher in matchers) or any(tool in str(rule) for rule in rules):
            return True
    return False


def _singles_out(matcher: str, tool: str) -> bool:
    with suppress(re.error):
        return tool in matcher or bool(re.search(matcher, tool) and not re.search(matcher, ""))
    return False


def _definitions(world: Layout) -> Iterator[tuple[Path, Json]]:
    """Claude Code follows links, and also loads the `.claude` of a folder that it comes to work in."""
    root, pending, seen = world.root.resolve(), [*world.repo.rglob(".claude"), world.toolkit], set()
    while pending:
        real = os.path.realpath(path := pending.pop())
        if (real, path.suffix) in seen or not Path(real).is_relative_to(root) or path.name == "node_modules":
            continue
        seen.add((real, path.suffix))
        if path.is_dir():
            with suppress(OSError):
                pending += path.iterdir()
        elif path.suffix in (".json", ".md") and path.is_file() and (data := _loaded(path)):
            yield path, data


def _loaded(path: Path) -> Json:
    data = None
    with suppress(OSError, ValueError, RecursionError):
        text = read_text(path, "replace")
        if path.suffix == ".json":
            data = json.loads(text)
        elif "hooks" in (values := parse_frontmatter(text).values):
            data = values
    return data if isinstance(data, dict) else {}


def _mappings(value: Any) -> Iterator[Json]:
    if isinstance(value, dict):
        yield value
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _mappings(inner)


def _skips_the_shell(hook: Json) -> bool:
    return hook.get("type") == "command" and "command" in hook and isinstance(hook.get("args"), list)


def _shell_word(word: object) -> str:
    parts = filter(None, _PLACEHOLDER.split(str(word)))
    return "".join(f'"{part}"' if _PLACEHOLDER.fullmatch(part) else shlex.quote(part) for part in parts) or "''"
