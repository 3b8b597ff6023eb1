"""A hook's `matcher` or `if` can't fit what it is meant for, so the hook never fires.

A matcher is held against a tool's name alone. Plain names, with `|` or commas between them, must be exact. Anything
else is a regular expression. To narrow by a command or path, put one permission rule in the hook's `if`, which works
only on the events of tools. A plugin's agent is matched by its full name, `plugin:agent`.

Before:

    {"matcher": "Bash(git push *)", "hooks": [{"type": "command", "command": "exit 2"}]}

After:

    {"matcher": "Bash", "hooks": [{"type": "command", "command": "exit 2", "if": "Bash(git push *)"}]}
"""

import re
from collections.abc import Iterator

from harness.lint.rule import Problems, Severity, Subject, about
from harness.prose.lazy_regex import regex
from harness.toolkit.claude_code import HOOK_EVENTS, RETIRED_TOOLS, TOOL_EVENTS, TOOLS, built_in_agent
from harness.toolkit.spelling import Names
from harness.toolkit.wiring import Hook

SEVERITY = Severity.WARNING

_PLAIN = regex(r"[\w\s,|-]+", re.A)
_AS_A_RULE = regex(r"(?<![\w\\])([A-Z]\w+)(?:\(|:\w)")
_AS_A_CONDITION = regex(r"==|&&|\btool_(?:name|input)\b|\\\.\(?\w+[|)$]|\\\.\w+$|^tools?:")
_BROKEN_EVERYWHERE = ("nothing to repeat", "missing )", "unbalanced parenthesis")
_SEVERAL_RULES = regex(r"\)\s*(?:\|\|?|&&|,|or)\s*[A-Z]\w+\(")
_TOOLS = Names(TOOLS)
_OCCASIONS = {
    "SessionStart": ("startup", "resume", "clear", "compact", "fork"),
    **dict.fromkeys(("PreCompact", "PostCompact"), ("manual", "auto")),
}
_USE_IF = 'Match the tool\'s name, and give the hook an `if`, such as "Bash(git push *)" or "Edit(*.ts)".'

_Faults = Iterator[tuple[str, str]]


def check(subject: Subject) -> Problems:
    for hook in subject.wiring.hooks:
        if hook.matcher.text not in ("", "*", ".*"):
            for message, remedy in _matcher(subject, hook):
                yield about(hook.matcher, message, remedy, cause=remedy)
        condition = hook.handler["if"]
        if condition.text and hook.event in HOOK_EVENTS - TOOL_EVENTS - {"PreSkillShellCommand"}:
            yield about(condition, f"A hook with an `if` never runs on {hook.event}.", "Remove the `if`.")
        elif _SEVERAL_RULES.search(condition.text):
            message = "`if` takes one permission rule, so this hook never runs."
            yield about(condition, message, "Declare the hook once for each rule.")


def _matcher(subject: Subject, hook: Hook) -> _Faults:
    text = hook.matcher.text
    names = [name.strip() for name in re.split("[|,]", text) if name.strip()] if _PLAIN.fullmatch(text) else []
    if hook.event in TOOL_EVENTS:
        yield from _tool_names(names) if names else _tool_pattern(text)
    elif hook.event == "UserPromptSubmit":
        yield f"`{text}` is ignored: on this event the hook runs for every prompt.", "Test the prompt in the hook."
    elif names and hook.event in _OCCASIONS and set(names).isdisjoint(_OCCASIONS[hook.event]):
        yield f"`{text}` fits no {hook.event}, so this hook never runs.", f"Use {', '.join(_OCCASIONS[hook.event])}."
    elif hook.event in ("SubagentStart", "SubagentStop") and (plugin := hook.scope.plugin):
        for name in (name for name in names if not built_in_agent(name)):
            agents = subject.toolkit.called("agent", name)
            if agents and all(agent.plugin for agent in agents) and any(agent.plugin is plugin for agent in agents):
                yield f"`{name}` lacks its plugin's prefix, so it fits no agent.", f"Write `^{plugin.name}:{name}$`."


def _tool_names(names: list[str]) -> _Faults:
    """Beside a real tool, a strange name is usually that of another program's."""
    strange = [name for name in names if name not in TOOLS and name not in RETIRED_TOOLS and name.count("__") < 2]
    for name in strange:
        message = f"`{name}` fits no known tool, so the hook doesn't run for it."
        if name.startswith("mcp__"):
            yield message, f"Write `{name}{'' if name.endswith('__') else '__'}.*` for all of its tools."
        elif (meant := _TOOLS.misspelt_as(name.replace("_", ""))) and meant not in names:
            yield message, f"Did you mean `{meant}`?"
        elif strange == names:
            yield message, "Name a tool, such as Bash, Edit or Write."


def _tool_pattern(text: str) -> _Faults:
    try:
        re.compile(text)
    except (re.error, RecursionError, OverflowError) as error:
        if any(cause in str(error) for cause in _BROKEN_EVERYWHERE):
            yield f"`{text}` is no regular expression, so this hook never runs.", _USE_IF
        return
    as_rules = [name for name in _AS_A_RULE.findall(text) if name in TOOLS]
    if as_rules or _AS_A_CONDITION.search(text):
        missed = [name for name in as_rules or [""] if not _fits(text, name)]
        if missed:
            yield f"`{text}` is held against a tool's name alone, and doesn't fit {missed[0] or 'any'}.", _USE_IF
    elif "_" not in text and not _fits(text, "") and _fits(f"(?i){text}", ""):
        yield f"`{text}` fits no known tool, as letter case counts.", "Write the names as in Bash, Edit and Write."


def _fits(pattern: str, start: str) -> bool:
    """Whether it fits a tool whose name has that start. In doubt, it does."""
    from harness.spec.expressions import TooSlow, expression

    try:
        return any(expression(pattern).search(tool) is not None for tool in TOOLS if tool.startswith(start))
    except (TooSlow, ValueError):
        return True
