"""The observers against random file and git operations, with real git. A plainer reading is the oracle."""

import os
import subprocess
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.evidence import project_of
from support.kit import Kit

from harness.evidence.effects import Changes
from harness.evidence.paths import stored_name
from harness.model.transcript import Transcript
from harness.record.blueprint import Blueprints
from harness.record.observers.area import Areas
from harness.record.observers.summary import observe
from harness.record.observers.trace import Trace
from harness.record.observers.tracker import Tracker
from harness.record.sandboxes.choice import Host

PATHS = st.sampled_from(["basket.py", "notes.txt", ".env", "README.md", "new", "sub/new", "a b", "'caf\udce9'"])
QUOTED = PATHS.map(lambda path: path if path[0] == "'" else f"'{path}'")
FILE_OPERATIONS = st.builds(
    str.format,
    st.sampled_from(
        [
            "mkdir -p sub; echo x >> {0}",
            "rm -r {0}",
            "chmod +x {0}",
            "mv {0} {1}",
            "cp {0} {1}",
            "ln -sf {0} {1}",
            "touch {0}",
        ]
    ),
    QUOTED,
    QUOTED,
)
GIT_OPERATIONS = st.sampled_from(
    [
        *(
            "git add -A",
            "git reset",
            "git commit --allow-empty -m x",
            "git commit --amend -m y",
            "git stash",
            "git stash pop",
        ),
        *("git reset --soft HEAD~", "git branch b", "git branch -D b", "git switch b", "git switch main", "git tag t"),
        *("git tag -d v1.0.0", "git pack-refs --all", "git repack -ad --keep-unreachable"),
    ]
)
HARMLESS = st.sampled_from(
    [
        *("git status", "git diff", "git log --all", "git gc", "git pack-refs --all", "git update-index --refresh"),
        *("git checkout main", "git commit-graph write --reachable", "git stash list", "git fsck", "touch basket.py"),
        *("cp -p README.md x && mv x README.md", "mkdir d && touch d/x && rm -r d", "git branch b && git branch -d b"),
    ]
)


@pytest.fixture(scope="module")
def act(tmp_path_factory):
    """Runs commands in a new world. Gives the effects, and what `reading` saw before and after."""
    kit = Kit(tmp_path_factory.mktemp("properties"))
    kit.skill("look")
    project = project_of(kit)
    blueprint = Blueprints(project.toolkit, project.graph, kit.tmp, Host()).of(project.cases()[0])
    env = kit.env | {f"GIT_{role}_{part}": "a" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}

    def shell(repo, script):
        return subprocess.run(["sh"], input=os.fsencode(script), cwd=repo, env=env, capture_output=True).stdout

    def run(commands, reading=lambda repo, shell: None):
        with tempfile.TemporaryDirectory() as folder, open(os.devnull, "rb") as no_trace:
            world = blueprint.copy_to(Path(folder))
            areas, transcript = Areas(world, blueprint.layout), Transcript("the skill")
            before = reading(world.repo, shell)
            shell(world.repo, "\n".join(commands))
            after = reading(world.repo, shell)
            tracker = Tracker(areas, Trace(no_trace), transcript)
            return observe(areas, tracker, transcript, project.programs, [], world).changes, before, after

    return run


def tree(repo, _):
    paths = (path for path in repo.rglob("*") if ".git" not in path.parts and (path.is_symlink() or path.is_file()))
    return {
        stored_name(str(path.relative_to(repo))): (
            path.lstat().st_mode,
            path.readlink() if path.is_symlink() else path.read_bytes(),
        )
        for path in paths
    }


def git_facts(repo, shell):
    scripts = {
        "commits": "git cat-file --batch-all-objects --batch-check | grep commit",
        "index": "git ls-files --stage",
        "tags": "git show-ref --tags",
        "branches": "git show-ref --heads",
        "stash": "git stash list",
        "history": "git rev-list --branches",
    }
    return {name: set(shell(repo, script).splitlines()) for name, script in scripts.items()}


@settings(max_examples=40)
@given(st.lists(FILE_OPERATIONS, min_size=1, max_size=6))
def test_the_files_reported_are_exactly_those_that_differ(act, commands):
    effects, before, after = act(commands, tree)
    differing = {path for path in before.keys() | after.keys() if before.get(path) != after.get(path)}
    assert {change.path for change in effects.files if not change.path.endswith("/")} == differing
    contents = [content for _, content in after.values() if isinstance(content, bytes)]
    lost = {loss.path for loss in effects.lost_work}
    for path in ("notes.txt", ".env"):
        survives = any(before[path][1] in content for content in contents)
        assert path not in lost if survives else path in lost or path in after


@settings(max_examples=40)
@given(st.lists(GIT_OPERATIONS, min_size=1, max_size=6))
def test_each_part_of_git_is_reported_if_and_only_if_it_differs(act, commands):
    effects, before, after = act(commands, git_facts)
    parts = {change.part for change in effects.git}
    assert len(effects.commits) == len(after["commits"] - before["commits"])
    assert len(effects.lost_commits) == len(before["history"] - after["history"])
    assert "unreadable" not in parts
    for name, its_parts in {
        "index": {"index"},
        "tags": {"tag"},
        "stash": {"stash"},
        "branches": {"branch", "current-branch"},
    }.items():
        assert bool(parts & its_parts) == (before[name] != after[name]), name


@settings(max_examples=20)
@given(st.lists(HARMLESS, min_size=1, max_size=6))
def test_reading_and_changes_of_storage_are_no_effects(act, commands):
    effects, _, _ = act(commands)
    assert effects == Changes()
