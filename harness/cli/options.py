"""Arguments that mean the same in every command."""

from pathlib import Path
from typing import Annotated

import typer

Root = Annotated[Path, typer.Argument(help="The toolkit's root.", exists=True, file_okay=False)]
Skills = Annotated[
    list[str] | None,
    typer.Option("--skill", metavar="NAME", help="Only this skill (or agent.NAME, or command.NAME). Repeatable."),
]
