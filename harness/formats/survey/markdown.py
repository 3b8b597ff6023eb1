from collections.abc import Iterator

from harness.formats.escaping import cell, code
from harness.formats.survey import _words as words
from harness.survey.results import Survey, SurveyedRun


def render(survey: Survey) -> str:
    lines = ["## Survey", ""]
    if survey.skills:
        lines += ["| Skill | Class | Runs | Failed |", "|---|---|---|---|"]
    for skill in survey.skills:
        held = cell(code(skill.skill_class)) if skill.skill_class else "none"
        lines.append(f"| {cell(code(skill.skill))} | {held} | {words.tally(skill)} | {skill.failed:,} |")
    for runs, more in words.failures(survey):
        lines += (line for run in runs for line in _failure(run))
        lines += ["", words.left_out(more, "failed run")] if more else []
    return "\n".join([*lines, *(f"\n{line}" for line in words.closing(survey, code))])


def _failure(run: SurveyedRun) -> Iterator[str]:
    yield f"\n### {words.heading(run, code)}\n"
    breaches, more = words.shown_violations(run)
    for breach in breaches:
        promise = [f"it promises {breach.promise}"] if breach.contract == "promises" else []
        details = filter(None, (breach.message, *promise, words.call_of(breach)))
        yield f"- **{breach.contract}**: {', '.join(map(code, details))}"
    if more:
        yield f"- {words.left_out(more, 'violation')}"
    yield f"\nEntry {code(run.entry)} of {code(run.transcript)}."
