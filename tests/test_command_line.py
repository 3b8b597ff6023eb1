"""How the command line starts, prints and ends."""

import os
import subprocess
import sys
from contextlib import redirect_stdout
from types import SimpleNamespace

import pytest
from support.kit import HARNESS

from harness.cli import main


@pytest.mark.parametrize("name", ["check", "assert"])
def test_a_report_in_a_pipe_has_no_colours(kit, name):
    kit.skill("look", body="Spawn `nobody-at-all`.")
    done = kit.run(name)
    assert done.returncode in (1, 3)
    assert "look" in done.stdout
    assert "\x1b" not in done.stdout


def test_a_reader_that_has_gone_is_no_crash_and_no_pass(kit):
    kit.skill("look")
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([*HARNESS, "check"], cwd=kit.root, env=kit.env, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (1, b"")


def test_what_the_terminal_cannot_show_is_escaped(kit):
    kit.skill("look", body="See [the notes](メモ.md).")
    assert r"\u30e1\u30e2.md" in kit.run("check", env={"PYTHONIOENCODING": "cp1252"}).stdout


def test_a_caller_can_catch_the_report_with_any_writer(kit):
    kit.skill("look")
    parts = []
    with redirect_stdout(SimpleNamespace(write=parts.append, flush=list)), pytest.raises(SystemExit):
        main(["check", str(kit.root)])
    assert "Checked 1 skill" in "".join(parts)


def test_an_error_that_quotes_a_file_is_no_command_to_a_ci_runner(kit):
    kit.write({"harness.yaml": '"x\\n::warning::one ##[warning]two": 1\n'})
    done = kit.run("check")
    assert done.returncode == 2
    assert "\n: :warning::one ## [warning]two" in done.stderr


@pytest.mark.parametrize("line", ["check", "check --format=json", "--debug check", "check --debug"])
def test_a_crash_exits_2_with_one_line_and_a_log(kit, monkeypatch, capsys, line):
    kit.skill("look")
    monkeypatch.chdir(kit.root)
    monkeypatch.setattr("tempfile.tempdir", str(kit.tmp))
    monkeypatch.setattr("harness.cli.check.load_toolkit", lambda root: 1 / 0)
    with pytest.raises(SystemExit) as ending:
        main(line.split())
    *trace, message = capsys.readouterr().err.splitlines()
    (log,) = kit.tmp.iterdir()
    assert ending.value.code == 2
    assert "crashed (ZeroDivisionError" in message
    assert message.endswith(str(log))
    assert "Traceback" in log.read_text()
    assert bool(trace) == ("--debug" in line)


@pytest.mark.sandbox
def test_keep_world_leaves_the_repository_and_nothing_else(kit):
    kit.skill("look", [{"bash": "echo seen > NOTES.md"}], kind="authoring")
    done = kit.run("record", "--scripted", "--keep-world")
    (kept,) = kit.tmp.iterdir()
    assert f"look/default left its repository in {kept / 'repo'}" in done.stderr
    status = subprocess.run(["git", "status", "--short"], cwd=kept / "repo", capture_output=True, text=True)
    assert "?? NOTES.md" in status.stdout


def without_the_extra(kit, code):
    lacking = "('aiohttp', 'anthropic', 'claude_agent_sdk', 'git')"
    command = [sys.executable, "-c", f"import sys; sys.modules.update(dict.fromkeys({lacking})); {code}"]
    return subprocess.run(command, cwd=kit.root, env=kit.env, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("line", "exit_code"),
    [
        ("--help", 0),
        ("record --dry-run", 0),
        ("record --scripted", 2),
        ("rerun", 2),
        ("calibrate", 2),
        ("gauntlet --budget 5", 2),
        ("defects", 0),
        ("fix --dry-run", 0),
    ],
)
def test_without_the_extra_only_running_a_skill_is_refused(kit, line, exit_code):
    kit.skill("look", [{"bash": "ls"}])
    done = without_the_extra(kit, f"from harness.cli import main; main({line.split()})")
    assert (done.returncode, "needs the `record` extra" in done.stderr) == (exit_code, bool(exit_code))


def test_the_api_checks_without_the_extra(kit):
    kit.skill("look")
    assert without_the_extra(kit, "import harness; print(harness.check_toolkit().checked['skills'])").stdout == "1\n"


@pytest.mark.parametrize("name", ["check", "assert"])
def test_the_quick_commands_import_no_other_and_nothing_slow(kit, name):
    kit.skill("look")
    lines = kit.run(name, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "typer" in imported
    assert imported.isdisjoint({"asyncio", "rich.console", "pydantic", "harness.record", "harness.survey"})
