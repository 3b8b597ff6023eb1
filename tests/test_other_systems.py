"""The free commands where Python lacks what it lacks on Windows. The workflow runs the same script there."""

import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[1] / "scripts/try_free_commands.py"
# Only the harness's own modules are deceived, as the standard library needs the truth to work.
LIKE_WINDOWS = """
import builtins, os, sys

class Altered:
    def __init__(self, real, missing=(), **own):
        vars(self).update(own, real=real, missing=missing)

    def __getattr__(self, name):
        if name in self.missing:
            raise AttributeError(name)
        return getattr(self.real, name)

def backslashed(function):
    return lambda *arguments: function(*arguments).replace("/", "\\\\")

path = Altered(os.path, normpath=backslashed(os.path.normpath), relpath=backslashed(os.path.relpath))
unix = ("fork", "getuid", "geteuid", "killpg", "fchmod", "sched_getaffinity", "O_NOFOLLOW", "O_NONBLOCK", "O_DIRECTORY")
altered = {"os": Altered(os, unix, name="nt", path=path), "sys": Altered(sys, platform="win32")}
real_import = builtins.__import__

def import_(name, scope=None, *rest, **named):
    if (scope or {}).get("__name__", "").startswith("harness"):
        if name in ("fcntl", "pwd", "grp", "termios", "tty", "pty", "resource"):
            raise ModuleNotFoundError(name)
        if name in altered:
            return altered[name]
    return real_import(name, scope, *rest, **named)

builtins.__import__ = import_
"""


@pytest.fixture
def like_windows(kit, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(LIKE_WINDOWS)
    return kit.env | {"PYTHONPATH": str(tmp_path), "PYTHONIOENCODING": "cp1252"}


def test_the_free_commands_work(like_windows):
    done = subprocess.run([sys.executable, SCRIPT], env=like_windows, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_record_says_what_to_use(kit, like_windows):
    kit.skill("look", [{"bash": "ls"}])
    done = kit.run("record", "--scripted", env=like_windows)
    assert (done.returncode, "WSL 2" in done.stderr) == (2, True)
    assert "WSL 2" in kit.run("record", "--dry-run", env=like_windows).stdout
