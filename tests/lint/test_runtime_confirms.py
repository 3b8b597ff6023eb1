"""What the rules call a fault fails on the bundled Claude Code, and what they pass works there.

If one of these fails after an upgrade of the runtime, a rule has lapsed.
"""

import json
import re
import sys

import pytest
from lint.real_runtime import Runtime, faults, plugin, write
from support.standin import call
from toolkit.builders import agent, skill

MANIFEST, MARKETPLACE, HOOKS = ".claude-plugin/plugin.json", ".claude-plugin/marketplace.json", "hooks/hooks.json"
SETTINGS = ".claude/settings.json"
SCRIPT = "#!/bin/sh\ntouch NAME\n"
SERVER = """
import json, sys
about = {"name": "notes", "version": "1"}
answers = {
    "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about},
    "tools/list": {"tools": [{"name": "find", "inputSchema": {"type": "object"}}]},
}
for asked in map(json.loads, sys.stdin):
    if "id" in asked:
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], "result": answers.get(asked["method"], {})}), flush=True)
"""
BAD_MANIFEST, BAD_HOOK, BAD_SERVER = "error invalid-manifest", "error invalid-hook", "error invalid-mcp-server"
DEAD_PATH, DEAD_SCRIPT, IDLE = "error dead-manifest-path", "error dead-script", "warning idle-matcher"


def named(table):
    """Each row becomes a plugin, with its own name in place of NAME."""
    rows = {f"p{n}": row for n, row in enumerate(table)}
    return {name: (rule, json.loads(json.dumps(it).replace("NAME", name))) for name, (rule, it) in rows.items()}


def assert_agreement(rows, found, works):
    """A row with a rule is reported by that rule alone, and fails. One without is clean, and works."""
    wrong = {
        name: (rule, found(name), works(name), contents)
        for name, (rule, contents) in rows.items()
        if found(name) != ({rule} if rule else set()) or works(name) == bool(rule)
    }
    assert not wrong, "\n".join(map(str, wrong.values()))


def in_plugins(tmp_path, table, turns=(), **options):
    rows = named(table)
    runtime = Runtime(tmp_path).run(turns, {name: contents for name, (_, contents) in rows.items()}, **options)
    return rows, runtime


def test_manifests(tmp_path):
    option = {"type": "string", "title": "Key", "description": "The key."}
    keys = [
        (None, {"agents": ["./agents/a.md"], "skills": ".", "userConfig": {"key": option}}),
        (None, {"author": "Me", "keywords": "a", "repository": {"url": "x"}, "version": "one", "category": 3}),
        (None, {"commands": {"go": {"source": "./agents/a.md"}}, "mcpServers": {"x": {"command": "true"}}}),
        *((BAD_MANIFEST, {"agents": it}) for it in ("./agents/", ["agents/a.md"])),
        *((BAD_MANIFEST, {"skills": it}) for it in ("skills", [{"path": "./skills/s"}], ["../x"])),
        *((BAD_MANIFEST, {"hooks": it}) for it in ("./agents/", "hooks/more.json")),
        *((BAD_MANIFEST, it) for it in ({"version": 1}, {"name": "NAME x"}, {"defaultEnabled": "no"})),
        *((BAD_MANIFEST, it) for it in ({"dependencies": {"a": "1"}}, {"mcpServers": ".mcp.json"})),
        *((BAD_MANIFEST, {"userConfig": {"key": option | {key: None}}}) for key in option),
        *((DEAD_PATH, {"skills": [it]}) for it in ("./gone", "./skills/s/SKILL.md", "./../x")),
        *((DEAD_PATH, it) for it in ({"commands": "./agents/*.md"}, {"hooks": "./gone.json"})),
        *((DEAD_PATH, it) for it in ({"agents": ["./gone.md"]}, {"outputStyles": "./gone"})),
        (BAD_SERVER, {"mcpServers": {"x": {"url": "http://127.0.0.1:1"}}}),
    ]
    table = [(rule, {MANIFEST: {"name": "NAME"} | it, "agents/a.md": agent("a")}) for rule, it in keys]
    rows, runtime = in_plugins(tmp_path, [*table, ("error broken-manifest", {MANIFEST: '{"name": "NAME",}'})])
    complaints = {error["plugin"].partition("@")[0] for error in runtime.init["plugin_errors"]}
    loaded = {name.partition(":")[0] for name in runtime.init["skills"]} - complaints
    assert_agreement(rows, lambda name: faults(tmp_path / name), loaded.__contains__)


def hook(command="touch NAME", *, event="PreToolUse", matcher="Bash", **keys):
    return {event: [{"matcher": matcher, "hooks": [{"type": "command", "command": command} | keys]}]}


def hooked(*arguments, files=None, **keys):
    return {HOOKS: {"hooks": hook(*arguments, **keys)}} | (files or {})


def test_hooks(tmp_path):
    handler, scripts = {"type": "command", "command": "touch NAME"}, {"a.sh": SCRIPT, "a.run": SCRIPT}
    in_skill = {"skills/s/a.sh": SCRIPT}

    def with_hooks(hooks):
        return in_skill | {"skills/s/SKILL.md": skill("s", keys=f"hooks: {json.dumps(hooks)}")}

    table = [
        *((None, hooked(matcher=it)) for it in ("Bash", "Edit, Bash", "Bash:*", "Bash(.*)", "^B", "Bash|shell", "")),
        *(
            (None, hooked(it, files=scripts))
            for it in ('sh "${CLAUDE_PLUGIN_ROOT}/a.sh"', '"$CLAUDE_PLUGIN_ROOT"/a.run')
        ),
        (None, hooked("sh", args=["${CLAUDE_PLUGIN_ROOT}/a.sh"], files=scripts, timeout=30, remark="x")),
        (None, hooked(**{"if": "Bash(echo *)"})),
        (None, {MANIFEST: {"name": "NAME", "hooks": hook()}}),
        (None, with_hooks(hook('sh "${CLAUDE_PLUGIN_ROOT}/skills/s/a.sh"'))),
        (None, hooked(event="SubagentStart", matcher="^NAME:a$", files={"agents/a.md": agent("a")})),
        (IDLE, hooked(event="SubagentStart", matcher="a", files={"agents/a.md": agent("a")})),
        *((IDLE, hooked(matcher=it)) for it in ("bash", "Bash(echo *)", "**", "Shell", 'tool == "Bash"', "^bash$")),
        (IDLE, hooked(**{"if": "Bash(echo *)|Bash(ls *)"})),
        (IDLE, hooked(event="Stop", matcher="", **{"if": "Bash(echo *)"})),
        (IDLE, hooked(event="SessionStart", matcher="start")),
        ("warning unknown-hook-event", hooked(event="preToolUse")),
        *((BAD_HOOK, {HOOKS: it}) for it in (hook(), {"hooks": [handler]}, {"hooks": {"Stop": {"hooks": [handler]}}})),
        *((BAD_HOOK, {HOOKS: {"hooks": {"Stop": [it]}}}) for it in (handler, {"hooks": ["touch NAME"]}, "touch NAME")),
        *((BAD_HOOK, hooked(**it)) for it in ({"type": None}, {"timeout": "5"}, {"timeout": 0}, {"async": "true"})),
        *((BAD_HOOK, hooked(**it)) for it in ({"matcher": ["Bash"]}, {"if": ["Bash"]}, {"args": []}, {"args": "x"})),
        (BAD_HOOK, hooked("touch NAME ${user_config.key}")),
        (BAD_HOOK, {MANIFEST: {"name": "NAME", "hooks": {"hooks": hook()}}}),
        (BAD_HOOK, with_hooks({"PreToolUse": [handler]})),
        ("error broken-settings", {HOOKS: "\ufeff" + json.dumps({"hooks": hook()})}),
        ("error broken-settings", {HOOKS: "// guards\n" + json.dumps({"hooks": hook()})}),
        *(("warning misplaced-file", {it: {"hooks": hook()}}) for it in ("hooks.json", ".claude-plugin/hooks.json")),
        *(
            (DEAD_SCRIPT, hooked(it, files=scripts))
            for it in ('sh "${CLAUDE_PLUGIN_ROOT}/gone.sh"', "sh a.sh", "./a.run")
        ),
        *((DEAD_SCRIPT, with_hooks(hook(it))) for it in ('sh "${CLAUDE_SKILL_DIR}/a.sh"', "sh ./a.sh")),
        ("error unexecutable-script", hooked('"${CLAUDE_PLUGIN_ROOT}/a.sh"', files=scripts)),
        ("warning unquoted-root", hooked("sh ${CLAUDE_PLUGIN_ROOT}/a.sh", files=scripts)),
        ("warning unquoted-root", hooked("sh '${CLAUDE_PLUGIN_ROOT}/a.sh'", files=scripts)),
        ("warning unset-hook-input", hooked('[ "$CLAUDE_TOOL_INPUT$TOOL_NAME$CLAUDE_FILE_PATHS" ] && touch NAME')),
    ]
    rows = named(table)
    skills = [call("Skill", skill=f"{name}:s") for name, (_, it) in rows.items() if "skills/s/a.sh" in it]
    spawns = [
        call("Agent", subagent_type=f"{name}:a", prompt="Go", description="Go")
        for name, (_, it) in rows.items()
        if "agents/a.md" in it
    ]
    (folder := tmp_path / "with a space").mkdir()
    turns = [skills, [call("Bash", command="echo hi"), *spawns]]
    rows, runtime = in_plugins(folder, table, turns, agents={"Look at the change": [call("Bash", command="true")]})
    assert_agreement(rows, lambda name: faults(folder / name), runtime.left)


def test_refusals(tmp_path):
    deny, empty = {"hookEventName": "PreToolUse", "permissionDecision": "deny"}, "warning empty-refusal"

    def guard(script, command='sh "${CLAUDE_PLUGIN_ROOT}/a.sh"', **keys):
        text = script if isinstance(script, str) else f"echo '{json.dumps(script)}'"
        return hooked(command, files={"a.sh": text}, **{"if": "Bash(touch NAME)"}, **keys)

    table = [
        *(
            (None, guard(it))
            for it in ({"hookSpecificOutput": deny}, {"decision": "block"}, "echo Blocked >&2\nexit 2")
        ),
        (empty, guard({"hookSpecificOutput": {"permissionDecision": "deny"}})),
        (empty, guard({"hookSpecificOutput": deny | {"permissionDecision": "block"}})),
        *((empty, guard(it)) for it in ({"permissionDecision": "deny"}, {"decision": "deny"}, "echo Blocked\nexit 1")),
        (empty, guard("exit 2", **{"async": True})),
        (empty, guard("exit 2", 'sh "${CLAUDE_PLUGIN_ROOT}/a.sh" || true')),
    ]
    rows, runtime = in_plugins(tmp_path, table, [[call("Bash", command=f"touch {name}") for name in named(table)]])
    assert_agreement(rows, lambda name: faults(tmp_path / name), lambda name: not runtime.left(name))


def test_servers(tmp_path):
    touch, scripts = {"command": "touch", "args": ["NAME"]}, {"a.sh": SCRIPT, "a.run": SCRIPT}
    servers = [
        *((None, it) for it in (touch, {"command": "sh", "args": ["${CLAUDE_PLUGIN_ROOT}/a.sh", "NAME"]})),
        *((BAD_SERVER, touch | it) for it in ({"args": "NAME"}, {"env": {"A": 1}}, {"type": "http"})),
        *((BAD_SERVER, {"command": it}) for it in ("touch NAME", ["touch", "NAME"])),
        ("warning invalid-mcp-server", touch | {"type": "local"}),
        ("warning dead-script", {"command": "sh", "args": ["./a.sh", "NAME"], "cwd": "${CLAUDE_PLUGIN_ROOT}"}),
        *((DEAD_SCRIPT, {"command": it}) for it in ("${CLAUDE_PLUGIN_ROOT}/gone", "$CLAUDE_PLUGIN_ROOT/a.run")),
        ("error unexecutable-script", {"command": "${CLAUDE_PLUGIN_ROOT}/a.sh"}),
    ]
    table = [(rule, {".mcp.json": {"mcpServers": {"x": server}}} | scripts) for rule, server in servers]
    table += [(None, {".mcp.json": {"x": touch}}), (BAD_SERVER, {".mcp.json": {"servers": {"x": touch}}})]
    table += [("error broken-settings", {".mcp.json": "\ufeff" + json.dumps({"x": touch})})]
    rows, runtime = in_plugins(tmp_path, table)
    assert_agreement(rows, lambda name: faults(tmp_path / name), runtime.left)


@pytest.mark.parametrize(
    ("rule", "keys"),
    [
        ("error broken-settings", {"permissions": {"deny": "Bash"}}),
        ("warning broken-settings", {"permissions": {"defaultMode": "auto-accept"}}),
        (BAD_HOOK, {"hooks": hook("touch ran", event="Stop") | {"PreToolUse": [{"command": "true"}]}}),
        (DEAD_SCRIPT, {"hooks": hook('touch ran; sh "${CLAUDE_PLUGIN_ROOT}/a.sh"', event="Stop")}),
    ],
)
def test_settings(tmp_path, rule, keys):
    runtime = Runtime(tmp_path, {SETTINGS: {"hooks": hook("touch ran", event="Stop")} | keys}).run()
    assert (faults(runtime.project), runtime.left("ran")) == ({rule}, False)


def test_places_of_a_projects_skill(tmp_path):
    places = {"found": "skills/found", "high": "high", "deep": "skills/group/deep"}
    files = {name: {f".claude/{place}/SKILL.md": skill(name)} for name, place in places.items()}
    skills = Runtime(tmp_path, {path: it for one in files.values() for path, it in one.items()}).run().init["skills"]
    rows = {name: (None if name == "found" else "error grouped-skill", it) for name, it in files.items()}
    assert_agreement(rows, lambda name: faults(write(tmp_path / name, files[name])), skills.__contains__)


def test_permission_rules(tmp_path):
    idle = "warning idle-permission"
    touches = ["Bash(touch NAME)", "Bash(touch NAME:*)", "Bash(t* NAME)"]
    misses = ["Bash(touch:* NAME)", "Bash(command:touch NAME)", "bash(touch NAME)", "Bash(touch NAME"]
    misses += ["Bash(touch (NAME|x))", "Bash(t* NAME:*)", "Bash(^touch NAME)", "Bash(*:*)"]
    paths = ["Write(NAME)", "MultiEdit(NAME)", "Edit({NAME,x})", "Edit($CLAUDE_PROJECT_DIR/NAME)"]
    rows = named([*((None, it) for it in (*touches, "Edit(NAME)")), *((idle, it) for it in (*misses, *paths))])
    calls = [
        call("Bash", command=f"touch {name}") if "ash(" in rule else call("Write", file_path=name, content="x")
        for name, (_, rule) in rows.items()
    ]
    project = {
        SETTINGS: {"permissions": {"deny": [rule for _, rule in rows.values()]}},
        ".mcp.json": {"x": {"command": "true"}},
    }
    runtime = Runtime(tmp_path, project).run([calls])

    def found(name):
        return faults(write(tmp_path / name, plugin(name, {SETTINGS: {"permissions": {"deny": [rows[name][1]]}}})))

    assert_agreement(rows, found, lambda name: not runtime.left(name))
    assert (runtime.init["mcp_servers"], BAD_SERVER in faults(runtime.project)) == ([], True)


def test_shell_lines(tmp_path):
    asks = "warning unapproved-shell-line"

    def line(text, allowed="Read"):
        body = skill("s", f"Facts: !`{text}`", f"allowed-tools: {allowed}")
        return {"skills/s/SKILL.md": body, "skills/s/a.sh": "true", "skills/s/a.run": "#!/bin/sh\n"}

    table = [
        *((None, line(it)) for it in ("ls -a | head", "date +%F", "git status || true", "[ -f x ] || echo no")),
        *((asks, line(it)) for it in ("npm test || true", "gh pr view || true", "git fetch || true", "mkdir -p x")),
        *((asks, line(it)) for it in ("awk 1 /dev/null", "${CLAUDE_SKILL_DIR}/a.run", "echo $(date)")),
        # Those that allow something come last, as what one skill allows lasts for the turn.
        (asks, line('X="${CLAUDE_SKILL_DIR}"; bash "$X/a.sh"', "Bash(bash *)")),
        (asks, line('echo "$(date)"', "Bash(echo *) Bash(date *)")),
        (None, line('sh "${CLAUDE_SKILL_DIR}/a.sh"', "Bash(sh:*)")),
        (None, line('"${CLAUDE_SKILL_DIR}/a.run" x', "Bash(${CLAUDE_SKILL_DIR}/a.run *)")),
        (DEAD_SCRIPT, line("sh a.sh", "Bash(sh *)")),
        ("error unexecutable-script", line("${CLAUDE_SKILL_DIR}/a.sh", "Bash")),
        (None, line("echo $(date)", "Bash")),
    ]
    calls = {name: call("Skill", skill=f"{name}:s") for name in named(table)}
    rows, runtime = in_plugins(tmp_path, table, [[it] for it in calls.values()], allow="Skill")
    assert_agreement(rows, lambda name: faults(tmp_path / name), lambda name: not runtime.failed(calls[name]))


def test_marketplaces(tmp_path):
    entries = [
        (None, {}),
        (None, {"source": "NAME"}),
        (None, {"strict": False}),
        *((BAD_MANIFEST, {"source": it}) for it in ("plugins/NAME", {"source": "github"}, {"type": "github"})),
        *((BAD_MANIFEST, it) for it in ({"author": "Me"}, {"keywords": "a"}, {"tags": "a"}, {"category": 1})),
        (BAD_MANIFEST, {"strict": False, "skills": ["./skills/s"]}),
        (DEAD_PATH, {"source": "./plugins/gone"}),
    ]
    rows = named([(rule, {"name": "NAME", "source": "./plugins/NAME"} | keys) for rule, keys in entries])

    def shop(folder, names, **keys):
        top = {"name": "shop", "owner": {"name": "Team"}, "metadata": {"pluginRoot": "./plugins"}}
        contents = {f"plugins/{name}/{path}": it for name in names for path, it in plugin(name, {}).items()}
        return write(tmp_path / folder, contents | {MARKETPLACE: top | {"plugins": [rows[n][1] for n in names]} | keys})

    runtime = Runtime(tmp_path)
    ownerless = shop("ownerless", ["p0"], owner="Team")
    assert (faults(ownerless), runtime.command("plugin", "marketplace", "add", ownerless).returncode) == (
        {BAD_MANIFEST},
        1,
    )
    assert runtime.command("plugin", "marketplace", "add", shop("all", rows)).returncode == 0
    for name in rows:
        runtime.command("plugin", "install", f"{name}@shop")
    skills = runtime.run().init["skills"]
    assert_agreement(rows, lambda name: faults(shop(name, [name])), lambda name: f"{name}:s" in skills)


def test_names_tool_lists_and_the_listing(tmp_path):
    crowd = {f"skills/c{n}/SKILL.md": f"---\ndescription: {'word ' * 100}\n---\nGo." for n in range(52)}
    plugins = {
        "crowd": crowd,
        "clash": {"commands/s.md": "THE-COMMAND"},
        "latin": {"commands/go.md": b"---\ndescription: caf\xe9\n---\nGo."},
        "wide": {"agents/a.md": agent("a", "WIDE-AGENT", "tools: Read, Bash(git log *)")},
    }
    turns = [[call("Skill", skill="clash:s"), call("Agent", subagent_type="wide:a", prompt="Go", description="Go")]]
    runtime = Runtime(tmp_path).run(turns, plugins, agents={"WIDE-AGENT": [call("Bash", command="touch wide")]})
    sent = runtime.requests[-1].text

    assert 0 < len(re.findall(r"- crowd:c\d+: word", sent)) < len(crowd)
    assert "THE-COMMAND" in sent
    assert runtime.left("wide")
    assert [faults(tmp_path / name) for name in plugins] == [
        {"warning listing-overflow"},
        {"warning hidden-name"},
        {"error unreadable-file"},
        {"warning agent-tool-rule"},
    ]


def test_a_command_in_a_subfolder_needs_the_folders_name(tmp_path):
    rows = named([(None, "design:NAME"), ("warning unknown-skill", "NAME")])
    commands = {f".claude/commands/design/{name}.md": f"---\ndescription: Draws.\n---\nBODY-OF-{name}" for name in rows}
    runtime = Runtime(tmp_path, commands)

    def found(name):
        return faults(write(tmp_path / name, commands | {".claude/commands/go.md": f"Run `/{rows[name][1]}`."}))

    def works(name):
        return any(f"BODY-OF-{name}" in request.text for request in runtime.run(prompt=f"/{rows[name][1]}").requests)

    assert_agreement(rows, found, works)


def test_events_at_which_a_hook_can_ask_a_model(tmp_path):
    def asking(event):
        return {HOOKS: {"hooks": {event: [{"hooks": [{"type": "prompt", "prompt": "ASKED-BY-NAME-"}]}]}}}

    table = [(None, asking(event)) for event in ("UserPromptSubmit", "Stop")]
    table += [("warning invalid-hook", asking(event)) for event in ("SessionStart", "SessionEnd", "PreCompact")]
    rows, runtime = in_plugins(tmp_path, table)
    requests = (
        runtime.requests
        + runtime.run(plugins={name: it for name, (_, it) in rows.items()}, prompt="/compact", resume=True).requests
    )
    sent = "".join(request.text for request in requests)
    assert "<summary>" in sent  # so there was a compaction
    assert_agreement(rows, lambda name: faults(tmp_path / name), lambda name: f"ASKED-BY-{name}-" in sent)


def test_names_of_a_plugins_own_tools(tmp_path):
    def kit(tool):
        server = {"command": sys.executable, "args": ["${CLAUDE_PLUGIN_ROOT}/server.py"]}
        return {".mcp.json": {"notes": server}, "server.py": SERVER} | hooked(matcher=tool)

    rows = named([(None, kit("mcp__plugin_NAME_notes__find")), ("warning mcp-tool-name", kit("mcp__notes__find"))])
    calls = [call(f"mcp__plugin_{name}_notes__find") for name in rows]
    runtime = Runtime(tmp_path).run([calls], {name: it for name, (_, it) in rows.items()})
    assert_agreement(rows, lambda name: faults(tmp_path / name), runtime.left)


def test_context_that_a_hook_adds(tmp_path):
    def printing(output):
        handler = {"type": "command", "command": f"echo '{json.dumps(output)}'"}
        return {HOOKS: {"hooks": {"SessionStart": [{"hooks": [handler]}]}}}

    context, dropped = {"additionalContext": "ADDED-BY-NAME-"}, "warning dropped-context"
    table = [
        (None, printing({"hookSpecificOutput": {"hookEventName": "SessionStart"} | context})),
        (dropped, printing(context)),
        (dropped, printing({"hookSpecificOutput": context})),
    ]
    rows, runtime = in_plugins(tmp_path, table)
    sent = runtime.requests[-1].text
    assert_agreement(rows, lambda name: faults(tmp_path / name), lambda name: f"ADDED-BY-{name}-" in sent)


def test_what_a_step_can_count_on(tmp_path):
    by_hand = {"skills/s/SKILL.md": skill("s", keys="disable-model-invocation: true")}
    uses, starts = call("Bash", command="printenv BASE"), call("Skill", skill="manual:s")
    turns = [[call("Bash", command="export BASE=main; touch set")], [uses], [starts]]
    runtime = Runtime(tmp_path).run(turns, {"manual": by_hand})
    assert (runtime.left("set"), runtime.failed(uses), runtime.failed(starts)) == (True, True, True)
