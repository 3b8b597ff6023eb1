"""Points the run's `gh` and git at the stand-in."""

import json
import shlex

from harness.record.outside.gaps import Gaps
from harness.record.outside.github.mirror import FOLDER
from harness.record.sandboxes import Entrance
from harness.record.world.files import write_file
from harness.record.world.hosting import REMOTE_HELPER
from harness.record.world.layout import Layout
from harness.shell.argv import only_asks
from harness.spec.surroundings import Stub

NEEDS_GH = (
    "its `github` is read through the GitHub CLI, and a run finds no `gh`. Install it (`apt install gh`, `brew install "
    "gh`, or see https://cli.github.com), in a container on the base that `record.image` names. It needs no login."
)
_NO_GITHUB = "gh: this run has no GitHub to read from, as its case has no `github` key\n"
_MISSING_GH = "printf 'gh: command not found\\nA `passes` command has no GitHub to ask.\\n' >&2; exit 127"
_LOCAL_HELPER = 'read _; echo connect; echo; read _ service; echo; unset GIT_DIR; exec git "${service#git-}" '


def variables(seen: Layout) -> dict[str, str]:
    """With a token and a config folder of its own, gh never looks for the user's login."""
    return {
        "GH_CONFIG_DIR": str(seen.runtime / "gh"),
        "GH_TOKEN": "dummy-token-of-skill-harness",
        "GH_PROMPT_DISABLED": "1",
        "GH_NO_UPDATE_NOTIFIER": "1",
        "GH_NO_EXTENSION_UPDATE_NOTIFIER": "1",
        "GH_TELEMETRY": "false",
    }


def install(world: Layout, entrance: Entrance) -> None:
    seen = entrance.seen
    config = f'version: "1"\nhttp_unix_socket: {json.dumps(str(entrance.gateway), ensure_ascii=False)}\n'
    write_file(world.runtime / "gh/config.yml", config.encode())
    words = (entrance.python, "-SEsB", seen.harness / "remote.py", entrance.gateway, seen.origin, seen.harness / FOLDER)
    script = f"#!/bin/sh\nexec {shlex.join(map(str, words))}\n"
    write_file(world.harness / f"bin/git-remote-{REMOTE_HELPER}", script.encode(), executable=True)


def install_for_checks(world: Layout, seen: Layout) -> None:
    """The stand-in has ended by then. Git reads origin itself, and gh is missing, so that it isn't taken to fail."""
    helper = _LOCAL_HELPER + shlex.quote(str(seen.origin))
    for name, script in ((f"git-remote-{REMOTE_HELPER}", helper), ("gh", _MISSING_GH)):
        write_file(world.harness / "bin" / name, f"#!/bin/sh\n{script}\n".encode(), executable=True)


def without_github(argv: list[str], gaps: Gaps, *, acts: bool) -> Stub | None:
    """How gh answers in a case that has no `github`. A change is swallowed, and a read fails."""
    if only_asks(argv):
        return None
    if acts:
        return Stub()
    gaps.note("github", f"`{shlex.join(argv)}`", {"repository": "acme/app"} | _needed_by(argv))
    return Stub(stderr=_NO_GITHUB, exit=1)


def _needed_by(argv: list[str]) -> dict[str, object]:
    noun, verb = [*argv, "", ""][1:3]
    number = next((int(word) for word in argv[2:] if word.isdecimal() and 0 < len(word.lstrip("0")) < 10), None)
    entry = {"number": number or 1, "title": "TITLE"}
    checks: dict[str, object] = {"checks": {"tests": "success"}}
    if noun == "pr":
        branch = {"head": "BRANCH"} if verb in ("diff", "checkout") or not (number or verb == "list") else {}
        return {"pulls": [entry | branch | (checks if verb == "checks" else {})]}
    return {"issues": [entry]} if noun == "issue" else checks if noun == "run" else {}
