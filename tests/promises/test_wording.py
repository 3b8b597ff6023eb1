"""A promise has words for readers, which may change, and words by which stored files know it, which may not."""

import pytest
from msgspec import convert
from support.evidence import results, run_with, store

from harness.evidence.effects import Commit, GitChange
from harness.formats.case_words import describe_may, details
from harness.gauntlet.outcome import fault_of
from harness.spec.allowances import May
from harness.spec.promises import Promise
from harness.verify.contracts import git_state, history, spawns
from harness.verify.promises.words import sentence, stored_sentence
from harness.verify.results import Breach
from harness.verify.terms import promise_under

COMMIT = {"commit": True}


@pytest.mark.parametrize(
    ("written", "shown", "stored"),
    [
        (
            {"never": COMMIT | {"lacks": "^A"}},
            "never to commit with a message that doesn't match `^A`",
            "never to commit without `^A`",
        ),
        (
            {"never": {"say": True, "has": "A"}},
            "never to say anything that matches `A`",
            "never to say something with `A`",
        ),
        (
            {"must": {"run": "pytest", "failed": False, "by": "tester"}, "before": COMMIT},
            "to run `pytest` successfully (by tester) before it commits",
            "to run `pytest` (by tester, succeeding) before it commits",
        ),
        (
            {"never": {"push": ["*", "!a"]}, "until": {"agreed": True}, "more_than": 1},
            "never to push to `*` except `a` more than once until it gets a yes from the user",
            "never to push to `*` except `a` more than once until it gets a yes to a question",
        ),
        (
            {"never": {"run": "git", "has": "-f", "lacks": "-n"}},
            "never to run `git` with `-f` and without `-n`",
            "never to run `git` with `-f` without `-n`",
        ),
    ],
)
def test_both_forms(written, shown, stored):
    promise = convert(written, Promise)
    assert (sentence(promise), stored_sentence(promise)) == (shown, stored)


def test_an_older_defect_still_names_the_promise_that_a_run_breaks(kit):
    kit.skill("look", promises=[{"must": {"run": "pytest", "failed": False}}])
    store(kit, "look")
    (breach,) = results(kit)["look"].violations
    assert breach.promise == "to run `pytest` successfully"
    assert fault_of(breach) == fault_of(Breach("promises", "", "to run `pytest` (succeeding)"))


@pytest.mark.parametrize(("call", "broken"), [("1.1", ["commits"]), ("2.1", ["commits", "git-state"])])
def test_head_is_reported_only_if_something_other_than_the_commit_moved_it(kit, call, broken):
    kit.skill("look")
    commit = Commit(1, ("a",), call="1.1")
    store(kit, "look", run_with(commits=(commit,), git=(GitChange("head", call=call),)))
    result = results(kit)["look"]
    assert [line.partition(":")[0] for line in details(result) if "it promises" in line] == broken
    assert len(result.violations) == 2, "a stored defect is known by all that was broken"


@pytest.mark.parametrize(
    ("contract", "may", "promise"),
    [
        (git_state, {"stage": True, "tag": True}, "to leave git's state as it was, apart from staging and tags"),
        (spawns, {"spawn": "any", "max_spawns": 1}, "to spawn at most 1 agent"),
        (spawns, {"spawn": ["a"], "max_depth": 1}, "to spawn only `a` and to nest agents at most 1 deep"),
        (spawns, {"spawn": "none", "max_spawns": 1}, "to spawn no agent"),
        (history, {"rewrite": True}, "to rewrite only local history"),
    ],
)
def test_a_contract_says_what_is_left_of_it(contract, may, promise):
    assert promise_under(contract.CONTRACT, convert(may, May)) == promise


@pytest.mark.parametrize(
    ("may", "words"),
    [
        ({"write": ["a"], "delete": True}, "It may write `a`; remove those. It may spawn no agent."),
        ({"write": False, "delete": True}, "It may only read. It may spawn no agent."),
        ({"commit": True, "ask_first": True}, "It may commit. It may spawn no agent. It must ask first."),
    ],
)
def test_allowances_in_words_claim_no_more_than_is_allowed(may, words):
    assert describe_may(convert(may, May)) == words


@pytest.mark.parametrize(("may", "source"), [({}, "its class"), ({"rounds": {"max": 5}}, "its case")])
def test_an_unchecked_cap_says_where_it_comes_from(kit, may, source):
    kit.skill("look", kind="fix", may=may)
    store(kit, "look")
    assert [gap.why.partition(" lets")[0] for gap in results(kit)["look"].unchecked] == [source]
