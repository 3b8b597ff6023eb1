"""Writes the files that follow from the code: docs/rules.md, docs/commands.md, and the JSON Schemas in schemas/."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
import typer

from harness.cli import build_app
from harness.formats.explanation import page
from harness.formats.markdown import cell
from harness.lint.catalogue import rule_names
from harness.lint.explaining import all_topics
from harness.spec.cases import CaseFile
from harness.spec.config import Config
from harness.spec.fixtures import FixtureFile
from harness.spec.promises import FORMS, KINDS

ROOT = Path(__file__).parent.parent


def generated() -> dict[str, str]:
    schemas = {"harness": schema_of(Config), "cases": schema_of(CaseFile), "fixture": schema_of(FixtureFile)}
    schemas["harness"]["$defs"]["Config"]["properties"]["rules"]["propertyNames"] = {"enum": sorted(rule_names())}
    for definitions in (schemas[name]["$defs"] for name in ("harness", "cases")):
        for shape, keys in (("Matcher", KINDS), ("Promise", FORMS)):
            definitions[shape]["oneOf"] = [{"required": [key]} for key in keys]
    files = {f"schemas/{name}.schema.json": json.dumps(schema, indent=2) + "\n" for name, schema in schemas.items()}
    return files | {"docs/rules.md": page(all_topics()), "docs/commands.md": "\n".join(command_reference())}


def command_reference() -> Iterator[str]:
    group: Any = typer.main.get_command(build_app())
    yield "# Commands\n\nGenerated from the code by `make generate`. Reports go to stdout, and progress to stderr.\n"
    yield "| Command | What it does |\n|---|---|"
    summaries = {name: " ".join(command.help.split("\n\n")[0].split()) for name, command in group.commands.items()}
    yield from (f"| [`{name}`](#{name}) | {summary} |" for name, summary in summaries.items())
    for name, command in group.commands.items():
        yield f"\n## {name}\n\n| Argument or option | Meaning | Default |\n|---|---|---|"
        for parameter in command.params:
            default = "" if parameter.default in (None, False) else f"`{parameter.default}`"
            cells = (f"`{_usage(parameter)}`", parameter.help or "", default)
            yield f"| {' | '.join(map(cell, cells))} |"
    yield ""


def _usage(parameter: Any) -> str:
    choices = "|".join(getattr(parameter.type, "choices", ()))
    if parameter.param_type_name == "argument":
        return choices or str(parameter.metavar or parameter.name).upper()
    value = "" if parameter.is_flag else f" {choices or parameter.metavar or parameter.name.upper()}"
    return ", ".join(parameter.opts) + value


def schema_of(shape: type) -> dict[str, Any]:
    # Through msgspec's encoder, as defaults can be tuples, enums and structs.
    schema: dict[str, Any] = json.loads(msgspec.json.encode(msgspec.json.schema(shape)))
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


if __name__ == "__main__":
    for name, text in generated().items():
        (ROOT / name).parent.mkdir(exist_ok=True)
        (ROOT / name).write_text(text, encoding="utf-8", newline="\n")
