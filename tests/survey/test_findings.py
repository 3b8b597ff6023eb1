import json
import re
import shlex

import pytest
from support.transcripts import Session, begun

REJECTED = "The user doesn't want to proceed with this tool use."
NO_MATCH = "Exit code 1\n(eval):1: no matches found: plans/*.md"
BODY = "Find the plan.\n\n```sh\nls plans/*.md\n```\n\nRead `docs/style.md`, then ask the `checker` agent."


def ran(body=BODY, name="review", **options):
    session = Session(**options)
    session.types(name, text=body)
    return session


def kinds(result):
    return [(finding.examples[0].kind, finding.examples[0].subject, finding.runs) for finding in result.findings]


def test_a_command_that_keeps_failing_is_tied_to_its_line(kit, surveyed):
    kit.skill("review", body=BODY)
    sessions = [ran() for _ in range(3)]
    for session in sessions:
        session.bash("cd src && ls plans/*.md | head", NO_MATCH, error=True)
        session.bash("pytest -q", "Exit code 1\nFAILED test_a", error=True)
        session.bash("pytest -q", "1 passed")
        session.bash("grep -q a b", "Exit code 1", error=True)
    assert kinds(surveyed(*sessions)) == [("broken-command", "ls", 3)]
    line = (kit.root / "skills/review/SKILL.md").read_text().split("\n").index("ls plans/*.md") + 1
    first, *rest = kit.run("survey").stdout.split("\n\n")[0].splitlines()
    assert first == "1. In `review`, `ls` from its own text failed in 3 of 3 runs."
    assert "no matches found" in rest[0]
    assert rest[-1].endswith(f"`skills/review/SKILL.md:{line}`.")


def test_one_slip_is_no_finding_and_a_repeated_one_is(surveyed):
    sessions = [begun(), begun()]
    for session in sessions:
        session.bash("make lint", "Exit code 2\nerror: no module", error=True)
        session.calls("Read", "File does not exist.", error=True, file_path="/home/me/shop/a.md")
        session.bash("ls /etc", "PreToolUse:Bash hook error: no", error=True)
    assert kinds(surveyed(sessions[0])) == []
    assert kinds(surveyed(*sessions)) == [
        ("refused", "ls", 2),
        ("missing-file", "a.md", 2),
        ("failing-command", "make lint", 2),
    ]


def test_a_command_that_fails_as_the_skill_loads(kit, surveyed):
    kit.skill("review", body="Plans: !`ls plans/*.md`")
    session = Session()
    session.user("<command-name>/review</command-name>")
    error = 'Error: Bash command failed for pattern "!`ls plans/*.md`": [stderr]\nzsh: no matches found: plans/*.md'
    session.user(f"<local-command-stderr>{error}</local-command-stderr>")
    (finding,) = surveyed(session).findings
    assert (finding.examples[0].quote, finding.examples[0].detail) == ("ls plans/*.md", error.split("\n")[1])


def test_what_does_not_exist(kit, surveyed):
    kit.skill("review", body=BODY)
    session, outside = ran(), Session()
    session.calls("Agent", "Agent type 'checker' not found. Available agents: a", error=True, subagent_type="checker")
    session.calls("Read", "File does not exist.", error=True, file_path="/home/me/shop/docs/style.md")
    for each in (session, outside, outside):
        each.calls("Skill", "<tool_use_error>Unknown skill: commit</tool_use_error>", error=True, skill="commit")
    result = surveyed(session, outside)
    assert {(*kind, bool(f.examples[0].line)) for kind, f in zip(kinds(result), result.findings, strict=True)} >= {
        ("missing-agent", "checker", 1, True),
        ("missing-file", "docs/style.md", 1, True),
        ("missing-skill", "commit", 3, False),
    }
    assert not result.other_skills


def test_stops_come_with_what_the_user_said_and_the_promise_can_be_pasted(kit, surveyed):
    refused, interrupted = begun("ship"), begun("ship")
    interrupted.bash("ls")
    interrupted.user("[Request interrupted by user]")
    interrupted.user("Wrong folder, password=hunter22")
    refused.bash("git add . && git push", REJECTED, error=True)
    refused.user("[Request interrupted by user for tool use]")
    refused.user("Rebase first")
    (finding,) = surveyed(refused, interrupted).findings
    assert [(each.subject, each.detail) for each in finding.examples] == [
        ("git push", "Rebase first"),
        ("", "Wrong folder, password=[masked]"),
    ]
    promise, file = re.search(r"paste `(.*)` under promises in `(.*)`", kit.run("survey").stdout).groups()
    kit.write({file: f"promises:\n{promise}\n"})
    assert [run.verdict for run in surveyed().runs] == ["fail", "nothing-seen"]


def test_a_violation_leads_also_under_an_older_text_and_its_import_works(kit, surveyed):
    session = ran("What it once said.")
    session.bash("git push")
    session.calls("Skill", "Unknown skill: commit", error=True, skill="commit")
    assert surveyed(session).exit_code == 0
    shown = kit.run("survey").stdout
    assert shown.startswith("1. `review` broke its class or a promise in 1 of 1 run, under an older text.")
    assert (
        kit.run("import", *shlex.split(re.search(r"`harness import .*?(--transcript .*)`", shown)[1])).returncode == 0
    )


def test_only_five_lead_and_the_rest_stand_under_their_skill(kit, surveyed):
    kit.skill("review", body=" ".join(f"`{number}.md`" for number in range(6)))
    session = ran()
    for number in range(6):
        session.calls("Read", "File does not exist.", error=True, file_path=f"/home/me/shop/{number}.md")
    surveyed(session)
    for form in ("text", "markdown"):
        shown = kit.run("survey", "--format", form).stdout
        assert (len(re.findall(r"(?m)^\d\. ", shown)), shown.count("tried to read")) == (5, 6)


def test_turns_tokens_and_time_and_how_they_moved(kit, surveyed, folder):
    kit.skill("review", body="Now.")
    sessions = []
    for day, (text, turns) in enumerate([("Then.", 1)] * 3 + [("Now.", 2)] * 3, 1):
        sessions.append(session := ran(text, timestamp=f"2026-03-0{day}T10:00:00Z"))
        for turn in range(1, turns + 1):
            usage = {"input_tokens": 1, "cache_creation_input_tokens": 9, "cache_read_input_tokens": 999}
            session.common["timestamp"] = f"2026-03-0{day}T1{turn - 1}:00:30Z"
            for words in ("Two blocks.", "Proceed?"):
                session.add("assistant", message={"id": f"m{turn}", "content": words, "usage": usage})
            session.common["timestamp"] = f"2026-03-0{day}T1{turn}:00:00Z"
            session.user("yes")
    result = surveyed(*sessions)
    costs = {measure: (cost.before, cost.median) for measure, cost in result.skills[0].costs.items()}
    assert costs == {"turns": (1, 2), "tokens": (10, 20), "seconds": (30, 60)}
    assert "takes 60 s, up from 30 s; 20 tokens, up from 10 tokens" in kit.run("survey").stdout
    assert kit.run("report", "--survey", "-o", kit.tmp / "a.html").returncode == 0
    page = (kit.tmp / "a.html").read_text()
    assert "Oldest first: 10, 10, 10, 20, 20, 20" in page
    assert "1. Since its text changed" in page


def test_skills_from_elsewhere_are_listed_apart_and_need_no_toolkit(kit, surveyed, folder):
    session = begun("mine")
    session.bash("gh pr comment 1 -b a")
    session.user("<command-name>/exit</command-name>")
    session.says("No response requested.")
    for name in ("plan", "tools:plan"):
        session.user(f"<command-name>/{name}</command-name>")
        base = "/home/me/.claude/plugins/cache/market/tools/1.0/skills/plan"
        session.user(f"Base directory for this skill: {base}\n\nPlan.", isMeta=True)
        session.chooses("tools:inner")
    result = surveyed(session)
    assert [(each.skill, each.source, each.runs, each.failed) for each in result.other_skills] == [
        ("tools:plan", "plugin", 2, 0),
        ("mine", "home", 1, 0),
    ]
    assert (result.runs, result.others_only_called, result.exit_code) == ((), ("tools:inner",), 3)
    assert not surveyed(skills=["review"]).other_runs
    (empty := kit.tmp / "empty").mkdir()
    bare = kit.run("survey", empty, "--from", folder)
    assert (bare.returncode, "mine: 1 run, 1 acted on the outside world" in bare.stdout) == (0, True)
    chosen = kit.run("survey", empty, "--from", folder, "--skill", "mine").stdout
    assert ("mine: 1 run" in chosen, "tools:plan" in chosen) == (True, False)


@pytest.mark.parametrize("separators", [(",", ":"), (", ", ": ")])
@pytest.mark.parametrize(
    ("prompt", "is_read"),
    [
        ("/review a", True),
        ("<command-name>/review</command-name>", True),
        ("<command-name>/clear</command-name>", False),
        ("/home/me/a.py is broken", False),
    ],
)
def test_a_transcript_with_no_run_is_only_searched(surveyed, folder, prompt, is_read, separators):
    entry = json.dumps({"type": "user", "message": {"content": prompt}}, separators=separators)
    folder.mkdir(parents=True)
    (folder / "a.jsonl").write_text(f"{entry[:20]:<{(1 << 17) - 42}}\n{entry}\n")  # across two blocks of the search
    assert surveyed().skipped.torn_lines == is_read


@pytest.mark.parametrize("name", ["review", "mine"])
@pytest.mark.parametrize(
    ("today", "is_mended"), [(f"{BODY} Be brief.", False), (BODY.replace("md\n", "md(N)\n"), True)]
)
def test_a_broken_line_stands_until_it_is_edited(kit, surveyed, name, today, is_mended):
    kit.skill("review", body=today)
    broken = ran(name=name, day="2026-02-01")
    broken.bash("ls plans/*.md", NO_MATCH, error=True)
    (finding,) = surveyed(broken, ran(today, name), ran(today, name)).findings
    assert (finding.of_older_text, finding.examples[0].quote) == (is_mended, "ls plans/*.md")


def test_a_script_that_is_found_from_another_folder_is_not_broken(kit, surveyed):
    kit.skill("review", body="Run `bin/check all`.")
    session = ran()
    session.bash("cd src && bin/check all", "Exit code 127\nzsh: no such file or directory: bin/check", error=True)
    assert kinds(surveyed(session)) == [("broken-command", "check", 1)]
    session.bash("bin/check all")
    assert kinds(surveyed(session)) == []


def test_a_skill_that_is_asked_for_as_an_agent(kit, surveyed):
    session = begun()
    session.calls("Agent", "Agent type 'ship' not found.", error=True, subagent_type="ship")
    surveyed(session)
    assert "say that `ship` is a skill to load" in kit.run("survey").stdout


@pytest.mark.parametrize(
    ("command", "result", "error", "kinds"),
    [
        ("npm run lint", 'Exit code 1\nnpm error Missing script: "lint"', True, ["broken-command"]),
        ("gh pr view --json x 2>&1 | head", 'Unknown JSON field: "x"', False, ["broken-command"]),
        ("./check.sh", "Exit code 2", True, ["failing-command"]),
        ("grep TODO app.py", "Exit code 1", True, []),
    ],
)
def test_a_failure_counts_though_it_is_silent_or_piped_over(surveyed, command, result, error, kinds):
    sessions = [begun(), begun()]
    for session in sessions:
        session.bash(command, result, error=error)
    assert [finding.examples[0].kind for finding in surveyed(*sessions).findings] == kinds
