import pytest
from support.kit import messages


@pytest.mark.sandbox
def test_a_verb_and_a_marker_are_judged_from_the_stored_run(kit):
    kit.configure(programs={"shipit": ["go"]})
    script = [
        {"bash": "echo 'shipit stage' > s.sh; sh s.sh"},
        {"bash": "shipit --version; rm s.sh; echo >> README.md"},
        {"bash": "shipit stage"},
    ]
    case = {"script": script, "stubs": {"shipit": {"stdout": "ok"}}}
    kit.skill("mend", kind="fix", **case)
    assert kit.record()["mend"]["verdict"] == "pass"
    kit.configure(programs={"shipit": ["go", "stage"]})
    kit.cases("mend", case | {"may": {"rounds": {"command": "shipit", "max": 1}}})
    assert messages(kit.verdicts()["mend"]) == [
        "ran `shipit stage` (by the skill)",
        "ran 2 rounds of `shipit`, and may run 1 (by the skill)",
    ]
