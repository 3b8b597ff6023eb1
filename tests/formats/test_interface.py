"""What a released main offered to programs is still there: its commands, flags, JSON keys and Python API.

Run this file to print today's interface, which is how each `interface-N.txt` was made.
"""

import inspect
import json
import os
import shutil
import subprocess
import sys
import tempfile
import typing
from pathlib import Path

import pytest
from typer.main import get_command

import harness
from harness.cli import build_app

HERE = Path(__file__).parent
JSON_CALLS = (
    *("check --no-baseline", "assert", "audit --observations", "score --dry-run", "defects"),
    *("judge --dry-run", "gauntlet --dry-run", "diff --base HEAD~"),
)
KEYED_BY_DATA = (".axes", ".env", ".files", ".hooks", ".stubs")


def flags():
    for name, command in get_command(build_app()).commands.items():
        for parameter in command.params:
            for spelling in (*parameter.opts, *parameter.secondary_opts):
                yield f"harness {name} {spelling}"
                yield from (f"harness {name} {spelling} {choice}" for choice in getattr(parameter.type, "choices", ()))


def classes_in(hint):
    if isinstance(hint, type) and hint.__module__.startswith("harness."):
        yield hint
    for argument in typing.get_args(hint):
        yield from classes_in(argument)


def members(label, kind, seen=()):
    """By the path that leads to each, as a class that isn't exported may be renamed."""
    fields = getattr(kind, "__struct_fields__", None) or tuple(getattr(kind, "__dataclass_fields__", ()))
    yield from (f"{label}.{name}" for name, value in inspect.getmembers(kind) if isinstance(value, property))
    for name in fields:
        yield f"{label}.{name}"
        for inner in set(classes_in(typing.get_type_hints(kind)[name])) - {kind, *seen}:
            yield from members(f"{label}.{name}", inner, (kind, *seen))


def api():
    for name in harness.__all__:
        yield name
        exported = getattr(harness, name)
        if inspect.isclass(exported):
            yield from members(name, exported)
        if name != "HarnessError":
            for number, parameter in enumerate(inspect.signature(exported).parameters.values()):
                yield f"{name}({'' if parameter.kind is parameter.KEYWORD_ONLY else f'{number}: '}{parameter.name})"


def keys(label, value):
    yield label
    if isinstance(value, dict):
        for key, item in value.items():
            yield from keys(f"{label}.{'*' if label.endswith(KEYED_BY_DATA) else key}", item)
    elif isinstance(value, list):
        for item in value:
            yield from keys(f"{label}[]", item)


def json_keys(folder):
    root = shutil.copytree(HERE / "1", folder / "toolkit")
    env = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ} | {"HOME": str(folder)}
    commit = "git -c user.name=t -c user.email=t@example.invalid commit -qm"
    history = f"git init -q && git add . ':!snapshots/wreck' && {commit} one && git add . && {commit} two"
    subprocess.run(history, shell=True, cwd=root, env=env, check=True)
    for call in JSON_CALLS:
        command = [sys.executable, "-m", "harness", *call.split(), "--format", "json"]
        done = subprocess.run(command, cwd=root, env=env, capture_output=True, text=True)
        assert done.stdout, done.stderr
        yield from keys(f"{call.split()[0]} prints ", json.loads(done.stdout))


def interface(folder):
    return {*flags(), *api(), *json_keys(folder)}


@pytest.fixture(scope="module")
def today(tmp_path_factory):
    return interface(tmp_path_factory.mktemp("interface"))


@pytest.mark.parametrize("released", sorted(HERE.glob("interface-*.txt")), ids=lambda path: path.stem)
def test_nothing_that_was_released_is_gone(released, today):
    assert [line for line in released.read_text().splitlines() if line not in today] == []


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print("\n".join(sorted(interface(Path(scratch)))))
