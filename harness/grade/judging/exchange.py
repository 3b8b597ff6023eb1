"""Writes the judge's open questions to files, and takes in the answers that a session leaves beside them."""

import json
from collections.abc import Iterator
from pathlib import Path

from harness.digests import value_digest
from harness.errors import HarnessError
from harness.grade.judging.answers import Answers, Judged
from harness.grade.judging.model import Rejection, prompt_for, verify
from harness.grade.judging.plan import Ask, JudgePlan, PlannedItem
from harness.storage import read_text, write_atomically


def write_questions(plan: JudgePlan, folder: Path) -> Iterator[tuple[Path, str]]:
    """Gives each file with its item's label."""
    if any(path.exists() and not path.is_dir() for path in (folder, *folder.parents)):
        raise HarnessError(f"--questions takes a folder, but a file is in the way of {folder}. Give another path.")
    if plan.items and not folder.exists():
        write_atomically(folder / ".gitignore", b"*\n")
    for item in plan.items:
        for (vote, questions), answers in _sheets(item, folder):
            checked = verify(_read(answers), item.assignment, questions, vote) if answers.exists() else {}
            rejected: dict[str, str] = {id_: flaw for id_, flaw in checked.items() if isinstance(flaw, Rejection)}
            prompt = prompt_for(item.assignment, questions, vote, rejected)
            document = json.loads(prompt.data)
            for exhibit in document["exhibits"]:  # a file is read by lines, and a long one is cut
                exhibit["text"] = exhibit["text"].split("\n")
            instructions = prompt.system.splitlines()
            sheet = {"instructions": instructions, "answer_in": answers.name, "schema": prompt.schema}
            path = answers.with_name(answers.name.replace(".answers.", ".questions."))
            write_atomically(path, json.dumps(sheet | {"document": document}, indent=1, ensure_ascii=False).encode())
            yield path, item.label


def take_answers(plan: JudgePlan, folder: Path, by: str) -> Judged:
    """A file is removed once all its answers are stored, so that it never answers a later `--all`."""
    if not folder.is_dir():
        raise HarnessError(f"there is no folder {folder}. Write the questions first, with --questions.")
    judged = Judged()
    for item in plan.items:
        collected, taken = Answers(item), []
        for (vote, questions), answers in _sheets(item, folder):
            flaws = dict.fromkeys((q.id for q in questions), "there is no file of answers for today's questions")
            if answers.exists():
                flaws = collected.take(_read(answers), vote, questions)
            collected.faults |= {(id_, vote): f"{flaw} ({answers.name})" for id_, flaw in flaws.items()}
            taken += [] if flaws else [answers]
        collected.models.update([f"{by} (in a session)"] if collected.answers else [])
        collected.conclude(plan.root, judged)
        for answers in taken:
            answers.unlink()
            answers.with_name(answers.name.replace(".answers.", ".questions.")).unlink(missing_ok=True)
    return judged


def _sheets(item: PlannedItem, folder: Path) -> Iterator[tuple[Ask, Path]]:
    """One for each vote. Its name comes from all that the judge sees, so answers about other text never fit."""
    for vote in dict.fromkeys(ask.vote for ask in item.asks):
        questions = [question for ask in item.asks if ask.vote == vote for question in ask.questions]
        name = value_digest([item.assignment.path, item.assignment.inputs, vote])
        yield Ask(vote, questions), folder / f"{name}.answers.json"


def _read(path: Path) -> str:
    try:
        return read_text(path, "replace")
    except OSError as error:
        raise HarnessError(f"{path} can't be read: {error.strerror}.") from error
