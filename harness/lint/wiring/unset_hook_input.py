"""A hook reads its input from a variable that Claude Code never sets.

The call or prompt comes as JSON on standard input. `$CLAUDE_TOOL_INPUT`, `$CLAUDE_FILE_PATHS` and their kin are empty,
so a guard lets everything through, and a formatter gets no file. A hook that also reads standard input is passed over.

Before:

    prettier --write "$CLAUDE_FILE_PATHS"

After:

    prettier --write "$(jq -r .tool_input.file_path)"
"""

from collections.abc import Iterator

from harness.lint.rule import Problems, Severity, Subject, problem_at
from harness.lint.wiring._launches import HookCode, code_of
from harness.prose.lazy_regex import regex

SEVERITY = Severity.WARNING

_NAME = (
    r"(?:CLAUDE_(?:CODE_|HOOK_)?)?(?:TOOL_(?:INPUT|NAME|OUTPUT|RESULT|RESPONSE|ARG|PARAM)\w*|USER_PROMPT)"
    r"|CLAUDE_(?:FILE(?:_PATHS?)?|PROMPT|COMMAND|BASH_COMMAND|HOOK_INPUT|NOTIFICATION)"
)
_UNSET = regex(_NAME)
_ONLY_IN_A_COMMAND = ("FILE", "FILE_PATH", "COMMAND", "PROMPT")
_FROM_THE_ENVIRONMENT = regex(rf"(?:environ(?:\.get\(|\[)|getenv\(|process\.env[.\[])[\"']?({_NAME})\b")
_READS_INPUT = regex(
    r"(?i:stdin)|\$\((?:timeout \S+ )?cat(?: -)?\s*(?:2>|[)|])|`cat`|\bread -|readFileSync\(0|<&0"
    r"|(?m:(?:^|\$\()\s*jq\b(?![^\n]*<))"
)
_SOURCES = regex(r"(?m)^\s*(?:source|\.) ")


def check(subject: Subject) -> Problems:
    for hook in subject.wiring.hooks:
        codes = code_of(subject, hook)
        whole = "\n".join(code.text for code in codes)
        reads = [(code, read) for code in codes for read in _unset_reads(code, whole)]
        if reads and not _READS_INPUT.search(whole):
            code, (name, start, end) = reads[0]
            message = f"Claude Code doesn't set `{name}`, so this hook sees nothing."
            remedy = "Read the JSON on standard input, as in `jq -r .tool_input.command`."
            yield problem_at(code.document, code.span(start, end), message, remedy)


def _unset_reads(code: HookCode, whole: str) -> Iterator[tuple[str, int, int]]:
    if not any(word in code.text for word in ("TOOL_", "PROMPT", "FILE", "COMMAND", "CLAUDE_HOOK", "CLAUDE_NOTIF")):
        return
    found = [(match[1], *match.span(1)) for match in _FROM_THE_ENVIRONMENT.finditer(code.text)]
    if code.is_shell and (code.command or _UNSET.search(code.text)) and not _SOURCES.search(code.text):
        from harness.shell.words import variables_in

        expanded, assigned = variables_in(code.text)
        own = assigned - {name for name in assigned if f'{name}="${{{name}' in code.text}
        found += [
            (name, start, end)
            for name, start, end, _ in expanded
            if name not in own and (_UNSET.fullmatch(name) or (code.command and name in _ONLY_IN_A_COMMAND))
        ]
    # The command may set what its script reads.
    yield from (read for read in found if code.command or f"{read[0]}=" not in whole.removesuffix(code.text))
