"""The temporary folder that holds a command's worlds."""

import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.record.world.layout import remove_tree

# Its input closes when we die, even by SIGKILL. The pause lets the runs die too.
_SWEEPER = 'read _ && exit; sleep 1; chmod -R u+rwx "$0"; rm -rf -- "$0"'


@contextmanager
def scratch_folder() -> Iterator[Path]:
    folder = Path(tempfile.mkdtemp(prefix="skill-harness-")).resolve()
    quiet = subprocess.DEVNULL
    command = ["/bin/sh", "-c", _SWEEPER, str(folder)]
    sweeper = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True)
    try:
        yield folder
    finally:
        remove_tree(folder)
        sweeper.communicate(b"\n")
