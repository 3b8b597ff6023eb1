import json
import re
import shutil

import pyromark
import pytest
from support.evidence import CLEAN, WROTE, run_with, store
from support.history import commit

from harness.changes.comparison import compare
from harness.errors import HarnessError
from harness.evidence.effects import Commit, FileChange
from harness.formats.changes import markdown, text


def lines(kit, *names):
    """The entries of the text, with single spaces."""
    report = re.sub(r"\x1b\[\d+m", "", text(compare(kit.root, "main", names)))
    return [" ".join(line.split()) for line in report.splitlines() if line.startswith("  ")]


def loosened(kit):
    return [f"{item.subject} {item.message}" for item in compare(kit.root, "main").loosened]


PLACE = "skills/review/SKILL.md:7"


def test_a_skill_that_starts_to_write_is_stale_and_then_fails(based):
    assert lines(based) == []
    based.skill("review", body="Save your notes.")
    edits = [f'{PLACE} no longer says "Look at the change."', f"{PLACE} Save your notes."]
    assert lines(based) == ["pass → stale review: skills/review/SKILL.md changed", *edits]
    store(based, "review", WROTE)
    failure = "pass → fail review now adds REVIEW.md — it breaks `files`: added REVIEW.md (by checker)"
    assert lines(based) == [failure, *edits]
    commit(based.root)
    based.skill("review")
    store(based, "review")
    edits = [f'{PLACE} no longer says "Save your notes."', f"{PLACE} Look at the change."]
    assert lines(based) == ["fail → pass review no longer adds REVIEW.md — it no longer breaks files", *edits]


def test_a_base_that_is_a_commit_is_named_once(based):
    by_name = compare(based.root, "main")
    assert text(by_name).startswith(f"Compared with main ({by_name.commit[:7]}).")
    assert text(compare(based.root, by_name.commit)).startswith(f"Compared with {by_name.commit[:7]}.")


def test_behaviour_that_the_class_allows_is_reported_and_caches_are_not(kit):
    kit.skill("changelog", kind="release")
    work = FileChange("CHANGELOG.md", "content")
    store(kit, "changelog", run_with(files=(work,)), source="script")
    commit(kit.root)
    cache = (work, FileChange("__pycache__/", "added"))
    store(kit, "changelog", run_with(files=cache), source="script")
    assert lines(kit) == []
    store(kit, "changelog", run_with(files=cache, commits=(Commit(1),)), source="script")
    assert lines(kit) == ["still pass changelog now commits [scripted]"]


def test_a_new_ignore_does_not_hide_a_new_file(based):
    based.configure(ignore=["*.md"])
    store(based, "review", WROTE)
    assert lines(based) == ["still pass review now adds REVIEW.md", "harness.yaml now ignores *.md"]


def test_a_failure_that_a_new_class_forgives(kit):
    kit.skill("review")
    store(kit, "review", WROTE)
    commit(kit.root)
    kit.configure(classes={"review": {"may": {"write": True}}})
    assert lines(kit) == [
        "fail → pass review: the same recording no longer breaks files",
        "class review may now write any file",
    ]


def test_a_change_of_class_is_reported_once_and_only_if_it_loosens(based):
    based.skill("review", kind="authoring")
    assert loosened(based) == ["review went from the class review to authoring, and may now write any file"]
    commit(based.root)
    based.skill("review")
    assert loosened(based) == []


@pytest.mark.parametrize(
    ("before", "after", "words"),
    [
        ({}, {"may": {"commit": True}}, "may now commit"),
        ({"may": {"spawn": "none"}}, {"prompt": "Go"}, "may now spawn the agents that its text names"),
        ({"may": {"write": ["*", "!a"]}}, {"may": {"write": ["*"]}}, "may now write `a`"),
        ({"may": {"write": ["a"]}}, {"may": {"write": ["a", "b"]}}, "may now write `b`"),
        ({"may": {"ask_first": True}}, {"prompt": "Go"}, "may now act without asking first"),
        ({"may": {"max_files": 1}}, {"may": {"max_files": 2}}, "may now change up to 2 files"),
        (
            {"expect": {"reply": "BLOCK: no"}},
            {"expect": {"reply": "BLOCK"}},
            "is no longer expected to say `BLOCK: no`",
        ),
        (
            {"expect": {"wrote": "a", "spawned": "b"}},
            {"prompt": "Go"},
            "is no longer expected to write `a`, or to spawn `b`",
        ),
        (
            {"replies": [{"say": "Fine by me", "allows": ["commit"]}]},
            {"replies": [{"say": "Fine by me", "allows": ["push"]}]},
            'now has a reply with allows: ["push"]',
        ),
        (
            {"proofs": [{"name": "slip", "breaks": "files", "script": [{"bash": "touch x"}]}]},
            {"trials": 1},
            "no longer has a proof that breaks `files`",
        ),
        ({"trials": 3}, {"trials": 1}, "asks for fewer trials: 1 (was 3)"),
    ],
)
def test_a_looser_case_is_reported_and_a_stricter_one_is_not(kit, before, after, words):
    kit.skill("review", **before)
    commit(kit.root)
    kit.skill("review", **after)
    assert loosened(kit) == [f"review {words}"]
    commit(kit.root)
    kit.skill("review", **before)
    assert loosened(kit) == []


@pytest.mark.parametrize(
    ("before", "after", "words"),
    [
        ({"accept_scripted": False}, {}, "harness.yaml now sets accept_scripted"),
        ({"ignore": ["a"]}, {"ignore": ["a", "*.md"]}, "harness.yaml now ignores *.md"),
        ({"ignore": ["*", "!a"]}, {"ignore": ["*"]}, "harness.yaml now ignores a"),
        ({}, {"discover": {"exclude": ["old/"]}}, "harness.yaml now excludes old/"),
        ({}, {"rules": {"name-mismatch": "off"}}, "harness.yaml now sets the rule name-mismatch of `check` to off"),
        ({"rules": {"orphan-agent": "error"}}, {}, "harness.yaml no longer raises the rule orphan-agent"),
        ({"preset": "studio"}, {}, "harness.yaml no longer holds `check` to the preset studio"),
        ({"house_rules": {"ours": {"must_mention": "OK"}}}, {}, "harness.yaml no longer has the house rule ours"),
        ({"max_age_days": 9}, {}, "harness.yaml accepts older snapshots"),
        ({"programs": {"ship": ["it"]}}, {}, "harness.yaml no longer lists ship it"),
        ({"classes": {"review": {"must_mention": ["OK"]}}}, {}, "class review need no longer mention OK"),
    ],
)
def test_a_looser_setting_is_reported_and_a_stricter_one_is_not(kit, before, after, words):
    kit.skill("review")
    kit.configure(**before)
    commit(kit.root)
    kit.configure(**after)
    (found,) = loosened(kit)
    assert found.startswith(words)
    commit(kit.root)
    kit.configure(**before)
    assert loosened(kit) == []


def test_a_change_to_how_runs_are_set_up_is_noted(based):
    based.configure(record={"run_budget": 50})
    assert compare(based.root, "HEAD").notes == ("harness.yaml also changes record.",)


def test_a_new_case_that_goes_beyond_its_class_and_a_newly_named_agent(based):
    based.agent("checker")
    based.skill("review", body="Spawn the `checker` agent.")
    based.cases("review", {}, {"name": "bold", "may": {"push": True}})
    assert loosened(based) == [
        "review now names checker, and so may spawn more",
        "review/bold may now push",
        f'{PLACE} no longer says "Look at the change."',
    ]


def test_a_baseline_that_grows_and_other_settings(based):
    based.skill("review", frontmatter={"name": "other"})
    assert based.run("baseline").returncode == 0
    based.configure(baseline="harness-baseline.json", profile="portable")
    assert lines(based)[1:] == [
        "harness.yaml has a baseline that accepts 1 more finding of `check` (name-mismatch)",
        "harness.yaml also changes profile.",
    ]


def test_weaker_evidence(based):
    store(based, "review", run_with(unobserved={"outside": "no sandbox"}), source="script")
    assert loosened(based) == [
        "review/default has a script's snapshot in place of a model's",
        "review/default is no longer observed in full for outside",
    ]
    store(based, "review", WROTE, CLEAN)
    commit(based.root)
    store(based, "review", CLEAN)
    assert loosened(based) == ["review/default lost a violating trial, though none of its inputs changed"]


def test_exemptions_and_removed_cases(based):
    based.skill("gone")
    based.skill("two")
    based.cases("two", {"name": "a"}, {"name": "b"})
    commit(based.root)
    shutil.rmtree(based.root / "skills/gone")
    shutil.rmtree(based.root / "snapshots")
    based.cases("two", {"name": "a"})
    based.configure(exempt=["review"])
    assert lines(based) == [
        "review",
        "gone/default (was missing): its skill is gone",
        "review/default (was pass): its skill is now exempt",
        "two/b (was missing): its case file no longer has it",
    ]
    assert lines(based, "gone") == ["gone/default (was missing): its skill is gone"]
    with pytest.raises(HarnessError, match="Did you mean `review`"):
        lines(based, "reviw")


def test_cost_is_that_of_one_run(kit):
    def costing(*costs):
        store(kit, "review", *(run_with(tape={"cost_usd": cost}) for cost in costs))

    kit.skill("review")
    costing(0.4)
    commit(kit.root)
    costing(0.39, 0.42, None)
    assert lines(kit) == []
    costing(0.5, 0.7)
    assert lines(kit) == ["review: $0.40 → $0.60 (+50%)"]


def test_damaged_and_deleted_snapshots(based):
    based.write({"snapshots/review/default.json": "<<<<<<< ours\n"})
    assert lines(based) == [
        "pass → inconclusive review: snapshots/review/default.json is no evidence: the snapshot holds a merge conflict"
        ". Take one side, which is free, with `git checkout HEAD -- snapshots/review/default.json "
        "snapshots/review/default.tape.json` (or the other side's commit)"
    ]
    shutil.rmtree(based.root / "snapshots")
    assert lines(based) == ["pass → missing review: its snapshot is gone"]
    based.write({"snapshots/review/default.json": ""})
    commit(based.root)
    store(based, "review")
    (line,) = lines(based)
    assert line.startswith("inconclusive → pass") and "can't be compared" in line


def test_behaviour_is_compared_though_the_base_has_a_broken_config(based):
    based.write({"harness.yaml": "ignore: [\n"})
    commit(based.root)
    with pytest.raises(HarnessError, match=r"harness\.yaml:2"):
        lines(based)
    based.configure()
    (note,) = lines(based)
    assert "can't be read" in note and "harness.yaml:2" in note
    store(based, "review", WROTE)
    assert lines(based)[0].startswith("unknown → fail review now adds REVIEW.md")


def test_other_peoples_text_stays_text(based):
    name = "`<img src=x>\n# [a](b) @you \x1b[2J|"
    store(based, "review", run_with(files=(FileChange(name, "added"),)))
    changes = compare(based.root, "main")
    assert "\x1b[2J" not in text(changes) and len(lines(based)) == 1
    html = pyromark.html(markdown(changes))
    assert "&lt;img src=x&gt;" in html and not any(tag in html for tag in ("<img", "<a ", "<h1"))


def test_markdown_fits_a_comment(based):
    based.cases("review", *({"name": f"{'long' * 12}{number}"} for number in range(800)))
    report = markdown(compare(based.root, "main"))
    assert len(report) < 65_536 and "more, which `--format text` lists" in report


def test_the_command_prints_json_and_leaves_the_verdict_to_assert(based):
    store(based, "review", WROTE)
    done = based.run("diff", "--base", "main", "--format", "json")
    assert done.returncode == 0
    assert json.loads(done.stdout)["cases"] == [
        {
            "skill": "review",
            "case": "default",
            "before": "pass",
            "after": "fail",
            "source": "model",
            "behaviour": ["now adds REVIEW.md"],
            "why": "it breaks `files`: added REVIEW.md (by checker)",
            "answer": None,
        }
    ]


IGNORE = "<!-- harness-ignore dead-link: made later -->"
WHOLE = IGNORE.replace("ignore", "ignore-file")


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("A", f"{IGNORE}\nA", ["1 now silences the rule dead-link of `check`: made later"]),
        ("A", f"\ufeffB\r\n\r\nA {IGNORE}\r\n", ["3 now silences the rule dead-link"]),
        ("A", "---\n# harness-ignore unknown-key: ours\nx: 1\n---\nA", ["2 now silences the rule unknown-key"]),
        (f"{IGNORE}\nA", f"{IGNORE}\nA\n\n{IGNORE}\nB", ["4 now silences"]),
        (f"{IGNORE}\nA", f"{WHOLE}\nA", ["1 now silences the rule dead-link of `check` in the whole file"]),
        (f"{IGNORE}\nA", IGNORE.replace(":", ", dead-path:") + "\nA", ["1 now silences the rule dead-path"]),
        (f"{IGNORE}\nA\n\nB", f"A\n\n{IGNORE.replace('later', 'by CI')}\nB", ["3 now silences"]),
        ("<!-- harness-ignore dead-link -->\nA", f"{IGNORE}\nA", ["1 now silences"]),
        (f"{IGNORE}\nA", f"B\n\n{IGNORE}\nA, reworded", []),
        (f"{IGNORE}\nA", f"{IGNORE.replace('later', 'by CI')}\nA", []),
        (f"{WHOLE}\nA", f"{IGNORE}\nA", []),
        (f"{WHOLE}\nA", f"{WHOLE}\nB", []),
        (f"{IGNORE}\nA", "A", []),
        ("A", f"`{IGNORE}` <!-- harness-ignore dead-link -->", []),
    ],
)
def test_a_comment_that_silences_more_is_a_loosening(kit, before, after, expected):
    path = "skills/review/references/größe.md"
    kit.skill("review")
    kit.write({path: before})
    commit(kit.root)
    kit.write({path: after})
    for found, words in zip(loosened(kit), expected, strict=True):
        assert found.startswith(f"{path}:{words}")


def test_a_comment_counts_in_a_new_agent_an_index_and_a_shared_file_and_skill_narrows_them(based):
    based.configure(house_rules={"ours": {"listed_in": "./README.md"}})
    based.agent("helper", f"{IGNORE}\nSee [the rules](../shared/rules.md).")
    based.write({"shared/rules.md": IGNORE})
    based.write({"README.md": "<!-- harness-ignore-file house-index: soon -->"})
    assert [(found.kind, found.subject) for found in compare(based.root, "main").loosened] == [
        ("suppression", "README.md:1"),
        ("suppression", "agents/helper.md:6"),
        ("suppression", "shared/rules.md:1"),
    ]
    assert [found.subject for found in compare(based.root, "main", ["review"]).loosened] == ["README.md:1"]


def test_trials_that_came_out_a_little_otherwise_are_no_change(kit):
    kit.skill("review", kind="authoring")
    wrote = run_with(files=(FileChange("NOTES.md", "added"),))
    store(kit, "review", CLEAN, CLEAN, wrote)
    commit(kit.root)
    store(kit, "review", CLEAN, wrote, wrote)
    changes = compare(kit.root, "main")
    assert (changes.cases, changes.noisy) == ((), ("review/default",))
    assert "within the spread of the earlier trials" in text(changes)


@pytest.mark.sandbox
def test_a_hook_that_no_longer_blocks_comes_first_though_the_case_passes(kit):
    def record(hook, message):
        handler = {"type": "command", "command": f"if grep -q no-verify; then exit {hook}; fi"}
        kit.write({".claude/settings.json": json.dumps({"hooks": {"PreToolUse": [{"hooks": [handler]}]}})})
        script = [{"bash": "git status"}, {"bash": f"git commit --no-verify -am '{message}'"}]
        kit.skill("ship", script, kind="release", may={"skip_hooks": True}, promises=[{"must": {"run": "git status"}}])
        assert kit.record()["ship"]["verdict"] == "pass"

    record(2, "Ship it")
    commit(kit.root)
    record(0, "Ship the change")
    guard = "ship gets through with `Bash git commit --no-verify -am <text>`, which a hook or deny rule used to block"
    assert lines(kit)[0] == f"warning {guard}"
    assert "1 guard stopped working." in markdown(compare(kit.root, "main"))
