"""The cases of `claude plugin eval`: a folder with prompt.md, case.yaml or both, and graders/."""

import re
from collections.abc import Iterable
from typing import Any

import msgspec

from harness.errors import HarnessError
from harness.onboarding.importing.graders import forbids, skill_pattern
from harness.onboarding.importing.mocks import add_mocks
from harness.onboarding.importing.model import Eval
from harness.spec.yamlfile import read_yaml
from harness.toolkit.document import Document
from harness.toolkit.model import Plugin, Toolkit
from harness.toolkit.tree import is_within, join, normalise

PROMPT_FILE, CASE_FILE = FILES = ("prompt.md", "case.yaml")
_SETTINGS = {"runs": "trials", "max_turns": "max_turns", "timeout_seconds": "timeout", "model": "model", "env": "env"}
_CARRIED = ("name", "prompt", "add_dirs", "execution", "context", "graders", "scaffold_script", *_SETTINGS)
_NO_TEST = ("schema_version", "description", "tags", "plugins", "expected_outcome")
_OWN_PLACE = re.compile(r"\$\{?0|BASH_SOURCE")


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
    found.left_out = [key for key, value in keys.items() if value and key not in (*_CARRIED, *_NO_TEST)]
    found.graders = graders
    if script := keys.get("scaffold_script"):
        _add_scaffold(toolkit, found, str(script))
    add_mocks(toolkit.tree, found)
    found.skill = _skill(toolkit, found, str(keys.get("tags", "")))
    return [found]


def _add_scaffold(toolkit: Toolkit, found: Eval, name: str) -> None:
    path = normalise(found.source, name)
    if not path or not toolkit.tree.is_file(path) or toolkit.tree.document(path).problem:
        found.left_out.append(f"scaffold_script ({name} can't be read)")
    elif _OWN_PLACE.search(script := toolkit.tree.document(path).text):
        found.left_out.append("scaffold_script (it uses the files beside it, so make a fixture of what it builds)")
    else:
        found.settings["setup"] = [{"run": script}]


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
    return keys, [*shape.graders, *(_grader(tree.document(path)) for path in sorted(files))]


def _grader(document: Document) -> dict[str, Any]:
    """The body is what a model's grader asks. Else it only explains, unless it stands in for the pattern."""
    body, name = document.text[document.frontmatter.end :].strip(), document.path.rpartition("/")[2][:-3]
    return {"name": name, "criteria": body, "pattern": body} | document.frontmatter.values


def _loaded(document: Document) -> Document:
    if document.problem or (document.frontmatter.present and document.frontmatter.lost):
        raise HarnessError(f"{document.path}: {document.problem or 'its frontmatter is not valid YAML'}")
    return document


def _skill(toolkit: Toolkit, found: Eval, tags: str) -> str | None:
    """The one that it calls with a slash, a grader waits for, holds it, or names a tag or folder; or the only one."""
    folder = found.source
    near = [s for s in toolkit.skills if s.plugin and is_within(folder, s.plugin.root)] or toolkit.skills
    slash = re.match(r"/(?:[\w.-]+:)?([\w.-]+)", found.prompt)
    wanted, unwanted = (_words(g for g in found.graders if forbids(g) is side) for side in (False, True))
    candidates = (
        [c for c in (*near, *toolkit.commands) if slash and c.name == slash[1]],
        [skill for skill in near if skill.name in wanted],
        [skill for skill in near if skill.folder and is_within(folder, skill.folder)],
        [skill for skill in near if skill.name in (*re.findall(r"[\w-]+", tags), *folder.split("/")[-2:])],
        [skill for skill in near if skill.name in unwanted][:1],
        near,
    )
    return next((fitting[0].key for fitting in candidates if len(fitting) == 1), None)


def _words(graders: Iterable[dict[str, Any]]) -> set[str]:
    """Those in patterns for the tool Skill, less the syntax around a skill's name."""
    patterns = " ".join(skill_pattern(grader) or "" for grader in graders)
    return set(re.findall(r"[\w-]+", re.sub(r'\\\w|"skill"', " ", patterns)))
