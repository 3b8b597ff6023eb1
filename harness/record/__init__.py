"""Runs skills in throwaway worlds. Importing it without what it needs raises an error that gives the remedy."""

import shutil
from importlib.util import find_spec

from harness.errors import HarnessError

if _missing := [name for name in ("aiohttp", "claude_agent_sdk", "git") if find_spec(name) is None]:
    raise HarnessError(
        f"running skills needs the `record` extra ({_missing[0]} isn't installed). Install skill-harness[record] "
        "from where you got the package: in a clone, run `pip install '.[record]'`."
    )
if shutil.which("git") is None:
    raise HarnessError("running skills needs git, which isn't on PATH. Install it.")
