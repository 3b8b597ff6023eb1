"""What `record` is about to do."""

from harness.console.table import table
from harness.console.text import one_line, plural
from harness.verify.planning.plan import Plan, Request


def render_plan(plan: Plan, request: Request) -> str:
    lines = [one_line(f"Skipping {case.id}: {why} (--forget overrules this).") for case, why in plan.protected]
    if not plan.cases:
        return "There is no case to record. Skills that harness.yaml exempts need --skill, or a case file."
    if not plan.items:
        return "\n".join([*lines, "Nothing to record. --all records the cases that are up to date too."])
    rows = ((i.case.id, i.why, "a script" if request.scripted else i.model, i.trials) for i in plan.items)
    lines.append(table(("Case", "Why", "Model", "Runs"), rows))
    if request.scripted:
        lines.append(f"{plural(plan.runs, 'scripted run')}, at no cost.")
    else:
        cost = f"at most ${plan.most_usd:.2f} (${plan.run_budget:.2f} a run, which a run's last request can overshoot)"
        lines.append(f"{plural(plan.runs, 'run')}, {cost}.")
    return "\n".join(lines)
