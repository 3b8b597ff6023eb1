"""What every Runtime does, seen through the recorder. A new one is one more class in `RUNTIMES`."""

import asyncio
import os

import pytest
from support.evidence import project_of
from support.kit import Kit, processes_with

from harness.evidence.snapshot import Code
from harness.record import recorder
from harness.record.runtimes.session import Session

RUNTIMES = [Session]
MARKER = f"602.{os.getpid()}"
SERVES = {"bash": f"sleep {MARKER} >/dev/null 2>&1 &"}
pytestmark = [pytest.mark.sandbox, pytest.mark.xdist_group("runtime-conformance")]


@pytest.fixture(scope="module", params=RUNTIMES, ids=lambda kind: kind.name)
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

    class Watched(request.param):
        async def run(self, start):
            found[case.component.name] = ending = await super().run(start)
            return ending

    with recorder.Recorder(project, runtime=Watched) as recording:
        for case in project.cases(["talks", "fails", "rambles", "hangs", "crashes"]):
            (run,) = asyncio.run(recording.run(recorder.Job(case, case.spec.script))).runs
            found[case.component.name] = (found[case.component.name], run)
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
