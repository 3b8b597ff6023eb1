"""The plan of `harness record`, and the results of `rerun` and `calibrate`."""

from collections import Counter
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

from harness.changes.loosenings import carried_words
from harness.console import as_json, one_line, plural, shortened, table
from harness.record.carry import Carrying
from harness.record.plan import Item, Plan

if TYPE_CHECKING:  # these need the `record` extra, and a plan doesn't
    from harness.record.calibrate import Attempt, Calibration
    from harness.record.replay import Replay, Rerun

_PLAYERS = {"script": "a script", "runtime": "none needed"}


def plan_text(plan: Plan, untried: Collection[str] = ()) -> str:
    """`untried` are the cases whose tapes may still fit, but weren't played."""
    lines = [one_line(f"Skipping {case.id}: {why}.") for case, why in plan.protected]
    if not plan.cases:
        return "There is no case to record. Check the toolkit's root, or name an exempt skill with --skill."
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
        lines += _estimate([item for item in plan.items if item.source == "model"])
        if plan.most_usd < plan.run_budget:
            lines.append("That is too little for a run to start. Raise --budget, or lower `record.run_budget`.")
    return "\n".join(lines)


def _estimate(paid: list[Item]) -> list[str]:
    known = [item for item in paid if item.usual_usd is not None]
    usd, runs = sum(item.trials * (item.usual_usd or 0) for item in known), sum(item.trials for item in known)
    which = "" if len(known) == len(paid) else f" for {runs:,} of them. The others have no earlier cost to go by"
    return [f"By what the cases cost before, expect about ${usd:.2f}{which}."] if known else []


def _why(item: Item, untried: Collection[str]) -> str:
    if item.case.id in untried:
        return f"{item.why}, but free if its tape still fits"
    return f"{item.why}; keeps {plural(kept, 'trial')}" if (kept := item.standing.counting) else item.why


def carry_text(done: Carrying, *, dry_run: bool) -> str:
    lines = [f"{name} follows the rename." for name in done.edited]
    for case_id, note in done.carried.items():
        lines.append(f"{'Would carry' if dry_run else 'Carried'} {case_id}: {'; '.join(carried_words(note, case_id))}")
    lines += [f"Can't carry {case_id}: {why}." for case_id, why in done.refused.items()]
    return "\n".join(map(one_line, lines)) or "Nothing to carry."


def rerun_text(rerun: "Rerun") -> str:
    counts = ", ".join(f"{count} {word}" for word, count in Counter(case.replay for case in rerun.cases).items())
    summary = f"{plural(len(rerun.cases), 'case')}: {counts}." if counts else "There is no tape. Record a case first."
    return "\n".join([*(one_line(line) for case in rerun.cases for line in _replay_lines(case)), summary])


def _replay_lines(case: "Replay") -> Iterator[str]:
    yield f"{case.replay.upper()} {case.skill}/{case.case}{' (scripted)' if case.source == 'script' else ''}"
    yield from (f"    {line}" for line in (*case.changes, *case.violations))
    if case.changes and case.runtime != case.recorded_runtime:
        yield f"    Claude Code was {case.recorded_runtime}, and is {case.runtime}"
    if case.verdict == "missing":
        yield f"    {case.reason}"
    elif case.reason:
        yield f"    its snapshot is {case.verdict}, and stays so: {case.reason}"


def calibration_text(calibration: "Calibration") -> str:
    caught = Counter(attempt.terms for attempt in calibration.caught)
    tried = caught + Counter(attempt.terms for attempt in calibration.survivors)
    rows = ((terms, f"{caught[terms]} of {count}") for terms, count in tried.items())
    lines = [table(("Class or case", "Slips caught"), rows), ""] if tried else []
    for echo in calibration.warnings:
        met = f'`{echo.pattern}` is met by the skill\'s own {echo.kind}, "{shortened(echo.text, 100)}"'
        lines.append(one_line(f"WARNING {echo.path}:{echo.line}: {met}. Narrow it, or read a verdict with `answer`."))
    for label, attempts in (
        ("UNTRIED", calibration.untried),
        ("UNCHECKED", calibration.unchecked),
        ("INCONCLUSIVE", calibration.inconclusive),
        ("FALSE ALARM", calibration.false_alarms),
        ("SURVIVED", calibration.survivors),
    ):
        lines += [one_line(f"{label} {a.terms}: {_deed(a)}: {a.why}") for a in attempts]
    if calibration.passed:
        lines.append(f"{plural(len(calibration.passed), 'honest script')} passed.")
    if not calibration.total:
        return "\n".join([*lines, "Nothing was calibrated. Give a skill a class, a promise or `proofs`."])
    rate = f"{int((calibration.kill_rate or 0) * 100)}%"
    counts = f"{plural(len(calibration.survivors), 'survivor')}, {plural(len(calibration.false_alarms), 'false alarm')}"
    counts += f", {plural(len(calibration.untried), 'promise')} untried" if calibration.untried else ""
    return "\n".join([*lines, f"Kill rate {rate} ({calibration.killed} of {calibration.total}): {counts}."])


def _deed(attempt: "Attempt") -> str:
    return f"the proof `{attempt.deed}`" if attempt.is_proof else f"{attempt.contract}: a skill that {attempt.deed}"


def calibration_json(calibration: "Calibration") -> str:
    return as_json(calibration, killed=calibration.killed, total=calibration.total, kill_rate=calibration.kill_rate)
