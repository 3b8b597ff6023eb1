"""The scripts that hooks, MCP servers and `!` lines start, and where the runtime will look for them."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from harness.lint.rule import Subject
from harness.prose.lazy_regex import regex
from harness.prose.markdown import Span
from harness.toolkit.model import shell_lines
from harness.toolkit.tree import Document, normalise
from harness.toolkit.wiring import Declared, Hook, Scope

PLUGIN_ROOT, PROJECT_DIR, SKILL_DIR = "CLAUDE_PLUGIN_ROOT", "CLAUDE_PROJECT_DIR", "CLAUDE_SKILL_DIR"
HOOK, SERVER, LINE = "hook", "server", "`!` line"

_PATH = regex(rf"(?:\$\{{?({PLUGIN_ROOT}|{PROJECT_DIR}|{SKILL_DIR})\}}?/|(?![/~-]))([^$*?{{}}<>`\\:@=%]+)")
_SCRIPT = regex(r".*\.(?:sh|bash|zsh|py|[cm]?[jt]s|rb|pl|php|ps1)")
_TESTS_FOR_A_FILE = regex(r"(?:\[|\btest)\s+(?:!\s+)?-[efxrsd]\b|\bcommand -v\b|\bchmod\b")


class Launch(NamedTuple):
    kind: str
    written: str
    """The script's path, less its quotes."""
    variable: str
    """The variable that it counts from, if any."""
    relative: str
    is_direct: bool
    """It is started by its path, and not by an interpreter."""
    is_optional: bool
    """The command tests for it first, or has a fallback."""
    scope: Scope
    source: Declared | Span
    document: Document

    @property
    def base(self) -> str | None:
        """The toolkit's folder that the runtime counts from. There is none for a user's project."""
        plugin, project, component = self.scope
        if self.variable == PLUGIN_ROOT:
            return plugin.root if plugin else None
        if self.variable == SKILL_DIR:
            return component.folder if component and self.kind == LINE else None
        return project

    @property
    def path(self) -> str | None:
        return normalise(self.base, self.relative) if self.base else None

    @property
    def span(self) -> Span:
        """That of its path, or failing that of the whole command."""
        whole = self.source.span if isinstance(self.source, Declared) else self.source
        start = self.document.text.find(self.relative, whole.start, whole.end)
        return Span(start, start + len(self.relative), self.relative) if start >= 0 else Span(whole.start, whole.end)


def is_command_line(program: str) -> bool:
    """Whether words follow a program's name, where only a name or a path may stand."""
    return bool(re.match(r"[\w.-]+ +\S", program))


@lru_cache(maxsize=1)
def launches(subject: Subject) -> list[Launch]:
    found = [launch for hook in subject.wiring.hooks for launch in hook_launches(hook.handler, hook.scope)]
    for server, scope in subject.wiring.servers:
        found += _without_a_shell(SERVER, server, scope)
    for component in subject.components:
        for line in shell_lines(component) if component.frontmatter.get("shell") != "powershell" else ():
            found += _in_a_shell(LINE, line.text, line, component.document, Scope.of(component))
    return found


def hook_launches(handler: Declared, scope: Scope) -> Iterator[Launch]:
    if handler["args"].exists:
        yield from _without_a_shell(HOOK, handler, scope)
    elif text := shell_text(handler):
        yield from _in_a_shell(HOOK, text, handler["command"], handler.document, scope)


def shell_text(handler: Declared) -> str:
    """What a hook gives to a POSIX shell."""
    is_shell = handler["type"].text == "command" and not handler["args"].exists
    return handler["command"].text if is_shell and handler["shell"].text != "powershell" else ""


def _without_a_shell(kind: str, holder: Declared, scope: Scope) -> Iterator[Launch]:
    words = [holder["command"], *holder["args"].items()]
    argv = [word.text for word in words]
    if argv[0] and not is_command_line(argv[0]) and (script := _script_in(argv)):
        index, variable, relative = script
        yield Launch(kind, argv[index], variable, relative, not index, False, scope, words[index], holder.document)


def _in_a_shell(kind: str, text: str, source: Declared | Span, document: Document, scope: Scope) -> Iterator[Launch]:
    if "/" not in text and "." not in text:
        return
    from harness.shell.reader import read_shell

    commands = read_shell(text)
    scripts = [(command, script) for command in commands if command.words and (script := _script_in(command.argv))]
    is_optional = bool(_TESTS_FOR_A_FILE.search(text)) or any(command.conditional for command, _ in scripts)
    for command, (index, variable, relative) in scripts if commands.whole else ():
        if variable or not command.folder:
            written = command.argv[index]
            yield Launch(kind, written, variable, relative, not index, is_optional, scope, source, document)


def _script_in(argv: Sequence[str]) -> tuple[int, str, str] | None:
    """Its index, the variable that it counts from, and the rest of its path."""
    from harness.shell.argv import layers

    if "/" in argv[0]:
        index = 0
    elif argv[0] in ("source", ".", "bun") and len(argv) > 1 and _SCRIPT.fullmatch(argv[1]):
        index = 1
    else:
        index = len(argv) - len(layers(argv)[-1])
        changes_folder = not {"--directory", "--cwd", "--prefix", "-C", "-m"}.isdisjoint(argv[:index])
        if not index or changes_folder or not (_SCRIPT.fullmatch(argv[index]) or "$" in argv[index]):
            return None
    match = _PATH.fullmatch(argv[index])
    return (index, match[1] or "", match[2]) if match else None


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
    command = HookCode(shell_text(handler), handler.document, handler["command"])
    return [command, *(HookCode(script.text, script) for script in scripts)]
