"""A permission rule is written so that it never matches.

What it was to deny stays open, and what it was to allow still asks. Paths are held only against `Edit(…)` and
`Read(…)`, and take neither braces nor variables. An absolute path starts with two slashes. In `Bash(…)`, `:*` is a
wildcard only at the very end, and there are no regular expressions. The rules of settings, `allowed-tools` and
`disallowed-tools` are read.

Before:

    "deny": ["Write(secrets/**)", "Bash(git:* --force)"]

After:

    "deny": ["Edit(secrets/**)", "Bash(git * --force)"]
"""

import re

from harness.lint.frontmatter import grants
from harness.lint.rule import Problems, Severity, Subject, about, problem_at
from harness.toolkit.claude_code import TOOLS
from harness.toolkit.spelling import Names
from harness.toolkit.wiring import PermissionRule

SEVERITY = Severity.WARNING

_READ_AS = {"Write": "Edit", "MultiEdit": "Edit", "NotebookEdit": "Edit", "Glob": "Read"}
_TOOLS = Names(TOOLS)

_Fault = tuple[str, str] | None


def check(subject: Subject) -> Problems:
    rules = subject.wiring.permission_rules
    listed: dict[tuple[str, str], set[str]] = {}
    for rule in rules:
        listed.setdefault((rule.source.document.path, rule.effect), set()).add(rule.text)
    for rule in rules:
        others = listed[rule.source.document.path, rule.effect]
        if fault := _in_settings(rule) or _fault(rule.tool, rule.pattern or "", others):
            message = f"`{rule.text}` never matches: {fault[0]}."
            yield about(rule.source, message, fault[1], cause=f"{rule.source.document.path} {fault[0]}")
    for component in (component for component in subject.parsed if component.kind != "agent"):
        for key in ("allowed-tools", "disallowed-tools"):
            found = list(grants(component, key)) if "(" in str(component.frontmatter.get(key)) else []
            for grant in found:
                if fault := _fault(grant.tool, grant.scope, {other.written for other in found}):
                    message = f"`{grant.written}` never matches: {fault[0]}."
                    yield problem_at(component.document, grant.span, message, fault[1], cause=fault[0])


def _in_settings(rule: PermissionRule) -> _Fault:
    tool, pattern = rule.tool, rule.pattern or ""
    if rule.pattern is not None and not rule.text.endswith(")"):
        return "it doesn't end with its closing parenthesis", "Write `Tool(pattern)`."
    if tool not in TOOLS and (meant := _TOOLS.misspelt_as(tool.strip())):
        return "no tool has exactly that name", f"Did you mean `{meant}`?"
    if rule.effect == "allow" and "*" in tool and not re.match(r"mcp__[^*]+__", tool):
        return "a wildcard can allow only the tools of one MCP server", "Name each tool or server."
    if tool in ("Read", "Edit") and re.match(r"\$\{?[A-Z]", pattern):
        return "variables aren't expanded in a path", "Start with `/` for the project's root, or `~/` for the home."
    return None


def _fault(tool: str, pattern: str, others: set[str]) -> _Fault:
    """A rule beside one that does its work is harmless."""
    if tool in _READ_AS and pattern.strip("*/."):
        right = f"{_READ_AS[tool]}({pattern})"
        if others.isdisjoint({right, tool, *(f"{_READ_AS[tool]}{all_}" for all_ in ("", "(*)", "(**)"))}):
            return f"paths are held only against `{_READ_AS[tool]}` rules", f"Write `{right}`."
    elif tool in ("Read", "Edit") and re.search(r"\{[^{}]*,[^{}]*\}", pattern):
        return "braces aren't expanded in a path", "Write one rule for each choice."
    elif tool in ("Read", "Edit") and re.match(r"/(?:Users|home|etc)/", pattern):
        if f"{tool}(/{pattern})" not in others:
            return "one leading slash counts from the project's root", f"Write `{tool}(/{pattern})`."
    elif tool == "Bash":
        return _shell_fault(pattern)
    elif tool == "WebFetch" and pattern.strip("*") and ":" not in pattern.replace("://", ""):
        return "this tool's rules name a domain", "Write `WebFetch(domain:example.com)`."
    return None


def _shell_fault(pattern: str) -> _Fault:
    if re.search(r":\*[\s,|]", pattern):
        remedy = "Give each command a `Bash(…)` of its own." if ":*," in pattern else "Write ` *` in its place."
        return "`:*` is a wildcard only at the end", remedy
    if pattern.endswith(":*") and "*" in pattern[:-2]:
        return "before a closing `:*`, another `*` is no wildcard", f"Write `Bash({pattern[:-2].removesuffix('*')}*)`."
    if re.match(r"command:[^*]", pattern):
        return "the command isn't matched as a parameter", f"Write `Bash({pattern.removeprefix('command:')})`."
    if re.search(r"^\^|(?<![\w*/.])\.\*[\w ]|\(\w[\w -]*\|[\w |-]+\)|\\s[+*]", pattern):
        return "it is no regular expression, and `*` is its only wildcard", "Write one rule for each command."
    return None
