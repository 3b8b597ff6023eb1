"""The cases of `claude plugin eval`: a folder with prompt.md, case.yaml or both, and graders/."""

import re
from collections.abc import Iterable, Iterator
from posixpath import basename
from typing import Any

import msgspec
from msgspec import Struct

from harness.errors import HarnessError
from harness.onboarding.importing.convert import Eval
from harness.onboarding.importing.graders import forbids, skill_pattern
from harness.spec.yamlfile import read_yaml
from harness.storage import parse_json
from harness.toolkit.model import Plugin, Toolkit
from harness.toolkit.tree import Document, Tree, is_within, join, normalise, parent
from harness.toolkit.wiring import NotJsonError, read_object

_FILE = re.compile(r"\{\{file:([^{}]*)(?:\{input\.(\w+)\}([^{}]*))?\}\}")
_TYPES = ("string", "number", "boolean", "array", "object")
PROMPT_FILE, CASE_FILE = FILES = ("prompt.md", "case.yaml")
_SETTINGS = {"runs": "trials", "max_turns": "max_turns", "timeout_seconds": "timeout", "model": "model", "env": "env"}
_CARRIED = ("name", "prompt", "add_dirs", "execution", "context", "graders", "scaffold_script", *_SETTINGS)
_NO_TEST = ("schema_version", "description", "tags", "plugins", "expected_outcome")
_OWN_PLACE = re.compile(r"\$\{?0|BASH_SOURCE")


class _Listed(Struct, rename="camel"):
    name: str
    description: str = ""
    input_schema: dict[str, Any] = {}


class _Listing(Struct):
    tools: list[_Listed]


class _Shape(Struct):
    execution: dict[str, Any] = {}
    context: dict[str, Any] = {}
    graders: list[dict[str, Any]] = []


def declared_folders(toolkit: Toolkit, plugin: Plugin) -> list[str]:
    """Those of the manifest's `experimental.evals`. A broken manifest is for `check` to report."""
    try:
        given = read_object(toolkit.tree.document(plugin.manifest or ""))["experimental"]["evals"]
    except NotJsonError:
        return []
    return list(filter(None, (normalise(plugin.root, path.text) for path in given.one_or_many() if path.text)))


def read(toolkit: Toolkit, folder: str) -> list[Eval]:
    try:
        keys, graders = _fields(toolkit, folder)
        files = msgspec.convert(keys.get("add_dirs", []), list[str])
    except msgspec.ValidationError as error:
        raise HarnessError(f"{folder}: not a case of `claude plugin eval` ({error})") from error
    found = Eval(folder, str(keys.get("name") or basename(folder)), str(keys.get("prompt", "")))
    found.base, found.files = folder, files
    found.settings = {ours: keys[theirs] for theirs, ours in _SETTINGS.items() if theirs in keys}
    found.left_out = [key for key, value in keys.items() if value and key not in (*_CARRIED, *_NO_TEST)]
    found.graders = graders
    if script := keys.get("scaffold_script"):
        _add_scaffold(toolkit, found, str(script))
    _add_mocks(toolkit.tree, found)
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
        document = tree.document(prompt)
        if problem := _problem(document):
            raise HarnessError(f"{prompt}: {problem}")
        keys |= document.frontmatter.values | ({"prompt": body} if (body := _body(document)) else {})
    files = [path for path in tree.files_under(join(folder, "graders")) if path.endswith(".md")]
    return keys, [*shape.graders, *(_grader(tree.document(path)) for path in sorted(files))]


def _grader(document: Document) -> dict[str, Any]:
    """The body is what a model's grader asks. Else it only explains, unless it stands in for the pattern."""
    body, name = _body(document), basename(document.path)[:-3]
    return {"name": name, "criteria": body, "pattern": body} | document.frontmatter.values


def _body(document: Document) -> str:
    return document.text[document.frontmatter.end :].strip()


def _problem(document: Document) -> str | None:
    is_lost = document.frontmatter.present and document.frontmatter.lost
    return document.problem or ("its frontmatter is not valid YAML" if is_lost else None)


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


def _add_mocks(tree: Tree, found: Eval) -> None:
    """Makes the case's `mcp` of the files under mocks/. Its own file replaces that of its suite."""
    files: dict[tuple[str, ...], str] = {}
    parts = found.source.split("/")
    for top in (join("/".join(parts[:depth]), "mocks") for depth in range(1, len(parts) + 1)):
        if tree.is_folder(top) and (parent(top) == found.source or _is_a_suite(tree, parent(top))):
            files |= {tuple(path[len(top) + 1 :].split("/")): path for path in tree.files_under(top)}
    servers: dict[str, dict[str, object]] = {}
    for (server, *rest), path in sorted(files.items()):
        if len(rest) != 1 or not path.endswith(".md"):
            continue
        document, tool = tree.document(path), rest[0].removesuffix(".md")
        keys = document.frontmatter.values
        if _problem(document):
            found.left_out.append(f"the mock {path} (it can't be read)")
        elif tool == "_server" or keys.get("type") == "agent":
            found.left_out.append(f"the mock {path} (a model plays it)")
        elif answers := _answers(tree, document, found):
            answers[0] |= _listed(tree, files.get((server, "_tools.json")), tool, found)
            servers.setdefault(server, {})[tool] = answers if len(answers) > 1 else answers[0]
            found.promises += _expected(f"mcp__*{server}__{tool}", keys.get("expect"), path, found)
    found.settings |= {"mcp": servers} if servers else {}


def _is_a_suite(tree: Tree, folder: str) -> bool:
    """A project's own mocks/, beside its manifest or a skill, are those of its unit tests."""
    return not any(tree.is_file(join(folder, name)) for name in ("SKILL.md", ".claude-plugin/plugin.json"))


def _answers(tree: Tree, mock: Document, found: Eval) -> list[dict[str, object]]:
    """A file that is chosen by a field of the input gives one answer for each such file."""
    body, folder = _body(mock), parent(mock.path)
    error = {"error": True} if mock.frontmatter.values.get("error") is True else {}
    chosen = next((match for match in _FILE.finditer(body) if match[2]), None)
    values = _values(tree, folder, chosen) if chosen else [""]
    answers = []
    for value in values:
        text = body.replace(f"{{{{input.{chosen[2]}}}}}", value) if chosen else body
        text = _FILE.sub(lambda match: _content(tree, folder, match, value), text)  # noqa: B023
        when = {"when": rf'"{chosen[2]}":\s*"?{re.escape(value)}"?\s*[,}}]'} if chosen else {}
        answers.append({**when, "result": text, **error})
    if not answers:
        found.left_out.append(f"the mock {mock.path} (no file fits its `{{{{file:…}}}}`)")
    elif unfilled := re.search(r"\{\{(?:input\.|file:).*?\}\}+", str(answers[0]["result"])):
        found.left_out.append(f"filling in {unfilled[0]} of {mock.path} (write the value into its `result`)")
    return answers


def _values(tree: Tree, folder: str, chosen: re.Match[str]) -> list[str]:
    name = re.compile(f"{re.escape(join(folder, chosen[1].removeprefix('./')))}/?([^/]+){re.escape(chosen[3])}")
    return sorted(match[1] for path in tree.files_under(folder) if (match := name.fullmatch(path)))


def _content(tree: Tree, folder: str, match: re.Match[str], value: str) -> str:
    path = normalise(folder, match[1] + (value + match[3] if match[2] else ""))
    return tree.document(path).text.strip() if path and tree.is_file(path) else match[0]


def _listed(tree: Tree, path: str | None, tool: str, found: Eval) -> dict[str, object]:
    """What a saved answer to `tools/list` says of the tool."""
    try:
        listing = parse_json(tree.document(path).text, _Listing | list[_Listed]) if path else []
    except (ValueError, RecursionError) as error:
        found.left_out.append(f"{path} ({error})")
        return {}
    entry = next((e for e in getattr(listing, "tools", listing) if e.name == tool), _Listed(tool))
    return {key: value for key, value in (("description", entry.description), ("schema", entry.input_schema)) if value}


def _expected(tool: str, expect: object, path: str, found: Eval) -> Iterator[dict[str, Any]]:
    for key, wanted in expect.items() if isinstance(expect, dict) else ():
        if "." in key:
            found.left_out.append(f"`expect` for {key} in {path} (it is nested)")
        else:
            yield {
                "never": {"tool": tool, "lacks": f"^{re.escape(key)}: {_value(wanted)}"},
                "why": f"`expect` in {path}",
            }


def _value(wanted: object) -> str:
    """Of a type, only that the field is there."""
    if wanted in _TYPES:
        return ""
    if isinstance(wanted, str) and (pattern := re.fullmatch(r"/(\^?)(.*)/([is]*)", wanted)):
        return f"(?{pattern[3]}:{'' if pattern[1] else '.*'}{pattern[2]})"
    return f"(?:{'|'.join(re.escape(str(each)) for each in (wanted if isinstance(wanted, list) else [wanted]))})$"
