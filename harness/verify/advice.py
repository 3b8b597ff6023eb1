"""The step that would move a case on from its verdict. Recording again helps only where the run itself went wrong."""

from typing import Literal, NamedTuple, Self

from harness.evidence.problems import Code
from harness.evidence.snapshot import Run
from harness.toolkit.casebook import Case
from harness.verify.contracts import all_contracts, promises, trigger
from harness.verify.results import CaseResult


class Remedy(NamedTuple):
    advice: str | None
    """It can name {skill} and {cases}, the two files."""
    then: Literal["assert", "check", "record"] = "record"


STATE_THE_POINT = Remedy("Say in {cases} what a good run does, with `expect` or a `must` promise", "assert")
GIVE_REPLIES = Remedy("Answer it under `replies` in {cases}, or say with `expect` that stopping there is right")
GIVE_A_WORLD = Remedy("Give the case what the skill needs in {cases}, or say with `expect` that giving up is right")
MEND_EITHER = Remedy("Mend {skill} or, if the run was a good one, the `expect` in {cases}")
MEND_THE_HOOK = Remedy("Mend the hook, or give it what it lacks under `stubs` in {cases}")
_BY_CODE = {
    Code.BUDGET: Remedy("Raise `record.run_budget` in harness.yaml, or `--budget`"),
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
    advice, then = doubt.remedy if isinstance(doubt, Doubt) else next(by_code, Remedy(None))
    return Remedy(advice and advice.format(skill=case.component.path, cases=_case_file(case)), then)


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
