"""Holds the results of assessing a toolkit. The fields of its structs are the JSON that `assert` prints."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct

from harness.errors import ExitCode
from harness.evidence.snapshot import Source

Verdict = Literal["missing", "stale", "fail", "inconclusive", "pass"]
VERDICTS: tuple[Verdict, ...] = ("pass", "fail", "inconclusive", "stale", "missing")
WORST_FIRST = ("fail", "stale", "inconclusive", "missing", "pass")
PromiseState = Literal["kept", "broken", "unchecked"]


class Remedy(NamedTuple):
    """What to do about a doubt."""

    advice: str | None = None
    """It can name {skill} and {cases}, the two files."""
    then: Literal["assert", "check", "judge", "record", "try"] = "record"
    needs_an_edit: bool = False
    """Another run of the same files would end alike."""


class UncheckedContract(Struct, frozen=True, omit_defaults=True):
    contract: str
    why: str
    promise: str = ""
    """Given when the user wrote the promise. Completes "It promises ..."."""
    in_reason: bool = False
    """It is among the reasons why its case is inconclusive."""
    is_moot: bool = False
    """The skill's texts give no occasion for it, as with a cap where there is no loop. Only JSON shows it."""


class Doubt(NamedTuple):
    """One reason why a run is inconclusive."""

    message: str
    remedy: Remedy = Remedy()
    unchecked: UncheckedContract | None = None
    """The promise that it is about."""


def messages(doubts: Iterable[Doubt]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(doubt.message for doubt in doubts))


class Breach(Struct, frozen=True):
    """A violation, traced as far as the transcript allows."""

    contract: str
    message: str
    promise: str
    by: str | None = None
    trial: int = 1
    call: str | None = None
    """The id of the tool call on the tape."""
    tool: str | None = None
    target: str | None = None
    why: str | None = None
    """The reason that its author gave for the promise."""
    model: str | None = None
    stored_promise: str | None = None
    is_side_effect: bool = False

    @property
    def promise_id(self) -> str:
        """What tells its promise from others, in every release. An older defect has that as its `promise`."""
        return self.stored_promise or self.promise

    @property
    def label(self) -> str:
        """What stands before "it promises"."""
        return "broken" if self.contract == "promises" else self.contract

    @property
    def names_its_call(self) -> bool:
        return f"(call {self.call}" in self.message


def without_side_effects(violations: Sequence[Breach]) -> Sequence[Breach]:
    """Gives the violations to show a reader, so that one act is reported once."""
    return [breach for breach in violations if not breach.is_side_effect] or violations


class CaseGap(Struct, frozen=True):
    """Something that a run asked of its world, and that the case has no answer for."""

    key: str
    """The key of a case that would close it."""
    what: str
    yaml: str
    """To paste into the case. It is empty if nothing would close the gap."""


class LostText(Struct, frozen=True):
    """Text that a hook meant for the model, and that never arrived."""

    event: str
    text: str


class PromiseResult(Struct, frozen=True):
    """How one of a case's promises fared, over all its trials."""

    promise: str
    """Completes "It promises ..."."""
    state: PromiseState
    why: str | None = None
    detail: str | None = None
    """How it was broken, or why it is unchecked."""
    kept_in: int = 0
    """The number of trials that kept it."""
    control: PromiseState | None = None
    """Its state in the run without the toolkit, if the case has one."""
    is_judged: bool = False
    """Its state is a model's opinion."""


class Trials(Struct, frozen=True):
    total: int = 0
    violating: int = 0
    inconclusive: int = 0
    upper_bound: float | None = None
    """When no trial violated, the violation rate that they rule out with 95% confidence."""
    attended: int = 0


class ModelResult(Struct, frozen=True):
    """How one model's trials of a case fared."""

    model: str
    trials: Trials
    kept_in: dict[str, int]
    """For each promise, the number of trials that kept it."""
    tokens: int | None
    cost_usd: float | None
    """Like the tokens, the mean of a trial."""
    is_control: bool = False
    is_named: bool = True
    """False if the settings name only other models."""
    is_proven: bool = True
    """Whether the case would pass on its trials alone."""


class CaseResult(Struct, frozen=True):
    skill: str
    case: str
    verdict: Verdict
    source: Source | None = None
    reason: str | None = None
    violations: tuple[Breach, ...] = ()
    unchecked: tuple[UncheckedContract, ...] = ()
    skill_class: str | None = None
    path: str = ""
    """The skill's own file."""
    trials: Trials = Trials()
    loosened: tuple[str, ...] = ()
    """What the case allows beyond its class. Each follows "It may"."""
    blocked: tuple[str, ...] = ()
    question: str | None = None
    """The question on which the run ended, unanswered."""
    next: str | None = None
    """The command to run next."""
    next_without_key: str | None = None
    """Given where that needs a key, and a run in the maintainer's own Claude Code does as well."""
    advice: str | None = None
    """What to do before that."""
    gaps: tuple[CaseGap, ...] = ()
    unused_replies: tuple[str, ...] = ()
    """The case's replies that no trial used."""
    promises: tuple[PromiseResult, ...] = ()
    control: bool = False
    """Whether the case asks for a run without the toolkit."""
    triggered: int | None = None
    """In a case with `triggers`, the number of trials in which the skill was loaded."""
    ended_at_choice: bool = False
    """Whether such a case has a trial that was ended once the model had chosen."""
    models: tuple[ModelResult, ...] = ()
    carried: tuple[str, ...] = ()
    """The reasons for which its snapshot was carried over an edit, with no run."""
    answers: tuple[str | None, ...] = ()
    """In a case with `answer`, that of each trial, or None where it gave none."""
    prompts: int = 0
    """The most requests for permission that a user would have met in one trial."""
    allowed_tools: tuple[str, ...] = ()
    """The entries of `allowed-tools` that would prevent as many of those as can be."""
    lost_texts: tuple[LostText, ...] = ()

    @property
    def id(self) -> str:
        return f"{self.skill}/{self.case}"

    @property
    def left_unchecked(self) -> list[UncheckedContract]:
        return [gap for gap in self.unchecked if not gap.is_moot]


class Stray(Struct, frozen=True):
    """A snapshot or case file whose skill or case is gone."""

    path: str
    message: str
    next: str | None = None


class Assessment(Struct, frozen=True):
    cases: tuple[CaseResult, ...]
    strays: tuple[Stray, ...] = ()
    exempt: tuple[str, ...] = ()
    root: str = "."
    """The toolkit's root, to which the paths are relative."""
    may_be_empty: bool = False
    """It is no failure that no case was judged, as the caller knows that every skill is exempt."""

    @property
    def counts(self) -> Counter[Verdict]:
        return Counter(case.verdict for case in self.cases)

    @property
    def scripted(self) -> int:
        return sum(case.source == "script" for case in self.cases)

    @property
    def exit_code(self) -> ExitCode:
        if self.counts["fail"]:
            return ExitCode.BROKEN
        proven = (self.cases or self.may_be_empty) and not self.strays and self.counts["pass"] == len(self.cases)
        return ExitCode.OK if proven else ExitCode.UNPROVEN
