"""A copy of the toolkit, in which an attempt is made. The maintainer's own files are never written."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from harness.checkout import top_of
from harness.errors import HarnessError
from harness.gauntlet.proposals import PROPOSALS_FOLDER
from harness.spec.fixtures import LITTER
from harness.storage import STATE_FOLDER
from harness.toolkit.discovery import load_toolkit
from harness.toolkit.model import Toolkit
from harness.verify.project import Project
from harness.world.git import Git, GitError
from harness.world.layout import write_file, write_link

_BULK = frozenset({STATE_FOLDER, ".venv", "node_modules"})
_AUTHOR = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "skill-harness"), ("EMAIL", "skill-harness@example.invalid"))
}


@contextmanager
def copy_of(root: Path) -> Iterator[Path]:
    """Copies the toolkit to a temporary folder of the same name, as a skill or a plugin can take that name."""
    with tempfile.TemporaryDirectory(prefix="skill-harness-") as folder:
        target = Path(folder).resolve() / (root.name or "toolkit")
        _copy(root, target, root, target)
        if (root / PROPOSALS_FOLDER).is_dir():
            _copy(root / PROPOSALS_FOLDER, target / PROPOSALS_FOLDER, root, target)
        yield target


def project_of(copy: Path, original: Toolkit) -> Project:
    """Loads the copy. `record.bind` still points to the original, as what it names may not have been copied."""
    toolkit, record = load_toolkit(copy), original.config.record
    bind = tuple(str(original.root / os.path.expanduser(path)) for path in record.bind)
    toolkit.config = replace(toolkit.config, record=replace(record, bind=bind))
    toolkit.shipping = original.shipping  # the copy has no repository to ask
    return Project(toolkit)


def _copy(folder: Path, target: Path, root: Path, new_root: Path) -> None:
    target.mkdir(parents=True)
    for path in folder.iterdir():
        if path.name in LITTER or path.name == ".git" or (folder == root and path.name in _BULK):
            continue
        if not path.is_symlink():
            if path.is_dir():
                _copy(path, target / path.name, root, new_root)
            elif path.is_file():
                shutil.copy(path, target)
        elif (real := Path(os.path.realpath(path))).is_relative_to(root):
            # No link may lead from the copy to the maintainer's files.
            write_link(target / path.name, os.path.relpath(new_root / real.relative_to(root), target))


def make_patch(root: Path, repaired: Path, paths: Iterable[str]) -> bytes:
    """Diffs these files, with paths from the top of the repository, as `git apply` skips any others in silence."""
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
        """Commits the patch, or gives the reason why it can't."""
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
    """Stages one file's patch. Under autocrlf, the file has CRLF in the checkout and LF in the commit."""
    try:
        git("apply", "--cached", "--whitespace=nowarn", stdin=patch)
    except GitError:
        git("apply", "--cached", "--whitespace=nowarn", stdin=patch.replace(b"\r\n", b"\n"))
