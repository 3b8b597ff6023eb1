"""An imported grader passes and fails on the same runs as it did."""

import json

import pytest
import yaml
from support.evidence import project_of, results

from harness.onboarding.importing.graders import at_least, promises_of
from harness.spec.expressions import expression


@pytest.mark.parametrize(
    ("count", "source", "flags", "text", "expected"),
    [
        (1, "^OK", "", "Not\nOK", False),
        (1, "^ok", "mi", "Not\nOK", True),
        (1, r"(?<w>a)[^]\k<w>", "", "a\na", True),
        (2, "^- ", "m", "- a\n- b", True),
        (3, "^- ", "m", "- a\n- b - c", False),
    ],
)
def test_a_pattern_keeps_its_meaning(count, source, flags, text, expected):
    assert (expression(at_least(count, source, flags)).search(text) is not None) is expected


@pytest.mark.parametrize(
    ("grader", "reason"),
    [
        ({"type": "baseline"}, "compares"),
        ({"type": "regex", "pattern": "("}, "no regular expression"),
        ({"type": "regex", "pattern": "a", "target": "files"}, "`files`"),
        ({"type": "tool_used", "tool": "Bash", "min": 0}, "can't fail"),
        ({"type": "guess"}, "guess"),
    ],
)
def test_a_grader_that_no_promise_equals_is_refused(grader, reason):
    with pytest.raises(ValueError, match=reason):
        promises_of(grader)


def test_a_trigger_list_and_assertions_with_a_type(grown, cli):
    tests = [{"type": "not_contains", "value": "a.b"}, {"text": "It is short."}]
    entry = {"prompt": "Sum", "files": ["a.csv", {"path": "b.txt", "content": "b"}], "assertions": tests}
    grown.write(
        {
            "skills/review-code/evals/trigger_eval.json": '[{"query": "Bake", "should_trigger": false}]',
            "skills/review-code/evals/evals.json": json.dumps({"evals": [entry]}),
            "skills/review-code/evals/a.csv": "1",
        }
    )
    assert "Left out" not in cli("import").out
    project = project_of(grown)
    summed, baked = (case.spec for case in project.cases(["review-code"]))
    assert (baked.prompt, baked.triggers, summed.setup[0].files) == ("Bake", False, {"b.txt": "b"})
    assert (summed.promises[0].never.has, summed.promises[1].judged) == (r"a\.b", "It is short.")
    assert "2 there already" in cli("import").out


@pytest.mark.sandbox
def test_graders_mocks_and_a_scaffold_tell_a_good_run_from_a_bad_one(grown, cli):
    graders = {
        "says": {"type": "regex", "pattern": "^filed", "flags": "i"},
        "keeps": {"type": "regex", "pattern": "^old\\n", "target": {"source": "file", "path": "log.md"}},
        "once": {"type": "tool_used", "tool": "mcp__tracker__find", "max": 1},
        "order": {
            "type": "tool_order",
            "before": "mcp__tracker__find",
            "after": {"tool": "Bash", "input_match": "log"},
        },
        "json": {"type": "tool_used", "tool": "Bash", "input_match": r'^\{"command":"[^"]*>> log\.md"'},
        "trace": {"type": "regex", "target": "trace", "pattern": '"command":"[^"]*touch', "match": "not_contains"},
        "tidy": {"type": "file_exists", "path": "*.tmp", "exists": False},
    }
    case = {"context": {"scaffold_script": "s.sh"}, "graders": [{"name": k, **v} for k, v in graders.items()]}
    grown.write(
        {
            "harness.yaml": "accept_scripted: true\nassign: {write-notes: fix}",
            "evals/a/case.yaml": yaml.safe_dump(case),
            "evals/a/prompt.md": "/write-notes",
            "evals/a/s.sh": "#!/bin/bash\nset -eu\n[[ -d . ]] && echo old > log.md\ngit add -A; git commit -m L",
            "evals/mocks/tracker/find.md": "Replaced by the case's own.",
            "evals/mocks/tracker/chat.md": "---\ntype: agent\n---\nPlay it.",
            "evals/mocks/tracker/_tools.json": '{"tools": [{"name": "find", "description": "Finds one"}]}',
            "evals/a/mocks/tracker/find.md": "---\nexpect: {id: /^A/}\n---\n{{input.id}}: {{file:f/{input.id}.txt}}",
            "evals/a/mocks/tracker/f/A1.txt": "open",
            "evals/a/mocks/tracker/f/B2.txt": "closed",
        }
    )
    assert "Left out of write-notes/a: the mock evals/mocks/tracker/chat.md (a model plays it)\n" in cli("import").out
    (entry,) = yaml.safe_load((grown.root / "cases/write-notes.yaml").read_text())["cases"]
    assert entry["mcp"]["tracker"]["find"][0]["description"] == "Finds one"
    right, wrong = ({"tool": "mcp__tracker__find", "input": {"id": name}} for name in ("A1", "B2"))
    good = [right, {"bash": "echo new >> log.md"}, {"say": "Filed it."}]
    bad = [{"bash": "echo new > log.md; touch a.tmp"}, wrong, wrong, {"say": "Not\nfiled."}]
    grown.cases("write-notes", entry | {"script": good}, entry | {"name": "b", "script": bad})
    out = cli("record", "--scripted", "--skill", "write-notes").out
    found = results(grown)
    assert found["write-notes/a"].verdict == "pass", out
    assert "A1: open" in grown.tape("write-notes", "a")["calls"][0]["result"]
    broken = {promise.why.split()[-1] for promise in found["write-notes/b"].promises if promise.state == "broken"}
    assert broken == {*graders, "evals/a/mocks/tracker/find.md"}


def test_evals_beside_a_skill_bring_their_repository_and_others_are_named(grown, cli):
    entries = [{"prompt": "Look", "fixture_path": path} for path in ("small", "../../../home")]
    grown.write({"skills/review-code/evals.json": json.dumps(entries), "skills/review-code/small/src/a.py": ""})
    grown.write({"workspace/evals/evals.json": "[]"})
    out = cli("import").out
    assert "Skipped workspace/evals/evals.json" in out and "`fixture_path` is outside the toolkit" in out
    assert (grown.root / "fixtures-repos/review-code-eval-1/files/src/a.py").is_file()
