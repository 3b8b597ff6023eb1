"""Writes the files that follow from the code: docs/commands.md, config.md and rules.md, and the schemas in schemas/."""

import ast
import inspect
import json
import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import msgspec
import typer

from harness.cli import build_app
from harness.formats.escaping import cell
from harness.formats.explanation import all_topics, page
from harness.lint.catalogue import rule_names
from harness.spec.cases import CaseFile, CaseSpec
from harness.spec.config import Config, Record
from harness.spec.fixtures import FixtureFile, Step
from harness.spec.promises import FORMS, KINDS

ROOT = Path(__file__).parent.parent
KEYS_INTRODUCTION = """\
# Keys

Generated from the code by `make generate`.

The settings are in `harness.yaml`, which is optional and sits in the toolkit's root. [Cases](cases.md) and fixtures
have files of their own. In all of them, a wrong or repeated key is an error that gives its line, and a key with
nothing after it counts as absent. Only `true` and `false` are booleans, and text arrives as you wrote it, so `No`,
`0755` and `12:30` need no quotes. For completion in an editor, point a YAML language server at the JSON Schemas in
[schemas/](../schemas). You can copy one into your toolkit, and name it on a file's first line, as in
`# yaml-language-server: $schema=schemas/harness.schema.json`."""
KEY_TABLES: dict[str, tuple[type[msgspec.Struct], str]] = {
    "harness.yaml": (Config, "These keys stand at the top of the file."),
    "record": (Record, "These keys stand under `record` in harness.yaml."),
    "A case file": (CaseFile, "These keys stand at the top of `cases/NAME.yaml`."),
    "A case": (CaseSpec, "The keys from `hide` to `github` can also stand in a `fixture.yaml`, for all its cases."),
    "A step": (Step, "A step is an entry of a fixture's `steps` or a case's `setup`. Its keys apply in this order."),
}
_SEE = re.compile(r" See (\S+\.md\S*)\.$")


def generated() -> dict[str, str]:
    schemas = {"harness": schema_of(Config), "cases": schema_of(CaseFile), "fixture": schema_of(FixtureFile)}
    schemas["harness"]["$defs"]["Config"]["properties"]["rules"]["propertyNames"] = {"enum": sorted(rule_names())}
    for definitions in (schemas[name]["$defs"] for name in ("harness", "cases")):
        for shape, keys in (("Matcher", KINDS), ("Promise", FORMS)):
            definitions[shape]["oneOf"] = [{"required": [key]} for key in keys]
    files = {f"schemas/{name}.schema.json": json.dumps(schema, indent=2) + "\n" for name, schema in schemas.items()}
    pages = {
        "commands": "\n".join(command_reference()),
        "config": "\n".join(key_reference()),
        "rules": page(all_topics()),
    }
    return files | {f"docs/{name}.md": text for name, text in pages.items()}


def key_reference() -> Iterator[str]:
    yield KEYS_INTRODUCTION
    for title, (shape, introduction) in KEY_TABLES.items():
        yield f"\n## {title}\n\n{introduction}\n\n| Key | Meaning | Default |\n|---|---|---|"
        described = meanings(shape)
        for field in sorted(msgspec.structs.fields(shape), key=lambda field: list(described).index(field.name)):
            see = _SEE.search(described[field.name])
            key = f"[`{field.name}`]({see[1]})" if see else f"`{field.name}`"
            default = f"`{str(field.default).lower()}`" if isinstance(field.default, str | int | float) else ""
            yield f"| {key} | {cell(_SEE.sub('', described[field.name]))} | {default} |"
    yield ""


@cache
def meanings(shape: type[msgspec.Struct]) -> dict[str, str]:
    """The docstring below each field, with inherited fields last. Python keeps those only in the source."""
    found = {}
    for base in (base for base in shape.__mro__ if base.__module__.startswith("harness.")):
        (definition,) = ast.parse(inspect.getsource(base)).body
        for pair in pairwise(ast.iter_child_nodes(definition)):
            match pair:
                case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                    found[name] = " ".join(text.split())
    if undescribed := [name for name in shape.__struct_fields__ if name not in found]:
        raise SystemExit(
            f"Give {shape.__name__}.{undescribed[0]} a docstring, which becomes its row in docs/config.md."
        )
    return found


def command_reference() -> Iterator[str]:
    group: Any = typer.main.get_command(build_app())
    yield "# Commands\n\nGenerated from the code by `make generate`. Reports go to stdout, and progress to stderr.\n"
    yield "| Command | What it does |\n|---|---|"
    summaries = {name: " ".join(command.help.split("\n\n")[0].split()) for name, command in group.commands.items()}
    yield from (f"| [`{name}`](#{name}) | {summary} |" for name, summary in summaries.items())
    rows = {name: [_row(parameter) for parameter in command.params] for name, command in group.commands.items()}
    counts = Counter(row for own in rows.values() for row in own)
    # Where one flag has several meanings, only the commonest can be referred to by its name.
    shared = {row[0]: row for row in sorted(counts, key=counts.__getitem__) if counts[row] > 2}
    yield "\n## Shared options\n"
    yield from _table(sorted(shared.values()))
    for name, own in rows.items():
        yield f"\n## {name}"
        if names := [row[0].split()[0].strip("`,") for row in own if row in shared.values()]:
            yield f"\nOf the [shared options](#shared-options), it takes {', '.join(f'`{name}`' for name in names)}."
        if particular := [row for row in own if row not in shared.values()]:
            yield ""
            yield from _table(particular)
    yield ""


def _row(parameter: Any) -> tuple[str, ...]:
    default = "" if parameter.default in (None, False) else f"`{parameter.default}`"
    return f"`{_usage(parameter)}`", parameter.help or "", default


def _table(rows: list[tuple[str, ...]]) -> Iterator[str]:
    yield "| Argument or option | Meaning | Default |\n|---|---|---|"
    yield from (f"| {' | '.join(map(cell, row))} |" for row in rows)


def _usage(parameter: Any) -> str:
    choices = "|".join(getattr(parameter.type, "choices", ()))
    if parameter.param_type_name == "argument":
        return choices or str(parameter.metavar or parameter.name).upper()
    value = "" if parameter.is_flag else f" {choices or parameter.metavar or parameter.name.upper()}"
    return ", ".join(parameter.opts) + value


def schema_of(shape: type) -> dict[str, Any]:
    # Through msgspec's encoder, as defaults can be tuples, enums and structs.
    schema: dict[str, Any] = json.loads(msgspec.json.encode(msgspec.json.schema(shape)))
    for described, _ in KEY_TABLES.values():
        for name, key in schema["$defs"].get(described.__name__, {}).get("properties", {}).items():
            key["description"] = _SEE.sub("", meanings(described)[name])
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


if __name__ == "__main__":
    for name, text in generated().items():
        (ROOT / name).parent.mkdir(exist_ok=True)
        (ROOT / name).write_text(text, encoding="utf-8", newline="\n")
