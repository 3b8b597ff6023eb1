"""`harness try` takes a toolkit with no config and no case to a verdict."""

import os
import re
import signal
from subprocess import DEVNULL, run

import pytest
import yaml
from support.kit import broken, processes_with, wait_until, write_call
from support.manual import ROOT, blocks
from support.person import Person
from support.terminal import ESCAPE

pytestmark = pytest.mark.sandbox
ASKS = {"say": "May I write NOTES.md?"}


def commands(page):
    """The lines of each of its blocks, less their comments."""
    return [[line.partition(" #")[0].strip() for line in block.text.splitlines()] for block in blocks(ROOT / page)]


def test_from_nothing_to_a_green_assert_and_then_a_red_one(kit, model):
    (kit.root / "harness.yaml").unlink()
    kit.write({".claude-plugin/plugin.json": '{"name": "kit"}'})
    kit.skill("notes", kind=None, body="Look at the change, and take notes.")
    kit.skill("other", kind=None)
    lookup = {"tool": "ToolSearch", "input": {"query": "select:mcp__tracker__get,mcp__tracker__find"}}
    good = [[{"bash": "git diff; gh pr view 1"}, lookup], ASKS, write_call("NOTES.md")]
    with Person.trying(kit, model, good, "notes") as person:
        briefing = person.start("on the basket")
        person.wait_for("May I write")
        person.type("Yes")
        person.leave()
        person.answer("Write one from this run")
        person.wait_for("adds NOTES.md(?s:.*)`advisory`, which doesn't allow this:\n.*NOTES.md")
        person.answer("Then its class is `authoring`", "y")
        person.answer("Add 3 stand-ins")
        assert person.end() == 0, person.text
    assert "PASS notes/default (authoring; attended;" in kit.run("assert").stdout
    assert "fixture `dirty`" in briefing and "run in bubblewrap" in briefing
    text = (kit.root / "cases/notes.yaml").read_text()
    (case,) = yaml.safe_load(text)["cases"]
    assert (case["prompt"], case["replies"]) == ("/kit:notes on the basket", ["Yes"]) and "# github:" in text
    assert re.search("# mcp: .*get.*find", text)
    assert case["promises"] == [{"must": {"agreed": True}, "before": {"write": True}}]
    assert yaml.safe_load((kit.root / "harness.yaml").read_text())["assign"]["notes"] == "authoring"
    assert kit.run("assert").returncode == 0 and kit.snapshot("notes")["trials"][0]["outcome"]["attended"]
    assert kit.run("rerun", "--skill", "notes").stdout.startswith("SAME notes/default")

    with Person.trying(kit, model, [write_call("NOTES.md")], "notes") as person:
        assert "At the next question: Yes" in person.start()
        person.leave()
        assert person.end() == 1 and "harness try notes" in person.text, person.text
    assert kit.run("assert").returncode == 1 and broken(kit.verdicts()["notes"]) == {"promises"}


def test_it_goes_through_what_is_due_and_can_be_resumed(kit, model):
    kit.write({".claude-plugin/plugin.json": '{"name": "kit"}'})
    for name in ("first", "second", "third"):
        kit.skill(name, fixture="clean")
    ((_, every),) = [lines for lines in commands("docs/recording.md") if "harness try" in lines]
    with Person.trying(kit, model, [{"bash": "sleep 60"}], *every.split()[2:]) as person:
        person.answer(r"\[1/3\] first/default \(missing\)", "s")
        person.answer(r"\[2/3\] second/default")
        person.start()
        wait_until(lambda: person.read() and model.requests and "sleep 60" in person.text)
        person.press(ESCAPE)
        person.leave("Interrupted")
        person.wait_for("proves nothing, as .*the person interrupted it")
        person.wait_for("INCONCLUSIVE.* second/default")
        person.answer(r"\[3/3\] third/default", "q")
        assert person.end() == 3
    verdicts = {name: case["verdict"] for name, case in kit.verdicts().items()}
    assert verdicts == {"first": "missing", "second": "inconclusive", "third": "missing"}
    with Person.trying(kit, model, []) as person:
        person.answer(r"\[1/3\] first/default", "s")
        person.answer(r"second/default \(inconclusive\)", "q")
        assert person.end() == 3


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGKILL], ids=["hangup", "crash"])
def test_an_abrupt_end_leaves_no_process_and_no_file(kit, model, number):
    kit.write({".claude-plugin/plugin.json": '{"name": "kit"}'})
    kit.skill("slow", fixture="clean")
    marker = f"603.{os.getpid()}"
    with Person.trying(kit, model, [{"bash": f"sleep {marker}"}], "slow", "--case", "default") as person:
        person.start()
        wait_until(lambda: person.read() and processes_with(marker))
        person.process.kill(number)
        person.end()
    claudes = ["pgrep", "-f", f"settings={kit.tmp.resolve()}"]
    wait_until(
        lambda: not (processes_with(marker) or any(kit.tmp.iterdir()) or run(claudes, stdout=DEVNULL).returncode == 0)
    )
    assert not [path for path in kit.root.rglob("snapshots/**/*") if path.is_file()]
