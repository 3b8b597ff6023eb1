"""Runs skills in throwaway worlds. Planning works anywhere, and the rest only where `require_recording` passes."""

import shutil
import sys
from importlib.util import find_spec

from harness.errors import HarnessError


def require_recording() -> None:
    """Raises an error with the remedy if this machine can't run skills. Call it before importing what runs them."""
    if sys.platform == "win32":
        raise HarnessError(
            "running skills and asking a model need Linux or macOS. On Windows, install the harness in WSL 2 and run "
            "this there. `check`, `assert`, `diff`, `report` and `survey` work on Windows itself."
        )
    if missing := [name for name in ("aiohttp", "anthropic", "claude_agent_sdk", "git") if find_spec(name) is None]:
        raise HarnessError(
            f"this needs the `record` extra ({missing[0]} isn't installed). Install skill-harness[record] "
            "from where you got the package: in a clone, run `pip install '.[record]'`."
        )
    if shutil.which("git") is None:
        raise HarnessError("running skills needs git, which isn't on PATH. Install it.")
