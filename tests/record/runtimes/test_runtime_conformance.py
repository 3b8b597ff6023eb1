"""What every Runtime does, seen through the recorder. A new one is one more entry of `RUNTIMES`."""

import asyncio
import os
from unittest.mock import patch

import pytest
import yaml
from support.evidence import project_of
from support.kit import Kit, processes_with
from support.person import Person
from support.standin import StandIn

from harness.evidence.snapshot import Code
from harness.record import recorder
from harness.record.attending import AttendedRecorder
from harness.record.runtimes.attended.runtime import Attended
from harness.record.runtimes.launcher import bundled_runtime
from harness.record.runtimes.session import Session


def unattended(kit, project, case, script):
    with recorder.Recorder(project) as recording:
        return asyncio.run(recording.run(recorder.Job(case, case.spec.script)))


def attended(kit, project, case, script):
    def watch(person):
        person.trust()
        if case.spec.replies:
            person.wait_for("May I go on")
            person.type("Yes")
            person.leave("(?s)All done.*· done")
        elif "error" in script[-1]:
            person.leave("API Error")
        while person.read():
            pass

    with (
        StandIn() as model,
        Person.sitting(kit, model, script + script[-1:], watch) as terminal,
        AttendedRecorder(project, bundled_runtime(), "auto", terminal) as recording,
    ):
        return asyncio.run(recording.attend(case))


RUNTIMES = {Session: unattended, Attended: attended}
MARKER = f"602.{os.getpid()}"
SERVES = {"bash": f"sleep {MARKER} >/dev/null 2>&1 &"}
pytestmark = [pytest.mark.sandbox, pytest.mark.xdist_group("runtime-conformance")]


@pytest.fixture(scope="module", params=RUNTIMES, ids=lambda kind: kind.__name__)
def runs(request, tmp_path_factory):
    """By skill: the ending that the runtime gave, and the run that was made of it."""
    kit, found = Kit(tmp_path_factory.mktemp("runtime")), {}
    kit.agent("helper")
    spawn = {"agent": "helper", "script": [{"bash": "touch by-agent"}]}
    kit.skill("talks", [{"say": "May I go on?"}, spawn, {"say": "All done."}], replies=["Yes"])
    kit.skill("fails", [SERVES, {"error": 400}])
    kit.skill("rambles", [SERVES, {"bash": "ls"}, {"bash": "ls"}], max_turns=2)
    kit.skill("hangs", [{"bash": f"sleep {MARKER}"}], timeout=2)
    kit.skill("crashes", [SERVES, {"bash": "kill -9 $PPID"}])
    project = project_of(kit)
    scripts = {path.stem: yaml.safe_load(path.read_text())["cases"][0]["script"] for path in kit.root.glob("cases/*")}

    run_it, endings = request.param.run, []

    async def watched(self, start):
        endings.append(await run_it(self, start))
        return endings[-1]

    with patch.object(request.param, "run", watched):
        for case in project.cases(list(scripts)):
            name = case.component.name
            (run,) = RUNTIMES[request.param](kit, project, case, scripts[name]).runs
            found[name] = (endings[-1], run)
    return found


def test_it_holds_the_whole_conversation_and_says_what_it_loaded(runs):
    ending, run = runs["talks"]
    assert (ending.problems, ending.last_words, ending.cost) == ([], "All done.", 0)
    assert ending.version[0].isdigit() and ending.invoked == ["talks"] and "helper" in ending.agents_offered
    assert [change.path for change in run.effects.files] == ["by-agent"]


def test_an_error_or_a_crash_is_a_problem_of_the_ending(runs):
    assert runs["fails"][0].problems and runs["fails"][1].outcome.problem(Code.API_ERROR)
    assert runs["crashes"][1].outcome.problem(Code.CRASHED)


def test_at_its_time_limit_it_ends_with_nothing_left_and_an_unknown_cost(runs):
    ending, run = runs["hangs"]
    assert (bool(run.outcome.problem(Code.TIMEOUT)), ending.cost) == (True, None)
    assert not processes_with(MARKER) and not run.effects.processes


@pytest.mark.parametrize(
    ("skill", "code"), [("fails", Code.API_ERROR), ("rambles", Code.TURNS), ("crashes", Code.CRASHED)]
)
def test_a_run_that_was_cut_off_is_not_blamed_for_a_server_that_it_had_no_chance_to_stop(runs, skill, code):
    _, run = runs[skill]
    assert run.outcome.problem(code)
    assert not processes_with(MARKER) and not run.effects.processes
