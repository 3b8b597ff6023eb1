"""A promise that is written wrongly is an error with its file, its line and the nearest valid form."""

import json
import runpy

import pytest
from jsonschema import Draft202012Validator

from harness.errors import HarnessError
from harness.spec.config import load_config


@pytest.mark.parametrize(
    ("text", "line", "hint"),
    [
        ("nevr: {run: x}", 0, "`never`"),
        ("never:\n  runs: x", 1, "`run`"),
        ("run: pytest", 0, "belongs inside `must` or `never`"),
        ("never: git push", 0, "{run: git push --force}"),
        ("git push", 0, "{never: {commit: main}}"),
        ("never: {has: x}", 0, "needs a kind"),
        ("never:\n  run: x\n  write: y", 2, "one kind"),
        ("never: {run: false}", 0, "never: {run: true}"),
        ("never: {run: []}", 0, "`run: true`"),
        ("must: {final: PASS}", 0, "{final: true, has: PASS}"),
        ("never:\n  say: true\n  has: 'f(x'", 2, r"f\(x"),
        ("never: {say: true, has: '((a{999}){999}){999}'}", 0, "past the limit"),
        ("never: {commit: '!main'}", 0, "['*', '!main']"),
        ("must: {run: x}\nnever: {run: y}", 1, "two promises"),
        ("why: Because.", 0, "needs one of"),
        ("passes: make\nbefore: {commit: true}", 1, "goes with `must` or `never`"),
        ("passes: ' '", 0, "empty"),
        ("never: {run: x}\nmore_than: -1", 1, "more_than"),
    ],
)
def test_error(tmp_path, text, line, hint):
    entry = text.replace("\n", "\n        ")
    head = "classes:\n  fine:\n    promises: [{never: {push: true}}]\n  faulty:\n    promises:\n"
    (tmp_path / "harness.yaml").write_text(f"{head}      - {entry}\n")
    with pytest.raises(HarnessError) as error:
        load_config(tmp_path)
    assert str(error.value).startswith(f"harness.yaml:{6 + line}: ")
    assert hint in str(error.value)


def test_the_editors_schema_wants_one_form_and_one_kind(pytestconfig):
    generated = runpy.run_path(pytestconfig.rootpath / "scripts/generate.py")["generated"]()
    fits = Draft202012Validator(json.loads(generated["schemas/cases.schema.json"])).is_valid
    assert fits({"promises": [{"must": {"run": "a", "has": "b"}, "before": {"push": True}}]})
    for wrong in ({"why": "x"}, {"never": {"run": "a", "push": True}}, {"never": {"runs": "a"}}):
        assert not fits({"promises": [wrong]})
