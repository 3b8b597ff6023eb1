"""Keeps other people's text as text in GitHub's Markdown."""

import re

from harness.console.text import one_line


def code(text: str) -> str:
    """A code span is the one place where nothing is a link, a mention, an issue number or HTML."""
    text = one_line(text)
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if "`" in text else f"`{text or ' '}`"


def cell(markdown: str) -> str:
    """A table is split at pipes before code spans are read."""
    return markdown.replace("|", "\\|")


def block(lines: list[str]) -> str:
    text = "\n".join(map(one_line, lines))
    fence = "`" * max(3, max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence}text\n{text}\n{fence}"
