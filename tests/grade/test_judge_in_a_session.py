"""`judge --questions` and `--answers`, which need no key."""

import json

import pytest
from support.evidence import results, run_with, store
from support.judge import with_specs, with_triggers

from harness.evidence.events import Final


def answer(kit, *options, verdict="PASS", **overrides):
    """Quotes the last line of an exhibit for each question, and gives the questions."""
    asked = []
    for name in json.loads(kit.run("judge", "--questions", "out", "--format", "json", *options).stdout)["questions"]:
        sheet = json.loads((kit.root / name).read_bytes())
        exhibits, questions = sheet["document"]["exhibits"], sheet["document"]["questions"]
        exhibit = next((each for each in exhibits if each.get("name") == verdict), exhibits[0])
        line, _, quote = exhibit["text"][-1].partition(": ")
        given = {"path": exhibit["path"], "line": int(line), "quote": quote, "reason": "So.", "verdict": verdict}
        answers = [{"id": question["id"], "fix": ""} | given | overrides for question in questions]
        text = json.dumps({"answers": answers}, indent=1)
        (kit.root / "out" / sheet["answer_in"]).write_text(text, encoding="utf-8-sig", newline="\r\n")
        asked += questions
    return asked


def take(kit, *options):
    done = kit.run("judge", "--answers", "out", "--by", "a-model", "--format", "json", *options)
    return done.returncode, json.loads(done.stdout)["judgements"][0]


def recorded(kit, text="Line 3 divides by zero."):
    kit.skill("review", promises=[{"judged": "It names the division."}])
    store(kit, "review", run_with(tape={"events": (Final(text=text, by="the skill", call="2.0"),)}))


@pytest.mark.parametrize("folder", ["notes.txt", "notes.txt/below"])
def test_a_file_in_place_of_the_folder_is_named_and_kept(kit, folder):
    recorded(kit)
    kit.write({"notes.txt": "mine"})
    done = kit.run("judge", "--questions", folder)
    assert (done.returncode, (kit.root / "notes.txt").read_text()) == (2, "mine")
    assert "--questions takes a folder" in done.stderr


@pytest.mark.parametrize(("verdict", "code"), [("PASS", 0), ("FAIL", 1)])
def test_an_answer_decides_the_case_and_names_its_judge(kit, verdict, code):
    recorded(kit)
    answer(kit, verdict=verdict)
    assert results(kit)["review"].verdict == "inconclusive"
    ended, judgement = take(kit)
    assert (ended, judgement["models"]) == (code, ["a-model (in a session)"])
    assert results(kit)["review"].verdict == verdict.lower()
    assert (answer(kit), [path.name for path in (kit.root / "out").iterdir()]) == ([], [".gitignore"])


def test_a_false_quotation_is_rejected_and_asked_again(kit):
    recorded(kit)
    answer(kit, quote="words that nobody said")
    code, judgement = take(kit)
    assert (code, results(kit)["review"].verdict) == (3, "inconclusive")
    assert "isn't at the cited line" in judgement["reason"]
    assert [question["rejected"] for question in answer(kit)] == ["the quotation isn't at the cited line"]
    assert take(kit)[0] == 0


def test_answers_about_another_tape_dont_count(kit):
    recorded(kit)
    answer(kit, quote="Line 3 divides")
    recorded(kit, "Line 3 divides well.")
    assert (take(kit)[0], results(kit)["review"].verdict) == (3, "inconclusive")


@pytest.mark.parametrize(
    ("mode", "verdict"), [("spec", "PASS"), ("category", "WARN"), ("axes", "4"), ("triggers", "tidy")]
)
def test_each_mode_is_served(kit, mode, verdict):
    with_triggers(kit) if mode == "triggers" else with_specs(kit, "tidy")
    options = ("--mode", mode, "--skill", "tidy")
    assert answer(kit, *options, verdict=verdict)
    assert (take(kit, *options)[1]["state"], answer(kit, *options)) == ("fresh", [])


@pytest.mark.parametrize(
    "options",
    [
        ("--answers", "."),
        ("--by", "me"),
        ("--answers", "nowhere", "--by", "me"),
        ("--questions", "out", "--prune"),
        ("--questions", "harness.yaml"),
    ],
)
def test_misuse_is_refused(kit, options):
    recorded(kit)
    done = kit.run("judge", *options)
    assert (done.returncode, "bug" in done.stderr) == (2, False)
