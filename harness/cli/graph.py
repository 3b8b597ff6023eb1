"""`harness graph`."""

from pathlib import Path
from typing import Annotated

import typer

from harness.cli._options import Root, Skills, Task, listed
from harness.console import show
from harness.formats.mermaid import render
from harness.toolkit.discovery import load_toolkit
from harness.toolkit.graph import Graph


@listed(Task.REVIEW, 9, "harness graph > toolkit.mmd", "harness graph --skill cut-release --no-files")
def graph(
    root: Root = Path(),
    skills: Skills = None,
    files: Annotated[bool, typer.Option(help="Show the shared files that are cited.")] = True,
) -> None:
    """Print who spawns, calls, preloads and cites what, as a Mermaid flowchart."""
    toolkit = load_toolkit(root)
    show(render(Graph(toolkit), toolkit.select(skills), files=files))
