"""Makes a case from a run in one of Claude Code's own transcripts."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness.console import one_line
from harness.errors import HarnessError
from harness.masking.masker import Masker
from harness.onboarding.importing.convert import prompt_for
from harness.onboarding.writing import add_cases, case_file_of, listed_cases
from harness.prose.questions import is_plainly_no
from harness.spec.yamlfile import as_yaml
from harness.survey.conversation import PastRun
from harness.survey.entries import Skipped
from harness.survey.runs import component_called, runs_in
from harness.survey.timeline import answers_of
from harness.verify.project import Project

_MAX_LISTED = 10
# An editor or the runtime adds these to what the user typed, and they can hold a file's text.
_ATTACHED = re.compile(
    r"<(ide_\w+|system-reminder|command-(?:name|message)|(?:pasted|bash-|local-command-)[\w-]*)\b[^>]*>.*?(?:</\1>|\Z)|"
    r"</?command-args>",
    re.DOTALL,
)
_CODE_BLOCK = re.compile(r"(`{3,}|~{3,}).*?(?:\1|\Z)", re.DOTALL)


def import_run(project: Project, transcript: Path, entry: str | None, *, dry_run: bool) -> str:
    run = _find(project, transcript, entry)
    name = re.sub(r"[^\w-]+", "-", f"run-{run.entry.timestamp[:10]}-{run.entry.uuid[:8]}")
    label = one_line(case_file_of(project, run.component))
    if name.lower() in listed_cases(project, run.component):
        return f"{label} has this run already, as the case `{name}`."
    masker = Masker()
    request = _own_words(run.request or run.arguments, masker)
    case: dict[str, object] = {"name": name, "prompt": prompt_for(project.toolkit, run.component, request)}
    text = as_yaml([case | ({"replies": replies} if (replies := list(_replies(run, masker))) else {})])
    masker.warn(f"the case `{name}` of {label}")
    if not dry_run:
        add_cases(project, run.component, text)
    record = one_line(f"{project.command('record')} --skill {run.component.key}")
    return (
        f"{'Would add' if dry_run else 'Added'} this case to {label}:\n\n"
        + "".join(f"{one_line(line)}\n" for line in text.splitlines())
        + "\nIt holds your own words, so read them before you commit it. None of the project's files were copied.\n"
        f"Next: give it a `fixture` or a `setup` like the repository that it ran in, then run: {record}"
    )


def _find(project: Project, transcript: Path, entry: str | None) -> PastRun:
    runs = runs_in(transcript, partial(component_called, project.toolkit), Skipped())
    found = {run.entry.uuid: run for run in runs}
    fitting = [entry] if entry in found else [uuid for uuid in found if uuid.startswith(entry or "")]
    if len(fitting) == 1:
        return found[fitting[0]]
    if not found:
        raise HarnessError(f"{transcript} has no run of this toolkit's skills. `harness survey` lists those that do.")
    problem = f"has no run that starts at the entry `{entry}`" if not fitting else "has several runs that fit"
    choices = ", ".join(f"{uuid} ({run.component.key})" for uuid, run in list(found.items())[:_MAX_LISTED])
    raise HarnessError(f"{transcript} {problem}. Give one of these to --entry: {choices}")


def _replies(run: PastRun, masker: Masker) -> Iterator[str | dict[str, str]]:
    for number, turn in enumerate(run.main.turns, 1):
        asking = (call for call in turn if not isinstance(call, str) and call.tool == "AskUserQuestion")
        answers = [answer for call in asking for answer in answers_of(call).values()]
        for answer in (*answers, *(text for after, text in run.replies if after == number)):
            if words := _own_words(answer, masker):
                yield {"deny": words} if is_plainly_no(words) else words


def _own_words(text: str, masker: Masker) -> str:
    return masker.quotation(_CODE_BLOCK.sub("[a block of code was left out]", _ATTACHED.sub("", text))).strip()
