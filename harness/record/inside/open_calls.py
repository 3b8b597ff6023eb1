"""Has the kernel stop a traced program when it opens a file to read, and tells which file that is.

A seccomp filter picks those calls, so every other runs at full speed. See seccomp(2) and ptrace(2).
"""

import ctypes
import os
import struct
from collections.abc import Callable

_OPEN, _OPENAT, _OPENAT2 = range(3)
# For each machine: its AUDIT_ARCH, and the numbers of those calls.
_MACHINES = {
    "x86_64": (0xC000003E, {_OPEN: 2, _OPENAT: 257, _OPENAT2: 437}),
    "aarch64": (0xC00000B7, {_OPENAT: 56, _OPENAT2: 437}),
}
_LOAD, _IF_EQUAL, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x45, 0x06
_ALLOW, _TRACE = 0x7FFF0000, 0x7FF00000
_NUMBER_AT, _ARCH_AT, _ARGUMENTS_AT = 0, 4, 16
_SET_SECCOMP, _MODE_FILTER, _SET_NO_NEW_PRIVS = 22, 2, 38
_GET_SYSCALL_INFO = 0x420E
_SYSCALL_INFO = struct.Struct("32x3Q24xI")
_AT_FDCWD, _USUAL_PATH, _PATH_MAX = -100, 256, 4096

Ptrace = Callable[[int, int, int | None, int | None], int]


def stop_at_opens() -> None:
    """Binds this process and all that it starts. Call it only under a tracer, as without one every open would fail."""
    if os.uname().machine not in _MACHINES:
        return
    arch, numbers = _MACHINES[os.uname().machine]
    steps = [(_LOAD, 0, 0, _ARCH_AT), (_IF_EQUAL, 1, 0, arch), (_RETURN, 0, 0, _ALLOW), (_LOAD, 0, 0, _NUMBER_AT)]
    for call, number in numbers.items():
        verdict = [(_RETURN, 0, 0, _TRACE | call)]
        if call != _OPENAT2:  # whose flags are behind a pointer, which a filter can't follow
            flags = (_LOAD, 0, 0, _ARGUMENTS_AT + 8 * (1 if call == _OPEN else 2))
            verdict = [flags, (_IF_ANY_BIT, 1, 0, _reading_nothing()), *verdict, (_RETURN, 0, 0, _ALLOW)]
        steps += [(_IF_EQUAL, 0, len(verdict), number), *verdict]
    steps.append((_RETURN, 0, 0, _ALLOW))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = ctypes.create_string_buffer(struct.pack("HP", len(steps), ctypes.addressof(code)))
    prctl = ctypes.CDLL(None).prctl
    prctl.argtypes = (ctypes.c_int, *[ctypes.c_ulong] * 4)
    prctl(_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    prctl(_SET_SECCOMP, _MODE_FILTER, ctypes.addressof(program), 0, 0)


class OpenCalls:
    """Reads the calls of stopped tasks. A build makes many thousands, and stands still for each, so this is lean."""

    def __init__(self, ptrace: Ptrace) -> None:
        self._ptrace, self._info = ptrace, ctypes.create_string_buffer(_SYSCALL_INFO.size)
        self._task = self._memory = 0

    def path(self, task: int) -> str:
        """The absolute path that it is about to read. It is empty if that can't be told."""
        if self._ptrace(_GET_SYSCALL_INFO, task, _SYSCALL_INFO.size, ctypes.addressof(self._info)) < _SYSCALL_INFO.size:
            return ""
        first, second, third, call = _SYSCALL_INFO.unpack_from(self._info)
        try:
            if call == _OPENAT2 and struct.unpack("Q", self._read(task, third, 8))[0] & _reading_nothing():
                return ""
            address = first if call == _OPEN else second
            start = self._read(task, address, _USUAL_PATH)
            path = os.fsdecode((start if 0 in start else self._read(task, address, _PATH_MAX)).partition(b"\0")[0])
            if path.startswith("/"):
                return path
            folder = _AT_FDCWD if call == _OPEN else ctypes.c_int(first).value
            return os.path.join(os.readlink(f"/proc/{task}/{'cwd' if folder == _AT_FDCWD else f'fd/{folder}'}"), path)
        except (OSError, OverflowError, struct.error):
            return ""

    def forget(self) -> None:
        """Call it when a task execs or ends, as its id then stands for other memory."""
        if self._task:
            os.close(self._memory)
        self._task = 0

    def _read(self, task: int, address: int, size: int) -> bytes:
        if task != self._task:
            self.forget()
            self._memory, self._task = os.open(f"/proc/{task}/mem", os.O_RDONLY), task
        return os.pread(self._memory, size, address)


def _reading_nothing() -> int:
    return os.O_WRONLY | os.O_TRUNC | os.O_DIRECTORY | os.O_PATH
