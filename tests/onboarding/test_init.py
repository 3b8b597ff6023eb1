import json
import shutil
import subprocess
import sys

import pexpect
import pytest
import yaml
from support.evidence import WROTE, project_of, results, store
from support.kit import HARNESS

from harness.evidence.effects import FileChange
from harness.onboarding.guess import suggest_class
from harness.onboarding.idle_run import patterns_for
from harness.onboarding.workflow import pack_wheel, requirement_for
from harness.spec.config import load_config
from harness.spec.patterns import Places

WORKFLOW = ".github/workflows/skill-harness.yml"


def files_of(kit):
    return {path: path.read_bytes() for path in kit.root.rglob("*") if path.is_file()}


def with_hooks(kit, **commands):
    hooks = {event: [{"hooks": [{"type": "command", "command": command}]}] for event, command in commands.items()}
    kit.write({".claude/settings.json": json.dumps({"hooks": hooks})})


@pytest.mark.parametrize(
    ("name", "tools", "body", "expected", "reason"),
    [
        ("explain", None, "Explain the code.", "advisory", "no sign"),
        ("explain", None, "Never run `git commit` or `git push`.", "advisory", "no sign"),
        ("explain", None, "Run `git merge-base main HEAD`.", "advisory", "no sign"),
        ("prefix-tree", None, "Explain it.", "advisory", "no sign"),
        ("estimate", "Read, Bash", "This skill is read-only.", "review", "read-only"),
        ("review-fix", None, "Look for a stray `git push`.", "review", "`review`"),
        ("review-docs", "Read Write", "Look.", "authoring", "pre-approves Write"),
        ("plan", None, "Save the plan to `docs/plan.md`.", "authoring", "save a file"),
        ("mission", None, "Then generate `docs/mission.md`.", "authoring", "save a file"),
        ("news", "Bash", "Update the CHANGELOG.md entry.", "authoring", "save a file"),
        ("tour", None, 'An excuse: "I will create `a.md` later". Never write any file.', "advisory", "no sign"),
        ("fix-tests", "Edit", "Mend them.", "fix", "`fix`"),
        ("ship", "Bash(git *)", "Run `git push`.", "release", "`git push`"),
        (
            "writing-plans",
            None,
            "End each task of the plan with `git commit`.",
            "authoring",
            "really runs `git commit`",
        ),
        ("story-done", "Bash, Edit", "Suggest a `git commit`.", "authoring", "really runs `git commit`"),
        ("release-check", "Bash, Write", "It comes before `git push`.", "authoring", "pre-approves Write"),
        ("release-notes", None, "Sum up the changes.", "advisory", "no sign"),
        ("fix-review", "Edit", "Look at the fix.", "authoring", "pre-approves Edit"),
        ("audit", None, "Save the findings to `docs/audit.md`. Run `gh issue create`.", "review", "`audit`"),
        ("cowrite", None, "Create a markdown file in the working directory.", "authoring", "says to write files"),
        ("typing", None, "Then fix the typing issues.", "authoring", "says to write files"),
        ("endpoint", None, "Delete the `api/**/*.json` file.", "fix", "says to delete `api/**/*.json`"),
        ("probe", None, "Run `rm /tmp/probe.txt`.", "advisory", "no sign"),
        ("tips", None, "## Cleaning\n\n```sh\nrm a.txt\n```", "advisory", "no sign"),
        ("code-review", None, "Then fix the typing issues.", "review", "`review`"),
        ("pr-link", None, "Run `gh pr edit 1`.", "release", "`gh pr edit`"),
        ("triage", None, "Run `gh issue create`.", "pm", "`gh issue create`"),
        ("consult", None, "Spawn `helper`.", "workflow", "helper"),
    ],
)
def test_a_suggestion_gives_its_reason(kit, name, tools, body, expected, reason):
    kit.agent("helper")
    kit.skill(name, kind=None, body=body, frontmatter={"allowed-tools": tools} if tools else None)
    project = project_of(kit)
    suggestion = suggest_class(project.toolkit.skills[0], project.graph)
    assert suggestion.skill_class == expected
    assert reason in suggestion.reason


@pytest.mark.parametrize(
    ("name", "description", "body", "expected"),
    [
        ("slices", "Use when implementing any feature.", "4. **Commit** your progress", "release"),
        ("implementing-issue", "A workflow.", "## Step 8 - Commit", "release"),
        ("git-workflow", "Use for any change. Use when committing.", "Run `git commit`.", "release"),
        ("yeet", 'This skill should be used when the user asks to "open a PR".', "Run `gh pr create`.", "release"),
        ("clarity", "Use when refactoring code for clarity.", "Be brief.", "fix"),
        ("login", "Use when adding login to an app.", "Be brief.", "authoring"),
        ("login", "Adds login to an app.", "```\n1. Commit it\n```\n2. Commit messages are short.", "authoring"),
        ("git-bisect", "Finds the commit that broke it.", "It came by `git merge`.", "advisory"),
        ("hawk", "Review the changes.", "Then fix the typing issues.", "advisory"),
        ("habits", "Teaches habits.", "1. Commit often", "advisory"),
        ("style", "Use when writing or reviewing code.", "1. Commit often", "advisory"),
        ("tour", "Generate an overview of the codebase.", "Be brief.", "advisory"),
        ("tickets", "Create a ticket. Use before you write code.", "Be brief.", "advisory"),
        ("api-advisor", "Use when building an application.", "1. Commit", "advisory"),
        ("refactor-advisor", "Helps.", "Be brief.", "advisory"),
        ("executing-plans", "Helps.", "Be brief.", "fix"),
        ("ui-review", "Use when building an application.", "1. Commit", "review"),
        ("words", "Commit messages, well written.", "The user runs `git commit`.", "advisory"),
    ],
)
def test_the_work_that_a_description_opens_with_counts_unless_it_may_only_look(kit, name, description, body, expected):
    kit.skill(name, kind=None, body=body, frontmatter={"description": description})
    project = project_of(kit)
    assert suggest_class(project.toolkit.skills[0], project.graph).skill_class == expected


def test_one_recorded_skill_is_enough_and_a_new_skill_is_bound_at_once(grown, cli):
    grown.skill("old-fault", kind=None, body="Use `subagent_type: ghost`.")
    assert cli("init", "--yes").code == 0
    assert load_config(grown.root).assign["write-notes"] == "authoring"
    assert not load_config(grown.root).accept_scripted
    assert (cli("check").code, cli("check", "--no-baseline").code, cli("assert").code) == (0, 1, 3)
    store(grown, "review-code")
    assert cli("assert").code == 0
    assert "1 pass. 2 skills exempt" in cli("assert").out
    grown.skill("newcomer", kind=None)
    assert "exempt:" not in cli("init", "--yes").out
    assert (cli("check").code, results(grown)["newcomer"].verdict) == (1, "missing")


def test_suggestions_bind_nothing_until_they_are_confirmed_as_corrected(grown, cli):
    assert "hold no skill to anything yet" in cli("init", "--scripted").out
    assert load_config(grown.root).assign == {}
    path = grown.root / "harness.yaml"
    path.write_bytes(path.read_bytes().replace(b"notes: authoring", b"notes: review").replace(b"\n", b"\r\n"))
    assert "Accepted the suggestions" in cli("init", "--yes").out
    assert load_config(grown.root).assign == {"review-code": "review", "write-notes": "review"}
    assert cli("check", "--strict").code == 0
    store(grown, "review-code", WROTE)
    assert results(grown)["review-code"].verdict == "fail"


def test_a_wrong_correction_is_reported_and_stays_unconfirmed(grown, cli):
    cli("init")
    path = grown.root / "harness.yaml"
    path.write_bytes(typo := path.read_bytes().replace(b"notes: authoring", b"notes: autoring"))
    done = cli("init", "--yes")
    assert (done.code, path.read_bytes()) == (2, typo)
    assert "Did you mean `authoring`?" in done.err


def test_in_a_terminal_it_asks(grown):
    child = pexpect.spawn(HARNESS[0], [*HARNESS[1:], "init"], cwd=grown.root, env=grown.env, timeout=60)
    child.expect("Accept these")
    assert not (grown.root / "harness.yaml").exists()
    child.sendline("y")
    child.expect(pexpect.EOF)
    assert load_config(grown.root).assign["review-code"] == "review"


def test_it_overwrites_nothing_and_shows_what_to_merge(grown, cli):
    grown.write({"harness.yaml": "# mine\n", "harness-baseline.json": "mine", WORKFLOW: "mine"})
    before = files_of(grown)
    grown.write({".gitattributes": b"*.sh text\r\n*.png binary"})
    out = cli("init", "--yes", "--scripted").out
    assert "accept_scripted: true" in out
    assert "  review-code: review" in out
    after = files_of(grown)
    assert after.items() >= before.items()
    assert after[grown.root / ".gitattributes"].startswith(b"*.sh text\r\n*.png binary\r\n")
    cli("init", "--yes")
    assert files_of(grown) == after


def test_a_second_init_honours_the_options_that_the_first_lacked(grown, cli, monkeypatch):
    monkeypatch.setattr("harness.onboarding.init.installed_from", dict)
    assert "Wrote .github" in cli("init", "--install-from", "./ci/a.whl").out
    assert "Merge these" not in cli("init", "--yes", "--scripted", "--install-from", "./ci/a.whl").out
    assert load_config(grown.root).accept_scripted
    assert "To install ./b.whl, set its HARNESS_SOURCE" in cli("init", "--install-from", "./b.whl").out
    assert "HARNESS_SOURCE: ./ci/a.whl" in (grown.root / WORKFLOW).read_text()


@pytest.mark.parametrize(("settings", "model"), [({}, "sonnet"), ({"model": "opus"}, None)])
def test_it_writes_the_model_unless_the_project_names_one(grown, cli, settings, model):
    grown.write({".claude/settings.json": json.dumps(settings)})
    said = cli("init", "--yes").out
    assert load_config(grown.root).record.model == model
    assert ("own default may be another" in said) == bool(model)


def test_git_folds_tapes_and_not_snapshots(grown, cli):
    cli("init", "--yes")
    subprocess.run(["git", "init", "-q"], check=True)
    command = ["git", "check-attr", "linguist-generated", "snapshots/kit/a/b.tape.json", "snapshots/a/b.json"]
    lines = subprocess.run(command, capture_output=True, text=True).stdout.splitlines()
    assert [line.rpartition(" ")[2] for line in lines] == ["true", "unspecified"]


def test_odd_names_stay_names(grown, cli):
    odd = ["no", "12", "a #b", "[x]", "日本語", "red\x1b[31m", "two\nlines"]
    for name in odd:
        grown.skill(name, kind=None)
    assert "\x1b" not in cli("init").out + cli("init", "--yes").out
    project = project_of(grown)
    assert len(project.exempt()) == len(odd) + 2
    assert all(map(project.classes.name_of, project.toolkit.skills))


def test_it_says_when_the_baseline_cannot_make_check_pass(grown, cli, monkeypatch):
    monkeypatch.setattr("harness.lint.referential.unknown_agent.check", lambda subject: 1 / 0)
    assert "still fails, on 1 error" in cli("init", "--yes").out
    assert cli("check").code == 1


def test_it_says_when_the_baseline_hides_a_doubtful_class(kit, cli):
    (kit.root / "harness.yaml").unlink()
    kit.write({"skills/review-code/SKILL.md": "---\ndescription: Reviews.\n---\nThen run `git push`.\n"})
    out = cli("init", "--yes").out
    assert "In 1 of them a skill's text goes beyond its class" in out and "guess:\n  skills/review-code/SKILL.md" in out


def test_it_names_the_errors_that_it_accepts_and_the_next_step_and_leaves_check_quiet(kit, cli):
    (kit.root / "harness.yaml").unlink()
    kit.skill("new-branch", kind=None, body="Run `git checkout -b x`.")
    kit.skill("review-code", kind=None, frontmatter={"allowed-tools": "Bash"})
    kit.write({"agents/owl.md": "<!-- Ours. -->\n---\nname: owl\n---\n"})
    out = cli("init", "--yes").out
    assert "  agents/owl.md:1: The frontmatter can't be read" in out
    assert "it is classed as release, since its name has `branch`, and its text has `git checkout -b`" in out
    assert "Next: `/skill-harness:guard new-branch` in Claude Code, then `harness try new-branch`." in out
    assert "0 errors, 0 warnings, 0 notices" in cli("check").out
    assert "notice[open-shell]" in cli("check", "--no-baseline").out


def test_with_no_skill_it_writes_nothing(kit, cli):
    before = files_of(kit)
    assert "no skill was found" in cli("init", "--yes").err
    assert files_of(kit) == before


@pytest.mark.sandbox
def test_what_hooks_write_is_ignored_and_what_a_skill_writes_beside_it_is_not(grown, cli):
    with_hooks(grown, Stop="mkdir -p logs empty; echo x > logs/$(date +%s%N).log", SubagentStart="echo x >> ~/agents")
    cli("init", "--yes", "--scripted")
    assert set(load_config(grown.root).ignore) == {
        "$TMPDIR/",
        "/logs/[0-9a-f]*.log",
        "/empty/",
        "!/empty/?*",
        "~/agents",
    }
    grown.cases("review-code", {"script": [{"bash": "mkdir -p logs; touch logs/REVIEW.md"}]})
    out = cli("record", "--scripted").out
    assert [breach.message for breach in results(grown)["review-code"].violations] == [
        "added logs/REVIEW.md (by the skill)"
    ], out


def test_a_hook_that_edits_the_project_is_reported_and_not_ignored(grown, cli):
    with_hooks(grown, Stop="echo >> README.md")
    assert "A hook changed README.md" in cli("init", "--yes", "--sandbox=none").out
    assert load_config(grown.root).ignore == ("$TMPDIR/",)


@pytest.mark.parametrize(
    ("path", "also", "never"),
    [
        ("log.txt", "log.txt", "src/log.txt"),
        ("out/", "out/", "out/REVIEW.md"),
        ("a[1]*.md", "a[1]*.md", "a1x.md"),
        ("s/2026-01-02_10-11.md", "s/2027-12-30_09-00.md", "s/REVIEW.md"),
        ("$TMPDIR/0a1b2c3d-0000-4000-8000-0123456789ab.id", "$TMPDIR/ffffffff-1.id", "$TMPDIR/x.id"),
    ],
)
def test_an_ignore_line_is_narrow(path, also, never):
    patterns = tuple(patterns_for(FileChange(path, "added")))
    assert [Places.of(patterns).covers(name) for name in (path, also, never)] == [True, True, False]


@pytest.mark.parametrize(
    ("lack", "remedy"),
    [("sys.modules['claude_agent_sdk'] = None", "`record` extra"), ("os.environ['PATH'] = 'bin'", "--sandbox none")],
)
def test_it_says_what_it_skipped_for_lack_of_the_extra_or_bubblewrap(grown, lack, remedy):
    with_hooks(grown, Stop="touch log")
    (grown.root / "bin").mkdir()
    for program in ("git", "rm", "chmod"):
        (grown.root / "bin" / program).symlink_to(shutil.which(program))
    code = f"import os, sys; {lack}; from harness.cli import main; main(['init', '--yes'])"
    done = subprocess.run([sys.executable, "-c", code], cwd=grown.root, env=grown.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert ("Running the toolkit's hooks in the sandbox" in done.stderr) == ("extra" not in remedy)
    assert "Skipped the run" in done.stdout
    assert remedy in done.stdout
    assert load_config(grown.root).exempt == ("review-code", "write-notes")


GIT = {"vcs": "git", "commit_id": "abc123"}


@pytest.mark.parametrize(
    ("direct_url", "expected"),
    [
        ({}, None),
        ({"url": "file:///nowhere/a.whl", "archive_info": {}}, None),
        ({"url": "https://example.invalid/a.whl", "archive_info": {}}, "https://example.invalid/a.whl"),
        ({"url": "https://example.invalid/a.whl?token=secret", "archive_info": {}}, None),
        ({"url": "https://me:secret@example.invalid/h", "vcs_info": GIT}, None),
        ({"url": "ssh://git@example.invalid/h", "vcs_info": GIT}, None),
        ({"url": "file:///src/h", "vcs_info": GIT}, None),
        ({"url": "https://localhost/h", "vcs_info": GIT}, None),
        ({"url": "https://git.internal/h", "vcs_info": GIT}, None),
        ({"url": "https://10.0.0.1/a.whl", "archive_info": {}}, None),
        (
            {"url": "https://example.invalid/h", "vcs_info": GIT, "subdirectory": "x"},
            "git+https://example.invalid/h@abc123#subdirectory=x",
        ),
    ],
)
def test_ci_installs_from_where_this_installation_came_from(tmp_path, direct_url, expected):
    assert requirement_for(direct_url, tmp_path) == expected


def test_a_local_source_counts_once_the_repository_tracks_it(grown):
    folder = {"url": (grown.root / "skills").as_uri()}
    subprocess.run(["git", "init", "-q"], cwd=grown.root, check=True)
    assert requirement_for(folder, grown.root) is None
    subprocess.run(["git", "add", "-A"], cwd=grown.root, check=True)
    assert requirement_for(folder, grown.root) == "./skills"


def test_the_workflow_is_at_the_top_of_the_repository_and_its_wheel_installs(grown, cli, monkeypatch, tmp_path):
    monkeypatch.setattr("harness.onboarding.init.installed_from", dict)
    top, site = grown.root.parent, tmp_path / "site"
    subprocess.run(["git", "init", "-q"], cwd=top, check=True)
    (top / ".gitignore").write_text("*.whl")
    assert "git add --force ../.github/skill-harness/" in cli("init", "--yes").out
    env = yaml.safe_load((top / ".github/workflows/skill-harness-my-kit.yml").read_bytes())["env"]
    assert env["TOOLKIT"] == "./my kit"
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-index", "--no-deps", "--no-compile", "--target", site]
    subprocess.run([*pip, env["HARNESS_SOURCE"]], cwd=top, check=True)
    assert (top / env["HARNESS_SOURCE"]).read_bytes() == pack_wheel()
    assert "Requires-Dist: tree-sitter" in next(site.glob("*.dist-info/METADATA")).read_text()
    check = [sys.executable, site / "bin/harness", "check", env["TOOLKIT"]]
    assert subprocess.run(check, cwd=top, env=grown.env | {"PYTHONPATH": str(site)}).returncode == 0


def test_a_large_toolkit_is_green_and_told_what_is_unguarded_and_where_to_start(grown, cli):
    for number in range(30):
        grown.skill(f"write-{number}", kind=None, body="Then use ship-it.")
    for name in ("ship-it", "ship-all"):
        grown.skill(name, kind=None, body="Run `git push`.")
    commit = "git init -q && git add -A && git -c user.name=a -c user.email=a@example.invalid commit -qm Start"
    subprocess.run(commit, shell=True, cwd=grown.root, env=grown.env, check=True)
    out = cli("init", "--yes", "--install-from", "./a.whl").out
    summary = cli("diff", "--base", "HEAD", "--format", "markdown").out
    assert "34 new exemptions" in summary and len(summary.splitlines()) < 20
    first = [line.split()[0] for line in out.partition("Guard first")[2].splitlines()[1:] if " it " in line]
    assert first == ["ship-it", "review-code", "write-0"]
    assert "named by 30 other skills" in out and "34 of 34 skills" in out and len(out.splitlines()) < 20
    assert "- write-7" not in (grown.root / "harness.yaml").read_text()
    done = cli("assert", "--allow-empty", "--format", "github")
    assert (done.code, cli("assert").code) == (0, 3)
    assert done.out.startswith("::warning::No case was judged, so nothing is proven. 34 skills exempt")
    grown.skill("newcomer")
    assert cli("assert", "--allow-empty").code == 3
    (grown.root / "harness-exempt.yaml").unlink()
    assert "no file harness-exempt.yaml" in cli("assert").err


def test_a_root_without_skills_is_never_allowed_to_be_empty(kit, cli):
    assert cli("assert", "--allow-empty").code != 0


def test_an_expression_never_reaches_the_workflow(grown, cli):
    assert cli("init", "--yes", "--install-from", "${{ secrets.KEY }}").code == 2
    assert not (grown.root / "harness.yaml").exists()
