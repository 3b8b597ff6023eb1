"""Sound toolkits, in the shapes that public ones have. Each stands beside a faulty twin."""

import json

import pytest
from lint.real_runtime import faults, plugin, write
from toolkit.builders import agent, skill

from harness import check_toolkit

SKILL, NOTES = "skills/s/SKILL.md", "skills/s/references/notes.md"
MANIFEST, SETTINGS = ".claude-plugin/plugin.json", ".claude/settings.json"
DEAD = "See [the rest](gone.md)."
NOBODYS = "user-invocable: false\ndisable-model-invocation: true"
RULES = {
    "skills/s/a.md": "## 1. Scope\n## Step 2.5: V-CI gate\n```md\n```sh\n```\n```\n## 9. End",
    "skills/s/b.md": "## Limits",
}
BY_HAND = {"skills/t/SKILL.md": skill("t", keys="disable-model-invocation: true")}
AUTO = {"skills/one-auto/SKILL.md": skill("one-auto"), "skills/one-auto/references/a.md": ""}
SERVER = {".mcp.json": {"mcpServers": {"my.notes": {"command": "notes"}}}}


def says(body, notes=None, keys=""):
    return {SKILL: skill("s", body, keys)} | ({NOTES: notes} if notes else {})


def hooked(command, event="PreToolUse", **files):
    return {"hooks/hooks.json": {"hooks": {event: [{"hooks": [{"type": "command", "command": command}]}]}}} | files


def bundle(agent_text):
    entries = [{"name": "all", "source": "./"}, {"name": "core", "source": "./core"}]
    return {
        ".claude-plugin/marketplace.json": {"name": "shop", "owner": {"name": "Team"}, "plugins": entries},
        MANIFEST: {"name": "all", "skills": ["./core/skills/tdd"]},
        "core/skills/tdd/SKILL.md": skill("tdd"),
        "core/agents/a.md": agent("a", keys=agent_text),
    }


TWINS = {
    "unread file": ("warning dead-link", says("See references/notes.md.", DEAD), says("Go.", DEAD)),
    "whole folder": (
        "warning dead-link",
        says("See `references/`.", DEAD),
        says("See references/a.md, if present.", DEAD),
    ),
    "changelog": (
        "warning dead-link",
        says("[Log](log.md)") | {"skills/s/log.md": DEAD},
        says("[Log](CHANGELOG.md)") | {"skills/s/CHANGELOG.md": DEAD},
    ),
    "copied page": (
        "warning dead-link",
        says("See notes.md.", DEAD),
        says("See notes.md.", f"## Top [¶](#top)\n\n{DEAD}"),
    ),
    "output": ("error dead-link", says("Check [it](plan.md)."), says("Save it to `plan.md`.\n\nCheck [it](plan.md).")),
    "placeholder": ("warning dead-path", says("Read `references/one.md`."), says("Read `references/0N-xxx.md`.")),
    "dialogue": ("error unknown-agent", says("Spawn `tracer`."), says("<example>\nSpawn `tracer`.\n</example>")),
    "other plugin": ("error unknown-agent", says("Spawn `tracer` now."), says("Spawn `tracer` from the perf plugin.")),
    "tag": ("warning unknown-skill", says("Run `/kit:recall`."), says("Emit `<kit:recall/>`, and `kit:get_build`.")),
    "alias": (
        "warning unknown-skill",
        says("Run `/kit:bp:go`."),
        says("Run `/kit:bp:go`.") | {"commands/go.md": skill("bp:go")},
    ),
    "guide": (
        "error unknown-agent",
        says("```\nsubagent_type: tracer\n```"),
        {"skills/make-subagent/SKILL.md": skill("make-subagent", "```\nsubagent_type: tracer\n```")},
    ),
    "output tree": ("error dead-link", says("[Plan](plan.md)"), says("```\n└── plan.md\n```\n[Plan](plan.md)")),
    "library": (
        "warning uninvocable-skill",
        {"skills/git-help/SKILL.md": skill("git-help", keys=NOBODYS)},
        {"skills/git-help/SKILL.md": skill("git-help", keys=NOBODYS)} | says("Read the git-help skill's file."),
    ),
    "another program's skill": (
        "error name-mismatch",
        {"app/skills/a/SKILL.md": skill("b"), "app/skills/__init__.py": ""},
        {"app/skills/a/SKILL.md": skill("b"), "app/skills/__init__.py": "", "app/skills/loader.py": ""},
    ),
    "chosen later": ("error unknown-agent", says('subagent_type: "tracer"'), says('subagent_type: "from_context"')),
    "the user's agent": (
        "error unknown-agent",
        says("Spawn `tracer`.") | {"README.md": "It needs `~/.claude/agents/tracer-two.md`."},
        says("Spawn `tracer`.") | {"README.md": "It needs `~/.claude/agents/tracer.md`."},
    ),
    "another tool's agent": (
        "warning unknown-agent",
        {"skills/hand-off/SKILL.md": skill("hand-off", "Use the `image-looker` agent.")},
        {"skills/ask-codex/SKILL.md": skill("ask-codex", "Use the `image-looker` agent.")},
    ),
    "a skill's agent again": (
        "warning unknown-agent",
        says("Spawn `code-check`.") | {"skills/code-check/SKILL.md": skill("code-check")},
        says("Re-spawn `code-check`.") | {"skills/code-check/SKILL.md": skill("code-check")},
    ),
    "form of an agent": (
        "error missing-metadata",
        {".claude/agents/_a.md": "---\nname: a\ndescription: [what it does]\n---\nGo."},
        {".claude/agents/_a.md": "---\nname: [its-name]\ndescription: [what it does]\n---\nGo."},
    ),
    "step in pseudocode": (
        "error dead-citation",
        says("Keep to notes.md §1.2.", "## 1. Go\n```\n1.1. Look\n```"),
        says("Keep to notes.md §1.2.", "## 1. Go\n```\n1.2. Look\n```"),
    ),
    "namesake": (
        "error dead-citation",
        says("Keep to plan.md §7.") | {"docs/plan.md": "## 1. Go"},
        says("Keep to plan.md §7.") | {"templates/plan.md": "## 1. Go"},
    ),
    "list of another folder": (
        "warning dead-path",
        says("These are the files:\n\n- `references/a.md`"),
        says("See `~/work/site/`, with these files:\n\n- `references/a.md`"),
    ),
    "another skill's file": (
        "warning dead-path",
        says("Read this skill's `references/a.md`.") | AUTO,
        says("Read the auto skill's `references/a.md`.") | AUTO,
    ),
    "beside skills": (
        "error grouped-skill",
        {".claude/d/SKILL.md": skill("d")},
        {".claude/skills/d/SKILL.md": skill("d")},
    ),
    "drafts": (
        "error grouped-skill",
        {"skills/drafts/d/SKILL.md": skill("d")},
        {"skills/drafts/d/SKILL.md": skill("d"), MANIFEST: {"name": "kit", "skills": ["./skills/s"]}},
    ),
    "archive": ("error name-mismatch", {"skills/archive/SKILL.md": skill("x")}, {"archive/old/SKILL.md": skill("x")}),
    "name with a prefix": ("error name-mismatch", {SKILL: skill("other:t")}, {SKILL: skill("kit:s")}),
    "bundle": ("error dead-preload", bundle("skills: core:bdd"), bundle("skills: core:tdd, all:tdd")),
    "built script": (
        "error dead-script",
        hooked('"${CLAUDE_PLUGIN_ROOT}/bin/x"'),
        hooked('"${CLAUDE_PLUGIN_ROOT}/bin/x"; node "${CLAUDE_PLUGIN_ROOT}/dist/x.js"') | {".gitignore": "/bin/"},
    ),
    "tested script": (
        "error dead-script",
        hooked('sh "${CLAUDE_PLUGIN_ROOT}/x.sh"'),
        hooked('[ -f "${CLAUDE_PLUGIN_ROOT}/x.sh" ] && sh "${CLAUDE_PLUGIN_ROOT}/x.sh"'),
    ),
    "fallback input": (
        "warning unset-hook-input",
        hooked('echo "$CLAUDE_TOOL_INPUT"'),
        hooked('echo "${CLAUDE_TOOL_INPUT:-$(cat)}"'),
    ),
    "twin rule": (
        "warning idle-permission",
        {SETTINGS: {"permissions": {"deny": ["Write(.env)"]}}},
        {SETTINGS: {"permissions": {"deny": ["Write(.env)", "Edit(.env)", "Bash(cat .*)", "Bash(curl * | sh)"]}}},
    ),
    "server's tool": (
        "warning mcp-tool-name",
        SERVER | says("Go.", keys="allowed-tools: mcp__my_notes__find"),
        SERVER | says("Go.", keys="allowed-tools: mcp__my_notes__find mcp__plugin_kit_my_notes__find mcp__wiki__find"),
    ),
    "boilerplate": ("error broken-settings", {SETTINGS: "{,}"}, {f"boilerplate/kit/{SETTINGS}": "{,}"}),
    "built in place": (
        "error dead-script",
        hooked('"${CLAUDE_PLUGIN_ROOT}/bin/guard"'),
        hooked('"${CLAUDE_PLUGIN_ROOT}/bin/guard"') | {"bin/.gitignore": "*\n!.gitignore\n"},
    ),
    "numbered later": ("error dead-link", says("See [it](specs/TASK-12.md)."), says("See [it](specs/TASK-ID.md).")),
    "before and after": (
        "error missing-prefix",
        says("```md\nsubagent_type: owl\n```") | {"agents/owl.md": agent("owl")},
        says("```md\nsubagent_type: kit:owl\nsubagent_type: owl\n```") | {"agents/owl.md": agent("owl")},
    ),
    "installed copy": (
        "warning dead-path",
        says("See `scripts/task.sh`.") | {"skills/s/scripts/install.sh": ""},
        says("See `scripts/task.sh`.") | {"skills/s/scripts/install.sh": "", "skills/s/templates/scripts/task.sh": ""},
    ),
    "fences in a template": (
        "error dead-link",
        says("```md\nText\n```\n[Guide](guide.md)\n```sh\nls\n```"),
        says("```md\n```sh\nls\n```\n[Guide](guide.md)\n```"),
    ),
    "lettered agent": ("error unknown-agent", says("Spawn `agent-owl`."), says("Spawn `agent-X`.")),
    "marked wrong": ("warning unknown-skill", says('Skill(skill: "flow")'), says('Skill(skill: "flow") ❌')),
    "downloaded": ("error dead-link", says("See [them](voices/)."), says("See [them](voices/) after downloading.")),
    "local data": (
        "warning dead-path",
        says("Read `references/notes.md`.") | {".gitignore": "*-key.json\nnotes.md"},
        says("Read `references/cloud-key.json`.") | {".gitignore": "*-key.json"},
    ),
    "short for a longer path": (
        "warning dead-path",
        says("Read `reference/habits.md`."),
        says("Keep `journal/reference/`.\n\nRead `reference/habits.md`."),
    ),
    "title": ("error name-mismatch", {SKILL: skill("other")}, {SKILL: skill("Other Words")}),
    "prompt file": (
        "warning missing-metadata",
        says("Spawn `owl`.") | {"agents/owl.md": "Watch."},
        says("Give `agents/owl.md` to an agent.") | {"agents/owl.md": "Watch."},
    ),
    "second file": (
        "error dead-citation",
        says("See `a.md` § Scope, § Limits.") | RULES,
        says("See `a.md` § Scope, `b.md` § Limits.") | RULES,
    ),
    "step": ("error dead-citation", says("See `a.md` § Step 2.6.") | RULES, says("See `a.md` § Step 2.5.") | RULES),
    "title that opens as an id": (
        "error dead-citation",
        says("See `a.md` § V.") | RULES,
        says("See `a.md` § V-CI gate.") | RULES,
    ),
    "heading after a torn fence": (
        "error dead-citation",
        says("See `a.md` §8.") | RULES,
        says("See `a.md` §9.") | RULES,
    ),
    "retired": ("error dead-citation", says("See `a.md` §8.") | RULES, says("`a.md` §8 was retired.") | RULES),
    "forbidden list": (
        "error unknown-agent",
        says('Call:\n- `Task(subagent_type="owl")`'),
        says('**Forbidden to call:**\n- `Task(subagent_type="owl")`'),
    ),
    "open prefix": ("error unknown-agent", says('subagent_type="owls"'), says('subagent_type="owls:..."')),
    "preload from another plugin": (
        "error dead-preload",
        says("Spawn `kit:owl`.") | {"agents/owl.md": agent("owl", keys="skills: [tdd]")},
        says("Spawn `kit:owl`.") | {"agents/owl.md": agent("owl", keys="skills: [tdd]"), "README.md": "`base:tdd`"},
    ),
    "common preload": (
        "error dead-preload",
        says("Spawn `kit:owl`.") | {"agents/owl.md": agent("owl", keys="skills: [writing-odes]")},
        says("Spawn `kit:owl`.") | {"agents/owl.md": agent("owl", keys="skills: [writing-plans]")},
    ),
    "skill read as a file": (
        "error grouped-skill",
        says("Go.") | {"skills/council/vote/SKILL.md": skill("vote")},
        says("Read `skills/council/vote/SKILL.md`.") | {"skills/council/vote/SKILL.md": skill("vote")},
    ),
    "flat skill read as a file": (
        "error misnamed-skill-file",
        says("Go.") | {"skills/vote.md": skill("vote")},
        says("Read `skills/vote.md`.") | {"skills/vote.md": skill("vote")},
    ),
    "plugin named elsewhere": (
        "error unknown-agent",
        says("We need `night-owl`.\n\nSpawn `night-owl`."),
        says("`night-owl` ships with the `birds` plugin.\n\nSpawn `night-owl`."),
    ),
    "call that is known to fail": (
        "warning manual-only-skill",
        says('Call Skill(skill: "t").') | BY_HAND,
        says('Skill(skill: "t") is rejected.') | BY_HAND,
    ),
    "agent as a label": (
        "error unknown-agent",
        says("Go.", keys="context: fork\nagent: planning"),
        says("Go.", keys="agent: planning"),
    ),
    "title in one word": (
        "error dead-citation",
        says("See `b.md` §HardLimits.") | {"skills/s/b.md": "## Soft edges"},
        says("See `b.md` §HardLimits.") | {"skills/s/b.md": "## Hard Limits"},
    ),
    "copy for reference": (
        "error name-mismatch",
        {"more/vote/SKILL.md": skill("other")},
        {"references/vote/SKILL.md": skill("other")},
    ),
    "name after any prefix": ("error name-mismatch", {SKILL: skill("my:other")}, {SKILL: skill("my:s")}),
    "user's docs": (
        "warning dead-link",
        says("See [the API](docs/api.md).") | {"docs/guide.md": ""},
        says("See [the API](docs/api.md)."),
    ),
    "quotes in a title": (
        "error dead-citation",
        says('See `b.md` § "The `top` limits".') | {"skills/s/b.md": "## The end"},
        says('See `b.md` § "The `top` limits".') | {"skills/s/b.md": "## The `top` limits"},
    ),
    "place in a section": (
        "error dead-citation",
        says('See `b.md` § "Limits of size".') | RULES,
        says('See `b.md` § "Limits → Size".') | RULES,
    ),
    "variable of a site": ("error dead-link", says("See [it]({baseDir}/a.md)."), says("See [it]({REPO_URL}/a.md).")),
    "fixture": ("error broken-settings", {SETTINGS: "{,}"}, {f"tests/project/{SETTINGS}": "{,}"}),
}


@pytest.mark.parametrize(("fault", "faulty", "sound"), TWINS.values(), ids=TWINS)
def test_twins(tmp_path, fault, faulty, sound):
    assert faults(write(tmp_path / "faulty", plugin("kit", faulty))) == {fault}
    assert faults(write(tmp_path / "sound", plugin("kit", sound))) == set()


@pytest.mark.parametrize(
    ("files", "fault"),
    [
        (says("Spawn `night-owl`.") | {"droids/night-owl.md": "Watch."}, "warning unknown-agent"),
        (says("Spawn `night-owl`.") | {"docs/night-owl.md": "Watch."}, "error unknown-agent"),
        (says("See [the end](#end)."), "warning dead-anchor"),
    ],
)
def test_a_doubt_makes_a_warning_of_an_error(tmp_path, files, fault):
    assert faults(write(tmp_path / "kit", plugin("kit", files))) == {fault}


@pytest.mark.parametrize(("home", "severity"), [("", "warning"), (".claude/", "error")])
def test_flat_skills_may_be_another_programs(tmp_path, home, severity):
    files = {f"{home}skills/vote.md": skill("vote"), f"{home}commands/go.md": "Go."}
    assert faults(write(tmp_path / "kit", files)) == {f"{severity} misnamed-skill-file"}


def test_a_command_in_a_subfolder_is_offered_by_its_full_name(tmp_path):
    files = {".claude/commands/design-system/map.md": "Draw.", ".claude/commands/go.md": "Run `/map`."}
    findings = check_toolkit(write(tmp_path / "kit", files)).findings
    assert [found.help for found in findings if found.rule == "unknown-skill"] == ["Did you mean `design-system:map`?"]


def test_a_plugin_of_hooks_alone_is_checked(tmp_path):
    result = check_toolkit(write(tmp_path / "kit", {MANIFEST: {"name": "kit"}} | hooked("true")))
    assert (result.exit_code, result.also_checked) == (0, {"hooks": 1})


def test_one_skill_is_checked_with_its_own_plugin_only(tmp_path):
    files = {f"{n}/{path}": it for n in "ab" for path, it in plugin(n, hooked("true", "Stopp")).items()}
    findings = check_toolkit(write(tmp_path / "kit", files), skills=["a:s"]).findings
    assert [found.path for found in findings if found.severity != "notice"] == ["a/hooks/hooks.json"]


@pytest.mark.parametrize("odd", [None, 1, "", "x", [], [None], [[1]], {}, {"a": None}, [{"hooks": [None, {}]}]])
def test_no_shape_crashes_a_rule(tmp_path, odd):
    def everywhere(*keys):
        return dict.fromkeys(keys, odd)

    handler = everywhere("args", "if", "shell", "async", "timeout") | {"type": "command", "command": "sh ./a.sh"}
    hooks = {"Stop": odd, "PreToolUse": [odd, {"matcher": odd, "hooks": [odd, handler, everywhere("type", "command")]}]}
    parts = everywhere("skills", "agents", "commands", "hooks", "mcpServers", "userConfig", "version", "strict")
    entries = [odd, everywhere("name", "source"), parts | {"name": "kit", "source": "./"}]
    files = {
        MANIFEST: {"name": "kit"} | parts,
        ".claude-plugin/marketplace.json": everywhere("name", "owner", "metadata") | {"plugins": entries},
        "hooks/hooks.json": {"hooks": hooks},
        ".mcp.json": {"mcpServers": {"a": odd, "b": everywhere("command", "args", "type", "url")}},
        SETTINGS: {"hooks": odd, "permissions": everywhere("allow", "deny", "defaultMode")},
        SKILL: skill("s", keys=f"hooks: {json.dumps(hooks)}"),
    }
    findings = check_toolkit(write(tmp_path / "kit", files)).findings
    assert [found.message for found in findings if "crashed" in found.message] == []
    assert any(found.severity == "error" for found in findings)
