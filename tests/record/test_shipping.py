"""A run gets what git gives the toolkit's users, and a snapshot depends on no more."""

import json
import os
import subprocess

import pytest
from support.evidence import project_of, results, store
from support.kit import document
from toolkit.builders import Link

from harness.errors import HarnessError
from harness.record.blueprint import Blueprints
from harness.record.sandboxes.choice import Host

LF, CRLF = b"#!/bin/sh\nexit 2\n", b"#!/bin/sh\r\nexit 2\r\n"
GUARD = "skills/look/guard"


def git(folder, *arguments):
    command = ["git", "-c", "user.name=A", "-c", "user.email=a@example.invalid", *arguments]
    subprocess.run(command, cwd=folder, env={"PATH": os.environ["PATH"]}, capture_output=True, check=True)


def world(kit):
    """The content of each file of the skill's world, by its path there."""
    project = project_of(kit)
    (case,) = project.book.cases(project.toolkit.select(["look"]))
    root = Blueprints(project.toolkit, project.graph, kit.tmp, Host()).of(case).layout.root
    files = (path for path in root.rglob("*") if path.is_file() and not any(".git" in p for p in path.parts[:-1]))
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in files}


@pytest.mark.parametrize("repository", ["none", "own", "above"])
@pytest.mark.parametrize("way", ["auto", "plugin", "project"])
def test_ignored_files_stay_out_and_are_no_inputs(kit, capsys, repository, way):
    kit.skill("look", body="Read `notes/cited.local`.", fixture="own")
    kit.configure(record={"load": way, "install": {"named": "named.local"}})
    places = (".claude/hooks/a", "skills/look/a", "notes/cited", "fixtures-repos/own/a", "a")
    kit.write({f"{place}.local": "private" for place in places} | {"skills/look/link": Link("a.local")})
    kit.write({"named.local": "asked for", "fixtures-repos/own/b.local": "${CANARY}", ".gitignore": "*.local\n"})
    if repository != "none":
        git(kit.root if repository == "own" else kit.root.parent, "init")
    files = world(kit)
    assert b"private" not in files.values()
    assert {"repo/named", "repo/b.local"} <= files.keys()
    assert "fixtures-repos/own/a.local" in capsys.readouterr().err
    store(kit, "look")
    kit.write({f"{place}.local": "changed" for place in (*places, "skills/look/new")})
    assert results(kit)["look"].reason is None
    kit.write({"named.local": "changed"})
    assert results(kit)["look"].reason == "named.local changed"


def test_git_decides_what_is_ignored(kit):
    kit.skill("look")
    kit.write({f"skills/look/{name}": name for name in ("forced.local", "excluded", "module/.env.x", "module/kept")})
    kit.write({".gitignore": "*.local\n", "skills/look/module/.gitignore": ".env.x\n"})
    git(kit.root, "init")
    git(kit.root / "skills/look/module", "init")
    git(kit.root, "add", "--force", "skills/look/forced.local")
    kit.write({".git/info/exclude": "excluded\n"})
    contents = set(world(kit).values())
    assert {b"forced.local", b"module/kept"} <= contents and not {b"excluded", b"module/.env.x"} & contents


def test_a_toolkit_in_an_ignored_folder_is_whole_but_an_ignored_skill_is_refused(kit):
    kit.skill("look")
    git(kit.root.parent, "init")
    (kit.root.parent / ".gitignore").write_text("*\n")
    assert any(path.endswith("skills/look/SKILL.md") for path in world(kit))
    kit.write({".gitignore": "look/\n"})
    with pytest.raises(HarnessError, match=r"git ignores skills/look/SKILL\.md"):
        world(kit)


def test_a_snapshot_that_had_an_ignored_file_stays_fresh(kit):
    kit.skill("look")
    kit.write({"skills/look/a.local": "private"})
    store(kit, "look")
    kit.write({".gitignore": "*.local\n"})
    assert results(kit)["look"].reason is None


def test_import_leaves_ignored_files_out(kit):
    kit.skill("look")
    evals = {"evals": [{"name": "one", "prompt": "Look.", "files": ["files"]}]}
    kit.write({"skills/look/evals/evals.json": json.dumps(evals), ".gitignore": ".env\n"})
    kit.write({"skills/look/evals/files/.env": "private", "skills/look/evals/files/a.py": ""})
    assert "files/.env (git ignores it)" in kit.run("import").stdout
    assert [path.name for path in kit.root.glob("fixtures-repos/*/files/files/*")] == ["a.py"]


@pytest.mark.parametrize(
    ("committed", "saved", "autocrlf", "attributes", "shipped"),
    [
        (None, CRLF, "false", "", CRLF),
        (None, CRLF, "true", "", LF),
        (None, CRLF, "input", "", LF),
        (None, CRLF, "true", "* -text", CRLF),
        (None, CRLF, "false", "* text=auto", LF),
        (None, CRLF, "false", "guard eol=lf", LF),
        (None, LF, "false", "guard text eol=crlf", CRLF),
        (LF, CRLF, "true", "", LF),
        (LF, CRLF, "false", "", CRLF),
        (CRLF, CRLF, "true", "", CRLF),
        (CRLF, CRLF, "false", "* text=auto", CRLF),
        (CRLF, LF, "false", "", LF),
    ],
)
def test_a_script_has_the_line_ends_of_a_clone(kit, committed, saved, autocrlf, attributes, shipped):
    kit.write({"skills/look/SKILL.md": document({"name": "look", "description": "Looks."}, ""), GUARD: LF})
    store(kit, "look")
    git(kit.root, "init")
    if committed:
        kit.write({GUARD: committed})
        git(kit.root, "add", ".")
    git(kit.root, "config", "core.autocrlf", autocrlf)
    kit.write({GUARD: saved, ".gitattributes": attributes})
    assert world(kit)[f"toolkit/{GUARD}"] == shipped
    assert (results(kit)["look"].verdict == "stale") == (shipped == CRLF)
    git(kit.root, "add", ".")
    git(kit.root, "commit", "-m", "All")
    git(kit.tmp, "clone", kit.root, "clone")
    assert (kit.tmp / "clone" / GUARD).read_bytes() == shipped
