"""Makes a case, and a fixture of its files, from an eval."""

import os
import re
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from unicodedata import normalize

import msgspec

from harness.errors import HarnessError
from harness.masking.masker import Masker
from harness.onboarding.importing.graders import Entry, forbids, is_about, promises_of, skill_pattern
from harness.onboarding.writing import create
from harness.spec.cases import CaseSpec
from harness.spec.fixtures import FIXTURES_FOLDER, MAX_BYTES, MAX_FILES, STEPS_FILE
from harness.spec.promises import Promise
from harness.spec.surroundings import require_inside
from harness.spec.yamlfile import as_yaml
from harness.storage import require_within, write_atomically
from harness.toolkit.casebook import held_by
from harness.toolkit.loading import files_under, loading_of
from harness.toolkit.model import Component, Toolkit

_STEPS = {"steps": [{"copy": "files", "commit": "Add the eval's files", "push": True}]}


@dataclass
class Eval:
    """Paths are relative to the toolkit's root."""

    source: str
    name: str
    prompt: str = ""
    skill: str | None = None
    """The name or key of the skill that it tests, if it says."""
    settings: dict[str, object] = field(default_factory=dict)
    """Further keys of its case."""
    base: str = "."
    files: list[str] = field(default_factory=list)
    """Files and folders under `base`."""
    graders: list[dict[str, Any]] = field(default_factory=list)
    """In the form of `claude plugin eval`."""
    promises: list[dict[str, Any]] = field(default_factory=list)
    triggers: bool | None = None
    left_out: list[str] = field(default_factory=list)
    unusable: str | None = None
    """Why it can't become a case."""


@dataclass(frozen=True)
class Draft:
    component: Component
    name: str
    entry: dict[str, object]
    fixture: str | None
    """The folder to make, if the eval has files."""
    files: dict[str, Path]
    left_out: list[str]
    promises: list[Entry]


def case_name(found: Eval) -> str:
    return re.sub(r"[^\w+-]+", "-", normalize("NFC", found.name)).lstrip("+-")[:60].rstrip("-") or "eval"


def draft_of(toolkit: Toolkit, component: Component, found: Eval, name: str, fixtures: set[str]) -> Draft:
    """`fixtures` has the names that other drafts took, and gains this one's."""
    left_out = list(found.left_out)
    files = _files(toolkit, found, left_out)
    fixture = _free_name(toolkit.root, f"{component.key.replace('/', '-')}-{name}", fixtures) if files else "clean"
    fixtures.add(fixture.lower())
    triggers, promises = _tests(toolkit, component, found, left_out)
    prompt = prompt_for(toolkit, component, found.prompt) if triggers is None else found.prompt.strip()
    entry: dict[str, object] = {"name": name, "fixture": fixture, "prompt": prompt}
    entry |= {} if triggers is None else {"triggers": triggers}
    for key, value in found.settings.items():
        try:
            checked = getattr(msgspec.convert({key: value}, CaseSpec, strict=False), key)
            entry[key] = value if isinstance(value, dict | list) else checked
        except msgspec.ValidationError as error:
            left_out.append(f"{key} ({error})")
    entry |= {"promises": promises} if promises else {}
    masker = Masker(is_invented=held_by(files.values()))
    entry = masker.value(entry)
    masker.warn(f"the case {component.key}/{name}")
    folder = f"{FIXTURES_FOLDER}/{fixture}" if files else None
    return Draft(component, name, entry, folder, files, list(dict.fromkeys(left_out)), promises)


def _tests(toolkit: Toolkit, component: Component, found: Eval, left_out: list[str]) -> tuple[bool | None, list[Entry]]:
    """The case's `triggers` and `promises`. A grader of whether the skill itself loads becomes the first."""
    names = (component.name, loading_of(toolkit, component).name_of(component))
    triggers, promises = found.triggers, list[Entry]()
    for grader in found.graders:
        try:
            stated = promises_of(grader)
            if is_about(grader, names) and (grader["type"] == "tool_order" or forbids(grader) or "must" in stated[0]):
                triggers = triggers or not forbids(grader)
                # A ban on every skill says more than that this one stays out.
                if grader["type"] == "tool_used" and (skill_pattern(grader) or not forbids(grader)):
                    continue
        except ValueError as error:
            left_out.append(f"the grader {grader.get('name', grader.get('type'))} ({error})")
            continue
        why = {"why": f"the grader {grader['name']}"} if "name" in grader and grader["type"] != "llm" else {}
        promises += (promise | why for promise in stated)
    for promise in found.promises:
        try:
            msgspec.convert(promise, Promise)
            promises.append(promise)
        except ValueError as error:
            left_out.append(f"{promise['why']} ({error})")
    if not found.prompt.lstrip().startswith("/"):
        return triggers, promises
    if triggers is False:
        raise HarnessError("it says that the skill must not load, but its prompt is a slash command")
    return None, promises


def write_fixture(root: Path, draft: Draft) -> None:
    if draft.fixture:
        folder = require_within(root, draft.fixture)
        create(folder / STEPS_FILE, as_yaml(_STEPS))
        for name, source in draft.files.items():
            write_atomically(folder / "files" / name, source.read_bytes())
            shutil.copymode(source, folder / "files" / name)


def prompt_for(toolkit: Toolkit, component: Component, prompt: str) -> str:
    """An eval leaves it to the model to pick the skill, and a run that doesn't load it proves nothing."""
    called = loading_of(toolkit, component).name_of(component)
    request = re.sub(rf"^/(?:[\w.-]+:)?{re.escape(component.name)}(?:\s+|$)", "", prompt.strip())
    if component.kind == "agent":
        return request
    return (f"/{called} {request}" if component.user_invocable else f"Use the {called} skill. {request}").strip()


def _files(toolkit: Toolkit, found: Eval, left_out: list[str]) -> dict[str, Path]:
    """Each keeps its path, as the prompt may give that."""
    files: dict[str, Path] = {}
    for given in (path.replace("\\", "/") for path in found.files):
        try:
            require_inside(given)
        except ValueError:
            left_out.append(f"the file {given} (it is outside the eval's folder)")
            continue
        # skill-creator counts from the skill's folder. People also count from that of the evals, or from the root.
        bases = (found.base, f"{found.base}/evals", f"{found.base}/evals/files", *(["."] if "/evals/" in given else []))
        base = next((base for base in bases if os.path.lexists(toolkit.root / base / given)), found.base)
        paths = list(files_under(toolkit.root, f"{base}/{given}"))
        shipped = [path for path in paths if not toolkit.shipping.ignores(path)]
        files |= {Path(os.path.relpath(path, base)).as_posix(): toolkit.root / path for path in shipped}
        left_out += [f"the file {path} (git ignores it)" for path in sorted({*paths} - {*shipped})]
        left_out += [] if paths else [f"the file {given} (the toolkit doesn't have it)"]
    if len(files) >= MAX_FILES or sum(path.stat().st_size for path in files.values()) > MAX_BYTES:
        raise HarnessError(f"its files are past a fixture's limit of {MAX_FILES:,} files or {MAX_BYTES:,} bytes")
    return files


def _free_name(root: Path, name: str, taken: set[str]) -> str:
    while name.lower() in taken or os.path.lexists(root / FIXTURES_FOLDER / name):
        name += "+"
    return name
