"""A `PreToolUse` hook means to refuse a call, in a way that refuses nothing.

Only exit code 2 blocks, or JSON whose `hookSpecificOutput` has `"hookEventName": "PreToolUse"` and
`"permissionDecision": "deny"`. With exit code 1 or other JSON, the call goes ahead. So it does if the hook is `async`,
or if `|| true` hides its exit code. The hook's command and the scripts that it starts are read, but not their imports.

Before:

    echo "Blocked: no pushes" >&2
    exit 1

After:

    echo "Blocked: no pushes" >&2
    exit 2
"""

import re

from harness.lint.rule import Problems, Severity, Subject, about, problem_at
from harness.lint.wiring._launches import HookCode, code_of
from harness.prose.lazy_regex import regex
from harness.toolkit.wiring import Hook

SEVERITY = Severity.WARNING

_IS = r"""\\?["']?\s*:\s*\\?["']"""
_EXITS_2 = regex(r"\bexit[ (]+2\b")
_MAY_EXIT_2 = regex(r"(?:\bexit[ (]*|Exit\(|return |= ?)2\b|\bexit +\"?\$|\bexit\([A-Za-z]|\bexec ")
_DENIES = regex(rf"permissionDecision{_IS}(?:deny|ask)")
_BLOCKS = regex(rf"\bdecision{_IS}block")
_WRONG_WORD = regex(rf"permissionDecision{_IS}(?:block|reject|denied)|\bdecision{_IS}(?:deny|reject)")
_EXITS_1 = regex(
    r"(?:echo|printf|print|console\.\w+|stderr\.write)\b[^\n]{0,200}?"
    r"\b(?i:block(?:ed|ing)|denied|refus(?:ed|ing)|forbidden|not allowed)\b"
    r"(?:[^\n]*\n(?:[ \t]*(?:echo|printf|print|console)\b[^\n]*\n){0,12}[ \t]*|[^\n]{0,200}?)(?:\w+\.)?(exit[ (]1\b\)?)"
)
_HIDES_STATUS = regex(r"(?:\|\||;)\s*(?:true|:|exit 0)\s*$")
_COMMENT = regex(r"^[ \t]*(?:#|//|\*).*", re.M)
_GOES_AHEAD = "so the call goes ahead."
_FORM = 'Exit with 2, or print {"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "deny"}}.'


def check(subject: Subject) -> Problems:
    for hook in subject.wiring.hooks:
        if hook.event == "PreToolUse":
            codes = [code._replace(text=_uncommented(code.text)) for code in code_of(subject, hook)]
            whole = "\n".join(code.text for code in codes)
            yield from _unheard(hook, codes[0].text, whole)
            if not _MAY_EXIT_2.search(whole) and not _BLOCKS.search(whole):
                yield from (problem for code in codes for problem in _misspoken(code, whole))


def _uncommented(text: str) -> str:
    return _COMMENT.sub(lambda comment: " " * len(comment[0]), text)


def _unheard(hook: Hook, command: str, whole: str) -> Problems:
    exits, prints = _EXITS_2.search(whole), _DENIES.search(whole) or _BLOCKS.search(whole)
    if hook.handler["async"].value is True and (exits or prints):
        yield about(hook.handler["async"], f"Nothing waits for an `async` hook, {_GOES_AHEAD}", "Remove `async`.")
    elif exits and not prints and _HIDES_STATUS.search(command) and not _MAY_EXIT_2.search(command):
        message = f"The end of this command hides its script's exit code 2, {_GOES_AHEAD}"
        yield about(hook.handler["command"], message, "Let the script's exit code stand.")


def _misspoken(code: HookCode, whole: str) -> Problems:
    denies = _DENIES.search(code.text)
    # Outside a shell script, an imported function may add the wrapper.
    if denies and "hookEventName" not in whole and (code.is_shell or "hookSpecificOutput" in code.text):
        span, cause = denies.span(), "This refusal lacks `hookEventName` and is thrown away"
    elif _DENIES.search(whole):
        return
    elif wrong := _WRONG_WORD.search(code.text):
        span, cause = wrong.span(), "Claude Code doesn't know this form of refusal"
    elif "permissionDecision" not in whole and (exits := _EXITS_1.search(code.text)):
        span, cause = exits.span(1), "Exit code 1 doesn't block"
    else:
        return
    yield problem_at(code.document, code.span(*span), f"{cause}, {_GOES_AHEAD}", _FORM)
