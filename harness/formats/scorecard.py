"""The scorecard as text and as JSON."""

from collections.abc import Iterator

from harness.console import as_json, one_line, plural, table
from harness.grade.scoring.history import HISTORY_FILE, Regression
from harness.grade.scoring.model import AXES, Axis, BacklogLine, ItemScore, Scorecard, Weakness, mean_of
from harness.grade.scoring.scorecard import Scored

_LEGEND = (
    "? can't be measured until it has cases   · not measured this time   — no total, as an axis is missing\n"
    "* a model's judgement, from reading alone"
)
_NAMED = 3


def render_json(scored: Scored, defects: object = ()) -> str:
    mean = mean_of(item.total for item in scored.scorecard.items)
    return as_json(
        scored.scorecard,
        mean_total=mean,
        baseline=scored.baseline,
        regressions=scored.regressions,
        new=scored.new,
        defects=defects,
    )


def render_text(scored: Scored, top: int, *, ci: bool) -> str:
    scorecard = scored.scorecard
    if ci:
        return _since(scored)
    if not scorecard.items:
        return "No skill or agent was found, so nothing was scored. Check the toolkit's root."
    kinds = ([item for item in scorecard.items if item.kind == kind] for kind in ("skill", "agent"))
    tables = [_table(items) for items in kinds if items]
    parts = [*tables, _LEGEND, _backlog(scorecard, top), _warnings(scorecard, top), scored.baseline and _since(scored)]
    return "\n\n".join(filter(None, parts))


def _table(items: list[ItemScore]) -> str:
    names, totals = list(items[0].axes), [item.total for item in items if item.total is not None]
    mean = f"mean {mean_of(totals)} of 100 over the {len(totals)} with a total" if totals else "none has a total"
    key = ", ".join(f"{name} {AXES[name].title} {AXES[name].weight}" for name in names)
    rows = (
        (
            item.item,
            *map(_cell, item.axes.values()),
            _total(item),
            item.weakest or "",
        )
        for item in items
    )
    header = (items[0].kind.title(), *names, "Total", "Weakest")
    notes = (
        one_line(f"{item.item} {name}: {axis.note}.")
        for item in items
        for name, axis in item.axes.items()
        if name in ("S1", "S3") and axis.note
    )
    return "\n".join([f"{plural(len(items), items[0].kind)}: {mean}. Weights: {key}.", table(header, rows), *notes])


def _total(item: ItemScore) -> str:
    total = f"{'—' if item.total is None else item.total} {item.standing or ''}".strip()
    return total if item.total_as_read is None else f"{total} ({item.total_as_read}* if behaviour is as read, not run)"


def _cell(axis: Axis) -> str:
    return axis.mark + ("*" if axis.source == "model" and axis.score is not None else "")


def _backlog(scorecard: Scorecard, top: int) -> str:
    if not scorecard.backlog:
        return "The backlog is empty."
    lines = [f"Backlog{_shown(top, len(scorecard.backlog))}"]
    for number, task in enumerate(scorecard.backlog[:top], 1):
        lines += (f"{number}. {_heading(task)}", *_found(task.evidence))
    return "\n".join(map(one_line, lines))


def _heading(task: BacklogLine) -> str:
    more = len(task.items) - _NAMED
    names = ", ".join(task.items[:_NAMED]) + (f" and {more} more" if more > 0 else "")
    by = " (a model's judgement)" if task.source == "model" else ""
    stake = "not measured" if task.evidence.unmeasured else f"{task.points:g} points to gain"
    axes = ", ".join(f"{name} {AXES[name].title}" for name in task.axes)
    return f"{names}: {axes}{by}: {stake}"


def _warnings(scorecard: Scorecard, top: int) -> str:
    if not scorecard.warnings:
        return ""
    lines = (one_line(f"warning: {w.path}:{w.line}: {w.problem}. {w.fix}") for w in scorecard.warnings[:top])
    return "\n".join([f"Prose lint, which moves no score{_shown(top, len(scorecard.warnings))}", *lines])


def _shown(top: int, count: int) -> str:
    return f" ({top} of {count}; --top shows more):" if count > top else ":"


def _found(evidence: Weakness) -> tuple[str, str]:
    return f"   {evidence.path}:{evidence.line}: {evidence.problem}", f"   Fix: {evidence.fix}"


def _since(scored: Scored) -> str:
    if not scored.baseline:
        lack = f"There are no earlier scores under the `{scored.scorecard.preset}` preset to hold these to"
        return f"{lack}. Run `harness score`, and commit {HISTORY_FILE}."
    items = {item.item: item for item in scored.scorecard.items}
    lines = [line for found in scored.regressions for line in _regression(found, items.get(found.item))]
    count = plural(len(scored.regressions), "mechanical regression")
    lines.append(f"{count} in {plural(len(items) - len(scored.new), 'item')} since {scored.baseline[:10]}.")
    if scored.new:
        lines.append(f"New since then, and not compared until the history has them: {', '.join(scored.new)}.")
    return "\n".join(map(one_line, lines))


def _regression(found: Regression, item: ItemScore | None) -> Iterator[str]:
    if item is None or found.axis is None:
        yield f"{found.item} is gone. If that is meant, run `harness score` and commit the history."
        return
    axis = item.axes[found.axis]
    yield f"{found.item}: {found.axis} {AXES[found.axis].title} fell from {found.was} to {axis.mark}"
    for evidence in axis.evidence:
        yield from _found(evidence)
