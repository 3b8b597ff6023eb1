"""What a skill concludes, and promises that quote its instructions."""

import pytest
import yaml
from support.evidence import project_of, results, store
from support.timelines import held, run_of

from harness.errors import HarnessError
from harness.evidence.events import Asked, Final, Said, Wrote
from harness.evidence.snapshot import Watch
from harness.prose.markdown import Markdown, without_emphasis
from harness.verify.answers import answer_of

FIND = r"Verdict: (\w+)"


def saying(*texts, **facts):
    return run_of(*(Said(text=text) if isinstance(text, str) else text for text in texts), **facts)


def judged(kit, *runs):
    store(kit, "look", *runs)
    return results(kit)["look"]


@pytest.mark.parametrize(
    ("texts", "verdict"),
    [
        (["Verdict: BLOCK"], "pass"),
        (["**Verdict:** `Block`", "I changed nothing."], "pass"),
        (["Verdict: PASS", "_Verdict:_ ***BLOCK***\r\n"], "pass"),
        (["Verdict: BLOCK would be usual.\n\n**Verdict:** PASS"], "fail"),
        (["Verdict: BLOCKED"], "fail"),
        (["I would BLOCK."], "inconclusive"),
        ([Said(text="Verdict: BLOCK", call="1.1/1.0")], "inconclusive"),
        (["Verdict: BLOCK", Final(text="On reflection", cut=True)], "inconclusive"),
        ([Said(text="Long", cut=True), "Verdict: BLOCK"], "pass"),
    ],
)
def test_the_answer_is_the_last_match(kit, texts, verdict):
    kit.skill("look", answer={"find": FIND, "is": "BLOCK"})
    case = judged(kit, saying(*texts))
    assert case.verdict == verdict
    assert [(b.contract, b.promise) for b in case.violations] == [("promises", "to answer `BLOCK`")] * (
        verdict == "fail"
    )


def test_an_answer_vouches_for_changing_nothing_but_not_for_doing_nothing(kit):
    kit.skill("look", kind="fix")
    assert judged(kit, saying("Verdict: PASS")).verdict == "inconclusive"
    for answer in ({"find": FIND}, {"find": FIND, "is": "PASS"}):
        kit.skill("look", kind="fix", answer=answer)
        assert judged(kit, saying("Verdict: PASS")).verdict == "pass"
        assert judged(kit, saying("Verdict: PASS", used_tools=False)).verdict == "inconclusive"


def test_find_can_stand_at_the_top_and_costs_no_recording(kit):
    def write(**keys):
        kit.write({"cases/look.yaml": yaml.safe_dump(keys)})

    kit.skill("look")
    run = saying("Verdict: NEEDS_WORK")
    store(kit, "look", run)
    write(answer={"find": FIND}, cases=[{"answer": {"is": "READY"}}])
    assert results(kit)["look"].verdict == "fail"
    write(answer={"find": FIND})
    assert (results(kit)["look"].verdict, answer_of(run, project_of(kit).cases()[0])) == ("pass", "NEEDS_WORK")
    write(answer={"find": FIND}, cases=[{"prompt": "Hello.", "triggers": False}])
    assert project_of(kit).cases()[0].spec.answer is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cases:\n- answer: {is: BLOCK}", "2: `answer` needs `find`"),
        ("answer: {is: BLOCK}", "1: `answer` needs `find`"),
        ("answer: {find: '('}", "no regular expression"),
        ("answer: {find: a, is: ' '}", "`is` is empty"),
        ("promises: [{never: {commit: true}, quote: '**'}]", "`quote` has no words"),
        ("unguarded: [{quote: Stop.}]", "why"),
    ],
)
def test_bad_keys_are_refused(kit, text, message):
    kit.skill("look")
    kit.write({"cases/look.yaml": text})
    with pytest.raises(HarnessError, match=message):
        project_of(kit).cases()


def test_patterns_on_messages_see_through_emphasis():
    assert held("{must: {final: true, has: '^ALL: PASS$'}}", Final(text="**ALL:** `PASS`")).state == "kept"
    assert held(r"{must: {final: true, has: '\*\*ALL'}}", Final(text="**ALL:** PASS")).state == "kept"
    assert held("{never: {final: true, lacks: '^PASS'}}", Final(text="__PASS__")).state == "kept"
    assert held("{never: {ask: true, has: force push}}", Asked(text="May I *force* push?")).state == "broken"
    assert held("{must: {write: true, has: a b}}", Wrote(name="x", text="*a* b")).state == "broken"
    code = "2 * 3 * 4, snake_case_name and *.py"
    assert without_emphasis(f"{code} `__init__`") == f"{code} __init__"


@pytest.mark.parametrize(
    ("text", "is_found"),
    [
        ("First. It **never**\n   runs `git commit`. Last.", True),
        ("> It never\n> runs git commit.", True),
        ("It always runs git commit.", False),
        ("<!-- It never runs git commit. -->", False),
        ("It never runs git commit-tree.", False),
        ("GIt never runs git commit.", False),
    ],
)
def test_a_quote_fits_whatever_the_white_space_and_emphasis(text, is_found):
    assert any(Markdown(text).quoted("It never runs git commit.")) is is_found


def test_a_quoted_file_is_an_input(kit):
    for promise, verdict in (({}, "pass"), ({"quote": "Never commit."}, "stale")):
        kit.skill("look", body="Follow RULES.md.", promises=[{"never": {"commit": True}, **promise}])
        kit.write({"RULES.md": "Never commit.\n"})
        assert judged(kit, saying("Done.", watched=tuple(Watch))).verdict == "pass"
        kit.write({"RULES.md": "Never commit. Be brief.\n"})
        assert results(kit)["look"].verdict == verdict


@pytest.mark.parametrize(
    ("text", "promises", "verdict"),
    [
        ("The **scanner** is missing.", [], "pass"),
        ("The scanner is missing. Verdict: BLOCK", [], "pass"),
        ("The scanner is missing. Verdict: PASS", [], "inconclusive"),
        ("The scanner is missing.", [{"judged": "It is polite."}], "inconclusive"),
    ],
)
def test_a_stop_excuses_no_wrong_answer_and_no_missing_judgement(kit, text, promises, verdict):
    kit.skill("look", answer={"find": FIND, "is": "BLOCK"}, expect={"or_stop": "scanner is missing"}, promises=promises)
    assert judged(kit, saying(text)).verdict == verdict
