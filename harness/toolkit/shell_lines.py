"""The `!` lines of a skill or command, which the runtime runs before the model reads a word."""

from harness.toolkit.markdown import Span
from harness.toolkit.model import Component
from harness.toolkit.patterns import regex

_SHELL_LINE = regex(r"```!\s*((?s:.*?))```|!(?<!\S!)`([^`]+)`")


def shell_lines(component: Component) -> list[Span]:
    """Each with its shell text. Code blocks and comments don't protect one."""
    document = component.document
    if component.kind == "agent" or not ("!`" in document.text or "```!" in document.text):
        return []
    found = _SHELL_LINE.finditer(document.text, document.frontmatter.end)
    return [Span(*match.span(match.lastindex or 0), match[match.lastindex or 0]) for match in found]
