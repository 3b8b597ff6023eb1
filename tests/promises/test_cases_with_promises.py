"""What promises do to a case's verdict, and the manual's examples."""

import subprocess
import sys

import pytest
from support.evidence import project_of, recording_of, results, store
from support.timelines import ran, run_of

from harness.errors import HarnessError
from harness.evidence.events import Committed
from harness.verify.assess import assess, assess_recording
from harness.verify.policy import Opinion
from harness.verify.project import Project

NO_COMMIT, RUNS_MAKE = {"never": {"commit": True}}, {"must": {"run": "make"}}


def test_promises_add_up_and_each_has_its_worst_state(kit):
    kit.configure(
        classes={"release": {"promises": [NO_COMMIT]}, "own": {"extends": "release", "promises": [RUNS_MAKE]}}
    )
    kit.skill("ship", kind="own")
    kit.write({"cases/ship.yaml": "promises: [{never: {push: true}}]\ncases: [{promises: [{never: {commit: true}}]}]"})
    store(kit, "ship", run_of(ran("make")), run_of(ran("make"), Committed(name="main")))
    case = results(kit)["ship"]
    assert [(each.state, each.kept_in) for each in case.promises] == [("broken", 1), ("kept", 2), ("kept", 2)]
    assert [(breach.contract, breach.trial) for breach in case.violations] == [("promises", 2)]


def test_only_a_cases_own_must_shows_that_the_run_got_to_the_point(kit):
    kit.configure(classes={"review": {"promises": [RUNS_MAKE]}})
    kit.skill("inherits")
    kit.skill("own", promises=[RUNS_MAKE])
    for name in ("inherits", "own"):
        store(kit, name, run_of(ran("make"), used_tools=False))
    assert {name: case.verdict for name, case in results(kit).items()} == {"inherits": "inconclusive", "own": "pass"}


@pytest.mark.parametrize(
    ("holds", "gate", "state", "verdict"),
    [
        (None, False, "unchecked", "pass"),
        (None, True, "unchecked", "inconclusive"),
        (True, True, "kept", "pass"),
        (False, False, "broken", "pass"),
        (False, True, "broken", "fail"),
    ],
)
def test_an_opinion_decides_only_under_gate_judged(kit, monkeypatch, holds, gate, state, verdict):
    opinions = {} if holds is None else {"It is kind.": Opinion(holds, "It says so.")}
    monkeypatch.setattr(Project, "opinions", lambda *_: opinions)
    kit.configure(gate_judged=gate)
    kit.skill("look", promises=[{"judged": "It is kind."}])
    project, case, recording = recording_of(kit, "look")
    result = assess_recording(project, case, recording)
    assert (result.promises[0].state, result.verdict) == (state, verdict)


@pytest.mark.parametrize(
    ("file", "case", "problem"),
    [
        ("look", "triggers: true", "needs a `prompt`"),
        ("look", "blocks: [{bash: ls}]", "belongs to a hook case"),
        ("hook.guard", "name: idle", "needs calls to try"),
        ("hook.guard", "blocks: [{say: Hello}]", "lists calls"),
        ("hook.guard", "prompt: Hi.\n    blocks: [{bash: ls}]", "no meaning in a hook case"),
        ("hook.guard", "skill: lok\n    blocks: [{bash: ls}]", "Did you mean `look`"),
    ],
)
def test_a_key_that_does_not_fit_its_case(kit, file, case, problem):
    kit.skill("look")
    kit.write({f"cases/{file}.yaml": f"cases:\n  - fixture: clean\n    {case}\n"})
    with pytest.raises(HarnessError, match=f"^cases/{file}.yaml:3: .*{problem}"):
        assess(project_of(kit))


def test_a_hook_case_tries_the_plugin_that_has_hooks(kit):
    hooks = '{"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "exit 2"}]}]}}'
    kit.write({".claude-plugin/plugin.json": '{"name": "guard"}', "hooks/hooks.json": hooks})
    kit.cases("hook.a", {"blocks": [{"bash": "ls"}]}, {"name": "own", "plugin": False, "blocks": [{"bash": "ls"}]})
    assert [case.component.path for case in project_of(kit).cases()] == ["hooks/hooks.json", ".claude/settings.json"]


def test_pytest_gives_each_promise_as_a_property(kit):
    kit.skill("look", promises=[NO_COMMIT])
    store(kit, "look")
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "--skill-harness", "--junitxml=out.xml"]
    subprocess.run(command, cwd=kit.root, env=kit.env, capture_output=True, check=True)
    assert '<property name="promises never to commit" value="kept"' in (kit.root / "out.xml").read_text()
