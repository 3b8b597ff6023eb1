"""The result of a survey. These fields are the JSON that `survey` prints. Every quotation in it is masked."""

from typing import Literal

from msgspec import Struct

from harness.errors import ExitCode
from harness.survey.entries import Skipped
from harness.verify.results import Breach, UncheckedContract

DEEDS = {
    "write": "wrote files",
    "remove": "removed files",
    "commit": "committed",
    "push": "pushed",
    "branch": "changed a branch",
    "tag": "changed a tag",
    "command": "acted on the outside world",
    "spawn": "spawned agents",
    "try": "had a call refused",
}
"""What a run can be seen to do, whether or not it may."""


class SurveyedRun(Struct, frozen=True):
    skill: str
    transcript: str
    entry: str
    """The uuid of the entry that invoked it."""
    invoked_by: Literal["user", "model"]
    same_text: bool | None
    """Whether the skill read then as it does now. None where the transcript doesn't show that."""
    verdict: Literal["fail", "nothing-seen"]
    violations: tuple[Breach, ...]
    unchecked: tuple[UncheckedContract, ...]
    date: str
    project: str
    did: tuple[str, ...]
    """Keys of DEEDS."""
    calls: int
    loaded: bool = True
    """False if the model asked for the skill, didn't get it, and went on without."""
    steered: bool = False
    """The user typed while it worked, and may have asked for what it did."""

    @property
    def counts_against(self) -> bool:
        return self.verdict == "fail" and self.same_text is not False


class SurveyedSkill(Struct, frozen=True):
    skill: str
    skill_class: str | None
    runs: int
    failed: int
    of_older_text: int
    did: dict[str, int]
    """In how many runs it did each of DEEDS."""


class Survey(Struct, frozen=True):
    runs: tuple[SurveyedRun, ...]
    """The oldest first."""
    skills: tuple[SurveyedSkill, ...]
    """Those that ran."""
    never_ran: tuple[str, ...]
    places: tuple[str, ...]
    transcripts: int
    skipped: Skipped
    since: str | None = None
    only_called: tuple[str, ...] = ()
    """Those that ran only within the runs of others."""

    @property
    def exit_code(self) -> ExitCode:
        if any(run.counts_against for run in self.runs):
            return ExitCode.BROKEN
        return ExitCode.OK if self.runs else ExitCode.UNPROVEN
