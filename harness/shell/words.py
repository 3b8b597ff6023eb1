"""What the reader makes of shell text: commands and their words."""

import posixpath
from typing import NamedTuple

from harness.shell.argv import innermost


class Variable(NamedTuple):
    name: str
    quoted: bool
    """It stands within double quotes, so a space in its value doesn't split the word."""


class Word(NamedTuple):
    text: str
    """Less its quotes. A variable or substitution stays as written, unless the text itself shows its value."""
    start: int = 0
    end: int = 0
    """Offsets of characters in the text. Within `sh -c` or `eval`, they are those of the whole quoted script."""
    variables: tuple[Variable, ...] = ()
    """Those that the shell expands, so none from within single quotes."""
    known: bool = True
    """Nothing in it is left to expand."""


class Redirection(NamedTuple):
    operator: str
    target: Word

    @property
    def writes(self) -> bool:
        return ">" in self.operator


class Command(NamedTuple):
    words: tuple[Word, ...]
    """Less assignments, and wrappers such as `env` and `timeout`. A redirection that stands alone has none."""
    redirections: tuple[Redirection, ...] = ()
    """Those to and from files."""
    input: str | None = None
    """The text of its here-document, or what `echo` or `cat` plainly pipes to it."""
    folder: str = ""
    """Where `cd` has led. It is relative to the start, unless it begins with `/`, `~` or an unknown `$`."""
    conditional: bool = False
    """It stands after `||`, or within `if`, `case` or `while`, so it may be passed over when all goes well."""

    @property
    def argv(self) -> list[str]:
        return [word.text for word in self.words]

    @property
    def program(self) -> list[str]:
        """Its argv, from behind any runner, with the program's base name: `uv run bin/x -a` gives `x -a`."""
        return innermost(self.argv) if self.words else []

    def path(self, name: str) -> str:
        return path_from(self.folder, name)


def path_from(folder: str, name: str) -> str:
    path = name if name.startswith(("~", "$", "`")) else posixpath.join(folder, name)
    return path if "$" in path else posixpath.normpath(path)
