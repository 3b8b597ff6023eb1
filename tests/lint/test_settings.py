"""Tools, values, arguments, groups and portability."""

import pytest
from toolkit.builders import Link, agent, skill

from harness.lint.engine import check_toolkit
from harness.spec.config import Profile
from harness.toolkit.discovery import load_toolkit

PLUGIN = ".claude-plugin/plugin.json"


@pytest.fixture
def structural(findings):
    return lambda files: [f"{f.severity} {f.rule}" for f in findings(files) if f.layer == 1]


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("allowed-tools: Read Task Bash(git log *) mcp__db__query\nmodel: opus[1m]\nuser-invocable: Yes", None),
        ("model: claude-sonnet-4-5\neffort: high\ncontext: fork\nagent: Explore", None),
        ("allowed-tools: Read, Gerp", "warning misspelt-tool"),
        ("disallowed-tools: [web_fetch]", "warning misspelt-tool"),
        ("allowed-tools: Hologram", "notice unknown-tool"),
        ("allowed-tools: MultiEdit", "notice unknown-tool"),
        ("context: forked", "warning invalid-value"),
        ("effort: huge", "warning invalid-value"),
        ("model: sonet", "warning invalid-value"),
        ("model: quartet", "notice invalid-value"),
        ("disable-model-invocation: always", "warning invalid-value"),
        ("metadata: review", "warning invalid-value"),
        ("agent: Explore", "notice ignored-setting"),
        ("user-invocable: no\ndisable-model-invocation: on", "warning uninvocable-skill"),
        (f"when_to_use: {'long ' * 310}", "warning cut-value"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_settings_of_a_skill(structural, keys, expected):
    assert structural({"skills/a/SKILL.md": skill("a", keys=keys)}) == ([expected] if expected else [])


@pytest.mark.parametrize(
    ("text", "more", "expected"),
    [
        (agent("b", keys="tools: Agent(x, y), Read\nmaxTurns: 5\npermissionMode: plan\nmemory: user"), {}, None),
        (agent("b", keys="tools: bash"), {}, "warning misspelt-tool"),
        (agent("b", keys="maxTurns: many"), {}, "warning invalid-value"),
        (agent("b", keys="permissionMode: accept-edits"), {}, "warning invalid-value"),
        (agent("b", keys="color: teal"), {}, "notice invalid-value"),
        (agent("b", keys="permissionMode: plan"), {PLUGIN: '{"name": "kit"}'}, "warning ignored-setting"),
        (agent("acme:b"), {}, "error invalid-agent-name"),
    ],
)
def test_settings_of_an_agent(structural, text, more, expected):
    assert structural({"agents/b.md": text, **more}) == ([expected] if expected else [])


@pytest.mark.parametrize(
    "body",
    [
        "Run `ls -l | awk '{print $2}'`.",
        "```\nawk -F'\\t' '\n  $1 > 3 { n++ }\n'\n```",
        '```sh\nawk "{ print $0 }"\n```',
        "```sh\ngreet() {\n  echo $1\n}\n```",
        '```sh\n#!/bin/sh\ncat "$1"\n```',
        "```sql\nSELECT 1 FROM users WHERE id = $1\n```",
        "```js\nname.replace(/(a)/, '$1')\n```",
        "Run `perl -pe 's/(a)/$1/'`.",
        "Each run costs about $2.",
        "It is $1 per run.",
    ],
)
def test_an_argument_rewrites_what_is_meant_as_it_stands(structural, body):
    assert structural({"commands/go.md": body}) == ["warning rewritten-argument"]
    assert structural({"commands/go.md": body.replace("$", "\\$"), "skills/lead/more.md": body}) == []


@pytest.mark.parametrize(
    "body",
    [
        "Fix issue $0 with priority $1.",
        "```sh\ngh pr view $0 | awk '{print}' > $1\n```",
        "```sh\nls | awk '{print}'\ngit log '$0'\n```",
        "It costs $0.10, $1,200, $5M or $29 per month.",
        "Run `awk '{print $NF}' $0`.",
    ],
)
def test_arguments_that_are_meant(structural, body):
    assert structural({"commands/go.md": body}) == []


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({".claude/skills/qa/b/SKILL.md": skill("b")}, ["error grouped-skill"]),
        ({".claude/skills/qa/b/SKILL.md": skill("b"), ".claude/skills/b": Link("qa/b")}, []),
        ({"skills/qa/b/SKILL.md": skill("b")}, ["notice grouped-skill"]),
        ({"skills/qa/b/SKILL.md": skill("b"), PLUGIN: '{"name": "kit"}'}, ["error grouped-skill"]),
        ({"skills/qa/b/SKILL.md": skill("b"), PLUGIN: '{"name": "kit", "skills": "./skills/qa/"}'}, []),
        ({"skills/qa/b/SKILL.md": skill("b"), PLUGIN: '{"name": "kit", "skills": ["./skills/qa/b"]}'}, []),
        ({".harness/skills/qa/b/SKILL.md": "", "judgements/b/SKILL.md": ""}, []),
    ],
)
def test_groups(structural, files, expected):
    assert structural(files) == expected


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("é-2", skill("é-2", keys="metadata: {class: review}\nallowed-tools: Read Bash(a, b)"), None),
        ("b", skill("b", keys="model: haiku"), "warning unportable-key"),
        ("b", "---\ndescription: Does.\n---\n", "error unportable-metadata"),
        ("Big_One", skill("Big_One"), "error unportable-metadata"),
        ("a--b", skill("a--b"), "error unportable-metadata"),
        ("b", skill("b").replace("Does", "x" * 1020), "error unportable-metadata"),
        ("claude-help", skill("claude-help"), "warning unportable-metadata"),
        ("b", skill("b", keys="metadata: {version: 1.0}"), "warning unportable-metadata"),
        ("b", skill("b", keys="allowed-tools: Read, Grep"), "warning unportable-metadata"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_portability_shows_only_under_its_profile(sound, name, text, expected):
    toolkit = load_toolkit(sound({f"skills/{name}/SKILL.md": text}))
    for profile, wanted in ((Profile.CLAUDE_CODE, None), (Profile.PORTABLE, expected)):
        findings = check_toolkit(toolkit, [name], profile=profile).findings
        assert [f"{f.severity} {f.rule}" for f in findings if f.layer == 1] == ([wanted] if wanted else [])
