"""What git gives a toolkit's users: no ignored file, and scripts with the line ends that it stores."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from harness.checkout import ask_git, run_git
from harness.errors import HarnessError
from harness.spec.fixtures import FIXTURES_FOLDER, Fixture
from harness.toolkit.tree import is_within, join, lineage, parent

_SHELL_SUFFIXES = (".sh", ".bash", ".zsh")


class Shipping:
    """Paths are relative to the root. Git is asked only on need, and once for each repository."""

    def __init__(self, root: Path, named: Iterable[str] = ()) -> None:
        """`named` has the files and folders that config asks for, which count as shipped."""
        self._root, self._named = root, [os.path.normpath(path).replace(os.sep, "/") for path in named]
        self._repository = cache(self._repository_of)
        self._real, self._tops = cache(self._resolved), cache(self._repositories_above)
        self._fixtures: dict[Path, tuple[Path, ...]] = {}
        self._ignored = cache(self._list_ignored)
        self._line_ends = cache(self._list_line_ends)
        self._may_force_crlf = cache(self._attributes_name_crlf)

    def ignores(self, path: str) -> bool:
        """Whether git ignores the path, or what it links to. A tracked file is never ignored."""
        if any(is_within(path, named) or is_within(named, path) for named in self._named):
            return False
        forms = {path, self._real(path)}
        lists = ((self._ignored(top), form) for form in forms for top in self._tops(parent(form)))
        return any(ignored and not ignored.isdisjoint(lineage(form)) for ignored, form in lists)

    def fixture(self, fixture: Fixture) -> Fixture:
        """Less its ignored files. One with the canary was written for the fixture, and no leak shows without it."""

        def is_kept(file: Path) -> bool:
            is_ignored = self.ignores(f"{FIXTURES_FOLDER}/{fixture.name}/{file.relative_to(fixture.folder).as_posix()}")
            return not is_ignored or (file.is_file() and b"${CANARY}" in file.read_bytes())

        if fixture.folder.parent.name != FIXTURES_FOLDER:
            return fixture
        if fixture.folder not in self._fixtures:
            self._fixtures[fixture.folder] = tuple(filter(is_kept, fixture.files))
        return replace(fixture, files=self._fixtures[fixture.folder])

    def has_crlf(self, path: str, file: str | Path) -> bool:
        """Whether it is a script that a clone on Linux or macOS has with CRLF. `file` holds its content."""
        if path.endswith(".md"):
            return False
        with open(file, "rb") as opened:
            start = opened.read(2)
            data = start + opened.read() if start == b"#!" or path.endswith(_SHELL_SUFFIXES) else b""
        is_crlf = b"\r\n" in data
        if not data or b"\0" in data or not (is_crlf or self._may_force_crlf(self._root / parent(path))):
            return False
        path = self._real(path)
        stored, attributes = self._line_ends(self._repository(parent(path))).get(path, ("", []))
        if "-text" in attributes or "eol=crlf" in attributes:
            return is_crlf or "eol=crlf" in attributes
        # Git converts on the way in, but leaves alone what it has stored already.
        return is_crlf and (stored in ("crlf", "mixed") or not attributes)

    def _resolved(self, path: str) -> str:
        folder, name = parent(path), path.rpartition("/")[2]
        if name not in ("", ".", "..") and self._real(folder) == folder and not os.path.islink(f"{self._root}/{path}"):
            return path
        real = Path(os.path.realpath(self._root / path))
        return real.relative_to(self._root).as_posix() if real.is_relative_to(self._root) else path

    def _repositories_above(self, folder: str) -> set[str]:
        return set(map(self._repository, lineage(folder)))

    def _repository_of(self, folder: str) -> str:
        """The root, or the submodule that holds the folder."""
        is_top = folder == "." or os.path.lexists(self._root / folder / ".git")
        return folder if is_top else self._repository(parent(folder))

    def _attributes_name_crlf(self, folder: Path) -> bool:
        with suppress(OSError):
            if b"eol=crlf" in (folder / ".gitattributes").read_bytes():
                return True
        return folder != folder.parent and self._may_force_crlf(folder.parent)

    def _list_ignored(self, top: str) -> frozenset[str]:
        names = _list_files(self._root / top, "--others", "--ignored", "--directory")
        return frozenset(join(top, name.rstrip("/")) for name in names)

    def _list_line_ends(self, top: str) -> dict[str, tuple[str, list[str]]]:
        """For each file, the line ends that git has stored, and the attributes by which it converts them."""
        folder, found = self._root / top, {}
        autocrlf = _is_versioned(folder) and ask_git(folder, "config", "--type=bool-or-str", "core.autocrlf")
        for record in _list_files(folder, "--cached", "--others", "--eol"):
            facts, _, name = record.partition("\t")
            attributes = facts.partition("attr/")[2].split() or ["text=auto"] * (autocrlf in ("true", "input"))
            found[join(top, name)] = facts.split()[0].removeprefix("i/"), attributes
        return found


def _is_versioned(folder: Path) -> bool:
    """False also if a repository above it ignores it whole."""
    prefix = ask_git(folder, "rev-parse", "--is-inside-work-tree", "--show-prefix").splitlines()
    if prefix[:1] != ["true"]:
        return False
    return not prefix[1:] or not ask_git(folder, "-c", "core.fsmonitor=false", "check-ignore", ".")


def _list_files(folder: Path, *options: str) -> Iterator[str]:
    """Outside a repository, an empty one stands in, so that .gitignore and .gitattributes count all the same."""
    listing = ("-c", "core.fsmonitor=false", "ls-files", "-z", "--exclude-standard", *options)
    if _is_versioned(folder):
        output = run_git(folder, *listing)
    else:
        with tempfile.TemporaryDirectory() as empty:
            try:
                run_git(Path(empty), "init", "--quiet", "--bare", "--template=")
            except HarnessError:
                return  # without git nothing is recorded, and `assert` still works
            output = run_git(folder, f"--git-dir={empty}", "--work-tree=.", *listing)
    yield from map(os.fsdecode, filter(None, output.split(b"\0")))
