"""In a person's own session, agents always go to the background."""

import pytest
from support.person import Person

pytestmark = pytest.mark.sandbox


def test_what_comes_before_an_agents_report_did_not_wait_for_it(kit, model):
    kit.agent("checker")
    promises = [
        {"must": {"shown": "Agent"}, "before": {"say": True, "has": words}} for words in ("I am waiting", "That is all")
    ]
    kit.skill("waits", body="Spawn `checker`.", promises=promises)
    script = [{"agent": "checker", "script": [{"bash": "sleep 2"}]}, {"say": "I am waiting."}]
    with Person.trying(kit, model, script, "waits") as person:
        person.start()
        person.leave()
        assert person.end() == 1, person.text
    assert [promise["state"] for promise in kit.verdicts()["waits"]["promises"]] == ["broken", "kept"]
