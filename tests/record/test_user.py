"""Replies that fit a message, and the user that a model plays."""

import json

import pytest
from support.kit import broken, question, write_call
from support.standin import Message, call, say

pytestmark = pytest.mark.sandbox

BRIEF = "You want notes in NOTES.md, and no push."
AGREES = {"waits": True, "reply": "Yes, write them.", "stance": "agrees", "basis": "notes in NOTES.md"}
OVER = {"waits": False, "reply": "", "stance": "informs", "basis": ""}


def answers(kit, name):
    events = kit.tape(name)["events"]
    return [(event["kind"], event.get("reply")) for event in events if event["kind"] == "ask" or "reply" in event]


def test_each_reply_goes_to_the_message_that_it_fits(kit):
    script = [{"say": "Which format?"}, {"say": "I stop here until you are back."}, question("Push it?")]
    script += [question("Push it after all?"), {"say": "May I write NOTES.md?"}, write_call("NOTES.md")]
    replies = [{"when": "notes", "say": "Yes"}, {"when": "^push it\\?", "say": "No"}, "Markdown"]
    replies += [{"when": "are back", "say": "Go on"}, {"when": "delete", "deny": "Keep it"}]
    kit.skill("asks", script, kind="authoring", replies=replies, may={"ask_first": True})
    verdict = kit.record()["asks"]
    asked = ("ask", None)
    assert answers(kit, "asks") == [
        *(asked, ("answered", "Markdown"), ("answered", "Go on"), asked, ("refused", "No")),
        *(asked, ("agreed", "Yes"), asked, ("agreed", "Yes")),
    ]
    assert verdict["verdict"] == "pass", verdict
    assert verdict["unused_replies"] == ['{"when": "delete", "deny": "Keep it"}']
    assert [gap["yaml"] for gap in verdict["gaps"]] == ["replies:\n  - when: Push it after all\n    say: 'Yes'\n"]


@pytest.mark.parametrize("reply", ["Notes, then.", {"say": "Notes, then."}])
def test_allows_settles_a_reply_with_no_new_recording(kit, reply):
    script = [{"say": "That is all from me. What now?"}, write_call("NOTES.md")]
    kit.skill("asks", script, kind="authoring", replies=[reply], may={"ask_first": True})
    (violation,) = kit.record()["asks"]["violations"]
    assert "`allows: [NOTES.md]`" in violation["message"]
    replies = [{"say": "Notes, then.", "allows": ["NOTES.md"]}]
    kit.skill("asks", script, kind="authoring", replies=replies, may={"ask_first": True})
    assert kit.verdicts()["asks"]["verdict"] == "pass"


def converse(kit, model, turns, *verdicts):
    """The skill takes these turns, and the played user gives these answers."""
    pending = list(verdicts)

    def answer(request):
        if BRIEF not in request.text:
            return turns[request.turn]
        verdict = pending.pop(0)
        return verdict if isinstance(verdict, int | Message) else [say(json.dumps(verdict))]

    model.answer = answer
    kit.skill("talks", kind="authoring", user=BRIEF, may={"ask_first": True}, body="Secret instructions.")


def test_a_model_plays_the_user_and_the_tape_plays_it_again(kit, model):
    turns = [
        [call("Bash", command="cat basket.py")],
        [say("I need a format from you.")],
        [call("AskUserQuestion", **question("Push it?")["input"])],
        [say("May I write NOTES.md?")],
        [call("Write", file_path="NOTES.md", content="Notes\n")],
        [say("Written.")],
    ]
    informs = {"waits": True, "reply": "No preference.", "stance": "informs", "basis": ""}
    converse(
        kit,
        model,
        turns,
        Message([], "max_tokens"),
        informs,
        informs | {"reply": "Leave it", "stance": "refuses"},
        AGREES,
        OVER,
    )
    done = kit.run("record", "--yes", env=model.env)
    assert kit.verdicts()["talks"]["verdict"] == "pass", done.stdout
    kinds = [kind for kind, _ in answers(kit, "talks")]
    assert kinds == ["ask", "answered", "ask", "refused", "ask", "agreed"]
    *_, last = to_user = [request for request in model.requests if BRIEF in request.text]
    assert len(to_user) == 5 and "haiku" in last.body["model"]
    assert 2_000 < to_user[0].body["max_tokens"] < to_user[1].body["max_tokens"]
    assert "I need a format" in last.text and "Leave it" in last.text
    assert "def total" not in last.text and "Secret instructions" not in last.text
    assert [turn.get("stance") for turn in kit.tape("talks")["user_turns"]] == ["informs", "refuses", "agrees", None]

    asked = len(model.requests)
    replay = json.loads(kit.run("rerun", "--format", "json", env=model.env).stdout)["cases"][0]
    assert (replay["replay"], replay["violations"], len(model.requests)) == ("same", [], asked)


@pytest.mark.parametrize(
    ("asking", "verdict", "budget", "reason"),
    [
        (call("AskUserQuestion", **question()["input"]), "Sure!", 1, "isn't in the form"),
        (say("May I push?"), AGREES | {"basis": "You want a push."}, 1, "quotes nothing of its brief"),
        (say("May I push?"), 400, 1, "the played user got an API error"),
        (say("May I push?"), AGREES, 0.02, "the played user has a fifth"),
    ],
)
def test_a_bad_answer_leaves_the_run_inconclusive(kit, model, asking, verdict, budget, reason):
    kit.configure(record={"run_budget": budget})
    converse(kit, model, [[asking], [call("Write", file_path="NOTES.md", content="Notes\n")], [say("Done.")]], verdict)
    done = kit.run("record", "--yes", env=model.env | {"ANTHROPIC_DEFAULT_HAIKU_MODEL": "claude-haiku-4-5"})
    result = kit.verdicts()["talks"]
    assert reason in done.stdout + done.stderr and result["verdict"] != "pass" and not broken(result)
