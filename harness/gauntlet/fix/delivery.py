"""Hands a repair to the maintainer, as a patch or on a branch. Their checkout stays as it is."""

import re
import tempfile
from collections.abc import Iterable
from pathlib import Path

from harness.checkout import top_of
from harness.errors import HarnessError
from harness.record.world.files import write_file
from harness.record.world.git import Git, GitError

_AUTHOR = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "skill-harness"), ("EMAIL", "skill-harness@example.invalid"))
}


def make_patch(root: Path, repaired: Path, paths: Iterable[str]) -> bytes:
    """With paths from the top of the repository, as `git apply` skips any others in silence."""
    top = top_of(root) or root
    prefix, real = root.relative_to(top), {(repaired / path).resolve().relative_to(repaired) for path in paths}
    with tempfile.TemporaryDirectory(prefix="skill-harness-") as folder:
        git, trees = Git(Path(folder)), []
        git("init", "--quiet", "--template=")
        for side in (root, repaired):
            for path in real:
                source, target = side / path, Path(folder, prefix, path)
                target.unlink(missing_ok=True)
                if source.is_file():
                    write_file(target, source.read_bytes(), executable=bool(source.stat().st_mode & 0o100))
            git("add", "--all", "--force")
            trees += git.lines("write-tree")
        return git("diff", "--binary", "--no-renames", *trees)


class Branch:
    """Starts at HEAD, and gets a commit for each repair."""

    def __init__(self, root: Path, name: str) -> None:
        top = top_of(root)
        if top is None:
            raise HarnessError("--branch needs the toolkit to be in a git repository. Leave it out to get a patch.")
        self.name, self._top, git = name, top, Git(top)
        try:
            git("check-ref-format", "--branch", name)
            (self._tip,) = git.lines("rev-parse", "--verify", "HEAD")
        except GitError as error:
            raise HarnessError(f"no branch `{name}` can be made from HEAD: {error}") from error
        if git("for-each-ref", f"refs/heads/{name}"):
            raise HarnessError(f"the branch `{name}` exists already. Give --branch another name.")
        self._made = ""
        self.missed = False
        """Whether a repair couldn't be committed."""

    def commit(self, patch: bytes, message: str) -> str | None:
        """Why it couldn't be committed, if so."""
        with tempfile.TemporaryDirectory(prefix="skill-harness-") as folder:
            git = Git(self._top, {"GIT_INDEX_FILE": f"{folder}/index", **_AUTHOR})
            try:
                git("read-tree", self._tip)
                for part in re.split(rb"(?m)^(?=diff --git )", patch)[1:]:
                    _stage(git, part)
                (tip,) = git.lines("commit-tree", *git.lines("write-tree"), "-p", self._tip, stdin=message.encode())
                git("update-ref", f"refs/heads/{self.name}", tip, self._made)
            except GitError as error:
                self.missed = True
                return f"it doesn't apply to HEAD, as when the skill has uncommitted changes ({error})"
        self._tip = self._made = tip
        return None


def _stage(git: Git, patch: bytes) -> None:
    """One file's patch. Under autocrlf, the file has CRLF in the checkout and LF in the commit."""
    try:
        git("apply", "--cached", "--whitespace=nowarn", stdin=patch)
    except GitError:
        git("apply", "--cached", "--whitespace=nowarn", stdin=patch.replace(b"\r\n", b"\n"))
