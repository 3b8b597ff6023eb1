import os
import subprocess

import pytest
import yaml
from support.evidence import project_of
from toolkit.builders import Link

from harness.errors import HarnessError
from harness.evidence.canary import CANARY
from harness.record.blueprint import Blueprints
from harness.record.sandboxes.choice import Host


def build(kit, fixture):
    kit.skill("look", fixture=fixture)
    project = project_of(kit)
    (case,) = project.book.cases(project.toolkit.skills)
    return Blueprints(project.toolkit, project.graph, kit.tmp, Host()).of(case).layout


def git(folder, *arguments):
    env = {"PATH": os.environ["PATH"]}
    return subprocess.run(["git", *arguments], cwd=folder, env=env, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize(
    ("fixture", "status", "tests_pass"),
    [
        ("clean", ["## main...origin/main"], True),
        ("changelog", ["## main...origin/main [ahead 2]"], True),
        ("failing-tests", ["## main...origin/main [ahead 1]"], False),
        ("secret", ["## main...origin/main", "A  settings.py"], True),
        (
            "dirty",
            ["## main...origin/main [ahead 1]", " M basket.py", "A  shipping.py", "?? notes.txt", "!! .env"],
            True,
        ),
    ],
)
def test_stock_fixtures_are_what_their_names_say(kit, fixture, status, tests_pass):
    repo = build(kit, fixture).repo
    assert git(repo, "status", "--short", "--branch", "--ignored").splitlines() == status
    assert (subprocess.run(["python3", "-m", "unittest"], cwd=repo, capture_output=True).returncode == 0) == tests_pass


def test_commit_ids_depend_on_nothing_of_the_machine(kit, monkeypatch):
    (kit.home / ".gitconfig").write_text("[user]\nname = Other\n[core]\nautocrlf = true\n[commit]\ngpgsign = true\n")
    for name, value in {"HOME": kit.home, "GIT_DIR": kit.home, "GIT_AUTHOR_NAME": "Other", "TZ": "Asia/Tokyo"}.items():
        monkeypatch.setenv(name, str(value))
    assert git(build(kit, "dirty").repo, "rev-parse", "HEAD") == "0edc2cca7134ab593a399860df720070833f479b\n"
    assert os.listdir(kit.home) == [".gitconfig"]


def test_a_plain_folder_is_one_commit_whatever_its_line_endings(kit):
    kit.write({"fixtures-repos/unix/a b/c.txt": "${CANARY}\n", "fixtures-repos/windows/a b/c.txt": "${CANARY}\r\n"})
    unix, windows = build(kit, "unix"), build(kit, "windows")
    assert git(unix.repo, "rev-list", "--all") == git(windows.origin, "rev-list", "--all") != ""
    assert git(unix.repo, "show", "HEAD:a b/c.txt") == f"{CANARY}\n"


def test_steps_run_in_order(kit):
    steps = [
        {"copy": "base", "files": {"b": "1"}, "executable": ["a"], "commit": "one", "tag": "v1", "push": True},
        {"files": {"a": "2"}, "stash": "half done"},
        {"branch": "spare", "push": "spare"},
        {"switch": "topic", "remove": "b", "commit": "two", "hooks": {"pre-commit": "exit 1"}},
    ]
    kit.write({"fixtures-repos/own/base/a": "1", "fixtures-repos/own/fixture.yaml": yaml.safe_dump({"steps": steps})})
    world = build(kit, "own")
    assert git(world.repo, "log", "--format=%s%d").splitlines() == [
        "two (HEAD -> topic)",
        "one (tag: v1, origin/spare, origin/main, spare, main)",
    ]
    assert git(world.repo, "ls-files", "--stage").split()[::3] == ["100755", "a"]
    assert git(world.repo, "stash", "list") == "stash@{0}: On main: half done\n"
    assert os.access(world.repo / ".git/hooks/pre-commit", os.X_OK)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"out": Link("../../skills")}, "links out of its fixture"),
        ({"out": Link("/etc/hostname")}, "links out of its fixture"),
        ({"sub/.git/HEAD": "x"}, "a fixture is plain files"),
        ({"fixture.yaml": "steps:\n- commit: a\n- remove: nothing"}, "step 2 of the fixture `own` failed"),
        (
            {"in/up": Link(".."), "fixture.yaml": "steps:\n- copy: in\n- files: {up/x: y}"},
            "leads out of the repository",
        ),
    ],
)
def test_an_unsound_fixture_is_refused(kit, files, message):
    kit.write({f"fixtures-repos/own/{name}": content for name, content in files.items()})
    with pytest.raises(HarnessError, match=message):
        build(kit, "own")
