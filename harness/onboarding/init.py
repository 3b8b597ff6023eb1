"""`harness init`: proposes a first configuration, and writes the files that the toolkit doesn't have."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.checkout import ask_git
from harness.console import one_line, plural, table
from harness.errors import HarnessError
from harness.lint.baseline import BASELINE_FILE, can_be_accepted, write_baseline
from harness.lint.engine import check_toolkit
from harness.lint.findings import Finding, Severity
from harness.onboarding import suggest, workflow
from harness.onboarding.guess import Suggestion, suggest_class, suggest_fixture, with_evidence
from harness.onboarding.idle_run import HookReport, watch_hooks
from harness.onboarding.workflow import installed_from, own_wheel, repository_of, requirement_for
from harness.onboarding.writing import append, create
from harness.spec.config import CONFIG_FILE, SandboxName
from harness.storage import require_within, write_atomically
from harness.survey.surveying import survey
from harness.toolkit.casebook import FALLBACK_MODEL, configured_model
from harness.toolkit.discovery import load_toolkit
from harness.verify.project import Project

_MAX_ROWS = 20
_MAX_NAMED = 5
_OF_A_WRONG_CLASS = ("agent-can-write", "forbidden-instruction")
_TAPES = "snapshots/**/*.tape.json"
_FOLD = "# Folds tapes in a pull request. The snapshots beside them are what to review.\n{} linguist-generated=true\n"


@dataclass(frozen=True)
class SetupProposal:
    project: Project
    classes: dict[str, Suggestion]
    hooks: HookReport
    source: str
    source_was_given: bool
    workflow: str
    unrecorded: list[str]
    first: dict[str, str]
    """The skills to record first, with the reasons."""

    @property
    def root(self) -> Path:
        return self.project.toolkit.root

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
    if (new := suggest.with_confirmation(old)) == old:
        return
    before = {(found.path, found.line, found.rule, found.severity) for found in _findings(root)}
    write_atomically(path, new, follow_link=True)
    try:
        after = _findings(root)
    except HarnessError:
        write_atomically(path, old, follow_link=True)
        raise
    yield f"Accepted the suggestions in {CONFIG_FILE}."
    if scripted and b"accept_scripted" not in new:
        append(path, suggest.SCRIPTED)
        yield "Added accept_scripted to it."
    if (baseline := root / BASELINE_FILE).is_file():
        brought = (found for found in after if (found.path, found.line, found.rule, found.severity) not in before)
        write_baseline(baseline, brought, keeps=lambda _: True)


def propose(
    root: Path, *, sandbox: SandboxName, source: str | None, transcripts: Sequence[Path] | None = None
) -> SetupProposal:
    """With `transcripts`, even none, real runs are surveyed as evidence for the classes."""
    project = Project(load_toolkit(root))
    toolkit = project.toolkit
    if not toolkit.skills and not toolkit.commands:
        raise HarnessError(f"no skill was found in {toolkit.root}. Give a toolkit's root, or run `harness new skill`.")
    was_given = bool(source)
    source = source or requirement_for(installed_from(), repository_of(toolkit.root)) or "wheel"
    source = own_wheel() if source == "wheel" else source
    text = workflow.workflow_text(toolkit.root, source)
    unclassed = (each for each in (*toolkit.skills, *toolkit.commands) if not project.classes.name_of(each))
    guesses = {each.key: suggest_class(each, project.graph) for each in unclassed}
    runs = () if transcripts is None else survey(project, transcripts, interactive=True).runs
    classes = {key: with_evidence(guess, [r for r in runs if r.skill == key]) for key, guess in guesses.items()}
    begun = project.begun()
    given = {s.key: Suggestion(project.classes.name_of(s) or "", "") for s in toolkit.skills if s.key not in begun}
    waiting = {key: guesses.get(key, own) for key, own in given.items()}
    first = suggest.first_to_record(project, waiting, Counter(run.skill for run in runs))
    hooks = watch_hooks(project, sandbox=sandbox)
    return SetupProposal(project, classes, hooks, source, was_given, text, list(waiting), first)


def describe_proposal(proposal: SetupProposal, *, in_full: bool) -> Iterator[str]:
    if len(proposal.classes) > _MAX_ROWS and not in_full:
        counts = Counter(found.skill_class for found in proposal.classes.values()).most_common()
        listed = ", ".join(f"{count:,} {name}" for name, count in counts)
        yield f"Suggested classes: {listed}. Each is listed with its reason under `assign`.\n"
    elif proposal.classes:
        yield table(("Skill", "Class", "Why"), ((key, *found) for key, found in proposal.classes.items())) + "\n"
    if proposal.hooks.ignore:
        yield table(("Ignore", "Why"), proposal.hooks.ignore.items()) + "\n"
    yield from map(one_line, proposal.hooks.notes)


def set_up(proposal: SetupProposal, *, confirmed: bool, scripted: bool) -> Iterator[str]:
    """Yields what it did, and last what the maintainer has to do."""
    root, unconfirmed = proposal.root, proposal.needs_confirming and not confirmed
    yield _config(proposal, confirmed=confirmed, scripted=scripted)
    yield from _baseline(root, proposal.project.toolkit.config.baseline or BASELINE_FILE)
    yield _attributes(require_within(root, ".gitattributes"))
    yield from _workflow(proposal)
    if unconfirmed:
        yield (
            f"\nTo do: the suggestions are comments in {CONFIG_FILE}, and hold no skill to anything yet. Correct them, "
            f"then run: {one_line(proposal.project.command('init'))} --yes"
        )
    yield from _next_steps(proposal, scripted=scripted)


def _next_steps(proposal: SetupProposal, *, scripted: bool) -> Iterator[str]:
    if not proposal.first:
        return
    project = proposal.project
    waiting, total = len(proposal.unrecorded), len(project.toolkit.skills)
    yield f"\nNot guarded yet: the behaviour of {waiting:,} of {plural(total, 'skill')}. CI only checks their text."
    yield table(("Guard first", "Why"), proposal.first.items())
    key = next(iter(proposal.first))
    new, record = project.command_line("new", "case", key), project.command("record", scripted=scripted)
    by_hand = one_line(f"`{new}`, then `{record}`")
    if scripted:
        yield f"\nNext: {by_hand}."
    else:
        attended = project.command_line("try", key)
        yield "\n" + one_line(f"Next: `/skill-harness:guard {key}` in Claude Code, then `{attended}`.")
        yield f"Or, with an API key and no plugin: {by_hand}."


def _config(proposal: SetupProposal, *, confirmed: bool, scripted: bool) -> str:
    config, is_kept = proposal.project.toolkit.config, proposal.has_config
    # Once a toolkit is set up, a skill that isn't exempt is meant to be bound.
    exempt = [] if config.exempt or config.baseline else proposal.unrecorded
    toolkit = proposal.project.toolkit
    homes = {(each.project, each.plugin): each for each in (*toolkit.skills, *toolkit.commands)}
    # A project that names a model for its users has chosen already.
    chooses_model = not is_kept and not any(configured_model(toolkit, skill) for skill in homes.values())
    sections = (
        "" if is_kept else suggest.first_steps(proposal.first),
        suggest.SCRIPTED if scripted and not config.accept_scripted else "",
        suggest.MODEL if chooses_model else "",
        "" if config.baseline else suggest.BASELINE,
        suggest.ignored(proposal.hooks.ignore, confirmed=confirmed or is_kept, scratch=not is_kept),
        suggest.assignments(proposal.classes, confirmed=confirmed or is_kept),
        suggest.fixtures(_fixtures(proposal.project)),
        suggest.exemptions(exempt),
    )
    text = "\n".join(filter(None, sections))
    if len(exempt) > suggest.FEW:
        create(proposal.root / suggest.EXEMPT_FILE, suggest.exempt_file(exempt))
    if not create(proposal.root / CONFIG_FILE, text):
        then = "\nThen run `harness baseline`, to accept what those classes find.\n" if proposal.classes else ""
        return f"Kept {CONFIG_FILE}" + (f". Merge these lines into it:\n\n{text}{then}" if text else "")
    commands = sum(command.key in proposal.classes for command in proposal.project.toolkit.commands)
    classed = plural(len(proposal.classes) - commands, "skill") + f" and {plural(commands, 'command')}" * bool(commands)
    assigned = f"{classed} {'assigned a class' if confirmed else 'to confirm'}"
    where = f" (listed in {suggest.EXEMPT_FILE})" if len(exempt) > suggest.FEW else ""
    model = f"\nIt records with {FALLBACK_MODEL}. Your users' own default may be another model." * chooses_model
    return f"Wrote {CONFIG_FILE}: {assigned}, {len(exempt):,} exempt until recorded{where}{model}"


def _fixtures(project: Project) -> dict[str, str]:
    settled = project.begun() | project.toolkit.config.fixtures.keys()
    suggested = {skill.key: suggest_fixture(skill) for skill in project.toolkit.skills if skill.key not in settled}
    return {key: name for key, name in suggested.items() if name}


def _workflow(proposal: SetupProposal) -> Iterator[str]:
    path, source = workflow.workflow_path(proposal.root), proposal.source
    label, old = one_line(os.path.relpath(path, proposal.root)), path.read_bytes() if path.is_file() else b""
    if is_written := create(path, proposal.workflow):
        yield f"Wrote {label}, which installs {one_line(source)}"
    else:
        is_new = proposal.source_was_given and source.encode() not in old
        yield f"Kept {label}" + (one_line(f". To install {source}, set its HARNESS_SOURCE.") if is_new else "")
    if source == own_wheel() and (is_written or proposal.source_was_given):
        yield from _wheel(proposal.root)
    elif is_written and "://" in source and not proposal.source_was_given:
        yield "If that address needs a login, CI can't reach it. Then run this again with `--install-from wheel`."


def _wheel(root: Path) -> Iterator[str]:
    top = repository_of(root)
    path = require_within(top, own_wheel())
    write_atomically(path, workflow.pack_wheel())
    label = one_line(os.path.relpath(path, root))
    yield f"Wrote {label}, a copy of this installation for CI. Commit it with the rest."
    if ask_git(top, "check-ignore", "--", str(path)):
        yield f"To do: git ignores that file, so add it with `git add --force {label}`."


def _baseline(root: Path, name: str) -> Iterator[str]:
    if os.path.lexists(root / name):
        yield f"Kept {one_line(name)}"
        return
    findings = _findings(root)
    count = write_baseline(require_within(root, name), findings)
    shown = "; `harness check --no-baseline` shows them" if count else ""
    yield f"Wrote {one_line(name)}: {plural(count, 'finding')} accepted{shown}"
    errors = [found for found in findings if found.severity is Severity.ERROR]
    if accepted := list(filter(can_be_accepted, errors)):
        yield f"To do: mend {plural(len(accepted), 'error')} among them, which `harness check` no longer shows:"
        yield from _some([f"{found.path}:{found.line}: {found.message}" for found in accepted])
    if classed := [f.path for f in findings if f.rule in _OF_A_WRONG_CLASS and f.severity is not Severity.NOTICE]:
        yield f"In {len(classed):,} of them a skill's text goes beyond its class, so the class may be a wrong guess:"
        yield from _some(list(dict.fromkeys(classed)))
    if left := len(errors) - len(accepted):
        yield f"To do: `harness check` still fails, on {plural(left, 'error')} that no baseline can accept."


def _some(lines: Sequence[str]) -> Iterator[str]:
    yield from (f"  {one_line(line)}" for line in lines[:_MAX_NAMED])
    if more := len(lines[_MAX_NAMED:]):
        yield f"  ... and {more:,} more"


def _findings(root: Path) -> list[Finding]:
    return check_toolkit(load_toolkit(root), baseline=False).findings


def _attributes(path: Path) -> str:
    old = path.read_bytes() if path.exists() else b""
    if _TAPES.encode() in old:
        return f"Kept {path.name}"
    append(path, _FOLD.format(_TAPES))
    return f"{'Added a line to' if old else 'Wrote'} {path.name}, which folds tapes in a pull request"
