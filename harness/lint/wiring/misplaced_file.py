"""Hooks, servers or components are declared where Claude Code doesn't look.

Only manifests belong in `.claude-plugin/`. A plugin's hooks go in `hooks/hooks.json`, and a project's under `hooks` in
`.claude/settings.json`. A project's MCP servers go in `.mcp.json`. A path that the manifest names is fine anywhere.

Before:

    .claude-plugin/hooks.json

After:

    hooks/hooks.json
"""

from harness.lint.rule import Problem, Problems, Severity, Subject, about
from harness.toolkit.tree import join
from harness.toolkit.wiring import HOOKS_FILE, SERVERS_FILE

SEVERITY = Severity.WARNING

_BELONGS = {
    **{f".claude-plugin/{name}": (name, name) for name in ("skills", "agents", "commands")},
    **dict.fromkeys((".claude-plugin/hooks.json", f".claude-plugin/{HOOKS_FILE}", "hooks.json"), ("hooks", HOOKS_FILE)),
    f".claude-plugin/{SERVERS_FILE}": ("mcpServers", SERVERS_FILE),
}


def check(subject: Subject) -> Problems:
    tree, wiring = subject.toolkit.tree, subject.wiring
    declared = {(scope.plugin, key.name) for manifest, scope in wiring.manifests for key in manifest.members()}
    for plugin in subject.toolkit.declared_plugins:
        is_shared = any(name.endswith("-plugin") for name in tree.listing(plugin.root).folders - {".claude-plugin"})
        for stray, (key, right) in _BELONGS.items():
            path, proper = join(plugin.root, stray), join(plugin.root, right)
            if (plugin, key) in declared or tree.is_file(proper) or tree.is_folder(proper):
                continue
            has_content = tree.is_folder(path) or '"' in tree.document(path).text
            if has_content and not (is_shared and stray == "hooks.json"):
                yield Problem(path, 1, "Claude Code doesn't look here, so this doesn't load.", f"Move it to {proper}.")
    with_hooks = {scope.project for settings, scope in wiring.settings if settings["hooks"].exists}
    read = {file.document.path for file, _ in wiring.hook_files}
    for project in (project for project in subject.toolkit.projects if project not in with_hooks):
        for path in (join(project, f".claude/{name}") for name in ("hooks.json", HOOKS_FILE)):
            if tree.is_file(path) and path not in read:
                message = "Claude Code doesn't read this file in a project, so these hooks never run."
                yield Problem(path, 1, message, "Move them under `hooks` in .claude/settings.json.")
    for settings, _ in wiring.settings:
        if settings["mcpServers"].value:
            message = "`mcpServers` is ignored in settings, so these servers don't start."
            yield about(settings["mcpServers"], message, f"Move them to the project's {SERVERS_FILE}.")
