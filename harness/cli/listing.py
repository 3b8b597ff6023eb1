"""Where a command stands in `--help`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum

Command = Callable[..., None]

FIRST_STEPS = (
    "harness survey  # judge the runs that you already have",
    "harness init  # set up the toolkit in this folder",
    "harness new case review  # give the skill `review` a case",
    "harness record  # run it, and write snapshots to commit",
    "harness assert  # hold them against its class, as CI does",
    "harness record --help  # a command's options and examples",
)


class Task(StrEnum):
    VERIFY = "Every day"
    START = "Set up"
    REVIEW = "Look closer"
    STRESS = "Test harder"
    GRADE = "Grade a toolkit"


@dataclass(frozen=True)
class CommandListing:
    task: Task
    rank: int
    examples: tuple[str, ...]
    command: Command

    @property
    def place(self) -> tuple[int, int]:
        return list(Task).index(self.task), self.rank


def listed(task: Task, rank: int, *examples: str) -> Callable[[Command], CommandListing]:
    """An example is a command line, which can end in two spaces and a `# comment`."""
    return lambda command: CommandListing(task, rank, examples, command)


def examples_text(examples: Sequence[str]) -> str:
    """One to a line, with the comments in a column."""
    parts = [example.partition("  # ") for example in examples]
    width = max((len(command) for command, _, comment in parts if comment), default=0)
    lines = (f"{command:{width}}  [dim]# {comment}[/]" if comment else command for command, _, comment in parts)
    return "\n  ".join(["[bold]Examples[/]", *lines])
