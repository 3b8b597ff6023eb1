import json

import pytest
from support.judge import data_of, first_word, judging, with_triggers

pytestmark = pytest.mark.xdist_group("judge")
CASES = "evals/trigger-cases.json"


@pytest.fixture
def vote(kit, judge, model):
    """Takes the three votes on the prompts that go astray. Any other goes to the skill that its first word names."""
    with_triggers(kit)

    def run(astray=None):
        votes = {prompt: iter(names) for prompt, names in (astray or {}).items()}
        model.answer = judging(lambda q: next(votes[q["text"]]) if q["text"] in votes else first_word(q))
        return judge("--mode", "triggers", "--skill", "tidy")[1]["tidy"]

    return run


def figures(result):
    return tuple(result["activation"][key] for key in ("hits", "ambiguous", "precision", "recall"))


def test_three_votes_see_the_descriptions_and_not_the_labels(vote, model):
    result = vote()
    assert (result["verdict"], figures(result), len(model.requests)) == ("PASS", (6, 0, 1.0, 1.0), 3)
    for request in model.requests:
        assert {exhibit["name"] for exhibit in data_of(request)["exhibits"]} == {"tidy", "review"}
        assert not any(word in request.text for word in ("positive", "collision", "case-", "Look at the change"))
    assert {data_of(request)["exhibits"][0]["name"] for request in model.requests} == {"tidy", "review"}


@pytest.mark.parametrize(
    ("astray", "verdict", "expected"),
    [
        ({"tidy this": ["tidy", "review", "tidy"]}, "PARTIAL", (6, 1, 1.0, 1.0)),
        ({"tidy this": ["tidy", "review", "(none)"]}, "FAIL", (5, 1, 1.0, 0.75)),
        ({"tidy and look": ["review"] * 3}, "FAIL", (5, 0, 1.0, 0.75)),
        ({"review my imports": ["tidy"] * 3}, "FAIL", (5, 0, 0.8, 1.0)),
        ({"is it raining": ["tidy"] * 3}, "FAIL", (5, 0, 0.8, 1.0)),
        ({"is it raining": ["review", "(none)", "review"]}, "PASS", (6, 0, 1.0, 1.0)),
        ({"tidy this": ["tidy", "tidy", "nobody", "nobody"]}, "NOT ASSESSED", (5, 0, None, None)),
    ],
)
def test_the_majority_decides_and_disagreement_is_reported(vote, astray, verdict, expected):
    result = vote(astray)
    assert (result["verdict"], figures(result)) == (verdict, expected)


def test_below_the_floor_there_are_only_raw_hits(kit, vote, harness, model):
    with_triggers(kit, "description-derived")
    result = vote()
    assert (result["verdict"], figures(result)) == ("NOT ASSESSED", (6, 0, None, None))
    assert "Raw hits" in harness("judge", "--mode", "triggers", "--skill", "tidy").out
    with_triggers(kit, "session-trace")
    assert (vote()["verdict"], len(model.requests)) == ("PASS", 3)


def test_a_repeated_prompt_does_not_reach_the_floor(kit, vote):
    kit.write({CASES: (kit.root / CASES).read_text().replace("tidy that", "tidy this")})
    assert vote()["activation"]["floor"]["positives"] == 2


def test_a_siblings_description_is_an_input_and_its_body_is_not(kit, vote, model):
    vote()
    kit.skill("review", body="Another body.", frontmatter={"description": "Finds bugs in a change.", "color": "red"})
    vote()
    assert len(model.requests) == 3
    kit.skill("review", frontmatter={"description": "Finds bugs, and sorts imports."})
    vote()
    assert len(model.requests) == 6


def test_skill_creators_trigger_set(kit, vote):
    (kit.root / CASES).unlink()
    queries = [{"query": "tidy up", "should_trigger": True}, {"query": "tidy my room", "should_trigger": False}]
    kit.write({"skills/tidy/evals/trigger-eval.json": "\ufeff" + json.dumps(queries)})
    result = vote()
    assert (result["verdict"], figures(result)) == ("FAIL", (1, 0, None, None))


@pytest.mark.parametrize(("old", "new"), [("user-prompt", "a dream"), ("]}", ""), ('"expected": "tidy"', '"x": 1')])
def test_a_broken_file_is_not_assessed(kit, vote, model, old, new):
    kit.write({CASES: (kit.root / CASES).read_text().replace(old, new)})
    result = vote()
    assert (result["verdict"], model.requests) == ("NOT ASSESSED", [])
    assert result["reason"].startswith(CASES)
