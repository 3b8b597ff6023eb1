"""How a command ends when it can't go on. It always exits 2, as 1 means that a contract is broken."""

import os
import re
import sys
from traceback import format_exception

from harness.console import one_line, printable
from harness.errors import HarnessError

DEBUG_FLAG = "--debug"


def print_error(error: Exception, *, debug: bool) -> None:
    trace = "".join(format_exception(error))
    if debug:
        print(_inert(trace), file=sys.stderr)
    print(f"error: {_inert(_explained(error, trace))}", file=sys.stderr)


def _explained(error: Exception, trace: str) -> str:
    if isinstance(error, HarnessError):
        return str(error)
    if isinstance(error, OSError):
        return f"{error}. Check that the path exists, that you have access, and that the disk has room."
    cause = one_line(f"{type(error).__name__}: {error}")[:200]
    return f"skill-harness crashed ({cause}), which is a bug of its own and no verdict. {_logged(trace)}"


def _logged(trace: str) -> str:
    import platform
    import tempfile
    from importlib.metadata import version

    heading = f"skill-harness {version('skill-harness')}, Python {platform.python_version()}, {platform.platform()}"
    try:
        descriptor, path = tempfile.mkstemp(prefix="skill-harness-crash-", suffix=".log")
        with os.fdopen(descriptor, "w", encoding="utf-8") as log:
            log.write(printable(f"{heading}\n\n{trace}"))
    except OSError:
        return f"No log could be written. Run it again with {DEBUG_FLAG} to see where it happened."
    return f"Please report it with the log in {path}"


def _inert(text: str) -> str:
    """A CI runner takes these marks for commands, and a message can quote a file."""
    return re.sub(r"(?m)^(\s*):(?=:)", r"\1: ", printable(text).replace("##[", "## ["))
