"""A `!` line runs a command that needs approval, so the skill aborts as it loads.

Claude Code never asks about such a line. It runs what only reads, such as `git status` and `ls`, and what
`allowed-tools` or the settings allow. A line with `$(…)` or a variable of its own can't be matched against a pattern,
and needs the whole of `Bash`. Only commands that are known to need approval are reported.

Before:

    Checks: !`gh pr checks`

After, in the frontmatter:

    allowed-tools: Bash(gh pr checks *)
"""

import re
from fnmatch import fnmatchcase

from harness.lint.frontmatter import grants
from harness.lint.rule import Problems, Severity, Subject, problem_at
from harness.prose.lazy_regex import regex
from harness.toolkit.model import Component, shell_lines
from harness.toolkit.tree import is_within

SEVERITY = Severity.WARNING

_ASKS = regex(
    r"(?:python3?|node|bash|sh|zsh|ruby|perl|php|deno|bun|bunx|npm|npx|pnpm|yarn|uvx?|pip3?|pytest|make|cargo|go|gh|glab"
    r"|curl|wget|awk|mkdir|touch|rm|cp|mv|chmod|kubectl|aws|gcloud|terraform"
    r"|git (?:fetch|pull|push|add|commit|checkout|switch|merge|rebase|reset|clone|init))(?: |$)"
)
_VERSION = regex(r"(?:node|python3?) (?:--version|-v|-V)")
_SYSTEM_FOLDERS = ("/bin/", "/usr/")
_WRAPPED = regex(r"\b(?:(?:ba|z)?sh -\w*c|eval|xargs|env|sudo|exec|find)\b")


def check(subject: Subject) -> Problems:
    for component in subject.parsed:
        lines = shell_lines(component) if component.frontmatter.get("shell") != "powershell" else []
        allowed = allowed_commands(subject, component) if lines else []
        for line in lines if not approves_all(allowed) else ():
            if fault := _fault(line.text, allowed):
                message = f"{fault[0]}, so this {component.kind} aborts as it loads."
                yield problem_at(component.document, line, message, fault[1], cause=component.path)


def approves_all(allowed: list[str]) -> bool:
    return any(pattern in ("", "*", ":*") for pattern in allowed)


def allowed_commands(subject: Subject, component: Component) -> list[str]:
    patterns = [grant.scope for grant in grants(component, "allowed-tools") if grant.tool == "Bash"]
    for rule in subject.wiring.permission_rules if component.project and not component.plugin else ():
        if (rule.tool, rule.effect) == ("Bash", "allow") and is_within(rule.source.document.path, component.home):
            patterns.append(rule.pattern or "")
    return patterns


def _fault(text: str, allowed: list[str]) -> tuple[str, str] | None:
    from harness.shell.reader import read_shell
    from harness.shell.words import variables_in

    commands = read_shell(text)
    if not commands.whole or text.strip() in allowed or (_WRAPPED.search(text) and _fits(text.strip(), allowed)):
        return None
    expanded, assigned = variables_in(text)
    if re.search(r"\$\((?!\()", re.sub("'[^']*'", "", text)) or any(found.name in assigned for found in expanded):
        remedy = "Move the line into a script and allow that, or allow all of `Bash`."
        return "No pattern can approve a line with `$(…)` or a variable of its own", remedy
    for command in commands:
        if start := unapproved(command.argv, allowed):
            return f"`{start}` isn't pre-approved", f"Add `Bash({start} *)` to `allowed-tools`."
    return None


def unapproved(argv: list[str], allowed: list[str]) -> str | None:
    """The words that name a command, if it is known to need approval and has none."""
    words = " ".join(argv)
    is_script = "/" in "".join(argv[:1]) and not words.startswith(_SYSTEM_FOLDERS)
    if not (is_script or _ASKS.match(words)) or _VERSION.fullmatch(words) or _fits(words, allowed):
        return None
    length = 1 if is_script else 2
    return " ".join(word for word in argv[:length] if re.fullmatch(r"[\w${./][\w${}./-]*", word)) or argv[0]


def _fits(command: str, allowed: list[str]) -> bool:
    """Lenient about quotes and braces, so that a doubt gives no finding."""
    command, *patterns = (re.sub(r"[\"'{}\[\]\\]", "", text) for text in (command, *allowed))
    stems = (re.sub(r"[ :]\*$", "", pattern) for pattern in patterns)
    return any(fnmatchcase(command, f"{stem}*") or stem.startswith(f"{command} ") for stem in stems)
