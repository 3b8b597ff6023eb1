"""Objects are read whole or not at all, whatever git variables the user has set."""

import os

import pytest

from harness.world.git import Git, GitError


def stored(git, content):
    return git.lines("hash-object", "-w", "--stdin", stdin=content)[0]


@pytest.fixture
def git(tmp_path, monkeypatch):
    for name in ("GIT_DIR", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"):
        monkeypatch.setenv(name, str(tmp_path / "elsewhere"))
    git = Git(tmp_path)
    git("init", "--quiet")
    return git


def test_objects_come_back_as_they_were_stored(git):
    contents = {stored(git, content): content for content in (b"one\n", b"", b"\0\xff\r\n" * 50_000, b"no end")}
    assert git.objects(contents) == contents


def test_a_missing_object_is_an_error(git):
    with pytest.raises(GitError):
        git.objects(["1" * 40])


def test_an_object_that_is_cut_short_is_an_error(git, tmp_path):
    id_ = stored(git, b"".join(b"%d\n" % number for number in range(50_000)))
    file = tmp_path / ".git/objects" / id_[:2] / id_[2:]
    file.chmod(0o644)
    os.truncate(file, file.stat().st_size // 2)
    with pytest.raises(GitError):
        git.objects([id_])
