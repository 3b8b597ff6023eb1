"""For a pull request or a job summary."""

from harness.changes.comparison import Changes
from harness.formats.changes.words import Line, base, sections, short, summary
from harness.formats.escaping import code

# GitHub refuses a comment of more than 65,536 characters, and there are seven sections.
MAX_SECTION_CHARACTERS = 9_000
MAX_LINE_CHARACTERS = 1_500


def render(changes: Changes) -> str:
    parts = ["## Changes in behaviour", f"Compared with {code(base(changes))}. {summary(changes)}"]
    for title, lines in sections(changes).items():
        parts += [f"### {title}", "\n".join(_items(lines))]
    return "\n\n".join(parts)


def _items(lines: list[Line]) -> list[str]:
    items: list[str] = []
    room = MAX_SECTION_CHARACTERS
    for line in lines:
        text = code(short(line.text, MAX_LINE_CHARACTERS))
        item = f"- **{line.tag}** {text}" if line.tag else f"- {text}"
        if (room := room - len(item) - 1) < 0:
            return [*items, f"- and {len(lines) - len(items):,} more, which `--format text` lists"]
        items.append(item)
    return items
