"""Finds the cases and fixtures of a toolkit's components, and the secrets that they invent."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from posixpath import basename
from typing import TypeVar

import msgspec

from harness.digests import file_digest
from harness.errors import HarnessError, did_you_mean, nearest
from harness.spec.allowances import May
from harness.spec.cases import CASE_SUFFIXES, CASES_FOLDER, CONTROL_SUFFIX, HOOK_KEYS, HOOK_PREFIX, CaseFile, CaseSpec
from harness.spec.config import CONFIG_FILE
from harness.spec.fixtures import FIXTURES_FOLDER, Fixture, fixture_folders, load_fixture
from harness.spec.promises import Promises
from harness.spec.yamlfile import Misfit, error_at, read_yaml
from harness.toolkit.loading import files_under, hook_case, loading_of, stand_in
from harness.toolkit.model import Component, Toolkit
from harness.toolkit.shipping import Shipping
from harness.toolkit.tree import join
from harness.toolkit.wiring import LOCAL_SETTINGS, Wiring

T = TypeVar("T")

_LIKE_THE_FOLDER = (CASES_FOLDER, "case", ".cases")
_NEED_A_MODEL = (
    "prompt",
    "script",
    "proofs",
    "model",
    "models",
    "trials",
    "max_turns",
    "may",
    "expect",
    "answer",
    "promises",
    "waives",
    "unrelated",
    "triggers",
    "control",
)
_NEEDS_FIND = r"`answer` needs `find`, as in `find: 'Verdict: (\w+)'`, in the case or at the top of its file"
_DEFAULTS = CaseSpec()
FALLBACK_MODEL = "sonnet"


def case_files(toolkit: Toolkit) -> dict[str, str]:
    """Each file's path, by the key that its name gives."""
    files: dict[str, str] = {}
    paths = list(_entries(toolkit.root, CASES_FOLDER)) if os.path.lexists(toolkit.root / CASES_FOLDER) else []
    for path in paths:
        key, suffix = os.path.splitext(path.removeprefix(f"{CASES_FOLDER}/"))
        if suffix.lower() in CASE_SUFFIXES and files.setdefault(key, path) != path:
            raise HarnessError(f"{files[key]} and {path} are for the same skill. Merge them.")
    keys = {component.key.lower(): component.key for component in toolkit.components}
    for path in set(paths) - set(files.values()):
        meant = keys.get(re.sub(r"(\.ya?ml)?(\.\w+|~)?$", "", path.lower().removeprefix(f"{CASES_FOLDER}/"), count=1))
        if meant and meant not in files and not path.lower().endswith(".md"):
            raise HarnessError(f"{path} isn't read. Rename it to {CASES_FOLDER}/{meant}.yaml.")
    for path, key in _elsewhere(toolkit):
        if _holds_cases(toolkit.root, path):
            raise HarnessError(f"{path} isn't read. Move what it holds to {CASES_FOLDER}/{key}.yaml.")
    return files


def meant_key(name: str, keys: Collection[str]) -> str | None:
    """The key that a stray file is likely for, whatever its letter case and its folder."""
    known = {spelling.lower(): key for key in keys for spelling in (basename(key), key)}
    guesses = [name.lower(), *reversed(name.lower().split("/"))]
    found = next((guess for guess in guesses if guess in known), None)
    found = found or next(filter(None, (nearest(guess, known) for guess in guesses)), None)
    return known[found] if found else None


def _entries(root: Path, folder: str) -> Iterator[str]:
    """A folder or link that is named as a case file counts as one, so that reading it says what is wrong."""
    try:
        with os.scandir(root / folder) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
        for entry in entries:
            is_folder = entry.is_dir() and not entry.name.lower().endswith(CASE_SUFFIXES)
            if is_folder and entry.is_symlink() and (root / folder).resolve().is_relative_to(Path(entry).resolve()):
                continue
            yield from _entries(root, f"{folder}/{entry.name}") if is_folder else [f"{folder}/{entry.name}"]
    except OSError as error:
        raise HarnessError(f"{folder} can't be read ({error.strerror}). Make it a readable folder.") from error


def _elsewhere(toolkit: Toolkit) -> Iterator[tuple[str, str]]:
    """YAML files where users may take cases to belong, each with the key that it would be for."""
    tree, keys = toolkit.tree, {component.name.lower(): component.key for component in toolkit.components}
    owners = {skill.folder: skill.key for skill in toolkit.skills if skill.folder}
    homes = {".", "tests", "test", ".claude", *(component.home for component in toolkit.components), *owners}
    for home in sorted(homes):
        listing = tree.listing(home)
        if home != "." and CONFIG_FILE in listing.files:
            continue  # a toolkit of its own
        paths = [join(home, name) for name in listing.files if home in owners and name.lower().startswith("case")]
        for folder in (join(home, name) for name in listing.folders if name.lower() in _LIKE_THE_FOLDER):
            paths += [f"{folder}/{name}" for name in tree.listing(folder).files if folder != CASES_FOLDER]
        for path in sorted(paths):
            stem, suffix = os.path.splitext(basename(path).lower())
            key = owners.get(home) or keys.get(stem) or (stem.startswith(HOOK_PREFIX) and stem)
            if key and suffix in CASE_SUFFIXES:
                yield path, key


def _holds_cases(root: Path, path: str) -> bool:
    """Other tools have cases too, in shapes of their own."""
    with suppress(HarnessError):
        return read_yaml(root / path, CaseFile, path) != CaseFile()
    return False


@dataclass(frozen=True)
class Case:
    component: Component
    spec: CaseSpec
    fixture: Fixture
    file_may: May = May()  # noqa: RUF009
    path: str | None = None
    """The case file, if there is one."""
    file_promises: Promises = ()
    is_control: bool = False
    """It is another case's prompt, run without the toolkit. It has a snapshot, and no verdict."""

    @property
    def id(self) -> str:
        return f"{self.component.key}/{self.spec.name}"

    @property
    def is_hook(self) -> bool:
        return self.component.kind == "hook"

    @property
    def must_load(self) -> bool:
        """Whether a run proves nothing unless the component loads."""
        return bool(self.spec.skill) if self.is_hook else not self.is_control and self.spec.triggers is None

    @property
    def control(self) -> "Case | None":
        """A slash command means nothing without the toolkit, so the skill's description says what is wanted."""
        if not self.spec.control:
            return None
        prompt = self.spec.prompt or "/"
        if prompt.startswith("/"):
            task = self.component.frontmatter.get("description") or self.component.name
            prompt = "\n\n".join((f"Do this: {task}", *prompt.split(maxsplit=1)[1:]))
        name, model = self.spec.name + CONTROL_SUFFIX, None if self.spec.models else self.spec.model or self.own_model
        spec = msgspec.structs.replace(self.spec, name=name, prompt=prompt, model=model, control=False, triggers=None)
        return replace(self, spec=spec, is_control=True)

    @property
    def hosts(self) -> set[str]:
        """Those that its run or its setup really reaches."""
        lists = (self.spec.network, *(step.network for step in (*self.fixture.steps, *self.spec.setup)))
        return {host for hosts in lists for host in hosts if not host.startswith("!")}

    @property
    def own_model(self) -> str | None:
        """The model that the skill itself names."""
        named = self.component.frontmatter.get("model")
        return named if isinstance(named, str) and named != "inherit" else None

    def overruling(self, model: str) -> str | None:
        """The model that a run must be told to use, or None where the skill's own is meant."""
        return model if model and (self.spec.models or not self.own_model) else None


class CaseBook:
    """The case files and fixtures of a toolkit."""

    def __init__(self, toolkit: Toolkit) -> None:
        self._toolkit = toolkit
        self._fixture_folders = fixture_folders(toolkit.root)
        self._fixtures: dict[str, Fixture] = {}
        self._parsed: dict[tuple[str, str], CaseFile] = {}
        """By path and digest, as a command may add a case and read the file again."""
        self.files = case_files(toolkit)
        """Each case file's path, by the key of its component."""

    def select(self, names: Sequence[str] | None) -> list[Component]:
        """What `--skill` chooses, among the toolkit's components and its files of hook cases."""
        hooks = [stand_in(key) for key in self.files if self._is_for_hooks(key) and (not names or key in names)]
        others = [name for name in names or () if all(name != hook.key for hook in hooks)]
        return [*(self._toolkit.select(others) if others or not names else ()), *hooks]

    def fixture(self, name: str) -> Fixture:
        if name not in self._fixture_folders:
            raise HarnessError(self._no_such_fixture(name))
        if name not in self._fixtures:
            self._fixtures[name] = load_fixture(self._toolkit.root, self._fixture_folders[name])
        return self._fixtures[name]

    def usual_fixture(self, component: Component) -> str:
        """That of its default case, and of a new one."""
        root, name = self._toolkit.root, self._toolkit.config.fixtures.get(component.key)
        if name and name not in self._fixture_folders:
            raise error_at(root / CONFIG_FILE, CONFIG_FILE, ("fixtures", component.key), self._no_such_fixture(name))
        return name or CaseSpec().fixture

    def cases(self, components: Iterable[Component]) -> list[Case]:
        return [case for component in components for case in self.cases_of(component)]

    def file_of(self, component: Component) -> CaseFile:
        if not (label := self.files.get(component.key)):
            return CaseFile()
        path, content = self._toolkit.root / label, ""
        with suppress(OSError):  # which `read_yaml` reports
            content = file_digest(path) if path.is_file() else ""
        if (label, content) not in self._parsed:
            self._parsed[label, content] = read_yaml(path, CaseFile, label)
        return self._parsed[label, content]

    def cases_of(self, component: Component) -> list[Case]:
        label, file = self.files.get(component.key), self.file_of(component)
        if label:
            self._validate(component, file, label)
        if label and component.kind == "hook":
            return self._hook_cases(component.key, file, label)
        specs = file.cases or ((CaseSpec(fixture=self.usual_fixture(component)),) if component.kind == "skill" else ())
        specs = tuple(_with_answer(spec, file).over(self.fixture(spec.fixture).surroundings) for spec in specs)
        return [Case(component, spec, self.fixture(spec.fixture), file.may, label, file.promises) for spec in specs]

    def strays(self) -> dict[str, str | None]:
        """The case files that belong to nothing, each with the key that it is likely for."""
        keys = {component.key for component in self.select(None)}
        return {path: meant_key(key, keys) for key, path in self.files.items() if key not in keys}

    def _is_for_hooks(self, key: str) -> bool:
        return key.startswith(HOOK_PREFIX) and all(component.key != key for component in self._toolkit.components)

    def _hook_cases(self, key: str, file: CaseFile, label: str) -> list[Case]:
        path, cases = self._toolkit.root / label, []
        if not file.cases or file.promises or file.may.given() or file.answer or file.unguarded:
            raise error_at(path, label, (), "a file of hook cases needs `cases`, and takes no other key")
        for index, spec in enumerate(file.cases):
            fixture = self.fixture(spec.fixture)
            try:
                subject, played = hook_case(self._toolkit, key, spec.over(fixture.surroundings))
            except Misfit as misfit:
                raise error_at(path, label, ("cases", index, misfit.key), str(misfit)) from None
            cases.append(Case(subject, played, fixture, path=label))
        return cases

    def _validate(self, component: Component, file: CaseFile, label: str) -> None:
        path, names = self._toolkit.root / label, [spec.name.lower() for spec in file.cases]
        if file.answer and not file.answer.find:
            raise error_at(path, label, ("answer",), _NEEDS_FIND)
        for index, spec in enumerate(file.cases):
            if spec.answer and not (spec.answer.find or file.answer):
                raise error_at(path, label, ("cases", index, "answer"), _NEEDS_FIND)
            if names[index] in names[:index]:
                raise error_at(path, label, ("cases", index, "name"), f"there are two cases called `{spec.name}`")
            if spec.control and names[index] + CONTROL_SUFFIX in names:
                problem = f"its control run is stored as `{spec.name}{CONTROL_SUFFIX}`. Rename the case of that name."
                raise error_at(path, label, ("cases", index, "control"), problem)
            if misfit := _misfit(component, spec):
                raise error_at(path, label, ("cases", index, misfit.key), str(misfit))
            if spec.fixture not in self._fixture_folders:
                raise error_at(path, label, ("cases", index, "fixture"), self._no_such_fixture(spec.fixture))
            if component.kind == "agent" and not spec.prompt:
                raise error_at(path, label, ("cases", index), "an agent's case needs a `prompt`")
            self.fixture(spec.fixture).require_copied_folders(spec.setup, path, label, ("cases", index, "setup"))

    def _no_such_fixture(self, name: str) -> str:
        known = self._fixture_folders
        return f"there is no fixture `{name}`.{did_you_mean(name, known)} The fixtures are {', '.join(known)}."


def _with_answer(spec: CaseSpec, file: CaseFile) -> CaseSpec:
    """A skill that is to stay out of a case concludes nothing there."""
    if file.answer is None or (spec.triggers is False and spec.answer is None):
        return spec
    return msgspec.structs.replace(spec, answer=(spec.answer or file.answer).over(file.answer))


def _misfit(component: Component, spec: CaseSpec) -> Misfit | None:
    """A key that doesn't go with what the case is about."""
    is_hook = component.kind == "hook"
    for key in _NEED_A_MODEL if is_hook else HOOK_KEYS:
        if getattr(spec, key) != getattr(_DEFAULTS, key):
            elsewhere = f"belongs to a hook case, in a file such as {CASES_FOLDER}/{HOOK_PREFIX}guard.yaml"
            return Misfit(key, f"`{key}` {'has no meaning in a hook case, as no model runs' if is_hook else elsewhere}")
    if is_hook and not spec.blocks and not spec.allows:
        return Misfit("name", "a hook case needs calls to try, as in `blocks: [{bash: git push}]`")
    if component.kind == "agent" and spec.triggers is not None:
        return Misfit("triggers", "`triggers` is for skills and commands. An agent's case always runs as that agent.")
    return None


def default_model(toolkit: Toolkit, component: Component) -> str:
    return configured_model(toolkit, component) or FALLBACK_MODEL


def configured_model(toolkit: Toolkit, component: Component) -> str | None:
    """That of harness.yaml, or else the one that the component's project gives its own users."""
    if named := toolkit.config.record.model or next(iter(toolkit.config.record.models), None):
        return named
    project = loading_of(toolkit, component).project
    for settings, scope in Wiring(toolkit).settings if project is not None else ():
        if scope.project == project and not settings.document.path.endswith(LOCAL_SETTINGS):
            return settings["env"]["ANTHROPIC_MODEL"].text or settings["model"].text or None
    return None


def held_by(files: Iterable[Path]) -> Callable[[str], bool]:
    """Whether one of the files holds a secret. They are read only when one is found."""
    listed = list(files)
    return lambda secret: any(os.fsencode(secret) in file.read_bytes() for file in listed if file.is_file())


def in_tests_of(root: Path) -> Callable[[str], bool]:
    """Whether a case file or a fixture of the toolkit holds a secret."""

    def is_invented(secret: str) -> bool:
        shipping = Shipping(root)
        paths = (path for folder in (CASES_FOLDER, FIXTURES_FOLDER) for path in files_under(root, folder))
        return held_by(root / path for path in paths if not shipping.ignores(path))(secret)

    return is_invented


def masked(root: Path, value: T, place: str) -> T:
    """Masks the real secrets in a value that is about to be written to `place`, and warns of them."""
    from harness.masking.masker import Masker

    masker = Masker(is_invented=in_tests_of(root))
    value = masker.value(value)
    masker.warn(place)
    return value
