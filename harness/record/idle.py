"""Plays a case for free before it is paid for, with a model that does nothing but load the skill."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import msgspec

from harness.console import clipped, one_line
from harness.evidence.snapshot import Check, Code, Problem, Recording, Run
from harness.model.batch import Batch, gather
from harness.record.merge import with_tape
from harness.record.recorder import Recorder
from harness.record.rig import Job
from harness.spec.cases import Action, Script
from harness.spec.surroundings import Surroundings
from harness.standins.answers import missing_programs
from harness.storage import Damaged
from harness.toolkit.casebook import Case
from harness.toolkit.loading import loading_of
from harness.verify.freshness import changed_inputs
from harness.verify.project import Project
from harness.verify.promises.matching import NOT_FOUND

_FATAL = (Code.NOT_LOADED, Code.SHELL_LINE, Code.CANT_CHECK)
_COMMON_TOOLS = {
    *("black", "build", "coverage", "flake8", "isort", "mypy", "nox", "pip", "pre_commit", "pylint", "pyright"),
    *("pytest", "ruff", "tox", "uv", "node", "npm", "npx", "pnpm", "yarn", "eslint", "jest", "mocha", "prettier"),
    *("tsc", "vitest", "bundle", "cargo", "dotnet", "go", "java", "make", "mvn", "rspec", "ruby"),
}
_NO_MODULE = re.compile(r"No module named '?(\w+)")
_MAX_TURNS, _MAX_QUOTED = 3, 300


async def doomed(recorder: Recorder, jobs: Sequence[Job], at_once: int) -> dict[str, Recording]:
    """The idle run of each case in which a paid run could prove nothing, by the case's id."""
    project, batch = recorder.project, Batch(at_once)
    alike: dict[object, list[Job]] = {}
    for job in jobs:
        if job.case.must_load or _commands(project, job):
            alike.setdefault(_what_decides(recorder, job), []).append(job)
    found: dict[str, Recording] = {}

    async def try_each(group: list[Job]) -> None:
        for job in group:
            async with batch.slot(job.case.id):
                if not (recording := await _failed_idle_run(recorder, job)):
                    return
            found[job.case.id] = recording

    await gather(try_each(group) for group in alike.values() if not any(_has_worked(project, job) for job in group))
    return found


def _commands(project: Project, job: Job) -> list[str]:
    """With a network, the skill may install what they need."""
    promises = () if job.case.spec.network or job.case.is_control else project.promises(job.case)
    return sorted(promise.passes for promise in promises if promise.passes)


def _what_decides(recorder: Recorder, job: Job) -> object:
    spec = job.case.spec
    world = [getattr(spec, key) for key in Surroundings.__struct_fields__ if key not in ("replies", "user")]
    settings = [world, _typed(job), job.case.must_load, _commands(recorder.project, job)]
    return job.case.component.key, recorder.prepare(job).layout.root, msgspec.json.encode(settings)


def _typed(job: Job) -> str:
    """The prompt, if it is a slash command. Its arguments count, as a skill's shell lines can use them."""
    prompt = job.case.spec.prompt or ""
    return prompt if prompt.startswith("/") else ""


def _has_worked(project: Project, job: Job) -> bool:
    """Prose that has changed since doesn't count: a skill that it keeps from loading ends before the model is asked."""
    with suppress(Damaged):
        stored = project.store.read(job.case.id)
        if stored and all(change.name.endswith(".md") for change in changed_inputs(project, job.case, stored)):
            return any(_shows_that_it_works(run, _commands(project, job)) for run in stored.runs)
    return False


def _shows_that_it_works(run: Run, commands: list[str]) -> bool:
    ran = {check.command for check in run.outcome.checks if check.after != NOT_FOUND and not check.lacked_a_tool}
    return bool(run.tape.script) and not any(map(run.outcome.problem, _FATAL)) and ran.issuperset(commands)


def _loading_script(project: Project, case: Case) -> Script:
    """It calls the skill where a model would have to: after a user's own words, or another skill's command."""
    loading, subject = loading_of(project.toolkit, case.component), case.component
    typed = re.match(r"/(?:[\w.-]+:)?([^\s/]+)(?!\S)", case.spec.prompt or loading.default_prompt(subject))
    others = {each.name for each in project.toolkit.components} - {subject.name}
    needs_a_call = case.must_load and subject.kind != "agent" and (not typed or typed[1] in others)
    return (Action(tool="Skill", input={"skill": loading.name_of(subject)}),) if needs_a_call else ()


def _may_load_later(case: Case) -> bool:
    """A skill with `paths` is offered once such a file is touched, and a reply can be a slash command."""
    words = (reply if isinstance(reply, str) else reply.say or "" for reply in case.spec.replies)
    return "paths" in case.component.frontmatter or any(said.startswith("/") for said in words)


def _lacks_for_good(check: Check, said: str, hidden: Sequence[str]) -> bool:
    """Tells whether the command lacks something that the skill can't be meant to write, or to do without.

    A module may be one that it is about to write, and a program that only a script calls may be the fault that it is
    to mend. A common tool is taken for neither, unless the case hides it.
    """
    if not check.lacked_a_tool:
        lacking = missing_programs(said) if check.after == NOT_FOUND else []
    elif not (lacking := _NO_MODULE.findall(said)):
        return True
    return bool(_COMMON_TOOLS.intersection(lacking).difference(hidden))


async def _failed_idle_run(recorder: Recorder, job: Job) -> Recording | None:
    project, case = recorder.project, job.case
    script = _loading_script(project, case)
    spec = msgspec.structs.replace(case.spec, replies=(), user=None, max_turns=_MAX_TURNS)
    recording = await recorder.run(replace(job, case=replace(case, spec=spec), turns=script, inspect=None))
    (run,) = recording.runs
    problems = [problem for problem in run.outcome.coded_problems if problem.code in _FATAL]
    if _may_load_later(case):
        problems = [problem for problem in problems if problem.code != Code.NOT_LOADED]
    if any(problem.code not in (*_FATAL, Code.TURNS) for problem in run.outcome.coded_problems):
        return None  # a crash or a timeout says nothing of the next run
    for check in (check for check in run.outcome.checks if check.command in _commands(project, job)):
        said = run.tape.check_outputs.get(check.command, "")
        if check.before != 0 and _lacks_for_good(check, said, case.spec.hide):
            last = clipped(one_line(said.strip().rpartition("\n")[2]), _MAX_QUOTED)
            text = f"the sandbox lacks a program that `{check.command}` needs ({last})"
            problems.append(Problem(Code.CANT_CHECK, text))
    if not problems:
        return None
    outcome = msgspec.structs.replace(run.outcome, coded_problems=tuple(problems))
    run = with_tape(replace(run, outcome=outcome), cost_usd=0.0, script=(), requests=())
    return project.fingerprints.stamped(case, replace(recording, source=job.source, runs=(run,)), recorder.started)
