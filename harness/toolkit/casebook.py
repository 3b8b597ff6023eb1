"""Finds the cases and fixtures of a toolkit's components."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import msgspec

from harness.errors import HarnessError, did_you_mean
from harness.spec.allowances import May
from harness.spec.cases import CASES_FOLDER, CONTROL_SUFFIX, HOOK_KEYS, HOOK_PREFIX, CaseFile, CaseSpec
from harness.spec.config import CONFIG_FILE
from harness.spec.fixtures import Fixture, fixture_folders, load_fixture
from harness.spec.promises import Promises
from harness.spec.yamlfile import Misfit, error_at, read_yaml
from harness.toolkit.case_files import case_files, meant_key
from harness.toolkit.hook_cases import hook_case, stand_in
from harness.toolkit.model import Component, Toolkit

_NEED_A_MODEL = ("prompt", "script", "model", "trials", "max_turns", "may", "expect", "promises", "triggers", "control")
_DEFAULTS = CaseSpec()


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
        name, model = self.spec.name + CONTROL_SUFFIX, self.spec.model or self.own_model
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


class CaseBook:
    """The case files and fixtures of a toolkit."""

    def __init__(self, toolkit: Toolkit) -> None:
        self._toolkit = toolkit
        self._fixture_folders = fixture_folders(toolkit.root)
        self._fixtures: dict[str, Fixture] = {}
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
        label = self.files.get(component.key)
        return read_yaml(self._toolkit.root / label, CaseFile, label) if label else CaseFile()

    def cases_of(self, component: Component) -> list[Case]:
        label, file = self.files.get(component.key), self.file_of(component)
        if label:
            self._validate(component, file.cases, label)
        if label and component.kind == "hook":
            return self._hook_cases(component.key, file, label)
        specs = file.cases or ((CaseSpec(fixture=self.usual_fixture(component)),) if component.kind == "skill" else ())
        specs = tuple(spec.over(self.fixture(spec.fixture).surroundings) for spec in specs)
        return [Case(component, spec, self.fixture(spec.fixture), file.may, label, file.promises) for spec in specs]

    def strays(self) -> dict[str, str | None]:
        """The case files that belong to nothing, each with the key that it is likely for."""
        keys = {component.key for component in self.select(None)}
        return {path: meant_key(key, keys) for key, path in self.files.items() if key not in keys}

    def _is_for_hooks(self, key: str) -> bool:
        return key.startswith(HOOK_PREFIX) and all(component.key != key for component in self._toolkit.components)

    def _hook_cases(self, key: str, file: CaseFile, label: str) -> list[Case]:
        path, cases = self._toolkit.root / label, []
        if not file.cases or file.promises or file.may.given():
            raise error_at(path, label, (), "a file of hook cases needs `cases`, and takes no other key")
        for index, spec in enumerate(file.cases):
            fixture = self.fixture(spec.fixture)
            try:
                subject, played = hook_case(self._toolkit, key, spec.over(fixture.surroundings))
            except Misfit as misfit:
                raise error_at(path, label, ("cases", index, misfit.key), str(misfit)) from None
            cases.append(Case(subject, played, fixture, path=label))
        return cases

    def _validate(self, component: Component, specs: Sequence[CaseSpec], label: str) -> None:
        path = self._toolkit.root / label
        seen = set()
        for index, spec in enumerate(specs):
            if spec.name.lower() in seen:
                raise error_at(path, label, ("cases", index, "name"), f"there are two cases called `{spec.name}`")
            if spec.control and any(other.name.lower() == spec.name.lower() + CONTROL_SUFFIX for other in specs):
                problem = f"its control run is stored as `{spec.name}{CONTROL_SUFFIX}`. Rename the case of that name."
                raise error_at(path, label, ("cases", index, "control"), problem)
            seen.add(spec.name.lower())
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
