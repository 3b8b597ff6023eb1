"""The prompt of a case with `triggers` made the model load the skill where it must not, or didn't where it must."""

from harness.evidence.events import Loaded, of_kind
from harness.evidence.snapshot import Run
from harness.spec.patterns import same_agent
from harness.toolkit.casebook import Case
from harness.verify.contracts.base import Contract, Findings, Violation
from harness.verify.policy import Policy


def check(run: Run, policy: Policy) -> Findings:
    case = policy.case
    if case is None or case.spec.triggers in (None, was_loaded(run, case)):
        return
    loads = [event for event in of_kind(run.tape.events, Loaded) if event.happened]
    if not case.spec.triggers:
        own = next((event for event in loads if same_agent(event.name, policy.subject)), None)
        yield Violation("was loaded, though the case says `triggers: false`", event=own)
    elif not run.outcome.problems:
        rivals = ", ".join(dict.fromkeys(event.name for event in loads))
        why = f". The model loaded {rivals} instead" if rivals else ""
        yield Violation(f"was never loaded{why if run.outcome.listed else f', as {unlisted(case)}'}")


def was_loaded(run: Run, case: Case) -> bool:
    return case.component.key in run.outcome.loaded


def unlisted(case: Case) -> str:
    why = "" if case.component.model_invocable else " (it sets `disable-model-invocation`)"
    return f"Claude Code didn't list it for the model{why}"


CONTRACT = Contract(
    "trigger",
    "to be loaded for the right prompts, and no others",
    (),
    check,
    needs=(),
    binds=lambda case: case.spec.triggers is not None,
)
