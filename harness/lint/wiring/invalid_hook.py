"""A hook is declared in a shape that Claude Code refuses, so it never runs.

An event holds a list of groups. A group has an optional `matcher` and a list of `hooks`, and each of those has a `type`
with its `command`, `prompt` or `url`. In hooks.json, the events stand inside a `hooks` object. A broken hook of
`PreToolUse` or `PermissionRequest` takes its whole plugin or file of settings down with it.

Before:

    {"hooks": {"Stop": [{"type": "command", "command": "make lint"}]}}

After:

    {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "make lint"}]}]}}
"""

from harness.lint.rule import Problems, Severity, Subject, about
from harness.lint.wiring._launches import is_command_line
from harness.lint.wiring._shapes import LIST, OBJECT, SWITCH, TEXT, TEXTS, Shape, misfits, misshapen, unknown_choice
from harness.toolkit.claude_code import HOOK_EVENTS
from harness.toolkit.wiring import Declared, Scope

SEVERITY = Severity.ERROR

_NEEDS = {
    "command": ("command",),
    "http": ("url",),
    "mcp_tool": ("server", "tool"),
    "prompt": ("prompt",),
    "agent": ("prompt",),
}
_POSITIVE = Shape("a number above 0, without quotes", lambda value: type(value) in (int, float) and value > 0)
_OPTIONAL = {"timeout": _POSITIVE, "if": TEXT}
_OF_COMMANDS = {"args": TEXTS, "async": SWITCH}
_EVENTS = Shape('an object of events, such as {"Stop": […]}', OBJECT.fits)
_HANDLERS = Shape('a list such as [{"type": "command", "command": "…"}]', LIST.fits)
_GROUP = Shape('an object such as {"matcher": "…", "hooks": […]}', OBJECT.fits)
_WITHOUT_A_MODEL = ("SessionStart", "Setup", "SessionEnd", "Notification", "PreCompact", "PostCompact", "SubagentStart")


def check(subject: Subject) -> Problems:
    for file, _ in subject.wiring.hook_files:
        if stray := next((key for key in file.members() if key.name in HOOK_EVENTS), None):
            message = f"`{stray.name}` stands outside `hooks`, so its hooks never run."
            yield about(stray, message, 'Put the events inside {"hooks": {…}}.')
    for table, scope in subject.wiring.hook_tables:
        if not isinstance(table.value, dict):
            yield misshapen(table, _EVENTS, "None of these hooks runs.")
        elif HOOK_EVENTS.intersection(event.name for event in table["hooks"].members()):
            yield about(table["hooks"], "`hooks` is nested twice, so none of these hooks runs.", "Remove one level.")
        for event in table.members():
            if event.name in HOOK_EVENTS:
                yield from _event(event, scope)


def _event(event: Declared, scope: Scope) -> Problems:
    effect = _effect(event.name, scope)
    if not isinstance(event.value, list):
        yield misshapen(event, LIST, effect)
    for group in event.items():
        if not isinstance(group.value, dict):
            yield misshapen(group, _GROUP, effect)
        yield from misfits(group, {"matcher": TEXT, "hooks": _HANDLERS}, effect, ("hooks",) if group.members() else ())
        for handler in group["hooks"].items():
            if isinstance(handler.value, dict):
                yield from _handler(handler, event.name, effect)
                yield from _command(handler, scope, effect) if handler["type"].text == "command" else ()
            else:
                yield misshapen(handler, Shape('{"type": "command", "command": "…"}', OBJECT.fits), effect)


def _effect(event: str, scope: Scope) -> str:
    if event not in ("PreToolUse", "PermissionRequest") or scope.component:
        return "This hook never runs."
    return "The whole plugin fails to load." if scope.plugin else "Claude Code skips this whole file."


def _handler(handler: Declared, event: str, effect: str) -> Problems:
    kind = handler["type"].text
    needed = dict.fromkeys(("type", *_NEEDS.get(kind, ())), TEXT)
    yield from misfits(handler, needed | _OPTIONAL, effect, needed)
    yield from unknown_choice(handler["type"], _NEEDS, effect)
    if kind in ("prompt", "agent") and event in _WITHOUT_A_MODEL:
        message = f"A hook of the type `{kind}` can't run on {event}."
        remedy = "Use a command. On SessionStart, what it prints goes to the model."
        yield about(handler["type"], message, remedy, Severity.WARNING)


def _command(handler: Declared, scope: Scope, effect: str) -> Problems:
    yield from misfits(handler, _OF_COMMANDS, effect)
    yield from unknown_choice(handler["shell"], ("bash", "powershell"), effect)
    command = handler["command"]
    if handler["args"].exists and is_command_line(command.text):
        message = "With `args`, no shell reads `command`, and no program has this name. The hook never runs."
        yield about(command, message, "Keep only the program in `command`, and move the rest to `args`.")
    elif not handler["args"].exists and scope.plugin and "${user_config." in command.text:
        message = "Claude Code refuses to put `${user_config.…}` into a shell command, so this hook never runs."
        yield about(command, message, "Pass it in `args`, or read `$CLAUDE_PLUGIN_OPTION_<KEY>`.")
