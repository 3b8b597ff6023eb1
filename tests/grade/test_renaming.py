"""`record --carry` takes along all that is stored under a skill's name."""

import json

import pytest
from support.evidence import project_of, results, run_with, store
from support.history import commit
from support.judge import first_word, judging, with_triggers
from support.pretence import Pretence, breaks_under, climb

from harness.evidence.events import Final, Loaded
from harness.gauntlet.defects import DefectLog

pytestmark = pytest.mark.xdist_group("judge")
BODY = "Read the change, and tell the user what is wrong with it, line by line."


def rename(kit, old, new, *files):
    (kit.root / "skills" / old).rename(kit.root / "skills" / new)
    for name in (f"skills/{new}/SKILL.md", *files):
        kit.write({name: (kit.root / name).read_text().replace(f"name: {old}", f"name: {new}")})
        kit.write({name: (kit.root / name).read_text().replace(f'"{old}"', f'"{new}"')})


def stored(kit):
    return sorted(path.parent.name for path in kit.root.glob("judgements/*/*"))


@pytest.mark.parametrize("ruling", ["PASS", "FAIL"])
def test_a_judged_promise_moves_with_its_snapshot_unless_it_fails(kit, judge, harness, model, ruling):
    kit.skill("look", body=BODY, promises=[{"judged": "It is brief."}])
    events = (Loaded(name="look"), Final(text="All is well here.", by="the skill", call="2.0"))
    store(kit, "look", run_with(loaded=["look"], tape={"events": events}))
    model.answer = judging(ruling)
    judge()
    commit(kit.root)
    rename(kit, "look", "inspect")
    planned = harness("record", "--carry", "Renamed.", "--dry-run").out
    assert stored(kit) == ["look"]
    done = harness("record", "--carry", "Renamed.")
    if ruling == "PASS":
        assert ("Would carry inspect/default" in planned, done.code, stored(kit)) == (True, 0, ["inspect"])
        assert [promise.state for promise in results(kit)["inspect"].promises] == ["kept"]
    else:
        assert all("inspect/default: it fails" in text for text in (planned, done.err))
        assert (results(kit)["inspect"].verdict, stored(kit)) == ("missing", ["look"])


@pytest.mark.parametrize("is_edited", [False, True])
def test_judgements_of_a_text_stay_fresh_if_only_names_changed(kit, judge, harness, model, is_edited):
    def judged():
        model.answer = judging(first_word)
        votes = judge("--mode", "triggers", "--skill", "review")[1]["review"]
        model.answer = judging("4")
        return votes["activation"], len(judge("--mode", "axes")[1])

    with_triggers(kit)
    kit.skill("tidy", body=f"{BODY} Say that /tidy did it.", frontmatter={"description": "Tidies the imports."})
    before, asked = judged(), len(model.requests)
    commit(kit.root)
    rename(kit, "tidy", "neaten", "evals/trigger-cases.json")
    body = f"{BODY} Say that /neaten did {'nothing' if is_edited else 'it'}."
    kit.skill("neaten", body=body, frontmatter={"description": "Tidies the imports."})
    harness("record", "--carry", "Renamed.")
    assert stored(kit) == ["neaten", "review", "review"]
    assert (judged(), len(model.requests) - asked) == (before, is_edited)
    assert "skills/tidy" not in (kit.root / "judgements/neaten/axes.json").read_text()


def test_defects_scores_and_proposals_move(kit, harness):
    kit.skill("look", body=BODY)
    (defect,) = climb(kit, Pretence(breaks_under()))[0].defects
    harness("score")
    kit.write({".harness/proposals/look.yaml": "scenarios: {}\n"})
    commit(kit.root)
    rename(kit, "look", "inspect")
    assert harness("score", "--ci", "--dry-run").code == 1
    harness("record", "--carry", "Renamed.")
    assert harness("score", "--ci", "--dry-run").code == 0
    assert list(json.loads((kit.root / ".harness/scores.jsonl").read_text())["items"]) == ["inspect"]
    assert [path.name for path in kit.root.glob(".harness/proposals/*")] == ["inspect.yaml"]
    assert [each.id for each in DefectLog(kit.root).of_skills(project_of(kit), ["inspect"])] == [defect.id]
    climb(kit, Pretence(breaks_under()))
    assert [each.id for each in DefectLog(kit.root).all()] == [defect.id]
    assert "Nothing to carry" in harness("record", "--carry", "Again.").err
