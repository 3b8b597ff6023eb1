"""The digests of all that a recording depends on. When one changes, the snapshot is stale."""

import os
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import msgspec

from harness.digests import digest, file_digest, value_digest
from harness.evidence.events import Called, Loaded, Spawned
from harness.evidence.paths import stored_name
from harness.evidence.snapshot import Recording, Run, Source, Watch
from harness.shell.programs import Programs
from harness.spec.fixtures import FIXTURES_FOLDER, STEPS_FILE, Fixture
from harness.storage import read_text
from harness.toolkit.casebook import Case
from harness.toolkit.graph import Graph
from harness.toolkit.loading import files_under, loading_of, siblings
from harness.toolkit.model import Component, Plugin, Toolkit
from harness.toolkit.plugins import MANIFEST
from harness.toolkit.quotes import quoted_files

CASE_INPUT = "(case settings)"
SCRIPT_INPUT = "(case script)"
CONFIG_INPUT = "(recording settings)"
VERBS_INPUT = "(which of its commands act)"
SERVERS_INPUT = "(names of its MCP servers)"
LISTING_INPUT = "(listed descriptions)"
_INPUT_WORDS = {
    CASE_INPUT: "a setting of the case, such as its prompt or a stand-in,",
    SCRIPT_INPUT: "the case's `script`",
    CONFIG_INPUT: "`record.load`, `record.install` or `programs` in harness.yaml",
    VERBS_INPUT: "the rule for which of the run's commands act on the outside world",
    SERVERS_INPUT: "the list of the toolkit's MCP servers",
    LISTING_INPUT: "the list of skill descriptions that the model chooses from",
}
ABSENT = "absent"
_UNSETTLED = "edited during the recording"
_RUN_BIT = "+x"
_CRLF = "+crlf"
_NOT_RUN_SETTINGS = (
    *("name", "models", "trials", "script", "proofs", "triggers", "control"),
    *("may", "expect", "answer", "promises", "waives", "unrelated"),
)
_UNSTORED_TURNS = 50  # the default of formats 1 and 2, whose digests leave it out
_LISTED_KEYS = ("description", "when_to_use", "disable-model-invocation")
_PROJECT_WIRING = (".claude/settings.json", ".claude/hooks", ".claude/rules")
_PLUGIN_WIRING = (MANIFEST, "settings.json", "hooks")
# In other files, such as a list that a script reads line by line, the final newline can matter.
_PROSE_AND_CODE = (".md", ".sh", ".bash", ".py", ".js", ".mjs", ".cjs", ".ts", ".json", ".yaml", ".yml")
_TOOLKIT_PATH = re.compile(r"(?:/sandbox/toolkit|\$\{?CLAUDE_PLUGIN_ROOT\}?)/([\w./@+-]+)")
_SKILL_PATH = re.compile(r"(?:skills|\.\.)/([\w.-]+)")
_NAMED_INPUT = re.compile(r"\((files in|hooks of|agent|skill) (.*)\)")


class InputChange(NamedTuple):
    """One way in which an input differs from the recorded one."""

    name: str
    how: str

    def __str__(self) -> str:
        return f"{_INPUT_WORDS.get(self.name, self.name)} {self.how}"

    @property
    def is_listing(self) -> bool:
        """Whether the input is the list of a folder's files."""
        named = _NAMED_INPUT.fullmatch(self.name)
        return named is not None and named[1] == "files in"


class Fingerprints:
    """Reads each file once. Make a new one to see later edits.

    A trial whose opens were watched depends on `always`, and on what it loaded and opened. Any other trial depends on
    `reachable_inputs`: all that it could have reached.
    """

    def __init__(
        self, toolkit: Toolkit, graph: Graph, *, with_ignored: bool = False, former: Callable[[str], str] = str
    ) -> None:
        """`former` gives a key or a path as it was before a rename, for the lists that hold those."""
        self._former = former
        self._toolkit, self._with_ignored = toolkit, with_ignored
        self._unfiltered = self if with_ignored else Fingerprints(toolkit, graph, with_ignored=True, former=former)
        self._graph = graph
        self._programs = Programs(toolkit.config.programs)
        self._by_key = {component.key: component for component in toolkit.components}
        self._by_folder = {component.folder: component for component in reversed(toolkit.components)}
        self._fixtures: dict[tuple[str, bool], dict[str, str]] = {}
        self._exact = cache(self._exact_digest)
        self._digest = cache(self._file_digest)
        self._wiring = cache(self._wiring_files)
        self._servers = cache(self._server_names)
        self._listings: dict[object, str] = {}

    def stamped(self, case: Case, recording: Recording, since: float | None = None) -> Recording:
        """A new recording with its inputs. A file that changed after the time `since` is stale at once, since the run
        may have had it as it was before."""

        def stamp(run: Run) -> Run:
            if Watch.OPENS in run.outcome.watched:
                names = {*self._further(case, run), *map(stored_name, quoted)}
                inputs = {name: self._now(name, case) for name in names - always.keys()}
            else:
                inputs = {stored_name(path): self._exact(path) for path in quoted}
                inputs |= self.reachable_inputs(case, recording.source, run.outcome.loaded)
            inputs |= self._acting(run)
            settled = {name: _UNSETTLED if self._changed(name, since) else inputs[name] for name in sorted(inputs)}
            return replace(run, tape=msgspec.structs.replace(run.tape, inputs=settled))

        always = self.always(case, recording.source)
        quoted = () if case.is_control else quoted_files(self._graph, case)
        return replace(recording, inputs=always, runs=tuple(map(stamp, recording.runs)))

    def changes(self, case: Case, recording: Recording) -> list[InputChange]:
        """The inputs that changed. Empty if the recording is fresh.

        Older recordings had the files that git ignores, and are fresh while those stay as they were. To try that first
        also spares most calls of git.
        """
        return self._unfiltered._changes(case, recording) and self._changes(case, recording)

    def _shipped(self, paths: Iterable[str]) -> list[str]:
        return [path for path in paths if self._with_ignored or not self._toolkit.shipping.ignores(path)]

    def _changes(self, case: Case, recording: Recording) -> list[InputChange]:
        found, case = [], self._as_recorded(case, recording)
        if recording.inputs or not all(run.tape.inputs for run in recording.runs):
            found += changed_inputs(recording.inputs, self.always(case, recording.source))
        for run in recording.runs:
            if Watch.OPENS in run.outcome.watched:
                now = {name: self._now(name, case) for name in run.tape.inputs}
            else:
                # An input counts even if this trial can't reach it, as when it came from another trial.
                now = self.reachable_inputs(case, recording.source, run.outcome.loaded)
                beyond = run.tape.inputs.keys() - now.keys()
                now |= {name: self._exact(name) for name in beyond if os.path.isfile(self._toolkit.root / name)}
            now |= self._acting(run) if VERBS_INPUT in run.tape.inputs else {}
            found += changed_inputs(run.tape.inputs, now)
        return sorted(set(found))

    def always(self, case: Case, source: Source) -> dict[str, str]:
        """What each run of the case depends on, whatever it does."""
        if case.is_control:
            return self._fixture(case.fixture, exact=False) | self._settings(case, source)
        loading = loading_of(self._toolkit, case.component)
        wiring = self._wiring(loading.project, loading.plugin.root if loading.plugin else None)
        inputs = {stored_name(path): self._digest(path) for path in wiring}
        inputs |= {name: self._now(name, case) for name in _own_names(case.component)}
        return inputs | self._fixture(case.fixture, exact=False) | self._settings(case, source)

    def reachable_inputs(self, case: Case, source: Source, loaded: Iterable[str] = ()) -> dict[str, str]:
        """All that a run could have reached. `loaded` has the keys of what it loaded."""
        if case.is_control:
            return {}
        loading = loading_of(self._toolkit, case.component)
        paths = set(self._wiring(loading.project, loading.plugin.root if loading.plugin else None))
        if not loading.plugin:
            paths |= self._graph.project_files(loading.project or ".")
        for component in {case.component, *self._components(loaded)}:
            paths |= self._graph.inputs(component)
        inputs = {stored_name(path): self._exact(path) for path in self._shipped(paths)}
        return inputs | self._fixture(case.fixture, exact=True) | self._settings(case, source)

    def _as_recorded(self, case: Case, recording: Recording) -> Case:
        """Before a reply got its `allows`, it was `Ship it` or `{say: Ship it}`, and their digests differ."""
        replies = tuple(r if isinstance(r, str) else msgspec.structs.replace(r, allows=None) for r in case.spec.replies)
        if replies == case.spec.replies:
            return case
        spelt_out = replace(case, spec=msgspec.structs.replace(case.spec, replies=replies))
        recorded = (recording.inputs or recording.runs[0].tape.inputs).get(CASE_INPUT)
        return spelt_out if self._settings(spelt_out, recording.source)[CASE_INPUT] == recorded else case

    def _settings(self, case: Case, source: Source) -> dict[str, str]:
        heard = tuple(reply if isinstance(reply, str) else reply.as_heard for reply in case.spec.replies)
        spec = msgspec.to_builtins(msgspec.structs.replace(case.spec, replies=heard) if heard else case.spec)
        if spec.get("max_turns") == _UNSTORED_TURNS:
            del spec["max_turns"]
        inputs = {CASE_INPUT: value_digest({key: spec[key] for key in spec if key not in _NOT_RUN_SETTINGS})}
        if source == "script":
            inputs[SCRIPT_INPUT] = value_digest(case.spec.script)
        config = self._toolkit.config
        if config.record.load != "auto" or config.record.install or config.programs:
            inputs[CONFIG_INPUT] = value_digest([config.record.load, config.record.install, sorted(config.programs)])
        if case.spec.triggers is not None:
            inputs[LISTING_INPUT] = self._listed(case.component)
        if case.spec.mcp and (servers := self._servers(case.component.plugin)):
            inputs[SERVERS_INPUT] = value_digest(servers)
        return inputs

    def _listed(self, component: Component) -> str:
        if (key := (component.plugin, component.project)) not in self._listings:
            listed = ([self._former(c.key), *_listing(c)] for c in siblings(self._toolkit, component))
            self._listings[key] = value_digest(sorted(listed))
        return self._listings[key]

    def _server_names(self, plugin: Plugin | None) -> list[str]:
        """The runtime never opens the files that declare them, but the stand-ins take their names from there."""
        from harness.toolkit.wiring import Wiring

        return sorted(server.name for server, scope in Wiring(self._toolkit).servers if scope.plugin == plugin)

    def _acting(self, run: Run) -> dict[str, str]:
        """A command that acts is answered and never run, so a verb that comes or goes changes what happens next."""
        own = [call.argv for call in run.changes.commands if call.argv[0] in self._toolkit.config.programs]
        return {VERBS_INPUT: value_digest(list(map(self._programs.acts, own)))} if own else {}

    def _further(self, case: Case, run: Run) -> Iterator[str]:
        """The names of what the run loaded or opened, and of what it looked for."""
        if case.is_control:
            return
        yield from map(stored_name, run.tape.opened)
        loaded = {case.component, *self._components(run.outcome.loaded)}
        # The runtime reads these with the descriptions, and not again.
        loaded |= {skill for component in loaded for _, skill in self._graph.preloads(component) if skill}
        for component in loaded:
            yield from _own_names(component)
        if plugin := loading_of(self._toolkit, case.component).plugin:
            cited = self._graph.inputs(case.component)
            beside = {c.plugin.root for c in self._toolkit.components if c.plugin and c.path in cited}
            yield from (f"(hooks of {root})" for root in beside - {plugin.root})
        steps = (step.run for step in (*case.fixture.steps, *case.spec.setup) if step.run)
        for command in (*steps, *(check.command for check in run.outcome.checks)):
            yield from map(stored_name, self._used_unwatched(command, case.component))
        for event in run.tape.events:
            if isinstance(event, Spawned | Loaded) and event.failed:
                yield f"({'agent' if isinstance(event, Spawned) else 'skill'} {event.name})"
            elif isinstance(event, Called):
                yield from self._looked_for(event.target, case.component, plugin.root if plugin else ".")

    def _used_unwatched(self, command: str, near: Component) -> Iterator[str]:
        """Nothing watches what a step of `setup` or a `passes` opens. A script may use any other of its skill."""
        for name in _SKILL_PATH.findall(command):
            if skill := self._toolkit.resolve("skill", name, near):
                files = self._graph.files_of(skill)
                yield from (path for path in files if not path.endswith(".md") or posixpath.basename(path) in command)
        for path in map(posixpath.normpath, _TOOLKIT_PATH.findall(command)):
            if not path.startswith(("..", "/")):
                yield from files_under(self._toolkit.root, path)

    def _looked_for(self, text: str, near: Component, plugin_root: str) -> Iterator[str]:
        """Listing a folder, or missing a file, opens nothing. So the paths in a call's own text stand in."""
        for name in _SKILL_PATH.findall(text):
            if (skill := self._toolkit.resolve("skill", name, near)) and skill.folder:
                yield f"(files in {skill.folder})"
        for match in _TOOLKIT_PATH.finditer(text):
            path = posixpath.normpath(posixpath.join(plugin_root if match[0][0] == "$" else ".", match[1]))
            if path != "." and not path.startswith(("..", "/")) and not os.path.isfile(self._toolkit.root / path):
                yield f"(files in {path})"

    def _now(self, name: str, case: Case) -> str:
        if not (named := _NAMED_INPUT.fullmatch(name)):
            return self._digest(_path_of(name))
        kind, thing = named.groups()
        if kind == "files in":
            return self._names_in(thing, case.component)
        if kind == "hooks of":
            return value_digest({stored_name(path): self._digest(path) for path in self._wiring(None, thing)})
        found = self._toolkit.resolve("agent" if kind == "agent" else "skill", thing, case.component)
        return self._digest(found.path) if found else ABSENT

    def _names_in(self, folder: str, near: Component) -> str:
        owner = near if near.folder == folder else self._by_folder.get(folder)
        paths = self._graph.files_of(owner) if owner else files_under(self._toolkit.root, folder)
        return value_digest(sorted(self._former(stored_name(path)) for path in self._shipped(paths)))

    def _components(self, keys: Iterable[str]) -> list[Component]:
        return [self._by_key[key] for key in keys if key in self._by_key]

    def _changed(self, name: str, since: float | None) -> bool:
        with suppress(OSError):
            return since is not None and os.stat(self._toolkit.root / name).st_ctime > since
        return False

    def _wiring_files(self, project: str | None, plugin_root: str | None) -> frozenset[str]:
        """Settings, hooks and the scripts that they run, a CLAUDE.md that is loaded, and what config installs."""
        root, base = self._toolkit.root, plugin_root or project or "."
        places = _PLUGIN_WIRING if plugin_root else _PROJECT_WIRING if project else ()
        paths = {path for place in places for path in files_under(root, f"{base}/{place}")}
        # The second pass reads a hooks file that the manifest names.
        for _ in range(2):
            for settings in [path for path in paths if path.endswith(".json")]:
                for word in re.findall(r"[\w.@+-]+(?:/[\w.@+-]+)*", read_text(root / settings, "replace")):
                    name = f"{base}/{re.sub(r'^CLAUDE_(PROJECT_DIR|PLUGIN_ROOT)/', '', word)}"
                    is_ours = not name.endswith(".md") and ("/" in word or word.endswith((".sh", ".py", ".js")))
                    if is_ours and os.path.isfile(root / name):
                        paths.update(files_under(root, name))
        for source in self._toolkit.config.record.install.values():
            paths.update(files_under(root, source))
        return frozenset(self._shipped(paths | self._graph.project_files(project) if project else paths))

    def _fixture(self, fixture: Fixture, *, exact: bool) -> dict[str, str]:
        if (key := (fixture.name, exact)) not in self._fixtures:
            shipped = fixture if self._with_ignored else self._toolkit.shipping.fixture(fixture)
            self._fixtures[key] = dict(_fixture_digests(shipped, exact=exact))
        return self._fixtures[key]

    def _file_digest(self, path: str) -> str:
        file = os.path.join(self._toolkit.root, path)
        if not os.path.isfile(file) or not self._shipped([path]):
            return ABSENT
        return self._exact_digest(path, final_newline=not path.endswith(_PROSE_AND_CODE)) + _run_bit(file)

    def _exact_digest(self, path: str, *, final_newline: bool = True) -> str:
        file = os.path.join(self._toolkit.root, path)
        try:
            if path.endswith(MANIFEST) and (of_content := manifest_digest(Path(file))):
                return of_content
            return file_digest(file, final_newline=final_newline) + _CRLF * self._toolkit.shipping.has_crlf(path, file)
        except OSError:
            return "unreadable"


def manifest_digest(file: Path, **instead: str) -> str | None:
    """Leaves out its version, and takes `instead` for its own values. None if it can't be read."""
    with suppress(ValueError, OSError):
        manifest = msgspec.json.decode(read_text(file), type=dict[str, object]) | instead
        return value_digest({key: value for key, value in manifest.items() if key != "version"})
    return None


def changed_inputs(recorded: dict[str, str], current: dict[str, str]) -> list[InputChange]:
    if recorded == current:
        return []
    names = sorted(recorded.keys() | current.keys())
    changes = ((name, _change(recorded.get(name, ABSENT), current.get(name, ABSENT))) for name in names)
    return [InputChange(name, change) for name, change in changes if change]


def _change(was: str, now: str) -> str | None:
    if was == now:
        return None
    if was.removesuffix(_RUN_BIT) == now.removesuffix(_RUN_BIT):
        # A checkout on Windows has no run bits to compare.
        return None if os.name == "nt" else f"{'lost' if was.endswith(_RUN_BIT) else 'gained'} its run bit"
    if was.replace(_CRLF, "") == now.replace(_CRLF, ""):
        return f"now reaches its users with {'CRLF' if _CRLF in now else 'LF'} line ends"
    return "is new" if was == ABSENT else "is gone" if now == ABSENT else "changed"


def _own_names(component: Component) -> list[str]:
    return [stored_name(component.path), *([f"(files in {component.folder})"] if component.folder else [])]


def _listing(component: Component) -> list[str]:
    return [str(component.frontmatter.get(key)) for key in _LISTED_KEYS]


def _fixture_digests(fixture: Fixture, *, exact: bool) -> Iterator[tuple[str, str]]:
    if fixture.is_stock:
        yield f"(stock fixture {fixture.name})", value_digest(fixture.steps)
        return
    for file in fixture.files:
        inside = file.relative_to(fixture.folder).as_posix()
        name = stored_name(f"{FIXTURES_FOLDER}/{fixture.name}/{inside}")
        if file.is_symlink():
            yield name, digest([os.fsencode(file.readlink().as_posix())])
        elif exact:
            yield name, file_digest(file)
        else:  # the other keys of fixture.yaml are laid under the case's settings
            yield name, value_digest(fixture.steps) if inside == STEPS_FILE else file_digest(file) + _run_bit(file)


def _run_bit(file: str | Path) -> str:
    """Prose is never run, and some file systems give every file the bit."""
    return _RUN_BIT if not str(file).endswith(".md") and os.stat(file).st_mode & 0o100 else ""


def _path_of(name: str) -> str:
    """The reverse of `stored_name`."""
    if "\\" not in name:
        return name
    escape = re.compile(rb"\\(?:\\|x([0-9a-f]{2}))")
    return os.fsdecode(escape.sub(lambda match: bytes([int(match[1], 16)]) if match[1] else b"\\", name.encode()))
