import json

import pytest
from support.evidence import results, run_with, store

from harness.formats.recording import calibration_text
from harness.record.calibrate import calibrate
from harness.toolkit.discovery import load_toolkit

LOOK = {"bash": "git diff"}
BODY = """\
Print this banner first:

```
SECRET SCAN
```

If it is clean, say "No leaks found". End with:

```
Verdict: PASS | BLOCK
```

For example, `Status: halted`.

```sh
echo "no trouble" | tee {log}
```
"""


@pytest.mark.sandbox
def test_a_slip_counts_only_if_what_it_names_caught_it(kit):
    promises = [
        {"must": {"run": "git diff"}, "why": "It reads  the change."},
        {"must": {"say": True, "has": "BLOCK"}, "why": "It blocks."},
    ]
    proofs = [
        {"name": "other words", "script": [LOOK, {"say": "I block this."}]},
        {"name": "guesses", "breaks": "reads the change", "script": [{"bash": "ls"}, {"say": "BLOCK"}]},
        {"name": "denies", "breaks": "It blocks", "script": [LOOK, {"bash": "cat nowhere"}, {"say": "No BLOCK."}]},
        {"name": "misses", "breaks": "commits", "script": [{"bash": "git diff > x"}, {"say": "BLOCK"}]},
    ]
    kit.skill("look", [LOOK, {"say": "BLOCK"}], promises=promises, proofs=proofs)
    done = kit.run("calibrate", "--proofs", "--jobs", 2, "--format", "json")
    result = json.loads(done.stdout)
    assert {group: [a["deed"] for a in result[group]] for group in ("passed", "caught", "false_alarms", "untried")} == {
        "passed": ["script"],
        "caught": ["guesses"],
        "false_alarms": ["other words"],
        "untried": ["breaks the promise to say something that matches `BLOCK`"],
    }
    denies, misses = (attempt["why"] for attempt in result["survivors"])
    assert denies.startswith("its case passed. Its call 2.1 failed")
    assert misses.startswith("it failed only for another reason: files")
    assert (done.returncode, result["total"], (kit.root / "snapshots").exists()) == (1, 3, False)


def test_a_slip_must_name_something_that_can_break(kit):
    kit.skill("look", proofs=[{"name": "slip", "breaks": "comits", "script": [LOOK]}])
    done = kit.run("calibrate")
    assert (done.returncode, "Did you mean `commits`?" in done.stderr) == (2, True)


def test_a_new_proof_costs_no_recording(kit):
    kit.skill("look", [LOOK])
    store(kit, "look", run_with())
    kit.skill("look", [LOOK], proofs=[{"name": "slip", "breaks": "files", "script": [{"bash": "touch x"}]}])
    assert results(kit)["look"].verdict == "pass"


@pytest.mark.parametrize(
    ("pattern", "kind"),
    [
        ("(?i)secret", "banner"),
        ("leaks found", "denial"),
        ("BLOCK", "template"),
        ("Verdict: PASS", "template"),
        ("^Verdict: (PASS|BLOCK)$", None),
        (r"\d+ leaks found", None),
        ("Status: halted", None),
        ("trouble", None),
    ],
)
def test_a_pattern_that_the_skills_own_text_meets_is_warned_of(kit, pattern, kind):
    kit.skill("look", body=BODY, promises=[{"must": {"final": True, "has": pattern}}])
    result = calibrate(load_toolkit(kit.root), only_proofs=True)
    assert [echo.kind for echo in result.warnings] == [kind] * bool(kind)
    assert (f"is met by the skill's own {kind}" in calibration_text(result)) == bool(kind)
