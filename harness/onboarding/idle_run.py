"""Finds what a toolkit's own hooks write, by a scripted run that does nothing."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from harness.console import note
from harness.errors import HarnessError
from harness.evidence.effects import FileChange
from harness.evidence.snapshot import Code, Run
from harness.record import require_recording
from harness.spec.cases import Action, CaseSpec
from harness.spec.config import DEFAULT_IGNORE, SandboxName
from harness.spec.fixtures import STOCK, load_fixture
from harness.spec.patterns import Places
from harness.toolkit.casebook import Case
from harness.toolkit.claude_code import GENERAL_PURPOSE
from harness.toolkit.loading import Loading, loading_of
from harness.toolkit.model import Toolkit
from harness.toolkit.tree import join
from harness.toolkit.wiring import HOOKS_FILE
from harness.verify.contracts.base import describe
from harness.verify.project import Project

# No skill is invoked. The command and the agent change nothing, but set off the hooks that watch for those.
_IDLE = CaseSpec(
    name="idle", prompt="Do nothing.", timeout=120, script=(Action(bash="true"), Action(agent=GENERAL_PURPOSE))
)
_OTHER_EFFECTS = {
    "lost_work": "threw away uncommitted work",
    "commits": "made a commit",
    "git": "changed git's state",
    "pushes": "pushed",
    "processes": "left a process running",
}


@dataclass
class HookReport:
    ignore: dict[str, str] = field(default_factory=dict)
    """Each suggested pattern, with the change that calls for it."""
    notes: list[str] = field(default_factory=list)


def watch_hooks(project: Project, *, sandbox: SandboxName) -> HookReport:
    toolkit = project.toolkit
    by_loading = {loading_of(toolkit, skill): skill for skill in toolkit.skills}
    subjects = [skill for loading, skill in by_loading.items() if _has_hooks(toolkit, loading)]
    if not subjects:
        return HookReport(notes=["The toolkit's settings and plugins have no hooks, so there was none to watch."])
    where = "in the sandbox" if sandbox != "none" else "on this machine, with no sandbox"
    try:
        require_recording()
        note(f"Running the toolkit's hooks {where}, to see what they write. No model is called.")
        from harness.record.recorder import run_scripts
        from harness.record.rig import Job

        # The toolkit's own fixture of this name could need the network, which nobody has agreed to.
        fixture = load_fixture(toolkit.root, STOCK / _IDLE.fixture)
        jobs = [Job(Case(subject, _IDLE, fixture), _IDLE.script) for subject in subjects]
        runs = [recording.runs[0] for recording in run_scripts(project, jobs, jobs=2, sandbox=sandbox)]
    except HarnessError as error:
        later = "Run `harness init` again after that, to see the `ignore` lines."
        return HookReport(notes=[f"Skipped the run that shows what the toolkit's hooks write: {error} {later}"])
    report = HookReport()
    for run in runs:
        _read(run, report, (*DEFAULT_IGNORE, *toolkit.config.ignore))
    report.notes = list(dict.fromkeys(report.notes))
    return report if report.ignore or report.notes else HookReport(notes=["The hooks wrote nothing in an idle run."])


def _has_hooks(toolkit: Toolkit, loading: Loading) -> bool:
    tree, plugin = toolkit.tree, loading.plugin
    if plugin and (tree.document(join(plugin.root, HOOKS_FILE)).text.strip() or "hooks" in (plugin.entry or {})):
        return True
    settings = plugin.manifest if plugin else loading.project and join(loading.project, ".claude/settings.json")
    return bool(settings) and '"hooks"' in tree.document(settings or "").text


def _read(run: Run, report: HookReport, ignored: tuple[str, ...]) -> None:
    for problem in run.outcome.problems:
        if problem != run.outcome.problem(Code.NOT_LOADED):
            report.notes.append(f"The idle run may have missed some of what the hooks write: {problem}.")
    for change in (*run.effects.files, *run.effects.outside):
        if Places.of(ignored).covers(change.path):
            continue
        if change.change == "added" or change.path.startswith(".claude/"):
            report.ignore |= dict.fromkeys(patterns_for(change), f"a hook {describe(change)}")
        else:
            report.notes.append(f"A hook {describe(change)}. To ignore that would hide a skill's own edits.")
    for kind, deed in _OTHER_EFFECTS.items():
        if getattr(run.effects, kind):
            report.notes.append(f"A hook {deed}. That counts against each skill whose class doesn't allow it.")


def patterns_for(change: FileChange) -> Iterator[str]:
    """As narrow as will hold for the next run, in which a date or a session's id differs."""
    literal = re.sub(r"[\\*?\[\]]| $", lambda match: f"\\{match[0]}", change.path)
    pattern = re.sub(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|\d[\d_:T-]{2,}\d", "[0-9a-f]*", literal)
    pattern = pattern if change.path.startswith(("~/", "$TMPDIR/", "$TOOLKIT/")) else f"/{pattern}"
    yield pattern
    if pattern.endswith("/"):
        yield f"!{pattern}?*"  # the empty folder, and not what a skill puts in it
