import subprocess

import pytest

from harness.shell.strict import has_parts, strict

FAILING = [
    "false | tail -5",
    "false 2>&1 | cat | cat",
    "false |& cat",
    "false |\n  cat",
    "false | cat && true",
    "false | cat || exit 1",
    "false; true",
    "false\n# é\ntrue\n",
    "false && true\ntrue",
    "! true; true",
    "(false; true)",
    "for x in false true; do $x; done",
    "for x in false true; do $x && echo ok; done",
    "(false && true; true)",
    "(seq 200000; exit 1) | head -1",
    "! (echo FAILED; exit 1) | grep -q FAILED",
    "! (echo FAILED; exit 1) 2>&1 | grep -q FAILED",
    "! sh -c 'echo FAILED; exit 1' 2>&1 | cat | grep -q FAILED",
    "true && ! seq 200000 | grep -q 1",
    "if (echo FAILED; exit 1) | grep -q FAILED; then exit 1; fi",
    "if true; then false | cat; fi",
    "sh <<EOF | cat\nexit 1\nEOF",
    "sh <<EOF\nexit 1\nEOF\ntrue",
]
PASSING = [
    "true | tail -5",
    "echo é | cat; true # | no",
    "seq 200000 | head -1",
    "seq 200000 | grep -q 1",
    "python3 -c 'for n in range(99999): print(n)' | head -1",
    "yes | head -1",
    "false || true; true",
    "false | cat || true",
    "! false\n! echo a | grep b\ntrue",
    "if false | grep -q a; then exit 1; fi; true",
    'test -z "$(echo a | grep b)"',
    "echo a | while read x; do test $x = a; done",
    "case a in a|b) true;; esac; true",
    "cd /; x=1\ntest $PWD$x = /1",
    "test \"$(echo 'a | b; c')\" = 'a | b; c'",
    "cat <<EOF | grep -qx 'a | b'\na | b\nEOF\ntrue",
    "sleep 0 & wait",
    "for x in a b\ndo\n  true && true # c\n  false || continue\ndone",
    "(false && true; false) || true",
]


@pytest.mark.parametrize("command", FAILING + PASSING)
def test_a_command_fails_if_any_part_of_it_does(command):
    done = subprocess.run(["bash", "-c", strict(command)], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (int(command in FAILING), "")
    assert has_parts(command) or command in PASSING


@pytest.mark.parametrize("command", ["make test", "a && b || c", "python3 -c 'import a; a.b()'", "a\n"])
def test_the_status_of_some_commands_hides_nothing(command):
    assert not has_parts(command)
