"""Finds the rules. A folder's rules are imported only for a toolkit that they apply to."""

import os
from collections.abc import Callable, Iterable
from importlib import import_module
from typing import NamedTuple

from harness.lint.findings import Problem, Severity
from harness.lint.subject import Subject
from harness.spec.check_settings import Preset


class Rule(NamedTuple):
    name: str
    layer: int
    severity: Severity
    explanation: str
    check: Callable[[Subject], Iterable[Problem]]
    reads_everything: bool = False
    """It looks beyond the chosen components, so the engine drops what it finds about others."""

    @property
    def summary(self) -> str:
        return self.explanation.partition("\n")[0]


class Family(NamedTuple):
    folder: str
    layer: int
    title: str
    applies: Callable[[Subject], bool] = lambda subject: True
    reads_everything: bool = False

    def files(self) -> dict[str, str]:
        """Each rule's module, by the rule's name."""
        files = sorted(os.listdir(os.path.join(os.path.dirname(__file__), self.folder)))
        stems = (file.removesuffix(".py") for file in files if file.endswith(".py") and file[0].isalpha())
        return {stem.replace("_", "-"): f"{__package__}.{self.folder}.{stem}" for stem in stems}

    def rules(self) -> list[Rule]:
        modules = {name: import_module(module) for name, module in self.files().items()}
        return [
            Rule(name, getattr(it, "LAYER", self.layer), it.SEVERITY, it.__doc__ or "", it.check, self.reads_everything)
            for name, it in modules.items()
        ]


STUDIO = Family("studio", 1, "The studio preset", lambda subject: subject.preset is Preset.STUDIO)
WIRING = Family("wiring", 1, "Layers 1 and 2: manifests, hooks, servers and permissions", reads_everything=True)
FAMILIES = (
    Family("structural", 1, "Layer 1: structure"),
    Family("referential", 2, "Layer 2: references"),
    WIRING,
    Family("class_promises", 3, "Layer 3: classes"),
    Family("allowances", 3, "Layer 3: what a class allows", lambda subject: bool(subject.classed)),
    Family("house", 3, "House rules", lambda subject: bool(subject.toolkit.config.house_rules)),
    STUDIO,
)


def all_rules() -> list[Rule]:
    return [rule for family in FAMILIES for rule in family.rules()]


def rules_for(subject: Subject) -> list[Rule]:
    return [rule for family in FAMILIES if family.applies(subject) for rule in family.rules()]


def rule_names() -> list[str]:
    return [name for family in FAMILIES for name in family.files()]
