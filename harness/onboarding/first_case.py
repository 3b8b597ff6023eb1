"""Writes a skill's first case and its class from an attended run, as far as the person agrees."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from textwrap import indent
from typing import Any

import msgspec
import typer
import yaml

from harness.console import note, one_line, plural
from harness.errors import HarnessError
from harness.evidence.events import Answer, Asked, of_kind
from harness.evidence.snapshot import Run
from harness.masking.masker import Masker
from harness.onboarding import suggest
from harness.onboarding.guess import Suggestion, suggest_class
from harness.onboarding.likely_promises import likely_promises
from harness.onboarding.writing import add_cases, case_file_of, create
from harness.spec.config import CONFIG_FILE, load_config
from harness.spec.promises import Promise
from harness.spec.surroundings import when_for
from harness.spec.yamlfile import flow, scalar
from harness.storage import read_text, write_atomically
from harness.toolkit.casebook import Case
from harness.verify.contracts import all_contracts
from harness.verify.contracts.base import Violation
from harness.verify.project import Project
from harness.verify.promises.holding import hold

_NARROWEST_FIRST = ("advisory", "review", "pm", "authoring", "fix", "release")


def offer_case(project: Project, case: Case, run: Run) -> bool:
    """Tells whether a case was written."""
    component, label = case.component, case_file_of(project, case.component)
    if not typer.confirm(f"\n{one_line(component.key)} has no case. Write one from this run?", True, err=True):
        return False
    chosen = _class_of(project, case, run) if component.declared_class is None else None
    entry = Masker().text("".join(f"{line}\n" for line in _entry(project, case, run)))
    add_cases(project, component, entry)
    note(f"Wrote {one_line(label)}:\n{indent(entry, '  ').rstrip()}")
    if chosen and chosen != project.classes.name_of(component):
        note(_assign(project, component.key, Suggestion(chosen, "chosen after `harness try`")))
    return True


def _class_of(project: Project, case: Case, run: Run) -> str:
    """The narrowest that fits. What goes beyond the class that it has, or that its text suggests, needs a yes."""
    given = project.classes.name_of(case.component)
    expected = given or suggest_class(case.component, project.graph).skill_class
    if expected not in project.classes.defined:
        return expected
    narrowest = min(_NARROWEST_FIRST, key=lambda name: len(_beyond(project, case, run, name)))
    unexpected = _beyond(project, case, run, expected)
    if not (excused := [deed for deed in unexpected if deed not in _beyond(project, case, run, narrowest)]):
        return expected if given else narrowest
    note(f"{'Its class is' if given else 'Its text suggests the class'} `{expected}`, which doesn't allow this:")
    note("\n".join(f"  {one_line(deed)}" for deed in excused))
    is_meant = typer.confirm(f"Is it meant to do all that? Then its class is `{narrowest}`", False, err=True)
    return narrowest if is_meant else expected


def _beyond(project: Project, case: Case, run: Run, name: str) -> list[str]:
    policy = replace(project.policy(case, run), may=project.classes.defined[name].may.overridden_by(case.file_may))
    found = (each for contract in all_contracts() if contract.binds(case) for each in contract.judge(run, policy))
    return [each.message for each in found if isinstance(each, Violation)]


def _entry(project: Project, case: Case, run: Run) -> Iterator[str]:
    yield f"- name: {scalar(case.spec.name)}"
    yield f"  fixture: {scalar(case.spec.fixture)}"
    yield from [f"  prompt: {scalar(case.spec.prompt)}"] if case.spec.prompt else ()
    if replies := list(_replies(run)):
        yield from ("  replies:", *(f"    - {reply}" for reply in replies))
    likely = [
        (stated, why, _is_its_order(project, case, run, stated))
        for stated, why in likely_promises(project, case.component)
    ]
    if likely:
        yield "  promises:  # remove the `# ` before each further one that you mean"
        for stated, why, is_made in sorted(likely, key=lambda each: not each[2]):
            yield f"    {'' if is_made else '# '}- {flow(stated)}  # {why}"
    if gaps := [gap for gap in run.tape.gaps if gap.yaml and gap.key != "replies"]:
        note(f"The world had no answer for {'; '.join(one_line(gap.what) for gap in gaps)}.")
        is_wanted = typer.confirm(f"Add {plural(len(gaps), 'stand-in')}? It then needs another try", False, err=True)
        yield from () if is_wanted else ["  # Stand-ins for what the world had no answer for:"]
        yield from (f"  {'' if is_wanted else '# '}{line}" for line in _stand_ins([gap.yaml for gap in gaps]))


def _stand_ins(pieces: list[str]) -> Iterator[str]:
    merged = reduce(_merged, map(yaml.safe_load, pieces))
    return (f"{key}: {flow(value)}" for key, value in merged.items())


def _merged(old: Any, new: Any) -> Any:
    """Two gaps can need the same key, and below it the same server or program."""
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: _merged(old.get(key), value) for key, value in new.items()}
    return old + new if isinstance(old, list) and isinstance(new, list) else new


def _replies(run: Run) -> Iterator[str]:
    """A plain reply waits for a question, so one to any other message needs words of that message."""
    asked = {(event.call, event.text) for event in of_kind(run.tape.events, Asked)}
    for answer in of_kind(run.tape.events, Answer):
        phrase = when_for(answer.text.strip().splitlines()[-1])
        yield (
            scalar(answer.reply) if (answer.call, answer.text) in asked else flow({"when": phrase, "say": answer.reply})
        )


def _is_its_order(project: Project, case: Case, run: Run, stated: Mapping[str, object]) -> bool:
    policy = replace(project.policy(case, run), promises=(msgspec.convert(stated, Promise),))
    return "before" in stated and all(held.state == "kept" for held in hold(run, policy))


def _assign(project: Project, key: str, chosen: Suggestion) -> str:
    """The first class in a toolkit makes an error of each skill that has none, so the others get a guess."""
    root, others = project.toolkit.root, [skill for skill in project.toolkit.skills if skill.key != key]
    guesses = {} if project.classes.in_use else {skill.key: suggest_class(skill, project.graph) for skill in others}
    section = suggest.assignments({key: chosen} | guesses, confirmed=True)
    said = f"{key} has the class `{chosen.skill_class}`" + ", and the other skills have a guess" * bool(guesses)
    if not os.path.lexists(path := root / CONFIG_FILE):
        exempt = [skill.key for skill in others if skill.key not in project.begun()]
        if len(exempt) > suggest.FEW:
            create(root / suggest.EXEMPT_FILE, suggest.exempt_file(exempt))
        create(path, "\n".join(filter(None, (section, suggest.exemptions(exempt)))))
        return f"Wrote {CONFIG_FILE}: {said}{'. They are exempt until they are recorded' * bool(exempt)}."
    old, entries = path.read_bytes(), section.partition("assign:\n")[2]
    text = _with_entries(read_text(path), scalar(key), entries, section)
    write_atomically(path, text.replace("\n", "\r\n" if b"\r\n" in old else "\n").encode(), follow_link=True)
    with suppress(HarnessError):
        before, after = project.toolkit.config, load_config(root)
        is_otherwise_the_same = msgspec.structs.replace(after, assign=before.assign) == before
        if after.assign.get(key) == chosen.skill_class and is_otherwise_the_same:
            return f"In {CONFIG_FILE}, {said}."
    write_atomically(path, old, follow_link=True)
    return f"{CONFIG_FILE} is unchanged, as this doesn't fit its layout. Put it under `assign` yourself:\n{entries}"


def _with_entries(config: str, key: str, entries: str, section: str) -> str:
    if not (block := re.search(r"(?m)^(assign:[ \t]*(?:#.*)?\n)((?:[ #].*\n?|\n)*)", config)):
        return f"{config.rstrip()}\n\n{section}".lstrip()
    others = re.sub(rf"(?m)^  {re.escape(key)}:.*\n?", "", block[2])
    return config[: block.start()] + block[1] + entries + others + config[block.end() :]
