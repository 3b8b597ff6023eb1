"""The plan and the judgements, as text and as JSON."""

import math
from collections import Counter
from collections.abc import Iterator

from harness.console import as_json, one_line, plural, table
from harness.grade.judging.plan import JudgePlan
from harness.grade.judging.results import JudgedLine, JudgeResult
from harness.grade.triggers import Activation
from harness.model import known_price

_OF_TEXT = (
    "These are a model's judgements, from reading alone. Nothing was run, and they decide neither check nor assert."
)
_OF_TAPES = (
    "These are a model's judgements. `assert` shows those of trials, and fails on one unless `gate_judged` is false."
)


def plan_text(plan: JudgePlan) -> str:
    skipped = sum(result.state == "unassessable" for result in plan.results)
    lines = [f"{skipped} of {len(plan.results)} can't be judged. The report gives each cause."] if skipped else []
    if not plan.results:
        return "Nothing to judge. Check the toolkit's root."
    if not plan.items:
        return "\n".join([*lines, "Nothing to judge. --all asks again about what is up to date."])
    rows = ((item.label, item.why, plan.model, len(item.assignment.questions), len(item.asks)) for item in plan.items)
    rates = f"${plan.ceiling.input:g} and ${plan.ceiling.output:g} for a million tokens in and out"
    dearer, price = "If the model costs more", known_price(plan.model)
    if price and (price.input > plan.ceiling.input or price.output > plan.ceiling.output):
        dearer = f"As {plan.model} costs ${price.input:g} and ${price.output:g}"
    least = math.ceil(plan.dearest_usd * 100) / 100
    return "\n".join(
        [
            *lines,
            table(("Item", "Why", "Model", "Questions", "Requests"), rows),
            f"{plural(plan.requests, 'request')}, at most ${plan.most_usd:.2f}, even if each must be asked again.",
            f"That and --budget rest on an assumed price: {rates}.",
            f"{dearer}, the bill can exceed both. Set its price as `grade.ceiling` in harness.yaml.",
            *([f"The budget is too small for some requests, which need ${least:.2f}."] if plan.is_over_budget else []),
        ]
    )


def json(results: list[JudgeResult]) -> str:
    summary = Counter(result.verdict for result in results)
    return as_json({"judgements": results, "summary": summary})


def text(results: list[JudgeResult]) -> str:
    """For one item, every line. For several, those that didn't pass."""
    if not results:
        return "No skill or agent was found, so nothing was judged."
    lines = [line for result in results for line in _result(result, every_line=len(results) == 1)]
    counts = ", ".join(f"{count} {verdict}" for verdict, count in Counter(r.verdict for r in results).most_common())
    answered = sum(result.source is not None for result in results)
    label = _OF_TAPES if any(result.case for result in results) else _OF_TEXT
    return "\n".join([*map(one_line, lines), "", f"{answered} of {len(results)} judged: {counts}.", label])


def _result(result: JudgeResult, *, every_line: bool) -> Iterator[str]:
    by = f" (by {', '.join(result.models)}, {result.date})" if result.models else ""
    yield f"{result.label}: {result.verdict}{by}" + (f": {result.reason}" if result.reason else "")
    if result.activation:
        yield f"  {_activation(result.activation)}"
    group = None
    for line in result.lines:
        if every_line or line.verdict != "PASS":
            if line.group != group and line.group in result.groups and len(result.groups) > 1:
                yield f"  {(group := line.group)}: {result.groups[line.group]}"
            yield from _line(line)


def _line(line: JudgedLine) -> Iterator[str]:
    is_axis = line.group == "Axes"
    yield f"    [{line.verdict}] " + (f"{line.id} {line.text.partition('.')[0]}" if is_axis else line.text)
    if line.verdict != "PASS":
        yield f"      {line.reason}"
    if line.citation:
        yield f'      {line.citation.path}:{line.citation.line}: "{line.citation.quote}"'
    if line.fix and line.verdict != "PASS":
        yield f"      Fix: {line.fix}"


def _activation(found: Activation) -> str:
    hits = f"{found.hits} of {found.cases}, with {found.ambiguous} ambiguous and {found.unjudged} unjudged"
    if found.precision is None:
        return f"Raw hits, which are no measure of precision or recall: {hits}."
    return f"Precision {found.precision:.2f} and recall {found.recall:.2f} on the cases from real use. Hits: {hits}."


FORMATS = {"text": text, "json": json}
