"""The files of a toolkit. Each folder is listed once and each file read once, and nothing outside the root is."""

import codecs
import os
import posixpath
import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from harness.prose.markdown import Markdown
from harness.spec.config import CONFIG_FILE
from harness.storage import read_text
from harness.toolkit.frontmatter import Frontmatter, parse_frontmatter

MAX_FILE_BYTES = 2_000_000
MAX_FOLDER_DEPTH = 40

OWN_PATHS = frozenset({"cases", "snapshots", "fixtures-repos", "judgements", ".harness", CONFIG_FILE})
_CACHES = frozenset(
    {
        *(".git", ".hg", ".svn", "node_modules", ".venv", ".tox", ".nox", "__pycache__", "__MACOSX", ".cache"),
        *(".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".DS_Store", "Thumbs.db"),
    }
)


class Document(Markdown):
    """One text file of a toolkit, with no BOM and with LF for each line ending."""

    def __init__(self, path: str, text: str = "", problem: str | None = None) -> None:
        super().__init__(text)
        self.path = path
        self.problem = problem
        """Why the file couldn't be read, in which case it has no text."""
        self.has_bom = self.has_crlf = False
        self.bad_byte: int | None = None
        """The offset of the first byte that isn't UTF-8. The text has U+FFFD in its place, as the model would see."""

    @cached_property
    def frontmatter(self) -> Frontmatter:
        return parse_frontmatter(self.text)

    @property
    def body_start(self) -> int:
        return self.frontmatter.end


class Listing(NamedTuple):
    files: frozenset[str] = frozenset()
    folders: frozenset[str] = frozenset()
    links: frozenset[str] = frozenset()
    """The files and folders that are symbolic links."""
    unfollowed: frozenset[str] = frozenset()
    """Links that are broken, loop or leave the root."""


def join(folder: str, name: str) -> str:
    return name if folder == "." else f"{folder}/{name}"


def parent(path: str) -> str:
    return path.rpartition("/")[0] or "."


def lineage(path: str) -> Iterator[str]:
    """The path, and each folder above it."""
    yield path
    while path != ".":
        yield (path := parent(path))


def is_within(path: str, folder: str) -> bool:
    return folder in (".", path) or path.startswith(f"{folder}/")


def normalise(folder: str, relative: str) -> str | None:
    """The path that `relative` leads to from `folder`, unless it leaves the root."""
    path = posixpath.normpath(posixpath.join(folder, relative))
    return None if path == ".." or path.startswith(("../", "/")) else path


def _decoded(path: str, data: bytes) -> Document:
    if b"\0" in data:
        return Document(path, problem="it is binary or UTF-16, not UTF-8")
    document = Document(path, read_text(data, "replace"))
    if "\ufffd" in document.text and (escaped := re.search("[\udc80-\udcff]", read_text(data, "surrogateescape"))):
        document.bad_byte = escaped.start()
    document.has_bom, document.has_crlf = data.startswith(codecs.BOM_UTF8), b"\r\n" in data[:1000]
    return document


class Tree:
    """Paths are relative to the root and in posix form. Names match in their exact case on every system."""

    def __init__(self, root: Path, drafts: Mapping[str, bytes] | None = None) -> None:
        """`drafts` stand in for the content of files, by their real paths."""
        self._root = str(root)
        self._drafts = drafts or {}
        self._listings: dict[str, Listing] = {}
        self._documents: dict[str, Document] = {}
        self._indexes: dict[str, dict[str, list[str]]] = {}
        self._real = {".": "."}
        self.names: set[str] = {"", ".", ".."}
        """Each name in the folders listed so far: after a walk, the quick way to rule a path out."""
        self.unlisted: dict[str, str] = {}
        """The folders that couldn't be listed, and why."""

    def listing(self, folder: str) -> Listing:
        if folder not in self._listings:
            self._listings[folder] = self._list(folder) if self.is_folder(folder) else Listing()
        return self._listings[folder]

    def is_file(self, path: str) -> bool:
        return path.count("/") <= MAX_FOLDER_DEPTH and posixpath.basename(path) in self.listing(parent(path)).files

    def is_folder(self, path: str) -> bool:
        if path == "." or path.count("/") >= MAX_FOLDER_DEPTH:
            return path == "."
        return posixpath.basename(path) in self.listing(parent(path)).folders

    def is_out_of_sight(self, path: str) -> bool:
        """Whether the path goes through a link that isn't followed, or a folder that can't be listed."""
        folder = "."
        for name in path.split("/")[:MAX_FOLDER_DEPTH]:
            if name in self.listing(folder).unfollowed or folder in self.unlisted:
                return True
            folder = join(folder, name)
        return False

    def is_executable(self, path: str) -> bool:
        """Windows keeps no such bit, so there every file passes."""
        return os.name == "nt" or bool(os.stat(f"{self._root}/{path}").st_mode & 0o111)

    def real(self, path: str) -> str:
        """The path with its links resolved."""
        if path not in self._real:
            folder, name = parent(path), posixpath.basename(path)
            is_link = name in self.listing(folder).links
            self._real[path] = (self._target(path) or path) if is_link else join(self.real(folder), name)
        return self._real[path]

    def subfolders(self, folder: str) -> list[str]:
        """Those that hold the toolkit's own content: no caches, environments, snapshots or further checkouts."""
        paths = (join(folder, name) for name in sorted(self.listing(folder).folders - _CACHES))
        return [
            path
            for path in paths
            if path not in OWN_PATHS
            and not f"/{path}".endswith("/.claude/worktrees")
            and "pyvenv.cfg" not in self.listing(path).files
        ]

    def walk(self, top: str) -> Iterator[str]:
        """`top` and the folders below it. A link in a linked folder is followed once, so links can't multiply."""
        pending, followed = [top], set()
        while pending:
            folder = pending.pop()
            yield folder
            for path in reversed(self.subfolders(folder)):
                name = posixpath.basename(path)
                if name in self.listing(folder).links and self.real(folder) != folder:
                    link = join(self.real(folder), name)
                    if link in followed:
                        continue
                    followed.add(link)
                pending.append(path)

    def files_under(self, top: str) -> list[str]:
        paths = (
            join(folder, name) for folder in self.walk(top) for name in sorted(self.listing(folder).files - _CACHES)
        )
        return [path for path in paths if path not in OWN_PATHS and not path.endswith(".pyc")]

    def by_name(self, top: str) -> dict[str, list[str]]:
        """The files under `top`, by their names."""
        if top not in self._indexes:
            index = self._indexes[top] = {}
            for path in self.files_under(top):
                index.setdefault(posixpath.basename(path), []).append(path)
        return self._indexes[top]

    def unfollowed_links(self) -> list[tuple[str, str]]:
        """The folder and name of each one that has been met."""
        return [(folder, name) for folder, listing in self._listings.items() for name in listing.unfollowed]

    def document(self, path: str) -> Document:
        if path not in self._documents:
            self._documents[path] = self._read(path)
        return self._documents[path]

    def _read(self, path: str) -> Document:
        if not self.is_file(path):
            return Document(path, problem="it is not a regular file inside the toolkit")
        try:
            with open(f"{self._root}/{path}", "rb") as file:
                if os.fstat(file.fileno()).st_size > MAX_FILE_BYTES:
                    return Document(path, problem=f"it is larger than the limit of {MAX_FILE_BYTES:,} bytes")
                data = file.read()
        except OSError as error:
            return Document(path, problem=str(error.strerror).lower())
        return _decoded(path, self._drafts.get(self.real(path), data) if self._drafts else data)

    def _list(self, folder: str) -> Listing:
        files, folders, links, unfollowed = found = [set[str]() for _ in range(4)]
        try:
            with os.scandir(f"{self._root}/{folder}") as entries:
                for entry in entries:
                    if entry.is_symlink():
                        target = self._target(join(folder, entry.name))
                        if target is None or is_within(self.real(folder), target):
                            unfollowed.add(entry.name)
                            continue
                        links.add(entry.name)
                    if entry.is_dir():
                        folders.add(entry.name)
                    elif entry.is_file():
                        files.add(entry.name)
        except OSError as error:
            self.unlisted[folder] = str(error.strerror).lower()
        self.names.update(files, folders)
        return Listing(*map(frozenset, found))

    def _target(self, link: str) -> str | None:
        try:
            return Path(os.path.realpath(f"{self._root}/{link}", strict=True)).relative_to(self._root).as_posix()
        except (OSError, ValueError):
            return None
