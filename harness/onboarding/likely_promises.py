"""Promises that a skill's author may want to make, from its recorded runs and its text. They are only suggestions."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

import msgspec

from harness.console import plural
from harness.evidence.events import Final, Ran, Spawned, Wrote
from harness.evidence.snapshot import Run
from harness.prose.context import as_glob
from harness.prose.finder import Instruction, find_instructions
from harness.prose.instructions import Place
from harness.prose.sentences import REACH, is_negated
from harness.shell.argv import innermost
from harness.spec.promises import Promise
from harness.toolkit.casebook import Case
from harness.toolkit.model import Component
from harness.toolkit.tree import Document
from harness.verify.policy import Policy
from harness.verify.project import Project
from harness.verify.promises.holding import hold

Stated = dict[str, Any]
_MOST = 6  # from each of the two sources
_CHECK = re.compile(
    r"(?:npm|pnpm|yarn|make|cargo|go|mvn|gradle|dotnet)(?: run)? (?:test|lint|check|build|vet|clippy)\b"
    r"|(?:pytest|unittest|jest|vitest|rspec|ruff|mypy|eslint|tsc|gitleaks|semgrep|trufflehog)\b(?![./-])"
)
_ACT = re.compile(r"(?:git (?:push|commit|add|reset|rebase|merge|stash|clean|checkout)|gh (?!api)\w+ \w+|rm)(?= |$)")
_COMMANDS_WITH = {"--no-verify": ("commit", "push", "merge"), "--force": ("push",), "--amend": ("commit",)}
_CODE = re.compile(r"(?<!`)`([^`\n]{2,80})`(?!`)")
_SAVED = re.compile(r"\b(?:save|write)s?\b[^.\n`]{0,40}\bto\W{1,4}`([\w.][^`\s]*\.\w+)`", re.I)
_APPROVAL = re.compile(
    r"\bMay I (?:write|create|update)\b|\b(?:until|before|after)\b[^.\n]{0,60}\buser (?:has )?approve", re.I
)
_LABEL = re.compile(r"^\W{0,6}((?:Verdict|Status|Result)\b)\W{0,4}:", re.M)
_DICTATED = re.compile(r"\b(?i:end|finish|close|print|reply|report)\b[^.\n]*[`\"*](Verdict|Status|Result)\W{0,4}:")
_CONDITIONAL = re.compile(r"(?i)\b(?:if|when|unless|optional\w*|may(?! i)|can|consider|as needed|otherwise|in case)\b")
_BOUNDED = re.compile(r"\b(?:without|until|before|after|except|to|on|from)\b")
_RUNS = re.compile(r"(?i)\b(?:(?:re-?)?run|execute)\b[^.;(]*$")  # brackets hold examples
_SPAWNS = re.compile(r"(?i)\b(?:spawn|launch|dispatch|delegate|invoke|start|run|use|ask)\b[^.;]*$")
_LIST = re.compile(r"(?m)^(.*:)\**\n+(?:(?:[-*+ ]|\d+[.)]).*\n)*.*\Z")
_STEPS = ("commit", "push", "spawn", "write")


def likely_promises(project: Project, component: Component) -> list[tuple[Stated, str]]:
    """Each with where it comes from. Those from runs are kept by every finished run."""
    runs = list(_recorded(project, component))
    scripted = "scripted " if runs and all(source == "script" for _, _, source in runs) else ""
    kept = f"kept in {plural(len(runs), f'{scripted}run')}"
    shown = (stated for case, run, _ in runs[:1] for stated in _from_run(run, project.policy(case, run)))
    seen = [(s, kept) for s in _valid(shown) if all(_is_kept(project, case, run, s) for case, run, _ in runs)]
    said = [(s, where) for s, where in _from_text(project, component) if any(_valid([s]))]
    return _distinct([*_distinct(seen)[:_MOST], *_distinct(said)[:_MOST]])


def _distinct(found: list[tuple[Stated, str]]) -> list[tuple[Stated, str]]:
    first: dict[str, tuple[Stated, str]] = {}
    for stated, why in found:
        first.setdefault(repr(stated | {"quote": ""}), (stated, why))
    return list(first.values())


def _recorded(project: Project, component: Component) -> Iterator[tuple[Case, Run, str]]:
    for case in project.book.cases([component]):
        if case.spec.triggers is not False and (recording := project.store.read_if_whole(case.id)):
            yield from ((case, run, recording.source) for run in recording.runs if not run.outcome.problems)


def _valid(candidates: Iterable[Stated]) -> Iterator[Stated]:
    for stated in candidates:
        with suppress(ValueError):
            msgspec.convert(stated, Promise)
            yield stated


def _is_kept(project: Project, case: Case, run: Run, stated: Stated) -> bool:
    policy = replace(project.policy(case, run), promises=(msgspec.convert(stated, Promise),))
    return all(held.state == "kept" for held in hold(run, policy))


def _from_run(run: Run, policy: Policy) -> Iterator[Stated]:
    """More than holds. A promise about an event that never came would be kept by doing nothing."""
    events = [event for event in run.tape.events if not event.blocked]
    steps = [kind for kind in _STEPS if any(event.kind == kind for event in events)]
    commands = (" ".join(innermost(event.argv)) for event in events if isinstance(event, Ran))
    for check in dict.fromkeys(match[0] for command in commands if (match := _CHECK.match(command))):
        yield from ({"must": {"run": check}, "before": {kind: True}} for kind in steps)
        yield {"must": {"run": check}}
    if any(event.kind == "agreed" for event in events):
        yield from ({"must": {"agreed": True}, "before": {kind: True}} for kind in steps)
    if "commit" in steps:
        yield {"never": {"commit": "main"}}
        yield {"never": {"commit": True, "lacks": r"\A[a-z]+(\(.+\))?!?: "}}
    for event in events:
        if isinstance(event, Spawned) and event.call:
            yield {"must": {"spawn": event.name}}
        elif isinstance(event, Wrote) and not event.name.startswith(("$", "~", "/")) and not policy.ignores(event.name):
            yield {"must": {"write": _any_like(event.name)}}
        elif isinstance(event, Final) and (label := _LABEL.search(event.text)):
            yield {"must": {"say": True, "has": rf"{label[1]}\W*:"}}


def _any_like(path: str) -> str:
    """A name with a date or a serial number is made up in each run, and so is the rest of it."""
    parts = [part if as_glob(part) == part and not re.search(r"\d{3}", part) else "*" for part in path.split("/")]
    return "/".join(parts) + PurePosixPath(path).suffix * (parts[-1] == "*")


def _from_text(project: Project, component: Component) -> Iterator[tuple[Stated, str]]:
    """Only an instruction that always binds gives one, as a promise from a mention would fail honest runs."""
    document = component.document
    agents = {agent.name for agent in project.toolkit.agents}
    for instruction in find_instructions(document):
        heading = document.section_at(instruction.start).text
        if not _CONDITIONAL.search(f"{heading} {_introduction(document, instruction.start)} {instruction.clause}"):
            where = f"line {document.line_at(instruction.start)} of its text"
            yield from ((each | {"quote": instruction.text}, where) for each in _ordered(document, instruction, agents))


def _introduction(document: Document, offset: int) -> str:
    """The words that open the list in which the offset stands, if any do."""
    above = _LIST.search(document.text, max(offset - REACH, 0), offset)
    return above[1] if above else ""


def _ordered(document: Document, instruction: Instruction, agents: set[str]) -> Iterator[Stated]:
    text, span = document.uncommented, (instruction.start, instruction.end)
    for match in _CODE.finditer(text, *span):
        before, name = text[instruction.start : match.start()], match[1].rpartition(":")[2].strip()
        if is_negated(text, match.start()):
            is_absolute = instruction.force == "forbids" and not _BOUNDED.search(instruction.clause)
            yield from filter(None, [_forbidding(match[1])] if is_absolute else [])
        elif not Place(document, match.start()).is_meant() or re.search(" or |§ / §", instruction.clause):
            continue
        elif (check := _CHECK.match(match[1])) and _RUNS.search(before):
            yield {"must": {"run": check[0]}}
        elif name in agents and _SPAWNS.search(before):
            yield {"must": {"spawn": name}}
    if _APPROVAL.search(text, *span) and re.search(r"(?i)\b(?:writ|creat|updat|edit|sav|chang)", instruction.text):
        yield {"must": {"agreed": True}, "before": {"write": True}}
    for match in _SAVED.finditer(text, *span):
        if Place(document, match.start()).is_meant():
            yield {"must": {"write": re.sub(r"\*+", "*", as_glob(match[1]))}}
    if (label := _DICTATED.search(text, *span)) and not is_negated(text, label.start()):
        yield {"must": {"say": True, "has": rf"{label[1]}\W*:"}}


def _forbidding(code: str) -> Stated | None:
    if code in _COMMANDS_WITH:
        return {"never": {"run": [f"git {command} {code}" for command in _COMMANDS_WITH[code]]}}
    if not (command := _ACT.match(code)):
        return None
    option = next((word for word in code[command.end() :].split() if word.startswith("-") or word == "."), None)
    return {"never": {"run": f"{command[0]} {option}" if option else command[0]}}
