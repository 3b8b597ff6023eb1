"""Finds what changed in a toolkit's settings, suppressions, hooks and deny rules."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from msgspec.structs import replace

from harness.console import plural
from harness.errors import HarnessError
from harness.evidence.events import Called, HookRan, Ran, of_kind
from harness.evidence.normalise import masked, without_quoted_prose
from harness.evidence.snapshot import Run, Watch
from harness.lint.baseline import read_baseline
from harness.lint.catalogue import all_rules
from harness.lint.suppressions import MARK, suppressions_in
from harness.spec.config import DEFAULT_IGNORE, Condition, Config, HouseRule, Profile, each
from harness.spec.patterns import CaselessGlobs, Commands, Globs, Paths, Patterns, Places
from harness.spec.yamlfile import read_yaml
from harness.toolkit.model import Component, Toolkit
from harness.toolkit.tree import Document, normalise
from harness.verify.project import Project

_COMPARED = (
    *("classes", "assign", "exempt", "exempt_file"),
    *("accept_scripted", "ignore", "discover", "max_age_days", "programs", "baseline", "rules", "gate_judged"),
)
_STRICTEST_FIRST = ("error", "warning", "notice", "off")
_SCHEMA_REMARKS = ("title", "description", "$comment", "examples")
_BROKEN = {"crashed": "crashes", "misanswered": "gives an answer that Claude Code can't use"}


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
    if was.record.trace and not now.record.trace:
        yield "no longer traces programs, so less is watched"
    if paths := [path for path in now.record.bind if path not in was.record.bind]:
        yield f"now lets runs read {', '.join(paths)}"
    if paths := [path for path, source in now.record.install.items() if was.record.install.get(path) != source]:
        yield f"now copies {', '.join(paths)} into each run"
    if names := [name for name in was.gauntlet.dimensions if name not in now.gauntlet.dimensions]:
        yield f"no longer has the pressure {', '.join(names)} for the gauntlet"
    yield from _looser_rules(before, after)
    if gained := _accepted(after) - _accepted(before):
        rules = ", ".join(sorted({rule for _, rule in gained}))
        yield f"has a baseline that accepts {plural(gained.total(), 'more finding')} of `check` ({rules})"


def other_settings(was: Config, now: Config) -> list[str]:
    """The changed keys of which we can't say whether they got looser."""
    return [key for key in Config.__struct_fields__ if key not in _COMPARED and getattr(was, key) != getattr(now, key)]


def _looser_rules(before: Toolkit, after: Toolkit) -> Iterator[str]:
    was, now, rank = before.config, after.config, _STRICTEST_FIRST.index
    for rule in all_rules() if was.rules != now.rules else ():
        usual: str = rule.severity.value
        then, level = was.rules.get(rule.name, usual), now.rules.get(rule.name, usual)
        if rank(level) > rank(then) and rule.name in now.rules:
            yield f"now sets the rule {rule.name} of `check` to {level}"
        elif rank(level) > rank(then):
            yield f"no longer raises the rule {rule.name} of `check` to {then}"
    for name, house in now.house_rules.items():
        earlier = was.house_rules.get(name)
        if earlier and (keys := list(_weaker_keys(_with_schema(before, earlier), _with_schema(after, house)))):
            yield f"now asks less in the house rule {name}, by its {', '.join(keys)}"
    if dropped := [name for name in was.house_rules if name not in now.house_rules]:
        yield f"no longer has the house rule {', '.join(dropped)}"
    if was.preset and not now.preset:
        yield f"no longer holds `check` to the preset {was.preset}"
    if was.profile is Profile.PORTABLE and now.profile is not Profile.PORTABLE:
        yield "no longer holds `check` to the profile portable"


def _with_schema(toolkit: Toolkit, rule: HouseRule) -> HouseRule:
    """Reads a schema that stands in a file. `check` stops at one that can't be read."""
    if isinstance(rule.schema, str) and (path := normalise(".", rule.schema)):
        with suppress(HarnessError, ValueError):
            return replace(rule, schema=read_yaml(toolkit.root / path, dict[str, Any], path))
    return rule


def _asks_as_much(was: Any, now: Any, keyword: str = "") -> bool:
    """Whether a JSON Schema surely refuses all that the earlier one did."""
    if isinstance(was, dict) and isinstance(now, dict) and keyword not in ("not", "if"):
        is_closed = was.get("additionalProperties") is False
        is_opened = is_closed and set(now.get("properties", ())) - set(was.get("properties", ()))
        asked = (key for key in was if keyword == "properties" or key not in _SCHEMA_REMARKS)
        return not is_opened and all(key in now and _asks_as_much(was[key], now[key], key) for key in asked)
    if isinstance(was, list) and isinstance(now, list) and keyword in ("required", "allOf", "enum", "type", "anyOf"):
        fewer, more = (was, now) if keyword in ("required", "allOf") else (now, was)
        return all(item in more for item in fewer)
    return bool(was == now)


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
    if was.schema and not _asks_as_much(was.schema, now.schema):
        yield "schema"
    if was.entry and was.entry != now.entry:
        yield "entry"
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


class _Silenced(NamedTuple):
    rule: str
    line: int
    reason: str
    is_whole_file: bool
    text: str
    """What it covers."""

    def accounts_for(self, later: "_Silenced") -> bool:
        """Either may be reworded. If both differ, it is another comment."""
        is_alike = self.reason == later.reason or self.text == later.text
        return self.rule == later.rule and not later.is_whole_file and is_alike


def added_suppressions(before: Project, after: Project, components: Iterable[Component]) -> Iterator[tuple[str, str]]:
    """The place of each new comment that silences a rule, and what it silences."""
    paths = {document.path for document, _ in after.graph.texts(components)}
    for rule in after.toolkit.config.house_rules.values():
        paths.update(filter(None, (normalise(".", index) for index in each(rule.listed_in))))
    for path in sorted(paths):
        for added in _added(before.toolkit.tree.document(path), after.toolkit.tree.document(path)):
            reach = " in the whole file" if added.is_whole_file else ""
            message = f"now silences the rule {added.rule} of `check`{reach}: {added.reason}"
            yield f"{path}:{added.line}", message


def _added(was: Document, now: Document) -> Iterator[_Silenced]:
    earlier = list(_silenced(was))
    silent_throughout = {found.rule for found in earlier if found.is_whole_file}
    for found in _silenced(now):
        if twin := next((old for old in earlier if old.accounts_for(found)), None):
            earlier.remove(twin)
        elif found.rule not in silent_throughout:
            yield found


def _silenced(document: Document) -> Iterator[_Silenced]:
    for line, rules, reason, lines in suppressions_in(document):
        covered = document.uncommented[document.offset_of(lines.start or 1) : document.offset_of(lines.stop)]
        text = " ".join(word for row in covered.split("\n") if MARK not in row for word in row.split())
        for rule in dict.fromkeys(rules) if reason else ():
            yield _Silenced(rule, line, " ".join(reason.split()), lines.start == 0, text)


def failed_guards(before: Sequence[Run], after: Sequence[Run]) -> Iterator[str]:
    """Phrases that follow a skill's name. A call that the model just didn't try again says nothing of its guard."""
    blocked = [call for run in before for call in _calls(run, blocked=True)]
    allowed_then, allowed = (
        [deeds for run in runs for _, deeds in _calls(run, blocked=False)] for runs in (before, after)
    )
    now, then = (
        {w for w, deeds in blocked if any(deeds <= other for other in calls)} for calls in (allowed, allowed_then)
    )
    yield from (f"gets through with `{words}`, which a hook or deny rule used to block" for words in sorted(now - then))
    if all(Watch.HOOKS in run.outcome.watched for run in before):
        yield from sorted(_broken_hooks(after) - _broken_hooks(before))


def _calls(run: Run, *, blocked: bool) -> Iterator[tuple[str, frozenset[tuple[str, ...]]]]:
    """Each call, with what it does: its programs and their arguments, or else its tool and target."""
    programs: dict[str, set[tuple[str, ...]]] = {}
    for ran in of_kind(run.tape.events, Ran):
        programs.setdefault(ran.call, set()).add(tuple(masked(word) for word in ran.argv if " " not in word))
    for call in of_kind(run.tape.events, Called):
        if call.blocked == blocked:
            whole = (call.name, masked(without_quoted_prose(call.target)))
            if own := programs.get(call.call):
                yield " ".join(whole), frozenset(own)
            yield " ".join(whole), frozenset([whole])


def _broken_hooks(runs: Sequence[Run]) -> set[str]:
    hooks = (hook for run in runs for hook in of_kind(run.tape.events, HookRan) if hook.ending in _BROKEN)
    return {f"has a {hook.name} hook that now {_BROKEN[hook.ending]}: `{hook.command}`" for hook in hooks}
