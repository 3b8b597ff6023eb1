import json
import os

import pytest
from toolkit.builders import Link, agent, skill

from harness.errors import HarnessError


def manifest(name, **keys):
    return json.dumps({"name": name, **keys})


def paths(toolkit):
    return sorted(component.path for component in toolkit.components)


@pytest.mark.parametrize("home", ["", ".claude/", "claude-code/", "apps/web/.claude/", "plugins/kit/"])
def test_finds_agents_and_commands_beside_skills(load, home):
    toolkit = load(
        {
            f"{home}skills/tidy/SKILL.md": skill("tidy"),
            f"{home}agents/deep/any-file.md": agent("judge"),
            f"{home}commands/git/sync.md": "Sync.",
        }
    )
    assert [(c.kind, c.name, c.key) for c in toolkit.components] == [
        ("skill", "tidy", "tidy"),
        ("agent", "judge", "agent.judge"),
        ("command", "git:sync", "command.git-sync"),
    ]
    project = {".claude/": ".", "apps/web/.claude/": "apps/web"}.get(home)
    assert {(c.project, c.plugin) for c in toolkit.components} == {(project, None)}


@pytest.mark.parametrize(
    "folder",
    [
        "tidy",
        "codex",
        "skills/.curated/tidy",
        "skills/group/tidy",
        "skills/tests",
        "skills/整理",
        ".agents/skills/tidy",
    ],
)
def test_finds_a_skill_in(load, folder):
    assert [found.folder for found in load({f"{folder}/SKILL.md": skill("x")}).skills] == [folder]


@pytest.mark.parametrize(
    ("path", "reason"),
    [
        ("docs/ja-JP/skills/tidy/SKILL.md", "translation"),
        ("docs/tr/skills/tidy/SKILL.md", "translation"),
        (".cursor/skills/tidy/SKILL.md", "copy for another tool"),
        (".agents/skills/tidy/SKILL.md", "copy for another tool"),
        ("codex/skills/tidy/SKILL.md", "copy for another tool"),
        ("skills/tidy/tidy/SKILL.md", "part of another skill"),
        ("tests/data/skills/tidy/SKILL.md", "test fixture"),
        ("template/SKILL.md", "template"),
        ("agents/README.md", "documentation"),
    ],
)
def test_leaves_out_and_counts_lookalikes(load, path, reason):
    toolkit = load({"skills/tidy/SKILL.md": skill("tidy"), path: "Text."})
    assert paths(toolkit) == ["skills/tidy/SKILL.md"]
    assert [(note.path, note.text) for note in toolkit.left_out] == [(path, reason)]


@pytest.mark.parametrize(
    "path",
    [
        *("cases/x/SKILL.md", "snapshots/x/SKILL.md", "fixtures-repos/a/skills/x/SKILL.md", ".venv/x/SKILL.md"),
        *("web/node_modules/x/SKILL.md", ".claude/worktrees/a/skills/x/SKILL.md"),
        *("skills/tidy/agents/prompt.md", "specs/agents/judge.md"),
    ],
)
def test_never_looks_at(load, path):
    toolkit = load({"skills/tidy/SKILL.md": skill("tidy"), path: skill("x")})
    assert (paths(toolkit), toolkit.left_out) == (["skills/tidy/SKILL.md"], [])


def test_config_overrules_what_is_left_out(load):
    toolkit = load(
        {
            "skills/old/SKILL.md": skill("old"),
            "examples/skills/new/SKILL.md": skill("new"),
            "examples/agents/judge.md": agent("judge"),
            "harness.yaml": "discover: {include: [examples/], exclude: [skills/old/]}",
        }
    )
    assert paths(toolkit) == ["examples/agents/judge.md", "examples/skills/new/SKILL.md"]


def test_a_manifest_adds_skills_and_replaces_agents(load):
    toolkit = load(
        {
            ".claude-plugin/plugin.json": "\ufeff" + manifest("kit", skills="./more/", agents=["./crew/judge.md"]),
            "skills/a/SKILL.md": skill("a"),
            "more/b/SKILL.md": skill("b"),
            "crew/judge.md": agent("judge"),
            "agents/local.md": agent("local"),
            ".claude/skills/c/SKILL.md": skill("c"),
        }
    )
    assert {c.key: c.qualified_name for c in toolkit.components} == {
        "a": "kit:a",
        "b": "kit:b",
        "c": "c",
        "agent.judge": "kit:judge",
        "agent.local": "local",
    }


def test_marketplace_entries_divide_one_folder(load):
    entries = [{"name": name, "source": "./", "strict": False, "skills": [f"./skills/{name}-skill"]} for name in "ab"]
    remote = {"name": "far", "source": {"source": "github", "repo": "o/r"}}
    files = {f"skills/{name}-skill/SKILL.md": skill(f"{name}-skill") for name in "abc"}
    toolkit = load({".claude-plugin/marketplace.json": manifest("shop", plugins=[*entries, remote]), **files})
    assert [found.key for found in toolkit.skills] == ["a/a-skill", "b/b-skill", "c-skill"]
    assert [(plugin.manifest, plugin.entry) for plugin in toolkit.plugins] == [(None, entry) for entry in entries]


@pytest.fixture
def two_plugins(load):
    files = {"plugins/codex/agents/sec/scout.md": agent("scout")}
    for name in ("codex", "tests"):
        files[f"plugins/{name}/.claude-plugin/plugin.json"] = manifest(name)
        files[f"plugins/{name}/skills/tidy/SKILL.md"] = skill("tidy")
        files[f"plugins/{name}/agents/judge.md"] = agent("judge")
    return load(files)


def test_names_resolve_per_plugin(two_plugins):
    (near,) = two_plugins.select(["tests:tidy"])
    assert two_plugins.resolve("agent", "judge", near).key == "tests/agent.judge"
    assert two_plugins.resolve("agent", "codex:judge", near).key == "codex/agent.judge"
    assert two_plugins.resolve("agent", "codex:sec:scout", near).name == "scout"
    assert two_plugins.resolve("agent", "scout", near) is None


def test_selects_by_name_key_or_qualified_name(two_plugins):
    def keys(*names):
        return [component.key for component in two_plugins.select(names)]

    assert len(keys()) == 5
    assert keys("tidy") == ["codex/tidy", "tests/tidy"]
    assert keys("codex/tidy", "codex:tidy") == ["codex/tidy"]
    assert keys("agent.scout") == ["codex/agent.scout"]
    with pytest.raises(HarnessError, match="Did you mean `tidy`"):
        keys("tiddy")


def test_keys_are_unique_and_safe(load):
    toolkit = load(
        {
            "skills/tidy/SKILL.md": skill("tidy"),
            ".claude/skills/Tidy/SKILL.md": skill("Tidy"),
            "agents/a.md": agent("../../up"),
            "agents/b.md": agent("x" * 400),
        }
    )
    assert sorted(c.key for c in toolkit.components) == [
        "Tidy@claude-skills",
        "agent.-.-..-up",
        f"agent.{'x' * 120}",
        "tidy",
    ]


def test_a_skill_at_the_root_is_named_whatever_the_clone_is_called(load):
    toolkit = load({"SKILL.md": skill("main"), "ship/SKILL.md": skill("ship")})
    assert [(found.key, found.folder) for found in toolkit.skills] == [("main", "."), ("ship", "ship")]


@pytest.mark.parametrize(
    ("real", "link", "target", "kept"),
    [
        ("skills/tidy", ".claude/skills", "../skills", "skills/tidy"),
        ("skills/tidy", ".agents/skills", "../skills", "skills/tidy"),
        (".agents/skills/tidy", ".claude/skills/tidy", "../../.agents/skills/tidy", ".claude/skills/tidy"),
    ],
)
def test_a_linked_skill_counts_once(load, real, link, target, kept):
    assert [found.folder for found in load({f"{real}/SKILL.md": skill("tidy"), link: Link(target)}).skills] == [kept]


def test_loops_pipes_and_links_out_of_the_root_are_not_followed(load, tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/SKILL.md").write_text(skill("outside"))
    (tmp_path / "my kit/agents").mkdir(parents=True)
    os.mkfifo(tmp_path / "my kit/agents/pipe.md")
    links = {
        "skills/out": "../../outside",
        "skills/up": "..",
        "skills/self": "self",
        "a/to-b": "../b",
        "b/to-a": "../a",
    }
    toolkit = load({"skills/tidy/SKILL.md": skill("tidy")} | {name: Link(to) for name, to in links.items()})
    assert paths(toolkit) == ["skills/tidy/SKILL.md"]


@pytest.mark.parametrize(
    ("keys", "declared", "invocable"),
    [
        ("class: fix\nmetadata:\n  class: review", "review", True),
        ("class: fix\nuser-invocable: No", "fix", False),
        ('license: "open\nmetadata:\n  class: review', "review", True),
        ("metadata: text", None, True),
    ],
)
def test_reads_the_class_even_from_broken_frontmatter(load, keys, declared, invocable):
    (found,) = load({"skills/a/SKILL.md": skill("a", keys=keys)}).skills
    assert (found.declared_class, found.user_invocable) == (declared, invocable)
