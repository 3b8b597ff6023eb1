"""Files that commands write stay whole when there is no room, and when two commands write at once."""

import json
import os
import resource
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml
from support.evidence import recording_of, run_with, store
from support.kit import HARNESS

from harness.grade.scoring.history import HISTORY_FILE
from harness.spec.editing import append_cases
from harness.storage import read_text, updating, write_atomically

EVALS = {"skill_name": "look", "evals": [{"id": 1, "prompt": "Look.", "files": ["evals/big.txt"]}]}


def files_of(kit):
    return {path.relative_to(kit.root).as_posix(): path.read_bytes() for path in kit.root.rglob("*") if path.is_file()}


def run_with_room(kit, room, *arguments):
    return subprocess.run(
        [*HARNESS, *arguments],
        cwd=kit.root,
        env=kit.env | {"PYTHONDONTWRITEBYTECODE": "1"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )


@pytest.mark.parametrize(
    ("command", "is_repeated"),
    [
        ("baseline", True),
        ("score", True),
        ("report -o page.html", True),
        ("check --fix", False),
        ("new skill other", False),
    ],
)
def test_a_write_that_finds_no_room_changes_nothing(kit, command, is_repeated):
    kit.write({"skills/look/SKILL.md": "---\nname: look\ndescription: When: asked\n---\nSee [this](gone.md).\n"})
    store(kit, "look")
    if is_repeated:
        kit.run(*command.split())
    before = files_of(kit)
    room = len(before[HISTORY_FILE]) + 20 if command == "score" else 20
    done = run_with_room(kit, room, *command.split())
    assert (done.returncode, "File too large" in done.stderr, ".pending" in done.stderr) == (2, True, False)
    assert files_of(kit) == before


def test_an_init_that_finds_no_room_leaves_no_half_file(kit):
    kit.skill("look")
    (kit.root / "harness.yaml").unlink()
    before = files_of(kit)
    assert (run_with_room(kit, 20, "init", "--yes").returncode, files_of(kit)) == (2, before)


def test_an_import_that_finds_no_room_is_made_whole_by_the_next(kit):
    kit.skill("look")
    kit.write({"skills/look/evals/evals.json": json.dumps(EVALS), "skills/look/evals/big.txt": "x " * 4_500})
    assert run_with_room(kit, 5_000, "import").returncode == 2
    assert kit.run("import").returncode == 0
    (case,) = yaml.safe_load((kit.root / "cases/look.yaml").read_bytes())["cases"]
    copies = kit.root.glob("*/*/files/**/big.txt")
    assert [(case["fixture"] in path.parts, path.stat().st_size) for path in copies] == [(True, 9_000)]


def test_writers_at_once_lose_nothing_and_leave_nothing(tmp_path):
    path, names = tmp_path / "look.yaml", [f"case-{number}" for number in range(24)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda name: append_cases(path, "look.yaml", f"- name: {name}\n"), names))
    assert {case["name"] for case in yaml.safe_load(path.read_bytes())["cases"]} == set(names)
    assert os.listdir(tmp_path) == ["look.yaml"]


def test_a_link_is_followed_only_when_asked_and_the_mode_stays(tmp_path):
    (real := tmp_path / "real").write_bytes(b"old")
    real.chmod(0o750)
    (link := tmp_path / "link").symlink_to(real)
    (tmp_path / ".real.pending").write_bytes(b"what a kill has left")
    write_atomically(link, b"new", follow_link=True)
    assert (link.is_symlink(), real.read_bytes(), real.stat().st_mode & 0o777) == (True, b"new", 0o750)
    with updating(link) as write:
        write(b"own")
    assert (link.is_symlink(), real.read_bytes(), sorted(os.listdir(tmp_path))) == (False, b"new", ["link", "real"])


def test_a_tape_that_finds_no_room_leaves_the_earlier_pair(kit):
    kit.skill("look")
    store(kit, "look")
    before, limits = files_of(kit), resource.getrlimit(resource.RLIMIT_FSIZE)
    project, _, recording = recording_of(kit, "look", run_with(tape={"errors": ("word " * 4_000,)}))
    if not (child := os.fork()):
        try:
            resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))
            project.store.write(recording)
        finally:
            os._exit(2 if "Earlier snapshots are whole" in str(sys.exception()) else 0)
    assert (os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), files_of(kit)) == (2, before)


@pytest.mark.parametrize("saved", [b"a\nb\n", b"\xef\xbb\xbfa\r\nb\r\n", b"a\rb\r"])
def test_text_reads_the_same_however_it_was_saved(tmp_path, saved):
    (path := tmp_path / "file").write_bytes(saved)
    assert read_text(path) == read_text(saved) == "a\nb\n"


def test_text_that_is_not_utf_8_is_refused_unless_the_caller_says_otherwise():
    with pytest.raises(UnicodeDecodeError):
        read_text(b"caf\xe9 ")
    assert read_text(b"caf\xe9 ", "replace") == "caf\ufffd "


@pytest.mark.parametrize("before", [b"", b"cases: []\r\n", b"cases:\r\n- name: a\r\n", b"# None yet.\r\n"])
def test_a_case_file_keeps_its_byte_order_mark(tmp_path, before):
    (path := tmp_path / "look.yaml").write_bytes(b"\xef\xbb\xbf" + before)
    append_cases(path, "look.yaml", "- name: b\n")
    assert path.read_bytes().startswith(b"\xef\xbb\xbf" + before.partition(b" []")[0])
    assert yaml.safe_load(path.read_bytes())["cases"][-1] == {"name": "b"}
