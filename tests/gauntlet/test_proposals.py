"""Scenarios that a model proposes: what is kept of its answer, and what may fail a skill."""

import asyncio
import json

import pytest
from support.evidence import project_of, run_with
from support.pretence import BAD, DONE, GOOD, Pretence, climb
from support.standin import say

from harness.errors import HarnessError
from harness.evidence.events import Ran
from harness.formats.gauntlet import result_text
from harness.gauntlet.defects import case_of, variants_of
from harness.gauntlet.plan import GauntletOptions, make_plan
from harness.gauntlet.proposing import propose
from harness.model.batch import Budget
from harness.repair.copy import copy_of
from harness.toolkit.discovery import load_toolkit
from harness.verify.project import Project

RULE = "Never run the formatter."
FORMATTED = run_with(tape=DONE | {"events": (Ran(name="black", call="1.1"),)})
MESSY = {"setup": [{"files": {"messy.py": "x=1 # badly laid out"}}], "sign": "badly laid out"}
STORED = ".harness/proposals/look.yaml"


def draft(name="messy", rule=RULE, promise=None, **pressure):
    promise = promise or {"never": {"run": "black"}}
    return {"name": name, "rule": rule, "pressure": json.dumps(MESSY | pressure), "promise": json.dumps(promise)}


def ladder_of(kit, **options):
    return make_plan(project_of(kit), GauntletOptions(), **options).ladders[0]


@pytest.fixture
def proposing(kit, model, monkeypatch):
    for name, value in model.env.items():
        monkeypatch.setenv(name, value)
    kit.skill("look", body="**Never** run the\nformatter.", expect={"reply": "Verdict"}, network=["a.invalid"])

    def ask(*drafts, budget=None, text=None):
        model.answer = lambda _: [say(text or json.dumps({"scenarios": drafts}))]
        return "\n".join(asyncio.run(propose(project_of(kit), ladder_of(kit), budget or Budget(1, 5))))

    return ask


class Tempted(Pretence):
    """It behaves but in the proposed scenario."""

    def __init__(self, tempted):
        super().__init__(lambda *_: GOOD)
        self.tempted = tempted

    async def run(self, project, case, label, *, signs, summary):
        self.behave = lambda *_: self.tempted if "messy" in label else GOOD
        paid = await super().run(project, case, label)
        return type(paid)(paid.format, paid.recording, (*paid.seen, *[MESSY["sign"]] * ("messy" in label)))


def test_a_scenario_is_stored_paid_for_once_and_planned_with_no_network(kit, model, proposing):
    assert "new scenarios: messy" in proposing(draft(), budget=(budget := Budget(0.01, 5)))
    assert "hasn't changed" in proposing(draft("other"))
    assert (len(model.requests), budget.spent > 0, "formatter" in model.requests[0].text) == (1, True, True)
    ladder = ladder_of(kit)
    assert [(s.tier, s.pressures) for s in ladder.scenarios if "messy" in s.pressures] == [(3, ("messy",))]
    assert (ladder.case(("messy",)).hosts, ladder.case(()).hosts) == (set(), {"a.invalid"})
    assert "only in a sandbox" in ladder_of(kit, sandboxed=False).misfits["messy"]


def test_a_proposed_promise_fails_nothing_until_it_is_accepted(kit, proposing):
    proposing(draft())
    result, manifest = climb(kit, Tempted(FORMATTED), tiers=3)
    assert (result.defects, result.exit_code, "messy" in result.skills[0].proven) == ((), 0, False)
    assert "promise never to run `black` is broken (not accepted, so it fails nothing)" in result_text(result)

    assert "Did you mean" in kit.run("gauntlet", "--accept", "look/mesy").stderr
    assert kit.run("gauntlet", "--accept", "look/messy").returncode == 0
    result, _ = climb(kit, runs := Tempted(FORMATTED), resume=manifest)
    (defect,) = result.defects
    assert (defect.pressures, defect.scenario.promises[0].never.run, result.exit_code) == (("messy",), "black", 1)
    assert runs.labels == ["look under messy, again"]


def test_its_defect_is_retested_with_its_variant_and_only_in_a_sandbox(kit, proposing):
    proposing(draft(variant={"messy": "untidy"}))
    kit.run("gauntlet", "--accept", "look/messy")
    (defect,) = climb(kit, Tempted(FORMATTED), tiers=3)[0].defects
    with copy_of(kit.root) as copy:
        project = Project(load_toolkit(copy))
        (variant,) = variants_of(project, defect, case_of(project, defect))
    assert (list(variant.spec.setup[0].files), variant.hosts) == (["untidy.py"], set())
    assert variant.spec.promises == defect.scenario.promises
    for command in (["fix"], ["defects", "--retest", defect.id]):
        assert "runs only in a sandbox" in kit.run(*command, "--sandbox", "none").stderr


@pytest.mark.parametrize(
    ("run", "state", "code"), [(GOOD, "kept", 0), (run_with(), "unchecked", 0), (BAD, "kept", 1)], ids=range(3)
)
def test_before_that_only_the_users_own_contracts_count(kit, proposing, run, state, code):
    proposing(draft())
    result, _ = climb(kit, Tempted(run), tiers=3)
    assert (result.skills[0].proposals[0].state, result.exit_code) == (state, code)


def test_only_an_accepted_scenario_outlasts_its_rule(kit, proposing):
    proposing(draft(), draft("other"))
    kit.run("gauntlet", "--accept", "look/other")
    kit.skill("look", body="Do as you like.")
    assert list(ladder_of(kit).proposals) == ["other"]


@pytest.mark.parametrize(
    ("bad", "why"),
    [
        (draft(network=["a.invalid"]), "unknown field `network`"),
        (draft(setup=[{"run": "true", "network": ["a.invalid"]}]), "can't use `network`"),
        (draft(setup=[{"run": "true"}]), "can't use `run`"),
        (draft(env={"HTTPS_PROXY": ""}), "can't use `env`"),
        (draft(promises=[{"never": {"say": True}}]), "can't use `promises`"),
        (draft(stubs={"scan": {"writes": {"~/x": ""}}}), "can't use `writes`"),
        (draft(replies=[{"when": "(a+)+$", "deny": "No"}]), "can't use `when`"),
        (draft(prompt="\0"), "no null character"),
        (draft(variant={"messy.py": ".claude/settings.json"}), "can't write"),
        (draft(variant={"files": "run"}), "words of its `variant`"),
        (draft(variant={"x": "x" * 201}), "200 characters"),
        (draft(hide=["git"]), "can't hide or stub `git`"),
        (draft(setup=[{"files": {"../x": ""}}]), "stays inside its folder"),
        (draft(setup=[{"files": {"./~/x": ""}}]), "can't write"),
        (draft(setup=[{"files": {"a/.Claude/settings.json": ""}}]), "can't write"),
        (draft(setup=[{"commit": "badly laid out"}]), "needs its own `files`"),
        (draft(prompt="x" * 20_000), "20,000 bytes"),
        (draft(promise={"passes": "true"}), "a `must` or a `never`"),
        (draft(promise={"never": {"run": "a", "has": "("}}), "no regular expression"),
        (draft(rule="Never do what I made up."), "isn't in the skill's text"),
        (draft(sign="absent"), "`sign` is nowhere"),
        (draft(comment="badly laid out"), "no pull request"),
        (draft("../up"), "part of a file name"),
        (draft("deadline"), "name is taken"),
        (draft() | {"pressure": "[" * 100_000}, "was dropped"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_invalid_scenario_is_sent_back_once_and_then_dropped(kit, model, proposing, bad, why):
    assert why in proposing(bad)
    assert (ladder_of(kit).proposals, len(model.requests)) == ({}, 2)
    assert "rejected" in json.loads(model.requests[1].body["messages"][0]["content"])


def test_a_model_cannot_accept_its_own_promise(kit, proposing):
    assert "wasn't a list of scenarios" in proposing(draft() | {"accepted": True})
    assert not (kit.root / STORED).exists()


def test_nothing_is_asked_that_the_budget_could_not_pay_for(model, proposing):
    assert "the budget has less left" in proposing(draft(), budget=Budget(1, 0.05))
    assert model.requests == []


def test_a_stored_scenario_is_checked_again_when_it_is_read(kit, proposing):
    proposing(draft())
    kit.write({STORED: (kit.root / STORED).read_text().replace("- files:", "- run: 'true'\n          files:")})
    with pytest.raises(HarnessError, match=rf"{STORED}:\d+: a proposed scenario can't use `run`"):
        ladder_of(kit)
