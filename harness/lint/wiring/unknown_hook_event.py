"""Hooks are declared for an event that Claude Code isn't known to have, so they never run.

Names match exactly. It is a warning, as a newer release may have the event.

Before:

    {"hooks": {"preToolUse": […]}}

After:

    {"hooks": {"PreToolUse": […]}}
"""

from harness.lint.rule import Problems, Severity, Subject, about, problem_at
from harness.toolkit.claude_code import HOOK_EVENTS
from harness.toolkit.spelling import Names

SEVERITY = Severity.WARNING

# Where these stand as events, the indentation has slipped, and `invalid-hook` says so.
_OF_A_HOOK = ("hooks", "command", "statusMessage", "timeout")
_EVENTS = Names(HOOK_EVENTS)


def check(subject: Subject) -> Problems:
    for table, _ in subject.wiring.hook_tables:
        if (stray := table["event"]).text in HOOK_EVENTS:
            message = "An event is a key of `hooks`, and no value, so this hook never runs."
            yield about(stray, message, f'Write {{"{stray.text}": [{{"hooks": […]}}]}}.')
            continue
        for event in table.members():
            is_remark = not event.name[:1].isalpha() or "comment" in event.name or event.name == "description"
            if event.name not in HOOK_EVENTS and event.value and not is_remark and event.name not in _OF_A_HOOK:
                close = _EVENTS.nearest(event.name.replace("_", "").replace("-", ""))
                remedy = (
                    f"Did you mean `{close}`?" if close else "Use an event such as PreToolUse, PostToolUse or Stop."
                )
                message = f"`{event.name}` is not a known event, so these hooks never run."
                yield problem_at(event.document, event.key_span, message, remedy, cause=event.document.path)
