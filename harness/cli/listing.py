"""Where a command stands in `--help`."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

Command = Callable[..., None]


class Task(StrEnum):
    VERIFY = "Verify a toolkit"
    START = "Get started"
    REVIEW = "Review a change"
    STRESS = "Test harder"
    GRADE = "Grade a toolkit"


@dataclass(frozen=True)
class Listing:
    task: Task
    rank: int
    examples: tuple[str, ...]
    command: Command

    @property
    def place(self) -> tuple[int, int]:
        return list(Task).index(self.task), self.rank


def listed(task: Task, rank: int, *examples: str) -> Callable[[Command], Listing]:
    return lambda command: Listing(task, rank, examples, command)
