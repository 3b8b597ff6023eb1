"""Sums up each skill's runs, and ranks what is worth acting on."""

import math
import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import median_low

from harness.survey.results import DEEDS, MEASURES, Cost, Finding, SurveyedRun, SurveyedSkill, Trouble, TroubleKind
from harness.verify.project import Project

MAX_EXAMPLES = 3
_WEIGHTS: dict[TroubleKind, int] = {
    "violation": 100, "missing-skill": 5, "missing-agent": 6, "broken-command": 4, "stopped": 3, "refused": 3,
    "costlier": 2, "missing-file": 2, "failing-command": 1,
}  # fmt: skip
_GRAVEST_FIRST = ("lost-work", "push", "commands", "promises", "approval", "commits")
_RUNS_FOR_A_TREND = 3
_NOTABLE_RISE = 1.5

Sighting = tuple[SurveyedRun, Trouble]


def of_older_text(runs: Sequence[SurveyedRun]) -> list[bool]:
    """Of one skill's runs, the oldest first. A skill from elsewhere has no file to compare, so its last run's text
    stands for today's, once two runs have read it. Before that, the difference may be only what was filled in."""
    if runs[-1].source == "toolkit":
        return [run.same_text is False for run in runs]
    is_settled = sum(run.text_digest == runs[-1].text_digest for run in runs) > 1
    return [is_settled and run.text_digest != runs[-1].text_digest for run in runs]


def summed_up(runs: Sequence[SurveyedRun], skill_class: str | None) -> SurveyedSkill:
    did, older = Counter(deed for run in runs for deed in run.did), of_older_text(runs)

    def cost(measure: str) -> Cost:
        known = [(value, is_old) for run, is_old in zip(runs, older, strict=True) if (value := getattr(run, measure))]
        before, since = ([value for value, is_old in known if is_old is side] for side in (True, False))
        earlier = median_low(before) if before and since else None
        return Cost(median_low(since or before or [0]), earlier, min(len(before), len(since)))

    return SurveyedSkill(
        skill=runs[-1].skill,
        skill_class=skill_class,
        runs=len(runs),
        failed=sum(run.verdict == "fail" for run in runs),
        of_older_text=sum(older),
        did={deed: did[deed] for deed in DEEDS if did[deed]},
        source=runs[-1].source,
        troubles=dict(Counter(kind for run in runs for kind in dict.fromkeys(each.kind for each in run.troubles))),
        costs={measure: found for measure in MEASURES if (found := cost(measure)).median},
        answers=dict(Counter(run.answer for run in runs if run.answer is not None).most_common()),
    )


def findings_in(
    runs: dict[str, list[SurveyedRun]],
    unloaded: Sequence[SurveyedRun],
    skills: Sequence[SurveyedSkill],
    texts: dict[str, str],
    project: Project,
) -> tuple[Finding, ...]:
    """The weightiest first. `runs` are by skill, and `unloaded` has the tries at a skill that led to no run.

    `texts` has the last known text of each skill from elsewhere.
    """
    groups = defaultdict[tuple[str, ...], list[Sighting]](list)
    every = [run for own in runs.values() for run in own]
    for run in sorted((*every, *unloaded), key=lambda run: run.date):
        for trouble in (*_violations(run), *run.troubles):
            groups[_group_of(run, trouble)].append((run, trouble))
    for skill in skills:
        for measure, cost in skill.costs.items():
            if cost.before and cost.compared >= _RUNS_FOR_A_TREND and cost.median >= _NOTABLE_RISE * cost.before:
                groups["costlier", skill.skill].append((runs[skill.skill][-1], Trouble("costlier", measure)))
    older = {id(run) for own in runs.values() for run, is_old in zip(own, of_older_text(own), strict=True) if is_old}
    found = (_finding(seen, older, texts, project) for seen in groups.values() if _is_notable(seen))
    return tuple(
        sorted(found, key=lambda finding: (-_weight(finding, len(runs.get(finding.skill, ()))), finding.skill))
    )


def _violations(run: SurveyedRun) -> Iterator[Trouble]:
    for breach in run.violations:
        promise = f". It promises {breach.promise}" if breach.contract == "promises" else ""
        yield Trouble("violation", breach.contract, breach.target or "", breach.message + promise)


def _group_of(run: SurveyedRun, trouble: Trouble) -> tuple[str, ...]:
    """Gives a key that is the same for troubles that one edit would mend."""
    match trouble.kind:
        case "missing-skill":
            return trouble.kind, trouble.subject
        case "violation" | "stopped" | "missing-agent":
            return trouble.kind, run.skill
        case "broken-command" if trouble.quote:
            return trouble.kind, run.skill, trouble.subject
        case "broken-command" | "failing-command":
            return trouble.kind, run.skill, trouble.subject, re.sub(r"\d+", "", trouble.detail)
    return trouble.kind, run.skill, trouble.subject


def _is_notable(seen: list[Sighting]) -> bool:
    """Tells whether troubles make a finding. A model's one slip is no fault of the skill."""
    run, trouble = seen[-1]
    recurs = run is not seen[0][0]
    match trouble.kind:
        case "broken-command":
            return recurs or bool(trouble.quote) or len(seen) > 2 or not run.loaded
        case "missing-file":
            return recurs or bool(trouble.quote)
        case "failing-command" | "refused":
            return recurs or len(seen) > 2
    return True


def _finding(seen: list[Sighting], older: set[int], texts: dict[str, str], project: Project) -> Finding:
    def is_current(run: SurveyedRun, trouble: Trouble) -> bool:
        whole = rf"(?m){re.escape(trouble.quote)}(?:`|\s*$)"
        is_still_there = trouble.line or (trouble.quote and re.search(whole, texts.get(run.skill, "")))
        return id(run) not in older or bool(is_still_there) or trouble.kind == "missing-skill"

    def telling(sighting: Sighting) -> tuple[bool, bool, int, bool]:
        trouble = sighting[1]
        gravity = -(*_GRAVEST_FIRST, trouble.subject).index(trouble.subject)
        return is_current(*sighting), bool(trouble.detail), gravity, bool(trouble.quote or trouble.call)

    best = sorted(seen, key=telling)[::-1]  # the newest of equals first
    run, trouble = best[0]
    examples: dict[tuple[str, str], Trouble] = {}
    for _, each in best:
        examples.setdefault((each.subject, each.detail), each)
    is_own = run.source == "toolkit"
    return Finding(
        skill=run.skill,
        source=run.source,
        file=run.file,
        runs=len({id(each) for each, _ in seen}),
        times=len(seen),
        examples=tuple(examples.values())[:MAX_EXAMPLES],
        of_older_text=not is_current(run, trouble),
        date=run.date,
        transcript=run.transcript,
        entry=run.entry,
        case_file=project.book.files.get(run.skill, f"cases/{run.skill}.yaml") if is_own else None,
        next=f"{project.command('import')} {shlex.join(['--transcript', run.transcript, '--entry', run.entry])}"
        if is_own
        else None,
    )


def _weight(finding: Finding, of_runs: int) -> float:
    """Ranks a finding higher if it recurs, if the skill's own text causes it, and if that text is yours to edit."""
    trouble = finding.examples[0]
    weight = _WEIGHTS[trouble.kind] * (1 + math.log2(finding.runs)) * (2 if trouble.quote else 1)
    weight *= 0.5 + finding.runs / (max(of_runs, finding.runs) + 1)
    weight *= 0.3 if trouble.kind == "stopped" and not trouble.detail else 1
    weight *= {"toolkit": 1.5, "plugin": 0.6}.get(finding.source, 1)
    return weight * (0.2 if finding.of_older_text else 1)
