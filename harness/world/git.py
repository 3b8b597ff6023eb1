"""The one place that runs git for a recording. Nothing of the user's config or environment reaches it."""

import os
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path
from threading import Timer
from typing import Any

import git

from harness.errors import HarnessError
from harness.spec.surroundings import DEFAULT_BRANCH, GitHubSpec
from harness.world.layout import Layout, write_file

TIMEOUT_SECONDS = 60
NAME, EMAIL = "Fixture", "fixture@example.invalid"
IDENTITY = {
    **{f"GIT_{role}_NAME": NAME for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": EMAIL for role in ("AUTHOR", "COMMITTER")},
}
_ISOLATION = {
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_TERMINAL_PROMPT": "0",
    "LC_ALL": "C",
    **IDENTITY,
}
NO_SURPRISES = ("-c", f"core.hooksPath={os.devnull}", "-c", "gc.auto=0", "-c", "maintenance.auto=false")
# A detached `git gc` would outlive the run. Docker Desktop can report a mounted folder as root's.
SYSTEM_CONFIG = "[init]\ndefaultBranch = main\n[gc]\nauto = 0\n[maintenance]\nauto = false\n[safe]\ndirectory = *\n"
REMOTE_HELPER = "github"


def dates(date: str) -> dict[str, str]:
    """The variables that stop git's clock, so that commits get the same ids each time."""
    return dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), date)


class GitError(Exception):
    pass


class Git:
    def __init__(self, folder: Path, env: Mapping[str, str] | None = None) -> None:
        self._folder = folder
        variables = {"PATH": os.environ.get("PATH", os.defpath), **_ISOLATION, **(env or {})}
        # GitPython only adds to the inherited environment, and a hook's GIT_DIR must not get through. For the same
        # reason there is no git.Repo here: it reads GIT_COMMON_DIR and GIT_OBJECT_DIRECTORY by itself.
        self._command = ["env", "-i", *(f"{key}={value}" for key, value in variables.items()), "git", *NO_SURPRISES]

    def __call__(self, *arguments: str, stdin: bytes = b"") -> bytes:
        return _output_of(self._start(*arguments), arguments[0], stdin)

    def objects(self, ids: Iterable[str]) -> dict[str, bytes]:
        """The content of each object. GitPython's reader gets our own process, so that it starts none itself."""
        reader = git.Git(self._folder)
        reader.cat_file_all = process = self._start("cat-file", "--batch")
        (watchdog := Timer(TIMEOUT_SECONDS, process.kill)).start()
        try:
            return {id_: reader.get_object_data(id_)[3] for id_ in ids}
        except (ValueError, OSError) as error:
            raise GitError("git can't read an object") from error
        finally:
            watchdog.cancel()
            _output_of(process, "cat-file")  # a damaged object is cut short, and only git's status tells

    def lines(self, *arguments: str, stdin: bytes = b"") -> list[str]:
        return [os.fsdecode(line) for line in self(*arguments, stdin=stdin).split(b"\n") if line]

    def records(self, *arguments: str, stdin: bytes = b"") -> list[str]:
        """For output that `-z` separates with NUL, as file names of any bytes need."""
        return [os.fsdecode(record) for record in self(*arguments, stdin=stdin).split(b"\0") if record]

    def _start(self, *arguments: str) -> Any:
        return git.Git(self._folder).execute([*self._command, *arguments], as_process=True, istream=subprocess.PIPE)


def _output_of(process: Any, verb: str, stdin: bytes = b"") -> bytes:
    try:
        output, errors = process.communicate(stdin, TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
        process.communicate()
        raise GitError(f"git {verb} took over {TIMEOUT_SECONDS} s") from None
    if process.returncode:
        raise GitError((errors or output).decode("utf-8", "replace").strip())
    return bytes(output)


def host_on_github(layout: Layout, spec: GitHubSpec) -> None:
    """Gives origin GitHub's address. Raises an error if it lacks a branch that a pull request needs."""
    branches = Git(layout.origin).lines("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads")
    for pull in spec.pulls:
        for branch in (pull.head, pull.base) if pull.head and pull.state == "open" else ():
            if branch not in branches:
                raise HarnessError(
                    f"pull request {pull.number} needs the branch `{branch}` on origin, to take its changes "
                    f"from. Add a step to `setup`, such as {{switch: {branch}, commit: MESSAGE, push: true}}."
                )
    config = layout.repo / ".git/config"
    for key, value in {"url": f"https://github.com/{spec.repository}.git", "vcs": REMOTE_HELPER}.items():
        Git(layout.root)("config", "--file", str(config), f"remote.origin.{key}", value)
    if DEFAULT_BRANCH in branches:
        # A clone has this, and skills read it to find the default branch.
        head = f"ref: refs/remotes/origin/{DEFAULT_BRANCH}\n"
        write_file(layout.repo / ".git/refs/remotes/origin/HEAD", head.encode())
