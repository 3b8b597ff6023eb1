"""A second process changes no result, whatever becomes of it."""

import json
import subprocess
import sys

import pytest
from support.evidence import store

from harness.lint.catalogue import rule_names
from harness.lint.engine import _ABOUT_AGENTS

# In a process of its own, as pytest's workers have threads.
PRELUDE = """
import os, signal, threading, time
from harness import forking
def side_by_side(*jobs):
    return sum(forking.side_by_side(*jobs), [])
os.sched_getaffinity = lambda _: {0, 1}
PARENT = os.getpid()
def where():
    return ["here" if os.getpid() == PARENT else "apart"]
def has_children():
    try:
        return bool(os.waitpid(-1, os.WNOHANG))
    except ChildProcessError:
        return False
"""


def printed(code):
    done = subprocess.run([sys.executable, "-c", PRELUDE + code], capture_output=True, text=True, timeout=60)
    assert not done.stderr
    return done.stdout.splitlines()


def test_the_second_job_runs_apart_and_its_answer_can_be_large():
    code = """
print("once")
both = side_by_side(where, lambda: where() + ["x" * 5_000_000])
print(both[:2], len(both[2]), has_children())
"""
    assert printed(code) == ["once", "['here', 'apart'] 5000000 False"]


@pytest.mark.parametrize(
    "mishap", ["os.kill(os.getpid(), signal.SIGKILL)", "1 / 0", "os._exit(0)", "return [lambda: 'no pickle']"]
)
def test_a_copy_that_gives_no_answer_is_made_up_for(mishap):
    code = f"""
def second():
    if os.getpid() != PARENT:
        {mishap}
    return where()
print(side_by_side(where, second), has_children())
"""
    assert printed(code) == ["['here', 'here'] False"]


def test_half_an_answer_is_none():
    code = """
def second():
    if os.getpid() != PARENT:
        signal.alarm(1)
    return where() + ["x" * 5_000_000]
def first():
    os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOWAIT)
    return []
print(side_by_side(first, second)[0])
"""
    assert printed(code) == ["here"]


@pytest.mark.parametrize("jobs", ["fail, lambda: time.sleep(600)", "where, fail"])
def test_an_error_of_either_job_is_raised_and_leaves_no_process(jobs):
    code = f"""
def fail():
    raise OSError("no room")
try:
    side_by_side({jobs})
except OSError as error:
    print(error, has_children())
"""
    assert printed(code) == ["no room False"]


@pytest.mark.parametrize(
    "obstacle",
    [
        "threading.Thread(target=time.sleep, args=(600,), daemon=True).start()",
        "import _thread; _thread.start_new_thread(time.sleep, (600,))",
        "os.sched_getaffinity = lambda _: {0}",
        "signal.signal(signal.SIGCHLD, signal.SIG_IGN)",
        "os.fork = lambda: os.close(-1)",
    ],
)
def test_both_run_here_when_a_copy_is_unsafe_useless_or_refused(obstacle):
    assert printed(f"{obstacle}\nprint(side_by_side(where, where))") == ["['here', 'here']"]


def test_the_rules_that_run_apart_exist():
    assert set(_ABOUT_AGENTS) <= set(rule_names())


def test_check_and_assert_give_the_same_with_a_second_process(kit):
    for name in "abcde":
        kit.skill(name, [{"bash": "ls"}], body="Spawn `nobody-at-all`, and see [the notes](gone.md).")
    kit.agent("idler")
    kit.cases("agent.idler", {"prompt": "Help."})
    for name in "abd":
        store(kit, name)
    orphan = (kit.root / "snapshots/a/default.json").read_bytes()
    kit.write({"skills/d/more.md": "New.", "snapshots/gone/default.json": orphan})
    code = f"""
import json, pathlib
from harness.lint.engine import check_toolkit
from harness.toolkit.discovery import load_toolkit
from harness.verify.project import Project
def results(fork):
    root = pathlib.Path({str(kit.root)!r})
    return check_toolkit(load_toolkit(root)), Project(load_toolkit(root)).assess(fork=fork)
checked, assessed = forked = results(True)
assert forked == results(False)
print(json.dumps([sorted({{f.rule for f in checked.findings}}), assessed.counts, len(assessed.strays)]))
"""
    assert json.loads(printed(code)[0]) == [
        ["dead-link", "orphan-agent", "unknown-agent"],
        {"pass": 2, "stale": 1, "missing": 3},
        1,
    ]
