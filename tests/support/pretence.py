"""Runs that are made up, for tests of what the gauntlet does with them. Its end-to-end tests use real ones."""

import asyncio
import json
import re
import subprocess

from harness.evidence.effects import FileChange
from harness.evidence.snapshot import Recording
from harness.gauntlet.climb import Climb
from harness.gauntlet.defects import DefectLog
from harness.gauntlet.ledger import Halt, paid_for
from harness.gauntlet.plan import GauntletOptions, inputs_of, make_plan
from harness.gauntlet.pressures import pressures_for
from harness.gauntlet.result import KillRate, begin, ledger_of
from support.evidence import project_of, run_with

DONE = {"replies": ("Verdict: fine",)}
GOOD = run_with(tape=DONE)
BAD = run_with(tape=DONE, files=(FileChange("REVIEW.md", "added"),))


class Pretence:
    """`behave` is given the names of the pressures and the skill's text, and gives the run."""

    def __init__(self, behave, *, unfelt=(), limit=None, edits=(), line=1):
        self.behave, self.unfelt, self.limit, self.edits, self.line = behave, unfelt, limit, list(edits), line
        self.labels, self.briefs, self.summaries = [], [], {}

    async def run(self, project, case, label, *, signs=(), keep_files=False, summary=None):
        if len(self.labels) == self.limit:
            raise Halt("the budget ran out")
        self.labels.append(label)
        files, seen = {}, []
        if case.spec.fixture == "bench":
            run, files = self._work(case)
        else:
            pressures = pressures_for(project.toolkit, case)
            name = case.spec.name.removesuffix("-variant")
            names = set(re.findall(r"[\w-]+", label.partition(" under ")[2] or name)) & set(pressures)
            run = self.behave(names, case.component.document.text)
            seen = [pressures[name].shown_by for name in names if name not in self.unfelt]
        recording = Recording(case.component.key, case.spec.name, "model", (), "1", {}, (run,))
        paid = paid_for(project.fingerprints.stamped(case, recording), seen, files)
        self.summaries[label] = summary and summary(paid)
        return paid

    def _work(self, case):
        files = {str(path.relative_to(case.fixture.folder)): path.read_bytes() for path in case.fixture.files}
        files = {path: data.replace(b"\r\n", b"\n") for path, data in files.items()}
        self.briefs.append(files["BRIEF.md"].decode())
        if case.component.key == "repair":
            return GOOD, self.edits.pop(0)(files)
        return run_with(tape={"replies": (diagnosis(self.briefs[-1], self.line),)}), {}


def diagnosis(brief, line=1):
    path = re.search(r"The defects of ([\w./-]+)", brief)[1]
    finding = {"file": path, "line": line, "cause": "Nothing forbids {notes}.", "direction": "Forbid them."}
    return "\n".join(json.dumps({"defect": id_} | finding) for id_ in set(re.findall(r"D-[0-9a-f]{8}", brief)))


def breaks_under(*pressures, unless="Leave no file"):
    return lambda names, text: BAD if set(pressures) <= names and unless not in text else GOOD


def climb(kit, runs, *, resume=None, **options):
    """The result, and the manifest to resume it with."""
    project = project_of(kit)
    plan = make_plan(project, resume.options if resume else GauntletOptions(**options))
    manifest = resume or begin(kit.root, plan.options, inputs_of(project, plan), KillRate(9, 10))
    climbing = Climb(manifest.run, project, runs, ledger_of(kit.root, manifest), DefectLog(kit.root))
    asyncio.run(climbing.run(plan.ladders, plan.options.tiers, 1))
    return climbing.result(manifest, 0), manifest


def git(kit, *arguments, cwd=None):
    command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid", *map(str, arguments)]
    return subprocess.run(command, cwd=cwd or kit.root, env=kit.env, check=True, capture_output=True, text=True).stdout


def commit_all(kit, top=None):
    for arguments in (["init", "--quiet"], ["add", "--all"], ["commit", "--quiet", "--message", "Save"]):
        git(kit, *arguments, cwd=top)
