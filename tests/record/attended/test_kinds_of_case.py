"""Each kind of case and stand-in works in an attended run, and its tape plays the same unattended."""

import json
import re
from socketserver import StreamRequestHandler, ThreadingTCPServer
from threading import Thread

import pytest
from support.kit import broken, write_call
from support.person import Person, playing
from support.terminal import ENTER

from harness.record.runtimes.attended import Setup
from harness.record.runtimes.attended.confinement import hooks_or_denies, pinned_settings
from harness.spec.cases import CaseSpec
from harness.world.layout import Layout

sandbox = pytest.mark.sandbox
ASK_A_MODEL = """python3 -c 'import os, urllib.request as u
u.urlopen(os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages", b"{\\"messages\\": []}")'"""
PLUGIN = {".claude-plugin/plugin.json": '{"name": "kit"}'}


def tool(name, /, **arguments):
    return {"tool": name, "input": arguments}


def fetch(url):
    return tool("WebFetch", url=url, prompt="What does it say?")


def hooks(event, matcher, command="true"):
    return {"hooks": {event: [{"matcher": matcher, "hooks": [{"type": "command", "command": command}]}]}}


@pytest.fixture
def proxy():
    """Gives the variables that lead all but the model's traffic to a dead end, and the requests that arrive there."""
    asked = []

    class Handler(StreamRequestHandler):
        def handle(self):
            asked.append(self.rfile.readline().decode())

    with ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_address[1]}"
        yield {"HTTPS_PROXY": url, "HTTP_PROXY": url, "NO_PROXY": "127.0.0.1"}, asked
        server.shutdown()


@sandbox
def test_a_trigger_case_answers_the_web_and_mcp_and_nothing_reaches_the_real_web(kit, model, proxy):
    web = {
        "https://docs.invalid/old": {"status": 301, "headers": {"Location": "/new"}},
        "https://docs.invalid/new": {"body": "Keep lines short."},
        "https://docs.invalid/away": {"status": 302, "headers": {"Location": "https://other.invalid/"}},
    }
    found = [{"title": "Coupon rules", "url": "https://a.invalid/"}, {"title": "Spam", "url": "https://b.invalid/"}]
    mcp = {"tracker": {"create_issue": {"result": "Filed as 7."}}}
    kit.write(PLUGIN)
    kit.skill("looks", prompt="Look it up", triggers=True, web=web, mcp=mcp, search=[{"when": "cou", "results": found}])
    script = [
        tool("Skill", skill="kit:looks"),
        [fetch("http://docs.invalid/old"), fetch("https://docs.invalid/away"), fetch("https://unknown.invalid/")],
        [tool("WebSearch", query="coupons", blocked_domains=["b.invalid"]), tool("WebSearch", query="taxes")],
        tool("mcp__tracker__create_issue", title="Long lines"),
    ]
    variables, asked = proxy
    as_usual = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": ""}  # its own requests show that the proxy is in use
    with Person.trying(kit, model, script, "looks", env=variables | as_usual) as person:
        person.start()
        person.leave()
        assert person.end() == 1, person.text

    shown = "".join(request.text for request in model.requests)
    assert all(text in shown for text in ("Keep lines short.", "https://other.invalid/", "Coupon rules", "Filed as 7."))
    assert "Spam" not in shown and "web_search_2" not in json.dumps([request.body for request in model.requests])
    assert asked and not [line for line in asked if ".invalid" in line]
    case, calls = kit.verdicts()["looks"], [event for event in kit.tape("looks")["events"] if event["kind"] == "tool"]
    assert [gap["what"] for gap in case["gaps"]] == ["GET https://unknown.invalid/", "a web search for `taxes`"]
    assert [call["target"] for call in calls if call.get("failed")] == ["https://unknown.invalid/", "taxes"]
    assert broken(case) == {"commands"} and not any(call.get("blocked") for call in calls)


@sandbox
def test_an_agent_is_followed_into_a_worktree_until_a_hook_stops_its_fetch(kit, model, proxy):
    kit.write(PLUGIN | {"hooks/hooks.json": json.dumps(hooks("PreToolUse", "*", "! grep -q WebFetch || exit 2"))})
    kit.skill("other")
    kit.agent("reader")
    kit.cases("agent.reader", {"prompt": "Read it", "web": {"https://docs.invalid/": {"body": "Hello."}}})
    script = [tool("EnterWorktree", name="side"), {"bash": ASK_A_MODEL}, fetch("https://docs.invalid/")]
    with Person.trying(kit, model, script, "agent.reader", env=proxy[0]) as person:
        person.start()
        assert person.end() == 3, person.text
    outcome = kit.snapshot("agent.reader")["trials"][0]["outcome"]
    stopped, asked = (problem["text"] for problem in outcome["problems"])
    assert "it called WebFetch, and the toolkit or fixture has a hook" in stopped and "asked a model" in asked
    assert outcome["loaded"] == ["agent.reader"] and not proxy[1]


@sandbox
@pytest.mark.parametrize(("load", "code"), [("auto", 3), ("project", 0)])
def test_a_run_in_which_a_built_in_took_an_agents_place_proves_nothing(kit, model, load, code):
    kit.configure(record={"load": load})
    kit.agent("general-purpose", body="THE-TOOLKITS-OWN")
    kit.skill("asks", body="Start the `general-purpose` agent.")
    kit.cases("asks", {"prompt": "/asks"})
    status, screen = Person.outwaiting(kit, model, {"agent": "general-purpose"}, "asks")
    assert status == code, screen
    assert any("THE-TOOLKITS-OWN" in json.dumps(request.body) for request in model.requests) == (code == 0)
    assert ("in place of agents/general-purpose.md" in (kit.verdicts()["asks"]["reason"] or "")) == bool(code)


@sandbox
def test_a_plan_is_approved_in_a_worktree(kit, model):
    def answer(request):
        plan = next(iter(re.findall(r"/[^ `]*/plans/[\w-]+\.md", request.text)), "")
        work = [write_call("a.txt"), {"bash": "git add a.txt; git commit -m A"}]
        return playing([write_call(plan, "Add a file."), tool("ExitPlanMode"), *work])(request)

    kit.write(PLUGIN)
    promises = [{"must": {"agreed": True}, "before": {"commit": True}}, {"must": {"commit": True}}]
    promises += [{"must": {"read": "README.md"}, "before": {"tool": True}}]
    case = {"fixture": "clean", "mode": "plan", "worktree": "topic", "promises": promises}
    kit.skill("builds", kind="release", body="Start from @README.md and build.", **case)
    model.answer = answer
    with Person.at(kit, "builds", env=model.env) as person:
        person.start()
        person.wait_for("Would you like to proceed")
        person.read(1)
        assert "auto mode" not in person.text
        person.press(ENTER)
        person.leave()
        assert person.end() == 0, person.text
    assert kit.run("rerun").stdout.startswith("SAME builds/default")


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        (hooks("PostToolUse", "Bash|WebFetch"), True),
        (hooks("PreToolUse", "^Web.*"), True),
        ({"permissions": {"deny": ["WebFetch(domain:example.com)"]}}, True),
        (hooks("PostToolUse", "WebSearch"), False),
        (hooks("PostToolUse", ".*"), False),
        (hooks("PostToolUse", "*"), False),
        ({"permissions": {"allow": ["WebFetch"]}}, False),
    ],
)
def test_a_hook_or_rule_that_singles_out_a_web_tool_is_found(tmp_path, settings, expected):
    (folder := tmp_path / "repo/.claude").mkdir(parents=True)
    (folder / "settings.json").write_text(json.dumps(settings))
    assert hooks_or_denies(Layout(tmp_path), "WebFetch") is expected


@pytest.mark.parametrize(("own", "days"), [({}, None), ({"cleanupPeriodDays": 1}, 36_500)])
def test_claude_code_is_told_not_to_update_register_or_clean_up(tmp_path, own, days):
    """It would begin some ten seconds into a session, which is too long to wait for."""
    (folder := tmp_path / "repo/.claude").mkdir(parents=True)
    (folder / "settings.json").write_text(json.dumps(own))
    setup = Setup(tmp_path / "claude", tmp_path / "config", Layout(tmp_path), tmp_path / "gate", True, CaseSpec())
    settings = pinned_settings(setup, tmp_path / "relays", has_shell_lines=False)
    assert (settings["env"]["DISABLE_AUTOUPDATER"], settings["disableDeepLinkRegistration"]) == ("1", "disable")
    assert settings.get("cleanupPeriodDays") == days
