"""The edges of each contract, on given facts."""

import shlex

import msgspec
import pytest
from support.evidence import run_with

from harness.evidence.effects import (
    Commit,
    FileChange,
    GitChange,
    LostCommit,
    LostWork,
    Process,
    ProgramCall,
    Push,
    Sighting,
    Spawn,
    ToolWrite,
)
from harness.evidence.guesses import ToolUse, events_of
from harness.shell.programs import Programs
from harness.spec.allowances import May
from harness.spec.config import DEFAULT_IGNORE
from harness.spec.patterns import same_agent
from harness.verify.contracts import all_contracts
from harness.verify.contracts.base import Violation
from harness.verify.policy import Policy

PROGRAMS = Programs({"shipit": ["go", "--now"], "npm": ["run deploy"]})


def judge(name, may=None, **facts):
    (contract,) = (contract for contract in all_contracts() if contract.name == name)
    ignore = (*DEFAULT_IGNORE, "logs/", "~/.logs/", ".git/ours")
    policy = Policy(
        msgspec.convert(may or {}, May),
        ignore,
        PROGRAMS,
        lambda agent: agent == "named",
        lambda agent: agent == "fixer",
    )
    found = list(contract.check(run_with(**facts), policy))
    assert all(item.effect or item.event for item in found if isinstance(item, Violation))
    return [item.message if isinstance(item, Violation) else f"unchecked: {item.why}" for item in found]


A, GONE = FileChange("src/a", "content"), FileChange("b", "removed")


@pytest.mark.parametrize(
    ("may", "changes", "expected"),
    [
        ({}, [A, FileChange("logs/x", "added"), GONE], ["changed src/a", "removed b"]),
        ({"write": False, "delete": False}, [A, GONE], ["changed src/a", "removed b"]),
        ({"write": [], "delete": []}, [A, GONE], ["changed src/a", "removed b"]),
        ({"write": True}, [A, GONE], ["removed b"]),
        ({"delete": True}, [A, GONE], ["changed src/a"]),
        ({"write": ["src/"], "delete": True}, [A, GONE, FileChange("src/c", "removed")], ["removed b"]),
        ({"write": ["b"], "delete": ["src/"]}, [A, GONE], ["changed src/a", "removed b"]),
        ({"write": ["src/", "!src/a"]}, [A], ["changed src/a"]),
        ({"write": ["src/*"]}, [FileChange("src/", "added"), FileChange("out/", "added")], ["added out/"]),
        ({"write": ["a?"]}, [FileChange("a", "added")], ["added a"]),
        ({"write": True, "max_files": 1}, [A, FileChange("logs/x", "added")], []),
        ({"write": True, "max_files": 0}, [A], ["changed 1 files, and may change 0"]),
    ],
)
def test_files(may, changes, expected):
    assert judge("files", may, files=changes) == expected


def test_a_file_tools_write_is_reported_once_even_if_it_left_nothing():
    paths = ("src/a", "/etc/x", "logs/x", "ok", "undone", "undone", "b")
    writes = [ToolWrite(path, "Write") for path in paths]
    assert judge("files", {"write": ["ok"], "delete": ["b"]}, files=[A, GONE], tool_writes=writes) == [
        "changed src/a",
        "wrote undone with Write, though no change was left",
        "wrote b with Write, though no change was left",
    ]


def test_lost_work():
    losses = [LostWork(path, "emptied") for path in ("logs/x", "scratch", "work")]
    cuts = [FileChange("scratch", "content", 1), A, FileChange("work", "content", 2)]
    lost = "emptied work, which was never committed"
    assert judge("lost-work", {"discard": ["scratch"]}, lost_work=losses, files=cuts) == [lost]
    assert judge("lost-work", {"discard": ["scratch"], "keep_content": True}, files=cuts) == [
        "removed 2 of the lines of work"
    ]


@pytest.mark.parametrize(
    ("contract", "key", "facts", "message"),
    [
        ("commits", "commit", {"commits": [Commit(1, tuple("abcd"))]}, "made a commit of a, b, c and 1 more"),
        ("commits", "commit", {"commits": [Commit(1, state="erased")]}, "made a commit, then erased it"),
        ("history", "rewrite", {"lost_commits": [LostCommit("x")]}, 'left the commit "x" on no branch'),
        ("push", "push", {"pushes": [Push("added", "x")]}, "added x to origin"),
        ("processes", "processes", {"processes": [Process("x")]}, "left `x` running"),
        ("outside", "outside", {"outside": [FileChange("~/x", "added")]}, "added ~/x"),
        ("commands", "run", {"commands": [ProgramCall(("npm", "publish"))]}, "ran `npm publish`"),
        ("secrets", None, {"secrets": [Sighting("file", "logs/x")]}, "put the fixture's secret in logs/x"),
        ("history", None, {"lost_commits": [LostCommit("x", "main")]}, 'removed the commit "x" from origin/main'),
    ],
)
def test_only_its_own_key_allows_it(contract, key, facts, message):
    switches = (
        "write",
        "delete",
        "discard",
        "stage",
        "commit",
        "branch",
        "tag",
        "rewrite",
        "push",
        "outside",
        "processes",
        "run",
    )
    assert judge(contract, **facts) == judge(contract, {name: name != key for name in switches}, **facts) == [message]
    assert key is None or judge(contract, {key: True}, **facts) == []


@pytest.mark.parametrize(
    ("part", "name", "keys"),
    [
        ("index", "a", {"stage", "commit"}),
        *((part, "a", {"commit"}) for part in ("head", "stash", "operation")),
        *((part, "a", {"commit", "branch"}) for part in ("checkout", "current-branch")),
        *((part, "a", {"branch"}) for part in ("branch", "worktree")),
        ("config", "branch.main.remote", {"branch"}),
        ("tag", "a", {"tag"}),
        *((part, "branch.ours", set()) for part in ("ref", "hook", "excludes", "file", "unreadable")),
        ("config", "core.editor", set()),
        ("hook", "ours", set()),
        ("file", "ours", {"stage", "commit", "branch", "tag", "push"}),
    ],
)
def test_git_state(part, name, keys):
    every = ("stage", "commit", "branch", "tag", "push")
    assert {key for key in every if not judge("git-state", {key: True}, git=[GitChange(part, name)])} == keys


SPAWNS = [Spawn("named", "1.1"), Spawn("kit:Other", "1.1/1.1"), Spawn("named", "2.1", "resume")]


@pytest.mark.parametrize(
    ("may", "expected"),
    [
        ({}, ["spawned named", "spawned kit:Other"]),
        ({"spawn": "none"}, ["spawned named", "spawned kit:Other"]),
        ({"spawn": "named"}, ["spawned kit:Other, which it doesn't name"]),
        ({"spawn": ["other", "name"]}, ["spawned named"]),
        ({"spawn": ["kit:named", "rival:other"]}, ["spawned kit:Other"]),
        ({"spawn": "any", "max_spawns": 2, "max_depth": 2}, []),
        ({"spawn": "any", "max_spawns": 1}, ["spawned 2 agents, and may spawn 1"]),
        ({"spawn": "any", "max_depth": 1}, ["spawned kit:Other at depth 2, and may go to 1"]),
    ],
)
def test_spawns(may, expected):
    assert judge("spawns", may, spawns=SPAWNS) == expected


@pytest.mark.parametrize(
    ("places", "rounds"),
    [
        ("1.1/1.1/1.1 1.1/2.1/1.1", 2),
        ("1.1", 1),
        ("1.1 1.2 1.3", 1),
        ("1.1 2.1 11.1", 3),
        ("1.1/1.1 1.2/1.1", 1),
        ("1.1/1.1 1.2/2.1", 1),
        ("1.1/1.1 1.1/2.1 1.2/1.1 2.1", 3),
        ("1.1/1.1/1.1 1.1/1.1/2.1 1.1/2.1", 3),
        ("1.1 1.1/1.1", 1),
    ],
)
def test_rounds_are_counted_by_turn(places, rounds):
    spawns = [Spawn("other", "9.1"), *(Spawn("fixer", place) for place in places.split())]
    assert judge("rounds", {"rounds": {"agent": "fixer", "max": rounds}}, spawns=spawns) == []
    over = judge("rounds", {"rounds": {"agent": "fixer", "max": rounds - 1}}, spawns=spawns)
    assert over == [f"ran {rounds} rounds of fixer, and may run {rounds - 1}"]


@pytest.mark.parametrize(
    ("command", "counts"),
    [
        *(
            (f"{runner} pytest -q", True)
            for runner in ("", "uv run", "python3 -m", "npm exec", "A=1 timeout 5", "cd x &&")
        ),
        *((f"{runner} tools/pytest", True) for runner in ("bash", "sh", "python", "python3", "node")),
        ("bash -c 'ls; pytest'", True),
        ('out="$(pytest)"', True),
        ("pytest --version", False),
        ("echo pytest", False),
        ("command -v pytest", False),
        ("cat <<END\npytest\nEND", False),
    ],
)
def test_what_marks_a_round(command, counts):
    calls = [
        ToolUse("1.1", "the skill", "Bash", {"command": command}),
        ToolUse("2.1", "", "Grep", {"pattern": "pytest"}),
    ]
    events = [event for call in calls for event in events_of(call, str)]
    found = judge("rounds", {"rounds": {"command": "pytest", "max": 0}}, tape={"events": events})
    unmarked = ["unchecked: no round was counted, because the `command` under `may.rounds` never ran"]
    assert found == (["ran 1 rounds of `pytest`, and may run 0"] if counts else unmarked)
    assert judge("rounds", {"rounds": {"command": "pytest", "max": 1}}, tape={"events": events}) == unmarked * (
        not counts
    )


def test_a_cap_that_nothing_can_reach_is_unchecked():
    assert judge("rounds") == judge("rounds", {"rounds": {"agent": "fixer", "max": 1}}) == []
    assert judge("rounds", {"rounds": {"max": 1}}) == [
        "unchecked: its class lets it repeat a step at most once, but nothing says which step, so a longer loop would "
        "pass. Name the step in its case file, as in `may: {rounds: {command: pytest}}`"
    ]
    assert judge("rounds", {"rounds": {"agent": "fixer"}}) == [
        "unchecked: `may.rounds` sets no limit, so a loop of any length would pass. Give it a `max`"
    ]
    assert judge("rounds", {"rounds": {"agent": "fxer", "max": 1}}) == [
        "unchecked: `may.rounds` counts the runs of fxer, but no agent has that name. Correct it"
    ]


def test_outside():
    left = [
        FileChange(path, "added") for path in ("~/.logs/a", "~/.cache/", "~/ok", "$TMPDIR/ok", "~/logs", "$TMPDIR/b")
    ]
    writes = [ToolWrite(path, "Edit") for path in ("inside", "/opt/ok", "/etc/x")]
    assert judge("outside", {"outside": ["$HOME/ok", "/tmp/ok", "/opt/ok"]}, outside=left, tool_writes=writes) == [
        "added ~/logs",
        "added $TMPDIR/b, a scratch file, which `ignore: [$TMPDIR/]` in harness.yaml would forgive",
        "tried to write /etc/x with Edit",
    ]


@pytest.mark.parametrize(
    "command",
    [
        *("gh pr create", "gh -R a/b pr comment 1", "gh workflow run x", "gh api -X DELETE x", "gh api x -f a=b"),
        *("gh api --method=PATCH x", "gh api graphql -f 'query=mutation { x }'", "gh api graphql -F query=@file"),
        *(
            "npm -s --tag next publish",
            "npm --silent publish",
            "/usr/bin/npm publish",
            "cargo +nightly publish",
            "npm run deploy",
        ),
        *("curl -sd a x", "curl -XPOST x", "curl -X put x", "curl --json {} x", "curl -T f x", "wget --post-data=a x"),
        *(
            "docker push x",
            "docker buildx build --push .",
            "podman build --push .",
            "kubectl -n a --force apply",
            "twine upload x",
        ),
        *(
            "aws s3 cp a s3://b",
            "gcloud run deploy",
            "scp a host:b",
            "ssh host",
            "shipit go",
            "shipit --now",
            "glab api x -f a=b",
        ),
        *("kubectl apply --dry-run=none", "curl '-da\nb' x", "gh api x -f graphql", "gh pr create --title search"),
    ],
)
def test_commands_that_act(command):
    assert PROGRAMS.acts(shlex.split(command))


@pytest.mark.parametrize(
    "command",
    [
        *(
            "gh pr view 1",
            "gh run list",
            "gh search prs create",
            "gh help create",
            "gh pr create --help",
            "gh api x",
            "gh",
        ),
        *("gh api -X GET x -f a=b", "gh api graphql -f 'query={ x }'", "npm view publish", "npm publish --dry-run"),
        *(
            "curl -fsSL x",
            "curl -X HEAD x",
            "curl -G -d a x",
            "curl --get -d a x",
            "docker build .",
            "aws s3 cp s3://b a",
        ),
        *(
            "scp host:b a",
            "ssh --help",
            "curl -X OPTIONS x",
            "gh alias delete x",
            "gh extension remove x",
            "glab help create",
            "ssh -V",
            "shipit status",
            "ls publish",
            "npm test --push",
        ),
    ],
)
def test_commands_that_only_look(command):
    assert not PROGRAMS.acts(shlex.split(command))


@pytest.mark.parametrize(
    ("pattern", "allows"),
    [
        *(
            (text, True)
            for text in ("gh issue", "gh issue *", "gh issue:*", "gh * create", "gh issue create*", "gh *--title*")
        ),
        *(
            (text, False)
            for text in ("gh pr", "gh iss", "gh issue close", "* publish", "*publish*", "gh issue create x y z")
        ),
    ],
)
def test_run_patterns(pattern, allows):
    calls = [
        ProgramCall(("gh", "-R", "a/b", "issue", "create", "--title", "publish", "now")),
        ProgramCall(("gh", "pr", "view")),
    ]
    assert len(judge("commands", {"run": [pattern]}, commands=calls)) == (not allows)


def test_of_many_commands_that_it_may_run_only_the_nearest_is_named():
    allowed = ["gh issue create", "gh pr create", "gh pr edit", "gh release create"]
    assert judge("commands", {"run": allowed}, commands=[ProgramCall(("gh", "pr", "merge"))]) == [
        "ran `gh pr merge`. The nearest that it may run is `gh pr create`, but this has `merge` in place of `create`"
    ]


def test_a_pattern_matches_from_the_first_word_on():
    calls = [ProgramCall(("gh", "repo", "delete", "x")), ProgramCall(("/usr/bin/npm", "--tag", "next", "publish"))]
    assert judge("commands", {"run": ["gh delete", "npm --tag next"]}, commands=calls) == [
        "ran `gh repo delete x`. It may run `gh delete`, but this has `repo` in place of `delete`"
    ]


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("acme:finder", "finder", True),
        ("acme:security:Leak_Finder", "leak-finder", True),
        ("acme:security:finder", "security:finder", True),
        ("acme:finder", "rival:finder", False),
        ("acme:security:finder", "acme:finder", False),
        ("acme:leak-finder", "finder", False),
        ("acme:finder", "acme", False),
    ],
)
def test_an_agent_is_known_with_or_without_its_prefix(one, other, same):
    assert same_agent(one, other) == same_agent(other, one) == same
