"""Runs one command of a fixture's setup, with the gateway on loopback as its proxy."""

import os
import socket
import subprocess
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from harness.record.inside.start import with_address
    from harness.record.inside.supervisor import forward, in_background
else:
    from start import with_address
    from supervisor import forward, in_background


def main(gateway: str, *command: str) -> None:
    listener = socket.create_server(("127.0.0.1", 0))
    in_background(forward, listener, gateway)
    environment = with_address(dict(os.environ), listener.getsockname()[1])
    os._exit(subprocess.run(command, env=environment, umask=0o022).returncode % 256)


if __name__ == "__main__":
    main(*sys.argv[1:])
