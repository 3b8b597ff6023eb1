"""For a terminal."""

from harness.changes.comparison import Changes
from harness.console import one_line, style
from harness.formats.changes.words import Line, base, sections, summary

_COLOURS = {"pass": "green", "fail": "red", "warning": "red"}


def render(changes: Changes) -> str:
    parts = [one_line(f"Compared with {base(changes)}.")]
    for title, lines in sections(changes).items():
        width = max(len(line.tag) for line in lines)
        parts.append("\n".join([style(title, bold=True), *(_line(line, width) for line in lines)]))
    return "\n\n".join([*parts, style(summary(changes), bold=True)])


def _line(line: Line, width: int) -> str:
    tag = line.tag and style(line.tag.ljust(width + 2), fg=_COLOURS.get(line.tag.split()[-1], "yellow"))
    return f"  {tag}{one_line(line.text)}"
