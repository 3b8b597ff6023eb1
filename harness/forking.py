"""Uses a second core, for work that only reads. Importing multiprocessing would cost a third of what that saves."""

import os
import pickle
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn, TypeVar

A = TypeVar("A")
B = TypeVar("B")

_THREADS = "/proc/self/task"


def side_by_side(first: Callable[[], A], second: Callable[[], B], *, fork: bool = True) -> tuple[A, B]:
    """Both results, with the second in a copy of this process. What that one changes or caches is lost.

    If the copy gives no whole answer, `second` runs here, so that its error is raised and nothing is left out.
    Without `fork`, both run here."""
    if not (fork and _can_fork()):
        return first(), second()
    reading, writing = os.pipe()
    with open(reading, "rb") as answer:
        try:
            child = os.fork()
            if child == 0:
                answer.close()  # or it would wait for ever to write, if this process were killed
                _answer(second, writing)
        except OSError:
            return first(), second()
        finally:
            os.close(writing)
        try:
            own = first()
            with suppress(EOFError, pickle.UnpicklingError):
                return own, pickle.load(answer)
            return own, second()
        finally:
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)


def _can_fork() -> bool:
    """A copy can deadlock beside other threads, and macOS's own libraries start some."""
    # The threading module doesn't know those that a library started by itself.
    if sys.platform != "linux" or not os.path.isdir(_THREADS) or len(os.listdir(_THREADS)) > 1:
        return False
    # Under any other handler the copy may be reaped for us, and its id given to another process.
    return signal.getsignal(signal.SIGCHLD) is signal.SIG_DFL and len(os.sched_getaffinity(0)) > 1


def _answer(job: Callable[[], object], descriptor: int) -> NoReturn:
    try:
        with open(descriptor, "wb") as pipe:
            pipe.write(pickle.dumps(job()))
    finally:
        os._exit(0)
