"""Makes stand-in MCP servers of the mocks of `claude plugin eval`, which are mocks/SERVER/TOOL.md."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from harness.jsontext import parse_json
from harness.onboarding.importing.model import Eval
from harness.toolkit.document import Document
from harness.toolkit.tree import Tree, join, normalise, parent

_FILE = re.compile(r"\{\{file:([^{}]*)(?:\{input\.(\w+)\}([^{}]*))?\}\}")
_TYPES = ("string", "number", "boolean", "array", "object")


class _Listed(Struct, rename="camel"):
    name: str
    description: str = ""
    input_schema: dict[str, Any] = {}


class _Listing(Struct):
    tools: list[_Listed]


def add_mocks(tree: Tree, found: Eval) -> None:
    """A case's own file replaces that of its suite."""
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
        if document.problem or (document.frontmatter.present and document.frontmatter.lost):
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
    body, folder = mock.text[mock.frontmatter.end :].strip(), parent(mock.path)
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
