"""A hook prints `additionalContext` where Claude Code doesn't look, so the model never sees it.

It belongs inside `hookSpecificOutput`, beside `hookEventName`.

Before:

    echo '{"additionalContext": "Be brief."}'

After:

    echo '{"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": "Be brief."}}'
"""

from harness.lint.rule import Problems, Severity, Subject, problem_at
from harness.lint.wiring._launches import code_of
from harness.prose.lazy_regex import regex

SEVERITY = Severity.WARNING

_KEY = regex(r"""(?m)^(?![ \t]*(?:#|//|\*)).*?\b(additionalContext)\\?["']?\s*:""")
_BRINGS_IN_CODE = regex(r"""(?m)^\s*(?:source|\.) |(?:require\(|from )["']\.|^from (?!pathlib|typing|datetime|__)""")


def check(subject: Subject) -> Problems:
    for hook in subject.wiring.hooks:
        codes = code_of(subject, hook)
        whole = "\n".join(code.text for code in codes)
        lacks = next((key for key in ("hookSpecificOutput", "hookEventName") if key not in whole), None)
        if lacks and "additionalContext" in whole and not _BRINGS_IN_CODE.search(whole):
            for code in codes:
                if key := _KEY.search(code.text):
                    message = f"Without `{lacks}`, this `additionalContext` never reaches the model."
                    remedy = (
                        f'Print {{"hookSpecificOutput": {{"hookEventName": "{hook.event}", "additionalContext": …}}}}.'
                    )
                    yield problem_at(code.document, code.span(*key.span(1)), message, remedy)
