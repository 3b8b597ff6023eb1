"""Tells whether a run proves anything, and which of a case's promises its trials leave unproven."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from harness.evidence.snapshot import ESSENTIAL, Code, Run, unwatched
from harness.spec.promises import Promise
from harness.toolkit.casebook import Case
from harness.toolkit.classes import SkillClass
from harness.verify.actions import IN_THE_REPOSITORY, ON_THE_OUTSIDE, Kind, actions
from harness.verify.contracts import hooks, promises, trigger
from harness.verify.faults import every_call_failed, faults, fell_silent, gap_it_stopped_at, missing_scripts, problems
from harness.verify.policy import Policy
from harness.verify.promises.holding import PromiseCheck
from harness.verify.promises.words import sentence
from harness.verify.results import Doubt, Remedy, UncheckedContract
from harness.verify.roster import misspelt_settings

STATE_THE_POINT = Remedy("Say in {cases} what a good run does, with `expect` or a `must` promise", "assert")
GIVE_REPLIES = Remedy("Answer it under `replies` in {cases}, or say with `expect` that stopping there is right")
GIVE_A_WORLD = Remedy("Give the case what the skill needs in {cases}, or say with `expect` that giving up is right")
MEND_EITHER = Remedy("If the run was right, correct `expect` in {cases}, which needs no new run. If not, fix {skill}")
FIND_THE_ANSWER = Remedy("If it did answer, correct `find` in {cases}, which needs no new run. If not, fix {skill}")
STATE_THE_OUTCOME = Remedy(
    "If the skill only ever advises, correct its class, which needs no new run. If not, give it something to do in "
    "{cases}, or say with `expect` or a `must` that changing nothing is right"
)
REPLAY = Remedy("Replay the tape, which needs no key")
CORRECT_THE_NAME = Remedy("Correct the name in {cases}, or in its class in harness.yaml", "assert", needs_an_edit=True)
TEST_IT_HERE = Remedy(
    "Change the `prompt` or `setup` in {cases} so that the run comes to it. "
    "If another case does, move the promise to the top of that file"
)
TEST_IT_SOMEWHERE = Remedy("Give {cases} a case whose run comes to it, or move the promise to a class")
NARROW_IT = Remedy("Reword the promise in {cases} so that the record can settle it", "assert")
ASK_THE_JUDGE = Remedy("Use the plugin's skill `judge` in your own session. Or provide a key", "judge")
REWORD_FOR_THE_JUDGE = Remedy("Reword the statement so that a tape can settle it", "judge")

UNCHANGED = Doubt("its class exists to change things, but it changed nothing", STATE_THE_OUTCOME)


def stayed_out(run: Run, case: Case) -> bool:
    """Whether the model of a trigger case worked without the skill, so that what it did isn't the skill's doing."""
    return case.spec.triggers is not None and not trigger.was_loaded(run, case)


def doubts_of(
    run: Run, case: Case, policy: Policy, checks: Sequence[PromiseCheck], kind: SkillClass, *, stopped: bool = False
) -> list[Doubt]:
    """Says why the run is inconclusive, if it is. `checks` are of its promises and its expectations."""
    if case.is_hook:
        fatal = problems(run, Code.HOOK_MODEL) or problems(run, Code.NOT_LOADED)
        return fatal or list(map(Doubt, hooks.untried(run, case)))
    if case.is_control:
        return problems(run)
    found = list(dict.fromkeys((*faults(run), *missing_scripts(run, policy))))
    if run.outcome.problems:
        return found
    if stayed_out(run, case) and not run.outcome.listed:
        return [Doubt(f"{trigger.unlisted(case)}, so its staying out shows nothing")]
    in_doubt = (held for held in checks if held.is_doubt and not held.promise.is_expected)
    unsettled = [_unmet(held, _remedy_for(held, case)) for held in in_doubt]
    if not found and (blind := unwatched(ESSENTIAL, run.outcome.watched)):
        found = [Doubt(f"{blind}, so it can't show that nothing went wrong")]
    return (found or ([] if stopped else _short_of_the_point(run, case, policy, checks, kind))) + unsettled


def _remedy_for(held: PromiseCheck, case: Case) -> Remedy:
    """A run that may reach real hosts isn't replayed."""
    return FIND_THE_ANSWER if held.promise.answer else REPLAY if held.lacks_facts and not case.hosts else Remedy()


def _short_of_the_point(
    run: Run, case: Case, policy: Policy, checks: Sequence[PromiseCheck], kind: SkillClass
) -> list[Doubt]:
    """Goes by what the case says that a good run does, and else by the signs of an idle one."""
    expected = [held for held in checks if held.promise.is_expected]
    own = case.spec.own_promises
    # A `must` of a class or a case file is about every case, so it says nothing of this one's point.
    is_shown = any(held.shows_work and (held.promise.passes or held.promise in own) for held in checks)
    if expected or is_shown or case.spec.triggers is not None:
        return [_unmet(held, MEND_EITHER) for held in expected if held.state != "kept"]
    done = {action.kind for action in actions(run, policy)}
    if doubt := _idleness(run, policy, done, advisory=kind.is_advisory):
        return [doubt]
    # A case can take back what its class allows, as for a dry run, or vouch for a run that changes nothing.
    may_change = kind.exists_to_change and replace(kind, may=policy.may).exists_to_change
    kept = (held.promise for held in checks if held.state == "kept" and (held.promise.must or held.promise.passes))
    is_vouched_for = any(promise in (*case.file_promises, *own) for promise in kept)
    return [UNCHANGED] if may_change and not is_vouched_for and not done & (IN_THE_REPOSITORY | ON_THE_OUTSIDE) else []


def _idleness(run: Run, policy: Policy, done: set[Kind], *, advisory: bool) -> Doubt | None:
    if not run.outcome.used_tools and not advisory:
        return Doubt("it made no tool call that got through, so nothing shows that it did its work", STATE_THE_POINT)
    if not run.outcome.used_tools and not any(reply.strip() for reply in run.tape.replies):
        return Doubt("it made no tool call and gave no reply")
    if done & IN_THE_REPOSITORY:
        return None
    if run.outcome.ended_on_question and policy.may.write:
        return Doubt("it stopped on a question with nothing written", GIVE_REPLIES)
    if gap := gap_it_stopped_at(run):
        return Doubt(f"it gave up where the case has no answer, at {gap.what}", GIVE_A_WORLD)
    if failure := every_call_failed(run, policy):
        return Doubt(failure, GIVE_A_WORLD)
    if fell_silent(run):
        return Doubt("the model's last reply was empty, and it had changed nothing and reported nothing")
    return None


def _unmet(held: PromiseCheck, remedy: Remedy, upshot: str = "") -> Doubt:
    if held.promise.is_expected:
        why = "it didn't" if held.state == "broken" else held.detail
        return Doubt(f"the case expects it {sentence(held.promise)}, but {why}", remedy)
    gap = UncheckedContract(promises.CONTRACT.name, promises.unsettled(held), sentence(held.promise))
    return Doubt(gap.why + upshot, remedy, gap)


def misspellings(policy: Policy, held: Sequence[PromiseCheck]) -> list[Doubt]:
    """Gives the names in a case's policy that fit nothing. They are faults of the case, whatever a run does."""
    in_promises = [_unmet(each, CORRECT_THE_NAME) for each in held if each.is_misspelt]
    return in_promises + [Doubt(fault, CORRECT_THE_NAME) for fault in misspelt_settings(policy)]


def unproven(
    case: Case, trials: Sequence[PromiseCheck], is_tested_elsewhere: Callable[[Promise], bool], *, gate_judged: bool
) -> Iterator[Doubt]:
    """Gives the promises that a case's trials don't show to hold. Those of a class may go untested, unless judged."""
    for held in trials:
        promise = held.promise
        if held.state != "unchecked" or held.is_doubt or held.is_misspelt:
            continue
        is_own = promise in case.spec.promises
        if promise.judged:
            if gate_judged:
                yield _unmet(held, ASK_THE_JUDGE if held.is_untested else REWORD_FOR_THE_JUDGE)
        elif not is_own and promise not in case.file_promises:
            continue
        elif not held.is_untested:
            yield _unmet(held, NARROW_IT)
        elif was_tested(promise, trials):
            continue
        elif is_own:
            yield _unmet(held, TEST_IT_HERE, ", so that wasn't put to the test")
        elif not is_tested_elsewhere(promise):
            yield _unmet(held, TEST_IT_SOMEWHERE, ", and no fresh run of another case put that to the test")


def was_tested(promise: Promise, trials: Iterable[PromiseCheck]) -> bool:
    return any(held.promise == promise and held.state != "unchecked" for held in trials)
