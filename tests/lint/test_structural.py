import pytest
from toolkit.builders import Link, agent, skill

SKILL = "skills/a/SKILL.md"
AGENT = "agents/style-judge.md"
PLUGIN = {".claude-plugin/plugin.json": '{"name": "kit"}'}


def with_keys(lines):
    return f"---\nname: a\nclass: review\n{lines}\n---\nGo.\n"


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")], ids=["lf", "bom-crlf"])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (with_keys("description: >-\n  Two\n  lines.\nmodel: haiku # cheap"), None),
        (with_keys("description: One\nargument-hint: [a] [b]"), None),
        (with_keys("description: >-\n  Two\n  lines.\nargument-hint: [a] [b]"), "error broken-frontmatter 7"),
        (with_keys("description: Use when: asked\n  to tidy"), "error broken-frontmatter 4"),
        (with_keys('description: "Closes #7: now"\nversion: 1.0.0'), None),
        (with_keys('description: "Open\nmodel: haiku'), "error broken-frontmatter 4"),
        (with_keys("description: One\ntwo\nmodel: haiku"), "error broken-frontmatter 5"),
        (with_keys("description: One --- two\nmodel: haiku"), "error broken-frontmatter 4"),
        (with_keys("description: |\n  One\n  ---\n  two\nmodel: haiku"), "error broken-frontmatter 6"),
        ("\n" + with_keys("description: One"), "error broken-frontmatter 1"),
        ("<!-- generated -->\n" + with_keys("description: One"), "error broken-frontmatter 1"),
        (with_keys("description: One")[4:], "error broken-frontmatter 1"),
        ("---\nname: a\nclass: review\n\nGo.", "error broken-frontmatter 1"),
        (with_keys("description: [One]"), "error missing-metadata 4"),
        (with_keys("description:"), "warning missing-metadata 4"),
        (with_keys("description: 整理. Use when: asked"), "warning invalid-yaml 4"),
        (with_keys("description: One\ndescription: Two"), "warning invalid-yaml 5"),
        (with_keys("description: 🙂 Closes #7 today"), "warning cut-value 4"),
        (with_keys("description: One --- two"), "warning cut-value 4"),
        (with_keys("description: One\nallowed_tools: Read"), "warning misspelt-key 5"),
        (with_keys("description: One\ntools: Read"), "warning misspelt-key 5"),
        (with_keys("description: One\nmodle: haiku"), "warning misspelt-key 5"),
        (with_keys("description: One\nagents: [x]"), "notice unknown-key 5"),
        (skill("b", keys="class: review"), "error name-mismatch 2"),
    ],
)
def test_frontmatter_of_a_skill(found, saved, text, expected):
    assert found({SKILL: saved(text)}) == ([expected] if expected else [])


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({AGENT: agent("style-judge", keys="allowed-tools: Read")}, "error allowed-tools-on-agent 4"),
        ({AGENT: agent("style-judge", keys="disallowed-tools: Write")}, "warning misspelt-key 4"),
        ({AGENT: "---\nname: style-judge\n---\n"}, "error missing-metadata 1"),
        ({AGENT: "---\nname: style-judge\n---\n", **PLUGIN}, "warning missing-metadata 1"),
        ({AGENT: "Judge it."}, "error missing-metadata 1"),
        ({"agents/copy.md": agent("style-judge")}, "error duplicate-name 2"),
        ({"skills/a/skill.md": skill("a")}, "error misnamed-skill-file 1"),
        ({"skills/a.md": skill("a")}, "error misnamed-skill-file 1"),
        ({".claude-plugin/plugin.json": '{\n"name": "kit",,\n}'}, "error broken-manifest 2"),
        ({".claude-plugin/plugin.json": "[" * 100_000}, "error broken-manifest 1"),
        ({SKILL: skill("a").encode("utf-16")}, "error unreadable-file 1"),
        ({SKILL: "x" * 2_000_001}, "error unreadable-file 1"),
        ({SKILL: Link("gone.md")}, "warning unreadable-file 1"),
        ({"skills/README.md": "# Skills", "commands/go.md": "Go.", "tests/.claude-plugin/plugin.json": "{"}, None),
        ({"skills/e\u0301/SKILL.md": skill("\u00e9", keys="class: review")}, None),
    ],
)
def test_files(found, files, expected):
    assert [line for line in found(files) if "orphan" not in line] == ([expected] if expected else [])


@pytest.mark.parametrize(("files", "effect"), [({}, "doesn't load"), (PLUGIN, "loads with every tool")])
def test_says_what_becomes_of_a_broken_agent(findings, files, effect):
    (finding,) = findings({AGENT: "\n" + agent("style-judge"), **files})
    assert effect in finding.message
