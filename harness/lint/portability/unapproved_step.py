"""`allowed-tools` approves some commands, but not one that a step runs, so users are asked each time.

Its author may have allowed that command in their own settings. Commands that push, delete or act on the outside world
are passed over, as the question may be wanted there. So are steps that run only under a condition.

Before, with `allowed-tools: Bash(git status *)`:

    Run this:

    ```sh
    gh issue list --label bug
    ```

After, in the frontmatter:

    allowed-tools: Bash(git status *), Bash(gh issue list *)
"""

from harness.lint.frontmatter import grants
from harness.lint.rule import Problems, Severity, Subject, problem_at
from harness.lint.steps import steps
from harness.lint.wiring.unapproved_shell_line import allowed_commands, approves_all, unapproved
from harness.prose.lazy_regex import regex

SEVERITY = Severity.WARNING
GROUPED = True

_WORTH_ASKING = regex(
    r"\b(?:rm|push|reset|rebase|merge|create|delete|close|comment|edit|publish|deploy|apply|destroy|install|login"
    r"|POST|PUT|PATCH|DELETE)\b"
)
_CONDITIONAL = regex(r"(?im)^(?:if|when|otherwise|for|to)\b|\b(?:optional\w*|troubleshoot\w*|install\w*|fallback)\b")


def check(subject: Subject) -> Problems:
    for component in subject.parsed:
        if component.kind == "agent" or not any(it.tool == "Bash" for it in grants(component, "allowed-tools")):
            continue
        allowed = allowed_commands(subject, component)
        for step in steps(component) if not approves_all(allowed) else ():
            from harness.shell.reader import read_shell

            commands = read_shell(step.script, placeholders=True)
            for command in commands if commands.whole and not _CONDITIONAL.search(step.context) else ():
                start = unapproved(command.argv, allowed)
                is_document = "".join(command.argv[:1]).endswith((".md", ".txt"))  # a checklist is "run" by reading
                if start and not (is_document or command.conditional or _WORTH_ASKING.search(" ".join(command.argv))):
                    span = step.span(command.words[0].start, command.words[0].end)
                    message = f"`{start}` isn't pre-approved, so users are asked at this step."
                    remedy = f"Add `Bash({start} *)` to `allowed-tools`."
                    yield problem_at(step.document, span, message, remedy, cause=component.path)
