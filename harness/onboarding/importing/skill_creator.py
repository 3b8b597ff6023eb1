"""skill-creator's evals/evals.json."""

from typing import Any

import msgspec

from harness.errors import HarnessError
from harness.jsontext import parse_json
from harness.onboarding.importing.model import Eval
from harness.toolkit.model import Toolkit
from harness.toolkit.tree import parent

FILE = "evals.json"
_CARRIED = ("id", "name", "prompt", "files")


class _EvalsFile(msgspec.Struct):
    evals: list[dict[str, Any]]
    skill_name: str | None = None


class _Entry(msgspec.Struct):
    id: int | float | str | None = None
    name: str | None = None
    prompt: str | None = None
    files: list[str] | None = None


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
        if any("should_trigger" in entry for entry in file):
            raise HarnessError(f"{path}: a trigger set tests when a skill starts, not what it does")
        file = _EvalsFile(file)
    owner = next((skill for skill in toolkit.skills if skill.folder in (parent(path), parent(parent(path)))), None)
    evals = [_eval(path, number, entry) for number, entry in enumerate(file.evals, 1)]
    for found in evals:
        found.skill = owner.key if owner else file.skill_name
        found.base = (owner and owner.folder) or parent(parent(path))
    return evals


def _eval(path: str, number: int, raw: dict[str, Any]) -> Eval:
    try:
        entry = msgspec.convert(raw, _Entry)
    except msgspec.ValidationError as error:
        return Eval(path, f"eval-{number}", unusable=str(error))
    name = entry.name or f"eval-{number if entry.id is None else entry.id}"
    left_out = [key for key, value in raw.items() if value and key not in _CARRIED]
    return Eval(path, name, entry.prompt or "", files=entry.files or [], left_out=left_out)
