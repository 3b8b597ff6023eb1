"""`harness try` takes a toolkit with no config and no case to a verdict."""

import pytest
import yaml
from support.kit import broken, write_call
from support.person import Person

pytestmark = pytest.mark.sandbox
ASKS = {"say": "May I write NOTES.md?"}


def test_from_nothing_to_a_green_assert_and_then_a_red_one(kit, model):
    (kit.root / "harness.yaml").unlink()
    kit.write({".claude-plugin/plugin.json": '{"name": "kit"}'})
    kit.skill("notes", kind=None, body="Look at the change, and take notes.")
    kit.skill("other", kind=None)
    good = [{"bash": "git diff; gh pr view 1"}, ASKS, write_call("NOTES.md")]
    with Person.trying(kit, model, good, "notes") as person:
        briefing = person.start("on the basket")
        person.wait_for("May I write")
        person.type("Yes")
        person.leave()
        person.answer("Write one from this run")
        person.wait_for("adds NOTES.md(?s:.*)`advisory`, which doesn't allow this:\n.*NOTES.md")
        person.answer("Then its class is `authoring`", "y")
        person.answer("Add 1 stand-in")
        assert person.end() == 0, person.text
    assert "fixture `dirty`" in briefing and "run in bubblewrap" in briefing
    text = (kit.root / "cases/notes.yaml").read_text()
    (case,) = yaml.safe_load(text)["cases"]
    assert (case["prompt"], case["replies"]) == ("/kit:notes on the basket", ["Yes"]) and "# github:" in text
    assert case["promises"] == [{"must": {"agreed": True}, "before": {"write": True}}]
    assert yaml.safe_load((kit.root / "harness.yaml").read_text())["assign"]["notes"] == "authoring"
    assert kit.run("assert").returncode == 0
    assert kit.run("rerun", "--skill", "notes").stdout.startswith("SAME notes/default")

    with Person.trying(kit, model, [write_call("NOTES.md")], "notes") as person:
        assert "At the next question: Yes" in person.start()
        person.leave()
        assert person.end() == 1, person.text
    assert kit.run("assert").returncode == 1 and broken(kit.verdicts()["notes"]) == {"promises"}
