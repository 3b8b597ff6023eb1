"""Serves a test's own listening socket."""

import threading
from contextlib import contextmanager, suppress


@contextmanager
def accepting(listener, handle):
    """A thread left waiting on a closed socket can take the connections of the next one to get its number."""
    done = threading.Event()

    def accept_all():
        while not done.is_set():
            with suppress(TimeoutError):
                threading.Thread(target=handle, args=(listener.accept()[0],), daemon=True).start()

    listener.listen()
    listener.settimeout(0.05)
    (thread := threading.Thread(target=accept_all)).start()
    try:
        yield
    finally:
        done.set()
        thread.join()
