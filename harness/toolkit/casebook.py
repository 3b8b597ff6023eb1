"""Finds the cases and fixtures of a toolkit's components."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from harness.errors import HarnessError, did_you_mean
from harness.spec.allowances import May
from harness.spec.cases import CASE_SUFFIXES, CASES_FOLDER, CaseFile, CaseSpec
from harness.spec.fixtures import Fixture, fixture_folders, load_fixture
from harness.spec.promises import Promises
from harness.spec.yamlfile import error_at, read_yaml
from harness.toolkit.model import Component, Toolkit


@dataclass(frozen=True)
class Case:
    component: Component
    spec: CaseSpec
    fixture: Fixture
    file_may: May = May()  # noqa: RUF009
    path: str | None = None
    """The case file, if there is one."""
    file_promises: Promises = ()

    @property
    def id(self) -> str:
        return f"{self.component.key}/{self.spec.name}"

    @property
    def own_model(self) -> str | None:
        """The model that the skill itself names."""
        named = self.component.frontmatter.get("model")
        return named if isinstance(named, str) and named != "inherit" else None


class CaseBook:
    """The case files and fixtures of a toolkit."""

    def __init__(self, toolkit: Toolkit) -> None:
        self._toolkit = toolkit
        self._fixture_folders = fixture_folders(toolkit.root)
        self._fixtures: dict[str, Fixture] = {}
        self.files: dict[str, str] = {}
        """Each case file's path, by the key of its component."""
        folder = toolkit.root / CASES_FOLDER
        for path in sorted(path for path in folder.rglob("*.y*ml") if path.suffix in CASE_SUFFIXES):
            name = path.relative_to(folder).as_posix()
            key = name.removesuffix(path.suffix)
            if key in self.files:
                raise HarnessError(f"{self.files[key]} and {CASES_FOLDER}/{name} are for the same skill. Merge them.")
            self.files[key] = f"{CASES_FOLDER}/{name}"

    def fixture(self, name: str) -> Fixture:
        if name not in self._fixture_folders:
            raise HarnessError(self._no_such_fixture(name))
        if name not in self._fixtures:
            self._fixtures[name] = load_fixture(self._toolkit.root, self._fixture_folders[name])
        return self._fixtures[name]

    def cases(self, components: Iterable[Component]) -> list[Case]:
        return [case for component in components for case in self.cases_of(component)]

    def file_of(self, component: Component) -> CaseFile:
        label = self.files.get(component.key)
        return read_yaml(self._toolkit.root / label, CaseFile, label) if label else CaseFile()

    def cases_of(self, component: Component) -> list[Case]:
        label, file = self.files.get(component.key), self.file_of(component)
        if label:
            self._validate(component, file.cases, label)
        specs = file.cases or ((CaseSpec(),) if component.kind == "skill" else ())
        specs = tuple(spec.over(self.fixture(spec.fixture).surroundings) for spec in specs)
        return [Case(component, spec, self.fixture(spec.fixture), file.may, label, file.promises) for spec in specs]

    def strays(self) -> dict[str, str]:
        """The case files that belong to nothing, each with a hint."""
        keys = {component.key for component in self._toolkit.components}
        return {path: did_you_mean(key, keys) for key, path in self.files.items() if key not in keys}

    def _validate(self, component: Component, specs: Sequence[CaseSpec], label: str) -> None:
        path = self._toolkit.root / label
        seen = set()
        for index, spec in enumerate(specs):
            if spec.name.lower() in seen:
                raise error_at(path, label, ("cases", index, "name"), f"there are two cases called `{spec.name}`")
            seen.add(spec.name.lower())
            if spec.fixture not in self._fixture_folders:
                raise error_at(path, label, ("cases", index, "fixture"), self._no_such_fixture(spec.fixture))
            if component.kind == "agent" and not spec.prompt:
                raise error_at(path, label, ("cases", index), "an agent's case needs a `prompt`")
            self.fixture(spec.fixture).require_copied_folders(spec.setup, path, label, ("cases", index, "setup"))

    def _no_such_fixture(self, name: str) -> str:
        known = self._fixture_folders
        return f"there is no fixture `{name}`.{did_you_mean(name, known)} The fixtures are {', '.join(known)}."
