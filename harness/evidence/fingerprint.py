"""The digests of all that a recording depends on. When one changes, the snapshot is stale."""

import codecs
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path

import msgspec

from harness.evidence.effects import stored_name
from harness.evidence.snapshot import Source
from harness.spec.fixtures import FIXTURES_FOLDER, Fixture
from harness.toolkit.casebook import Case
from harness.toolkit.graph import Graph
from harness.toolkit.loading import files_under, loading_of
from harness.toolkit.model import Toolkit

CASE_INPUT = "(case settings)"
SCRIPT_INPUT = "(case script)"
CONFIG_INPUT = "(recording settings)"
_NOT_RUN_SETTINGS = ("name", "trials", "may", "expect", "script", "promises", "triggers", "control")
_PROJECT_WIRING = (".claude/settings.json", ".claude/hooks", ".claude/rules")
_PLUGIN_WIRING = (".claude-plugin/plugin.json", "settings.json", "hooks")


def with_unix_newlines(data: bytes) -> bytes:
    """Git's own test for a binary file is a NUL byte."""
    return data if b"\0" in data else data.replace(b"\r\n", b"\n")


class Fingerprints:
    """Reads each file once. Make a new one to see later edits."""

    def __init__(self, toolkit: Toolkit, graph: Graph) -> None:
        self._toolkit = toolkit
        self._graph = graph
        self._by_key = {component.key: component for component in toolkit.components}
        self._fixtures: dict[str, dict[str, str]] = {}
        self._digest = cache(self._file_digest)
        self._wiring = cache(self._wiring_files)

    def of(self, case: Case, source: Source, loaded: Iterable[str] = ()) -> dict[str, str]:
        """`loaded` has the keys of the components that the runs really loaded."""
        loading = loading_of(self._toolkit, case.component)
        paths = set(self._wiring(loading.project, loading.plugin.root if loading.plugin else None))
        for component in {case.component, *(self._by_key[key] for key in loaded if key in self._by_key)}:
            paths |= self._graph.inputs(component)
        inputs = {stored_name(path): self._digest(path) for path in paths} | self._fixture(case.fixture)
        spec = msgspec.to_builtins(case.spec)
        inputs[CASE_INPUT] = _value_digest({key: spec[key] for key in spec if key not in _NOT_RUN_SETTINGS})
        if source == "script":
            inputs[SCRIPT_INPUT] = _value_digest(case.spec.script)
        config = self._toolkit.config
        if config.record.load != "auto" or config.record.install or config.programs:
            inputs[CONFIG_INPUT] = _value_digest([config.record.load, config.record.install, sorted(config.programs)])
        return inputs

    def _wiring_files(self, project: str | None, plugin_root: str | None) -> frozenset[str]:
        """CLAUDE.md, settings, hooks and the scripts that they run, and the files that config installs."""
        root, base = self._toolkit.root, plugin_root or project or "."
        places = _PLUGIN_WIRING if plugin_root else _PROJECT_WIRING if project else ()
        paths = {path for place in places for path in files_under(root, f"{base}/{place}")}
        # The second pass reads a hooks file that the manifest names.
        for _ in range(2):
            for settings in [path for path in paths if path.endswith(".json")]:
                for word in re.findall(r"[\w.@+-]+(?:/[\w.@+-]+)*", (root / settings).read_text("utf-8", "replace")):
                    name = f"{base}/{re.sub(r'^CLAUDE_(PROJECT_DIR|PLUGIN_ROOT)/', '', word)}"
                    is_ours = not name.endswith(".md") and ("/" in word or word.endswith((".sh", ".py", ".js")))
                    if is_ours and os.path.isfile(root / name):
                        paths.update(files_under(root, name))
        for source in self._toolkit.config.record.install.values():
            paths.update(files_under(root, source))
        # A plugin's CLAUDE.md is for its developers, and never reaches its users.
        return frozenset(paths if plugin_root else paths | self._graph.project_files(base))

    def _fixture(self, fixture: Fixture) -> dict[str, str]:
        if fixture.name not in self._fixtures:
            prefix = f"{FIXTURES_FOLDER}/{fixture.name}"
            digests = {
                stored_name(f"{prefix}/{file.relative_to(fixture.folder).as_posix()}"): _digest(_fixture_bytes(file))
                for file in fixture.files
            }
            if fixture.is_stock:
                digests = {f"(stock fixture {fixture.name})": _value_digest(fixture.steps)}
            self._fixtures[fixture.name] = digests
        return self._fixtures[fixture.name]

    def _file_digest(self, path: str) -> str:
        try:
            with open(os.path.join(self._toolkit.root, path), "rb") as file:
                data = file.read()
        except OSError:
            return "unreadable"
        if path.endswith(".claude-plugin/plugin.json"):
            with suppress(ValueError):
                manifest = msgspec.json.decode(data.removeprefix(codecs.BOM_UTF8), type=dict[str, object])
                return _value_digest({key: value for key, value in manifest.items() if key != "version"})
        return _digest(data)


def changed_inputs(recorded: dict[str, str], current: dict[str, str]) -> list[str]:
    return [
        f"{name} {'is new' if name not in recorded else 'is gone' if name not in current else 'changed'}"
        for name in sorted(recorded.keys() | current.keys())
        if recorded.get(name) != current.get(name)
    ]


def _fixture_bytes(file: Path) -> bytes:
    return os.fsencode(file.readlink()) if file.is_symlink() else file.read_bytes()


def _digest(data: bytes) -> str:
    return sha256(with_unix_newlines(data.removeprefix(codecs.BOM_UTF8))).hexdigest()[:16]


def _value_digest(value: object) -> str:
    return _digest(msgspec.json.encode(value, order="sorted"))
