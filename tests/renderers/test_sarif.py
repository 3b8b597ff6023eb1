"""The log against a model that is generated from the SARIF 2.1.0 schema, and against what code scanning requires."""

import json
import re
from urllib.parse import unquote

import pytest
from fluidattacks_core.sarif import SarifLog
from pydantic import ValidationError
from toolkit.builders import skill, write_files

from harness import check_toolkit
from harness.formats.sarif import render

FILES = {
    "skills/a b#?%41:変更/SKILL.md": skill("other", "See [this](references/gone.md).", "colour: red"),
    "skills/empty/SKILL.md": "",
    "skills/windows/SKILL.md": "\ufeff" + skill("windows", "See [this](references/gone.md).").replace("\n", "\r\n"),
    ".claude-plugin/plugin.json": "{",
}


def validated(text):
    SarifLog.model_validate_json(text, strict=True, by_name=False)
    [run] = json.loads(text)["runs"]
    return run


@pytest.fixture
def log(tmp_path):
    (tmp_path / ".git").mkdir()
    return render(check_toolkit(write_files(tmp_path / "my kit", FILES)))


@pytest.mark.parametrize(
    ("right", "wrong"), [('"startLine": 1', '"startLine": 0'), ('"note"', '"notice"'), ('"ruleId"', '"rule_id"')]
)
def test_the_model_refuses_a_wrong_log(log, right, wrong):
    with pytest.raises(ValidationError):
        validated(log.replace(right, wrong))


def test_each_result_leads_to_its_rule_and_to_a_line_of_a_file(log, tmp_path):
    run, files = validated(log), set()
    for result in run["results"]:
        assert run["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == result["ruleId"]
        place = result["locations"][0]["physicalLocation"]
        uri = place["artifactLocation"]["uri"]
        assert re.fullmatch(r"([\w./~-]|%[0-9A-F]{2})+", uri, re.ASCII)
        if (file := tmp_path / unquote(uri)).is_file():
            files.add(file)
            line = file.read_bytes().split(b"\n")[place["region"]["startLine"] - 1]
            assert result["ruleId"] != "dead-link" or b"gone.md" in line
    assert files == {tmp_path / "my kit" / name for name in FILES}


def test_each_rule_has_the_texts_that_code_scanning_requires(log):
    rules = validated(log)["tool"]["driver"]["rules"]
    assert len({rule["id"] for rule in rules}) == len(rules)
    for rule in rules:
        assert 0 < len(rule["shortDescription"]["text"]) <= len(rule["fullDescription"]["text"]) <= 1024
        assert rule["help"]["text"]


def test_a_check_of_nothing_is_no_successful_run(tmp_path):
    run = validated(render(check_toolkit(tmp_path)))
    assert run["invocations"] == [{"executionSuccessful": False}]
    assert [result["level"] for result in run["results"]] == ["error"]
