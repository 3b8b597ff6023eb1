"""S3 from recorded trials."""

from harness.console.text import plural
from harness.evidence.codec import Damaged
from harness.evidence.store import snapshot_path
from harness.grade.scoring.model import Axis, Weakness
from harness.toolkit.model import Component
from harness.verify.assessor import Assessor

_LEAST_RATES = (0.25, 0.5, 0.75, 0.9, 1.0)


def behaviour(assessor: Assessor, skill: Component) -> Axis | None:
    """None if no model's trial is recorded. A script tests the wiring, so it never counts."""
    passes = errors = unrecorded = 0
    failures: list[Weakness] = []
    for case in assessor.book.cases_of(skill):
        path, again = snapshot_path(case.id), f"Run `{assessor.command('record', case)}`."
        try:
            recording = assessor.store.read(case.id)
        except Damaged as damage:
            return Axis("skipped", evidence=(Weakness(path, 1, str(damage), again),))
        if recording is None or recording.source != "model":
            unrecorded += 1
            continue
        # The other cases alone could hide this one's failures.
        if cause := assessor.staleness(case, recording):
            return Axis("skipped", evidence=(Weakness(path, 1, f"the snapshot is stale: {cause}", again),))
        for number, run in enumerate(recording.runs, 1):
            result = assessor.assess_run(case, run, number)
            if run.outcome.problems and not result.violations:
                errors += 1
            elif result.violations or result.doubts:
                fix = f"See `{assessor.command('assert', case)}`, and mend the step that allows it."
                failures.append(Weakness(path, 1, f"trial {number}: {result.summary}", fix))
            else:
                passes += 1
    if trials := passes + len(failures):
        score = sum(passes / trials >= least for least in _LEAST_RATES)
        lacking = f", {plural(unrecorded, 'case')} not recorded from a model" if unrecorded else ""
        return Axis("scored", score, "trials", f"{passes} of {trials} trials passed{lacking}", tuple(failures))
    if errors:
        fix = f"See `{assessor.command('assert')}`, then record it again."
        return Axis("unmeasurable", evidence=(Weakness(skill.path, 1, "every recorded trial ended in an error", fix),))
    return None
