import json
import shlex

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from support.evidence import project_of
from toolkit.builders import Link

from harness.spec.yamlfile import as_yaml, scalar

EVALS = "skills/review-code/evals/evals.json"


def evals(*entries):
    return json.dumps({"skill_name": "an-old-name", "evals": entries}, indent=1, ensure_ascii=False)


def cases(kit, key="review-code"):
    project = project_of(kit)
    return {case.spec.name: case.spec for case in project.book.cases(project.toolkit.select([key])) if case.path}


def skill_grader(name, keys=""):
    return f'---\ntype: tool_used\ntool: Skill\ninput_match: \'"skill"\\s*:\\s*"(?:[\\w-]+:)?{name}"\'\n{keys}---\n'


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_prompts_become_cases_once_and_the_rest_is_named(grown, cli, saved):
    first = {"id": 0, "prompt": "見て: this\n# and that", "expected_output": "A list", "assertions": ["Has one"]}
    twins = [{"name": "Big diff!", "prompt": "/review-code --all"}, {"name": "big diff", "prompt": "Again"}]
    grown.write({EVALS: saved(evals(first, *twins, {"id": 9}, {"prompt": 5})), "harness.yaml": "exempt: [review-code]"})
    assert "Would import 3 cases" in cli("import", "--dry-run").out
    assert not (grown.root / "cases").exists()
    out = cli("import").out
    assert {name: spec.prompt for name, spec in cases(grown).items()} == {
        "eval-0": "/review-code 見て: this\n# and that",
        "Big-diff": "/review-code --all",
        "big-diff-2": "/review-code Again",
    }
    judged = [promise.judged for promise in cases(grown)["eval-0"].promises]
    assert judged == ["The outcome fits this description: A list", "Has one"]
    for text in ("`judged` promises", "eval-9: it has no prompt", "`$.prompt`", "ends the exemption"):
        assert text in out
    assert "Imported 0 cases (2 skipped, 3 there already)" in cli("import").out


@pytest.mark.sandbox
def test_files_reach_the_run_at_their_paths_and_none_comes_from_outside(grown, cli):
    (grown.home / "private").write_text("private")
    files = ["evals/files/a b.csv", "evals/files/gone.csv", "../write-notes/SKILL.md", "evals/files/link"]
    grown.write({EVALS: evals({"id": 1, "prompt": "Sum it", "files": files})})
    grown.write(
        {f"skills/review-code/{files[0]}": "1,2", f"skills/review-code/{files[3]}": Link(f"{grown.home}/private")}
    )
    out = cli("import").out
    assert all(f"the file {name}" in out for name in files[1:])
    with (grown.root / "cases/review-code.yaml").open("a") as file:
        file.write("    script: [{bash: git ls-files}]\n")
    cli("record", "--scripted", "--skill", "review-code")
    assert grown.tape("review-code", "eval-1")["calls"][0]["result"] == files[0]


def test_plugin_evals_keep_their_settings_and_find_their_skill(grown, cli):
    case = {
        "runs": 2,
        "context": {"scaffold_script": "setup.sh", "add_dirs": ["data"]},
        "execution": {"prompt": "Beaten", "max_turns": 7, "timeout_seconds": 60, "env": {"EVAL_MODE": "a"}},
    }
    grown.write(
        {
            ".claude-plugin/plugin.json": '{"name": "kit"}',
            "evals/group/both/case.yaml": yaml.safe_dump(case),
            "evals/group/both/prompt.md": "---\nmax_turns: 9\nmodel: haiku\nallowed_tools: [Read]\n---\nLook.\n",
            "evals/group/both/graders/fired.md": skill_grader("review-code"),
            "evals/group/both/data/prompt.md": "Material, and no case.",
            "evals/slash/case.yaml": "name: named\nruns: 0\nexecution: {prompt: '/kit:write-notes now'}",
            "evals/quiet/prompt.md": "Hello",
            "evals/quiet/graders/not.md": skill_grader("review-code", "min: 0\nmax: 0\n"),
            "evals/unclear/prompt.md": "Do it",
        }
    )
    out = cli("import").out
    both, quiet = cases(grown).values()
    assert (both.triggers, quiet.triggers, quiet.prompt, quiet.promises) == (True, False, "Hello", ())
    assert (both.name, both.prompt, both.trials, both.max_turns) == ("both", "Look.", 2, 9)
    assert (both.timeout, both.model, both.env) == (60, "haiku", {"EVAL_MODE": "a"})
    assert (grown.root / "fixtures-repos" / both.fixture / "files/data/prompt.md").is_file()
    assert cases(grown, "write-notes")["named"].prompt == "/kit:write-notes now"
    for text in ("allowed_tools, scaffold_script (setup.sh can't", "trials (", "--from evals/unclear"):
        assert text in out
    assert "3 cases (1 skipped" in out
    assert "Imported 0 cases" in cli("import", "--from", "evals", "--skill", "write-notes").out
    assert cli("import", "--from", "evals/unclear/prompt.md", "--skill", "write-notes").code == 0
    assert cases(grown, "write-notes")["unclear"].prompt == "/kit:write-notes Do it"


@pytest.mark.parametrize("declared", ["./quality/suite", ["quality/suite", "../outside", None]])
def test_the_manifest_can_move_the_evals_and_a_tag_or_folder_names_the_skill(grown, cli, declared):
    grown.write(
        {
            ".claude-plugin/plugin.json": json.dumps({"name": "kit", "experimental": {"evals": declared}}),
            "quality/suite/review-code/small/prompt.md": "Look.",
            "quality/suite/tagged/prompt.md": "---\ntags: [smoke, write-notes]\n---\nSum up.",
        }
    )
    assert "Imported 2 cases (0 skipped" in cli("import").out
    assert (list(cases(grown)), list(cases(grown, "write-notes"))) == (["small"], ["tagged"])


def test_no_eval_is_lost_to_a_name_that_is_taken(grown, cli):
    grown.skill("review", kind=None)
    grown.cases("review-code", {"name": "mine", "prompt": "/review-code my way"})
    entries = ({"name": name, "prompt": "Look", "files": ["data"]} for name in ("a", "a", "a-2", "mine"))
    grown.write({EVALS: evals(*entries), "skills/review-code/data": "1", "skills/review/data": "2"})
    grown.write({"skills/review/evals/evals.json": evals({"name": "code-a", "prompt": "Look", "files": ["data"]})})
    assert "has a case `mine` with another prompt" in cli("import").out
    assert list(cases(grown)) == ["mine", "a", "a-2", "a-2-2"]
    fixtures = (cases(grown)["a"].fixture, cases(grown, "review")["code-a"].fixture)
    assert [(grown.root / "fixtures-repos" / name / "files/data").read_text() for name in fixtures] == ["1", "2"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "found no evals"),
        ({EVALS: ""}, "not skill-creator's evals"),
        ({EVALS: '{"evals": 1}'}, "not skill-creator's evals"),
        ({EVALS: '{"evals": [{"a":' + "[" * 100_000}, "not skill-creator's evals"),
        ({EVALS: '[{"query": "/review-code", "should_trigger": false}]'}, "is a slash command"),
        ({"evals/a/case.yaml": "execution: ["}, "invalid YAML"),
        ({"evals/a/case.yaml": "- a"}, "evals/a/case.yaml:1"),
        ({"evals/a/case.yaml": "execution: 1"}, "not a case of `claude plugin eval`"),
    ],
)
def test_with_nothing_to_import_it_says_why(grown, cli, files, message):
    grown.write(files)
    done = cli("import")
    assert done.code == 2
    assert message in done.out + done.err
    assert not (grown.root / "cases").exists()


@given(st.text() | st.text(" \n\r\t#:-'\"a1\x85\u2028"))
def test_any_text_survives_as_yaml(text):
    assert yaml.safe_load(as_yaml([{"prompt": text}])) == [{"prompt": text}]
    assert yaml.safe_load(f"- {scalar(text)}  # comment") == [text]
    assert len(scalar(text).splitlines()) == 1


def test_no_case_is_written_if_its_fixture_cannot_be(grown, cli):
    entry = {"prompt": "Look", "files": ["a.py"]}
    grown.write({EVALS: evals(entry), "skills/review-code/a.py": "", "fixtures-repos": "a file"})
    done = cli("import")
    assert done.code == 2 and "Move that away" in done.err
    assert not (grown.root / "cases").exists()


def test_the_advice_can_be_pasted_from_outside_the_toolkit(grown, cli, monkeypatch):
    grown.write({"evals/größer diff/prompt.md": "Look"})
    monkeypatch.chdir(grown.root.parent)
    advice = cli("import", "my kit").out.partition("Import it with ")[2].splitlines()[0]
    assert cli("import", "my kit", *shlex.split(advice.replace("NAME", "review-code"))).code == 0
    assert list(cases(grown)) == ["größer-diff"]
    assert "1 there already" in cli("import", "my kit", "--from", "my kit/evals", "--skill", "review-code").out
    assert "there is no evils" in cli("import", "my kit", "--from", "evils").err


def test_a_windows_path_and_a_decomposed_name_are_carried_over(grown, cli):
    entry = {"name": "gro\u0308ßer", "prompt": "Look", "files": ["evals\\files\\a.py"]}
    grown.write({EVALS: evals(entry), "skills/review-code/evals/files/a.py": "pass"})
    cli("import")
    assert (grown.root / "fixtures-repos" / cases(grown)["größer"].fixture / "files/evals/files/a.py").is_file()
