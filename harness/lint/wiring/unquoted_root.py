"""A hook's command has `${CLAUDE_PLUGIN_ROOT}` or `${CLAUDE_PROJECT_DIR}` outside double quotes.

The shell splits the path at each space, so the hook fails for anyone whose home or project has one. Within single
quotes, the variable isn't expanded at all. A hook with `args` needs no quotes, as no shell reads it.

Before:

    "command": "bash ${CLAUDE_PLUGIN_ROOT}/hooks/guard.sh"

After:

    "command": "bash \\"${CLAUDE_PLUGIN_ROOT}/hooks/guard.sh\\""
"""

import re

from harness.lint.rule import Problems, Severity, Subject, about, problem_at
from harness.lint.wiring._launches import PLUGIN_ROOT, PROJECT_DIR, hook_launches, shell_text
from harness.prose.lazy_regex import regex
from harness.prose.markdown import Span
from harness.toolkit.wiring import Declared

SEVERITY = Severity.WARNING

_ROOT = regex(
    rf"\$(?:\{{(?:{PLUGIN_ROOT}|{PROJECT_DIR})(?::-[\w.]*)?\}}|(?:{PLUGIN_ROOT}|{PROJECT_DIR})\b)(?:/[\w./-]*)?"
)


def check(subject: Subject) -> Problems:
    for _, _, handler, scope in subject.wiring.hooks:
        command, roots = handler["command"], list(_ROOT.finditer(shell_text(handler)))
        if not roots:
            continue
        from harness.shell.words import variables_in

        expansions = {found.start: found for found in variables_in(command.text).expanded}
        for index, root in enumerate(roots):
            if (found := expansions.get(root.start())) and found.splits:
                message = f"`{found.name}` has no quotes, so this hook fails where that path holds a space."
                span, write = _repair(command, roots, index)
                yield problem_at(command.document, span, message, "Put the path in double quotes.", write=write)
        for launch in hook_launches(handler, scope) if not expansions else ():
            if launch.variable and f"'{launch.written}'" in command.text and " -c " not in command.text:
                message = f"`{launch.variable}` isn't expanded within single quotes, so this hook fails."
                yield about(command, message, "Use double quotes.")


def _repair(command: Declared, roots: list[re.Match[str]], index: int) -> tuple[Span, str | None]:
    """The quotes are written as the JSON or YAML around them needs."""
    text, (start, end, _) = command.document.text, command.span
    written = list(_ROOT.finditer(text, start, end))
    if [root[0] for root in written] != [root[0] for root in roots]:
        return command.span, None
    root, quote = written[index], '\\"' if text[start] == '"' else '"'
    if root.start() > start:
        return Span(*root.span()), f"{quote}{root[0]}{quote}"
    # A plain YAML value can't start with a quote.
    is_simple = len(roots) == 1 and not re.search(r"['\n]", text[start:end])
    return Span(start, end), f"'\"{root[0]}\"{text[root.end() : end]}'" if is_simple else None
