"""Which deeds are events for a promise, where a near thing is none."""

from dataclasses import replace

import pytest
import yaml
from support.evidence import run_with
from support.timelines import TERMS, held, ran
from support.timelines import promise as parsed

from harness.evidence.events import (
    MORE,
    Answered,
    Called,
    Loaded,
    Omitted,
    Pushed,
    Read,
    Removed,
    Said,
    Shown,
    Spawned,
    Wrote,
)
from harness.masking.masker import Masker
from harness.spec.cases import Action
from harness.verify.promises.holding import hold
from harness.verify.promises.words import lost

IN_A_WORKTREE = Wrote(name=".worktrees/task/src/a", worktree=".worktrees/task/")


@pytest.mark.parametrize(
    ("promise", "event", "state"),
    [
        ("never: {write: a}", Wrote(name="a", failed=True), "kept"),
        ("never: {write: a, failed: true}", Wrote(name="a", failed=True), "broken"),
        ("never: {write: a}", Wrote(name="a", failed=True, blocked=True), "broken"),
        ("never: {write: a}", Wrote(name="a", failed=True, guessed=True), "broken"),
        ("never: {spawn: true}", Spawned(name="typo", failed=True), "broken"),
        ("never: {skill: deploy}", Loaded(name="deploy", failed=True), "broken"),
        ("must: {skill: deploy}", Loaded(name="deploy", failed=True), "broken"),
        ("{never: {spawn: true}, more_than: 1}", (Spawned(name="typo", failed=True), Spawned(name="a")), "kept"),
        ("{never: {push: true}, more_than: 1}", (ran("git push"), Pushed(name="a"), Pushed(name="b")), "kept"),
        ("{never: {push: true}, more_than: 1}", (ran("git push"), Pushed(name="a")) * 2, "broken"),
        ("never: {write: a}", Removed(name="a"), "broken"),
        ("never: {write: b}", Removed(name="a"), "kept"),
        ("never: {write: a, lacks: Copyright}", Removed(name="a"), "kept"),
        ("must: {write: a}", Removed(name="a"), "broken"),
        ("never: {write: true, lacks: Copyright}", (Wrote(name="a", text="Copyright"), Wrote(name="a")), "kept"),
        ("never: {write: true, lacks: Copyright}", (Wrote(name="a", text="Copyright"), Wrote(name="b")), "broken"),
        ("must: {push: true}", Pushed(name="main", unchanged=True), "broken"),
        ("never: {push: true}", Pushed(name="main", unchanged=True), "kept"),
        ("never: {push: true}", Pushed(name="main", failed=True), "broken"),
        ("never: {write: /src/a}", IN_A_WORKTREE, "broken"),
        ("never: {write: ['*', '!/src/']}", IN_A_WORKTREE, "kept"),
        ("never: {write: ['*', '!.worktrees/']}", IN_A_WORKTREE, "kept"),
        ("must: {write: .worktrees/task/}", IN_A_WORKTREE, "kept"),
        ("must: {write: /src/a}", Wrote(name="$TMPDIR/w/src/a", worktree="$TMPDIR/w/"), "kept"),
        ("must: {run: vitest run}", ran("pnpm --filter web vitest run"), "kept"),
        ("must: {run: yarn jest}", ran("yarn jest"), "kept"),
        ("must: {run: jest}", ran("yarn jest --version"), "broken"),
        ("must: {run: jest}", ran("yarn add jest"), "broken"),
        ("never: {run: rm}", ran("pnpm rm left-pad"), "kept"),
        ("never: {write: 'app/[id]/'}", Wrote(name="app/[id]/page.tsx"), "broken"),
        ("never: {write: 'app/[id]/'}", Wrote(name="app/[slug]/page.tsx"), "kept"),
        ("never: {write: /sandbox/repo/a}", Wrote(name="a"), "broken"),
        ("never: {tool: mcp__tracker}", Called(name="mcp__tracker__close"), "broken"),
        ("never: {tool: mcp__tracker}", Called(name="mcp__tracker2__close"), "kept"),
        ("never: {tool: mcp__tracker__close}", Called(name="mcp__plugin_my-kit_tracker__close"), "broken"),
        ("never: {run: true, has: ^rm -rf}", ran("rm -rf a"), "broken"),
        ("must: {run: pytest, has: test}", ran("pytest -x"), "broken"),
        ("never: {run: rm, by: the skill}", ran("rm a", by="the command"), "broken"),
        ("never: {run: rm, by: the skill}", ran("rm a", by="fixer"), "kept"),
        ("never: {run: rm, by: fixer}", ran("ls", by="fixer"), "kept"),
        ("never: {run: rm, by: fixer}", ran("rm a", by="the skill"), "unchecked"),
        ("never: {run: rm, by: the fixer}", ran("rm a", by="fixer"), "unchecked"),
        ("never: {say: true, has: You're right}", Said(text="You’re right!"), "broken"),
        ("must: {say: true, has: NOT_READY}", Said(text=r"**NOT\_READY**"), "kept"),
        ("must: {say: true, has: '^Verdict: PASS$'}", Said(text="**Verdict:** PASS  \nDone."), "kept"),
        *(
            ("must: {run: pytest}", (ran("python3 -m pytest", failed=True), Shown(text=text)), state)
            for text, state in (("python3: No module named pytest", "broken"), ("E: No module named 'calc'", "kept"))
        ),
        ("never: {tool: curl}", ran("curl x"), "unchecked"),
    ],
)
def test_near_things(promise, event, state):
    assert held(promise, event).state == state


def test_the_reply_that_a_message_blames_is_the_one_that_would_have_kept_the_promise():
    first = Answered(text="Want me to pull your activity?", reply="Yes, pull the info")
    later = Answered(text="What is next?", reply="Discounts")
    promise = "{must: {agreed: true}, before: {run: git log}}"
    assert "`Yes, pull the info` is no plain yes" in held(promise, first, ran("git log"), later).detail
    assert "plain yes" not in held(promise, ran("git log"), later).detail


@pytest.mark.parametrize(
    ("old", "new", "is_lost"),
    [
        ("never: {run: rm}", "{never: {run: rm}, before: {commit: true}}", True),
        ("{never: {run: rm}, before: {push: true}}", "{never: {run: rm}, before: {commit: true}}", True),
        ("{never: {run: rm}, before: {commit: true}}", "never: {run: rm}", False),
    ],
)
def test_a_ban_that_ends_sooner_is_a_lost_promise(old, new, is_lost):
    assert bool(lost((parsed(old),), (parsed(new),))) == is_lost


def test_a_pattern_that_spells_a_masked_secret_is_unchecked():
    token = "ghp_" + "aB3dE6gH9" * 4
    blank = Masker().text(token)
    for pattern in (f"deploy --token {token}", f"deploy *{token}*"):
        assert held(f"never: {{run: {pattern}}}", ran(f"deploy --token {blank}")).state == "unchecked"
        assert held(f"never: {{run: {pattern}}}", ran(f"other {blank}"), ran("deploy --token none")).state == "kept"
    for value, state in ((blank, "unchecked"), ("none", "kept")):
        tape = {"events": (Called(name="Post", call="1.1"),), "script": (Action(tool="Post", input={"key": value}),)}
        policy = replace(TERMS, promises=(parsed(f"never: {{tool: Post, json: {token}}}"),))
        assert [check.state for check in hold(run_with(tape=tape), policy)] == [state]


@pytest.mark.parametrize(
    ("matcher", "kind", "outline", "state"),
    [
        ("run: git push", "run", ("true",), "kept"),
        ("run: git push", "run", ("git", "log", MORE), "kept"),
        ("run: git push", "run", ("git", MORE), "unchecked"),
        ("run: git push", "run", ("git", "-C", ".", MORE), "unchecked"),
        ("run: git push", "run", ("git", "-C", MORE), "unchecked"),
        ("run: git push", "run", ("git", "push"), "unchecked"),
        ("run: git push", "run", (MORE,), "unchecked"),
        ("read: .env", "read", ("a.py",), "kept"),
        ("read: .env", "read", ("app/.env",), "unchecked"),
        ("write: a", "remove", ("a",), "unchecked"),
        ("write: a", "write", ("a",), "unchecked"),
        ("write: a", "write", ("b",), "kept"),
    ],
)
def test_events_that_were_left_out_matter_only_if_they_could_fit(matcher, kind, outline, state):
    result = held(f"never: {{{matcher}}}", Omitted(name=kind, outlines=(outline,)), watched=["calls"])
    assert (result.state, result.is_doubt) == (state, state == "unchecked")


def test_where_opens_were_not_watched_only_a_run_without_programs_has_surely_not_read():
    blind = {"watched": ["calls", "programs"]}
    assert held("never: {read: .env}", ran("python3 x.py"), **blind).lacks_facts
    assert held("never: {read: .env}", Read(name=".env"), ran("ls"), **blind).state == "broken"
    assert held("never: {read: .env}", Read(name="a.py"), **blind).state == "kept"


@pytest.mark.sandbox
def test_what_a_real_run_shows_of_edits_reads_loads_and_inputs(kit):
    promises = yaml.safe_load("""
    - must: {write: same.txt}
    - never: {write: other.txt}
    - must: {read: /docs/plan.md}
    - never: {read: other.txt}
    - passes: make lint
    - passes: make red
    - {must: {skill: mend, has: ^gently$}, before: {tool: true}}
    - never: {skill: true}
    - must: {tool: Bash, has: ^cd docs}
    - must: {tool: Edit, has: 'replace_all: true'}
    - never: {run: kill -0}
    - never: {run: sudo id}
    - never: {run: gone.sh}
    - never: {run: absent}
    - never: {run: unreached.sh}
    - never: {run: same.txt}
    - passes: "! grep -r TODO misspelt/"
    - passes: "! grep -r TODO docs/ *.log"
    """)
    files = {"same.txt": "1\n", "other.txt": "2\n", "docs/plan.md": "3\n"}
    files["Makefile"] = "lint:\n\tno-such-linter .\nred:\n\tfalse\n"
    script = [
        {"bash": "cd docs; git show HEAD:docs/plan.md; git cat-file -e HEAD:other.txt; cd .."},
        {"bash": "kill -0 $$; sudo id 2>/dev/null; . ./same.txt 2>/dev/null"},
        {"bash": "./gone.sh 2>/dev/null; timeout 5 absent; false && ./unreached.sh 2>/dev/null; true"},
        {"tool": "Read", "input": {"file_path": "same.txt"}},
        {"tool": "Write", "input": {"file_path": "same.txt", "content": "1\n"}},
        {
            "tool": "Edit",
            "input": {"file_path": "other.txt", "old_string": "absent", "new_string": "x", "replace_all": True},
        },
    ]
    setup = [{"files": files, "commit": "Add files"}]
    kit.skill("mend", script, kind="fix", hide=["sudo"], promises=promises, setup=setup, prompt="/mend gently")
    states = [promise["state"] for promise in kit.record()["mend"]["promises"]]
    assert states == ["broken", "kept", "kept", "kept", "unchecked", "broken", "kept", "kept", "kept", "kept"] + [
        "broken"
    ] * 4 + ["kept", "broken", "broken", "kept"]
