"""A trial as the judge of its `judged` promises reads it, and where that judgement is kept."""

from collections.abc import Iterator

from harness.evidence.events import Answer, Event, Ran, Read
from harness.evidence.judgements import digest, judgement_path
from harness.evidence.snapshot import Run
from harness.toolkit.casebook import Case

PREFIX = "promises."
TAPE = "tape"
"""The name under which the judge is shown the trial, and cites it."""


def opinion_path(case: Case, run: Run) -> str:
    """It is named for the tape, so another tape never finds it, and never replaces it."""
    return judgement_path(case.component.key, f"{PREFIX}{case.spec.name}.{tape_digest(case, run)}")


def tape_digest(case: Case, run: Run) -> str:
    return digest(tape_text(case, run))


def tape_text(case: Case, run: Run) -> str:
    """Changing this layout makes the stored judgements of promises stale."""
    lines = list(_entry("prompt, by the user", case.spec.prompt or f"/{case.component.name}"))
    # Each call shows its command and result. The programs and reads below it can run to thousands.
    for event in (event for event in run.tape.events if not isinstance(event, Ran | Read)):
        lines += _entry(_heading(event), event.reply if isinstance(event, Answer) else event.text)
    for path, diff in run.tape.diffs.items():
        lines += _entry(f"diff {path}, at the end of the run", diff)
    if run.outcome.ended_on_question:
        lines += _entry("the run ended on a question that nobody answered", "")
    return "\n".join(lines).encode(errors="replace").decode()


def _heading(event: Event) -> str:
    marks = (event.outcome if not event.happened else "", "cut short" if event.cut else "")
    by = "the user" if isinstance(event, Answer) else event.by
    return ", ".join(filter(None, (f"{event.call} {event.kind} {event.name}".strip(), by and f"by {by}", *marks)))


def _entry(heading: str, text: str) -> Iterator[str]:
    """Only our headings start at the margin, so no text of the run can pose as one."""
    yield f"[{' '.join(heading.split())}]"
    yield from (f"  {line}" for line in text.splitlines())
