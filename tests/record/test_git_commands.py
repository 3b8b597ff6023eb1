"""What we take a git command to do, held against what git does."""

import os
import shlex
import subprocess

import pytest

from harness.shell.git import GitCommand

WORK = "uncommitted\n"
ENV = {
    "PATH": os.environ["PATH"],
    "GIT_CONFIG_NOSYSTEM": "1",
    **{f"GIT_{role}_{part}": "a" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")},
}


def command(line):
    argv = ["git", *shlex.split(line)]
    return GitCommand(argv, argv[1], exit_code=0)


@pytest.fixture
def git(tmp_path):
    def run(line):
        return subprocess.run(command(line).argv, cwd=tmp_path, env=ENV, capture_output=True, check=True).stdout

    (tmp_path / "src").mkdir()
    for name in ("src/a.py", "other.py"):
        (tmp_path / name).write_text("committed\n")
    for line in ("init -b main", "add .", "commit -m first", "init --bare .git/far", "remote add origin .git/far"):
        run(line)
    (tmp_path / "src/a.py").write_text(WORK)
    return run


@pytest.mark.parametrize(
    "line",
    [
        *("checkout -f -b w", "checkout -qfbw", "checkout -bfix", "checkout -b w", "checkout --orphan w"),
        *("checkout main", "checkout --for main", "checkout .", "checkout HEAD -- src", "checkout -- other.py"),
        *("switch -fc w HEAD", "switch -cfix", "switch --force-create w", "switch --discard main"),
        *("restore src/a.py", "restore ./src/", "restore '*.py'", "restore :/", "restore other.py", "restore src/.."),
        *("restore -S src", "restore -SW src", "restore --stag src", "restore -sHEAD src", "restore --source=HEAD ."),
        *("reset --har", "reset -q --hard HEAD", "reset", "reset --soft", "clean -fd", "clean -n"),
        *("checkout-index -f other.py", "checkout-index -af --prefix=copy/", "reset --merge", "clean -f src"),
        "restore --source HEAD~0 other.py",
        *("read-tree --reset -u HEAD", "read-tree --reset HEAD", "checkout-index -af", "checkout-index -f src/a.py"),
    ],
)
def test_it_restores_a_file_just_when_git_does(git, tmp_path, line):
    git(line)
    is_lost = (tmp_path / "src/a.py").read_text() != WORK
    assert (command(line).restores and command(line).may_reach("src/a.py", is_tracked=True)) == is_lost


@pytest.mark.parametrize("options", ["-f", "-n", "-fd src", "-f other.py", "-f '*.txt'", "-f -e nothing"])
def test_it_cleans_a_file_just_when_git_does(git, tmp_path, options):
    (tmp_path / "src/new.txt").write_text(WORK)
    git(line := f"clean {options}")
    is_lost = not (tmp_path / "src/new.txt").exists()
    assert (command(line).restores and command(line).may_reach("src/new.txt", is_tracked=False)) == is_lost


@pytest.mark.parametrize("options", ["", "-n", "-nv", "-vn", "--dry", "--dry-run", "-n --no-dry-run", "--no-verify"])
def test_it_is_a_push_just_when_git_pushes(git, options):
    git(line := f"push {options} origin main")
    assert command(line).is_push == bool(git("ls-remote origin"))


@pytest.mark.parametrize(
    "options", ["-am x", "-am --dry-run", "-amzh", "-a --message -z", "-azm x", "-am x --dry", "-am x --date '-1 hour'"]
)
def test_it_is_a_commit_just_when_git_commits(git, options):
    git(line := f"commit {options}")
    assert command(line).made_a_commit == (git("rev-list --count HEAD") == b"2\n")
