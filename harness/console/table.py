"""The one way to print a table."""

from collections.abc import Iterable, Sequence

from harness.console.text import one_line


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Plain columns that are never wrapped or cut, so that they can be piped and searched."""
    from rich.cells import cell_len, set_cell_size

    cells = [list(header), *([one_line(str(cell)) for cell in row] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(set_cell_size, row, widths)).rstrip() for row in cells)
