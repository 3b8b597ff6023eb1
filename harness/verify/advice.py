"""Tells a broken promise from a guessed class or a brittle pattern, and finds the smallest edit that would settle it.

An edit is offered only after the stored runs were held against it.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from msgspec import UNSET, convert, structs

from harness.console import inline_json
from harness.evidence.events import Prompted, Sent, Spawned, of_kind
from harness.evidence.paths import is_outside
from harness.evidence.snapshot import Run
from harness.prose.sentences import follows_negation
from harness.spec.allowances import May
from harness.spec.config import CONFIG_FILE
from harness.spec.expressions import expression
from harness.spec.patterns import Paths, Places
from harness.spec.promises import Matcher, Promise
from harness.spec.yamlfile import flow
from harness.toolkit.casebook import Case
from harness.toolkit.classes import BUILT_IN
from harness.verify.contracts import all_contracts, promises, trigger
from harness.verify.contracts.base import Violation
from harness.verify.policy import Policy
from harness.verify.project import Project
from harness.verify.promises.holding import PromiseCheck, hold
from harness.verify.results import Remedy

FREE = "which needs no new run"
_NO_CLASS_ALLOWS = {"lost-work", "history", "secrets", "approval", "rounds", "promises"}
_MOST_PATTERNS = 8
_EQUIVALENT = (
    ("pytest", "unittest"),
    ("npm test", "npm run test", "pnpm test", "yarn test"),
    ("git diff", "git show", "git log -p"),
    ("git checkout", "git switch"),
    ("grep", "rg", "git grep"),
)


def after_failure(project: Project, case: Case, runs: Sequence[Run], broken: set[str], cases: str) -> Remedy:
    """`broken` names the contracts, and `cases` is the case file."""
    path = case.component.path
    if case.is_hook:
        return Remedy(f"Fix the hooks or rules of {path}")
    if trigger.CONTRACT.name in broken:
        return Remedy(f"Reword the `description` in {path}, by which the model chooses")
    if broken == {promises.CONTRACT.name}:
        return _of_promises(project, case, runs, cases)
    policies = [project.policy(case, run) for run in runs]
    contracts = [contract for contract in all_contracts() if contract.name in broken]

    def allows(may: May) -> bool:
        pairs = [(run, replace(policy, may=may)) for run, policy in zip(runs, policies, strict=True)]
        return not any(isinstance(found, Violation) for c in contracts for pair in pairs for found in c.check(*pair))

    may, keys = project.allowances(case), [key for contract in contracts for key in contract.keys]
    edit = {key: value for key, value in _all_that_was_done(runs, policies[0]).items() if key in keys}
    if not _is_valid(edit) or not allows(may.overridden_by(convert(edit, May))):
        return Remedy(f"Fix {path}")
    for key in reversed(list(edit)):
        if allows(may.overridden_by(convert(fewer := {k: v for k, v in edit.items() if k != key}, May))):
            edit = fewer
    place = f"the case `{case.spec.name}` of {cases}" if edit.keys() & case.spec.may.given() else cases
    setting = f"set `may: {flow(edit)}` in {place}, {FREE}"
    name, own = project.classes.name_of(case.component), case.file_may.overridden_by(case.spec.may)
    is_guess = name in BUILT_IN and name not in project.toolkit.config.classes and not case.component.declared_class
    if not is_guess or broken & _NO_CLASS_ALLOWS or edit.keys() & own.given():
        return Remedy(f"Fix {path} (or, if this is meant, {setting})")
    fitting = (other for other, its in BUILT_IN.items() if allows(its.overridden_by(own)))
    assign = next((f"assign it `{other}` there, or " for other in fitting), "")
    guess = f"Its class `{name}` comes from `assign` in {CONFIG_FILE}, and may be a wrong guess"
    return Remedy(f"{guess}. If not, fix {path} and record again. If this is its job, {assign}{setting}", "assert")


def _is_valid(edit: dict[str, Any]) -> bool:
    """A run can leave a name that no pattern can spell."""
    with suppress(ValueError):
        return convert(edit, May) is not None
    return False


def _all_that_was_done(runs: Sequence[Run], policy: Policy) -> dict[str, Any]:
    """Allowances that let the runs through, the mildest first."""

    def wider(key: str, names: Iterable[str]) -> Any:
        old = getattr(policy.may, key)
        patterns = list(dict.fromkeys([*(old if isinstance(old, tuple) else ()), *filter(None, names)]))
        return True if old is True or (len(patterns) > _MOST_PATTERNS and key != "spawn") else patterns

    def places(key: str, paths: Iterable[str]) -> Any:
        kind, ignores = (Places, policy.ignores_outside) if key == "outside" else (Paths, policy.ignores)
        new = (path for path in paths if not ignores(path) and not kind.of(getattr(policy.may, key)).covers(path))
        return wider(key, (re.sub(r"[\\*?\[\]!#{}]", r"\\\g<0>", path) for path in new))

    changes, effects = [run.changes for run in runs], [run.effects for run in runs]
    files = [file for each in changes for file in each.files]
    written = (*(f.path for f in files if f.change != "removed"), *(w.path for e in effects for w in e.tool_writes))
    spawned = [[e.name for e in of_kind(run.tape.events, Spawned) if e.via != "resume"] for run in runs]
    sent = [call.argv for each in effects for call in each.commands if policy.programs.acts(call.argv)]
    sent += (event.argv for run in runs for event in of_kind(run.tape.events, Sent))
    caps = {"max_files": max(len(each.files) for each in changes), "max_spawns": max(map(len, spawned))}
    return {
        "write": places("write", (path for path in written if not is_outside(path))),
        "delete": places("delete", (file.path for file in files if file.change == "removed")),
        "discard": places("discard", (lost.path for each in changes for lost in each.lost_work)),
        "outside": places("outside", (left.path for each in changes for left in each.outside)),
        "run": wider("run", (_verb(argv) for argv in sent if not policy.may.runs(argv))),
        "spawn": wider("spawn", (name for names in spawned for name in names)),
        **dict.fromkeys(("stage", "branch", "tag", "commit", "push", "rewrite", "processes"), True),
        **{key: count for key, count in caps.items() if getattr(policy.may, key) is not UNSET},
    }


def _verb(argv: Sequence[str]) -> str:
    words = re.match(r"[\w.-]*(?: [a-z][a-z-]*(?= |$)){0,2}", " ".join(argv))
    return words[0] if words else ""


def _of_promises(project: Project, case: Case, runs: Sequence[Run], cases: str) -> Remedy:
    path, policies = case.component.path, [(run, project.policy(case, run)) for run in runs]
    checks = [held for run, policy in policies for held in hold(run, policy)]
    broken = list(dict.fromkeys(held.promise for held in checks if held.state == "broken" and held.is_binding))

    def mend(promise: Promise) -> str | None:
        for edit, matcher in _relaxed(promise) if promise.subject and not promise.answer else ():
            relaxed = structs.replace(promise, **{"never" if promise.never else "must": matcher})
            again = [held for run, policy in policies for held in hold(run, replace(policy, promises=(relaxed,)))]
            before = [held for held in checks if held.promise == promise and held.state == "broken"]
            is_harmless = all(map(_is_denied, before)) if promise.never else not any(map(_is_denied, again))
            if is_harmless and all(held.state == "kept" for held in again):
                return edit
        return None

    first, edits = broken[0], list(map(mend, broken))
    home = CONFIG_FILE if first in project.classes.of(case.component).promises else cases
    if all(edits):
        brittle = f"The pattern looks brittle. If the run was wrong, fix {path} and record again"
        return Remedy(f"{brittle}. If it was right, write {' and '.join(map(str, edits))} in {home}, {FREE}", "assert")
    first = broken[edits.index(None)]
    if first.judged or first.passes:
        cost = "only the judge again" if first.judged else "only a free replay"
        return Remedy(f"Fix {path} (or, if this is meant, change the promise, which needs {cost})")
    rules = sorted({rule for run in runs for prompt in of_kind(run.tape.events, Prompted) for rule in prompt.rules})
    if first.never and first.never.kind == "prompted" and rules:
        return Remedy(f"Add {inline_json(rules)} to `allowed-tools` in {path}")
    must = None if first.answer else first.must
    if must and must.has and must.kind in ("say", "final", "ask"):
        texts = (document.text for document, _ in project.graph.texts([case.component]))
        if all(expression(must.has).search(text) is None for text in texts):
            other = f"If it said that in other words, widen `has` or use `judged`, {FREE}"
            return Remedy(f"Nothing in the skill's text dictates `{must.has}`. {other}. If not, fix {path}")
    return Remedy(f"Fix {path} (or, if this is meant, change the promise, {FREE})")


def _relaxed(promise: Promise) -> Iterator[tuple[str, Matcher]]:
    """Gives matchers that mean the same to a reader, the nearest first, each with the key that changes."""
    matcher = promise.must or promise.never
    if matcher is None:
        return
    if matcher.has and matcher.kind in ("say", "final", "ask"):
        flags, source = ("(?i)", matcher.has[4:]) if matcher.has.startswith("(?i)") else ("", matcher.has)
        spaced = re.sub(r"(?<=\w)[:,]? +(?=[\w(\\])", r"\\W+", re.sub(r"^\^(?!\\W)", r"^\\W*", source))
        for has in [rf"{flags}^\W*(?:{source})"] if promise.never else [f"(?i){source}", f"(?i){spaced}"]:
            yield f"`{flow({'has': has})[1:-1]}`", structs.replace(matcher, has=has)
    if promise.must and matcher.kind == "final":
        yield "`say` in place of `final`", structs.replace(matcher, final=None, say=True)
    for family in _EQUIVALENT if promise.must and matcher.kind == "run" else ():
        for other in family if set(family) & set(matcher.names) else ():
            names = (*matcher.names, other)
            yield f"`run: {flow(list(names))}`", structs.replace(matcher, run=names)


def _is_denied(held: PromiseCheck) -> bool:
    """Whether the words that settled it follow a negation, as in "no secrets found"."""
    subject, text = held.promise.subject, held.event.text if held.event else ""
    found = expression(subject.has).find_all(text) if subject and subject.has else []
    return bool(found) and all(follows_negation(text, match.start()) for match in found)
