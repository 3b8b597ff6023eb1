"""The step that would move a case on from its verdict. Recording again helps only where the run itself went wrong."""

from typing import Literal, NamedTuple, Self

from harness.evidence.snapshot import Code, Gap, Recording, Run
from harness.toolkit.casebook import Case
from harness.verify.contracts import all_contracts, promises, trigger
from harness.verify.results import CaseGap, CaseResult


class Remedy(NamedTuple):
    advice: str | None
    """It can name {skill} and {cases}, the two files."""
    then: Literal["assert", "check", "judge", "record"] = "record"
    needs_an_edit: bool = False
    """Another run of the same files would end alike."""


STATE_THE_POINT = Remedy("Say in {cases} what a good run does, with `expect` or a `must` promise", "assert")
GIVE_REPLIES = Remedy("Answer it under `replies` in {cases}, or say with `expect` that stopping there is right")
GIVE_A_WORLD = Remedy("Give the case what the skill needs in {cases}, or say with `expect` that giving up is right")
MEND_EITHER = Remedy("Mend {skill} or, if the run was a good one, the `expect` in {cases}")
MEND_THE_HOOK = Remedy("Mend the hook, or give it what it lacks under `stubs` in {cases}")
STATE_THE_OUTCOME = Remedy(
    "Give the skill something to do in {cases}, or say with `expect` or a `must` that changing nothing is right"
)
LET_IT_FINISH = Remedy("Raise the agent's `maxTurns`, give it less to do, or have {skill} wait for it")
MEND_THE_PATH = Remedy(
    "Mend the script's path in {skill}, as by starting it with `${{CLAUDE_SKILL_DIR}}/`. "
    "If the path is right and the model strayed, add `--all` to this command",
    needs_an_edit=True,
)
CORRECT_THE_NAME = Remedy("Correct the name in {cases}, or in its class in harness.yaml", "assert", needs_an_edit=True)
TEST_IT_HERE = Remedy(
    "Change the `prompt` or `setup` in {cases} so that the run comes to it. "
    "If another case does, move the promise to the top of that file"
)
TEST_IT_SOMEWHERE = Remedy("Give {cases} a case whose run comes to it, or move the promise to a class")
NARROW_IT = Remedy("Reword the promise in {cases} so that the record can settle it", "assert")
ASK_THE_JUDGE = Remedy("Provide a key for the judge", "judge")
REWORD_FOR_THE_JUDGE = Remedy("Reword the statement so that a tape can settle it", "judge")
_BY_CODE = {
    Code.BUDGET: Remedy("Raise `record.run_budget` in harness.yaml"),
    Code.TIMEOUT: Remedy("Raise `timeout` in {cases}, or give the skill less to do"),
    Code.TURNS: Remedy("Raise `max_turns` in {cases}, or give the skill less to do"),
    Code.NOT_LOADED: Remedy("See that the `prompt` in {cases} starts the skill, and that the toolkit loads", "check"),
    Code.SHELL_LINE: Remedy("Mend the `!` line in {skill}, or give it what it needs in {cases}"),
    Code.TOO_MUCH: Remedy("Give the skill less to do in {cases}"),
    Code.DISK_FULL: Remedy("Make room in the temporary folder"),
}


class Doubt(str):
    """Words on why a run is inconclusive, which carry their remedy."""

    remedy: Remedy

    def __new__(cls, words: str, remedy: Remedy) -> Self:
        doubt = super().__new__(cls, words)
        doubt.remedy = remedy
        return doubt


def after_doubt(case: Case, run: Run, doubt: str) -> Remedy:
    by_code = (remedy for code, remedy in _BY_CODE.items() if run.outcome.problem(code) == doubt)
    remedy = doubt.remedy if isinstance(doubt, Doubt) else next(by_code, Remedy(None))
    advice = remedy.advice and remedy.advice.format(skill=case.component.path, cases=_case_file(case))
    return remedy._replace(advice=advice)


def after_failure(case: Case, result: CaseResult) -> str:
    broken, path = {breach.contract for breach in result.violations}, case.component.path
    if case.is_hook:
        return f"Fix the hooks or rules of {path}"
    if trigger.CONTRACT.name in broken:
        return f"Reword the `description` in {path}, by which the model chooses"
    if broken == {promises.CONTRACT.name}:
        return f"Fix {path} (or, if this is meant, change the promise)"
    if not any(contract.keys for contract in all_contracts() if contract.name in broken):
        return f"Fix {path}"
    return f"Fix {path} (or, if this is meant, allow it under `may` in {_case_file(case)})"


def _case_file(case: Case) -> str:
    return case.path or f"cases/{case.component.key}.yaml"


def gaps_of(recording: Recording) -> tuple[CaseGap, ...]:
    return tuple(dict.fromkeys(CaseGap(gap.key, gap.what, gap.yaml) for run in recording.runs for gap in run.tape.gaps))


def unused_replies(recording: Recording) -> tuple[str, ...]:
    """A reply that one trial needed has its use."""
    first, *others = (run.tape.unused_replies for run in recording.runs)
    return tuple(reply for reply in first if all(reply in unused for unused in others))


def gap_it_stopped_at(run: Run) -> Gap | None:
    """A run whose last call failed for want of an answer turned back there, so the rest of the skill went untried."""
    if not run.tape.gaps or not run.tape.calls or (last := run.tape.calls[-1]).outcome != "failed":
        return None
    return next((gap for gap in run.tape.gaps if gap.call == last.id), None)
