"""In a person's own session, agents always go to the background."""

from threading import Event

import pytest
from support.person import Person, playing

pytestmark = pytest.mark.sandbox


def test_what_comes_before_an_agents_report_did_not_wait_for_it(kit, model):
    kit.agent("checker")
    promises = [
        {"must": {"shown": "Agent"}, "before": {"say": True, "has": words}} for words in ("I am waiting", "That is all")
    ]
    kit.skill("waits", body="Spawn `checker`.", promises=promises)
    play, has_spoken = playing([{"agent": "checker", "script": [{"bash": "ls"}]}, {"say": "I am waiting."}]), Event()

    def answer(request):
        if "x-claude-code-agent-id" in request.headers:
            has_spoken.wait(90)
        return play(request)

    model.answer = answer
    with Person.at(kit, "waits", env=model.env) as person:
        person.start()
        person.wait_for("I am waiting")
        has_spoken.set()
        person.leave()
        assert person.end() == 1, person.text
    assert [promise["state"] for promise in kit.verdicts()["waits"]["promises"]] == ["broken", "kept"]
