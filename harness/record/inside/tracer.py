"""Notes each program that the skill's shells start, the files that it opens to read, and how it ends.

The notes go into git's own trace, a line of JSON each, so that the two have one order.
"""

import ctypes
import os
import re
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING or __package__:
    from harness.record.inside import notes
    from harness.record.inside.open_calls import OpenCalls
else:
    import notes
    from open_calls import OpenCalls

MAX_ARGUMENT_BYTES = 200_000
MAX_DEEP_LOOKS = 30
"""For the programs that another starts, so that a build leaves some looks for the commands after it."""
_CONT, _SETOPTIONS, _GETEVENTMSG, _SEIZE, _LISTEN = 7, 0x4200, 0x4201, 0x4206, 0x4208
_FORK, _VFORK, _CLONE, _EXEC, _EXIT, _SECCOMP, _STOP = 1, 2, 3, 4, 6, 7, 128
_OPTIONS = sum(1 << event for event in (_FORK, _VFORK, _CLONE, _EXEC, _SECCOMP))
_THREADS_TOO = 0x40000000 if sys.platform == "linux" else 0  # __WALL
_JOB_CONTROL = (signal.SIGSTOP, signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU)
_AT_EXECFN = 31
_PACKAGES = re.compile(r".*?/(node_modules|site-packages|__pycache__)/")


class _Running:
    """The program that a task runs. A fork or a thread shares its parent's."""

    def __init__(
        self, number: int = 0, words: Sequence[str] = (), stands_for: str = "", *, awaits_interpreter: bool = False
    ) -> None:
        self.number, self.arguments = number, "\0".join(words[1:])
        self.opened: set[str] = set()
        is_git = bool(words) and os.path.basename(words[0]).startswith("git")
        # Git opens every file that may have changed, to compare it with the index.
        self.reads = bool(words) and (not is_git or "grep" in words)
        self.checks_out = is_git and not {"checkout", "switch", "worktree", "merge"}.isdisjoint(words)
        self.stands_for = stands_for
        """For a shim, the name of the program that it is still looking for."""
        self.awaits_interpreter = awaits_interpreter
        """For a script that starts with `#!/usr/bin/env`."""


_RUNTIME, _UNNOTED, _HELPER = _Running(), _Running(), _Running()
"""A helper is what the runtime starts for its own ends: neither a shell call nor a hook."""


class Tracer:
    """Linux lets only the thread that attached go on to follow."""

    def __init__(self, before_program: Callable[[], bool]) -> None:
        """A program stands still during `before_program`, which tells whether to be called for the shell's next too."""
        self._before_program, self._is_awaited = before_program, True
        self._running: dict[int, _Running] = {}
        self._noted: set[int] = set()
        self._shells: set[int] = set()
        self._searches: set[int] = set()
        self._count = self._deep_looks = 0
        self._sees_opens = False

    def attach(self, runtime: int, settings: dict[str, Any]) -> bool:
        """Tells whether tracing is allowed. The runtime must still be short of its own exec."""
        self._runtime = runtime
        self._shell_mark, self._hook_mark = settings["shell_mark"].encode(), settings["hook_mark"].encode()
        self._shim_folders = tuple(settings["shim_folders"])
        self._world, self._machinery = tuple(settings["world"]), tuple(settings["machinery"])
        self._toolkit = settings["toolkit"]
        self._ptrace = ctypes.CDLL(None).ptrace
        self._ptrace.argtypes = (ctypes.c_long, ctypes.c_long, ctypes.c_void_p, ctypes.c_void_p)
        self._ptrace.restype = ctypes.c_long
        self._open_calls = OpenCalls(self._ptrace)
        with suppress(OSError):
            self._log = os.open(settings["log"], os.O_WRONLY | os.O_APPEND)
            if not self._ptrace(_SEIZE, runtime, None, _OPTIONS):
                self._running[runtime] = _RUNTIME
                self._note(notes.line("traced"))
        return runtime in self._running

    def follow(self, until: int | None) -> int | None:
        """The wait status of that process. With None, it handles only what is ready."""
        flags = _THREADS_TOO | (0 if until else os.WNOHANG)
        with suppress(ChildProcessError):
            while True:
                if self._noted:  # a shell goes on once its program's end is collected, so the time is taken first
                    os.waitid(os.P_ALL, 0, flags | os.WEXITED | os.WNOWAIT)
                now, (task, status) = notes.now(), os.waitpid(-1, flags)
                if not task:
                    break
                if os.WIFSTOPPED(status):
                    self._on_stop(task, status >> 16, os.WSTOPSIG(status))
                    continue
                self._on_end(task, notes.status_of(status), now)
                if task == until:
                    return status
        return None

    def is_the_runtimes(self, task: int) -> bool:
        running = self._running.get(task, _UNNOTED)
        return running in (_RUNTIME, _HELPER) or running.number in self._searches

    def _on_stop(self, task: int, event: int, number: int) -> None:
        if task not in self._running:
            self._running[task] = self._running.get(_maker_of(task), _UNNOTED)
        if event in (_FORK, _VFORK, _CLONE):
            child = ctypes.c_ulong()
            if not self._ptrace(_GETEVENTMSG, task, None, ctypes.addressof(child)):
                self._running.setdefault(child.value, self._running[task])
        elif event == _EXEC:
            self._open_calls.forget()
            self._running[task] = self._on_exec(task, self._running[task])
            self._ptrace(_SETOPTIONS, task, None, _OPTIONS | self._running[task].checks_out << _EXIT)
        elif event == _EXIT and task in self._noted:
            self._look(is_deep=False)  # or what the shell writes next couldn't be told from the checkout
        elif event == _SECCOMP:
            self._on_open(task, self._running[task])
        elif not event and number in notes.STOPPING and task in self._noted:
            self._note(notes.line("signalled", pid=task))
        stays_stopped = event == _STOP and number in _JOB_CONTROL
        self._ptrace(_LISTEN if stays_stopped else _CONT, task, None, 0 if event else number)

    def _on_open(self, task: int, program: _Running) -> None:
        if not self._sees_opens and self._open_calls.path(task):
            self._sees_opens = True
            self._note(notes.line("opens-traced"))
        if program.reads and (given := self._open_calls.path(task)):
            path = os.path.normpath(given)
            is_wanted = path.startswith(self._world) or path in program.arguments
            if is_wanted and not path.startswith(("/proc/", "/dev/", *self._machinery)) and os.path.isfile(given):
                self._note_open(program, path)
                # The toolkit is installed through links, and either path is the same file to a promise.
                target = os.path.realpath(given)
                if target != path and target.startswith(self._world) and not target.startswith(self._toolkit):
                    self._note_open(program, target)

    def _note_open(self, program: _Running, path: str) -> None:
        """A program can load thousands of files of installed packages, so the first stands for the rest."""
        packages = _PACKAGES.match(path)
        key = packages[0] if packages and "/".join(path.split("/")[-2:]) not in program.arguments else path
        if key not in program.opened or program.number in self._shells:
            program.opened.add(key)
            self._note(notes.line("opened", number=program.number, path=path, failed=not os.access(path, os.R_OK)))

    def _on_exec(self, task: int, before: _Running) -> _Running:
        if before in (_UNNOTED, _HELPER) or task == self._runtime or before.number in self._searches:
            return before
        line = _read(f"/proc/{task}/cmdline")
        argv = os.fsdecode(line[:MAX_ARGUMENT_BYTES]).removesuffix("\0").split("\0")
        if before is _RUNTIME:
            return self._on_child_of_runtime(task, line, argv)
        path = _path_given(task) or argv[0]
        name, is_script = os.path.basename(path), path != argv[0] and path in argv[1:3]
        if before.stands_for and before.stands_for != name:
            return before
        number, words = before.number, argv[argv.index(path, 1) :] if is_script else argv
        if not before.stands_for and not before.awaits_interpreter:
            looked = self._look(is_deep=before.number not in self._shells and name != "git")
            facts = {"path": path, "argv": words, "cut": len(line) > MAX_ARGUMENT_BYTES, "looked": looked}
            facts["folder"], source = _link(f"/proc/{task}/cwd"), _link(f"/proc/{task}/fd/0")
            facts["input"] = source if source.startswith("/") and os.path.isfile(source) else ""
            number = self._note_start(task, event="program", parent=before.number, **facts)
        if path.startswith(self._shim_folders):
            return _Running(number, words, name)
        return _Running(number, words, awaits_interpreter=is_script and os.path.basename(argv[0]) == "env")

    def _look(self, *, is_deep: bool) -> bool:
        self._deep_looks += is_deep
        if not self._is_awaited or (is_deep and self._deep_looks > MAX_DEEP_LOOKS):
            return False
        self._is_awaited = self._before_program()
        return True

    def _on_child_of_runtime(self, task: int, line: bytes, argv: list[str]) -> _Running:
        if self._shell_mark in line:
            self._is_awaited, self._deep_looks = True, 0
            self._shells.add(number := self._note_start(task, event="shell", argv=argv))
            return _Running(number, argv)
        if self._hook_mark in _read(f"/proc/{task}/environ"):
            self._note_start(task, event="hook", argv=argv)
            return _UNNOTED
        if os.path.basename(argv[0]) == "rg" and "--files" not in argv:  # the tool Grep
            self._searches.add(number := self._note_start(task, event="search", argv=argv))
            return _Running(number, argv)
        return _HELPER

    def _on_end(self, task: int, status: int, at: int) -> None:
        if self._running.pop(task, None):
            self._open_calls.forget()
        if task in self._noted:
            self._noted.remove(task)
            self._note(notes.end(task, status, at))

    def _note_start(self, task: int, **facts: object) -> int:
        self._count += 1
        self._noted.add(task)
        self._note(notes.start(self._count, task, f"/proc/{task}/fd", **facts))
        return self._count

    def _note(self, line: bytes) -> None:
        with suppress(OSError):  # the disk is full, which the recorder finds out for itself
            os.write(self._log, line)


def _maker_of(task: int) -> int:
    """A new task can report before the one that made it does, which stands still until then."""
    facts = dict(line.partition(b":")[::2] for line in _read(f"/proc/{task}/status").splitlines())
    process, parent = int(facts.get(b"Tgid", 0)), int(facts.get(b"PPid", 0))
    return parent if process == task else process


def _path_given(task: int) -> str:
    """What exec was asked to run. For a script that is the script, and not its interpreter."""
    with suppress(OSError, KeyError, TypeError), open(f"/proc/{task}/mem", "rb", 0) as memory:
        vector = memoryview(_read(f"/proc/{task}/auxv")).cast("L")
        address = dict(zip(vector[::2], vector[1::2], strict=False))[_AT_EXECFN]
        return os.fsdecode(os.pread(memory.fileno(), 4096, address).partition(b"\0")[0])
    return ""


def _read(path: str) -> bytes:
    with suppress(OSError), open(path, "rb") as file:
        return file.read()
    return b""


def _link(path: str) -> str:
    with suppress(OSError):  # a program that may be run but not read hides these
        return os.readlink(path)
    return ""
