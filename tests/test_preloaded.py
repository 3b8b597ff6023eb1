"""The tests' quick way to start a recording command behaves as a new process does."""

import os

import pytest
from support import preloaded


def test_it_prints_and_exits_as_a_new_process_does(kit):
    kit.skill("look", [{"bash": "git status"}])
    calls = [("record", "--scripted", "--dry-run"), ("record", "--no-such-flag")]
    assert all(preloaded.suits(call, {"LANG": kit.env["LANG"]}) for call in calls)
    forked = [kit.run(*call) for call in calls]
    kit.preloads = False
    fresh = [kit.run(*call) for call in calls]
    assert [done.returncode for done in fresh] == [0, 2]
    assert [(d.returncode, d.stdout, d.stderr) for d in forked] == [(d.returncode, d.stdout, d.stderr) for d in fresh]


@pytest.mark.parametrize("name", ["PYTHONHASHSEED", "LANG", "LC_ALL", "SSL_CERT_FILE"])
def test_a_variable_that_is_read_at_the_start_gets_a_new_process(kit, name):
    assert not preloaded.suits(["record"], kit.env | {name: os.devnull})
