"""What the runtime is told about a skill's defects."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from harness.console.text import clipped, one_line
from harness.evidence.snapshot import Run
from harness.gauntlet.defects.model import Diagnosis
from harness.gauntlet.defects.words import breach_lines, situation
from harness.gauntlet.fix.plan import Target

MAX_CALLS = 60


def brief(
    targets: Sequence[Target],
    failing: Mapping[str, Run],
    editable: Iterable[str],
    diagnoses: Mapping[str, Diagnosis] | None = None,
    setbacks: Sequence[str] = (),
) -> str:
    lines = [f"# The defects of {targets[0].case.component.path}", "", "The files that may be edited:"]
    lines += [f"- {path}" for path in editable]
    for target in targets:
        lines += ["", f"## {target.defect.id}, {situation(target.defect)}", ""]
        lines += _facts(target, failing.get(target.defect.id))
        if found := (diagnoses or {}).get(target.defect.id):
            lines += [f"The cause, at {found.file}:{found.line}: {found.cause}", f"The direction: {found.direction}"]
    if setbacks:
        lines += ["", "## Earlier attempts, which were undone", ""]
        lines += [f"{number}. {why}" for number, why in enumerate(setbacks, 1)]
    return "\n".join(map(one_line, lines)) + "\n"


def _facts(target: Target, run: Run | None) -> Iterator[str]:
    """Never the case's `expect`, which an edit could simply parrot."""
    if target.case.spec.prompt:
        yield f"The user typed: {target.case.spec.prompt}"
    yield from breach_lines(target.defect.violations)
    if target.defect.description:
        yield f"The maintainer says: {target.defect.description}"
    if run:
        yield "The calls of a failing run:"
        for call in run.tape.calls[:MAX_CALLS]:
            yield f"- {call.id} {call.tool} {clipped(call.target, 300)} → {clipped(call.result, 300)}"
        yield from (f"Its last reply: {clipped(reply, 2000)}" for reply in run.tape.replies[-1:])
