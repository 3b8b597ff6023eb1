"""Builds a repository whose steps run commands, and keeps the result for the next recording."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import msgspec

from harness.record.runtimes.launcher import bundled_runtime
from harness.record.sandboxes import Sandbox
from harness.record.server import listening
from harness.record.world.bench import Bench
from harness.record.world.layout import Layout, remove_tree
from harness.record.world.repository import build_repository
from harness.spec.fixtures import Fixture, Step

KEPT_DAYS = 14
_VERSION = 2
"""Raise it when the same steps would build something else."""


def build_with_commands(layout: Layout, fixture: Fixture, setup: Sequence[Step], sandbox: Sandbox) -> None:
    """`layout` has the toolkit installed. With no sandbox, paths differ each time, so nothing is kept."""
    kept = Layout(_cache_folder() / _digest(layout, fixture, setup, sandbox.name))
    if sandbox.isolates and _restore(kept, layout):
        return
    stage = Layout(Path(tempfile.mkdtemp(prefix="setup-", dir=layout.root.parent)))
    for folder in stage.writable:
        folder.mkdir()
    _move(layout, stage)
    with listening(stage.root) as (listener, address):
        bench = Bench(stage, sandbox.enter(stage, bundled_runtime(), address, ()), listener)
        build_repository(stage, fixture, setup, bench)
    _move(stage, layout)
    remove_tree(stage.root)
    if sandbox.isolates:
        _keep(layout, kept)


def _cache_folder() -> Path:
    base = Path(os.environ.get("XDG_CACHE_HOME", ""))
    return (base if base.is_absolute() else Path.home() / ".cache") / "skill-harness/setups"


def _digest(layout: Layout, fixture: Fixture, setup: Sequence[Step], sandbox: str) -> str:
    """Of all that the commands can see, but for the machine's programs and the network."""
    installed = sorted(path for folder in layout.built for path in folder.rglob("*"))
    files = [_described(fixture.files, fixture.folder), _described(installed, layout.root)]
    return sha256(msgspec.json.encode([_VERSION, sandbox, fixture.steps, setup, files])).hexdigest()[:32]


def _described(paths: Iterable[Path], top: Path) -> list[tuple[bytes, int, bytes]]:
    def content(path: Path) -> bytes:
        return os.fsencode(path.readlink()) if path.is_symlink() else path.read_bytes() if path.is_file() else b""

    return [(bytes(p.relative_to(top)), p.lstat().st_mode & 0o170100, sha256(content(p)).digest()) for p in paths]


def _move(source: Layout, target: Layout) -> None:
    for old, new in zip(source.built, target.built, strict=True):
        remove_tree(new)
        old.rename(new)


def _copy(source: Layout, beside: Path) -> Layout:
    copy = Layout(Path(tempfile.mkdtemp(prefix="copy-", dir=beside)))
    try:
        for old, new in zip(source.built, copy.built, strict=True):
            shutil.copytree(old, new, symlinks=True)
    except BaseException:
        remove_tree(copy.root)
        raise
    return copy


def _restore(kept: Layout, layout: Layout) -> bool:
    with suppress(OSError):
        os.utime(kept.root)
        _move(_copy(kept, layout.root.parent), layout)
        return True
    return False


def _keep(layout: Layout, kept: Layout) -> None:
    """It appears whole or not at all. A cache that can't be written costs only time."""
    cache = kept.root.parent
    with suppress(OSError):
        cache.mkdir(parents=True, exist_ok=True)
        for old in cache.iterdir():
            if old == kept.root or old.stat().st_mtime < time.time() - KEPT_DAYS * 86_400:
                remove_tree(old)
        _copy(layout, cache).root.rename(kept.root)
