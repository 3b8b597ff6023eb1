"""What the promises of a case come to, over its trials."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from harness.evidence.judgements import TAPE, Ruling, opinion_path, question_id, read_judgement, tape_digest
from harness.evidence.snapshot import Run
from harness.evidence.store import Damaged
from harness.spec.promises import Promise, Promises
from harness.toolkit.casebook import Case
from harness.verify.contracts.base import Opinion
from harness.verify.promises.holding import PromiseCheck
from harness.verify.promises.words import sentence
from harness.verify.results import PromiseResult

_WORST_FIRST = ("broken", "unchecked", "kept")


def tally(trials: Iterable[PromiseCheck], control: Iterable[PromiseCheck] = ()) -> tuple[PromiseResult, ...]:
    """Each promise has its worst state. Without the toolkit it has its best, so that chance earns no credit."""
    without = {promise: outcomes[-1].state for promise, outcomes in _worst_first(control).items()}
    results = []
    for promise, outcomes in _worst_first(trials).items():
        worst, kept = outcomes[0], sum(held.state == "kept" for held in outcomes)
        facts = (worst.state, promise.why, worst.detail or None, kept, without.get(promise))
        results.append(PromiseResult(sentence(promise), *facts, is_judged=promise.judged is not None))
    return tuple(results)


def gets_to_the_point(promises: Iterable[PromiseCheck], own: Promises) -> bool:
    """A `must` of a class or a case file is about every case, so it says nothing of this one's point."""
    return any(held.shows_work and (held.promise.passes or held.promise in own) for held in promises)


def states_the_outcome(promises: Iterable[PromiseCheck], stated: Promises) -> bool:
    """Whether a `must` or a `passes` among `stated` vouches for the way in which the run ended."""
    kept = (held.promise for held in promises if held.state == "kept")
    return any((promise.must or promise.passes) and promise in stated for promise in kept)


def _worst_first(outcomes: Iterable[PromiseCheck]) -> dict[Promise, list[PromiseCheck]]:
    grouped: dict[Promise, list[PromiseCheck]] = {}
    for held in outcomes:
        grouped.setdefault(held.promise, []).append(held)
    return {key: sorted(group, key=lambda held: _WORST_FIRST.index(held.state)) for key, group in grouped.items()}


def stored_opinions(root: Path, case: Case, run: Run, statements: Sequence[str]) -> dict[str, Opinion]:
    try:
        judgement = read_judgement(root, opinion_path(case, run), case.component.key, "promises")
    except Damaged as damage:
        return dict.fromkeys(statements, Opinion(None, str(damage)))
    if judgement is None or judgement.inputs.get(TAPE) != tape_digest(case, run):
        return {}
    rulings = {ruling.id: ruling for ruling in judgement.answers if not ruling.fault}
    return {text: _opinion(ruling) for text in statements if (ruling := rulings.get(question_id(text)))}


def _opinion(ruling: Ruling) -> Opinion:
    if ruling.citation is None:
        return Opinion(None, f"the judge couldn't tell from the tape: {ruling.reason}")
    return Opinion(ruling.verdict == "PASS", f'{ruling.reason} The tape says: "{ruling.citation.quote}"')
