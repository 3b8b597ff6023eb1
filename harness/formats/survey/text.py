from collections.abc import Iterator

from harness.console import one_line, style
from harness.formats.survey import _words as words
from harness.survey.results import Survey, SurveyedRun


def render(survey: Survey) -> str:
    lines = [
        f"{style(one_line(skill.skill), bold=True)}: {words.tally(skill)} ({one_line(words.standing(skill))})"
        for skill in survey.skills
    ]
    for runs, more in words.failures(survey):
        lines += (line for run in runs for line in _failure(run))
        lines += ["", words.left_out(more, "failed run")] if more else []
    return "\n".join([*lines, "", *words.closing(survey, one_line)]).lstrip("\n")


def _failure(run: SurveyedRun) -> Iterator[str]:
    yield f"\n{style('FAIL', fg='red' if run.counts_against else 'yellow', bold=True)} {words.heading(run, one_line)}"
    breaches, more = words.shown_violations(run)
    for breach in breaches:
        yield one_line(f"  {breach.contract}: {breach.message}")
        if breach.contract == "promises":
            yield one_line(f"    It promises {breach.promise}. {breach.why or ''}").rstrip()
        if call := words.call_of(breach):
            yield f"    {style(one_line(call), dim=True)}"
    if more:
        yield f"  {words.left_out(more, 'violation')}"
    yield f"  {style(one_line(f'{run.transcript}, entry {run.entry}'), dim=True)}"
