"""Which sandbox a command was asked to use. No file of a toolkit can choose, or it could choose none."""

from typing import Literal, get_args

from harness.errors import HarnessError

SandboxName = Literal["auto", "bubblewrap", "container", "none"]
SandboxChoice = bool | Literal["bubblewrap", "container"]
"""True is whichever the machine has, and False is none."""


def sandbox_choice(name: SandboxName | bool, no_sandbox: bool = False) -> SandboxChoice:
    if no_sandbox and name in ("bubblewrap", "container"):
        raise HarnessError(f"--no-sandbox and --sandbox {name} contradict each other. Pass one of them.")
    if not isinstance(name, str):
        return bool(name) and not no_sandbox
    if name == "auto" or name == "none":
        return name == "auto" and not no_sandbox
    if name not in get_args(SandboxName):
        raise HarnessError(f"`{name}` is no sandbox. Choose from {', '.join(get_args(SandboxName))}.")
    return name
