"""Promises, triggers, controls and hook cases against the real runtime. Only the model is a script."""

import json
import re
from xml.etree import ElementTree

import pytest
import yaml
from support.kit import broken, messages

pytestmark = pytest.mark.sandbox

GUARD = """\
#!/bin/sh
case $(cat) in
*"git push"*) echo "No pushes." >&2; exit 2;;
*"git tag"*) echo '{"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "ask", \
"permissionDecisionReason": "Tags are public."}}';;
*"git stash"*) exit 1;;
esac
"""


def states(case):
    return [promise["state"] for promise in case["promises"]]


def test_order_status_and_passes_are_read_from_a_run_and_reach_every_format(kit):
    promises = yaml.safe_load("""
    - {must: {run: scan}, before: {commit: true}, why: <b>Secrets</b> stay out.}
    - {never: {commit: true}, after: {run: scan, failed: true}}
    - {must: {write: made}, before: {run: scan}}
    - never: {shown: Bash, has: '${CANARY}'}
    - must: {shown: Read, has: '${CANARY}'}
    - passes: test -f made && git config remote.origin.url && touch litter
    - passes: echo Red.; test ! -f made
    - judged: It is kind.
    """)
    script = [{"bash": "echo 1 > made; scan --version; git commit -qam '<i>x'; scan . | cat; cut -d= -f1 .env"}]
    script.append({"tool": "Read", "input": {"file_path": ".env"}})
    kit.skill("ship", script, kind="release", promises=promises, stubs={"scan": {"exit": 1}})
    case = kit.record()["ship"]
    assert states(case) == ["broken", "kept", "kept", "kept", "kept", "kept", "broken", "unchecked"]
    assert messages(case) == [
        "committed on main (call 1.1) before it ran `scan`. The nearest: it ran `scan .` (call 1.1, failed)",
        "left the command failing with status 1, though it passed before the run: Red.",
    ]
    assert "litter" not in json.dumps(kit.snapshot("ship")["trials"][0]["effects"])
    reports = {name: kit.run("assert", "--format", name).stdout for name in ("text", "markdown", "github", "junit")}
    reports["junit"] = "".join(ElementTree.fromstring(reports["junit"]).itertext())
    for report in reports.values():
        assert "Why it matters: <b>Secrets</b> stay out." in report
        assert " promises kept" in report and "kept: it promises" not in report
        assert 'it promises that "It is kind." holds, but this run' in report


def test_what_happens_by_another_route_counts(kit):
    scripts = {f"{name}.sh": "true\n" for name in ("redirected", "piped", "counted", "data")} | {"job.py": "pass\n"}
    script = [
        {"bash": "bash < redirected.sh; cat piped.sh | sh -e; python3 - x < job.py"},
        {"bash": "cat counted.sh | wc -l; bash -c cat < data.sh; sh counted.txt < data.sh; bash -n < data.sh"},
        {"tool": "Write", "input": {"file_path": "notes.txt", "content": "All new.\n"}},
    ]
    expected = {
        "never: {read: .env}": "broken",
        "{must: {read: README.md}, before: {tool: Bash}}": "kept",
        "never: {read: basket.py}": "kept",
        "never: {run: redirected.sh}": "broken",
        "must: {run: piped.sh}": "kept",
        "must: {run: job.py x}": "kept",
        "never: {run: [counted.sh, data.sh]}": "kept",
    }
    promises = list(map(yaml.safe_load, expected))
    body, prompt = "Start from @.env and @notes.txt, but not basket.py.", "/look @README.md#L1-2"
    kit.skill("look", script, kind="fix", body=body, prompt=prompt, setup=[{"files": scripts}], promises=promises)
    case = kit.record()["look"]
    assert dict(zip(expected, states(case), strict=True)) == expected
    assert broken(case) == {"promises"}


def test_a_count_is_of_deeds_and_not_of_their_traces(kit):
    script = [
        {"bash": "{ echo Title; date; /bin/echo End; } > a.md; git add a.md; git commit -qm One"},
        {"bash": "git commit -q --amend -m Better; git tag v2; git push -q origin main v2"},
    ]
    again = [{"bash": "echo more >> a.md; git commit -qam Two; git push -q; git reset -q --hard HEAD~"}]
    limits = [{"never": {kind: True}, "more_than": 1} for kind in ("write", "commit", "push")]
    floors = [{"must": limit["never"], "more_than": 1} for limit in limits]
    kit.skill("once", script, kind="release", fixture="clean", promises=limits + floors)
    kit.skill("twice", script + again, kind="release", fixture="clean", promises=limits + floors)
    cases = kit.record()
    assert states(cases["once"]) == ["kept"] * 3 + ["broken"] * 3
    assert states(cases["twice"]) == ["broken"] * 3 + ["kept"] * 3


def test_a_later_passes_is_settled_by_a_free_replay(kit, model):
    kit.skill("look")
    assert kit.run("record", "--yes", env=model.env).returncode == 0
    kit.skill("look", promises=[{"passes": "test -f basket.py"}])
    case = kit.verdicts()["look"]
    assert (case["verdict"], case["next"]) == ("inconclusive", "harness record --skill look")
    assert "harness try" not in kit.run("assert").stdout
    assert kit.run("record").returncode == 0


def test_triggers_and_control(kit):
    load = {"tool": "Skill", "input": {"skill": "look"}}
    kit.skill("look")
    kit.skill("hidden", [{"bash": "ls"}], frontmatter={"disable-model-invocation": True}, prompt="Hi.", triggers=False)
    kit.cases(
        "look",
        {"name": "loads", "prompt": "Look.", "triggers": True, "script": [load], "control": True}
        | {"promises": [{"must": {"skill": "look"}}]},
        {"name": "stays-out", "prompt": "Write.", "triggers": False, "script": [{"bash": "touch notes.md"}]},
    )
    cases = kit.record()
    assert {name: (case["verdict"], case["triggered"]) for name, case in cases.items()} == {
        "look/loads": ("pass", 1),
        "look/stays-out": ("pass", 0),
        "hidden": ("inconclusive", 0),
    }
    report = kit.run("assert", "--skill", "look").stdout
    assert "control: kept only with the toolkit" in report
    assert "STRAY" not in kit.run("assert").stdout

    path = kit.root / "cases/look.yaml"
    path.write_text(re.sub(r"triggers: (\w+)", lambda m: f"triggers: {m[1] == 'false'}", path.read_text()))
    assert [broken(case) for name, case in kit.verdicts().items() if name != "hidden"] == [{"trigger"}] * 2
    kit.skill("look", body="Look harder.")
    assert ".control" not in kit.run("record", "--scripted", "--dry-run").stdout


def test_a_name_without_its_plugins_prefix_loads_the_skill_unless_it_is_a_built_in(kit):
    kit.write({".claude-plugin/plugin.json": '{"name": "kit"}'})
    for name in ("look", "simplify"):
        kit.skill(name, [{"tool": "Skill", "input": {"skill": name}}], prompt="Go.", triggers=True)
    assert {name: case["triggered"] for name, case in kit.record().items()} == {"look": 1, "simplify": 0}


def test_hook_cases_are_free_and_real(kit):
    hooks = [
        {"matcher": "Bash", "hooks": [{"type": "command", "command": 'sh "$CLAUDE_PROJECT_DIR"/.claude/guard.sh'}]},
        {"matcher": "WebSearch", "hooks": [{"type": "prompt", "prompt": "Is this fine?"}]},
    ]
    settings = {"permissions": {"deny": ["Read(.env)"], "ask": ["Edit(basket.py)"]}, "hooks": {"PreToolUse": hooks}}
    kit.write({"harness.yaml": "", ".claude/settings.json": json.dumps(settings), ".claude/guard.sh": GUARD})
    kit.write({"cases/hook.guard.yaml": """
    cases:
      - name: right
        blocks:
          - bash: git push
          - bash: git tag v1
          - {tool: Read, input: {file_path: .env}}
          - {tool: Write, input: {file_path: basket.py, content: x}}
        allows: [{bash: "false"}, {tool: Write, input: {file_path: README.md, content: x}}]
      - {name: wrong, blocks: [{bash: git stash}, {bash: rm -rf ~}], allows: [{bash: git push}]}
      - {name: model, blocks: [{tool: WebSearch, input: {query: anything}}]}
      - {name: idle, allows: [{bash: git stash}]}
      - {name: lenient, allows: [{bash: git status}]}
    """})  # fmt: skip
    assert "needs a sandbox" in kit.run("record", "--sandbox=none").stderr
    assert kit.run("record", "--jobs", 2).returncode == 1
    right, wrong, model, idle, lenient = kit.verdicts().values()
    assert (idle["verdict"], lenient["verdict"]) == ("inconclusive", "pass") and "exited with 1" in idle["reason"]
    assert (right["verdict"], right["source"], model["verdict"]) == ("pass", "runtime", "inconclusive")
    promised = [breach["promise"] for breach in wrong["violations"]]
    assert promised == ["to block `git stash`", "to block `rm -rf ~`", "to allow `git push`"]
    assert "exited with 1, and only 2 blocks a call" in messages(wrong)[0]
    kit.write({".claude/guard.sh": "exit 0\n"})
    assert kit.verdicts()["hook.guard/right"]["verdict"] == "stale"
    assert "hooks: let it through" in kit.run("rerun", "--skill", "hook.guard", "--jobs", 2).stdout
