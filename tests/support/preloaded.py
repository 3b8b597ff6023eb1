"""Runs `harness` in a fork of a process that has already imported the recording libraries.

Importing them takes longer than a short recording does. Each command still has a process, an environment and streams
of its own, and imports all of the harness itself.
"""

import atexit
import gc
import json
import os
import runpy
import signal
import subprocess
import sys
import tempfile
import threading
from functools import cache
from importlib import import_module
from pathlib import Path

LIBRARIES = ("aiohttp.web", "anthropic", "claude_agent_sdk")
COMMANDS = ("calibrate", "fix", "gauntlet", "judge", "record", "rerun")
_READ_AT_START = ("PYTHON", "LC_", "TZ", "SSL_", "COVERAGE_")
_LANG = "C.UTF-8"
_in_use = threading.Lock()


def suits(arguments, env):
    """Whether the command needs those libraries, and sets no variable that a fork would get too late."""
    is_plain = env.get("LANG") == _LANG and not any(name.startswith(_READ_AT_START) for name in env)
    return is_plain and any(word in COMMANDS for word in arguments[:1]) and not _in_use.locked()


def run(arguments, cwd, env, timeout):
    """Gives what `subprocess.run` would, with no input and with the output captured as text."""
    with _in_use, tempfile.TemporaryDirectory() as folder:
        server, outputs = _server(), [f"{folder}/stdout", f"{folder}/stderr"]
        os.umask(umask := os.umask(0o022))
        try:
            print(json.dumps([arguments, cwd, env, umask, outputs], default=os.fspath), file=server.stdin, flush=True)
            timer = threading.Timer(timeout, os.kill, (pid := int(server.stdout.readline()), signal.SIGKILL))
            timer.start()
            try:
                code = int(server.stdout.readline())
            except BaseException:
                os.kill(pid, signal.SIGKILL)
                raise
            finally:
                timer.cancel()
        except BaseException:
            _server.cache_clear()  # its next line would answer the wrong command
            raise
        if code == -signal.SIGKILL:
            raise subprocess.TimeoutExpired(arguments, timeout)
        return subprocess.CompletedProcess(arguments, code, *(Path(path).read_text("utf-8") for path in outputs))


@cache
def _server():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    server = subprocess.Popen([sys.executable, "-P", __file__], env={"LANG": _LANG}, **pipes)
    atexit.register(server.communicate)
    return server


def _serve():
    gc.disable()
    for name in LIBRARIES:
        import_module(name)
    gc.freeze()
    gc.enable()
    while line := sys.stdin.readline():
        if not (pid := os.fork()):
            _become_harness(*json.loads(line))
        os.write(1, b"%d\n" % pid)
        os.write(1, b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))


def _become_harness(arguments, cwd, env, umask, outputs):
    for number, path in enumerate([os.devnull, *outputs]):
        with open(path, "ab" if number else "rb") as file:
            os.dup2(file.fileno(), number)
    os.chdir(cwd)
    os.umask(umask)
    os.environ.clear()
    os.environ.update(env)
    tempfile.tempdir = None
    sys.argv[1:] = arguments
    runpy.run_module("harness", run_name="__main__", alter_sys=True)
    sys.exit()


if __name__ == "__main__":
    _serve()
