"""Prefixes, preloads and calls of skills."""

import pytest
from toolkit.builders import agent, skill

PLUGIN = {".claude-plugin/plugin.json": '{"name": "kit"}'}
OTHERS = {
    "skills/ship-notes/SKILL.md": skill("ship-notes", keys="class: release"),
    "skills/by-hand/SKILL.md": skill("by-hand", keys="class: release\ndisable-model-invocation: true"),
    "workflows/nightly.js": "",
}


@pytest.fixture
def dangling(findings):
    def dangling(body, keys="license: MIT", **more):
        files = PLUGIN | OTHERS | {"skills/a/SKILL.md": skill("a", body, f"class: release\n{keys}")} | more
        return [(finding.severity, finding.rule, finding.help) for finding in findings(files) if finding.layer == 2]

    return dangling


@pytest.mark.parametrize(
    ("body", "keys"), [("Go.", "context: fork\nagent: style-judge"), ('Agent(subagent_type="style-judge")', "")]
)
def test_a_plugins_agent_needs_its_prefix(dangling, body, keys):
    assert dangling(body, keys) == [("error", "missing-prefix", "Did you mean `kit:style-judge`?")]
    assert (
        dangling(body, keys, **{".claude/agents/twin.md": agent("style-judge"), "CLAUDE.md": "style-judge"})[1:] == []
    )


@pytest.mark.parametrize(
    "body", ["Spawn `style-judge`.", "subagent_type: kit:style-judge", "Never pass `subagent_type: style-judge`."]
)
def test_no_prefix_is_needed(dangling, body):
    assert dangling(body) == []


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("[ship-notes, kit:lead, simplify]", []),
        ("ship-notes, ship-ntoes", [("error", "Did you mean `ship-notes`?")]),
        ("\n  - kit:ship-note", [("error", "Did you mean `kit:ship-notes`?")]),
        ("[by-hand]", [("error", "Remove that key from skills/by-hand/SKILL.md, or the skill from here.")]),
        ("[elsewhere:lore]", [("notice", "Tell your users that they need that plugin.")]),
    ],
)
def test_preloads(dangling, names, expected):
    preloader = {"agents/style-judge.md": agent("style-judge", keys=f"skills: {names}")}
    assert dangling("Go.", **preloader) == [(severity, "dead-preload", remedy) for severity, remedy in expected]


@pytest.mark.parametrize(
    "body",
    [
        "Then run `/ship-news`.",
        "Afterwards comes /ship-ntoes.",
        "Next: `/kit:ship-news`",
        "This needs kit:ship-news.",
        "Use the `ship-news` skill.",
        "Invoke the **ship-news** skill.",
        "Load skill `ship-news`.",
        '```\nSkill(skill="ship-news")\n```',
        "Call Skill(ship-news).",
        'Use the Skill tool with `skill: "ship-news"`.',
    ],
)
def test_a_call_of_nothing(dangling, body):
    ((severity, rule, remedy),) = dangling(body)
    assert (severity, rule) == ("warning", "unknown-skill")
    assert remedy.endswith("ship-notes`?")


@pytest.mark.parametrize(
    "body",
    [
        "Run `/ship-notes v2`, `/kit:ship-notes`, /compact, `/security-review`, `/kit:nightly` or `/other:thing`.",
        "Call the `/health-check` endpoint, use `/tmp`, see `/api-docs/index` and run `/usr/bin/env`.",
        "Run `/ship-*`, `/ship-<kind>` or `/my-command`, and/or Skill(skill-name).",
        "Never run `/ship-news`.",
        "Install the Lumen plugin. Then run `/lumen init`.",
        "Use the `ship-news` skill if it is installed.",
        "Spawn kit:style-judge, the `best` skill of all.",
    ],
)
def test_what_is_no_dead_call(dangling, body):
    assert dangling(body) == []


def test_the_skill_tool_cannot_start_what_is_kept_for_the_user(dangling):
    assert [rule for _, rule, _ in dangling("Call Skill(by-hand).")] == ["manual-only-skill"]
    assert dangling("Tell the user to run /by-hand.") == []
