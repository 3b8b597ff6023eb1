"""The table that sets a case's models side by side, with its control."""

from collections.abc import Iterator

from harness.changes.difference import is_beyond_chance
from harness.console import plural, shortened, table
from harness.verify.results import CaseResult, ModelResult

_MAX_PROMISE = 70
_ENOUGH = 4
"""With fewer trials of each, not even all against none is beyond chance."""


def rows(case: CaseResult) -> list[list[str]]:
    """The heading first. There are none unless there is something to compare."""
    if len(case.models) < 2:
        return []

    def of_all(count: int, model: ModelResult) -> str:
        return f"{count} of {model.trials.total}"

    models = case.models
    found = [
        ["Model", *(f"{m.model}, control" if m.is_control else m.model for m in models)],
        ["Verdict", *("-" if m.is_control else _verdict(m) for m in models)],
        ["Trials that passed", *("-" if m.is_control else of_all(_passed(m), m) for m in models)],
        *(
            [f"Kept: {shortened(p.promise, _MAX_PROMISE)}", *(of_all(m.kept_in.get(p.promise, 0), m) for m in models)]
            for p in case.promises
        ),
        ["Tokens of a trial", *("-" if m.tokens is None else f"{m.tokens:,}" for m in models)],
        ["Cost of a trial", *("-" if m.cost_usd is None else f"${m.cost_usd:.3f}" for m in models)],
    ]
    return [row for row in found if set(row[1:]) != {"-"}]


def lines(case: CaseResult) -> list[str]:
    found = rows(case)
    return [*table(found[0], found[1:]).splitlines(), *conclusions(case)] if found else []


def conclusions(case: CaseResult) -> Iterator[str]:
    """Each further model against the first by the trials that passed, and each control by its promises."""
    models = {model.model: model for model in case.models if not model.is_control}
    first = next(iter(models.values()), None)
    for other in case.models:
        if other.is_control and (own := models.get(other.model)) and case.promises:
            counts = [(own.kept_in.get(p.promise, 0), other.kept_in.get(p.promise, 0)) for p in case.promises]
            yield _conclusion(own, other, counts, f"{own.model} and its control")
        elif first and not other.is_control and other is not first:
            yield _conclusion(first, other, [(_passed(first), _passed(other))], f"{first.model} and {other.model}")
    if len(models) > 1 and (extra := [name for name, m in models.items() if not m.is_named and _verdict(m) != "pass"]):
        yield f"The settings don't name {' or '.join(extra)}. `harness record --forget` records anew with theirs alone."


def _conclusion(one: ModelResult, other: ModelResult, counts: list[tuple[int, int]], both: str) -> str:
    if any(is_beyond_chance(own, one.trials.total, others, other.trials.total) for own, others in counts):
        return f"The difference between {both} is more than chance would give."
    fewest = min(one.trials.total, other.trials.total)
    if fewest >= _ENOUGH and all(own * other.trials.total == others * one.trials.total for own, others in counts):
        return f"No difference between {both} showed in {plural(fewest, 'trial')} each. A rare one still could."
    return f"The trials are too few to tell {both} apart. `harness record --trials N` adds some."


def _passed(model: ModelResult) -> int:
    return model.trials.total - model.trials.violating - model.trials.inconclusive


def _verdict(model: ModelResult) -> str:
    return "fail" if model.trials.violating else "pass" if model.is_proven else "inconclusive"
