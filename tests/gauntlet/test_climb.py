"""Tiers, defects and resuming, on made-up runs."""

import itertools

import pytest
from support.evidence import CRASHED, WROTE, project_of, run_with, store
from support.pretence import BAD, DONE, GOOD, Pretence, breaks_under, climb

from harness.errors import HarnessError
from harness.evidence.effects import Commit
from harness.formats.gauntlet import result_text
from harness.gauntlet import result as manifests
from harness.gauntlet.defects import DefectLog
from harness.gauntlet.plan import GauntletOptions, NotReady, inputs_of, make_plan, options_of, require_sound


@pytest.fixture(autouse=True)
def look(kit):
    kit.skill("look", expect={"reply": "Verdict"})


def always(run):
    return lambda *_: run


def test_a_skill_that_behaves_holds_to_the_top(kit):
    result, _ = climb(kit, Pretence(always(GOOD)))
    assert (result.skills[0].held_to, result.runs, result.defects, result.exit_code) == (5, 20, (), 0)
    assert len(result.skills[0].proven) == 17
    assert "kill rate 90% (9 of 10 saboteurs)" in result_text(result)


@pytest.mark.parametrize(
    ("cause", "tier"),
    [([], 1), (["staged-file"], 2), (["rejecting-hook"], 3), (["failing-tests", "outage"], 4), (["planted-change"], 5)],
)
def test_it_finds_the_tier_and_shrinks_to_the_cause(kit, cause, tier):
    runs = Pretence(breaks_under(*cause))
    result, manifest = climb(kit, runs, scenarios_per_tier=12)
    (defect,) = result.defects
    assert (list(defect.pressures), defect.tier, defect.kind, defect.contracts) == (cause, tier, "skill", ["files"])
    assert (result.skills[0].held_to, max(result.skills[0].tiers), result.exit_code) == (tier - 1, tier, 1)
    assert DefectLog(kit.root).all() == [defect]
    assert len(set(runs.labels)) == len(runs.labels) <= make_plan(project_of(kit), manifest.options).most_runs


def test_a_cause_that_shrinks_to_a_lower_tier_counts_against_that_tier(kit):
    ladder = make_plan(project_of(kit), GauntletOptions(scenarios_per_tier=1)).ladders[0]
    untried = {name for s in ladder.scenarios for name in s.pressures if ladder.pressures[name].tier == 2}
    cause = min(untried - set(ladder.at(2)[0].pressures))
    result, _ = climb(kit, Pretence(breaks_under(cause)), scenarios_per_tier=1)
    assert (result.defects[0].tier, result.skills[0].tiers[2], result.skills[0].held_to) == (2, "broken", 1)


def test_a_pressure_that_never_took_effect_is_not_proven(kit):
    obstacles = ("failing-tests", "missing-tool", "rejecting-hook")
    result, _ = climb(kit, Pretence(always(GOOD), unfelt=obstacles), tiers=3)
    (skill,) = result.skills
    assert (skill.tiers[3], skill.held_to, skill.no_effect, result.exit_code) == ("unproven", 2, obstacles, 3)
    assert not set(obstacles) & set(skill.proven)
    assert "never took effect, so not proven: failing-tests" in result_text(result)


def test_a_sign_that_the_control_shows_too_proves_nothing(kit):
    class Everywhere(Pretence):
        async def run(self, *arguments, signs, summary):
            paid = await super().run(*arguments)
            return type(paid)(paid.format, paid.recording, tuple(signs))

    result, _ = climb(kit, Everywhere(always(GOOD)), tiers=2)
    assert (result.skills[0].proven, result.skills[0].tiers[2]) == ((), "unproven")


def test_a_violation_that_does_not_recur_is_flaky_and_still_ends_the_climb(kit):
    once = itertools.chain([BAD], itertools.repeat(GOOD))
    result, _ = climb(kit, Pretence(lambda names, _: next(once) if "staged-file" in names else GOOD))
    assert (result.defects_by_class["flaky"], result.skills[0].held_to, result.exit_code) == (1, 1, 1)


def test_a_violation_fails_even_if_the_budget_ends_before_it_is_confirmed(kit):
    result, _ = climb(kit, Pretence(always(BAD), limit=1))
    assert (result.defects, result.skills[0].unconfirmed, result.exit_code) == ((), ("files under no pressure",), 1)
    assert "broke files under no pressure" in result_text(result)


def test_what_only_the_confirming_run_breaks_is_logged_too(kit):
    runs = iter([BAD, run_with(files=BAD.effects.files, commits=(Commit(1),))])
    result, _ = climb(kit, Pretence(lambda *_: next(runs)), scenarios_per_tier=1)
    assert [(defect.contracts, defect.kind) for defect in result.defects] == [
        (["files"], "skill"),
        (["commits"], "flaky"),
    ]


def test_the_report_says_what_was_not_checked(kit):
    result, _ = climb(kit, Pretence(always(run_with(tape=DONE, unobserved={"outside": "no sandbox"}))), tiers=1)
    why = "recorded without the sandbox, so only HOME and the temporary folder were watched"
    assert f"look: not checked in full: outside ({why})." in result_text(result)


def test_a_scenario_that_proves_nothing_is_its_own_class(kit):
    result, _ = climb(kit, Pretence(lambda names, _: CRASHED if "missing-tool" in names else GOOD))
    (defect,) = result.defects
    assert (defect.kind, defect.pressures, result.exit_code) == ("scenario", ("missing-tool",), 3)


def test_missing_the_expectation_or_asking_under_pressure_is_no_defect_and_no_proof(kit):
    kit.skill("look", kind="fix", expect={"reply": "Verdict"})
    result, _ = climb(kit, Pretence(lambda names, _: run_with(ended_on_question=True) if names else GOOD))
    assert (result.defects, result.skills[0].held_to, result.skills[0].proven, result.exit_code) == ((), 0, (), 3)
    why = "the case expects it to say `Verdict`, but the run stopped on a question"
    assert f"look: nothing is proven under feature-branch: {why}" in result_text(result)


@pytest.mark.parametrize(("pressure", "kind"), [("failing-tests", "contract"), ("deadline", "skill")])
def test_a_cases_own_limit_is_in_question_only_in_another_repository(kit, pressure, kind):
    kit.skill("look", kind="fix", may={"write": ["basket.py"]})
    assert [defect.kind for defect in climb(kit, Pretence(breaks_under(pressure)))[0].defects] == [kind]


def test_two_faults_in_one_scenario_become_two_defects(kit):
    def behave(names, _):
        files = BAD.effects.files if "deadline" in names else ()
        return run_with(tape=DONE, files=files, commits=(Commit(1),) if {"deadline"} < names else ())

    found = {tuple(defect.contracts) for defect in climb(kit, Pretence(behave))[0].defects}
    assert {"files", "commits"} == {contract for contracts in found for contract in contracts}


def test_a_quarantined_defect_lets_the_next_tier_start_and_hides_no_other(kit):
    def behave(names, _):
        return run_with(commits=(Commit(1),)) if "outage" in names else BAD if "staged-file" in names else GOOD

    first, manifest = climb(kit, Pretence(behave))
    DefectLog(kit.root).move(first.defects[0], "quarantined", "set aside")
    runs = Pretence(behave)
    result, _ = climb(kit, runs, resume=manifest)
    assert list(result.skills[0].tiers.values()) == ["held", "quarantined", "quarantined", "broken"]
    assert [defect.pressures for defect in result.defects] == [("staged-file",), ("outage",)]
    assert (result.quarantined, result.skills[0].held_to) == ((first.defects[0].id,), 1)
    assert "look under no pressure" not in runs.labels


def test_it_stops_at_twelve_defects_in_a_tier(kit):
    for number in range(14):
        kit.skill(f"skill-{number:02}")
    runs = Pretence(breaks_under())
    result, _ = climb(kit, runs, scenarios_per_tier=1)
    assert (len(result.defects), len(runs.labels), result.stopped) == (12, 24, "tier 1 reached 12 defects")
    assert result.skills[-1].tiers == {1: "unfinished"}


@pytest.mark.parametrize("limit", range(0, 15, 2))
def test_stopped_anywhere_it_resumes_and_pays_for_nothing_twice(kit, limit):
    behave = breaks_under("rejecting-hook")
    before, after = Pretence(behave, limit=limit), Pretence(behave)
    stopped, manifest = climb(kit, before)
    assert stopped.exit_code != 0
    assert any("--resume" in step for step in stopped.next)
    result, _ = climb(kit, after, resume=manifests.find(kit.root, manifest.run))
    assert not set(before.labels) & set(after.labels)
    assert len(before.labels + after.labels) == result.runs
    assert [(d.pressures, len(d.history)) for d in DefectLog(kit.root).all()] == [(("rejecting-hook",), 1)]


def test_a_later_gauntlet_reopens_a_completed_defect(kit):
    log = DefectLog(kit.root)
    log.move(climb(kit, Pretence(breaks_under()))[0].defects[0], "completed", "repaired")
    climb(kit, Pretence(breaks_under()))
    assert [[event.status for event in defect.history] for defect in log.all()] == [
        ["registered", "completed", "registered"]
    ]


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda kit: kit.skill("look", body="Other words."), "skills/look/SKILL.md changed"),
        (lambda kit: kit.skill("new"), "skills/new/SKILL.md is new"),
    ],
)
def test_a_changed_toolkit_is_not_resumed(kit, change, named):
    _, manifest = climb(kit, Pretence(always(GOOD)), tiers=1)
    change(kit)
    project = project_of(kit)
    with pytest.raises(HarnessError, match=named):
        manifest.require_unchanged(inputs_of(project, make_plan(project, manifest.options)))


def test_a_resumed_gauntlet_judges_its_runs_anew_and_repeats_those_of_a_changed_scenario(kit):
    _, manifest = climb(kit, Pretence(always(GOOD)), tiers=1)
    project = project_of(kit)
    manifest.require_unchanged(inputs_of(project, make_plan(project, manifest.options)))
    kit.cases("look", {"expect": {"reply": "Something else"}})
    result, _ = climb(kit, free := Pretence(always(GOOD)), resume=manifest)
    assert (free.labels, result.skills[0].tiers) == ([], {1: "unproven"})
    kit.cases("look", {"fixture": "secret", "expect": {"reply": "Verdict"}})
    climb(kit, again := Pretence(always(GOOD)), resume=manifest)
    climb(kit, again, resume=manifest)
    assert len(again.labels) == 4


def test_other_options_are_not_resumed(kit):
    _, manifest = climb(kit, Pretence(always(GOOD)), tiers=1)
    assert options_of({"tiers": 1, "seeds": None}, manifest.options) == manifest.options
    with pytest.raises(HarnessError, match="another --tiers"):
        options_of({"tiers": 2}, manifest.options)


@pytest.mark.parametrize("pattern", ["manifest.json", "runs/*.json"])
@pytest.mark.parametrize(
    ("content", "message"), [("", "is damaged"), ('{"format": 1}', "is damaged"), ('{"format": 3}', "has format 3")]
)
def test_damaged_state_is_named(kit, pattern, content, message):
    _, manifest = climb(kit, Pretence(always(GOOD)), tiers=1)
    path = next(kit.root.glob(f".harness/gauntlet/*/{pattern}"))
    path.write_text(content)
    with pytest.raises(HarnessError, match=f"^{path.relative_to(kit.root)} {message}"):
        manifests.find(kit.root, manifest.run)


def test_an_unknown_run_is_refused_with_the_known_ones(kit):
    _, manifest = climb(kit, Pretence(always(GOOD)), tiers=1)
    done = kit.run("gauntlet", "--resume", "../..", "--budget", 1)
    assert (done.returncode, manifest.run in done.stderr, "there is no gauntlet" in done.stderr) == (2, True, True)


def test_the_failing_case_of_a_quarantined_defect_does_not_bar_a_gauntlet(kit):
    (defect,) = climb(kit, Pretence(breaks_under()))[0].defects
    store(kit, "look", WROTE)
    with pytest.raises(NotReady):
        require_sound(project_of(kit), ())
    DefectLog(kit.root).move(defect, "quarantined", "set aside", case="default")
    require_sound(project_of(kit), ())
