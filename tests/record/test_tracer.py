"""The tracer attaches while the runtime starts, and either of the two can be first."""

import asyncio
import json
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from types import SimpleNamespace

import pytest
from support.evidence import project_of

from harness.evidence.events import Ran, Shown
from harness.record import recorder
from harness.record.observers import clock
from harness.record.runtimes import launcher

pytestmark = pytest.mark.sandbox

ATTACHES_BEFORE_THE_EXEC = """
import os, sys
from harness.record.inside.tracer import Tracer
waits, releases = os.pipe()
if (runtime := os.fork()) == 0:
    os.read(waits, 1)
    os.execve("/bin/sh", ["sh", "-c", 'sh -c "$CALL"; :'], {"CALL": ": a-shell; /bin/uname; :"})
tracer = Tracer(lambda: True)
folders = {"shim_folders": [], "world": [], "machinery": [], "toolkit": ""}
tracer.attach(runtime, {"shell_mark": "a-shell", "hook_mark": "a-hook", "log": sys.argv[1], **folders})
os.write(releases, b".")
tracer.follow(until=runtime)
"""


def test_a_runtime_that_is_slow_to_start_has_its_programs_noted(tmp_path):
    (log := tmp_path / "log").touch()
    subprocess.run([sys.executable, "-c", ATTACHES_BEFORE_THE_EXEC, log], check=True, timeout=60)
    notes = map(json.loads, log.read_text().splitlines())
    assert [note["argv"] for note in notes if note["event"] == "harness-program"] == [["/bin/uname"]]


def test_a_run_that_is_ready_ahead_waits_for_its_turn_and_loses_no_time(kit, monkeypatch):
    kit.skill("first", [{"bash": "sleep 6; date +%s.%N"}])
    kit.skill("second", [{"bash": "true"}], body="It began at !`date +%s.%N > began`", timeout=6)
    project, times, stops = project_of(kit), [], []
    jobs = [recorder.Job(case, case.spec.script) for case in project.cases()]
    # Only the wait is to be tried against the limit, so the clock stops when the first run has ended.
    monkeypatch.setattr(clock, "time", SimpleNamespace(monotonic=lambda: min([time.monotonic(), *stops])))
    jobs[0] = replace(jobs[0], inspect=lambda _: stops.append(time.monotonic()))
    jobs[1] = replace(jobs[1], inspect=lambda world: times.append(float((world.repo / "began").read_text())))
    first, second = (made.runs[0] for made in recorder.run_scripts(project, jobs, jobs=1, sandbox="auto"))
    assert (first.outcome.problems, second.outcome.problems) == ((), ())
    (ended,) = (float(event.text) for event in first.tape.events if isinstance(event, Shown))
    assert times[0] > ended


def test_a_supervisor_that_is_slow_to_start_misses_no_shell_line(kit, tmp_path, monkeypatch):
    slowed = shutil.copytree(launcher.INSIDE, tmp_path / "inside") / "supervisor.py"
    slowed.write_text(f"import time; time.sleep(4)\n{slowed.read_text()}")
    monkeypatch.setattr(launcher, "INSIDE", slowed.parent)
    kit.skill("look", [{"bash": "ls"}], body="It runs on !`uname`")
    project = project_of(kit)
    (case,) = project.cases(["look"])
    with recorder.Recorder(project) as recording:
        (run,) = asyncio.run(recording.run(recorder.Job(case, case.spec.script))).runs
    assert [event.name for event in run.tape.events if isinstance(event, Ran)] == ["uname", "ls"]
