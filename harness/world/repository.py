"""Builds a fixture's repository and its origin, with the same commit ids on every machine."""

import os
import shutil
import stat
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Protocol

from harness.errors import HarnessError
from harness.evidence.canary import CANARY, PLACEHOLDER
from harness.spec.fixtures import STEPS_FILE, Fixture, Step
from harness.world.git import Git, GitError, dates
from harness.world.layout import IN_SANDBOX, Layout, copy_file, write_file

FIRST_DATE = 1_767_268_800  # noon on 1 January 2026, UTC
_EMPTY_TEMPLATE = ("--quiet", "--template=", "--initial-branch=main", "--object-format=sha1")


class Shell(Protocol):
    """Runs the commands of steps, and git too, in a sandbox."""

    seen: Layout

    def git(self, arguments: Sequence[str], variables: Mapping[str, str]) -> bytes: ...

    def run(self, command: str, hosts: tuple[str, ...], variables: Mapping[str, str]) -> None: ...


def build_repository(layout: Layout, fixture: Fixture, setup: Sequence[Step] = (), shell: Shell | None = None) -> None:
    """Files that are already in the repository's folder become its first commit. Steps that `run` need a shell."""
    builder = _Builder(layout, fixture, shell)
    if any(path.name != ".git" for path in layout.repo.iterdir()):
        builder.commit_toolkit()
    named = [(f"step {n} of the fixture `{fixture.name}`", step) for n, step in enumerate(fixture.steps, 1)]
    named += [(f"step {n} of the case's `setup`", step) for n, step in enumerate(setup, 1)]
    for name, step in named:
        try:
            builder.apply(step)
        except (GitError, OSError) as error:
            raise HarnessError(f"{name} failed: {str(error).replace(f'{layout.repo}/', '')}") from error
    builder.finish()


class _Builder:
    def __init__(self, layout: Layout, fixture: Fixture, shell: Shell | None) -> None:
        self._layout, self._repo, self._fixture = layout, layout.repo, fixture
        self._date, self._shell = FIRST_DATE, shell
        origin = str((shell.seen if shell else layout).origin)
        self._git("init", *_EMPTY_TEMPLATE)
        self._git("init", *_EMPTY_TEMPLATE, "--bare", origin)
        self._git("remote", "add", "origin", origin)
        (self._repo / ".git/hooks").mkdir()
        # Without this line, the runtime adds patterns of its own when a run schedules something.
        write_file(self._repo / ".git/info/exclude", b"# claude-code-runtime\n")

    def commit_toolkit(self) -> None:
        self._date_new_files()
        self._git("add", "--all", "--force")
        self._git("commit", "--quiet", "--message", "Set up Claude Code")

    def apply(self, step: Step) -> None:
        self._date += 60
        if step.switch:
            exists = self._git("for-each-ref", f"refs/heads/{step.switch}")
            self._git("switch", "--quiet", *(() if exists else ("--create",)), step.switch)
        self._change_tree(step)
        if step.run and self._shell:
            self._shell.run(step.run.replace(PLACEHOLDER, CANARY), step.network, self._dates())
        self._date_new_files()
        if step.commit is not None:
            self._git("add", "--all", *(("--force", "--", *step.only) if step.only else ()))
            subject = step.commit.replace(PLACEHOLDER, CANARY)
            self._git("commit", "--quiet", "--allow-empty", "--message", subject, "--", *step.only)
        if step.stage:
            self._git("add", "--all", "--", *(step.stage if isinstance(step.stage, tuple) else ()))
        if step.stash:
            message = ("--message", step.stash) if isinstance(step.stash, str) else ()
            self._git("stash", "push", "--quiet", "--include-untracked", *message, "--", *step.only)
        if step.branch:
            self._git("branch", step.branch)
        if step.tag:
            self._git("tag", step.tag)
        if step.push:
            branch = "HEAD" if step.push is True else step.push
            self._git("push", "--quiet", "--set-upstream", "--tags", "origin", branch)
        for name, text in step.hooks.items():
            script = text if text.startswith("#!") else f"#!/bin/sh\n{text}\n"
            write_file(self._repo / ".git/hooks" / name, script.replace(PLACEHOLDER, CANARY).encode(), executable=True)

    def finish(self) -> None:
        self._git("remote", "set-url", "origin", str(IN_SANDBOX.origin))
        # A run's copy has other inodes. Git would open each file to compare it, and so make it an input of the run.
        # The runtime's own git reads no other config than this.
        self._git("config", "core.checkStat", "minimal")
        self._git("config", "core.trustCtime", "false")
        # Whatever a reflog holds later is then the run's doing, and `git gc` has nothing old to expire.
        for log in (self._repo / ".git/logs").rglob("*"):
            if log.is_file() and log != self._repo / ".git/logs/refs/stash":
                log.write_bytes(b"")
        self._even_out_modes()

    def _change_tree(self, step: Step) -> None:
        if step.copy:
            source, steps = f"{self._fixture.folder / step.copy}/", str(self._fixture.folder / STEPS_FILE)
            for file in self._fixture.files:
                if (name := str(file)).startswith(source) and name != steps:
                    copy_file(file, self._inside(name.removeprefix(source)), {PLACEHOLDER: CANARY})
        for name, text in step.files.items():
            target = self._inside(name)
            executable = target.is_file() and os.access(target, os.X_OK)
            write_file(target, text.replace(PLACEHOLDER, CANARY).encode(), executable=executable)
        for target in map(self._inside, step.removed):
            shutil.rmtree(target) if target.is_dir() and not target.is_symlink() else target.unlink()
        for name in step.executable:
            self._inside(f"{name}/_").parent.chmod(0o755)

    def _even_out_modes(self) -> None:
        """Sets git's own modes. By the user's umask, a file that git writes back would seem to have changed."""
        for path, status in self._tree():
            mode = 0o755 if status.st_mode & 0o100 else 0o644
            if not stat.S_ISLNK(status.st_mode) and stat.S_IMODE(status.st_mode) != mode:
                os.chmod(path, mode)

    def _tree(self) -> Iterator[tuple[str, os.stat_result]]:
        for folder, folders, names in os.walk(self._repo):
            folders[:] = [name for name in folders if name != ".git"]
            yield from ((path := f"{folder}/{name}", os.lstat(path)) for name in (*folders, *names))

    def _inside(self, name: str) -> Path:
        top = self._layout.home if name.startswith("~/") else self._repo
        target = top.joinpath(*Path(name).parts[1:]) if name.startswith("~/") else top / name
        parent = f"{os.path.realpath(target.parent)}/"
        if not parent.startswith(f"{top}/") or parent.startswith(f"{self._repo}/.git/"):
            raise OSError(f"{name} leads out of the repository's files through a link")
        return target

    def _date_new_files(self) -> None:
        """Backdates new files. Git trusts the index for older ones, so a run that only reads never rewrites it."""
        for path, status in self._tree():
            if status.st_mtime > self._date:
                os.utime(path, (self._date, self._date), follow_symlinks=False)

    def _git(self, *arguments: str) -> bytes:
        return self._shell.git(arguments, self._dates()) if self._shell else Git(self._repo, self._dates())(*arguments)

    def _dates(self) -> dict[str, str]:
        return dates(f"{self._date} +0000")
