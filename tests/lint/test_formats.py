import json

import pytest
from toolkit.builders import skill

from harness.cli import main

ODD = {"skills/a b,ü/SKILL.md": skill("'{0}[x](y)%'", keys="class: review")}


@pytest.fixture
def harness(capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, arguments)))
        return stop.value.code, "".join(capsys.readouterr())

    return run


def test_sarif_has_paths_from_the_checkout_and_literal_text(harness, sound, tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_WORKSPACE", str(tmp_path))
    code, output = harness("check", sound(ODD), "--format", "sarif")
    [run] = json.loads(output)["runs"]
    [result] = run["results"]
    assert (code, result["level"]) == (1, "error")
    assert run["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == result["ruleId"] == "name-mismatch"
    assert "`{{0}}[x] (y)%`" in result["message"]["text"]
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "my%20kit/skills/a%20b%2C%C3%BC/SKILL.md"},
        "region": {"startLine": 2, "startColumn": 8, "endLine": 2, "endColumn": 18},
    }


def test_an_annotation_is_one_escaped_line(harness, sound, tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_WORKSPACE", str(tmp_path))
    annotation, summary = harness("check", sound(ODD), "--format", "github")[1].splitlines()
    assert annotation.startswith("::error file=my kit/skills/a b%2Cü/SKILL.md,line=2,title=name-mismatch::")
    assert "(y)%25`" in annotation
    assert annotation.endswith("%0A[name-mismatch] my kit/skills/a b,ü/SKILL.md:2")
    assert summary.startswith("Checked 2 skills")


def test_a_baseline_from_the_command_line(harness, sound, tmp_path):
    root, file = sound(ODD), tmp_path / "accepted.json"
    assert "Accepted 1 finding" in harness("baseline", root, "--output", file)[1]
    assert (harness("check", root)[0], harness("check", root, "--baseline", file)[0]) == (1, 0)


@pytest.mark.parametrize(
    ("names", "code", "words"),
    [
        (["cap-too-high"], 0, "cap-too-high (warning, layer 3)\n\nA loop's cap"),
        (["lost-work"], 0, "`discard`"),
        ([], 0, "studio-hint"),
        (["dead-lnk"], 2, "Did you mean `dead-link`?"),
    ],
)
def test_explain(harness, names, code, words):
    result = harness("explain", *names)
    assert (result[0], words in result[1]) == (code, True)
