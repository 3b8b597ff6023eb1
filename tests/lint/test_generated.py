import json
import runpy
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft202012Validator

from harness.formats.explanation import all_topics

ROOT = Path(__file__).parents[2]


def test_the_generated_files_are_current():
    generated = runpy.run_path(str(ROOT / "scripts/generate.py"))["generated"]()
    stale = [name for name, text in generated.items() if (ROOT / name).read_text(encoding="utf-8") != text]
    assert not stale, "Run `make generate`."


def test_no_two_rules_or_contracts_share_a_name():
    names = [topic.name for topic in all_topics()]
    assert len(names) == len(set(names))


@pytest.mark.parametrize(
    ("schema", "pattern"),
    [("harness", "harness.yaml"), ("cases", "cases/*.yaml"), ("fixture", "harness/spec/stock/*/*.yaml")],
)
def test_a_schema_takes_our_files_and_no_stray_key(schema, pattern):
    document = json.loads((ROOT / f"schemas/{schema}.schema.json").read_text(encoding="utf-8"))
    Draft202012Validator.check_schema(document)
    validator = Draft202012Validator(document)
    files = [yaml.safe_load(path.read_bytes()) for path in ROOT.glob(pattern)]
    assert [error.message for file in files for error in validator.iter_errors(file)] == []
    assert not validator.is_valid(files[0] | {"stray": 1})
