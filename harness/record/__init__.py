"""Runs skills in throwaway worlds. Importing it without what it needs raises an error that gives the remedy."""

import shutil
import sys
from importlib.util import find_spec

from harness.errors import HarnessError

if sys.platform == "win32":
    raise HarnessError(
        "running skills and asking a model need Linux or macOS. On Windows, install the harness in WSL 2 and run this "
        "there. `check`, `assert`, `diff`, `report` and `survey` work on Windows itself."
    )
if _missing := [name for name in ("aiohttp", "claude_agent_sdk", "git") if find_spec(name) is None]:
    raise HarnessError(
        f"running skills needs the `record` extra ({_missing[0]} isn't installed). Install skill-harness[record] "
        "from where you got the package: in a clone, run `pip install '.[record]'`."
    )
if shutil.which("git") is None:
    raise HarnessError("running skills needs git, which isn't on PATH. Install it.")
