"""A file of settings, hooks or MCP servers can't be read, so nothing in it applies.

Claude Code runs on without its hooks, deny rules and servers. The file must be a JSON object, with no comments and no
comma after the last item. A plugin's hooks.json and .mcp.json may not start with a byte-order mark (BOM), which some
Windows editors add. A list of permission rules with the wrong shape makes the runtime skip its whole file.

Before:

    {"permissions": {"deny": "Bash(git push *)"}}

After:

    {"permissions": {"deny": ["Bash(git push *)"]}}
"""

from harness.lint.rule import Problem, Problems, Severity, Subject
from harness.lint.wiring._shapes import LIST, OBJECT, misfits, unknown_choice
from harness.toolkit.claude_code import PERMISSION_MODES

SEVERITY = Severity.ERROR

_SKIPPED = "Claude Code skips this whole file, with its hooks and deny rules."


def check(subject: Subject) -> Problems:
    wiring = subject.wiring
    for settings, _ in wiring.settings:
        yield from misfits(settings, {"permissions": OBJECT}, _SKIPPED)
        yield from misfits(settings["permissions"], dict.fromkeys(("allow", "ask", "deny"), LIST), _SKIPPED)
        yield from unknown_choice(settings["permissions"]["defaultMode"], PERMISSION_MODES, _SKIPPED)
    for file, scope in (*wiring.hook_files, *wiring.server_files):
        if scope.plugin and file.document.has_bom:
            message = "Nothing in this file loads: it starts with a byte-order mark (BOM)."
            yield Problem(file.document.path, 1, message, "Save it as UTF-8 without a BOM.")
    for path, cause, line in wiring.unreadable:
        # `broken-manifest` has the others. An empty file has nothing to lose.
        document = subject.toolkit.tree.document(path)
        if not path.endswith(("/plugin.json", "/marketplace.json")) and (document.problem or document.text.strip()):
            yield Problem(path, line, f"Nothing in this file loads: {cause}.", "Make it a valid JSON object.")
