"""A hook's `timeout` seems to be in milliseconds.

It counts seconds, so a hook that hangs holds the session up for hours.

Before:

    "timeout": 5000

After:

    "timeout": 5
"""

from harness.lint.rule import Problems, Severity, Subject, about

SEVERITY = Severity.WARNING
GROUPED = True


def check(subject: Subject) -> Problems:
    for hook in subject.wiring.hooks:
        timeout = hook.handler["timeout"]
        if type(timeout.value) is int and timeout.value >= 1000 and timeout.value % 500 == 0 and timeout.value != 1500:
            message = f"`timeout` counts seconds, so this is {timeout.value // 60:,} minutes."
            yield about(timeout, message, f"Write {timeout.value // 1000}, if milliseconds were meant.")
