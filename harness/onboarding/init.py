"""`harness init`: proposes a first configuration, and writes the files that the toolkit doesn't have."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.console.table import table
from harness.console.text import one_line, plural
from harness.errors import HarnessError
from harness.lint.baseline import BASELINE_FILE, can_be_accepted, read_baseline, write_baseline
from harness.lint.engine import check_toolkit
from harness.lint.findings import Finding, Severity
from harness.onboarding import first_config
from harness.onboarding.idle_run import HookReport, watch_hooks
from harness.onboarding.origin import installed_from, requirement_for
from harness.onboarding.scaffold import new_case_command
from harness.onboarding.suggest import Suggestion, suggest_class, suggest_fixture, with_evidence
from harness.onboarding.workflow import repository_of, workflow_path, workflow_text
from harness.onboarding.writing import append, create
from harness.spec.config import CONFIG_FILE
from harness.spec.sandbox_choice import SandboxChoice
from harness.storage import require_within
from harness.survey.surveying import survey
from harness.toolkit.discovery import load_toolkit
from harness.verify.assessor import Assessor

_TAPES = "snapshots/**/*.tape.json"
_FOLD = "# Folds tapes in a pull request. The snapshots beside them are what to review.\n{} linguist-generated=true\n"


@dataclass(frozen=True)
class Proposal:
    assessor: Assessor
    classes: dict[str, Suggestion]
    hooks: HookReport
    source: str | None
    workflow: str

    @property
    def root(self) -> Path:
        return self.assessor.toolkit.root

    @property
    def has_config(self) -> bool:
        return os.path.lexists(self.root / CONFIG_FILE)

    @property
    def needs_confirming(self) -> bool:
        return bool(self.classes or self.hooks.ignore) and not self.has_config


def accept_pending(root: Path, *, scripted: bool) -> Iterator[str]:
    """Accepts what an earlier `init` left unconfirmed. The findings that those classes bring join the baseline."""
    path = root / CONFIG_FILE
    old = path.read_bytes() if path.is_file() else b""
    if (new := first_config.with_confirmation(old)) == old:
        return
    before = {(found.path, found.line, found.rule, found.severity) for found in _findings(root)}
    path.write_bytes(new)
    try:
        after = _findings(root)
    except HarnessError:
        path.write_bytes(old)
        raise
    yield f"Accepted the suggestions in {CONFIG_FILE}."
    if scripted and b"accept_scripted" not in new:
        append(path, first_config.SCRIPTED)
        yield "Added accept_scripted to it."
    if (baseline := root / BASELINE_FILE).is_file():
        brought = (found for found in after if (found.path, found.line, found.rule, found.severity) not in before)
        write_baseline(baseline, brought, keep=read_baseline(baseline))


def propose(
    root: Path, *, sandbox: SandboxChoice, source: str | None, transcripts: Sequence[Path] | None = None
) -> Proposal:
    """With `transcripts`, even none, real runs are surveyed as evidence for the classes."""
    assessor = Assessor(load_toolkit(root))
    toolkit = assessor.toolkit
    if not toolkit.skills:
        raise HarnessError(f"no skill was found in {toolkit.root}. Give a toolkit's root, or run `harness new skill`.")
    source = source or requirement_for(installed_from(), repository_of(toolkit.root))
    workflow = workflow_text(toolkit.root, source)
    unclassed = (skill for skill in toolkit.skills if not assessor.classes.name_of(skill))
    classes = {skill.key: suggest_class(skill, assessor.graph) for skill in unclassed}
    if transcripts is not None:
        runs = survey(assessor, transcripts, interactive=True).runs
        classes = {key: with_evidence(guess, [r for r in runs if r.skill == key]) for key, guess in classes.items()}
    return Proposal(assessor, classes, watch_hooks(assessor, sandbox=sandbox), source, workflow)


def describe_proposal(proposal: Proposal) -> Iterator[str]:
    if proposal.classes:
        yield table(("Skill", "Class", "Why"), ((key, *found) for key, found in proposal.classes.items())) + "\n"
    if proposal.hooks.ignore:
        yield table(("Ignore", "Why"), proposal.hooks.ignore.items()) + "\n"
    yield from map(one_line, proposal.hooks.notes)


def set_up(proposal: Proposal, *, confirmed: bool, scripted: bool) -> Iterator[str]:
    """Yields what it did, and last what the maintainer has to do."""
    root, unconfirmed = proposal.root, proposal.needs_confirming and not confirmed
    yield _config(proposal, confirmed=confirmed, scripted=scripted)
    yield _baseline(root, proposal.assessor.toolkit.config.baseline or BASELINE_FILE)
    yield _attributes(require_within(root, ".gitattributes"))
    yield _workflow(proposal)
    if unconfirmed:
        yield (
            f"\nTo do: the suggestions are comments in {CONFIG_FILE}, and hold no skill to anything yet. Correct them, "
            f"then run: {one_line(proposal.assessor.command('init'))} --yes"
        )
    new, record = new_case_command(proposal.assessor, "SKILL"), proposal.assessor.command("record", scripted=scripted)
    yield "\n" + one_line(f"Next: `{new}`, then `{record}`. CI passes once one skill is recorded.")


def _config(proposal: Proposal, *, confirmed: bool, scripted: bool) -> str:
    config, is_kept = proposal.assessor.toolkit.config, proposal.has_config
    # Once a toolkit is set up, a skill that isn't exempt is meant to be bound.
    exempt = [] if config.exempt or config.baseline else _unrecorded(proposal.assessor)
    sections = (
        first_config.SCRIPTED if scripted and not config.accept_scripted else "",
        "" if config.baseline else first_config.BASELINE,
        first_config.ignored(proposal.hooks.ignore, confirmed=confirmed or is_kept, scratch=not is_kept),
        first_config.assignments(proposal.classes, confirmed=confirmed or is_kept),
        first_config.fixtures(_fixtures(proposal.assessor)),
        first_config.exemptions(exempt),
    )
    text = "\n".join(filter(None, sections))
    if not create(proposal.root / CONFIG_FILE, text):
        then = "\nThen run `harness baseline`, to accept what those classes find.\n" if proposal.classes else ""
        return f"Kept {CONFIG_FILE}" + (f". Merge these lines into it:\n\n{text}{then}" if text else "")
    assigned = f"{plural(len(proposal.classes), 'skill')} {'assigned a class' if confirmed else 'to confirm'}"
    return f"Wrote {CONFIG_FILE}: {assigned}, {len(exempt):,} exempt until recorded"


def _fixtures(assessor: Assessor) -> dict[str, str]:
    settled = assessor.begun() | assessor.toolkit.config.fixtures.keys()
    suggested = {skill.key: suggest_fixture(skill) for skill in assessor.toolkit.skills if skill.key not in settled}
    return {key: name for key, name in suggested.items() if name}


def _workflow(proposal: Proposal) -> str:
    path, source = workflow_path(proposal.root), proposal.source
    label = one_line(os.path.relpath(path, proposal.root))
    is_blank = path.is_file() and path.read_bytes() == workflow_text(proposal.root, None).encode()
    if is_blank:  # as an earlier `init` left it, for want of a source
        path.write_bytes(proposal.workflow.encode())
    elif not create(path, proposal.workflow):
        differs = source and path.is_file() and source.encode() not in path.read_bytes()
        return f"Kept {label}" + (one_line(f". To install {source}, set its HARNESS_SOURCE.") if differs else "")
    if source:
        return f"Wrote {label}, which installs {one_line(source)}"
    return (
        f"{'Kept' if is_blank else 'Wrote'} {label}\n\nTo do: set HARNESS_SOURCE in {label} to where pip can get "
        "skill-harness, or run this again with --install-from. This installation came from no place that CI is known "
        "to reach, so the workflow fails until you do."
    )


def _unrecorded(assessor: Assessor) -> list[str]:
    begun = assessor.begun()
    return [skill.key for skill in assessor.toolkit.skills if skill.key not in begun]


def _baseline(root: Path, name: str) -> str:
    if os.path.lexists(root / name):
        return f"Kept {one_line(name)}"
    findings = _findings(root)
    count = write_baseline(require_within(root, name), findings)
    shown = "; `harness check --no-baseline` shows them" if count else ""
    if left := sum(found.severity is Severity.ERROR and not can_be_accepted(found) for found in findings):
        shown += f"\nTo do: `harness check` still fails, on {plural(left, 'error')} that no baseline can accept."
    return f"Wrote {one_line(name)}: {plural(count, 'finding')} accepted{shown}"


def _findings(root: Path) -> list[Finding]:
    return check_toolkit(load_toolkit(root), baseline=False).findings


def _attributes(path: Path) -> str:
    old = path.read_bytes() if path.exists() else b""
    if _TAPES.encode() in old:
        return f"Kept {path.name}"
    append(path, _FOLD.format(_TAPES))
    return f"{'Added a line to' if old else 'Wrote'} {path.name}, which folds tapes in a pull request"
