"""A copy of the toolkit, in which an attempt is made. The maintainer's own files are never written."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from harness.gauntlet.fix.workshop import Edits, Setback
from harness.gauntlet.state import STATE_FOLDER
from harness.record.world.files import write_file, write_link
from harness.spec.fixtures import LITTER
from harness.toolkit.discovery import load_toolkit
from harness.toolkit.model import Toolkit
from harness.verify.project import Project

_BULK = frozenset({STATE_FOLDER, ".venv", "node_modules"})


@contextmanager
def copy_of(root: Path) -> Iterator[Path]:
    """It keeps the root's name, which a skill or a plugin can take."""
    with tempfile.TemporaryDirectory(prefix="skill-harness-") as folder:
        target = Path(folder).resolve() / (root.name or "toolkit")
        _copy(root, target, root, target)
        yield target


def project_of(copy: Path, original: Toolkit) -> Project:
    """What `record.bind` names may be among the bulk that wasn't copied."""
    toolkit, record = load_toolkit(copy), original.config.record
    bind = tuple(str(original.root / os.path.expanduser(path)) for path in record.bind)
    toolkit.config = replace(toolkit.config, record=replace(record, bind=bind))
    toolkit.shipping = original.shipping  # the copy has no repository to ask
    return Project(toolkit)


def apply(root: Path, edits: Edits) -> None:
    for name, data in sorted(edits.items(), key=lambda edit: edit[1] is not None):
        path = root / name
        if path.resolve() != path:
            raise Setback(f"it touches {name}, which lies behind a link")
        try:
            if data is None:
                path.unlink()
            else:
                write_file(path, data, executable=path.is_file() and bool(path.stat().st_mode & 0o100))
        except OSError as error:
            raise Setback(f"{name} can't be written ({error.strerror})") from error


def _copy(folder: Path, target: Path, root: Path, new_root: Path) -> None:
    target.mkdir()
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
