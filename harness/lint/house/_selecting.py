"""Which components a house rule is for."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from harness.errors import HarnessError, did_you_mean
from harness.lint.findings import Problem, Severity
from harness.lint.house._programs import names_outside_program
from harness.lint.subject import Subject
from harness.lint.wording import bodies, mentions
from harness.spec.config import CONFIG_FILE
from harness.spec.expressions import expression
from harness.spec.house_rules import Condition, HouseRule, each
from harness.spec.patterns import CaselessGlobs, Globs, Paths
from harness.spec.yamlfile import error_at
from harness.toolkit.model import Component


class Applied(NamedTuple):
    name: str
    rule: HouseRule
    components: list[Component]

    def problem(self, path: str, line: int, message: str, remedy: str) -> Problem:
        severity = Severity(self.rule.severity) if self.rule.severity else None
        return Problem(path, line, f"{message} (house rule `{self.name}`)", self.rule.help or remedy, severity)


def applied(subject: Subject, wanted: Callable[[HouseRule], object]) -> Iterator[Applied]:
    for name, rule in subject.toolkit.config.house_rules.items():
        _require_known_classes(subject, name, rule)
        if wanted(rule):
            yield Applied(name, rule, [found for found in subject.components if _selects(subject, rule, found)])


def bad_setting(subject: Subject, keys: tuple[str, ...], problem: str) -> HarnessError:
    return error_at(subject.toolkit.root / CONFIG_FILE, CONFIG_FILE, ("house_rules", *keys), problem)


def _require_known_classes(subject: Subject, name: str, rule: HouseRule) -> None:
    known = subject.classes.defined
    for key, condition in (("when", rule.when), ("unless", rule.unless)):
        for given in (entry.written for entry in Globs.of(condition and condition.classes).entries):
            if not Globs.of(given).matches(*known):
                raise bad_setting(
                    subject, (name, key, "class"), f"unknown class `{given}`.{did_you_mean(given, known)}"
                )


def _selects(subject: Subject, rule: HouseRule, component: Component) -> bool:
    return (
        component.kind in each(rule.kinds)
        and (rule.when is None or all(_tests(subject, rule.when, component)))
        and (rule.unless is None or not all(_tests(subject, rule.unless, component)))
    )


def _tests(subject: Subject, condition: Condition, component: Component) -> Iterator[bool]:
    """Lazily, and the cheapest first."""
    if condition.name:
        yield Globs.of(condition.name).matches(component.name)
    if condition.path:
        yield Paths.of(condition.path).matches(component.path)
    if condition.classes:
        yield Globs.of(condition.classes).matches(*_lineage(subject, component))
    for key in condition.frontmatter:
        matter = component.document.frontmatter
        value = matter.meant(key) or matter.meant(f"metadata.{key}") or ""
        yield bool(value) and CaselessGlobs.of(condition.values_of(key)).matches(value)
    if condition.mentions:
        yield any(mentions(subject, component, text) for text in each(condition.mentions))
    if condition.matches:
        wanted = [expression(source) for source in each(condition.matches)]
        yield any(one.search(body) is not None for one in wanted for body in bodies(subject, component))
    if condition.spawns is not None:
        from harness.lint.allowances._spawning import spawns_of

        yield bool(spawns_of(subject, component)) == condition.spawns
    if isinstance(condition.names_program, tuple):
        yield any(mentions(subject, component, program) for program in condition.names_program)
    elif condition.names_program is not None:
        yield names_outside_program(subject, component) == condition.names_program


def _lineage(subject: Subject, component: Component) -> set[str]:
    """Its class, and those that it extends."""
    names: set[str] = set()
    name = subject.classes.name_of(component)
    while name and name not in names:
        names.add(name)
        definition = subject.toolkit.config.classes.get(name)
        name = definition.extends if definition else None
    return names
