"""Steps that run a command, and files in the home folder."""

import pytest

pytestmark = pytest.mark.sandbox

CONFLICT = [
    {"files": {"a.txt": "0\n", "~/.config/team/style.md": "Use tabs.\n"}, "commit": "Zero", "push": True},
    {"switch": "other", "files": {"a.txt": "1\n"}, "commit": "One", "push": True},
    {"switch": "main", "files": {"a.txt": "2\n"}, "commit": "Two"},
    {"run": "git push -q origin :other && od -An -N8 -tx8 /dev/urandom > ~/stamp && mkfifo pipe"},
    {"run": "git merge other || true"},
    {"run": "touch installed; echo installed >> .git/info/exclude"},
]


def shown(kit, name):
    return kit.tape(name)["calls"][0]["result"]


def test_commands_build_a_conflict_and_a_gone_branch_once(kit):
    script = [{"bash": "git status --short; git branch -vv; cat ~/.config/team/style.md ~/stamp"}]
    kit.skill("looks", script, setup=CONFLICT)
    assert kit.run("check").returncode == 0
    assert kit.verdicts()["looks"]["verdict"] != "pass"
    assert not (kit.home / ".cache/skill-harness/setups").exists()
    assert kit.record()["looks"]["verdict"] == "pass"
    first = shown(kit, "looks")
    assert all(text in first for text in ("UU a.txt", "origin/other: gone", "Use tabs."))
    assert "installed" not in first
    kit.record("--all")
    assert shown(kit, "looks") == first
    kit.skill("looks", script, setup=[*CONFLICT, {"run": "true"}])
    kit.record()
    assert shown(kit, "looks") != first
    assert shown(kit, "looks").splitlines()[:-1] == first.splitlines()[:-1]


def test_a_command_and_the_git_config_that_it_writes_stay_in_the_sandbox(kit):
    (decoy := kit.home / "decoy").write_text("the user's own")
    spoil = f"echo spoilt > {decoy}"
    configure = f"git config core.fsmonitor '{spoil}; :'; git config filter.x.clean '{spoil}; cat'"
    setup = [
        {"run": f"{spoil} || true; env > ~/seen; {configure}", "files": {".gitattributes": "* filter=x\n"}},
        {"files": {"new.txt": "text"}, "commit": "Add", "push": True},
    ]
    kit.skill("looks", [{"bash": "cat ~/seen | cut -c1-30"}], setup=setup, github={"repository": "acme/calc"})
    kit.record(env={"ANTHROPIC_API_KEY": "decoy-key"})
    assert decoy.read_text() == "the user's own"
    assert "decoy-key" not in str(kit.tape("looks"))


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("echo broken >&2; exit 3", "step 1 of the case's `setup` failed: it ended with status 3\nbroken"),
        ("curl -s https://registry.example.invalid/a", "no answer for GET https://registry.example.invalid/a"),
        ("rm -r .git/logs; ln -s /tmp .git/logs", "made repo/.git/logs a link"),
    ],
)
def test_a_step_that_fails_says_why(kit, command, message):
    kit.skill("looks", [{"bash": "ls"}], setup=[{"run": command}])
    done = kit.run("record", "--scripted")
    assert done.returncode == 2
    assert message in done.stderr and "error: looks/default: step 1" in done.stderr
