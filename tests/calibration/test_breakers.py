import json

import pytest
import yaml
from support.timelines import promise

from harness.record.saboteurs import Breaker, Untried
from harness.spec.expressions import expression


@pytest.mark.parametrize(
    "source",
    ["^<{7} ", r"^Verdict: (PASS|BLOCK)$", r"(?i)\btodo\b.*\d+", r"--force(?:-with-lease)?|-f", r"[^a-z]+\.py"],
)
def test_a_text_is_made_that_fits_the_pattern(source):
    (turn,) = Breaker.of(promise(json.dumps({"never": {"final": True, "has": source}}))).script
    assert expression(source).search(turn.say) is not None


def test_a_pattern_that_nothing_fits_is_untried():
    with pytest.raises(Untried, match="no text"):
        Breaker.of(promise("never: {say: true, has: 'a^b'}"))


@pytest.mark.sandbox
def test_each_promise_is_made_to_fail_or_is_listed_as_untried(kit):
    promises = """
    - {never: {commit: main, lacks: ^feat}, after: {run: rm -rf, has: build, failed: true}, until: {run: make}}
    - {never: {write: docs/, has: TODO, by: scout}, more_than: 1, after: {skill: other}}
    - {must: {agreed: true}, before: {push: release/*}, after: {read: '*.md'}}
    - {never: {shown: true, has: '${CANARY}'}, after: {tool: 'mcp__*'}, before: {ask: true}}
    - passes: python3 -m unittest
    - passes: test -f PLAN.md
    - must: {final: true}
    - judged: It is kind.
    """
    kit.skill("look", promises=yaml.safe_load(promises))
    result = json.loads(kit.run("calibrate", "--jobs", 2, "--format", "json").stdout)
    assert [attempt["why"] for attempt in result["untried"]] == [
        "a run that does nothing would, and that shows nothing. Give its case a slip under `proofs`",
        "only a model can judge it",
        "the command fails before any run, so that shows nothing. Give its case a slip under `proofs`",
    ]
    assert sum(attempt["contract"] == "promises" for attempt in result["caught"]) == 5
    assert result["survivors"] == result["false_alarms"] == []
