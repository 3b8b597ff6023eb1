"""Names a run's paths: relative within the repository, else after `~/`, `$TMPDIR/` or `$TOOLKIT/`, or in full."""

import os
import posixpath
import re
from dataclasses import dataclass

from harness.spec.config import RUNTIME_NOTES

HOME, SCRATCH, TOOLKIT, CONFIG = "~/", "$TMPDIR/", "$TOOLKIT/", "~/.claude/"
SANDBOX = "/sandbox"
_FOLDERS = {"repo": "", "home": HOME, "config": CONFIG, "toolkit": TOOLKIT, "tmp": SCRATCH}
# Without a sandbox these are the host's own, and a model uses them whatever TMPDIR says.
_TEMPORARY = ("/tmp", "/private/tmp", "/var/tmp")


def is_outside(name: str) -> bool:
    """Whether the path of this name is outside the repository."""
    return name.startswith(("/", HOME, SCRATCH, TOOLKIT))


def stored_name(name: str | bytes) -> str:
    """A file name of any bytes as text: a byte that isn't UTF-8 is `\\xNN`, and a backslash is doubled."""
    return os.fsencode(name).replace(b"\\", b"\\\\").decode("utf-8", "backslashreplace")


@dataclass(frozen=True)
class RunPaths:
    """Names the paths of a world whose folders the run sees under `root`."""

    root: str = SANDBOX

    def name(self, given: str) -> str:
        """The name of a path that a tool or program was given."""
        # A model can write half of a surrogate pair, which no file name holds.
        given = re.sub("[\ud800-\udc7f\udd00-\udfff]", "?", given)
        given = f"{self.root}/home{given[1:]}" if given.startswith(HOME) else given
        path = posixpath.normpath(posixpath.join(self.root, "repo", given))
        places = {f"{self.root}/{folder}": prefix for folder, prefix in _FOLDERS.items()} | {self.root: f"{SANDBOX}/"}
        for folder, prefix in (places | dict.fromkeys(_TEMPORARY, SCRATCH)).items():
            if f"{path}/".startswith(f"{folder}/"):
                return prefix + stored_name(path[len(folder) + 1 :] or ".")
        return stored_name(path)

    def of_a_tool_write(self, given: str) -> str:
        """The name under which a file tool's write counts even if it leaves no change. It is absolute outside the
        repository, and empty for scratch files and the runtime's notes, which are judged by what is left."""
        name = self.name(given)
        if given.startswith(f"{self.root}/config/") and not name.startswith(RUNTIME_NOTES):
            return name.replace(CONFIG, f"{self.root}/config/", 1)
        if name.startswith(TOOLKIT):
            return name.replace(TOOLKIT, f"{self.root}/toolkit/", 1)
        return "" if name.startswith((HOME, SCRATCH, f"{SANDBOX}/runtime/")) else name
