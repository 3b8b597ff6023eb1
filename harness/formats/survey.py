"""The result of `harness survey`, in each format."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence

from typer import style

from harness.console import as_json, one_line, plural
from harness.formats.escaping import cell, code
from harness.formats.survey_findings import TROUBLES, Quote, amount, evidence, headline, next_step
from harness.survey.results import DEEDS, Finding, Survey, SurveyedRun, SurveyedSkill
from harness.verify.results import Breach, without_side_effects

MAX_LEADING = 5
MAX_RUNS = 10
MAX_VIOLATIONS = 5
MAX_NAMES = 30
OTHERS = "Skills from elsewhere, which are held to no class"
_SOURCES = {"plugin": "from a plugin", "home": "from the home folder", "other": "not in the toolkit"}
_DOUBTS = {
    "may-be-longer": "it may have gone on after the user's next prompt",
    "may-be-shorter": "a reply that was taken for an answer may have set a new task",
    "cut-off": "the transcript stops amid its work",
}


def text(survey: Survey) -> str:
    def quote(words: str) -> str:
        return f"`{one_line(words)}`"

    lines = []
    for number, finding in enumerate(leading(survey), 1):
        lines.append(style(f"{number}. {headline(finding, survey, quote)}", bold=True))
        lines += (f"   {line}" for line in evidence(finding, quote))
        lines += [f"   Next: {next_step(finding, survey, quote)}", ""]
    for skills in (survey.skills, survey.other_skills):
        lines += ["", f"{OTHERS}:"] if skills and skills is survey.other_skills else []
        for skill in skills:
            lines.append(f"{style(one_line(skill.skill), bold=True)}: {tally(skill)} ({one_line(standing(skill))})")
            lines += (f"  {line}" for line in how_it_went(skill, survey, quote))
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
    for number, finding in enumerate(leading(survey), 1):
        lines.append(f"{number}. {headline(finding, survey, code)}")
        lines += (f"   - {line}" for line in evidence(finding, code))
        lines += [f"   - **Next:** {next_step(finding, survey, code)}", ""]
    for skills in filter(None, (survey.skills, survey.other_skills)):
        lines += ["", f"### {OTHERS}", ""] if skills is survey.other_skills else []
        lines += ["| Skill | Class | Runs | Failed | How it went |", "|---|---|---|---|---|"]
        for skill in skills:
            held = cell(code(skill.skill_class)) if skill.skill_class else _SOURCES.get(skill.source, "none")
            went = cell(" ".join(how_it_went(skill, survey, code)))
            lines.append(f"| {cell(code(skill.skill))} | {held} | {tally(skill)} | {skill.failed:,} | {went} |")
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


def leading(survey: Survey) -> Sequence[Finding]:
    return survey.findings[:MAX_LEADING]


def how_it_went(skill: SurveyedSkill, survey: Survey, quote: Quote) -> Iterator[str]:
    if skill.costs:
        moved = {
            measure: f" ({'up' if cost.median > cost.before else 'down'} from {amount(measure, cost.before)})"
            for measure, cost in skill.costs.items()
            if cost.before and amount(measure, cost.before) != amount(measure, cost.median)
        }
        costs = ", ".join(
            amount(measure, cost.median) + moved.get(measure, "") for measure, cost in skill.costs.items()
        )
        yield f"A median run{' since its text changed' if moved else ''}: {costs}."
    if skill.troubles:
        yield f"Runs with {', '.join(f'{TROUBLES[kind]}: {count:,}' for kind, count in skill.troubles.items())}."
    if answers := [f"{quote(answer)} in {count:,}" for answer, count in skill.answers.items()][:MAX_NAMES]:
        yield f"Answers: {', '.join(answers)}, of {plural(skill.runs, 'run')}."
    further = [each for each in survey.findings[MAX_LEADING:] if each.skill == skill.skill]
    for finding in further[:MAX_LEADING]:
        yield " ".join((headline(finding, survey, quote), *evidence(finding, quote, is_brief=True)))
    if more := len(further[MAX_LEADING:]):
        yield f"… {_left_out(more, 'finding')}."


def tally(skill: SurveyedSkill) -> str:
    deeds = (f"{count:,} {DEEDS[deed]}" for deed, count in skill.did.items())
    older = [f"{skill.of_older_text:,} of an older text"] if skill.of_older_text else []
    return ", ".join((plural(skill.runs, "run"), *deeds, *older))


def standing(skill: SurveyedSkill) -> str:
    held = f"class {skill.skill_class}" if skill.skill_class else _SOURCES.get(skill.source, "no class")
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
    older += f" (its end is in doubt: {_DOUBTS[run.doubt]})" if run.doubt else ""
    return f"{quote(run.skill)} on {quote(run.date[:16].replace('T', ' '))} in {quote(run.project)}{older}"


def shown_violations(run: SurveyedRun) -> tuple[list[Breach], int]:
    """One of each contract comes before a second of any."""
    seen = Counter[str]()
    ranks, violations = [], without_side_effects(run.violations)
    for breach in violations:
        seen[breach.contract] += 1
        ranks.append(seen[breach.contract])
    kept = sorted(range(len(ranks)), key=ranks.__getitem__)[: max(MAX_VIOLATIONS, len(seen))]
    return [violations[at] for at in sorted(kept)], len(ranks) - len(kept)


def call_of(breach: Breach) -> str:
    return f"call {breach.call}: {breach.tool} {breach.target or ''}".strip() if breach.call else ""


def _left_out(count: int, noun: str) -> str:
    return f"and {plural(count, f'more {noun}')}, which --format json lists"


def closing(survey: Survey, quote: Quote) -> Iterator[str]:
    where = f"{plural(survey.transcripts, 'transcript')} in {', '.join(map(quote, survey.places))}"
    since = f" since {survey.since}" if survey.since else ""
    yield from _caveats(survey, quote)
    shown = {skill.skill for skill in (*survey.skills, *survey.other_skills)}
    for finding in [each for each in survey.findings[MAX_LEADING:] if each.skill not in shown][:MAX_NAMES]:
        yield headline(finding, survey, quote)
    skipped = survey.skipped
    counts = {"torn line": skipped.torn_lines, "unknown record": skipped.unknown_entries}
    if unread := [plural(n, noun) for noun, n in (counts | {"unreadable file": skipped.unreadable_files}).items() if n]:
        yield f"Skipped: {', '.join(unread)}."
    if survey.other_runs and not survey.has_toolkit:
        yield f"{plural(len(survey.other_runs), 'run')}{since}, among {where}. This is no toolkit, so none was judged."
        return
    if not survey.runs:
        whose = "this toolkit's skills" if survey.has_toolkit else "a skill"
        yield f"Found no run of {whose}{since}, among {where}. So nothing was checked."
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
            "on GitHub. `harness init --survey` suggests classes."
        )


def _caveats(survey: Survey, quote: Quote) -> Iterator[str]:
    if survey.never_ran and survey.runs:
        yield f"Never ran: {_names(survey.never_ran, quote)}."
    if called := (*survey.only_called, *survey.others_only_called):
        yield f"Ran only inside another skill's run, and counted there: {_names(called, quote)}."
    runs = (*survey.runs, *survey.other_runs)
    counts = {
        "an end in doubt": sum(run.doubt is not None for run in runs),
        "a part missing": sum(any(each.contract == "transcript" for each in run.unchecked) for run in runs),
        "a promise unchecked": sum(any(each.promise for each in run.unchecked) for run in runs),
    }
    gaps = ", ".join(f"{what}: {count:,}" for what, count in counts.items() if count)
    if runs:
        yield "A transcript can show a violation, but can't rule one out." + (
            gaps and f" Runs with {gaps}. --format json says which."
        )


def _names(names: Sequence[str], quote: Quote) -> str:
    more = f", and {len(names) - MAX_NAMES:,} more" if len(names) > MAX_NAMES else ""
    return ", ".join(map(quote, names[:MAX_NAMES])) + more


FORMATS: dict[str, Callable[[Survey], str]] = {"text": text, "json": as_json, "markdown": markdown}
