"""What changed in harness.yaml, beyond classes and exemptions."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from harness.console.text import plural
from harness.errors import HarnessError
from harness.lint.baseline import read_baseline
from harness.lint.catalogue import all_rules
from harness.spec.config import Config
from harness.toolkit.model import Toolkit
from harness.verify.loosening import widened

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
    if patterns := widened(was.ignore, now.ignore):
        yield f"now ignores {', '.join(patterns)}"
    if patterns := widened(was.discover.exclude, now.discover.exclude):
        yield f"now excludes {', '.join(patterns)} from discovery"
    if was.max_age_days and (now.max_age_days is None or now.max_age_days > was.max_age_days):
        yield f"accepts older snapshots: max_age_days is {now.max_age_days or 'not set'} (was {was.max_age_days})"
    for program, verbs in was.programs.items():
        if dropped := [f"{program} {verb}" for verb in verbs if verb not in now.programs.get(program, ())]:
            yield f"no longer lists {', '.join(dropped)} under programs"
    yield from _looser_rules(was, now)
    if gained := _accepted(after) - _accepted(before):
        rules = ", ".join(sorted({rule for _, rule in gained}))
        yield f"has a baseline that accepts {plural(gained.total(), 'more finding')} of `check` ({rules})"


def other_settings(was: Config, now: Config) -> list[str]:
    """The changed keys of which we can't say whether they got looser."""
    return [key for key in Config.__struct_fields__ if key not in _COMPARED and getattr(was, key) != getattr(now, key)]


def _looser_rules(was: Config, now: Config) -> Iterator[str]:
    rank = _STRICTEST_FIRST.index
    for name, level in now.rules.items():
        if rank(level) > rank(was.rules.get(name, "error")):
            yield f"now sets the rule {name} of `check` to {level}"
    unset = was.rules.keys() - now.rules.keys()
    for rule in all_rules() if unset else ():
        if rule.name in unset and rank(rule.severity.value) > rank(was.rules[rule.name]):
            yield f"no longer raises the rule {rule.name} of `check` to {was.rules[rule.name]}"
    if dropped := [name for name in was.house_rules if name not in now.house_rules]:
        yield f"no longer has the house rule {', '.join(dropped)}"
    if was.preset and not now.preset:
        yield f"no longer holds `check` to the preset {was.preset}"


def _accepted(toolkit: Toolkit) -> Counter[tuple[str, str]]:
    """A baseline that can't be read accepts nothing: `check` stops at it."""
    if toolkit.config.baseline:
        with suppress(HarnessError):
            return Counter((entry.path, entry.rule) for entry in read_baseline(toolkit.root / toolkit.config.baseline))
    return Counter()
