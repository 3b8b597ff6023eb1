"""A frontmatter key has a value that Claude Code doesn't take, so the setting has no effect.

A colour, or a model that resembles no known one, is only a notice: there may be new ones.

Before:

    context: forked
    disable-model-invocation: always

After:

    context: fork
    disable-model-invocation: true
"""

import re

from harness.errors import nearest
from harness.lint.frontmatter import known_keys
from harness.lint.rule import Problem, Problems, Severity, Subject
from harness.prose.lazy_regex import regex
from harness.toolkit.claude_code import MODEL_ALIASES, PERMISSION_MODES, as_boolean

SEVERITY = Severity.WARNING

_CHOICES = {
    "context": ("fork", "inline"),
    "effort": ("low", "medium", "high", "xhigh", "max"),
    "shell": ("bash", "powershell"),
    "permissionMode": PERMISSION_MODES,
    "memory": ("user", "project", "local"),
    "isolation": ("worktree", "remote"),
    "color": ("red", "blue", "green", "yellow", "purple", "orange", "pink", "cyan"),
}
_SWITCHES = ("disable-model-invocation", "user-invocable", "background", "omitClaudeMd")
_LISTS = ("tools", "disallowedTools", "allowed-tools", "disallowed-tools", "skills")
_MODEL_ID = regex(r"claude-|anthropic|^arn:")

_Fault = tuple[str, Severity | None]


def check(subject: Subject) -> Problems:
    for component in subject.parsed:
        for key, value in component.frontmatter.items():
            if key == "permissionMode" and component.plugin:
                continue  # `ignored-setting` has it
            if key == "metadata" and component.document.frontmatter.repaired:
                continue  # `invalid-yaml` has the cause: the repair makes text of a map in braces
            if value is not None and key in known_keys(component.kind) and (fault := _fault(key, value)):
                shown = f"`{value}`" if len(str(value)) <= 40 and "\n" not in str(value) else "This"
                line = component.document.frontmatter.line_of(key)
                message = f"{shown} is not a known value of `{key}`."
                yield Problem(component.path, line, message, *fault, words=[str(value), key])


def _fault(key: str, value: object) -> _Fault | None:
    if key in _CHOICES:
        return _choice(key, str(value))
    if key == "model":
        return _model(str(value).lower().removesuffix("[1m]"))
    if key in _SWITCHES and as_boolean(value) is None:
        return "Write `true` or `false`.", None
    if key == "maxTurns" and not re.fullmatch(r"[1-9]\d*", str(value)):
        return "Write a whole number, from 1 up.", None
    if key in _LISTS and not isinstance(value, str | list):
        return "Write a list, or names with commas between them.", None
    if key in ("hooks", "metadata") and not isinstance(value, dict):
        return "Write indented `key: value` lines below it.", None
    return None


def _choice(key: str, value: str) -> _Fault | None:
    choices = _CHOICES[key]
    if value in choices or (key == "effort" and (value.isdigit() or value.lower() in choices)):
        return None
    close = nearest(value[:40].lower(), choices, cutoff=0.7)
    remedy = f"Did you mean `{close}`?" if close else f"The values are {', '.join(choices)}."
    return remedy, Severity.NOTICE if key == "color" else None


def _model(value: str) -> _Fault | None:
    if value in MODEL_ALIASES or _MODEL_ID.search(value):
        return None
    if close := nearest(value[:40], MODEL_ALIASES, cutoff=0.75):
        return f"Did you mean `{close}`?", None
    return "Write sonnet, opus, haiku, inherit, or a model's full id.", Severity.NOTICE
