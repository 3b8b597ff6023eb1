"""Sums up a review, and says whether the toolkit is ready."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from harness.console import one_line, plural
from harness.errors import ExitCode
from harness.gauntlet.defects import (
    Defect,
    case_of,
    unresolved,
    why_no_case,
)
from harness.grade.judging.results import JudgeResult
from harness.review.session import Review
from harness.verify.project import Project
from harness.verify.results import Assessment

METHOD = (
    "the share of cases that pass on a model's recording, that you passed here, and whose skill has no "
    "unresolved defect. It counts evidence, and is not a probability"
)


class _Obstacle(NamedTuple):
    what: str
    remedy: str
    exit_code: ExitCode


def summarise(review: Review) -> tuple[str, ExitCode]:
    assessment = review.assessment
    left = unresolved(review.project, review.names)
    failed = [item for item in review.items if isinstance(item.subject, JudgeResult)]
    standing = [item for item in failed if review.answer_to(item) != "pass"]
    answers = Counter(review.answer_to(item) for item in review.items)
    cases = assessment.cases
    doubted = {item.case_id for item in review.items if review.answer_to(item) != "pass"}
    unjudged = Counter(item.is_news for item in review.items if review.answer_to(item) in (None, "skip"))
    troubled = {defect.skill for defect in left}
    passing = (case for case in cases if (case.verdict, case.source) == ("pass", "model"))
    sound = sum(case.id not in doubted and case.skill not in troubled for case in passing)
    obstacles = list(_obstacles(review.project, assessment, left, unjudged[True]))
    for item in standing:
        remedy = (
            f"mend the skill and judge it again, or overrule the judge in `{review.project.command('review')} --again`"
        )
        obstacles.append(_Obstacle(f"{item.title} stands", remedy, ExitCode.BROKEN))
    confidence = f"{sound * 100 // max(len(cases), 1)}% ({sound:,} of {len(cases):,}). Method: {METHOD}"
    if not answers["pass"] + answers["describe"]:
        confidence = f"not measured, as {'you have judged nothing' if review.items else 'there is nothing to show'}"
    going_on = f"go on with `{review.project.command('review')}`, or " * bool(unjudged[False])
    lines = [
        f"Coverage: {answers['pass'] + answers['describe']:,} of {plural(len(review.items), 'item')} judged "
        f"({answers['pass']} passed, {answers['describe']} described, {answers['skip']} skipped). "
        f"{assessment.counts['pass'] + assessment.counts['fail']:,} of {plural(len(cases), 'case')} with conclusive "
        f"evidence{f', {assessment.scripted:,} scripted' if assessment.scripted else ''}.",
        f"Confidence: {confidence}.",
        f"Gate: NOT READY: {'; '.join(obstacle.what for obstacle in obstacles)}."
        if obstacles
        else _ready(assessment, left, unjudged[False], len(failed)),
        f"Next: {obstacles[0].remedy if obstacles else going_on + 'commit the snapshots and the defect log'}.",
    ]
    return "\n".join(map(one_line, lines)), min((obstacle.exit_code for obstacle in obstacles), default=ExitCode.OK)


def _ready(assessment: Assessment, left: list[Defect], unseen: int, overruled: int) -> str:
    scripted, exempt = assessment.scripted, len(assessment.exempt)
    caveats = [f"a script stood in for the model in {plural(scripted, 'case')}"] * bool(scripted)
    caveats += [f"nothing is known of {plural(exempt, 'exempt skill')}"] * bool(exempt)
    caveats += [f"it leaves {plural(len(left), 'defect')} open or quarantined"] * bool(left)
    caveats += [f"you overruled {plural(overruled, 'FAIL')} of the judge"] * bool(overruled)
    caveats += [f"nobody has judged {plural(unseen, 'expected outcome')}"] * bool(unseen)
    return f"Gate: READY{', but ' * bool(caveats)}{', and '.join(caveats)}."


def _obstacles(project: Project, assessment: Assessment, left: list[Defect], unjudged: int) -> Iterator[_Obstacle]:
    command, broken, unproven = project.command, ExitCode.BROKEN, ExitCode.UNPROVEN
    if unjudged:
        yield _Obstacle(f"{plural(unjudged, 'item')} not judged", f"go on with `{command('review')}`", unproven)
    for defect in left:
        retest = f"`{command('defects')} --retest {defect.id}`"
        if defect.status == "completed":
            remedy = f"apply {defect.patch} or, if you mended it another way, run {retest}"
            yield _Obstacle(f"the fix of {defect.id} isn't applied", remedy, broken)
        elif defect.status == "quarantined":
            if defect.severity == "blocker":
                yield _Obstacle(f"{defect.id} is a quarantined blocker", f"repair it, then run {retest}", broken)
        elif defect.violations or defect.severity in ("blocker", "major"):
            by_hand = f"correct the case or its `may`, then run {retest}"
            remedy = f"run `{command('fix')}`" if defect.kind in ("skill", "flaky") else by_hand
            remedy = remedy if case_of(project, defect) else why_no_case(defect)
            yield _Obstacle(f"{defect.id} is open", remedy, broken)
    if failing := assessment.counts["fail"]:
        yield _Obstacle(f"a contract is broken in {plural(failing, 'case')}", f"see `{command('assert')}`", broken)
    elif assessment.exit_code:
        yield _Obstacle("evidence is missing, stale or inconclusive", f"see `{command('assert')}`", unproven)
