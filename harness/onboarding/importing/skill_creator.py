"""skill-creator's evals/evals.json, and its lists of prompts that should or shouldn't trigger a skill."""

import re
from typing import Any

import msgspec

from harness.console import inline_json
from harness.errors import HarnessError
from harness.onboarding.importing.convert import Eval
from harness.storage import parse_json
from harness.toolkit.model import Toolkit
from harness.toolkit.tree import normalise, parent

FILE_NAME = re.compile(r"evals\.json|eval[_-]set\.json|trigger[_-]?evals?\.json")
_PROSE = {
    "expected_output": "The outcome fits this description: ",
    "expectations": "",
    "assertions": "",
    "expected_behavior": "",
    "anti_behavior": "The run is free of this fault: ",
}
"""The keys that hold tests, with the words that make a statement of each."""
_WORDING = ("text", "assertion", "description", "check", "name")
_SEARCHES = {"contains": "contains", "not_contains": "not_contains", "regex": "contains", "not_regex": "not_contains"}


class _EvalsFile(msgspec.Struct):
    evals: list[dict[str, Any]]
    skill_name: str | None = None


class _Inline(msgspec.Struct):
    path: str
    content: str | None = None


class _Entry(msgspec.Struct):
    id: int | float | str | None = None
    name: str | None = None
    prompt: str | None = None
    files: list[str | _Inline] | None = None
    eval_name: str | None = None
    skill: str | None = None
    fixture_path: str | None = None
    query: str | None = None
    should_trigger: bool | None = None


def read(toolkit: Toolkit, path: str) -> list[Eval]:
    document = toolkit.tree.document(path)
    try:
        if document.problem:
            raise HarnessError(f"{path}: {document.problem}")
        file = parse_json(document.text, _EvalsFile | list[dict[str, Any]])
    except (ValueError, RecursionError) as error:
        remedy = 'Write it as {"evals": [{"prompt": "…"}]}'
        raise HarnessError(f"{path}: not skill-creator's evals ({error}). {remedy}") from error
    if isinstance(file, list):
        file = _EvalsFile(file)
    owner = next((skill for skill in toolkit.skills if skill.folder in (parent(path), parent(parent(path)))), None)
    evals = [_eval(path, number, entry) for number, entry in enumerate(file.evals, 1)]
    for found in evals:
        found.skill = owner.key if owner else found.skill or file.skill_name
        # A `fixture_path` holds the whole repository.
        whole = found.base != "." and normalise(parent(path), found.base)
        if not whole and found.base != ".":
            found.unusable = "its `fixture_path` is outside the toolkit"
        found.base = whole or (owner and owner.folder) or parent(parent(path))
    return evals


def _eval(path: str, number: int, raw: dict[str, Any]) -> Eval:
    try:
        entry = msgspec.convert(raw, _Entry)
    except msgspec.ValidationError as error:
        return Eval(path, f"eval-{number}", unusable=str(error))
    stem = "trigger" if entry.query else "eval"
    name = entry.name or entry.eval_name or f"{stem}-{number if entry.id is None else entry.id}"
    found = Eval(path, name, entry.prompt or entry.query or "", entry.skill, triggers=entry.should_trigger)
    carried = (*_Entry.__struct_fields__, *_PROSE, "description")
    found.left_out = [key for key, value in raw.items() if value and key not in carried]
    files = [_Inline(file) if isinstance(file, str) else file for file in entry.files or ()]
    found.files = [file.path for file in files if file.content is None]
    if entry.fixture_path:
        found.base, found.files = entry.fixture_path, ["."]
    if inline := {file.path: file.content for file in files if file.content is not None}:
        found.settings["setup"] = [{"files": inline, "commit": "Add the eval's files"}]
    for key, lead in _PROSE.items():
        tests = raw.get(key) or []
        for place, test in enumerate(tests if isinstance(tests, list) else [tests], 1):
            found.graders.append({"name": f"{key} {place}"} | _as_grader(test, lead))
    return found


def _as_grader(test: Any, lead: str) -> dict[str, Any]:
    """skill-creator's own are sentences. People also write mappings, some of which need no model."""
    keys = test if isinstance(test, dict) else {"text": test}
    kind, value = str(keys.get("type")).replace("-", "_"), keys.get("value") or keys.get("pattern") or keys.get("text")
    if kind == "file_exists" and (path := keys.get("path") or keys.get("value")):
        return {"type": kind, "path": path}
    if kind in _SEARCHES and isinstance(value, str):
        target = {"target": {"path": path}} if (path := keys.get("path") or keys.get("file")) else {}
        pattern = value if kind.endswith("regex") else re.escape(value).replace("\\ ", " ")
        return {"type": "regex", "pattern": pattern, "match": _SEARCHES[kind], **target}
    words = next((keys[key] for key in _WORDING if keys.get(key) and isinstance(keys[key], str)), None)
    return {"type": "llm", "criteria": lead + (words or inline_json(test))}
