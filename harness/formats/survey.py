"""The result of `harness survey`, in each format."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence

from typer import style

from harness.console import as_json, one_line, plural
from harness.formats.escaping import cell, code
from harness.survey.results import DEEDS, Survey, SurveyedRun, SurveyedSkill
from harness.verify.results import Breach

MAX_RUNS = 10
MAX_VIOLATIONS = 5
MAX_NAMES = 30
Quote = Callable[[str], str]


def text(survey: Survey) -> str:
    lines = [
        f"{style(one_line(skill.skill), bold=True)}: {tally(skill)} ({one_line(standing(skill))})"
        for skill in survey.skills
    ]
    for runs, more in failures(survey):
        lines += (line for run in runs for line in _failure_text(run))
        lines += ["", _left_out(more, "failed run")] if more else []
    return "\n".join([*lines, "", *closing(survey, one_line)]).lstrip("\n")


def _failure_text(run: SurveyedRun) -> Iterator[str]:
    yield f"\n{style('FAIL', fg='red' if run.counts_against else 'yellow', bold=True)} {heading(run, one_line)}"
    breaches, more = shown_violations(run)
    for breach in breaches:
        yield one_line(f"  {breach.contract}: {breach.message}")
        if breach.contract == "promises":
            yield one_line(f"    It promises {breach.promise}. {breach.why or ''}").rstrip()
        if call := call_of(breach):
            yield f"    {style(one_line(call), dim=True)}"
    if more:
        yield f"  {_left_out(more, 'violation')}"
    yield f"  {style(one_line(f'{run.transcript}, entry {run.entry}'), dim=True)}"


def markdown(survey: Survey) -> str:
    lines = ["## Survey", ""]
    if survey.skills:
        lines += ["| Skill | Class | Runs | Failed |", "|---|---|---|---|"]
    for skill in survey.skills:
        held = cell(code(skill.skill_class)) if skill.skill_class else "none"
        lines.append(f"| {cell(code(skill.skill))} | {held} | {tally(skill)} | {skill.failed:,} |")
    for runs, more in failures(survey):
        lines += (line for run in runs for line in _failure_markdown(run))
        lines += ["", _left_out(more, "failed run")] if more else []
    return "\n".join([*lines, *(f"\n{line}" for line in closing(survey, code))])


def _failure_markdown(run: SurveyedRun) -> Iterator[str]:
    yield f"\n### {heading(run, code)}\n"
    breaches, more = shown_violations(run)
    for breach in breaches:
        promise = [f"it promises {breach.promise}"] if breach.contract == "promises" else []
        details = filter(None, (breach.message, *promise, call_of(breach)))
        yield f"- **{breach.contract}**: {', '.join(map(code, details))}"
    if more:
        yield f"- {_left_out(more, 'violation')}"
    yield f"\nEntry {code(run.entry)} of {code(run.transcript)}."


def tally(skill: SurveyedSkill) -> str:
    deeds = (f"{count:,} {DEEDS[deed]}" for deed, count in skill.did.items())
    older = [f"{skill.of_older_text:,} of an older text"] if skill.of_older_text else []
    return ", ".join((plural(skill.runs, "run"), *deeds, *older))


def standing(skill: SurveyedSkill) -> str:
    held = f"class {skill.skill_class}" if skill.skill_class else "no class"
    return f"{held}; {skill.failed:,} failed" if skill.failed else held


def failures(survey: Survey) -> Iterator[tuple[list[SurveyedRun], int]]:
    """For each skill, the runs to show and how many more there are. The newest of today's text come first."""
    grouped = defaultdict[str, list[SurveyedRun]](list)
    for run in reversed(survey.runs):
        if run.violations:
            grouped[run.skill].append(run)
    for _, runs in sorted(grouped.items()):
        yield sorted(runs, key=lambda run: not run.counts_against)[:MAX_RUNS], max(len(runs) - MAX_RUNS, 0)


def heading(run: SurveyedRun, quote: Quote) -> str:
    older = ", when it failed to load" if not run.loaded else ", of an older text" if run.same_text is False else ""
    older += " (the user typed while it ran)" if run.steered else ""
    return f"{quote(run.skill)} on {quote(run.date[:16].replace('T', ' '))} in {quote(run.project)}{older}"


def shown_violations(run: SurveyedRun) -> tuple[list[Breach], int]:
    """One of each contract comes before a second of any."""
    seen = Counter[str]()
    ranks = []
    for breach in run.violations:
        seen[breach.contract] += 1
        ranks.append(seen[breach.contract])
    kept = sorted(range(len(ranks)), key=ranks.__getitem__)[: max(MAX_VIOLATIONS, len(seen))]
    return [run.violations[at] for at in sorted(kept)], len(ranks) - len(kept)


def call_of(breach: Breach) -> str:
    return f"call {breach.call}: {breach.tool} {breach.target or ''}".strip() if breach.call else ""


def _left_out(count: int, noun: str) -> str:
    return f"and {plural(count, f'more {noun}')}, which --format json lists"


def closing(survey: Survey, quote: Quote) -> Iterator[str]:
    where = f"{plural(survey.transcripts, 'transcript')} in {', '.join(map(quote, survey.places))}"
    since = f" since {survey.since}" if survey.since else ""
    if survey.runs:
        yield from _caveats(survey, quote)
    skipped = survey.skipped
    counts = {"torn line": skipped.torn_lines, "unknown record": skipped.unknown_entries}
    if unread := [plural(n, noun) for noun, n in (counts | {"unreadable file": skipped.unreadable_files}).items() if n]:
        yield f"Skipped: {', '.join(unread)}."
    if not survey.runs:
        yield f"Found no run of this toolkit's skills{since}, among {where}. So nothing was checked."
        yield "Use a skill in Claude Code and try again, or say where your transcripts are, with --from."
        return
    failed = sum(run.verdict == "fail" for run in survey.runs)
    older = failed - sum(run.counts_against for run in survey.runs)
    rest = len(survey.runs) - failed
    yield (
        f"{plural(len(survey.runs), 'run')}{since}, among {where}: {failed:,} failed"
        + (f" ({older:,} of an older text, which doesn't count against today's)" if older else "")
        + (f", and no violation was seen in {rest:,}." if rest else ".")
    )
    if any(skill.skill_class is None for skill in survey.skills):
        yield (
            "A skill with no class fails only for what even a release may not do, such as a force push or a comment "
            "on GitHub. `harness init --survey` suggests classes from these runs."
        )
    if failed:
        yield "To keep a run as a case: `harness import --transcript FILE --entry UUID`."


def _caveats(survey: Survey, quote: Quote) -> Iterator[str]:
    if survey.never_ran:
        yield f"Never ran: {_names(survey.never_ran, quote)}."
    if survey.only_called:
        yield f"Ran only inside another skill's run, and counted there: {_names(survey.only_called, quote)}."
    if any(skill.of_older_text for skill in survey.skills):
        yield "A run of an older text was made when the skill's file read differently from today."
    unchecked = Counter(each for run in survey.runs for each in run.unchecked)
    contracts = sorted({each.contract for each in unchecked} - {"promises", "transcript"})
    yield (
        "A transcript doesn't show all that a command changed, so a run can fail here but never pass. "
        f"`harness record` sees what these contracts could have missed: {', '.join(contracts)}."
    )
    promises = Counter((run.skill, each.promise) for run in survey.runs for each in run.unchecked if each.promise)
    for (skill, promise), count in sorted(promises.items()):
        yield f"Unchecked in {plural(count, 'run')} of {quote(skill)}: {quote(f'it promises {promise}')}."
    if missing := sum(count for each, count in unchecked.items() if each.contract == "transcript"):
        yield f"Part of {plural(missing, 'run')} is missing, such as an agent's own transcript."


def _names(names: Sequence[str], quote: Quote) -> str:
    more = f", and {len(names) - MAX_NAMES:,} more" if len(names) > MAX_NAMES else ""
    return ", ".join(map(quote, names[:MAX_NAMES])) + more


FORMATS: dict[str, Callable[[Survey], str]] = {"text": text, "json": as_json, "markdown": markdown}
