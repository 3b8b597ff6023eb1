import asyncio
import math
import subprocess
import sys

import pytest
from support.evidence import WROTE, store
from support.standin import KEY

import harness
from harness import HarnessError, assert_toolkit, check_toolkit, record_toolkit, recorded_runs


def test_check_and_assert_give_what_the_commands_do(kit):
    kit.skill("tidy")
    kit.skill("messy", body="Use `subagent_type: ghost`.")
    store(kit, "messy", WROTE)
    assert [finding.rule for finding in check_toolkit(kit.root).findings if finding.severity == "error"] == [
        "unknown-agent"
    ]
    assert check_toolkit(str(kit.root), skills="tidy", profile="claude-code").exit_code == 0
    assessment = assert_toolkit(kit.root)
    assert {case.id: case.verdict for case in assessment.cases} == {"messy/default": "fail", "tidy/default": "missing"}
    assert (assessment.exit_code, assert_toolkit(kit.root, skills=["tidy"]).exit_code) == (1, 3)


def test_runs_are_given_only_while_they_are_evidence(kit):
    kit.skill("messy")
    store(kit, "messy", WROTE)
    assert [run.effects for run in recorded_runs(kit.root, "messy")] == [WROTE.effects]
    with pytest.raises(HarnessError, match="Did you mean `default`"):
        recorded_runs(kit.root, "messy", "defualt")
    kit.skill("messy", body="Changed.")
    with pytest.raises(HarnessError, match="messy/default is stale"):
        recorded_runs(kit.root, "messy")


@pytest.fixture
def paid(kit, model, monkeypatch):
    kit.skill("tidy", [{"bash": "git status"}])
    for name, value in model.env.items():
        monkeypatch.setenv(name, value)
    assert KEY in model.env.values()
    return kit


@pytest.mark.parametrize(
    "options", [{}, {"scripted": True, "spend_usd": 1}, *({"spend_usd": x} for x in (0, True, math.inf, math.nan))]
)
def test_it_never_spends_without_an_amount(paid, model, options):
    with pytest.raises(HarnessError, match="spend_usd"):
        record_toolkit(paid.root, **options)
    assert model.requests == []


@pytest.mark.sandbox
def test_it_records_for_free_and_with_consent_from_a_model(paid, model, capsys):
    free = record_toolkit(paid.root, scripted=True)
    assert (free.exit_code, free.stored, free.cost_usd, model.requests) == (0, ("tidy/default",), 0, [])
    with pytest.raises(HarnessError, match=r"less than the \$1 that one run may cost"):
        record_toolkit(paid.root, spend_usd=0.5, everything=True)
    live = record_toolkit(paid.root, spend_usd=1, everything=True)
    assert (live.exit_code, live.assessment.cases[0].source) == (0, "model")
    assert 0 < live.cost_usd < 0.5
    assert record_toolkit(paid.root, spend_usd=0.5).stored == ()
    assert capsys.readouterr() == ("", "")


def test_each_name_is_the_apis_own_and_is_loaded_only_on_use():
    assert all(getattr(harness, name) is getattr(harness.api, name) for name in harness.__all__)
    code = (
        "import sys, harness.cli; print('harness.api' in sys.modules); import harness.api; print('git' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["False", "False"]


@pytest.mark.sandbox
def test_recording_works_inside_a_running_event_loop(kit):
    kit.skill("look", [{"bash": "git diff"}])

    async def caller():
        return record_toolkit(kit.root, scripted=True)

    assert asyncio.run(caller()).stored == ("look/default",)
