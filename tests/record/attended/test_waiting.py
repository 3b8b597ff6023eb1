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
    status, screen = Person.outwaiting(kit, model, {"agent": "checker", "script": [{"bash": "ls"}]}, "waits")
    assert status == 1, screen
    assert [promise["state"] for promise in kit.verdicts()["waits"]["promises"]] == ["broken", "kept"]
