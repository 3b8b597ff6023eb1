"""Finds the rules. A folder's rules are imported only for a toolkit that they apply to."""

import os
from collections.abc import Callable, Iterable
from importlib import import_module
from typing import NamedTuple

from harness.lint.rule import Problem, Severity, Subject
from harness.spec.config import Preset


class Rule(NamedTuple):
    name: str
    layer: int
    severity: Severity
    explanation: str
    check: Callable[[Subject], Iterable[Problem]]
    reads_everything: bool = False
    """It looks beyond the chosen components, so the engine drops what it finds about others."""
    is_grouped: bool = False
    """It finds one kind of fault, so many findings of it are one habit of the author's."""
    fixed_because: str = ""
    """Why harness.yaml may not change its severity, if it may not."""

    @property
    def summary(self) -> str:
        return self.explanation.partition("\n")[0]


class Family(NamedTuple):
    folder: str
    layer: int
    title: str
    applies: Callable[[Subject], bool] = lambda subject: True
    reads_everything: bool = False

    def names(self) -> list[str]:
        files = sorted(os.listdir(os.path.join(os.path.dirname(__file__), self.folder)))
        return [file[:-3].replace("_", "-") for file in files if file.endswith(".py") and file[0].isalpha()]

    def rule(self, name: str) -> Rule:
        module = import_module(f"{__package__}.{self.folder}.{name.replace('-', '_')}")
        return Rule(
            name,
            getattr(module, "LAYER", self.layer),
            module.SEVERITY,
            module.__doc__ or "",
            module.check,
            self.reads_everything,
            getattr(module, "GROUPED", False),
            getattr(module, "FIXED_BECAUSE", ""),
        )

    def rules(self) -> list[Rule]:
        return [self.rule(name) for name in self.names()]


STUDIO = Family("studio", 1, "The studio preset", lambda subject: subject.preset is Preset.STUDIO)
REFERENTIAL = Family("referential", 2, "Layer 2: references")
FAMILIES = (
    Family("structural", 1, "Layer 1: structure"),
    REFERENTIAL,
    Family("wiring", 1, "Layers 1 and 2: manifests, hooks, servers and permissions", reads_everything=True),
    Family("portability", 1, "Layers 1 and 2: other people's machines", reads_everything=True),
    Family("class_promises", 3, "Layer 3: classes"),
    Family("allowances", 3, "Layer 3: what a class allows", lambda subject: bool(subject.classed)),
    Family("house", 3, "House rules", lambda subject: bool(subject.toolkit.config.house_rules)),
    STUDIO,
)


def all_rules() -> list[Rule]:
    return [rule for family in FAMILIES for rule in family.rules()]


def rule_names() -> list[str]:
    return [name for family in FAMILIES for name in family.names()]
