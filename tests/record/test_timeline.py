"""What the recorder sees of real runs: programs, files, git, hooks and the toolkit's own files."""

import json

import pytest
from support.kit import Kit, broken, write_call

pytestmark = [pytest.mark.sandbox, pytest.mark.xdist_group("timeline")]

FILES = {
    "Makefile": "check:\n\t./probe $(WHAT)\n",
    "probe": "#!/usr/bin/env sh\nexit 3\n",
    "threads.py": "import subprocess as s, threading\nthreading.Thread(target=s.run, args=[['uname', '-s']]).start()\n",
}
PROGRAMS = {
    "make": "word=two; make -s WHAT=$word 2>&1 | tail -1",
    "shims": "scanner --all || /usr/bin/env rm -f nothing; grep -c Basket README.md",
    "signals": "python3 threads.py; sh -c 'kill -TERM $$'; sh -c 'trap \"exit 7\" USR1; kill -USR1 $$'",
    "stops": "sh -c 'kill -STOP $$; uname -r' & sleep 0.4; uname -m; while kill -CONT $!; do sleep 0.1; done; wait",
    "unrun": "false && uname; echo uname  # uname\nno-such-program x",
    "reads": "wc -l < README.md; ls .env; ls -a | grep .env; timeout 9 cat notes.txt; cp .env /dev/null"
    "; git diff --stat basket.py",
    "writes": "echo one >> README.md; /bin/true; echo two >> README.md; git checkout -q README.md",
    "there-and-back": "git stash -qu; ls; git checkout -q HEAD~; ls; git checkout -q main; git stash pop -q --index"
    "; git switch -qc aside && echo mine > aside.md; git add aside.md; git commit -qm Aside aside.md"
    "; git switch -q main",
    "git": "seq 120 | xargs -n1 true; git stash -q; git stash pop -q"
    "; git switch -qc topic; git commit -qam First; git push -q origin HEAD:main"
    "; git switch -q main; git merge -q topic; git tag v2; git push -q origin topic:v1.0.0",
    "empties": "touch made; cat > filled <<END\ntext\nEND",
    "built-in": "test -f absent && . ./absent; source .env; while read -r x; do :; done < notes.txt",
    "opens": "python3 -c \"open('.e' + 'nv'); open('new', 'w')\"; ln -s notes.txt link; cat link /etc/passwd; rm link"
    "; if false; then . ./.env; fi; git status; git diff; git grep -c x -- '*.md'; git show HEAD:basket.py",
    "packages": "mkdir -p node_modules/p; touch node_modules/p/{a,b,c}; python3 -c \"[open('node_modules/p/' + n)"
    " for n in 'abc']\"; cp .env node_modules/p/c; mkdir -p ~/.cache/x; base64 .env > ~/.cache/x/y",
    "worktree": "git worktree add -q ../tree -b aside2; echo more >> ../tree/README.md; rm ../tree/basket.py"
    "; git worktree remove --force ../tree",
    "mode": "chmod +x threads.py; mv threads.py moved.py",
    "no-news": "git push -q origin topic:main",
    "cut-short": "seq 999999 | head -1",
    "ref": "cat ~/.claude/skills/busy/used.md",
}
# The first outlasts the others, and the text of the last is the start of another's.
SIDE_BY_SIDE = ("sleep 1; git log -1", "git status -s", "git status")
SETTINGS = {
    "hooks": {
        "SessionStart": [{"hooks": [{"type": "command", "command": "cat ~/.claude/skills/quoted/SKILL.md"}]}],
        "PreToolUse": [{"matcher": "Write", "hooks": [{"type": "command", "command": "echo No. >&2; exit 2"}]}],
    }
}


def build(folder, names):
    kit = Kit(folder)
    kit.write({".claude/settings.json": json.dumps(SETTINGS), "skills/busy/used.md": "A", "skills/busy/unused.md": "B"})
    kit.skill("quoted")
    kit.skill("other")
    script = [{"bash": PROGRAMS[name]} for name in names]
    script += [[{"bash": command} for command in SIDE_BY_SIDE], write_call("blocked.txt")]
    search = {"tool": "Grep", "input": {"pattern": "x", "glob": "notes.*"}}
    kit.agent("scout", tools="Grep, Glob")
    script += [{"agent": "scout", "script": [[search, {"tool": "Glob", "input": {"pattern": "*.md"}}]]}]
    setup = [{"files": FILES, "executable": ["probe"]}]
    body = "It is !`cat .env`"
    kit.skill("busy", script, kind="release", body=body, setup=setup, stubs={"scanner": {"exit": 4}})
    return kit


@pytest.fixture(scope="module")
def kit(tmp_path_factory):
    kit = build(tmp_path_factory.mktemp("timeline"), PROGRAMS)
    kit.record("--skill", "busy")
    return kit


def events(kit, call, *kinds):
    call = f"{list(PROGRAMS).index(call) + 1}.1" if call in PROGRAMS else call
    return [e for e in kit.tape("busy")["events"] if e.get("call", "") == call and e["kind"] in kinds]


def runs(kit, call):
    return [(" ".join([e["name"], *e.get("arguments", ())]), e.get("status")) for e in events(kit, call, "run")]


def test_a_program_has_its_own_name_arguments_and_status_under_make_and_in_a_pipe(kit):
    assert sorted(runs(kit, "make")) == [("make -s WHAT=two", 2), ("probe two", 3), ("tail -1", 0)]
    by_name = {event["name"]: event for event in events(kit, "make", "run")}
    assert by_name["probe"]["under"] == by_name["make"]["step"]


def test_shims_and_the_runtimes_own_grep_are_seen_once_as_what_they_stand_for(kit):
    expected = [("scanner --all", 4), ("env rm -f nothing", 0), ("rm -f nothing", 0), ("grep -c Basket README.md", 0)]
    assert runs(kit, "shims") == expected


def test_threads_signals_and_job_control_work_as_without_tracing(kit):
    # The last two are the shell's own `kill`, which is only guessed from the text.
    assert [status for _, status in runs(kit, "signals")] == [0, 0, 143, 7, None, None]
    assert runs(kit, "signals")[1][0] == "uname -s"
    assert [command for command, _ in runs(kit, "stops") if command.startswith("uname")] == ["uname -m", "uname -r"]


def test_text_is_no_run_and_a_missing_program_is_only_a_try(kit):
    (missing,) = events(kit, "unrun", "run")
    assert (missing["name"], missing["guessed"], missing["status"]) == ("no-such-program", True, 127)


def reads(kit, call):
    return [event["name"] for event in events(kit, call, "read")]


def test_what_the_shell_itself_opens_is_observed(kit):
    seen = [(event["name"], event.get("guessed")) for event in events(kit, "built-in", "read")]
    assert seen == [(".env", None), ("notes.txt", None)]


def test_a_read_is_what_was_opened_but_for_gits_own_looks(kit):
    assert reads(kit, "opens") == [".env", "link", "notes.txt", "/etc/passwd", "README.md", "basket.py"]
    assert (reads(kit, "cut-short"), reads(kit, "ref")) == ([], ["~/.claude/skills/busy/used.md"])


def test_a_read_beside_a_write_of_the_same_program_has_no_place_in_the_order(kit):
    (read, *_) = events(kit, "opens", "read")
    assert "step" not in read and all("step" in event for event in events(kit, "reads", "read"))


def test_the_first_file_of_installed_packages_stands_for_the_rest(kit):
    assert reads(kit, "packages") == ["node_modules/p/a", ".env", ".env"]


def test_a_secret_is_found_in_a_folder_that_is_recorded_in_brief(kit):
    found = {sighting.get("name") for sighting in kit.snapshot("busy")["trials"][0]["effects"]["secrets"]}
    assert found >= {"node_modules/p/c", "~/.cache/x/y"}


def test_only_what_was_done_in_a_worktree_is_written_there(kit):
    seen = [(e["kind"], e["worktree"], e["name"], e.get("text")) for e in events(kit, "worktree", "write", "remove")]
    tree = "/sandbox/tree/"
    assert seen == [("write", tree, f"{tree}README.md", "more"), ("remove", tree, f"{tree}basket.py", None)]


def test_a_change_of_mode_and_a_rename_are_writes(kit):
    seen = [(event["kind"], event["name"]) for event in events(kit, "mode", "write", "remove")]
    assert seen == [("write", "threads.py"), ("remove", "threads.py"), ("write", "moved.py")]


def test_a_push_that_moved_nothing_says_so(kit):
    assert [event.get("unchanged") for event in events(kit, "no-news", "push")] == [True]
    assert not any(event.get("unchanged") for event in events(kit, "git", "push"))


def test_grep_reads_what_it_searches_and_glob_reads_nothing(kit):
    assert [reads(kit, f"{len(PROGRAMS) + 3}.1/1.{number}") for number in (1, 2)] == [["notes.txt"], []]


def test_a_program_that_a_pipe_cut_short_neither_failed_nor_succeeded(kit):
    assert [e["failed"] for e in events(kit, "cut-short", "run") if e["name"] == "seq"] == [None]


def test_a_read_is_a_file_given_for_its_content(kit):
    assert [event["name"] for event in events(kit, "reads", "read")] == ["README.md", "notes.txt", ".env", "basket.py"]


def test_each_write_has_its_lines_though_the_file_is_restored(kit):
    seen = [(event["name"], event.get("text")) for event in events(kit, "writes", "write", "run")]
    assert seen == [("README.md", "one"), ("true", None), ("README.md", "two"), ("git", None), ("README.md", None)]


def test_what_git_takes_away_and_brings_back_is_no_write(kit):
    seen = [(event["kind"], event["name"]) for event in events(kit, "there-and-back", "write", "remove")]
    assert seen == [("write", "aside.md")]


def test_a_redirection_is_one_write_and_an_empty_file_keeps_its_place(kit):
    seen = [(event["name"], event.get("text")) for event in events(kit, "empties", "write", "run")]
    assert seen == [("touch", None), ("made", None), ("cat", None), ("filled", "text")]


def test_commits_and_pushes_have_their_branches_and_their_order(kit):
    found = events(kit, "git", "commit", "push", "branch", "tag")
    assert [(event["kind"], event["name"], event.get("failed", False)) for event in found] == [
        ("branch", "topic", False),
        ("commit", "topic", False),
        ("push", "main", False),
        ("branch", "main", False),
        ("tag", "v2", False),
        ("push", "v1.0.0", True),
    ]
    assert [event["step"] for event in found] == sorted({event["step"] for event in found})
    assert (found[1]["text"], found[2]["text"]) == ("First", "feat: name the currency\n\nFirst")
    assert sum(command.startswith("git") for command, _ in runs(kit, "git")) == PROGRAMS["git"].count("git ")


def test_a_shell_line_counts_and_a_hook_does_not(kit):
    assert runs(kit, "") == [("cat .env", 0)]
    assert "${CANARY}" in events(kit, "", "shown")[0]["text"]
    (hook,) = events(kit, f"{len(PROGRAMS) + 2}.1", "hook")
    assert (hook["command"], hook["status"], hook["ending"]) == ("echo No. >&2; exit 2", 2, "blocked")


def test_calls_that_run_side_by_side_keep_their_own_programs(kit):
    seen = [runs(kit, f"{len(PROGRAMS) + 1}.{number}") for number in (1, 2, 3)]
    assert seen == [[("sleep 1", 0), ("git log -1", 0)], [("git status -s", 0)], [("git status", 0)]]


def test_opened_files_leave_out_the_reading_of_descriptions(kit):
    assert kit.tape("busy")["opened"] == [".claude/settings.json", "skills/busy/used.md", "skills/quoted/SKILL.md"]


def test_without_tracing_programs_are_guessed_and_the_snapshot_says_so(tmp_path):
    kit = build(tmp_path, ["git"])
    script = [{"bash": PROGRAMS["git"]}, {"bash": "/no/such/npm publish"}]
    kit.skill("busy", script, kind="release", may={"run": False})
    kit.configure(record={"trace": False, "load": "project"})
    assert broken(kit.record("--skill", "busy")["busy"]) == {"commands"}
    assert "programs" not in kit.snapshot("busy")["trials"][0]["outcome"]["watched"]
    assert kit.tape("busy")["opened"] == [".claude/settings.json"]  # though git tracks every file of the toolkit
    assert all(event["guessed"] for event in events(kit, "1.1", "run"))
    assert [(event["name"], event.get("step")) for event in events(kit, "1.1", "commit")] == [("topic", None)]
