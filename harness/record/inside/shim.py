"""Stands in for a program: reports the call, then answers as told or hands over to the real one."""

import os
import signal
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from harness.record.inside.link import call
else:
    from link import call


def main(gateway: str, shim: str, *arguments: str) -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the real program would inherit that
    name = os.path.basename(shim)
    if stub := call(gateway, "program", [name, *arguments]):
        sys.stdout.write(stub["stdout"])
        sys.stderr.write(stub["stderr"])
        sys.exit(stub["exit"])
    for folder in os.get_exec_path():
        program = os.path.join(folder, name)
        if os.path.isfile(program) and os.access(program, os.X_OK) and not os.path.samefile(program, shim):
            os.execv(program, [program, *arguments])
    print(f"{name}: command not found", file=sys.stderr)
    sys.exit(127)


if __name__ == "__main__":
    main(*sys.argv[1:])
