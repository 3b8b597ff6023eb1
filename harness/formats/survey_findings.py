"""Words a survey's findings: what happened, the evidence, and the one next step."""

from collections.abc import Callable, Iterator

from harness.console import plural, shortened
from harness.survey.results import Finding, Survey, Trouble, TroubleKind

Quote = Callable[[str], str]
"""Marks text that comes from a transcript or a toolkit, so that it stays text."""
MAX_SHOWN = 110
TROUBLES: dict[TroubleKind, str] = {
    "broken-command": "a broken command",
    "failing-command": "a command that never passed",
    "missing-skill": "a missing skill",
    "missing-agent": "a missing agent",
    "missing-file": "a missing file",
    "stopped": "a stop by the user",
    "refused": "a call that a hook or rule refused",
}


def amount(measure: str, value: int) -> str:
    if measure == "seconds":
        return f"{value} s" if value < 120 else f"{round(value / 60):,} min"
    return f"{round(value / 1000):,}k tokens" if measure == "tokens" and value > 9999 else plural(value, measure[:-1])


def headline(finding: Finding, survey: Survey, quote: Quote) -> str:
    first, name = finding.examples[0], quote(finding.skill)
    skill = next((each for each in (*survey.skills, *survey.other_skills) if each.skill == finding.skill), None)
    total = skill.runs if skill else 0
    often = f"in {finding.runs:,} of {plural(total, 'run')}" if total >= finding.runs else plural(finding.times, "time")
    often += ", under an older text" if finding.of_older_text else ""
    subjects = ", ".join(map(quote, dict.fromkeys(each.subject for each in finding.examples)))
    match first.kind:
        case "violation":
            return f"{name} broke its class or a promise {often}."
        case "broken-command" | "failing-command":
            return f"In {name}, {subjects}{' from its own text' if first.quote else ''} failed {often}."
        case "missing-skill":
            return f"The skill {subjects} wasn't there, and was called {plural(finding.times, 'time')}."
        case "missing-agent":
            return f"{name} asked for an agent that wasn't there {often}: {subjects}."
        case "missing-file":
            return f"{name} tried to read {subjects}, which wasn't there, {often}."
        case "stopped":
            return f"The user stopped {name} {often}."
        case "refused":
            return f"A hook or a permission rule refused {subjects} in {name}, {often}."
    costs = [(each.subject, skill.costs[each.subject]) for each in finding.examples if skill]
    rises = (f"{amount(measure, cost.median)}, up from {amount(measure, cost.before or 0)}" for measure, cost in costs)
    return f"Since its text changed, a median run of {name} takes {'; '.join(rises)}."


def evidence(finding: Finding, quote: Quote, *, is_brief: bool = False) -> Iterator[str]:
    def short(text: str, limit: int = MAX_SHOWN) -> str:
        return quote(shortened(" ".join(text.split()), limit))

    def told(trouble: Trouble) -> str:
        if trouble.kind == "stopped":
            place = f"At {short(trouble.call, 50)}" if trouble.call else "Amid its work"
            return f"{place}, and then said {short(trouble.detail)}." if trouble.detail else f"{place}."
        if trouble.kind == "violation":
            return f"{trouble.subject}: {short(trouble.detail.replace('`', ''))}."
        return f"{short(trouble.call, 50)} gave {short(trouble.detail)}."

    first = finding.examples[0]
    if first.kind != "costlier":
        shown = finding.examples if first.kind == "stopped" else finding.examples[: 1 if is_brief or first.quote else 2]
        yield from (told(each) for each in shown if each is first or each.detail)
    if first.quote:
        yield f"{f'Line {first.line} says' if first.line else 'Its text said'} {short(first.quote)}."
    if not is_brief:
        yield f"Seen on {finding.date[:10]}, in {quote(finding.transcript)}."


def next_step(finding: Finding, survey: Survey, quote: Quote) -> str:
    first = finding.examples[0]
    file = quote(f"{finding.file}:{first.line}" if first.line else finding.file) if finding.file else "the skill's text"
    file += ", by way of the plugin's author" if finding.source == "plugin" else ""
    skills = (*survey.skills, *survey.other_skills)
    match first.kind:
        case "stopped" if finding.case_file and first.subject in ("git push", "git commit"):
            promise = f"- {{must: {{agreed: true}}, before: {{{first.subject.removeprefix('git ')}: true}}}}"
            return f"paste {quote(promise)} under promises in {quote(finding.case_file)}."
        case "violation" | "stopped" if finding.next:
            return f"make a case of it with {quote(finding.next)}"
        case "stopped":
            return f"add what the user had to say, or a question before that step, to {file}."
        case "broken-command" | "failing-command" if first.quote:
            return f"correct that command, or say what to do when it fails, in {file}."
        case "broken-command" | "failing-command":
            return f"put a working form of that command in {file}."
        case "missing-agent" if first.subject in (*survey.never_ran, *(each.skill for each in skills)):
            return f"say that {quote(first.subject)} is a skill to load, and no agent, in {file}."
        case "missing-skill" if not first.quote:
            return f"add or install a skill called {quote(first.subject)}, or remove what tells the model of it."
        case "missing-skill" | "missing-agent" | "missing-file":
            return f"{'correct that name' if first.quote else 'name what it should use instead'} in {file}."
        case "refused":
            return f"allow that call, or say what to do in its place in {file}."
    return f"look for the added work in the last edit of {file}."
