"""The rules that a toolkit sets for itself under `house_rules` in harness.yaml, and the components that each is for."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from harness.errors import HarnessError, did_you_mean
from harness.lint.rule import SHELL_LANGUAGES, Problem, Severity, Subject, language_of
from harness.shell.programs import ACTING_VERBS
from harness.shell.reader import read_shell
from harness.spec.config import CONFIG_FILE, Condition, HouseRule, each
from harness.spec.expressions import expression
from harness.spec.patterns import CaselessGlobs, Globs, Paths
from harness.spec.yamlfile import error_at
from harness.toolkit.model import Component
from harness.toolkit.tree import Document

_ALWAYS_THERE = """
    alias awk basename bash break case cat cd chmod cmp comm continue cp cut date declare df diff dirname done du echo
    esac eval exit export expr false fi file find for function git grep head id in kill less ln local ls mkdir mktemp
    mv od paste printf ps pwd read readlink readonly realpath return rm rmdir sed seq set sh shift sleep sort source
    stat tail tar tee test touch tr trap true type uname uniq unset wait wc which whoami
"""
_WELL_KNOWN = """
    black brew bundle cmake composer deno dotnet eslint ffmpeg gitleaks gradle jq magick mmdc mypy node npx pandoc pip
    pip3 playwright prettier psql pytest python python3 rg ruff semgrep shellcheck sqlite3 trivy trufflehog tsc uvx yq
"""


def names_outside_program(subject: Subject, component: Component) -> bool:
    known = {*_WELL_KNOWN.split(), *ACTING_VERBS, *subject.toolkit.config.programs} - {"mail"}
    named = {name for document in subject.graph.documents(component) for name in _programs(document, known)}
    return bool(named.difference(_ALWAYS_THERE.split()))


def _programs(document: Document, known: set[str]) -> set[str]:
    """A word in a code span can be anything, so there it counts only if it is known, or is given an option."""
    names = set(re.findall(r"(?:\bcommand -v|`which) ([a-z][\w-]*)", document.uncommented))
    for block in document.structure.code_blocks:
        if language_of(block) in SHELL_LANGUAGES and not document.in_comment(block.start):
            script = document.text[block.start : block.end].strip().strip("`~").partition("\n")[2]
            commands = read_shell(re.sub(r"(?m)^\s*\$ ", "", script), placeholders=True)
            names.update(command.words[0].text for command in commands if command.words)
    for span in document.structure.code_spans:
        first, _, rest = span.text.partition(" ")
        if (first in known or re.match(r"(?:[a-z]+ )?--?[a-z]", rest)) and not document.in_comment(span.start):
            names.add(first)
    return {name for name in names if re.fullmatch(r"[a-z][a-z0-9-]+", name)}


class Applied(NamedTuple):
    name: str
    rule: HouseRule
    components: list[Component]

    def problem(self, path: str, line: int, message: str, remedy: str, words: Sequence[str] = ()) -> Problem:
        severity = Severity(self.rule.severity) if self.rule.severity else None
        message = f"{message} (house rule `{self.name}`)"
        return Problem(path, line, message, self.rule.help or remedy, severity, words=words)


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
                problem = f"unknown class `{given}`.{did_you_mean(given, known)}"
                raise bad_setting(subject, (name, key, "class"), problem)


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
        yield any(subject.mentions(component, text) for text in each(condition.mentions))
    if condition.matches:
        wanted = [expression(source) for source in each(condition.matches)]
        yield any(one.search(body) is not None for one in wanted for body in subject.bodies(component))
    if condition.spawns is not None:
        from harness.lint.allowances._spawning import spawns_of

        yield bool(spawns_of(subject, component)) == condition.spawns
    if isinstance(condition.names_program, tuple):
        yield any(subject.mentions(component, program) for program in condition.names_program)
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
