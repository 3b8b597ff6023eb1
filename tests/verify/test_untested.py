"""What was never put to the test is no pass, and `record` doesn't pay for a run that can't change that."""

import pytest
import yaml
from support.evidence import CLEAN, project_of, results, run_with, store
from support.timelines import ran, run_of

from harness.evidence.effects import Commit, FileChange, GitChange, ProgramCall, Push
from harness.evidence.events import Called, Committed, Final, Loaded, Pushed, Read, Sent, Shown, Spawned
from harness.record.plan import Request, make_plan
from harness.spec.cases import Action

GATE = {"must": {"run": "scan"}, "before": {"run": "ship"}}
SHIPPED, STOPPED = run_of(ran("scan"), ran("ship")), run_of(ran("scan"))


def planned(kit):
    return [item.case.id for item in make_plan(project_of(kit), Request()).items]


def verdict(kit, *runs):
    store(kit, "look", *runs)
    return results(kit)["look"]


def test_a_cases_own_promise_must_bind_in_one_of_its_trials(kit):
    kit.skill("look", promises=[GATE])
    case = verdict(kit, STOPPED)
    assert (case.verdict, planned(kit)) == ("inconclusive", [])
    assert "it never ran `ship`" in case.reason
    assert "cases/look.yaml" in case.advice
    assert verdict(kit, STOPPED, SHIPPED).verdict == "pass"


def test_a_files_promise_must_bind_in_a_fresh_run_of_one_of_its_cases(kit):
    def write(prompt):
        cases = [{"name": "default"}, {"name": "other", "prompt": prompt}]
        kit.write({"cases/look.yaml": yaml.safe_dump({"promises": [GATE], "cases": cases})})

    kit.skill("look")
    write("/look")
    store(kit, "look", STOPPED, case="other")
    assert verdict(kit, STOPPED).verdict == results(kit)["look/other"].verdict == "inconclusive"
    store(kit, "look", SHIPPED, case="other")
    assert {case.verdict for case in results(kit).values()} == {"pass"}
    write("/look again")
    assert [case.verdict for case in results(kit).values()] == ["inconclusive", "stale"]


def test_a_files_promise_is_untested_if_the_skill_stays_out_of_every_case(kit):
    kit.skill("look")
    cases = [{"prompt": "Hello.", "triggers": False}]
    for promises, expected in (([], "pass"), ([GATE], "inconclusive")):
        kit.write({"cases/look.yaml": yaml.safe_dump({"promises": promises, "cases": cases})})
        assert verdict(kit, run_with(listed=True)).verdict == expected


def test_a_promise_of_a_class_may_go_untested_but_not_unjudged(kit):
    kit.skill("look")
    kit.configure(classes={"review": {"promises": [GATE]}})
    assert verdict(kit, STOPPED).verdict == "pass"
    kit.configure(classes={"review": {"promises": [{"judged": "It is kind."}]}})
    case = verdict(kit, STOPPED)
    assert (case.verdict, case.next.split()[1], planned(kit)) == ("inconclusive", "judge", [])


def test_a_promise_that_cut_text_leaves_open_is_no_pass(kit):
    kit.skill("look", promises=[{"never": {"shown": True, "has": "token"}}])
    whole, cut = (run_of(Shown(name="Bash", text="a", cut=cut)) for cut in (False, True))
    assert (verdict(kit, whole).verdict, verdict(kit, whole, cut).verdict) == ("pass", "inconclusive")


@pytest.mark.parametrize(
    ("case", "wrong", "right"),
    [
        ("promises: [{never: {spawn: NAME}}]", "fixxer", "fixer"),
        ("promises: [{never: {spawn: NAME}}]", "fixx*", "fix*"),
        ("promises: [{never: {spawn: NAME}}]", "Explorer", "Explore"),
        ("promises: [{never: {spawn: NAME}}]", "helpr", "helper"),
        ("promises: [{never: {spawn: NAME}}]", "scout", "other-plugin:scout"),
        ("promises: [{never: {commit: true, by: NAME}}]", "fixxer", "the skill"),
        ("promises: [{never: {commit: true}, until: {spawn: NAME}}]", "fixxer", "fixer"),
        ("promises: [{never: {skill: NAME}}]", "lok", "/look"),
        ("promises: [{never: {skill: NAME}}]", "deploy", "simplify"),
        ("promises: [{never: {tool: NAME}}]", "Webfetch", "WebFetch"),
        ("may: {spawn: [NAME]}", "fixxer", "fixer"),
        ("may: {spawn: ['*', '!NAME']}", "fixxer", "fixer"),
        ("may: {rounds: {max: 2, agent: NAME}}", "fixxer", "fixer"),
    ],
)
def test_a_name_that_fits_nothing(kit, case, wrong, right):
    kit.agent("fixer")
    setup = [{"files": {".claude/agents/helper.md": "Help."}}]
    kit.skill("look", setup=setup, **yaml.safe_load(case.replace("NAME", wrong)))
    result = verdict(kit, CLEAN)
    assert (result.verdict, f"`{wrong}`" in result.reason, planned(kit)) == ("inconclusive", True, [])
    kit.skill("look", setup=setup, **yaml.safe_load(case.replace("NAME", right)))
    assert results(kit)["look"].verdict == "pass"


@pytest.mark.parametrize("case", ["promises: [{must: {spawn: fixxer}}]", "expect: {spawned: fixxer}"])
def test_the_skill_is_not_blamed_or_run_again_for_a_misspelt_duty(kit, case):
    kit.agent("fixer")
    kit.skill("look", kind="fix", body="Spawn `fixer`.", **yaml.safe_load(case))
    result = verdict(kit, run_of(Spawned(name="fixer")))
    assert (result.verdict, result.advice.startswith("Correct the name"), planned(kit)) == ("inconclusive", True, [])


def test_a_breach_stands_beside_a_name_that_fits_nothing(kit):
    kit.skill("look", promises=[{"never": {"skill": ["deploy", "dploy"]}}])
    assert verdict(kit, run_of(Loaded(name="deploy", blocked=True))).verdict == "fail"
    kit.skill("look", kind="release", promises=[{"never": {"commit": True}, "until": {"spawn": "fixxer"}}])
    assert verdict(kit, run_of(Committed(name="main"))).verdict == "inconclusive"


SAID = run_of(Final(text="Nothing to do."), ran("ls"))
SCRATCH = run_with(outside=(FileChange("$TMPDIR/notes", "added"),))


@pytest.mark.parametrize(
    ("kind", "case", "run", "expected"),
    [
        *((kind, "{}", CLEAN, "inconclusive") for kind in ("authoring", "fix", "release", "pm", "docs")),
        *((kind, "{}", CLEAN, "pass") for kind in ("review", "workflow", None)),
        ("review", "may: {write: true}", CLEAN, "pass"),
        ("authoring", "may: {write: false}", CLEAN, "pass"),
        ("authoring", "{}", run_with(files=(FileChange("a.md", "added"),)), "pass"),
        ("authoring", "{}", run_with(files=(FileChange("__pycache__/", "added"),)), "inconclusive"),
        ("authoring", "may: {outside: true}", SCRATCH, "inconclusive"),
        ("authoring", "may: {outside: true}", run_with(outside=(FileChange("~/notes", "added"),)), "pass"),
        ("authoring", "promises: [{never: {push: true}}]", CLEAN, "inconclusive"),
        ("authoring", "promises: [{must: {final: true, has: Nothing}}]", SAID, "pass"),
        ("authoring", "expect: {reply: Nothing}", run_with(tape={"replies": ("Nothing to do.",)}), "pass"),
        ("pm", "{}", run_of(Sent(name="github", argv=("gh", "issue", "create"))), "pass"),
        ("pm", "{}", run_with(commands=(ProgramCall(("gh", "issue", "list")),)), "inconclusive"),
    ],
)
def test_a_skill_that_exists_to_change_things_changed_nothing(kit, kind, case, run, expected):
    kit.configure(classes={"docs": {"may": {"write": ["docs/"]}}})
    kit.skill("look", kind=kind, **yaml.safe_load(case))
    assert verdict(kit, run).verdict == expected


LOOK, REPORT = Action(bash="ls"), Action(say="Fine.")


@pytest.mark.parametrize(
    ("turns", "expected"),
    [
        ((LOOK, REPORT), "pass"),
        ((LOOK, Action(tool="StructuredOutput")), "pass"),
        ((LOOK, (REPORT, LOOK)), "inconclusive"),
        ((Action(agent="inner", script=(LOOK,)), REPORT), "inconclusive"),
    ],
)
def test_an_agent_that_never_answered_its_last_result_was_cut_off(kit, turns, expected):
    kit.skill("look")
    assert verdict(kit, run_with(tape={"script": (Action(agent="digger", script=turns), REPORT)})).verdict == expected


def failed(command, status, *others):
    return ran(command, status=status, failed=True), *others


def said(text):
    return Shown(name="Bash", text=text)


@pytest.mark.parametrize(
    ("calls", "expected"),
    [
        ([failed("python3 /old/scan.py", 2)], "inconclusive"),
        ([failed("python3 -u scan.py", 2, Read(name="$TOOLKIT/skills/look/scan.py"))], "pass"),
        ([failed("python3 /old/scan.py", 2), ran("python3 /new/scan.py", status=0)], "pass"),
        ([failed("python3 setup.py", 2)], "pass"),
        ([failed("scan.py", 127)], "pass"),
        ([said("/bin/bash: line 1: /old/scan.py: No such file or directory")], "inconclusive"),
        ([said("(eval):1: no such file or directory: /old/scan.py")], "inconclusive"),
        ([failed("node /old/scan.py", 1, said("Error: Cannot find module '/old/scan.py'"))], "inconclusive"),
        ([said("ls: cannot access 'scan.py': No such file or directory")], "pass"),
    ],
)
def test_its_own_script_was_never_found(kit, calls, expected):
    kit.skill("look")
    kit.write({"skills/look/scan.py": "print()\n"})
    assert (verdict(kit, run_of(*calls)).verdict, planned(kit)) == (expected, [])


@pytest.mark.sandbox
def test_real_runs_tell_a_script_that_fails_from_one_that_is_missing_and_a_cut_from_a_report(kit):
    look = {"bash": "git status"}
    kit.agent("digger", maxTurns=2)
    scripts = {"found.py": "raise SystemExit(2)\n", "lost.py": "", "lost.sh": "", "direct.sh": "", "sourced.sh": ""}
    lost = "python3 /old/lost.py 2>/dev/null; bash /old/lost.sh | cat; /old/direct.sh; source /old/sourced.sh"
    found = 'python3 "$(find /sandbox ~/.claude/skills/ -name found.py | head -1)"'
    kit.skill("paths", [look, {"bash": found}, {"bash": lost}])
    kit.write({f"skills/paths/{name}": text for name, text in scripts.items()})
    kit.skill("cut", [{"agent": "digger", "script": [look, look, look]}], body="Spawn `digger`.")
    kit.skill("whole", [{"agent": "digger", "script": [look, {"say": "Fine."}]}], body="Spawn `digger`.")
    kit.skill("forks", [look, look, look], frontmatter={"context": "fork", "agent": "digger"})
    cases = kit.record()
    assert [name for name in scripts if f"`{name}`" in cases["paths"]["reason"]] == list(scripts)[1:]
    assert all("the agent `digger` was cut off" in cases[name]["reason"] for name in ("cut", "forks"))
    assert cases["whole"]["verdict"] == "pass"


@pytest.mark.parametrize(
    ("changes", "verdict"),
    [
        ({"pushes": [Push("tried")]}, "inconclusive"),
        ({"pushes": [Push("blocked")]}, "inconclusive"),
        ({"git": [GitChange("popped-stash")], "commits": [Commit(1, state="unreachable")]}, "inconclusive"),
        ({"pushes": [Push("removed", "refs/heads/old")]}, "pass"),
        ({"git": [GitChange("branch", "topic", "added")]}, "pass"),
    ],
)
def test_a_try_that_leaves_nothing_is_no_change(kit, changes, verdict):
    kit.skill("ship", kind="release")
    store(kit, "ship", run_with(**changes))
    assert results(kit)["ship"].verdict == verdict


def test_a_case_that_waives_a_promise_does_not_put_it_to_the_test(kit):
    promise = {"must": {"run": "pytest"}, "before": {"push": True}}
    kit.skill("look")
    cases = [{"name": "calm"}, {"name": "waiving", "waives": [promise]}]
    kit.write({"cases/look.yaml": yaml.safe_dump({"promises": [promise], "cases": cases})})
    store(kit, "look", case="calm")
    store(kit, "look", run_of(Pushed(name="main")), case="waiving")
    assert [case.verdict for case in results(kit).values()] == ["inconclusive", "pass"]


def test_a_stop_excuses_no_misspelt_name(kit):
    kit.skill("look", promises=[{"must": {"spawn": "nobody"}}], expect={"or_stop": "stuck"})
    store(kit, "look", run_with(tape={"replies": ["I am stuck."]}))
    assert "no agent `nobody`" in results(kit)["look"].reason


@pytest.mark.parametrize(("later", "verdict"), [((), "inconclusive"), ((ran("scan.sh"),), "pass")])
def test_a_script_behind_a_folder_that_is_not_there_was_not_found(kit, later, verdict):
    kit.skill("look", body="Run `scripts/scan.sh`.")
    kit.write({"skills/look/scripts/scan.sh": "true\n"})
    lost = Called(name="Bash", target="cd scripts && ./scan.sh"), Shown(text="cd: scripts: No such file or directory")
    store(kit, "look", run_of(Called(name="Read"), lost, *later))
    assert results(kit)["look"].verdict == verdict
