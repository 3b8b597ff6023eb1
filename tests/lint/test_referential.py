import pytest
from toolkit.builders import agent, skill


def says(body, keys="license: MIT"):
    return {"skills/a/SKILL.md": skill("a", body, f"class: review\n{keys}")}


@pytest.mark.parametrize(
    "body",
    [
        "Spawn `night-owl`.",
        "Re-spawn `night-owl`.",
        "Spawn two instances of `night-owl`.",
        "Spawn the read-only `night-owl` agent.",
        "Spawn `style-judge`, then `night-owl`.",
        "Set `subagent_type` to `night-owl`.",
        '<parameter name="subagent_type">night-owl</parameter>',
        "Then spawn the **`night-owl`** agent on the build process.",
        "Spawn `style-judge` and `night-owl` in parallel.",
        "Spawn a subagent named `owl`.",
        "If nothing is found, spawn `night-owl`.",
        "Spawn `night-owl` to check the daemon.",
        '{"subagent_type": "night_owl"}',
        "subagent_type: owl",
        "- **subagent_type**: `night-owl`",
        "Use the Task tool with subagent_type='night-owl'.",
    ],
)
def test_a_certain_spawn_of_nothing_is_an_error(found, body):
    assert found(says(body)) == ["error unknown-agent 7"]


@pytest.mark.parametrize(
    "body",
    [
        "| subagent_type | `night-owl` |",
        "Launch the `night-owl` agent.",
        "Kick off the `night-owl` subagent.",
        "Spin up a `night-owl` agent for each file.",
        "Bring in the `night-owl` agent.",
        "Call Task(night-owl).",
        "Spawn `lead`.",
        "Delegate the audit to `leak-finder`.",
        "Dispatch `leak-finder` on each file.",
        "Spawn the leak-finder agent.",
        "Spawn **leak-finder** on it.",
        "Use the leak-finder subagent.",
        "Hand it to the `leak-finder` agent.",
        "agentType: 'night-owl'",
        "Ask @agent-night-owl.",
        "Spawn in parallel: `style-judge`, `leak-finder`.",
    ],
)
def test_a_likely_one_is_a_warning(found, body):
    assert found(says(body)) == ["warning unknown-agent 7"]


@pytest.mark.parametrize(
    "body",
    [
        "Do not\nspawn `night-owl`.",
        "Spawn `redis-server` as a background process.",
        "Spawn `EnemyWave` at the gate.",
        "Spawn fresh-eyed reviewers.",
        "Launch `redis-server`, dispatch `new-order`, use the read-only agent and use the `ssh` agent.",
        "Spawn these enemies:\n\n- `fire-archer`",
        'subagent_type: "<name>", subagent_type: "${kind}", subagent_type: "team-{role}", subagent_type="agent-name"',
        "Task(subagent_type=chosen)",
        "subagent_type: whichever fits",
        'subagent_type: "Style Judge" or subagent_type: "style_judge" or subagent_type: explore',
        "<!-- Spawn `night-owl` -->",
        "If it is installed, spawn `night-owl`.",
    ],
)
def test_lookalikes_are_passed_over(found, body):
    assert found(says(body)) == []


def test_a_list_of_agents_to_spawn(found):
    body = "Spawn these agents:\n\n- `style-judge`: style\n- `leak-finder`: keys"
    assert found(says(body)) == ["warning unknown-agent 10"]


def test_a_prompt_inside_the_skill_is_no_agent_type(found):
    prompt = {"skills/a/agents/grader.md": "Grade it."}
    assert found(says("Spawn `grader`.") | prompt) == []
    assert found(says("subagent_type: grader") | prompt) == ["error unknown-agent 7"]


def test_a_fork_to_nothing_suggests_the_nearest_agent(findings):
    (finding,) = findings(says("Go.", "context: fork\nagent: stile-judge"))
    assert (finding.line, finding.help) == (6, "Did you mean `style-judge`?")
    assert "runs as general-purpose" in finding.message


def test_reports_the_file_that_holds_the_spawn(findings):
    (finding,) = findings(
        says("Go by more/steps.md.") | {"skills/a/more/steps.md": "# 手順\r\n\r\nSpawn `night-owl`.\r\n"}
    )
    assert (finding.path, finding.line, finding.source) == ("skills/a/more/steps.md", 3, "Spawn `night-owl`.")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("two:night-owl", []),
        ("night-owl", ["error unknown-agent 1"]),
        ("one:night-owl", ["error unknown-agent 1"]),
        ("elsewhere:night-owl", ["notice unknown-agent 1"]),
    ],
)
def test_agents_of_other_plugins(found, name, expected):
    files = {f"plugins/{plugin}/.claude-plugin/plugin.json": f'{{"name": "{plugin}"}}' for plugin in ("one", "two")}
    files["plugins/one/commands/go.md"] = f"subagent_type: {name}"
    files["plugins/two/commands/go.md"] = "subagent_type: two:night-owl"
    assert found(files | {"plugins/two/agents/night-owl.md": agent("night-owl")}) == expected


@pytest.mark.parametrize(
    ("files", "is_orphan"),
    [
        ({}, True),
        (says("Never spawn `scout`."), True),
        ({"README.md": "We have `scout`."}, True),
        (says("Ask scout."), False),
        ({"commands/go.md": "Spawn `scout`."}, False),
        ({"agents/style-judge.md": agent("style-judge", "Ask `scout`.")}, False),
        (says("Follow ../../GATES.md.") | {"GATES.md": "Spawn `scout`."}, False),
        ({"CLAUDE.md": "Use `scout` for searches."}, False),
    ],
)
def test_orphans(found, files, is_orphan):
    expected = ["warning orphan-agent 2"] if is_orphan else []
    assert found({"agents/scout.md": agent("scout", "You are scout."), **files}) == expected


def test_agents_that_only_name_each_other_are_orphans(found):
    files = {"agents/ping.md": agent("ping", "Spawn `pong`."), "agents/pong.md": agent("pong", "Spawn `ping`.")}
    assert found(files) == ["warning orphan-agent 2"] * 2


@pytest.mark.parametrize(
    "table",
    [
        "| Job | subagent_type |\n|---|---|\n| `a-b` \\| c | `style-judge` |\n| Nights | `night-owl` |",
        "| **`subagent_type`** | Job |\n|:-|-:|\n| varies | `a-b` |\n| night-owl | Nights |",
        "Job | Subagent type\n--- | ---\nNone | `<role>`\nBoth | `style-judge`, `night-owl`",
    ],
)
def test_names_under_a_subagent_type_header_are_spawns(findings, table):
    assert [(f.severity, f.line, f.message) for f in findings(says(table))] == [
        ("warning", 10, "There is no agent `night-owl`.")
    ]


@pytest.mark.parametrize("body", ["Spawn `style-judge`, and `log` what it says.", "We used to spawn `night-owl`."])
def test_a_verb_in_backticks_and_a_spawn_of_the_past_are_no_spawns(found, body):
    assert found(says(body)) == []


def test_an_agent_that_only_a_comment_names_is_an_orphan(found):
    files = says("<!-- Spawn `night-owl`. -->") | {"agents/night-owl.md": agent("night-owl", keys="tools: Read")}
    assert found(files) == ["warning orphan-agent 2"]
