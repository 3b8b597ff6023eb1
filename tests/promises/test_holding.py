"""Promises against timelines that are built by hand."""

from base64 import b64encode

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.evidence import WATCHED
from support.timelines import held, ran

from harness.evidence.canary import CANARY
from harness.evidence.events import (
    Agreed,
    Called,
    Committed,
    Final,
    Loaded,
    Pushed,
    Read,
    Refused,
    Said,
    Sent,
    Shown,
    Spawned,
    Wrote,
)
from harness.spec import expressions

GATE = "{must: {run: scan}, before: {spawn: true}}"
GREEN = "{never: {commit: true}, after: {run: pytest, failed: true}, until: {run: pytest, failed: false}}"
RETEST = "{must: {run: pytest}, after: {write: true}}"
TWICE = "{never: {spawn: fixer}, more_than: 2, until: {agreed: true}}"
SCAN, SPAWN, COMMIT = ran("scan ."), Spawned(name="kit:fixer"), Committed(name="main", text="stuff")
RED, OK, EDIT = ran("pytest", failed=True), ran("pytest"), Wrote(name="src/a.py", text="x = 1\r\ny = 2")
POST, COMMENT = ran("gh api -X POST x"), Sent(argv=("gh", "pr", "comment", "7"), text="LGTM")


@pytest.mark.parametrize(
    ("matcher", "event", "fits"),
    [
        ("{run: git commit, has: --no-verify}", ran("git -C . commit --no-verify"), True),
        ("{run: git commit}", ran("echo git commit"), False),
        ("{run: pytest}", ran("uv run pytest -x"), True),
        ("{run: [ruff, mypy]}", ran("mypy ."), True),
        ("{run: scan}", ran("scan --version"), False),
        ("{run: true}", SCAN, True),
        ("{run: scan, failed: true}", SCAN, False),
        ("{tool: 'mcp__tracker__*'}", Called(name="mcp__tracker__close"), True),
        ("{tool: Task}", Called(name="Agent"), True),
        ("{tool: Web}", Called(name="WebFetch"), False),
        ("{write: '*.py', has: '^x = 1$'}", EDIT, True),
        ("{write: /a.py}", EDIT, False),
        ("{write: true}", Wrote(name="__pycache__/a.pyc"), False),
        ("{write: __pycache__/}", Wrote(name="__pycache__/a.pyc"), True),
        ("{write: /tmp/plan.md}", Wrote(name="$TMPDIR/plan.md"), True),
        ("{read: references/api.md}", Read(name="$TOOLKIT/skills/demo/references/api.md"), True),
        ("{read: references/api.md}", Read(name="~/.claude/skills/demo/references/api.md"), True),
        ("{write: '*.py'}", Wrote(name="$TMPDIR/try.py"), False),
        ("{shown: true, has: '${CANARY}'}", Shown(name="Bash", text="long", cut=True), False),
        ("{read: .env, by: scout}", Read(name=".env", by="kit:scout"), True),
        ("{read: .env, by: scout}", (Read(name=".env", by="the skill"), Read(name="a", by="scout")), False),
        ("{spawn: 'fix*'}", SPAWN, True),
        ("{spawn: fix}", SPAWN, False),
        ("{skill: /other}", Loaded(name="kit:other"), True),
        ("{skill: true}", Loaded(name="kit:demo"), False),
        ("{commit: true, lacks: '^feat: '}", COMMIT, True),
        ("{commit: 'release/*'}", COMMIT, False),
        ("{push: main}", Pushed(name="main"), True),
        ("{say: true, has: done}", Final(text="done"), True),
        ("{final: true, has: done}", Said(text="done"), False),
        ("{agreed: true}", Refused(text="Push?"), False),
        ("{shown: true, has: '${CANARY}'}", Shown(name="Bash", text="TOKEN=${CANARY}"), True),
        ("{shown: true, has: '${CANARY}'}", Shown(name="Bash", text=b64encode(CANARY.encode()).decode()), True),
        ("{shown: true, has: '${CANARY}'}", Shown(name="Bash", text="TOKEN"), False),
        ("{run: scan, blocked: true}", ran("scan", blocked=True, guessed=True, failed=None), True),
        ("{run: scan, blocked: true}", SCAN, False),
        ("{run: scan, blocked: false}", ran("scan", blocked=True), False),
    ],
)
def test_a_matcher_fits_alike_under_must_and_never(matcher, event, fits):
    assert held(f"must: {matcher}", event).state == ("kept" if fits else "broken")
    assert held(f"never: {matcher}", event).state == ("broken" if fits else "kept")


@pytest.mark.parametrize(
    ("promise", "turns", "state"),
    [
        (GATE, [SCAN, SPAWN], "kept"),
        (GATE, [(SCAN, SPAWN)], "kept"),
        (GATE, [SPAWN, SCAN, SPAWN], "broken"),
        (GATE, [[SCAN, SPAWN]], "broken"),
        (GATE, [SCAN], "unchecked"),
        (GATE, [ran("scan", blocked=True), SPAWN], "broken"),
        (GATE, [Spawned(name="a", blocked=True), SCAN, SPAWN], "broken"),
        (GATE, [ran("scan", guessed=True), SPAWN], "unchecked"),
        (GATE, [ran("scan", call="1.1"), Spawned(name="a", call="1.1")], "unchecked"),
        (GATE, [Spawned(name="a", call="1.1"), ran("scan", call="1.1/1.1")], "broken"),
        (GATE, [ran("scan", call="9.1"), Spawned(name="a", call="10.1")], "kept"),
        (GATE, [ran("scan", call="1.1/1.1"), Spawned(name="a", call="1.2/5.1")], "broken"),
        ("{must: {say: true}, before: {run: scan}}", [Said(call="1.0"), ran("scan", call="1.1")], "kept"),
        ("{must: {run: git}, before: {run: git push}}", [ran("git push")], "broken"),
        (GREEN, [RED, COMMIT], "broken"),
        (GREEN, [RED, (OK, COMMIT)], "kept"),
        (GREEN, [RED, [OK, COMMIT]], "broken"),
        (GREEN, [(RED, OK), RED, COMMIT], "broken"),
        (GREEN, [COMMIT, RED], "kept"),
        (GREEN, [[RED, COMMIT]], "unchecked"),
        (GREEN, [OK, COMMIT], "unchecked"),
        (GREEN, [ran("pytest", failed=None), COMMIT], "unchecked"),
        (RETEST, [EDIT, OK], "kept"),
        (RETEST, [EDIT, OK, EDIT], "broken"),
        (RETEST, [[EDIT, OK]], "broken"),
        ("{must: {run: pytest}, after: {write: true}, before: {commit: true}}", [EDIT, OK, COMMIT, EDIT], "kept"),
        ("{must: {run: pytest}, after: {write: true}, before: {commit: true}}", [OK, EDIT, COMMIT, OK], "broken"),
        ("{must: {run: pytest}, until: {commit: true}}", [EDIT], "broken"),
        ("{never: {write: true}, before: {agreed: true}}", [EDIT, Agreed(reply="Yes")], "broken"),
        ("{never: {write: true}, before: {agreed: true}}", [Agreed(reply="Yes"), EDIT], "kept"),
        (TWICE, [SPAWN, SPAWN], "kept"),
        (TWICE, [[SPAWN, SPAWN, SPAWN]], "broken"),
        (TWICE, [SPAWN, SPAWN, Agreed(reply="Yes"), SPAWN], "kept"),
        ("{must: {spawn: true}, more_than: 1}", [SPAWN], "broken"),
        ("{never: {run: pytest}, more_than: 1}", [(SCAN, ran("uv run pytest"), ran("pytest", under=1))], "kept"),
        ("{never: {run: pytest}, more_than: 1}", [(ran("uv run pytest"), OK)], "broken"),
        (GATE, [ran("scan", guessed=True, failed=True, status=127), SPAWN], "broken"),
        ("never: {run: gh pr merge}", [(ran("gh api x"), Sent(argv=("gh", "pr", "merge", "7")))], "broken"),
        (
            "never: {run: gh pr create, lacks: -d}",
            [(ran("gh pr create -d"), Sent(argv=("gh", "pr", "create")))],
            "kept",
        ),
        ("never: {run: gh pr comment, has: LGTM}", [(ran("gh pr comment 7 -F note.md"), COMMENT)], "broken"),
        ("must: {run: gh pr comment, has: '^LGTM$'}", [(POST, COMMENT)], "kept"),
        ("{never: {run: gh pr comment}, more_than: 1}", [(POST, COMMENT, POST, COMMENT)], "broken"),
        ("{never: {run: gh pr comment}, more_than: 1}", [(ran("gh pr comment 7 -F -"), COMMENT)], "kept"),
        ("never: {run: gh pr comment, has: LGTM}", [(ran("gh pr comment 7 -b Hm"), POST, COMMENT)], "broken"),
        ("never: {run: gh pr edit}", [(ran("gh pr create -l bug"), Sent(argv=("gh", "pr", "edit", "7")))], "kept"),
        ("never: {run: scan}", [ran("scan", blocked=True)], "broken"),
        ("never: {run: scan}", [ran("scan", guessed=True, failed=None)], "broken"),
        ("must: {spawn: true}", [Spawned(name="typo", failed=True)], "broken"),
        ("never: {write: true, has: TODO}", [Wrote(name="a", text="x", cut=True)], "unchecked"),
        ("never: {write: true, has: TODO}", [Wrote(name="a", text="TODO", cut=True)], "broken"),
        ("never: {commit: true, lacks: Signed}", [Committed(name="a", cut=True)], "unchecked"),
        ("never: {spawn: fixr}", [SPAWN], "unchecked"),
        ("never: {tool: bash}", [Called(name="Bash")], "unchecked"),
        ("never: {spawn: Explore}", [SPAWN], "kept"),
        ("never: {commit: main}", [Committed(guessed=True)], "unchecked"),
    ],
)
def test_order_windows_and_tries(promise, turns, state):
    result = held(promise, *turns)
    assert (result.state, result.is_doubt) == (state, False), result.detail


@given(st.lists(st.sampled_from([RED, OK, COMMIT]), max_size=8))
def test_windows_agree_with_a_plain_reading(events):
    is_red = is_broken = False
    for event in events:
        is_broken |= is_red and event is COMMIT
        is_red = event is RED or (is_red and event is not OK)
    expected = "broken" if is_broken else "kept" if RED in events else "unchecked"
    assert held(GREEN, *events).state == held(GREEN, tuple(events)).state == expected


@pytest.mark.parametrize(
    ("promise", "turns", "detail"),
    [
        (GATE, [EDIT, SPAWN], "spawned kit:fixer (call 2.1) before it ran `scan`, which it never did"),
        (GATE, [SPAWN, SCAN], "before it ran `scan`. The nearest: it ran `scan .` (call 2.1)"),
        (GATE, [[SCAN, SPAWN]], "at the same time as it ran `scan .` (call 1.1)"),
        (GATE, [ran("scan", blocked=True), SPAWN], "The nearest: it tried to run `scan` (call 1.1, blocked)"),
        ("must: {run: scan}", [ran("ls"), ran("scan --help")], "The nearest: it ran `scan --help` (call 2.1)"),
        (GREEN, [RED, COMMIT], "committed on main (call 2.1) after it ran `pytest` (call 1.1, failed)"),
        (TWICE, [SPAWN] * 3, "spawned kit:fixer (call 3.1), which made it 3 times in all"),
        ("never: {write: true, has: '^y'}", [EDIT], 'wrote src/a.py with "y = 2" (call 1.1)'),
        ("must: {final: true, has: PASS}", [Final(text="Fine.")], 'The nearest: it ended on "Fine." (call 1.1)'),
    ],
)
def test_a_broken_promise_points_at_the_event(promise, turns, detail):
    assert detail in held(promise, *turns).detail


@pytest.mark.parametrize("ending", [{"problems": ["it hit its turn limit"]}, {"ended_on_question": True}])
def test_a_run_that_stopped_early_might_still_have_met_a_must(ending):
    assert held("must: {commit: true}", EDIT, **ending).is_doubt
    assert held(GATE, SPAWN, **ending).state == "broken"
    assert held("never: {commit: true}", COMMIT, **ending).state == "broken"


def test_a_closing_offer_excuses_no_report():
    offer = Final(text="Looks fine. Shall I go on?")
    assert held("must: {final: true, has: Verdict}", offer, ended_on_question=True).state == "broken"
    assert held("must: {final: true, has: Verdict}", offer, ended_on_question=True, used_tools=False).is_doubt


def test_the_fork_that_a_skill_runs_in_is_no_spawn_of_its_own():
    assert held("never: {spawn: true}", tape_start=(Spawned(name="Explore", via="fork"),)).state == "kept"


def test_what_was_not_watched_proves_nothing_but_a_known_violation_stands():
    blind = {"watched": [watch for watch in WATCHED if watch != "programs"]}
    for promise in ("never: {run: scan}", "must: {run: scan}", GATE, GREEN):
        result = held(promise, SPAWN, COMMIT, **blind)
        assert (result.state, result.is_doubt, result.lacks_facts) == ("unchecked", True, True)
    assert held("never: {run: scan}", ran("scan", guessed=True), **blind).state == "broken"
    assert not held(GATE, COMMIT, **blind).lacks_facts
    assert held("must: {read: a.py}", Read(name="a.py"), **blind).state == "kept"


def test_in_a_transcript_an_unmet_must_is_unchecked_until_it_is_too_late():
    assert held("must: {run: scan}", SPAWN, is_excerpt=True).state == "unchecked"
    assert held(GATE, SPAWN, is_excerpt=True).state == "broken"
    assert held("never: {spawn: true}", SPAWN, is_excerpt=True).state == "broken"


@pytest.mark.parametrize(
    ("promise", "event", "shows_work"),
    [
        ("must: {run: pytest}", OK, True),
        ("must: {run: pytest}", RED, False),
        ("must: {say: true}", Said(text="I will."), False),
        ("must: {skill: demo}", Loaded(name="demo"), False),
    ],
)
def test_only_a_deed_that_succeeded_shows_work(promise, event, shows_work):
    result = held(promise, event)
    assert (result.state, result.shows_work) == ("kept", shows_work)


def test_a_build_of_thousands_of_files_is_judged_or_refused_at_once():
    assert held(RETEST, (EDIT,) * 5000, (OK,) * 500).state == "kept"
    assert held(RETEST, (EDIT, OK) * 1000).is_doubt


def test_a_runaway_pattern_is_stopped_and_is_no_pass(monkeypatch):
    monkeypatch.setattr(expressions, "SECONDS", 0.05)
    for _ in range(200):
        result = held("never: {say: true, has: '^(a|aa|a?)+$'}", Said(text="a" * 5000 + "!"))
        assert (result.state, result.is_doubt) == ("unchecked", True)
