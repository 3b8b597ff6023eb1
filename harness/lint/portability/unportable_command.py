"""A step, a `!` line or a hook works only with GNU's tools, only with a Mac's, or only in bash.

Claude Code runs commands in the user's own shell, which on a Mac is zsh, with BSD's `sed`, `date` and `stat`. A step
is passed over if it has a fallback, or if the words before it or `compatibility` name a system. `grep -P` and
`find -printf` are notices: Claude Code has a `grep` and a `find` of its own, but not in every session.

Before:

    Raise the number:

    ```sh
    sed -i 's/build 1/build 2/' VERSION
    ```

After:

    Raise the number:

    ```sh
    sed -i.bak 's/build 1/build 2/' VERSION && rm VERSION.bak
    ```
"""

import re
from collections.abc import Iterator

from harness.lint.rule import Problems, Severity, Subject, about, problem_at
from harness.lint.steps import Step, steps
from harness.lint.wiring._launches import shell_text
from harness.prose.lazy_regex import regex
from harness.toolkit.model import shell_lines

SEVERITY = Severity.WARNING
GROUPED = True

_BUILT_IN = "with a Mac's own program, which some sessions use"
_MAC, _LINUX, _ZSH = "on a Mac", "on Linux", "in zsh, a Mac's shell"
_OPTIONS = r"(?: -\S+)*"
# Each is matched against a command's words, in which an empty word is `''` and a space is `_`.
_COMMANDS = (
    (rf"grep{_OPTIONS} (?:-[a-zA-Z]*P[a-zA-Z]*|--perl-regexp)", "grep -P", _BUILT_IN, "Use `grep -E`, or `perl -ne`."),
    (rf"sed{_OPTIONS} -[Enr]*i ''", "sed -i ''", _LINUX, "Write `sed -i.bak`, and remove the copy."),
    (r"sed(?: \S+)*? (?:-[Enr]*i|--in-place)", "sed -i", _MAC, "Write `sed -i.bak`, and remove the copy."),
    (rf"date{_OPTIONS} (?:-u?d|--date\S*)", "date -d", _MAC, "Add `|| date -v…` as a fallback."),
    (rf"date{_OPTIONS} -v\S*", "date -v", _LINUX, "Add `|| date -d …` as a fallback."),
    (rf"stat{_OPTIONS} (?:-c\S*|--format\S*|--printf\S*)", "stat -c", _MAC, "Add `|| stat -f …` as a fallback."),
    (rf"stat{_OPTIONS} -f ?%\S*", "stat -f", _LINUX, "Put `stat -c … ||` before it."),
    (r"find .* -printf", "find -printf", _BUILT_IN, "Use `-print` or `-exec`."),
    (r"head -n ?-\d+", "head -n -N", _MAC, "Use `sed '$d'`, or awk."),
    (r"tac", "tac", _MAC, "Use `sed '1!G;h;$!d'`."),
    (r"nproc", "nproc", _MAC, "Use `getconf _NPROCESSORS_ONLN`."),
    (r"du .*--max-depth\S*", "du --max-depth", _MAC, "Use `du -d`."),
    (r"pb(?:copy|paste)", "pbcopy", _LINUX, "Add a fallback, or print the text."),
    (r"(?:mapfile|readarray)", "mapfile", _ZSH, "Use `while read -r`."),
    (r"shopt", "shopt", _ZSH, "Move the step into a script for bash."),
    (rf"read{_OPTIONS} -r?ar?", "read -a", _ZSH, "Move the step into a script for bash."),
)
# Each is matched against the text, less what is quoted. The shell reader looks through `timeout` and `xargs`.
_SYNTAX = (
    (r"(?:^|(?<=[;&|]))[ \t]*timeout(?= (?:\d|-))", "timeout", _MAC, "Leave the limit to the Bash tool."),
    (rf"\bxargs{_OPTIONS} -d", "xargs -d", _MAC, "Use `xargs -0`."),
    (r"(?:^|(?<=;))[ \t]*(?:local )?status=(?=\S*\s*(?:$|;|&&))", "status=", _ZSH, "Choose another name."),
    (r"(?:^[ \t]*path=|\bfor path in\b)", "path=", _ZSH, "In zsh, that overwrites `PATH`. Choose another name."),
    (r"\$\{\w+(?:,,|\^\^)\}", "${name,,}", _ZSH, "Use `tr`."),
    (r"\$\{!\w+(?:\[@\])?\}", "${!name}", _ZSH, "Move the step into a script for bash."),
    (r"--(?:include|exclude)=\*\S*", "--include=*", _ZSH, "Put the pattern in quotes."),
    (r"(?<= )-i?name \*\S*", "-name *", _ZSH, "Put the pattern in quotes."),
    (r"\b(?:gh api|curl)(?: \S+){0,20}? [\w/:.$-]+\?\w+=", "?name=", _ZSH, "Put the address in quotes."),
    (r"\bpip3? install(?: \S+){0,20}? [\w.-]+\[[\w,-]+\]", "name[extra]", _ZSH, "Put the requirement in quotes."),
)
_QUOTED = regex(r"'[^']*'|\"(?:\\.|[^\"\\])*\"|(?<!\S)#.*|<<-? ?\W?(\w+)(?s:.*?)\n\s*\1\b")
_SIGN = regex(
    r"grep [^\n|]*-(?:\w*P|-perl)|sed [^\n|]*-[Enr]*i|date [^\n|]*-u?[dv]|stat -|-printf|head -n ?-|\btac\b|mapfile"
    r"|readarray|shopt|read -|status=|path=|for path |,,\}|\^\^\}|clude=\*|\$\{!|name \*|\?\w+="
    r"|pip3? install .*\[|timeout [\d-]|nproc|xargs -|--max-depth|pb(?:copy|paste)"
)
_TESTS_FIRST = regex(r"\|\||\b(?:command -v|which|type) ")
_NAMES_A_SYSTEM = regex(r"(?i)\b(?:linux|mac(?: ?os)?|os ?x|darwin|gnu|bsd|wsl|uname|ostype|coreutils)\b")


def check(subject: Subject) -> Problems:
    for hook in subject.wiring.hooks:
        # A hook gets sh, and not the user's shell.
        if _SIGN.search(text := shell_text(hook.handler)) and not _NAMES_A_SYSTEM.search(text):
            for *_, what, where, remedy in (*_commands(text), *_syntax(text)):
                if where in (_MAC, _LINUX):
                    yield about(hook.handler["command"], f"`{what}` fails {where}.", remedy)
    for component in subject.components:
        lines = (line for line in shell_lines(component) if _SIGN.search(line.text))
        for step in (*steps(component, _SIGN), *(Step(component.document, it, it.start, it.text) for it in lines)):
            declared = component.frontmatter.get("compatibility", "")
            if not _NAMES_A_SYSTEM.search(f"{declared}\n{step.context}\n{step.script}"):
                for start, end, what, where, remedy in (*_commands(step.script), *_syntax(step.script)):
                    severity = Severity.NOTICE if where == _BUILT_IN else None
                    yield problem_at(step.document, step.span(start, end), f"`{what}` fails {where}.", remedy, severity)


_Faults = Iterator[tuple[int, int, str, str, str]]


def _commands(script: str) -> _Faults:
    from harness.shell.reader import read_shell

    commands = [command for command in read_shell(script, placeholders=True) if command.words]
    fallbacks = {command.argv[0] for command in commands if command.conditional and "||" in script}
    for command in commands:
        line = " ".join(word.replace(" ", "_") or "''" for word in command.argv)
        fault = next((row for row in _COMMANDS if re.match(rf"{row[0]}(?!\S)", line)), None)
        first = command.words[0]
        is_for_bash = fault and fault[2] == _ZSH and not script.startswith(first.text, first.start)  # `bash -c`
        # A program that one system lacks has a fallback of another name.
        is_guarded = first.text in fallbacks or (fault and " " not in fault[1] and _TESTS_FIRST.search(script))
        if fault and not is_guarded and not is_for_bash:
            yield first.start, first.end, *fault[1:]


def _syntax(script: str) -> _Faults:
    plain = _QUOTED.sub(
        lambda quoted: quoted[0] if re.fullmatch(r'"\$\{!?\w+\W+"', quoted[0]) else _blank(quoted), script
    )
    plain = re.sub(r"(?<==)\$\([^()\n]*\)", _blank, plain)
    for pattern, what, where, remedy in _SYNTAX:
        if found := re.search(pattern, plain, re.M):
            yield found.end() - len(found[0].lstrip()), found.end(), what, where, remedy


def _blank(match: re.Match[str]) -> str:
    return "_" * len(match[0])
