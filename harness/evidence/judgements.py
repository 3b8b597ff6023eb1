"""A model's stored answers, in the judgements/ folder."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from harness import storage
from harness.digests import value_digest
from harness.errors import HarnessError
from harness.evidence.events import Answer, Event, Ran, Read, Stored
from harness.evidence.snapshot import Run
from harness.masking.masker import Masker
from harness.storage import Damaged, require_within
from harness.toolkit.casebook import Case

FOLDER = "judgements"
FORMAT = 1
NOT_ASSESSED = "NOT ASSESSED"
PREFIX = "promises."
TAPE = "tape"
"""The name under which the judge is shown the trial, and cites it."""

Mode = Literal["spec", "category", "triggers", "axes", "promises"]


class Citation(Stored, frozen=True):
    path: str
    line: int
    quote: str


class Ruling(Stored, frozen=True):
    """The answer to one question."""

    id: str
    verdict: str
    reason: str
    citation: Citation | None = None
    fix: str = ""
    vote: int = 1
    fault: bool = False
    """No usable answer came, so the next `judge` asks again."""


class Judgement(Stored, frozen=True):
    """The stored file."""

    format: int
    item: str
    mode: Mode
    date: str
    models: tuple[str, ...]
    inputs: dict[str, str]
    questions: dict[str, str]
    answers: tuple[Ruling, ...]
    checksum: str = ""


def question_id(text: str) -> str:
    """It comes from the words alone, so it survives a change to the other questions, and gives nothing away."""
    return value_digest(text)[:10]


def judgement_path(key: str, name: str) -> str:
    return f"{FOLDER}/{key}/{name}.json"


def read_judgement(root: Path, path: str, key: str, mode: Mode) -> Judgement | None:
    """Raises Damaged if there is a file, but it is no evidence."""
    judgement = storage.read(root / path, Judgement, newest=FORMAT, label=path)
    if judgement and (judgement != _sealed(judgement) or (judgement.item, judgement.mode) != (key, mode)):
        raise Damaged(f"{path} was edited, moved or badly merged")
    return judgement


def write_judgement(root: Path, path: str, judgement: Judgement) -> None:
    masker = Masker()
    judgement = replace(judgement, answers=tuple(map(masker.value, judgement.answers)))
    masker.warn(path)
    try:
        storage.write(require_within(root, path), _sealed(judgement))
    except OSError as error:
        raise HarnessError(f"couldn't write {path}: {error.strerror}. Earlier judgements are whole.") from error


def move_judgement(root: Path, source: str, path: str, judgement: Judgement) -> None:
    write_judgement(root, path, judgement)
    if source != path:
        remove_judgement(root, source)


def remove_judgement(root: Path, path: str) -> None:
    require_within(root, path).unlink(missing_ok=True)
    for folder in Path(path).parents[:-1]:
        with suppress(OSError):
            (root / folder).rmdir()


def _sealed(judgement: Judgement) -> Judgement:
    return replace(judgement, checksum=value_digest(replace(judgement, checksum=""), keep_order=True))


def opinion_path(case: Case, run: Run, digest: str | None = None) -> str:
    """It is named for the tape's digest, so another tape never finds it, and never replaces it."""
    return judgement_path(case.component.key, f"{PREFIX}{case.spec.name}.{digest or tape_digest(case, run)}")


def tape_digest(case: Case, run: Run) -> str:
    return value_digest(tape_text(case, run))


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
