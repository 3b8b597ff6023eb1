import shlex

import pytest
from support.evidence import WATCHED, WROTE, run_with, store
from support.history import commit, git
from toolkit.builders import Link

from harness.changes import base
from harness.changes.comparison import compare
from harness.errors import HarnessError


def verdicts(changes):
    return [(case.skill, case.before, case.after) for case in changes.cases]


def test_a_toolkit_in_a_subfolder_that_the_base_lacks_and_then_has(kit, monkeypatch):
    top = kit.root.parent
    git(top, "init", "--initial-branch=main")
    git(top, "commit", "--allow-empty", "--message", "Start")
    kit.skill("review")
    store(kit, "review", WROTE)
    changes = compare(kit.root, "main")
    assert verdicts(changes) == [("review", "new", "fail")] and changes.cases[0].behaviour == ("adds REVIEW.md",)
    assert "no toolkit" in changes.notes[0]
    commit(top)
    monkeypatch.setenv("GIT_DIR", ".git")
    assert verdicts(compare(kit.root, "main")) == []


def test_a_script_keeps_its_run_bit_in_the_base(kit):
    kit.skill("review", body="Run `scan.sh`.")
    kit.write({"skills/review/scan.sh": "#!/bin/sh\n"})
    (kit.root / "skills/review/scan.sh").chmod(0o755)
    store(kit, "review", run_with(watched=[*WATCHED, "opens"], tape={"opened": ("skills/review/scan.sh",)}))
    commit(kit.root)
    assert verdicts(compare(kit.root, "main")) == []
    (kit.root / "skills/review/scan.sh").chmod(0o644)
    assert verdicts(compare(kit.root, "main")) == [("review", "pass", "stale")]


def test_the_later_work_of_others_is_not_shown_as_undone(based):
    git(based.root, "branch", "mine")
    based.skill("theirs")
    commit(based.root)
    git(based.root, "switch", "mine")
    changes = compare(based.root, "main")
    assert changes.is_fork_point and not changes.removed


def test_the_base_is_read_whole_and_nothing_runs(based):
    based.write(
        {
            ".gitattributes": "* filter=mark export-ignore\n",
            "skills/review/naïve\tname.md": "Text",
            "skills/review/link.md": Link("SKILL.md"),
        }
    )
    store(based, "review")
    commit(based.root)
    marker = based.tmp / "ran"
    for key in ("filter.mark.smudge", "filter.mark.clean", "core.fsmonitor"):
        git(based.root, "config", key, f"touch {marker}")
    assert verdicts(compare(based.root, "main")) == []
    assert not marker.exists()


def test_a_tree_cannot_write_outside_its_copy(based):
    blob = git(based.root, "hash-object", "-w", "--stdin", stdin="text")
    link = git(based.root, "hash-object", "-w", "--stdin", stdin=str(based.tmp))
    inner = git(based.root, "mktree", stdin=f"100644 blob {blob}\tout\n")
    tree = git(based.root, "mktree", stdin=f"040000 tree {inner}\t..\n120000 blob {link}\ta\n040000 tree {inner}\ta\n")
    with base.exported(based.root, tree) as folder:
        assert list(folder.parent.iterdir()) == [folder]
    assert not list(based.tmp.iterdir())


@pytest.mark.parametrize("ref", ["origin/main", "main", "v1.0", "HEAD~1", "origin/main~0", "{sha}", "{sha:.9}"])
def test_a_shallow_clone_is_told_a_command_that_works(based, tmp_path, ref):
    ref = ref.format(sha=git(based.root, "rev-parse", "HEAD"))
    git(based.root, "tag", "--annotate", "v1.0", "--message", "Release")
    git(based.root, "switch", "--create", "change")
    store(based, "review", WROTE)
    commit(based.root)
    clone = tmp_path / "clone"
    git(tmp_path, "clone", "--depth=1", based.root.as_uri(), clone)
    with pytest.raises(HarnessError, match="shallow clone has no commit") as error:
        compare(clone, ref)
    git(clone, *shlex.split(str(error.value).partition("Fetch it with: git ")[2]))
    changes = compare(clone, ref)
    assert verdicts(changes) == [("review", "pass", "fail")] and not changes.notes


def test_a_shallow_clone_that_has_the_ref_is_compared_with_its_tip(based, tmp_path):
    git(based.root, "switch", "--create", "change")
    store(based, "review", WROTE)
    commit(based.root)
    git(tmp_path, "clone", "--depth=1", "--no-single-branch", based.root.as_uri(), "clone")
    changes = compare(tmp_path / "clone", "origin/main")
    assert verdicts(changes) == [("review", "pass", "fail")] and "too shallow" in changes.notes[0]


@pytest.mark.parametrize("ref", ["nowhere", "", "--output=x", "^main", "main..main", "main:skills"])
def test_a_bad_ref(based, ref):
    with pytest.raises(HarnessError, match="Give --base a branch"):
        compare(based.root, ref)


def test_a_mistyped_ref(based):
    with pytest.raises(HarnessError, match="Did you mean `main`"):
        compare(based.root, "mian")


def test_what_cannot_be_compared_is_refused(kit, monkeypatch):
    with pytest.raises(HarnessError, match="must be in a git repository"):
        compare(kit.root, "main")
    commit(kit.root)
    with pytest.raises(HarnessError, match="has no skill"):
        compare(kit.root, "main")
    monkeypatch.setattr(base, "MAX_FILES", 0)
    with pytest.raises(HarnessError, match="past the limit"):
        compare(kit.root, "main")
