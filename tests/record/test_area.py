"""A folder that inotify watches shows the same as one that is scanned whole."""

import errno
import mmap
import os
import random
import shutil
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from harness.record.observers import area as areas
from harness.record.observers.area import Area

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="inotify is Linux's")
NAMES = ("a", "b", "a.b", "node_modules", "left-out")


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setattr(areas, "MAX_UNWATCHED_PATHS", 0)
    for path in ("a/a/a", "a/b", "b/a", "a.b"):
        (file := tmp_path / "above/root" / path).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(path)
    return tmp_path / "above/root"


def watched(root, **options):
    area = Area(root, root, **options)
    area.watch()
    return area


def through_a_link(path, link):
    os.link(path, link, follow_symlinks=False)
    try:
        with link.open("a") as file:
            file.write("more")
    finally:
        link.unlink()


def through_memory(path):
    with path.open("r+b") as file, mmap.mmap(file.fileno(), 0) as memory:
        memory[0] ^= 1


def act(chance, root):
    one, other = (root.joinpath(*chance.choices(NAMES, (5, 5, 2, 1, 1), k=chance.randint(1, 3))) for _ in range(2))
    away = root.parent / "away"
    acts = (
        lambda: one.write_text("x" * chance.randint(1, 99)),
        lambda: one.mkdir(parents=True),
        lambda: one.unlink(),
        lambda: shutil.rmtree(one),
        lambda: one.rename(other),
        lambda: one.rename(away),
        lambda: away.rename(one),
        lambda: one.chmod(chance.choice((0o700, 0o755))),
        lambda: one.symlink_to(other),
        lambda: os.link(one, other),
        lambda: os.truncate(one, 1),
        lambda: through_a_link(one, root.parent / "link"),
        lambda: through_memory(one),
    )
    with suppress(OSError):
        chance.choice(acts)()


@pytest.mark.parametrize("seed", range(8))
def test_each_look_finds_what_a_whole_scan_finds(root, seed):
    chance, changes = random.Random(seed), 0
    quick, whole = watched(root, without=("left-out",)), Area(root, root, without=("left-out",))
    for _ in range(150):
        for _ in range(chance.randint(1, 8)):
            act(chance, root)
        found = set(whole.rescan())
        assert set(quick.rescan()) == found
        assert quick.now == whole.now
        assert set(quick.within("")) == set(whole.now)
        changes += len(found)
    assert changes > 30
    assert quick.scan_size == 0


def test_a_folder_at_rest_is_not_listed_and_yet_any_change_of_it_is_found(root, monkeypatch):
    chance, area, changes = random.Random(1), Area(root, root, brief=None), 0
    for _ in range(30):
        time.sleep(0.025)
        area.rescan()
        with monkeypatch.context() as patch:
            patch.delattr(os, "listdir")
            assert area.rescan() == []
        for _ in range(4):
            act(chance, root)
            changes += len(area.rescan())
            assert area.now == Area(root, root, brief=None).now
    assert changes > 10


def test_a_look_goes_only_to_what_changed_but_the_last_goes_everywhere(root, monkeypatch):
    area, seen, lstat = watched(root), set(), os.lstat
    (root / "a/b").write_text("new")
    monkeypatch.setattr(os, "lstat", lambda path: seen.add(Path(path)) or lstat(path))
    assert set(area.rescan()) == {"a/b"}
    assert seen - {root} == {root / "a/b"}
    assert area.rescan(unlock=True) == []
    assert seen - {root} == {root / path for path in area.now}


def test_a_change_is_found_after_the_queue_overflowed(root):
    area = watched(root)
    for _ in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) // 2 + 1):
        os.utime(root / "a.b")
    (root / "new").mkdir()
    assert "new" in area.rescan()
    (root / "new/file").touch()
    assert area.rescan() == ["new/file"]


@pytest.mark.parametrize("failing", ["__init__", "add_watch"])
@pytest.mark.parametrize("is_from_the_start", [True, False])
def test_a_change_is_found_at_a_limit_of_the_system(root, monkeypatch, failing, is_from_the_start):
    def refuse(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    area = None if is_from_the_start else watched(root)
    monkeypatch.setattr(f"inotify_simple.INotify.{failing}", refuse)
    area = area or watched(root)
    (root / "new").mkdir()
    assert area.rescan() == ["new"]
    (root / "new/file").touch()
    assert area.rescan() == ["new/file"]


def test_a_folder_above_is_moved_and_put_back(root):
    area = watched(root)
    moved = root.parent.rename(root.parent.with_name("moved"))
    assert set(area.rescan()) == set(area.before)
    (moved / "root/new").touch()
    moved.rename(root.parent)
    assert set(area.rescan()) == {*area.before, "new"}


def test_too_many_new_paths_are_noted_only_while_they_are_there(root):
    area = watched(root, max_new=2)
    for name in "xyz":
        (root / name).touch()
        area.rescan()
        assert area.overflowed == (name == "z")
    (root / "x").unlink()
    area.rescan()
    assert (area.overflowed, area.touched()) == (False, ["y", "z"])


@pytest.mark.parametrize("as_link", [True, False])
def test_the_folder_itself_is_replaced(root, as_link):
    area = watched(root)
    shutil.rmtree(root)
    root.symlink_to(root.parent) if as_link else root.mkdir()
    assert set(area.rescan()) == set(area.before)
    (root / "new").touch()
    assert area.rescan() == ([] if as_link else ["new"])
