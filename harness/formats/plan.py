"""What `record` is about to do."""

from collections.abc import Collection

from harness.console import one_line, plural, table
from harness.record.plan import Item, Plan

_PLAYERS = {"script": "a script", "runtime": "none needed"}


def render_plan(plan: Plan, untried: Collection[str] = ()) -> str:
    """`untried` are the cases whose tapes may still fit, but weren't played."""
    lines = [one_line(f"Skipping {case.id}: {why}.") for case, why in plan.protected]
    if not plan.cases:
        return "There is no case to record. Skills that harness.yaml exempts need --skill, or a case file."
    if not plan.items and not plan.refreshed:
        return "\n".join([*lines, "Nothing to record. --all records the cases that are up to date too."])
    rows = [(case_id, "free refresh", "its tape", 0) for case_id in plan.refreshed]
    rows += [(i.case.id, _why(i, untried), _PLAYERS.get(i.source, i.model), i.trials) for i in plan.items]
    lines.append(table(("Case", "Why", "Model", "Runs"), rows))
    if plan.refreshed:
        lines.append(f"{plural(len(plan.refreshed), 'case')} refreshed by a replay, at no cost.")
    for source, noun in (("script", "scripted run"), ("runtime", "hook case")):
        if free := sum(item.trials for item in plan.items if item.source == source):
            lines.append(f"{plural(free, noun)}, at no cost.")
    if plan.paid_runs:
        cost = f"at most ${plan.most_usd:.2f} (${plan.run_budget:.2f} a run, which a run's last request can overshoot)"
        lines.append(f"{plural(plan.paid_runs, 'run')}, {cost}.")
        if plan.most_usd < plan.run_budget:
            lines.append("That is too little for a run to start. Raise --budget, or lower `record.run_budget`.")
    return "\n".join(lines)


def _why(item: Item, untried: Collection[str]) -> str:
    if item.case.id in untried:
        return f"{item.why}, but free if its tape still fits"
    return f"{item.why}; keeps {plural(kept, 'trial')}" if (kept := item.standing.counting) else item.why
