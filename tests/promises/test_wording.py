"""A promise has words for readers, which may change, and words by which stored files know it, which may not."""

import pytest
from msgspec import convert
from support.evidence import results, run_with, store

from harness.evidence.effects import Commit, GitChange
from harness.formats.case_words import details
from harness.gauntlet.outcome import fault_of
from harness.spec.promises import Promise
from harness.verify.promises.words import sentence, stored_sentence
from harness.verify.results import Breach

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
