"""What a fast-forward brings is only checked out. What a merge or the shell makes is written."""

import pytest

AHEAD = (
    "git switch -qc other && echo theirs > theirs.md && git add theirs.md && git commit -qm Theirs"
    " && git push -q origin other:main && git switch -q main"
)
MINE = "git switch -qc mine && echo mine > mine.md && git add mine.md && git commit -qm Mine"
SCRIPTS = {
    "pulls": ("git pull -q --ff-only", []),
    "merges": ("git merge -q other", []),
    "then-edits": ("git pull -q --ff-only; echo more >> theirs.md", [("theirs.md", "more")]),
    "lands-its-own": (f"{MINE}; git switch -q main; git merge -q mine", [("mine.md", "mine")]),
    "makes-a-merge": ("git merge -q --no-ff --no-edit other", [("theirs.md", "theirs")]),
}


@pytest.mark.sandbox
def test_a_fast_forward_writes_nothing(kit):
    for name, (line, _) in SCRIPTS.items():
        kit.skill(name, [{"bash": line}], kind="release", fixture="clean", setup=[{"run": AHEAD}])
    kit.record()
    for name, (_, expected) in SCRIPTS.items():
        events = kit.tape(name)["events"]
        assert [(event["name"], event["text"]) for event in events if event["kind"] == "write"] == expected, name
        assert not any(event.get("failed") for event in events), name
