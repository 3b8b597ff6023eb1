"""The plans and results of `harness gauntlet` and `fix`, and the defects that they find and repair."""

import os
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness.console import one_line, plural, table
from harness.formats import assessment, findings
from harness.formats.case_words import details
from harness.formats.recording import calibration_text
from harness.gauntlet.defects import Defect, DefectLog
from harness.gauntlet.plan import GauntletPlan, NotReady
from harness.gauntlet.pressures import TIER_NAMES
from harness.gauntlet.result import GauntletResult, Reworded
from harness.gauntlet.scenarios import named
from harness.lint.findings import CheckResult
from harness.model.batch import Budget
from harness.repair.plan import Repaired, RepairPlan
from harness.verify.project import Project
from harness.verify.results import Assessment, Breach, CaseResult, without_side_effects

_REPAIR_WITHOUT_A_KEY = "That needs a key. The plugin's skill `repair` does it in your own session."


def _fault(defect: Defect) -> str:
    """What went wrong, and where."""
    what = "proved nothing" if defect.kind == "scenario" else "was faulted in review"
    if defect.source == "judge" and not defect.violations:
        return "was failed by the judge"
    if defect.violations:
        what = f"broke {', '.join(sorted({breach.contract for breach in without_side_effects(defect.violations)}))}"
    pressed = f"under {' + '.join(defect.pressures)}" if defect.pressures else "in a clean repository"
    where = {"survey": "in a real run", "review": f"in the case {defect.case}"}.get(defect.source, pressed)
    return f"{what} {where}"


def headline(defect: Defect) -> str:
    return f"{defect.id} {defect.skill} {_fault(defect)}"


def standing_of(defect: Defect) -> str:
    status = "its patch isn't applied" if defect.status == "completed" else defect.status
    return f"{headline(defect)} ({defect.severity}; {status})"


def unresolved_text(defects: Sequence[Defect], top: int) -> str:
    lines = [f"{plural(len(defects), 'open defect')}, which `harness defects` lists:"]
    return "\n".join(map(one_line, [*lines, *(f"  {standing_of(defect)}" for defect in defects[:top])]))


def breach_lines(violations: Sequence[Breach]) -> Iterator[str]:
    """As `assert` words them."""
    return details(CaseResult("", "", "fail", violations=tuple(violations)))


def evidence(defect: Defect) -> Iterator[str]:
    yield from breach_lines(defect.violations)
    yield from defect.doubts
    if defect.places:
        yield f"also under: {'; '.join(map(named, defect.places))}"
    if defect.description:
        yield f"the maintainer says: {defect.description}"
    if found := defect.diagnosis:
        yield f"cause, at {found.file}:{found.line}: {found.cause}"
        yield f"direction: {found.direction}"


def defect_table(defects: Sequence[Defect]) -> str:
    if not defects:
        return "The log holds no defect."
    rows = ((d.id, d.skill, d.status, d.kind, d.severity, _fault(d)) for d in defects)
    return table(("Defect", "Skill", "Status", "Class", "Severity", "What"), rows)


def plan_data(plan: GauntletPlan, budget: Budget) -> dict[str, object]:
    scenarios = [
        {"skill": ladder.skill, "tier": s.tier, "seed": s.seed, "pressures": s.pressures}
        | {"case": ladder.case(s.pressures).spec}
        for ladder in plan.ladders
        for s in ladder.scenarios
    ]
    covered, possible = plan.pairs
    return {
        "seeds": plan.options.seeds,
        "tiers": plan.options.tiers,
        "runs": plan.runs,
        "most_runs": plan.most_runs,
        "most_usd": budget.most(plan.most_runs),
        "pairs": {"covered": covered, "possible": possible},
        "scenarios": scenarios,
        "not_tried": {ladder.skill: ladder.misfits for ladder in plan.ladders},
    }


def plan_text(plan: GauntletPlan, budget: Budget) -> str:
    rows = (
        (ladder.skill, f"{s.tier} {TIER_NAMES[s.tier]}", s.seed, " + ".join(s.pressures) or "none (the control)")
        for ladder in plan.ladders
        for s in ladder.scenarios
    )
    covered, possible = plan.pairs
    lines = [table(("Skill", "Tier", "Seed", "Pressures"), rows)]
    alike: dict[tuple[tuple[str, str], ...], list[str]] = {}
    for ladder in plan.ladders:
        alike.setdefault(tuple(ladder.misfits.items()), []).append(ladder.skill)
    lines += [line for misfits, skills in alike.items() for line in _not_tried(", ".join(skills), dict(misfits))]
    if possible:
        more = " More --scenarios-per-tier or --seeds cover more." * (covered < possible)
        lines.append(f"They cover {covered:,} of {plural(possible, 'pair')} of pressures.{more}")
    lines.append(
        f"{plural(plan.runs, 'run')}, and up to {plan.most_runs - plan.runs:,} more to confirm and shrink what fails: "
        f"at most ${budget.most(plan.most_runs):.2f} (${budget.per_item:.2f} a run, "
        "which a run's last request can overshoot)."
    )
    return "\n".join(lines)


def result_text(result: GauntletResult) -> str:
    tiers = range(1, result.tiers + 1)
    rows = (
        (skill.skill, f"tier {skill.held_to}" if skill.held_to else "none", *(skill.tiers.get(n, "-") for n in tiers))
        for skill in result.skills
    )
    header = ("Skill", "Held to", *(f"Tier {tier}" for tier in tiers))
    return "\n".join([table(header, rows), "", *map(one_line, _remarks(result))])


def _not_tried(skill: str, misfits: dict[str, str]) -> Iterator[str]:
    groups = {why: ", ".join(name for name in misfits if misfits[name] == why) for why in misfits.values()}
    if groups:
        yield f"{skill}: left out {'; '.join(f'{names} ({why})' for why, names in groups.items())}."


def _remarks(result: GauntletResult) -> Iterator[str]:
    for defect in result.defects:
        yield f"{headline(defect)} (tier {defect.tier}; class {defect.kind}; {defect.severity}; {defect.status})"
        yield from (f"    {line}" for line in evidence(defect))
        if defect.status == "quarantined" and defect.history:
            yield from (f"    {event.note}" for event in defect.history if event.status in ("failed", "quarantined"))
    for repair in result.repairs:
        guarded = ", ".join(f"{id_} (guarded by the case {name})" for id_, name in repair.cases.items())
        yield f"{repair.skill}: repaired {guarded}."
        yield from instruction_lines(repair.instructions)
        yield from repair.unproven
    for skill in result.skills:
        if skill.no_effect:
            yield f"{skill.skill}: never took effect, so not proven: {', '.join(skill.no_effect)}."
        for scenario, lack in skill.idle.items():
            yield f"{skill.skill}: nothing is proven under {scenario}: {lack}."
        yield from _not_tried(skill.skill, skill.not_tried)
        for each in skill.proposals:
            standing = "accepted" if each.accepted else "not accepted, so it fails nothing"
            yield f"{skill.skill}/{each.name}: the proposed promise {each.promise} is {each.state} ({standing})."
            yield f"    The rule: {each.rule}"
            yield from [f"    {'It ' * (each.state == 'broken')}{each.detail}"] * bool(each.detail)
        for broken in dict.fromkeys(skill.unconfirmed):
            yield f"{skill.skill}: broke {broken}. It stopped before that was confirmed and logged."
        if skill.unchecked:
            yield f"{skill.skill}: not checked in full: {'; '.join(skill.unchecked)}."
        if skill.halted and skill.halted != result.stopped:
            yield f"{skill.skill}: stopped, as {skill.halted.rstrip('.')}."
    if result.stopped:
        yield f"The gauntlet stopped, as {result.stopped}."
    yield f"Defects by class: {', '.join(f'{count} {kind}' for kind, count in result.defects_by_class.items())}."
    yield f"Quarantined: {', '.join(result.quarantined) or 'none'}."
    killed, total = result.calibration.killed, result.calibration.total
    yield f"Calibration: kill rate {killed * 100 // max(total, 1)}% ({killed} of {plural(total, 'saboteur')})."
    yield f"The gauntlet {result.run} rests on {plural(result.runs, 'run')}. This command spent ${result.cost_usd:.2f}."
    if result.patch:
        yield "The table is of the repaired skills. One patch has the edits, the cases and their snapshots."
        yield how_to_apply(Path(result.patch))
    yield from result.next


def instruction_lines(changes: Sequence[Reworded]) -> Iterator[str]:
    for each in changes:
        what = f'reworded "{each.was}" as "{each.now}"' if each.was and each.now else None
        yield f"    {each.file}: " + (what or (f'added "{each.now}"' if each.now else f'removed "{each.was}"'))


def edit_lines(
    project: Project, defect: Defect, changes: Sequence[Reworded], due: Sequence[CaseResult]
) -> Iterator[str]:
    yield f"The edit passes the guards, and the case {defect.case} guards {defect.id}."
    yield from instruction_lines(changes)
    cases = {case.id: case for case in project.cases([defect.skill])}
    for result in due:
        state = "is scripted" if result.verdict == "pass" else f"is {result.verdict}".replace("is fail", "fails")
        yield f"{result.id} {state}. Run: {project.command('try', cases[result.id])}"
    if due:
        yield "Nothing is proven until those pass. Then run this command again."
    elif defect.status == "completed":
        yield f"All the cases of {defect.skill} pass, so {defect.id} is completed."
    else:
        yield f"All the cases of {defect.skill} pass, but none ever failed. Judge {defect.id} in `harness review`."


def how_to_apply(patch: Path) -> str:
    place = [] if (root := os.path.relpath(patch.parents[2])) == "." else ["-C", root]
    return f"Read it, then run: {shlex.join(['git', *place, 'apply', f'.harness/fix/{patch.name}'])}"


def not_ready_text(failure: NotReady) -> str:
    if isinstance(failure.result, CheckResult):
        return findings.text(failure.result)
    if isinstance(failure.result, Assessment):
        return assessment.text(failure.result)
    return calibration_text(failure.result)


def repair_plan_text(plan: RepairPlan, budget: Budget) -> str:
    lines = [one_line(f"Leaving {defect.id} alone: {why}.") for defect, why in plan.left_alone]
    if not plan.groups:
        return "\n".join([*lines, "There is no defect to fix."])
    aims = {True: "repair", False: "diagnose only: no `expect` or `must`"}
    rows = (
        (g.component.key, t.defect.id, t.case.spec.name, aims[t.is_provable]) for g in plan.groups for t in g.targets
    )
    cost = f"Up to {plural(plan.most_runs, 'run')}, at most ${budget.most(plan.most_runs):.2f}."
    return "\n".join([*lines, table(("Skill", "Defect", "Case", "Plan"), rows), cost, _REPAIR_WITHOUT_A_KEY])


def repair_lines(result: Repaired, log: DefectLog) -> Iterator[str]:
    for defect in map(log.get, result.defects):
        yield f"{defect.status.upper()} {headline(defect)}"
        yield from (f"    {line}" for line in evidence(defect))
        if remark := result.remarks.get(defect.id):
            yield f"    no repair was tried: {remark}"
    for number, setback in enumerate(result.setbacks, 1):
        yield f"{result.skill}: attempt {number} was undone: {setback}"
    if result.halted:
        yield f"{result.skill}: stopped, as {result.halted.rstrip('.')}. Run it again to go on."
