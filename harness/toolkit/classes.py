"""Defines the classes, which are named sets of allowances, and finds each component's."""

from dataclasses import dataclass
from functools import cached_property

from harness.errors import did_you_mean
from harness.spec.allowances import May, Rounds
from harness.spec.config import CONFIG_FILE
from harness.spec.patterns import Globs, Paths
from harness.spec.promises import Promises
from harness.spec.yamlfile import error_at
from harness.toolkit.casebook import meant_key
from harness.toolkit.model import Component, Toolkit

PUBLISHING = (
    *("gh pr create", "gh pr edit", "gh pr ready", "gh release create", "gh release edit", "gh release upload"),
    *("glab mr create", "glab release create", "* publish", "twine upload", "docker push", "podman push"),
    *("gem push", "helm push", "mvn deploy"),
)

_ISSUES = "gh issue"
_REVIEW = May(spawn="named")
_AUTHORING = _REVIEW.overridden_by(May(write=True))
_FIX = _AUTHORING.overridden_by(May(delete=True, stage=True, rounds=Rounds(max=2)))
_RELEASE = _FIX.overridden_by(May(commit=True, branch=True, tag=True, push=True, run=PUBLISHING))

BUILT_IN = {
    "advisory": May(),
    "review": _REVIEW,
    "workflow": _REVIEW,
    "social": _REVIEW,
    "pm": _REVIEW.overridden_by(May(run=(_ISSUES,))),
    "authoring": _AUTHORING,
    "fix": _FIX,
    "release": _RELEASE,
}


@dataclass(frozen=True)
class SkillClass:
    name: str | None
    may: May
    must_mention: tuple[str, ...] = ()
    is_advisory: bool = False
    """Whether words alone can be its work."""
    promises: Promises = ()

    @property
    def exists_to_change(self) -> bool:
        """Whether its work is a change to the repository or to its issues."""
        may = self.may
        files_issues = isinstance(may.run, tuple) and _ISSUES in may.run
        return self.name is not None and bool(may.write or may.commit or may.push or files_issues)


UNCLASSED = SkillClass(None, _RELEASE.overridden_by(May(spawn="any")))


class Classes:
    """The classes of one toolkit, and which component has which."""

    def __init__(self, toolkit: Toolkit) -> None:
        self._toolkit = toolkit
        self.defined = {name: self._define(name) for name in (*BUILT_IN, *toolkit.config.classes)}
        for pattern, name in toolkit.config.assign.items():
            self._require_known(name, "assign", pattern)
        self.in_use = any(self.name_of(skill) for skill in toolkit.skills)

    def name_of(self, component: Component) -> str | None:
        """What the component declares, else what harness.yaml assigns by name or path, the last match winning."""
        if component.kind == "hook":
            return None
        if component.declared_class is not None:
            return component.declared_class
        assign = self._toolkit.config.assign
        if component.key in assign:
            return assign[component.key]
        for pattern, name in reversed(assign.items()):
            names = (component.key, component.name) if component.kind == "skill" else (component.key,)
            if Globs.of(pattern).matches(*names) or ("/" in pattern and Paths.of(pattern).matches(component.path)):
                return name
        return None

    def of(self, component: Component) -> SkillClass:
        return self.defined.get(self.name_of(component) or "", UNCLASSED)

    def problem(self, component: Component) -> str | None:
        """Why the component can't be held against a class, if it has to be."""
        name, assign = self.name_of(component), self._toolkit.config.assign
        is_settled = component.kind == "hook" or component.declared_class is not None or component.key in assign
        if not is_settled and (slip := self._slips.get(component.key)):
            return f"`assign` in {CONFIG_FILE} names `{slip}`, which fits nothing. Correct or remove that line."
        if name is None:
            return "it has no class, and other skills have one." if self.in_use and component.kind == "skill" else None
        return None if name in self.defined else f"its class `{name}` is unknown.{did_you_mean(name, self.defined)}"

    @cached_property
    def _slips(self) -> dict[str | None, str]:
        """The names under `assign` that nothing has, by the key that each is likely meant for."""
        components = self._toolkit.components
        keys = {component.key for component in components}
        known = keys | {component.name for component in components if component.kind == "skill"}
        plain = (name for name in self._toolkit.config.assign if set(name).isdisjoint("*?[!") and name not in known)
        return {meant_key(name, keys): name for name in plain if not (self._toolkit.root / name.lstrip("/")).exists()}

    def _define(self, name: str, trail: tuple[str, ...] = ()) -> SkillClass:
        base = SkillClass(name, BUILT_IN.get(name, May()), is_advisory=name == "advisory")
        definition = self._toolkit.config.classes.get(name)
        if definition is None:
            return base
        if definition.extends and not (definition.extends == name and name in BUILT_IN):
            self._require_known(definition.extends, "classes", name, "extends")
            if name in trail:
                problem = f"classes extend each other in a circle: {' → '.join((*trail, name))}"
                raise error_at(self._toolkit.root / CONFIG_FILE, CONFIG_FILE, ("classes", name, "extends"), problem)
            base = self._define(definition.extends, (*trail, name))
        may = base.may.overridden_by(definition.may)
        mentions, promises = base.must_mention + definition.must_mention, base.promises + definition.promises
        return SkillClass(name, may, mentions, base.is_advisory, promises)

    def _require_known(self, name: str, *keys: str) -> None:
        known = [*BUILT_IN, *self._toolkit.config.classes]
        if name not in known:
            problem = f"unknown class `{name}`.{did_you_mean(name, known)} The classes are {', '.join(known)}."
            raise error_at(self._toolkit.root / CONFIG_FILE, CONFIG_FILE, keys, problem)
