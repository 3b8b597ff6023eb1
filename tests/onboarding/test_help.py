import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pexpect
import pytest
import typer
from support.kit import HARNESS

from harness.cli import build_app
from harness.cli._options import Task

COMMANDS = typer.main.get_command(build_app()).commands
COLOUR = re.compile(r"\x1b\[(?:\d+;)*(?:3[0-8]|4[0-8]|9[0-7])(?:;\d+)*m")


def test_the_version_is_the_projects(cli, pytestconfig):
    project = tomllib.loads((pytestconfig.rootpath / "pyproject.toml").read_text())["project"]
    assert cli("--version")[:2] == (0, f"skill-harness {project['version']}\n")


def test_help_groups_the_commands_by_task_and_ends_on_the_first_steps(cli):
    out = cli("--help").out
    panels = dict(re.findall(r"╭─ (.+?) ─+╮\n(.*?)╰", out, re.S))
    assert list(panels)[1:] == [task for task in Task if task in panels]
    assert re.findall(r"^│ (\w+)", panels[Task.START], re.M)[:3] == ["init", "new", "import"]
    every_day = ["survey", "check", "try", "record", "assert", "diff", "report"]
    assert re.findall(r"^│ (\w+)", panels[Task.VERIFY], re.M) == every_day
    assert re.findall(r"^│ (\w+)", "\n".join(out.splitlines()[:24]), re.M)[:5] == every_day[:5]
    assert re.search(r"Examples *\n +harness survey +# judge", out)


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_examples_that_fit_a_line_and_use_its_own_options(cli, name):
    examples = [line.strip() for line in cli(name, "--help").out.partition("Examples")[2].splitlines() if line.strip()]
    assert examples
    options = {option for parameter in COMMANDS[name].params for option in (*parameter.opts, *parameter.secondary_opts)}
    for example in examples:
        words = shlex.split(example, comments=True)
        assert words[:2] == ["harness", name]
        assert {word for word in words if word.startswith("--")} <= options


@pytest.mark.parametrize("argument", ["--help", "check", "assert"])
def test_a_terminal_gets_colour_unless_no_color_is_set(kit, argument):
    kit.skill("tidy", body="Use `subagent_type: ghost`.")

    def output(**env):
        environment = kit.env | {"TERM": "xterm-256color"} | env
        return pexpect.run(shlex.join([*HARNESS, argument]), cwd=kit.root, env=environment, encoding="utf-8")

    assert COLOUR.search(output())
    assert not COLOUR.search(output(NO_COLOR="1"))


def test_bash_completes_commands_options_and_values(kit):
    script = """
        eval "$(harness --show-completion)"
        for line in "harness ini" "harness assert --form" "harness assert --format ju" "harness new fi"; do
            COMP_WORDS=($line); COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
            _harness_completion harness; echo "${COMPREPLY[*]}"
        done
    """
    env = kit.env | {"PATH": f"{Path(sys.executable).parent}:{kit.env['PATH']}"}
    done = subprocess.run(["bash", "-c", script], env=env, capture_output=True, text=True, timeout=120)
    assert done.stdout.splitlines() == ["init", "--format", "junit", "fixture"], done.stderr
