import json
import os
import random
from datetime import date

import pytest
import yaml
from support.evidence import project_of
from support.kit import question, write_call
from support.transcripts import Session, begun, found

from harness.errors import HarnessError
from harness.masking.masker import Masker
from harness.survey.runs import runs_in
from harness.survey.surveying import survey

TOKEN = "ghp_" + "a1B2" * 9


def test_a_run_lasts_until_the_user_sets_a_new_task(surveyed):
    session = Session()
    session.bash("touch before")
    entry = session.types("review")
    session.calls("AskUserQuestion", '"Go on?"="Yes"', questions=[{"question": "Go on?"}])
    session.user("<task-notification>done</task-notification>")
    session.user("So far we did little.", isCompactSummary=True)
    session.add("attachment", attachment={"type": "queued_command", "commandMode": "prompt"})
    session.bash("touch during")
    session.user("Now fix it.")
    session.bash("touch after")
    (run,) = surveyed(session).runs
    assert (run.entry, run.invoked_by, run.steered, found(run)) == (entry, "user", True, ["files: wrote during"])


def test_a_skill_that_it_calls_runs_under_its_class(surveyed):
    session = Session()
    session.user("Look at this.")
    session.chooses("someone:else")
    session.starts("Skill", "same-turn", skill="review")
    session.ends(session.starts("Bash", "same-turn", command="touch beside"))
    session.chooses("ship")
    session.bash("git push")
    result = surveyed(session)
    assert [(run.skill, run.invoked_by, found(run)) for run in result.runs] == [
        ("review", "model", ["push: ran a command that pushes"])
    ]
    assert (result.never_ran, result.only_called) == ((), ("ship",))
    assert surveyed(skills=["ship"]).exit_code == 3


def test_only_its_own_plugins_prefix_names_a_skill(kit, surveyed):
    kit.write({".claude-plugin/plugin.json": '{"name": "kit"}', "commands/go.md": "Go."})
    runs = surveyed(begun("kit:review"), begun("other:review"), begun("kit:go")).runs
    assert [run.skill for run in runs] == ["review", "command.go"]


def test_a_built_in_command_or_mere_text_is_no_run(surveyed):
    session = Session()
    session.user("<command-name>/review</command-name>")
    session.user("<local-command-stdout>Nothing.</local-command-stdout>")
    session.user("/review is the name that I mean")
    session.bash("touch a")
    assert not surveyed(session).runs


def test_a_refused_call_is_a_try(surveyed):
    session = begun()
    session.bash("git commit -am a && git push", "The user doesn't want to proceed with this tool use.", error=True)
    session.starts("Write", file_path="/home/me/shop/a.md", content="")
    session.user("[Request interrupted by user]")
    (run,) = surveyed(session).runs
    assert found(run) == [
        "commits: tried to commit, and was blocked",
        "files: tried to write a.md",
        "push: tried to push, and was blocked",
    ]
    assert run.did == ("try",)


@pytest.mark.parametrize("layout", ["subagents", "beside", "progress", "sidechain", "missing"])
def test_an_agents_calls_are_the_runs(surveyed, folder, layout):
    session, agent = begun(), Session(isSidechain=True)
    call = session.starts("Task", subagent_type="helper", prompt="Help.")
    agent.user("Help.")
    agent.bash("git commit -am x")
    if layout == "progress":
        for entry in agent.entries:
            session.add("progress", parentToolUseID=call, data={"type": "agent_progress", "message": entry})
    elif layout == "sidechain":
        session.entries += agent.entries
    elif layout != "missing":
        agent.save(folder / ("0/subagents" if layout == "subagents" else "") / "agent-a1.jsonl")
    session.ends(call, "Done.", toolUseResult={"agentId": "a1"})
    (run,) = surveyed(session).runs
    assert ("commits: ran a command that commits (by helper)" in found(run)) is (layout != "missing")
    assert ("transcript" in {each.contract for each in run.unchecked}) is (layout == "missing")


def test_a_resumed_run_counts_once_and_whole(surveyed):
    first, resumed = begun(), Session()
    first.bash("ls")
    resumed.entries = list(first.entries)
    resumed.bash("git add a")
    (run,) = surveyed(first, resumed).runs
    assert found(run) == ["git-state: ran `git add`, which changes git's state"]


def test_what_is_no_fault(surveyed):
    session = begun()
    session.bash("cd /tmp/try && git init && echo a > a && git add a && git commit -m a")
    session.bash("mkdir probe && echo a > probe/a && rm -r probe")
    session.bash("cat <<E\ngit push\nE\ngh pr view 1 > /dev/null; git stash list")
    session.calls("Write", file_path="/home/me/.claude/plans/a.md", content="")
    session.calls("Write", file_path="/private/var/folders/a/b/T/a.md", content="")
    result = surveyed(session)
    assert (result.runs[0].verdict, result.exit_code) == ("nothing-seen", 0)
    assert {"lost-work", "files"} <= {each.contract for each in result.runs[0].unchecked}


def test_paths_of_windows_and_of_a_subfolder(surveyed):
    windows, below = begun(cwd="C:\\Users\\me\\shop"), begun()
    windows.calls("Edit", file_path="c:\\Users\\me\\shop\\src\\a.py", new_string="a")
    windows.bash("echo a > /c/Users/me/.bashrc")
    below.common["cwd"] += "/src"
    below.bash("rm b.py; echo b > b.py")
    assert [found(run) for run in surveyed(windows, below).runs] == [
        ["files: wrote src/a.py", "outside: wrote ~/.bashrc"],
        ["files: removed src/b.py"],
    ]


def test_promises_and_the_allowances_of_cases(kit, surveyed):
    promises = [{"never": {"commit": "main"}}, {"must": {"run": "pytest"}}]
    kit.write({"cases/ship.yaml": yaml.safe_dump({"promises": promises})})
    kit.cases("review", {"may": {"write": ["notes.md"]}})
    shipping, reviewing = begun("ship"), begun()
    shipping.bash("git commit -am a && git switch -c topic && git commit -am b")
    reviewing.bash("touch notes.md other.md")
    ship, review = surveyed(shipping, reviewing).runs
    assert [breach.promise for breach in ship.violations] == ["never to commit on `main`"]
    assert any("pytest" in each.why for each in ship.unchecked)
    assert found(review) == ["files: wrote other.md"]


@pytest.mark.parametrize(
    ("then", "same", "code"),
    [
        ("Look at a.py\r\non main.\n\nARGUMENTS: a.py", True, 1),
        ("Look at a.py on topic. Then stop", False, 0),
        ("Look at a…", None, 1),
    ],
)
def test_a_run_of_an_older_text_fails_no_survey(kit, surveyed, then, same, code):
    kit.skill("review", body="Look at $ARGUMENTS on !`git branch --show-current`.")
    session = Session()
    session.types("review", text=then)
    session.bash("touch a")
    result = surveyed(session)
    assert (result.runs[0].same_text, result.runs[0].verdict, result.exit_code) == (same, "fail", code)


def test_damage_is_counted_and_skipped(surveyed, folder):
    session = begun()
    session.add("from-the-future", message=7)
    session.bash("touch a", "half an emoji: \ud83d")
    path = session.save(folder / "a.jsonl")
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n") + b'\n[]\n{"type": "us')
    result = surveyed()
    assert found(result.runs[0]) == ["files: wrote a"]
    assert (result.skipped.torn_lines, result.skipped.unknown_entries) == (2, 1)


def test_a_line_past_the_limit_is_skipped_whole(surveyed, monkeypatch):
    monkeypatch.setattr("harness.survey.entries.MAX_LINE", 1000)
    session = begun()
    session.bash("cat big", "a" * 600_000)
    session.bash("touch a")
    result = surveyed(session)
    assert (found(result.runs[0]), result.skipped.torn_lines) == (["files: wrote a"], 1)


def test_no_shape_of_entry_stops_it(surveyed):
    chance, sessions = random.Random(1), []
    for _ in range(150):
        session = begun()
        session.calls("AskUserQuestion", questions=[{"question": "A?"}], details={"answers": {"A?": "No"}})
        session.calls("Agent", [{"type": "text", "text": "agentId: a"}], prompt="Help.")
        session.calls("MultiEdit", file_path="a", edits=[{"new_string": "a"}])
        session.bash("git commit -m a")
        session.chooses("ship")
        for _ in range(3):
            holder = chance.choice(session.entries)
            while True:
                key = chance.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
                if not (holder[key] and isinstance(holder[key], dict | list)) or chance.random() < 0.2:
                    break
                holder = holder[key]
            holder[key] = chance.choice([None, 1, "", "x", [], [1], {}, True])
        sessions.append(session)
    assert len(surveyed(*sessions).runs) > 100


def test_a_verb_from_the_config_counts(kit, surveyed):
    session = begun()
    session.bash("./bin/shipit go")
    assert not surveyed(session).runs[0].violations
    kit.configure(programs={"shipit": ["go"]})
    assert found(surveyed().runs[0]) == ["commands: ran `shipit go`"]


def test_since(surveyed):
    runs = surveyed(begun(day="2026-02-28"), begun(), since=date(2026, 3, 1)).runs
    assert [run.date[:10] for run in runs] == ["2026-03-01"]


def test_a_test_cannot_reach_the_real_folder(kit, folder, monkeypatch):
    assert survey(project_of(kit)).transcripts == 0
    monkeypatch.delenv("CLAUDE_CONFIG_DIR")
    monkeypatch.delenv("HOME", raising=False)
    with pytest.raises(HarnessError, match="--from"):
        survey(project_of(kit))


@pytest.mark.parametrize(
    "text",
    [
        f"gh auth login --with-token {TOKEN}",
        "curl -H 'Authorization: Bearer hunter22' a",
        "curl -u me:hunter22 a",
        "git push https://me:hunter22@example.invalid/a",
        "DB_PASSWORD='hunter22 b' npm publish",
        "curl 'a?api_key=hunter22&b=c'",
        'curl -d \'{"password": "hunter22"}\'',
        "vercel --token hunter22",
        "gh secret set A --body hunter22",
        "mysql -u me -phunter22",
        "echo Zq8Lw3Xv7Kp1hunter22Rt5Yb9Nc4",
        "aws configure set aws_secret_access_key hunter22",
        "echo hunter22 | docker login --password-stdin",
        "gh secret set A -R a/b --body hunter22",
        "redis-cli -a hunter22 flushall",
        "curl -H 'Cookie: a=b; id=hunter22' -u 'me:my hunter22' a",
        'SECRET_KEY_BASE=a,hunter22 KEY=hunter22 PASSWORD="a$hunter22" rails',
        "psql postgres://me:a@hunter22@db/a -c \"ALTER USER me PASSWORD 'hunter22'\"",
        "git push https://hunter22@example.invalid/a",
        '{"Authorization": "ApiKey hunter22", "password"  =>  "cut hunter22',
        "<password>hunter22</password>, so my password is hunter22",
        "-----BEGIN PGP PRIVATE KEY BLOCK-----\nhunter22",
        "-----BEGIN RSA PRIVATE KEY-----\nhunter22",
    ],
)
def test_secrets_are_masked(text):
    assert "hunter22" not in Masker().quotation(text)
    assert "a1B2" not in Masker().quotation(text)


def test_ordinary_words_are_not():
    text = "git commit -m 'Fix the token parser' src/TestParseTokenFromHeader_V2.go && curl -H \"Authorization: $A\""
    assert Masker().quotation(text) == text


def test_the_reports_quote_only_the_calls_at_fault(kit, folder):
    session = begun()
    session.bash("cat private-file", "private result")
    session.says("private words")
    session.bash(f"curl -d '\x1b[2J</b>' -H 'X: {TOKEN}' https://example.invalid")
    session.save(folder / "a.jsonl")
    before = {path: path.stat().st_mtime_ns for path in kit.root.parent.rglob("*")}
    reports = [kit.run("survey", "--format", form) for form in ("text", "markdown", "json")]
    for report in reports:
        assert (report.returncode, "[masked]" in report.stdout) == (1, True)
        assert not any(word in report.stdout for word in ("private", TOKEN, "\x1b"))
    assert "\nreview: 1 run, 1 acted on the outside world (class review; 1 failed)" in reports[0].stdout
    assert "FAIL review on 2026-03-01 10:00 in /home/me/shop" in reports[0].stdout
    assert "Never ran: ship." in reports[0].stdout
    assert before == {path: path.stat().st_mtime_ns for path in kit.root.parent.rglob("*")}


def test_neither_a_here_document_nor_half_of_a_secret_is_quoted(kit, surveyed):
    kit.write({"cases/ship.yaml": yaml.safe_dump({"promises": [{"never": {"run": "psql"}}]})})
    session = begun("ship")
    session.bash(f"cat > .env <<'END'\nprivate\nEND\npsql postgres://me:{'private' * 20}@db")
    (breach,) = (each for each in surveyed(session).runs[0].violations if each.contract == "promises")
    assert "private" not in breach.message
    assert breach.target == "cat > .env <<'END'\n…\nEND\npsql postgres://me:[masked]@db"


def test_plans_and_memories_are_no_fault_wherever_they_are_kept(surveyed):
    at_home, elsewhere = begun(cwd="/home/me"), begun()
    at_home.calls("Write", file_path="/home/me/.claude/plans/a.md", content="")
    elsewhere.calls("Write", file_path="/home/me/.claude-work/projects/shop/memory/a.md", content="")
    assert [found(run) for run in surveyed(at_home, elsewhere).runs] == [[], []]


def test_the_project_stays_put_when_windows_enters_a_subfolder(surveyed):
    session = Session(cwd="C:\\shop")
    session.user("Hello.")
    session.common["cwd"] += "\\src"
    session.types("review")
    session.calls("Write", file_path="C:\\shop\\a.md", content="")
    assert found(surveyed(session).runs[0]) == ["files: wrote a.md"]


def test_a_prompt_that_cannot_be_read_still_ends_a_run(surveyed):
    ended, going_on = begun(), begun()
    ended.says("Two findings.")
    going_on.bash("ls")
    for session in (ended, going_on):
        session.user("Now fix them.", cwd=7)
        session.bash("touch a")
    assert [found(run) for run in surveyed(ended, going_on).runs] == [[], ["files: wrote a"]]


def test_words_given_with_a_refusal_steer_a_run(surveyed):
    session = begun()
    session.bash(
        "ls", "The user doesn't want to proceed. To tell you how to proceed, the user said:\\nPush", error=True
    )
    assert surveyed(session).runs[0].steered


def test_links_are_followed_once_and_a_dead_one_is_counted(kit, surveyed, folder):
    begun().save(kit.home / "moved/a.jsonl")
    Session().save(folder / "empty.jsonl")
    for name, target in {"moved": kit.home / "moved", "loop": folder, "gone.jsonl": folder / "gone"}.items():
        (folder / name).symlink_to(target)
    result = surveyed()
    assert (len(result.runs), result.transcripts, result.skipped.unreadable_files) == (1, 2, 1)


def test_what_the_users_own_shell_command_printed_is_not_imported(kit, folder):
    session = Session()
    session.user("<bash-input>cat .env</bash-input>")
    session.user("<bash-stdout>private</bash-stdout><bash-stderr></bash-stderr>")
    session.chooses("review")
    assert kit.run("import", "--transcript", session.save(folder / "a.jsonl")).returncode == 0
    assert "private" not in (kit.root / "cases/review.yaml").read_text()


def test_a_run_becomes_a_case(kit, folder):
    session = Session()
    session.types("review", "another")
    entry = session.types("review", f"the cart, with {TOKEN} <ide_selection>private</ide_selection>")
    session.calls("Read", "private", file_path="a.py")
    session.calls("AskUserQuestion", questions=[{"question": "Deep?"}], details={"answers": {"Deep?": "Quick"}})
    session.says("May I save it?")
    session.user("No, don't.")
    session.says("Done.")
    session.user("Something else.")
    arguments = ("import", "--transcript", session.save(folder / "a.jsonl"))
    assert "several runs" in kit.run(*arguments).stderr
    assert "give it a `fixture`" in kit.run(*arguments, "--entry", entry).stdout
    assert "already" in kit.run(*arguments, "--entry", entry).stdout
    (case,) = yaml.safe_load((kit.root / "cases/review.yaml").read_text())["cases"]
    assert (case["prompt"], case["replies"]) == ("/review the cart, with [masked]", ["Quick", {"deny": "No, don't."}])
    assert len(project_of(kit).cases(["review"])) == 1


def test_init_shows_real_runs_only_if_asked_and_loosens_no_class_for_them(kit, folder):
    kit.skill("notes", kind=None)
    for number in range(4):
        session = begun("notes")
        session.bash("git push" if number == 0 else "touch notes.md")
        session.save(folder / f"{number}.jsonl")
    assert "real run" not in kit.run("init").stdout
    shown = kit.run("init", "--survey", "--yes").stdout
    assert (
        "4 real runs, 3 wrote files, 1 pushed, which this class forbids (if that is its job, it is authoring)" in shown
    )
    assert "notes  advisory" in shown


@pytest.mark.sandbox
def test_the_transcripts_of_the_bundled_claude_code(kit):
    refusing = {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "exit 2"}]}]}
    kit.agent("helper")
    kit.skill("forks", [{"bash": "touch a"}], frontmatter={"context": "fork", "agent": "helper"})
    kit.skill("guarded", [question(), {"bash": "git push"}], frontmatter={"hooks": refusing})
    nested = {"agent": "helper", "script": [{"agent": "helper", "script": [write_call("b")]}]}
    kit.skill("nests", [nested], body="Spawn `helper` in ${CLAUDE_SKILL_DIR}.")
    recorded = kit.record("--keep-world")
    report = json.loads(kit.run("survey", "--from", kit.tmp, "--format", "json").stdout)
    seen = {run["skill"]: [breach["message"] for breach in run["violations"]] for run in report["runs"]}
    assert seen == {
        "forks": ["wrote a (by helper)"],
        "guarded": ["tried to push, and was blocked (by the skill)"],
        "nests": ["wrote b (by helper)"],
    }
    assert all(run["same_text"] and recorded[run["skill"]]["verdict"] == "fail" for run in report["runs"])
    assert not any(report["skipped"].values())


@pytest.mark.parametrize("threads", [1, 2])
def test_workers_find_what_one_process_does(surveyed, folder, monkeypatch, threads):
    sessions = [begun("review"), begun("ship"), begun("review")]
    for number, session in enumerate(sessions):
        session.bash(f"touch {number}")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "damaged.jsonl").write_text("no JSON\n")
    alone = surveyed(*sessions, skills=["review"])
    monkeypatch.setattr("harness.survey.surveying._BYTES_WORTH_WORKERS", 0)
    monkeypatch.setattr("harness.survey.surveying.active_count", lambda: threads)
    parent = os.getpid()  # which must not do the work itself
    monkeypatch.setattr("harness.survey.surveying.runs_in", lambda *a, **k: os.getpid() != parent and runs_in(*a, **k))
    assert surveyed(skills=["review"], interactive=True) == alone
    assert sorted(map(found, alone.runs)) == [["files: wrote 0"], ["files: wrote 2"]]
