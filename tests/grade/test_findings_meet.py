"""The judge's findings reach review, and defects reach the audit, the score and the report."""

import json

from support.evidence import CLEAN, project_of, store
from support.judge import judging
from support.pretence import Pretence, breaks_under, climb

from harness.gauntlet.defects import DefectLog
from harness.grade.judging.assignments import Assignments
from harness.review.gate import summarise
from harness.review.session import Review


def test_review_is_not_ready_over_a_fail_until_it_is_overruled_and_can_file_it(kit, judge, model):
    kit.skill("look")
    store(kit, "look", CLEAN)
    assert "Gate: READY" in summarise(Review(project_of(kit), ()))[0]
    model.answer = judging("FAIL")
    judge("--mode", "spec")
    review = Review(project_of(kit), ())
    assert ("NOT READY" in summarise(review)[0], summarise(review)[1]) == (True, 1)
    review.present(review.items[0], lambda _: "pass", print)
    assert "READY, but you overruled 1 FAIL" in summarise(review)[0]
    review.present(review.items[0], lambda _: "a minor slip", print)
    (defect,) = DefectLog(kit.root).all()
    assert (defect.source, defect.severity, defect.case, summarise(review)[1]) == ("judge", "minor", "default", 1)
    kit.skill("look", body="Other words.")
    assert "judge's FAIL" not in summarise(Review(project_of(kit), ()))[0]


def test_open_defects_show_in_the_audit_the_score_and_the_report(kit, harness):
    def showings():
        harness("report", "--output", "page.html")
        outputs = [
            harness(command, "--format", form).out for command in ("audit", "score") for form in ("text", "json")
        ]
        return [defect.id in text for text in (*outputs, (kit.root / "page.html").read_text())]

    kit.skill("look")
    (defect,) = climb(kit, Pretence(breaks_under()))[0].defects
    assert showings() == [True] * 5
    DefectLog(kit.root).move(defect, "completed", "mended")
    assert showings() == [False] * 5


def test_overlap_is_judged_against_the_nearest_and_those_that_a_trigger_file_names(kit):
    usual = "Use this skill whenever the user asks for help with"
    described = {f"other-{name}": f"{usual} {name}." for name in ("maps", "fonts", "sound", "tests", "docs", "logs")}
    described |= {"save": f"{usual} git commits.", "twin": "Makes a git commit.", "zed": "Nothing alike."}
    for name, description in described.items():
        kit.skill(name, frontmatter={"description": description})
    case = {"id": 1, "prompt": "Keep this", "kind": "collision", "expected": "zed", "impostor": "save"}
    kit.write({"evals/trigger-cases.json": json.dumps({"cases": [case]})})
    project = project_of(kit)
    exhibits = Assignments(project).of(project.toolkit.select(["save"])[0], "axes").exhibits
    shown = [exhibit.name for exhibit in exhibits if exhibit.name]
    assert (shown[0], shown[-1], len(shown)) == ("twin", "zed", 6)
