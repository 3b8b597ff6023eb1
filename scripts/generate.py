"""Writes the files that follow from the code: docs/rules.md, and the JSON Schemas in schemas/."""

import json
from pathlib import Path
from typing import Any

import msgspec

from harness.report.explanation import page
from harness.rules.catalogue import rule_names
from harness.rules.explaining import all_topics
from harness.toolkit.cases import CaseFile
from harness.toolkit.config import Config
from harness.toolkit.fixtures import FixtureFile

ROOT = Path(__file__).parent.parent


def generated() -> dict[str, str]:
    schemas = {"harness": schema_of(Config), "cases": schema_of(CaseFile), "fixture": schema_of(FixtureFile)}
    schemas["harness"]["$defs"]["Config"]["properties"]["rules"]["propertyNames"] = {"enum": sorted(rule_names())}
    files = {f"schemas/{name}.schema.json": json.dumps(schema, indent=2) + "\n" for name, schema in schemas.items()}
    return files | {"docs/rules.md": page(all_topics())}


def schema_of(shape: type) -> dict[str, Any]:
    # Through msgspec's encoder, as defaults can be tuples, enums and structs.
    schema: dict[str, Any] = json.loads(msgspec.json.encode(msgspec.json.schema(shape)))
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


if __name__ == "__main__":
    for name, text in generated().items():
        (ROOT / name).parent.mkdir(exist_ok=True)
        (ROOT / name).write_text(text, encoding="utf-8", newline="\n")
