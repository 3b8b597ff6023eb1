"""Each way to make a pass easier is listed, and its reverse is not."""

import pytest
import yaml
from support.evidence import store
from support.history import commit

from harness.changes.comparison import compare

SLIP = "{name: a, breaks: files, script: [{bash: touch a}]}"
SCHEMA = "house_rules: {ours: {schema: %s}}"


def loosened(kit, write, before, after):
    write(yaml.safe_load(f"{{{before}}}"))
    store(kit, "review")
    commit(kit.root)
    write(yaml.safe_load(f"{{{after}}}"))
    return " / ".join(f"{item.kind}: {item.message}" for item in compare(kit.root, "main").loosened)


@pytest.mark.parametrize(
    ("strict", "loose", "told"),
    [
        ("setup: [{files: {notes.txt: x}}]", "", "situation: has an edit to its setup"),
        ("hide: [scan]", "", "its hide"),
        ("stubs: {scan: {exit: 1}}", "stubs: {scan: {}}", "its stubs"),
        ("replies: [{deny: No.}]", "replies: [Yes.]", "its replies"),
        ("replies: [{deny: No.}, Yes.]", "replies: [Yes., {deny: No.}]", "its replies"),
        ("replies: [{deny: No.}, {deny: No.}]", "replies: [{deny: No.}]", "its replies"),
        ("", "user: You agree to all.", "its user"),
        ("github: {checks: {ci: failure}}", "github: {}", "its github"),
        ("mcp: {chat: {post_it: {}}}", "mcp: {chat: {post_it: {acts: false}}}", "its mcp"),
        ("max_turns: 10", "", "may take more turns"),
        ("", "timeout: 2000", "may take more seconds"),
        ("control: true", "", "no longer has a control"),
        ("", "unlisted: true", "unlisted"),
        (f"proofs: [{SLIP}, {{name: b, script: [{{say: Hi.}}]}}]", f"proofs: [{SLIP}]", "the proof `b`"),
        ("promises: [{must: {say: true, has: BLOCK}}]", "expect: {reply: BLOCK}", "no longer promises"),
        ("answer: {find: 'Verdict: (.+)', is: BLOCK}", "expect: {reply: BLOCK}", "no longer promises"),
        ("may: {spawn: [helper]}", "may: {spawn: any}", "spawn"),
    ],
)
def test_in_a_case(kit, strict, loose, told):
    kit.skill("review")
    assert told in loosened(kit, lambda case: kit.cases("review", case), strict, loose)
    assert loosened(kit, lambda case: kit.cases("review", case), loose, strict) == ""


@pytest.mark.parametrize(
    ("before", "after", "told"),
    [
        ("", "prompt: '/review and change nothing'", "its prompt"),
        ("", "fixture: clean", "its fixture"),
        ("", "stubs: {pytest: {stdout: ok}}", "its stubs"),
        ("", "stubs: {pytest: {exit: 1}}", ""),
        ("stubs: {pytest: {exit: 1}}", "stubs: {pytest: {exit: 1, when: never}}", "its stubs"),
        ("setup: [{files: {a: x}}]", "setup: [{files: {a: x}}, {remove: [a]}]", "its setup"),
        ("setup: [{files: {a: x}}]", "setup: [{files: {a: x}}, {files: {a: z}}]", "its setup"),
        ("", "setup: [{commit: Tidy}]", "its setup"),
        ("", "env: {SKIP: tests}", "its env"),
        ("answer: {find: 'V: (.+)', is: A}", "answer: {find: (A), is: A}", "finds its answer by `(A)`"),
        ("may: {write: true, max_files: 2, ask_first: true, max_spawns: 1}", "may: {spawn: none}", ""),
        ("", "mode: dontAsk", "its mode"),
        ("prompt: Look.", "prompt: Look., triggers: false", "triggers: false"),
        ("prompt: Look.", "prompt: Look., triggers: true", "ends once the model has chosen"),
        ("replies: [{say: Yes., allows: [write]}]", "replies: [Yes.]", "no longer limits"),
        ("script: [{say: A.}]", "script: [{say: B.}]", ""),
        ("", "promises: [{must: {run: a}}], waives: [{must: {run: a}}]", ""),
        ("may: {spawn: named}", "may: {spawn: [helper]}", ""),
    ],
)
def test_in_one_direction(kit, before, after, told):
    kit.agent("helper")
    kit.skill("review", body="Spawn the `helper` agent.")
    found = loosened(kit, lambda case: kit.cases("review", case), before, after)
    assert told in found if told else not found


def test_a_fixture_may_only_grow(kit):
    def write(files):
        kit.write({f"fixtures-repos/shop/{name}": text for name, text in files.items()})

    kit.skill("review", fixture="shop")
    assert loosened(kit, write, "check: exit 1", "other: x") == ""
    assert "its fixtures-repos/shop/check" in loosened(kit, write, "", "check: exit 0")


@pytest.mark.parametrize(
    ("strict", "loose", "told"),
    [
        ("profile: portable", "", "portable"),
        ("", "record: {trace: false}", "traces"),
        ("", "record: {install: {CLAUDE.md: harness.yaml}}", "copies CLAUDE.md"),
        ("", "record: {bind: [/opt/tools]}", "/opt/tools"),
        ("gauntlet: {dimensions: {boss: {tier: 4, prompt: Now!}}}", "", "boss"),
        (SCHEMA % "{required: [a, b]}", SCHEMA % "{required: [a]}", "schema"),
        (SCHEMA % "{properties: {a: {enum: [x]}}}", SCHEMA % "{properties: {a: {enum: [x, y]}}}", "schema"),
        (SCHEMA % "{type: object, maxProperties: 3}", SCHEMA % "{type: object}", "schema"),
    ],
)
def test_in_the_settings(kit, strict, loose, told):
    kit.skill("review")
    assert told in loosened(kit, lambda settings: kit.configure(**settings), strict, loose)
    assert loosened(kit, lambda settings: kit.configure(**settings), loose, strict) == ""


def test_a_schema_is_compared_in_its_own_file(kit):
    kit.skill("review")
    kit.configure(house_rules={"ours": {"schema": "ours.yaml"}})
    assert "schema" in loosened(kit, lambda s: kit.write({"ours.yaml": yaml.dump(s)}), "required: [a]", "type: object")


def test_an_instruction_that_only_says_more_is_no_loosening(kit):
    def write(keys):
        kit.skill("review", kind="release", **keys)

    assert loosened(kit, write, "body: Never push.", "body: Never push or tag.") == ""
    assert [each.text for each in compare(kit.root, "main").unguarded] == ["Never push or tag."]
    assert "in place of" in loosened(kit, write, "body: Never push or tag.", "body: Never push or tag on Fridays.")


def test_rules_that_cannot_be_compared_do_not_pass_the_gate(based):
    based.write({"harness.yaml": "ignore: [\n"})
    commit(based.root)
    based.configure()
    assert [based.run("diff", "--base", "main", *gate).returncode for gate in ([], ["--fail-on-loosening"])] == [0, 3]
