"""The result of a survey. These fields are the JSON that `survey` prints. Every quotation in it is masked."""

from typing import Literal

from msgspec import Struct

from harness.errors import ExitCode
from harness.survey.conversation import Doubt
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
MEASURES = ("turns", "tokens", "seconds")

Source = Literal["toolkit", "plugin", "home", "other"]
TroubleKind = Literal[
    "violation", "broken-command", "failing-command", "missing-skill", "missing-agent", "missing-file", "stopped",
    "refused", "costlier",
]  # fmt: skip


class Trouble(Struct, frozen=True):
    """One thing that went wrong. A broken command couldn't run as written, and a failing one ran and never passed."""

    kind: TroubleKind
    subject: str
    """The program, tool, name, path, contract or measure."""
    call: str = ""
    detail: str = ""
    """One line of the error, or what the user said next."""
    quote: str = ""
    """The line of the skill's text that has the command or the name."""
    line: int | None = None
    """Its number, if today's file has it."""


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
    doubt: Doubt | None = None
    source: Source = "toolkit"
    file: str = ""
    """The skill's own, if that is known."""
    text_digest: str = ""
    troubles: tuple[Trouble, ...] = ()
    turns: int = 0
    tokens: int = 0
    seconds: int = 0
    answer: str | None = None

    @property
    def counts_against(self) -> bool:
        return self.verdict == "fail" and self.same_text is not False


class Cost(Struct, frozen=True):
    median: int
    """Of the runs since the skill's text last changed, if there are any."""
    before: int | None
    """The median of the earlier runs, if there are runs on both sides."""
    compared: int
    """The number of runs on the smaller side."""


class SurveyedSkill(Struct, frozen=True):
    skill: str
    skill_class: str | None
    runs: int
    failed: int
    of_older_text: int
    did: dict[str, int]
    """In how many runs it did each of DEEDS."""
    source: Source
    troubles: dict[TroubleKind, int]
    """In how many runs each kind came up."""
    costs: dict[str, Cost]
    """By each of MEASURES that the transcripts show."""
    answers: dict[str, int]


class Finding(Struct, frozen=True):
    """Troubles that one step would mend. The date, transcript and entry are those of the first example's run."""

    skill: str
    source: Source
    file: str
    runs: int
    times: int
    examples: tuple[Trouble, ...]
    of_older_text: bool
    date: str
    transcript: str
    entry: str
    case_file: str | None
    next: str | None
    """The command that makes a case of the run. Only the toolkit's skills have cases."""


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
    findings: tuple[Finding, ...] = ()
    """The weightiest first."""
    other_runs: tuple[SurveyedRun, ...] = ()
    other_skills: tuple[SurveyedSkill, ...] = ()
    """Those that ran and aren't the toolkit's. They are held to no class."""
    others_only_called: tuple[str, ...] = ()
    has_toolkit: bool = True

    @property
    def exit_code(self) -> ExitCode:
        if any(run.counts_against for run in self.runs):
            return ExitCode.BROKEN
        return ExitCode.OK if self.runs or (self.other_runs and not self.has_toolkit) else ExitCode.UNPROVEN
