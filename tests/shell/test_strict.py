import os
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
    "{ false; true; } && true",
    "(false; true) && true",
    "{ false; true; } 2>&1 && true",
    "for x in false true; do $x; done && true",
    "true || false && { false; true; } && true",
    "x=$(false); true",
    "x=$(grep a /dev/null); true",
    "if true; then ! true; true; fi",
    "if false; then :; elif true; then false && true; true; else :; fi",
    "if false; then :; else ! true; true; fi",
    "case a in a) ! true; true;; esac",
    "true && exit 1; true",
    "(echo FAILED; exit 1) | grep -q FAILED && exit 1; true",
    "false && exit 0; true",
    "for x in a b; do false && continue; done",
    "for x in a b; do false && break; done",
    "true; test $? -eq 2",
    "false; echo $?",
    "false | cat; test $? -eq 0",
    "n=$(echo a | grep -c a); test $n = 0",
    "false & wait",
    "false & true & sleep 0.1; wait; true",
    "for x in false true; do $x & done; wait",
    "false & a=$!; true & wait $!; wait",
    "false | cat &\nwait",
    "false | cat & sleep 0.1; wait",
    "false | cat 2>&1 & sleep 0.1; wait $!",
    "sh <<EOF | cat &\nexit 1\nEOF\nsleep 0.1; wait",
    "true; ! true | cat&wait",
    "[ -f a ] && echo found; true",
    "true; [ -f a ] && rm a",
    "n=0; for x in true false; do $x && ((n++)); done; test $n = 0",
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
    "sleep 9 & true; kill $!; wait",
    "false & wait $! || true; wait",
    "false & true",
    "true; true | cat& wait",
    "true & # a comment\n{ true & }; (true &); test $((3 & 1)) = 1; wait",
    "[ -f a ] && rm a; test -f b && . ./b; true",
    "n=0; ((n++)); test $n = 1",
    "n=0; for x in true false; do $x && ((n++)); done; test $n = 1",
    "n=0; for x in true false; do $x && n=$((n + 1)); done; test $n = 1",
    "false && exit 1; exit 0",
    "false && { echo found; exit 1; }; true",
    "for x in a b; do echo $x | grep -q c && exit 1; done; true",
    "for x in false true; do $x && continue; true; done",
    "sh -c 'exit 2'; test $? -eq 2",
    "sh <<EOF\nexit 2\nEOF\nstatus=$?; [ $status = 2 ]",
    "n=$(grep -c a /dev/null); test $n = 0",
    "if false; true; then true; true; else false; fi",
    "diff <(echo a) <(echo a)",
    "for x in a b\ndo\n  true && true # c\n  false || continue\ndone",
    "(false && true; false) || true",
    "{ false; true; } && true || true",
    "{ false; false; } 2>&1 || true",
    "! { false; false; }",
    "! { false; false; } | grep -q a",
    "if { false; false; }; then exit 1; fi",
    "f() { false; false; }; f || true",
    "while read x; do test $x = a && continue; true; done <<< b || true",
    'test -z "$(grep TODO /dev/null)"',
    'test "$(grep -c TODO /dev/null)" = 0',
    'test -z "$(ls *.orig 2>/dev/null)"',
    'test -z "$(ls -A $TMPDIR)"',
    'test -z "$(< /dev/null)"',
    'test "$(echo "$(echo a)" b)" = "a b" && test `echo c` = c',
    'test "$((1 + 1))" = 2 && test "$( (echo a) )" = a; exit 0',
    'f() { test "$(echo $1)" = a; }; f a # a comment',
    "cat <<EOF | grep -qx 'a%s'\n$(echo a)%s\nEOF",
]
CRASH = "sh -c 'echo Traceback >&2; exit 1'"
HIDDEN = {
    f'test -z "$({CRASH})"': 1,
    f"test -z `{CRASH}`": 1,
    f'test "$({CRASH} | wc -l)" = 0': 1,
    f'test -z "$({CRASH})" || exit 3': 1,
    f'test -z "$(echo $({CRASH}))"; exit 0': 1,
    f"for x in $({CRASH}); do false; done": 1,
    f"export x=$({CRASH})": 1,
    f"diff /dev/null <({CRASH})": 1,
    "n=$(grep TODO Traceback | wc -l); test $n = 0": 1,
    f'if [ -n "$({CRASH})" ]; then exit 3; fi': 1,
    'test -z "$(grep TODO Traceback)"': 1,
    f"! {CRASH} | grep -q TODO": 1,
    f"! {CRASH} | cat | grep -q TODO": 1,
    f"if {CRASH} | grep -q TODO; then exit 3; fi": 1,
    f"{CRASH} | grep -q TODO && exit 3; true": 1,
    "! grep TODO Traceback | grep -qv x": 1,
    f"! ({CRASH} || true) | grep -q TODO": 0,
    "! (echo Traceback >&2; grep TODO /dev/null) | grep -q TODO": 0,
    f'test -z "$({CRASH} || true)"': 0,
    f'x="$({CRASH})" || true': 0,
    'test -z "$(echo Traceback >&2)"': 0,
    'test -z "$(echo Traceback >&2 | grep TODO)"': 0,
}


def run(command, folder):
    variables = {"PATH": os.environ["PATH"], "TMPDIR": str(folder)}
    argv = ["bash", "-c", strict(command)]
    return subprocess.run(argv, cwd=folder, env=variables, capture_output=True, text=True, timeout=60)


@pytest.mark.parametrize(("command", "status"), HIDDEN.items())
def test_a_substitution_that_fails_with_a_complaint_fails_the_command(tmp_path, command, status):
    done = run(command, tmp_path)
    assert (done.returncode, "inside $(...)" in done.stderr) == (status, bool(status))
    assert "Traceback" in done.stderr and has_parts(command)


@pytest.mark.parametrize("command", FAILING + PASSING)
def test_a_command_fails_if_any_part_of_it_does(tmp_path, command):
    done = run(command, tmp_path)
    assert (done.returncode, done.stderr) == (int(command in FAILING), "")
    assert has_parts(command) or command in PASSING


@pytest.mark.parametrize("command", ["make test", "a && b || c", "python3 -c 'import a; a.b()'", "a\n"])
def test_the_status_of_some_commands_hides_nothing(command):
    assert not has_parts(command)
