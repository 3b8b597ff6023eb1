"""The code that a hook runs: its command, and the toolkit's scripts that this starts."""

from typing import NamedTuple

from harness.lint.subject import Subject
from harness.lint.wiring._launches import hook_launches, shell_text
from harness.toolkit.declared import Declared
from harness.toolkit.document import Document
from harness.toolkit.markdown import Span
from harness.toolkit.wiring import Hook


class HookCode(NamedTuple):
    text: str
    document: Document
    command: Declared | None = None
    """None for a script."""

    @property
    def is_shell(self) -> bool:
        first_line = self.text.partition("\n")[0]
        return bool(self.command) or self.document.path.endswith("sh") or first_line.endswith("sh")

    def span(self, start: int, end: int) -> Span:
        return self.command.span if self.command else Span(start, end)


def code_of(subject: Subject, hook: Hook) -> list[HookCode]:
    tree, handler = subject.toolkit.tree, hook.handler
    paths = (launch.path for launch in hook_launches(handler, hook.scope))
    scripts = [tree.document(path) for path in paths if path and tree.is_file(path)]
    return [
        HookCode(shell_text(handler), handler.document, handler["command"]),
        *(HookCode(it.text, it) for it in scripts),
    ]
