"""An agent or a fork is told to use a tool that it doesn't get.

An agent has only what its `tools` list, less its `disallowedTools`. No subagent and no fork gets `AskUserQuestion` or
`EnterPlanMode`. For an agent, which may also run as the main session, those two are a notice if it lists them.

Before, in an agent with `tools: Read`:

    Send your findings with the `SendMessage` tool.

After:

    Reply with your findings.
"""

import re

from harness.lint.frontmatter import grants, tool_keys
from harness.lint.rule import Problems, Severity, Subject, problem_at
from harness.prose.context import is_hypothetical
from harness.prose.instructions import Place
from harness.prose.lazy_regex import regex
from harness.prose.markdown import Span
from harness.toolkit.model import Component
from harness.toolkit.references import Reference, Relation, teaches_authoring

SEVERITY = Severity.WARNING
GROUPED = True

_ONLY_FOR_THE_SESSION = ("AskUserQuestion", "EnterPlanMode")
_COMPOUND = (*_ONLY_FOR_THE_SESSION, "SendMessage", "WebFetch", "WebSearch", "NotebookEdit")
_WORDS = ("Bash", "Write", "Edit", "Read", "Skill", "Agent", "Task")
_MCP_TOOL = regex(r"mcp__[\w-]+__\w+(?![\w*<{])")
_MEANS = regex(r"(?i)\b(?:use|call|invoke|with|via|using|through) (?:the )?[`*]*\Z")
_AS_A_TOOL = regex(r"[`*]* tool\b|[`*]* to \w")
_OF_ANOTHER = regex(r"(?i)\b(?:orchestrator|caller|parent|coordinator|main (?:agent|session|thread)|they|if)\b|^it\b")


def check(subject: Subject) -> Problems:
    for component in subject.parsed:
        if component.kind == "agent" or component.frontmatter.get("context") == "fork":
            for tool, why, severity in _lacking(component) if not teaches_authoring(component) else ():
                if span := _order_to_use(component, tool):
                    message = f"It says to use `{tool}`, {why}."
                    is_barred = tool in _ONLY_FOR_THE_SESSION
                    remedy = "Have it report to its caller instead." if is_barred else "Grant the tool, or reword this."
                    yield problem_at(component.document, span, message, remedy, severity)


def _lacking(component: Component) -> list[tuple[str, str, Severity | None]]:
    if component.kind != "agent":
        return [(tool, "which no fork gets", None) for tool in _ONLY_FOR_THE_SESSION]
    allowed, denied = (
        {it.tool for it in grants(component, key) if not it.scope or key == "tools"} for key in tool_keys(component)
    )
    if allowed and component.frontmatter.get("memory"):
        allowed |= {"Read", "Write", "Edit"}
    lacking: list[tuple[str, str, Severity | None]] = []
    for tool in (*_COMPOUND, *_WORDS):
        name = "Agent" if tool == "Task" else tool
        if name in denied or (allowed and allowed.isdisjoint((name, "*"))):
            lacking.append((tool, "which this agent isn't given", None))
        elif tool in _ONLY_FOR_THE_SESSION:
            lacking.append((tool, "which no subagent gets", Severity.NOTICE if allowed else None))
    mcp_tools = dict.fromkeys(named[0] for named in component.document.matches(_MCP_TOOL, "mcp__"))
    for tool in mcp_tools if allowed else ():
        # A list can name the tool, its server, or either with a star.
        if not any(tool.startswith(name.rstrip("*")) for name in allowed):
            lacking.append((tool, "which this agent isn't given", None))
    return lacking


def _order_to_use(component: Component, tool: str) -> Span | None:
    document = component.document
    text = document.text
    for named in re.finditer(rf"{tool}\b", text) if tool in text else ():
        means = _MEANS.search(text, max(named.start() - 20, 0), named.start())
        if means and (tool not in _WORDS or _AS_A_TOOL.match(text, named.end())):
            place = Place(document, means.start())
            is_aside = document.in_code_block(place.offset) or _OF_ANOTHER.search(place.before)
            if (
                not is_aside
                and place.is_meant()
                and not is_hypothetical(Reference(Relation.MENTION, tool, document, named.start()))
            ):
                return Span(*named.span())
    return None
