"""What changed in harness.yaml, beyond classes and exemptions."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from harness.console.text import plural
from harness.errors import HarnessError
from harness.lint.baseline import read_baseline
from harness.lint.catalogue import all_rules
from harness.spec.config import Config
from harness.spec.house_rules import Condition, HouseRule, each
from harness.spec.patterns import CaselessGlobs, Commands, Globs, Paths, Patterns, Places
from harness.toolkit.model import Toolkit
from harness.verify.contracts.base import DEFAULT_IGNORE

_COMPARED = (
    *("classes", "assign", "exempt", "exempt_file"),
    *("accept_scripted", "ignore", "discover", "max_age_days", "programs", "baseline", "rules", "gate_judged"),
)
_STRICTEST_FIRST = ("error", "warning", "notice", "off")


def looser_settings(before: Toolkit, after: Toolkit) -> Iterator[str]:
    was, now = before.config, after.config
    if now.accept_scripted and not was.accept_scripted:
        yield "now sets accept_scripted, so a script can pass in place of a model"
    if was.gate_judged and not now.gate_judged:
        yield "now sets gate_judged to false, so a `judged` promise can't fail a case"
    ignored, ignores = (*DEFAULT_IGNORE, *was.ignore), (*DEFAULT_IGNORE, *now.ignore)
    # `/tmp/` is both the temporary folder and a folder of the repository.
    if patterns := Places(ignores).beyond(Places(ignored)) or Paths(ignores).beyond(Paths(ignored)):
        yield f"now ignores {', '.join(patterns)}"
    if patterns := Paths(now.discover.exclude).beyond(Paths(was.discover.exclude)):
        yield f"now excludes {', '.join(patterns)} from discovery"
    if patterns := Paths(was.discover.include).beyond(Paths(now.discover.include)):
        yield f"no longer includes {', '.join(patterns)} in discovery"
    if was.max_age_days and (now.max_age_days is None or now.max_age_days > was.max_age_days):
        yield f"accepts older snapshots: max_age_days is {now.max_age_days or 'not set'} (was {was.max_age_days})"
    for program, verbs in was.programs.items():
        if dropped := Commands(verbs).beyond(Commands(now.programs.get(program, ()))):
            yield f"no longer lists {', '.join(f'{program} {verb}' for verb in dropped)} under programs"
    yield from _looser_rules(was, now)
    if gained := _accepted(after) - _accepted(before):
        rules = ", ".join(sorted({rule for _, rule in gained}))
        yield f"has a baseline that accepts {plural(gained.total(), 'more finding')} of `check` ({rules})"


def other_settings(was: Config, now: Config) -> list[str]:
    """The changed keys of which we can't say whether they got looser."""
    return [key for key in Config.__struct_fields__ if key not in _COMPARED and getattr(was, key) != getattr(now, key)]


def _looser_rules(was: Config, now: Config) -> Iterator[str]:
    rank = _STRICTEST_FIRST.index
    for rule in all_rules() if was.rules != now.rules else ():
        usual: str = rule.severity.value
        then, level = was.rules.get(rule.name, usual), now.rules.get(rule.name, usual)
        if rank(level) > rank(then) and rule.name in now.rules:
            yield f"now sets the rule {rule.name} of `check` to {level}"
        elif rank(level) > rank(then):
            yield f"no longer raises the rule {rule.name} of `check` to {then}"
    for name, house in now.house_rules.items():
        if name in was.house_rules and (keys := list(_weaker_keys(was.house_rules[name], house))):
            yield f"now asks less in the house rule {name}, by its {', '.join(keys)}"
    if dropped := [name for name in was.house_rules if name not in now.house_rules]:
        yield f"no longer has the house rule {', '.join(dropped)}"
    if was.preset and not now.preset:
        yield f"no longer holds `check` to the preset {was.preset}"


def _weaker_keys(was: HouseRule, now: HouseRule) -> Iterator[str]:
    if not set(each(was.kinds)) <= set(each(now.kinds)):
        yield "for"
    if now.when and not _selects_within(was.when or Condition(), now.when):
        yield "when"
    if now.unless and not (was.unless and _selects_within(now.unless, was.unless)):
        yield "unless"
    for key in ("required_keys", "must_mention", "must_match", "must_have_heading", "must_not_match", "listed_in"):
        if not set(each(getattr(was, key))) <= set(each(getattr(now, key))):
            yield key
    if was.schema and not now.schema:
        yield "schema"
    if _STRICTEST_FIRST.index(now.severity or "error") > _STRICTEST_FIRST.index(was.severity or "error"):
        yield "severity"


def _selects_within(narrow: Condition, wide: Condition) -> bool:
    """Whether `wide` surely holds wherever `narrow` does."""
    lists: list[tuple[type[Patterns[Any]], Any, Any]] = [
        (Globs, narrow.name, wide.name),
        (Paths, narrow.path, wide.path),
        (Globs, narrow.classes, wide.classes),
        *((CaselessGlobs, narrow.values_of(key), wide.values_of(key)) for key in wide.frontmatter),
    ]
    texts = [(each(getattr(narrow, key)), each(getattr(wide, key))) for key in ("mentions", "matches")]
    return (
        all(not theirs or (own and not kind.of(own).is_wider_than(kind.of(theirs))) for kind, own, theirs in lists)
        and all(not theirs or (own and set(own) <= set(theirs)) for own, theirs in texts)
        and all(getattr(wide, key) in (None, getattr(narrow, key)) for key in ("spawns", "names_program"))
    )


def _accepted(toolkit: Toolkit) -> Counter[tuple[str, str]]:
    """A baseline that can't be read accepts nothing: `check` stops at it."""
    if toolkit.config.baseline:
        with suppress(HarnessError):
            return Counter((entry.path, entry.rule) for entry in read_baseline(toolkit.root / toolkit.config.baseline))
    return Counter()
