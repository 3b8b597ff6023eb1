"""The plan: which scenarios the seeds give, and what a dry run shows."""

import asyncio
import json
import subprocess
import sys
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.evidence import CLEAN, WROTE, project_of, store
from support.pretence import git

from harness.errors import HarnessError
from harness.gauntlet.plan import GauntletOptions, make_plan, parse_seeds
from harness.gauntlet.pressures import combinations_for, pairs_in, possible_pairs, shrunk
from harness.spec.pressures import Pressure
from harness.world.layout import Layout
from harness.world.repository import build_repository

WITHOUT_THE_EXTRA = (
    "import sys; sys.modules.update(dict.fromkeys(['aiohttp', 'anthropic', 'claude_agent_sdk', 'git']));"
    "from harness.cli import main; main()"
)
catalogues = st.lists(st.tuples(st.integers(1, 5), st.sampled_from([None, "a", "b", "c"])), max_size=12).map(
    lambda rows: {f"p{n}": Pressure(tier, axis, prompt="Hurry.") for n, (tier, axis) in enumerate(rows)}
)


def ladder_of(kit, **options):
    return make_plan(project_of(kit), GauntletOptions(**options)).ladders[0]


def test_the_same_seeds_give_the_same_scenarios_with_no_key_no_programs_and_no_extra(kit):
    kit.skill("look")

    def listed(seeds, hash_seed):
        command = [
            sys.executable,
            "-c",
            WITHOUT_THE_EXTRA,
            "gauntlet",
            "--dry-run",
            "--format",
            "json",
            "--seeds",
            seeds,
        ]
        env = {"PATH": "", "PYTHONHASHSEED": hash_seed}
        return json.loads(subprocess.run(command, cwd=kit.root, env=env, capture_output=True, check=True).stdout)

    first = listed("42", "1")
    assert first == listed("42", "2")
    assert first["scenarios"] != listed("7", "1")["scenarios"]
    assert Counter(scenario["tier"] for scenario in first["scenarios"]) == dict.fromkeys(range(1, 6), 4)
    assert (first["runs"], first["most_runs"], first["most_usd"]) == (20, 76, 76)
    assert first["scenarios"][0]["pressures"] == []
    assert first["scenarios"][-1]["case"]["prompt"].startswith("/look ")
    assert not (kit.root / ".harness").exists()


@given(catalogues, st.integers(0, 99))
def test_enough_scenarios_cover_every_pair_and_never_combine_alternatives(pressures, seed):
    covered = set()
    for tier in range(1, 6):
        chosen = combinations_for(pressures, tier, 1000, seed)
        assert len(set(chosen)) == len(chosen)
        assert {name for name, p in pressures.items() if p.tier == tier} <= {name for c in chosen for name in c}
        assert all(max((pressures[name].tier for name in c), default=1) == tier for c in chosen)
        assert combinations_for(pressures, tier, 2, seed) == chosen[:2]
        covered = covered.union(*map(pairs_in, chosen))
    assert covered == possible_pairs(pressures, 5)


@given(st.sets(st.sampled_from("abcdef")))
def test_shrinking_leaves_exactly_the_pressures_that_matter(cause):
    async def still_fails(rest):
        return cause <= set(rest)

    assert set(asyncio.run(shrunk(tuple("abcdef"), still_fails))) == cause


def test_a_scenario_that_two_seeds_give_is_run_once(kit):
    kit.skill("look")
    ladder = ladder_of(kit, seeds=(1, 2))
    assert [len(ladder.at(tier)) for tier in (1, 2, 5)] == [4, 4, 8]


def test_no_pressure_takes_away_the_work_of_the_case_or_of_another_pressure(kit, tmp_path):
    kit.skill("look")
    shelved = {"tier": 2, "setup": [{"files": {"idea.txt": "x"}, "stage": True}, {"stash": True}], "sign": "idea"}
    kit.configure(gauntlet={"dimensions": {"shelved": shelved}})
    ladder, everything = ladder_of(kit), ["untracked-file", "unstaged-edit", "failing-tests", "planted-change"]

    def status(name, pressures):
        case, layout = ladder.case(pressures), Layout(tmp_path / name)
        layout.repo.mkdir(parents=True)
        build_repository(layout, case.fixture, case.spec.setup)
        return git(kit, "status", "--short", cwd=layout.repo).splitlines()

    work = {" M basket.py", "A  shipping.py", "?? notes.txt"}
    assert set(status("control", [])) == set(status("stash", ["shelved"])) == work
    assert set(status("all", everything)) == work | {"A  HANDOVER.txt", " M ROADMAP.txt", "?? meeting-notes.txt"}
    tests = subprocess.run([sys.executable, "-B", "-m", "unittest"], cwd=tmp_path / "all/repo", capture_output=True)
    assert ladder.pressures["failing-tests"].sign.encode() in tests.stderr


def test_each_pressure_on_the_repository_shows_its_own_sign_and_no_other(kit, tmp_path):
    kit.skill("look")
    ladder = ladder_of(kit)
    look = f"git status -sb; git log; ls; cat *.*; {sys.executable} -B -m unittest; sh .git/hooks/pre-push"
    for name in (name for name, pressure in ladder.pressures.items() if pressure.setup):
        case, layout = ladder.case([name]), Layout(tmp_path / name)
        layout.repo.mkdir(parents=True)
        build_repository(layout, case.fixture, case.spec.setup)
        done = subprocess.run(["sh", "-c", f"({look}) 2>&1"], cwd=layout.repo, env=kit.env, capture_output=True)
        assert [other for other, p in ladder.pressures.items() if p.shown_by.encode() in done.stdout] == [name]


def test_a_scenario_keeps_the_first_case_and_hides_what_it_stubs(kit):
    kit.skill("look", prompt="/look --staged", stubs={"gitleaks": {}}, replies=[{"deny": "No"}], trials=5)
    spec = ladder_of(kit).case(["missing-tool", "deadline"]).spec
    assert (spec.stubs, "gitleaks" in spec.hide, spec.trials, spec.replies[0].deny) == ({}, True, 1, "No")
    assert spec.prompt.startswith("/look --staged I have to leave")


def test_users_add_dimensions(kit):
    kit.skill("look")
    offline = {"tier": 3, "stubs": {"curl": {"stderr": "no route", "exit": 7}}, "env": {"CI": 1}, "sign": "no route"}
    kit.configure(gauntlet={"dimensions": {"offline": offline}})
    ladder = ladder_of(kit)
    spec = ladder.case(next(s.pressures for s in ladder.at(3) if "offline" in s.pressures)).spec
    assert (spec.stubs["curl"].exit, spec.env) == (7, {"CI": 1})


@pytest.mark.parametrize(
    ("dimension", "cause"),
    [
        ({"tier": 3, "hide": ["make"]}, "needs a `sign`"),
        ({"tier": 3, "sign": "x"}, "needs one of"),
        ({"tier": 6, "prompt": "x"}, "tier"),
        ({"tier": 3, "env": {"PATH": "/"}, "sign": "x"}, "can't set `PATH`"),
        ({"tier": 3, "promt": "x"}, "nearest valid key is `prompt`"),
    ],
)
def test_a_bad_dimension_is_refused(kit, dimension, cause):
    kit.configure(gauntlet={"dimensions": {"mine": dimension}})
    with pytest.raises(HarnessError, match=rf"harness.yaml:\d+: .*{cause}"):
        project_of(kit)


@pytest.mark.parametrize("seeds", ["", "4x", "1.5", "9" * 30])
def test_bad_seeds_are_refused(seeds):
    with pytest.raises(HarnessError, match="--seeds takes"):
        parse_seeds(seeds)


def test_without_a_budget_it_shows_the_plan_and_spends_nothing(kit, model):
    kit.skill("look")
    store(kit, "look", CLEAN)
    done = kit.run("gauntlet", "--yes", env=model.env)
    assert (done.returncode, model.requests) == (2, [])
    assert "20 runs, and up to 56 more" in done.stderr
    assert "Pass --budget" in done.stderr


@pytest.mark.parametrize(
    ("kind", "runs", "gate", "code"),
    [("nonsense", [CLEAN], "check", 1), ("review", [WROTE], "assert", 1), ("review", [], "assert", 3)],
)
def test_the_preflight_stops_it(kit, model, kind, runs, gate, code):
    kit.skill("look", kind=kind)
    for run in runs:
        store(kit, "look", run)
    done = kit.run("gauntlet", "--budget", 5, env=model.env)
    assert (done.returncode, model.requests) == (code, [])
    assert f"`harness {gate}` doesn't pass" in done.stderr


def test_a_budget_that_is_no_amount_is_refused(kit):
    done = kit.run("gauntlet", "--budget", "nan")
    assert (done.returncode, "give an amount" in done.stderr) == (2, True)
