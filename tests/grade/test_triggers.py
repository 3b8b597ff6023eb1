import json
import shutil

import pytest
from support.judge import data_of, first_word, judging, with_triggers
from toolkit.builders import Link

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


def trigger_set(*entries):
    return json.dumps([{"query": query, "should_trigger": wanted} for query, wanted in entries])


def test_a_set_finds_its_skill_and_one_that_fits_none_stops_no_other(kit, vote, harness):
    kit.configure(grade={"triggers": ["skills/tidy/tests/set.json"]})
    kit.write({"evals/tidy-triggers.json": trigger_set(("tidy named", True)), "evals/old-triggers.json": "[]"})
    kit.write({"skills/tidy/tests/set.json": trigger_set(("tidy held", True))})
    assert vote()["activation"]["hits"] == 8
    (problem,) = harness("audit", "--format", "json").json["problems"]
    assert problem.startswith("evals/old-triggers.json is left out")


def test_a_mistyped_name_is_reported(kit, vote, harness):
    case = {"id": 1, "prompt": "tidy up", "kind": "positive", "expected": "tidi"}
    kit.write({"evals/more-triggers.json": json.dumps({"cases": [case]})})
    assert "names `tidi`, which is no skill or agent, in 1 case. Did you mean `tidy`?" in harness("audit").out
    assert "names `tidi`" in harness("judge", "--mode", "triggers", "--dry-run").err


def test_a_blank_or_retyped_prompt_is_no_further_case(kit, vote):
    kit.write({"skills/tidy/evals/eval_set.json": trigger_set((" Tidy  this", True))})
    assert vote()["activation"]["cases"] == 6
    kit.write({"skills/tidy/evals/eval_set.json": trigger_set((" ", True))})
    assert "$[0].query" in vote()["reason"]


def test_labels_that_contradict_each_other_are_not_settled_silently(kit, vote):
    kit.write({"skills/tidy/evals/eval_set.json": trigger_set(("tidy this", False))})
    result = vote()
    assert result["verdict"] == "NOT ASSESSED" and 'both win and lose "tidy this"' in result["reason"]


def test_pruning_removes_only_the_judgements_of_what_is_gone(kit, vote, harness):
    vote()
    elsewhere = {"judgements/old/notes.json": "mine", "judgements/spec.json": "mine", "docs/old/spec.json": "mine"}
    kit.write(elsewhere | {"judgements/kit/gone/axes.json": "{}", "judgements/link": Link("../docs")})
    assert "judge --prune" in harness("audit").out
    assert harness("judge", "--prune", "--dry-run").out == "Would remove judgements/kit/gone/axes.json\n"
    assert "aren't committed" in harness("judge", "--prune").err
    assert harness("judge", "--prune", "--yes", "--format", "json").json == {
        "pruned": ["judgements/kit/gone/axes.json"]
    }
    assert not (kit.root / "judgements/kit").exists()
    assert all((kit.root / path).exists() for path in (*elsewhere, "judgements/tidy/triggers.json"))
    shutil.rmtree(kit.root / "skills")
    assert "would remove every judgement" in harness("judge", "--prune").err


def test_with_no_key_it_names_its_own_free_way(kit, harness):
    with_triggers(kit)
    done = harness("judge", "--mode", "triggers", "--yes")
    assert done.code == 2 and "skill `judge` needs none" in done.err


def test_a_case_that_repeats_an_id_is_reported(kit, vote, harness):
    cases = [{"id": 1, "prompt": f"tidy {word}", "kind": "positive", "expected": "tidy"} for word in ("up", "it")]
    kit.write({"evals/more-triggers.json": json.dumps({"cases": cases})})
    assert "has 2 cases with the id `1`, and only the first counts" in harness("audit").out
    assert vote()["activation"]["cases"] == 7


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('\ufeff{"note": "整理整理整理整理",\r\n"cases": [\r\n// soon\r\n]}', "line 3: JSON is malformed"),
        ('{"cases":\n[\n', "line 2: Input data was truncated"),
        ("\n", "it is empty"),
    ],
)
def test_a_slip_in_the_json_is_given_by_its_line(kit, vote, harness, text, cause):
    kit.write({CASES: text})
    assert f"{CASES} can't be read as trigger cases: {cause}" in harness("audit").out
