"""The cases of `claude plugin eval`: a folder with prompt.md, case.yaml or both, and graders/."""

import re
from typing import Any

import msgspec

from harness.errors import HarnessError
from harness.onboarding.importing.model import Eval
from harness.spec.yamlfile import read_yaml
from harness.toolkit.document import Document
from harness.toolkit.model import Plugin, Toolkit
from harness.toolkit.tree import is_within, join, normalise

PROMPT_FILE, CASE_FILE = FILES = ("prompt.md", "case.yaml")
_SETTINGS = {"runs": "trials", "max_turns": "max_turns", "timeout_seconds": "timeout", "model": "model", "env": "env"}
_CARRIED = ("schema_version", "name", "prompt", "add_dirs", "execution", "context", "graders", *_SETTINGS)


class _Shape(msgspec.Struct):
    execution: dict[str, Any] = {}
    context: dict[str, Any] = {}
    graders: list[dict[str, Any]] = []


class _Experimental(msgspec.Struct):
    evals: str | list[str] = []


class _Manifest(msgspec.Struct):
    experimental: _Experimental = msgspec.field(default_factory=_Experimental)


def declared_folders(toolkit: Toolkit, plugin: Plugin) -> list[str]:
    """Those of the manifest's `experimental.evals`. A broken manifest is for `check` to report."""
    try:
        given = msgspec.json.decode(
            toolkit.tree.document(plugin.manifest or "").text, type=_Manifest
        ).experimental.evals
    except (ValueError, RecursionError):
        return []
    return list(filter(None, (normalise(plugin.root, path) for path in ([given] if isinstance(given, str) else given))))


def read(toolkit: Toolkit, folder: str) -> list[Eval]:
    try:
        keys, graders = _fields(toolkit, folder)
        files = msgspec.convert(keys.get("add_dirs", []), list[str])
    except msgspec.ValidationError as error:
        raise HarnessError(f"{folder}: not a case of `claude plugin eval` ({error})") from error
    found = Eval(folder, str(keys.get("name") or folder.rpartition("/")[2]), str(keys.get("prompt", "")))
    found.base, found.files = folder, files
    found.settings = {ours: keys[theirs] for theirs, ours in _SETTINGS.items() if theirs in keys}
    found.left_out = [key for key, value in keys.items() if value and key not in _CARRIED]
    found.left_out += ["graders"] if graders else []
    about_skills = [grader for grader in graders if grader.get("type") == "tool_used" and grader.get("tool") == "Skill"]
    wanted = [grader for grader in about_skills if str(grader.get("max")) != "0"]
    if about_skills and not wanted:
        found.unusable = "it tests that a skill doesn't start"
    patterns = [str(grader.get("input_match", "")) for grader in wanted]
    found.skill = _skill(toolkit, folder, found.prompt, patterns, str(keys.get("tags", "")))
    return [found]


def _fields(toolkit: Toolkit, folder: str) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The keys, as flat as in prompt.md, which beats case.yaml; and the graders."""
    tree, case, prompt = toolkit.tree, join(folder, CASE_FILE), join(folder, PROMPT_FILE)
    keys = read_yaml(toolkit.root / case, dict[str, Any], case) if tree.is_file(case) else {}
    shape = msgspec.convert(keys, _Shape)
    keys |= shape.execution | shape.context
    if tree.is_file(prompt):
        document = _loaded(tree.document(prompt))
        body = document.text[document.frontmatter.end :].strip()
        keys |= document.frontmatter.values | ({"prompt": body} if body else {})
    files = [path for path in tree.files_under(join(folder, "graders")) if path.endswith(".md")]
    return keys, [*shape.graders, *(tree.document(path).frontmatter.values for path in files)]


def _loaded(document: Document) -> Document:
    if document.problem or (document.frontmatter.present and document.frontmatter.lost):
        raise HarnessError(f"{document.path}: {document.problem or 'its frontmatter is not valid YAML'}")
    return document


def _skill(toolkit: Toolkit, folder: str, prompt: str, patterns: list[str], tags: str) -> str | None:
    """The one that it calls with a slash, a grader waits for, holds it, or names a tag or folder; or the only one."""
    near = [s for s in toolkit.skills if s.plugin and is_within(folder, s.plugin.root)] or toolkit.skills
    slash = re.match(r"/(?:[\w.-]+:)?([\w.-]+)", prompt)
    # A grader's pattern is such as `"skill"\s*:\s*"(?:[\w-]+:)?tidy"`.
    words = {word for pattern in patterns for word in re.findall(r"[\w-]+", re.sub(r'\\\w|"skill"', " ", pattern))}
    candidates = (
        [c for c in (*near, *toolkit.commands) if slash and c.name == slash[1]],
        [skill for skill in near if skill.name in words],
        [skill for skill in near if skill.folder and is_within(folder, skill.folder)],
        [skill for skill in near if skill.name in (*re.findall(r"[\w-]+", tags), *folder.split("/")[-2:])],
        near,
    )
    return next((found[0].key for found in candidates if len(found) == 1), None)
