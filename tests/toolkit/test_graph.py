import pytest
from toolkit.builders import agent, skill

from harness.toolkit.graph import Graph
from harness.toolkit.tree import Document


@pytest.fixture
def named(load):
    def named(body, keys="", **more):
        files = {"skills/a/SKILL.md": skill("a", body, keys), "agents/judge.md": agent("judge")}
        toolkit = load(files | more)
        return Graph(toolkit).named_agents(toolkit.skills[0])

    return named


@pytest.mark.parametrize(
    "body",
    [
        "Spawn `judge`.",
        "Hand the diff to the Judge agent.",
        "| Step | Who |\n|---|---|\n| 1 | judge |",
        '```\nAgent(subagent_type="judge")\n```',
        "Follow agents/judge.md.",
        "judge에게 맡긴다.",
        "If no scanner is missing, spawn `judge`.",
        "If the tests do not pass, spawn `judge`.",
        "Do not review it yourself; spawn `judge`.",
        "Don't review it yourself, spawn `judge`.",
        "Never edit files. Spawn `judge`.",
        "Never finish without running `judge`.",
        "Do not skip `judge`.",
        "Rules:\n- Never commit\n- Spawn `judge`",
        "Never spawn `judge` early. At the end, spawn `judge`.",
        "Launch these agents in parallel:\n\n- `judge`",
    ],
)
def test_names_an_agent(named, body):
    assert named(body) == {"judge"}


@pytest.mark.parametrize(
    "body",
    [
        "Never spawn `judge`.",
        "Do **not** spawn\n`judge`.",
        "Don't spawn a helper, `judge` or `Explore`.",
        "If the scanner is missing, do not spawn `judge`.",
        "Work alone, without the `judge` agent.",
        "`judge` must not be spawned.",
        "Never:\n- commit\n- spawn `judge`",
        "Be a good judge-of-character, and don't prejudge.",
        "Explore the code. Plan the work. Ask claude.",
        "Do not launch any subagents.",
        "Spawn `ffmpeg` as a child process.",
    ],
)
def test_names_nobody(named, body):
    assert named(body) == set()


@pytest.mark.parametrize(
    ("body", "keys", "names"),
    [
        ("Launch three agents in parallel.", "", {"general-purpose", "Explore", "Plan"}),
        ("Use the Task tool for each file.", "", {"general-purpose", "Explore", "Plan"}),
        ("Go.", "context: fork", {"general-purpose"}),
        ("Go.", "context: fork\nagent: explore", {"Explore"}),
        ("Use the Explore agent.", "", {"Explore"}),
        ("Spawn `other-kit:far-scout`.", "", {"far-scout"}),
    ],
)
def test_names_built_in_and_outside_agents(named, body, keys, names):
    assert named(body, keys) == names


def test_naming_goes_through_the_folder_and_through_agents(named):
    more = {
        "skills/a/steps/one.md": "Spawn `kit:lead`.",
        "agents/lead.md": agent("lead", "Ask `kit:scout`. Never use `judge`."),
        "agents/scout.md": agent("scout", "Report to lead."),
        ".claude-plugin/plugin.json": '{"name": "kit"}',
    }
    assert named("Go.", **more) == {"lead", "scout"}


def test_inputs_are_what_a_run_can_depend_on(load):
    body = (
        "Spawn `judge`. Follow RULES.md §2, [style](../../docs/house%20style.md#top) and `../../docs/two words.md`.\n"
        "Run `${CLAUDE_PLUGIN_ROOT}/bin/scan.sh`, and read ../../docs/規則.md.\n"
        "Update CHANGELOG.md and package.json. Then use /b ([b](../b/SKILL.md)). Never spawn `idle`.\n"
        "See ../../harness.yaml, ../../cases/a.yaml and ../../../outside.md."
    )
    wanted = {
        "skills/a/SKILL.md": skill("a", body),
        "skills/a/run.sh": '. "$(dirname "$0")/../../lib/common.sh"',
        "skills/a/logo.png": b"\x89PNG\0",
        "skills/lore/SKILL.md": skill("lore"),
        "agents/judge.md": agent("judge", "Apply docs/rubric.md.", "skills: [lore]"),
    }
    cited = ["RULES.md", "docs/house style.md", "docs/two words.md", "docs/規則.md", "docs/rubric.md"]
    wanted |= dict.fromkeys([*cited, "bin/scan.sh", "lib/common.sh"], "")
    others = ["CHANGELOG.md", "package.json", "harness.yaml", "cases/a.yaml", "../outside.md", "skills/a/.DS_Store"]
    unwanted = dict.fromkeys([*others, "skills/a/__pycache__/x.pyc"], "")
    toolkit = load(wanted | unwanted | {"skills/b/SKILL.md": skill("b"), "agents/idle.md": agent("idle")})
    assert Graph(toolkit).inputs(toolkit.skills[0]) == set(wanted)


def test_a_skill_at_the_root_does_not_depend_on_its_own_snapshots(load):
    others = {"snapshots/main/default.json": "", "harness.yaml": "", ".github/ci.yml": "", "b/SKILL.md": skill("b")}
    toolkit = load({"SKILL.md": skill("main"), "notes.md": "", **others})
    assert Graph(toolkit).inputs(toolkit.skills[0]) == {"SKILL.md", "notes.md"}


def test_project_files_follow_imports_outside_code(load):
    wanted = {
        "CLAUDE.md": "See @docs/a.md. Not `@docs/code.md`, me@docs/code.md, @missing.md or @~/mine.md\n",
        ".claude/CLAUDE.md": "@../docs/b.md",
        "docs/a.md": "@deep/c.md",
        "docs/b.md": "",
        "docs/deep/c.md": "@../a.md",
    }
    assert Graph(load(wanted | {"docs/code.md": ""})).project_files(".") == set(wanted)


def test_positions_count_characters_in_any_script():
    document = Document("a.md", "---\nname: é\n---\n# 見出し `x`\n\n🙂 [a](b.md) `<!--`\n\n```sh\nrun\n```\n<!-- c -->")
    structure = document.structure
    assert [(span.text, document.line_at(span.start)) for span in structure.headings] == [("見出し x", 4)]
    assert [document.text[span.start : span.end] for span in structure.links] == ["[a](b.md)"]
    assert [(span.text, document.line_at(span.start)) for span in structure.code_blocks] == [("sh", 8)]
    assert [document.text[span.start : span.end] for span in document.comments] == ["<!-- c -->"]
