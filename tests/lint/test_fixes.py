import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from toolkit.builders import Link, agent, skill, write_files

from harness.cli import main
from harness.errors import HarnessError
from harness.lint.engine import check_toolkit
from harness.lint.fixing import plan_repairs, write_repairs
from harness.toolkit.frontmatter import parse_frontmatter

SKILL, HOOKS = "skills/a/SKILL.md", "hooks/hooks.json"
PLUGIN = {
    ".claude-plugin/plugin.json": '{"name": "kit"}',
    "agents/scout.md": agent("scout"),
    "skills/a/references/checklist.md": "Text.",
    "hooks/guard.sh": "exit 0",
    SKILL: skill("a"),
}


def hooks(command):
    return json.dumps({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": command}]}]}}, indent="\t")


def described(text, more=""):
    return f"---\nname: a\ndescription: {text}\n{more}---\nGo.\n"


def skill_hook(command):
    return skill("a", keys=f"hooks:\n  Stop:\n    - hooks:\n        - type: command\n          command: {command}")


REPAIRS = [
    (SKILL, described("Sorts. Use when: asked"), described('"Sorts. Use when: asked"')),
    (SKILL, described('Closes "issue #12" 手順'), described("'Closes \"issue #12\" 手順'")),
    (SKILL, described('It\'s: "a\\b"'), described('"It\'s: \\"a\\\\b\\""')),
    (SKILL, described("[beta]"), described('"[beta]"')),
    # The first repair makes the frontmatter readable, which uncovers the second.
    (
        SKILL,
        described("When: asked", "when_to_use: |\n  Often.\ncontext: fork\nagent: scout\n"),
        described('"When: asked"', "when_to_use: |\n  Often.\ncontext: fork\nagent: kit:scout\n"),
    ),
    (
        SKILL,
        skill("a", '🙂 subagent_type: "scout", then subagent_type: "scout"'),
        skill("a", '🙂 subagent_type: "kit:scout", then subagent_type: "kit:scout"'),
    ),
    (SKILL, skill("a", "[List](./references/check-list.md#top)"), skill("a", "[List](./references/checklist.md#top)")),
    (
        SKILL,
        skill("a", "Read `${CLAUDE_SKILL_DIR}/References/checklist.md`."),
        skill("a", "Read `${CLAUDE_SKILL_DIR}/references/checklist.md`."),
    ),
    (HOOKS, hooks("sh ${CLAUDE_PLUGIN_ROOT}/hooks/Guard.sh"), hooks('sh "${CLAUDE_PLUGIN_ROOT}/hooks/guard.sh"')),
    (
        HOOKS,
        hooks('X=$CLAUDE_PROJECT_DIR; ls "$CLAUDE_PROJECT_DIR" $CLAUDE_PROJECT_DIR/*.md'),
        hooks('X=$CLAUDE_PROJECT_DIR; ls "$CLAUDE_PROJECT_DIR" "$CLAUDE_PROJECT_DIR/"*.md'),
    ),
    (
        SKILL,
        skill_hook("sh ${CLAUDE_PLUGIN_ROOT}/hooks/guard.sh"),
        skill_hook('sh "${CLAUDE_PLUGIN_ROOT}/hooks/guard.sh"'),
    ),
    (SKILL, skill_hook("$CLAUDE_PROJECT_DIR/x -a"), skill_hook("'\"$CLAUDE_PROJECT_DIR/x\" -a'")),
    (
        ".claude-plugin/plugin.json",
        '{"name":"kit", "agents":["agents/scout.md"], "skills":"./skills/a/SKILL.md"}',
        '{"name":"kit", "agents":["./agents/scout.md"], "skills":"./skills/a"}',
    ),
]
SAVED_AS = {
    "plain": lambda text: text.encode(),
    "windows": lambda text: ("\ufeff" * text.startswith("---") + text.replace("\n", "\r\n")).encode(),
}


@pytest.fixture
def harness(capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(["check", *map(str, arguments)])
        return stop.value.code, capsys.readouterr().out

    return run


@pytest.mark.parametrize("saved", SAVED_AS.values(), ids=SAVED_AS)
@pytest.mark.parametrize(("path", "before", "after"), REPAIRS, ids=range(len(REPAIRS)))
def test_a_repair_changes_no_other_byte_and_only_once(harness, tmp_path, path, before, after, saved):
    root = write_files(tmp_path / "kit", PLUGIN | {path: saved(before)})
    for _ in range(2):
        assert harness(root, "--fix", "--strict")[0] == 0
        assert (root / path).read_bytes() == saved(after)


@pytest.mark.parametrize(
    "files",
    [
        {SKILL: skill("a", "[List](references/checklis.md)"), "skills/a/references/checklip.md": ""},
        {SKILL: skill("a", "[Step](references/step-2.md)"), "skills/a/references/step-1.md": ""},
        {SKILL: skill("a", "[REST](references/rest.md)"), "skills/a/references/test.md": ""},
        {SKILL: skill("a", "[Form](references/form.md)"), "skills/a/references/from.md": ""},
        {SKILL: skill("a", "[REST](rest/index.md)"), "skills/a/test/index.md": ""},
        {SKILL: skill("a", "[Steps](references/step1-2.md)"), "skills/a/references/step12.md": ""},
        {SKILL: skill("a", "[Index](references/_index.md)"), "skills/a/references/index.md": ""},
        {SKILL: skill("a", "[List](references/check-list.md)"), "skills/a/references/check_list.md": ""},
        {HOOKS: hooks('sh "${CLAUDE_PLUGIN_ROOT}/hooks/lock.sh"'), "hooks/block.sh": ""},
        {".claude-plugin/plugin.json": '{"name": "kit", "agents": ["./agents/scour.md"]}'},
        {SKILL: described("Sorts. #TODO reword", "model: #opus\n")},
        {SKILL: described("When: asked", "  and more\n")},
        {SKILL: b"---\ndescription: caf\xe9: x\n---\n"},
        {SKILL: skill("a", "subagent_type: scout <!-- harness-ignore missing-prefix: the user's own -->")},
    ],
)
def test_what_is_uncertain_or_silenced_is_left_alone(tmp_path, files):
    assert plan_repairs(write_files(tmp_path / "kit", PLUGIN | files), check_toolkit).files == {}


def test_a_likely_path_is_still_suggested(harness, tmp_path):
    root = write_files(tmp_path / "kit", PLUGIN | {SKILL: skill("a", "[List](refrences/checklist.md)")})
    code, report = harness(root, "--fix")
    assert (code, "Did you mean `references/checklist.md`?" in report) == (1, True)


def test_an_edit_made_in_the_meantime_is_not_overwritten(tmp_path):
    root = write_files(tmp_path / "kit", {SKILL: described("When: x")})
    repairs = plan_repairs(root, check_toolkit)
    write_files(root, {SKILL: described("When: y")})
    with pytest.raises(HarnessError, match="changed while"):
        write_repairs(repairs)
    assert (root / SKILL).read_text() == described("When: y")


def test_a_dry_run_shows_the_diff_and_a_link_stays_a_link(harness, tmp_path):
    root = write_files(tmp_path / "kit", PLUGIN | {"a.txt": described("When: x"), SKILL: Link("../../a.txt")})
    code, diff = harness(root, "--fix", "--dry-run", "--strict")
    assert (code, (root / "a.txt").read_text()) == (1, described("When: x"))
    assert '-description: When: x\n+description: "When: x"\n' in diff
    harness(root, "--fix")
    assert ((root / SKILL).is_symlink(), (root / "a.txt").read_text()) == (True, described('"When: x"'))
    assert harness(root, "--dry-run")[0] == 2


@settings(max_examples=40)
@given(st.text(alphabet="a :#'\"\\é[{", max_size=8))
def test_a_quoted_description_says_what_was_written(tmp_path_factory, tail):
    written = f"Use when: a{tail}".strip()
    root = write_files(tmp_path_factory.mktemp("kit"), {SKILL: described(written)})
    matter = parse_frontmatter(plan_repairs(root, check_toolkit).files[SKILL].decode())
    assert (matter.values["description"], matter.repaired) == (written, [])


HABIT = PLUGIN | {
    SKILL: skill("a", "subagent_type: scout\n\nsubagent_type: scout"),
    "commands/b.md": "subagent_type: scout",
}


def test_one_cause_is_one_finding_and_sarif_has_its_places_and_fix(harness, tmp_path):
    root = write_files(tmp_path / "kit", HABIT)
    [finding] = [found for found in json.loads(harness(root, "--format", "json")[1])["findings"] if found["layer"] == 2]
    assert [(place["path"], place["line"]) for place in (finding, *finding["related"])] == [
        ("commands/b.md", 1),
        (SKILL, 5),
        (SKILL, 7),
    ]
    assert finding["edits"] == [{"line": 1, "column": 16, "end_column": 21, "text": "kit:scout"}]
    assert f"  also: {SKILL}:7\n" in harness(root)[1]

    [result] = [it for it in json.loads(harness(root, "--format", "sarif")[1])["runs"][0]["results"] if "fixes" in it]
    changes = result["fixes"][0]["artifactChanges"]
    assert (len(result["relatedLocations"]), [len(change["replacements"]) for change in changes]) == (2, [1, 2])
    assert changes[0]["replacements"][0] == {
        "deletedRegion": {"startLine": 1, "startColumn": 16, "endLine": 1, "endColumn": 21},
        "insertedContent": {"text": "kit:scout"},
    }


def test_a_stored_baseline_accepts_each_place_and_no_new_one(harness, tmp_path):
    message, source = "`scout` lacks its plugin's prefix. The call fails.", "subagent_type: scout"
    entries = [
        {"path": path, "rule": "missing-prefix", "message": message, "source": source} for path in (SKILL, SKILL)
    ]
    root = write_files(tmp_path / "kit", HABIT | {"old.json": json.dumps({"version": 1, "findings": entries})})
    report = json.loads(harness(root, "--baseline", root / "old.json", "--format", "json")[1])
    [finding] = [found for found in report["findings"] if found["rule"] == "missing-prefix"]
    assert (finding["path"], "related" in finding, report["baseline"]) == (
        "commands/b.md",
        False,
        {"accepted": 2, "fixed": 0},
    )
