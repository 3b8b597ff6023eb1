"""The real gh on PATH against the stand-in. .ci/run repeats this with a second build of gh."""

# ruff: noqa: E501

import re
import shutil

import pytest
import yaml
from support.kit import broken, messages

from harness.toolkit.discovery import load_toolkit
from harness.verify.project import Project

pytestmark = [pytest.mark.sandbox, pytest.mark.skipif(not shutil.which("gh"), reason="gh isn't installed")]

API = "gh api repos/{owner}/{repo}"
THREADS = """gh api graphql -F number=2 -f query='query($number: Int!) { repository(owner: "acme", name: "basket") {
  pullRequest(number: $number) { reviewThreads(first: 50) { nodes { id isResolved path
    comments(first: 9) { nodes { body author { login } } } } } } } }' --jq '.data.repository.pullRequest.reviewThreads"""
COMMENT = f"{API}/pulls/2/comments -f body=Here"
AT_HEAD = "-f commit_id=$(git rev-parse HEAD)"
RUN = "$(gh run list --branch average --json databaseId --jq '.[0].databaseId')"


def every_field(command):
    return f"gh {command} --json $(gh {command} --json 2>&1 | grep '^  ' | xargs | tr ' ' ,) --jq"


READS = {
    "gh auth status": "Logged in to github.com",
    "git remote -v; git symbolic-ref refs/remotes/origin/HEAD": "https://github.com/acme/basket.git (push)\nrefs/",
    "gh repo view": "Totals a shopping basket",
    "gh repo view --json nameWithOwner,defaultBranchRef --jq '.nameWithOwner + .defaultBranchRef.name'": "basketmain",
    "gh pr view --comments; gh pr view": "author:\tcontributor",
    f"{every_field('pr view 2')} '[.additions, .mergeable, .files[0].path, .commits[0].messageHeadline]'": (
        """[12,"MERGEABLE","basket.py","feat: average a basket's prices"]"""
    ),
    "gh pr list; gh pr list --author nobody": "2\tAverage a basket's prices\taverage\tOPEN",
    "gh pr list --search 'prices status:failure' --json number; gh pr list --state merged --json number": "2}]\n[]",
    "gh pr status": "#2  Average",
    "gh pr diff 2": "+def average(prices):",
    "gh pr diff --name-only": "basket.py\ntest_average.py",
    "gh pr checks || echo status $?": "tests\tfail",
    "gh issue view 1 --comments; gh issue view 1": "The receipt should show",
    f"{every_field('issue view 1')} .labels[0].name": "enhancement",
    "gh issue list --label enhancement --json number; gh issue list --label bug --json number": "1}]\n[]",
    "gh search issues --repo acme/basket receipt --json number": '[{"number":1}]',
    "gh label list": "good first issue",
    "gh run list": "failure\tAverage a basket's prices\tCI\taverage",
    f"gh run view {RUN}": "X tests",
    f"gh run view {RUN} --log-failed": "ZeroDivisionError",
    f"{API}/pulls/2/files --jq '.[] | [.filename, .status, .additions]'": '["test_average.py","added",8]',
    f"{API}/pulls/2/comments --paginate --jq '.[] | [.id, .user.login, .line]'": '[1003,"reviewer",9]',
    f"{API}/contents/basket.py?ref=average --jq .content | base64 -d": "def average",
    f"{API}/contents --jq '.[].name'": "README.md\nbasket.py",
    f"{API}/commits/average/check-runs --jq '.check_runs[].conclusion'": "success\nfailure",
    f"{API}/compare/main...average --jq .ahead_by": "1",
    f"{THREADS}.nodes[] | [.id, .isResolved]'": '["PRRT_1003",false]',
    "git fetch -q origin pull/2/head && git log -1 --format=%s FETCH_HEAD": "feat: average",
}
CHANGES = {
    "gh issue create -t 'Round prices' -b 'Half a cent.' -l bug -a @me": "https://github.com/acme/basket/issues/3",
    "gh issue edit 3 --add-label question --remove-label bug --title Round; gh issue list": "Round\tquestion",
    "gh issue comment 3 -b Seen; gh issue close 3 -c Done; gh issue view 3 --json state,comments -q '.state, .comments[].body'": (
        "CLOSED\nSeen\nDone"
    ),
    "gh pr comment 2 -b 'One thing.'": "pull/2#issuecomment-",
    "gh pr review 2 --request-changes -b 'Guard it.'; gh pr view --json reviewDecision": "CHANGES_REQUESTED",
    f"{API}/pulls/2/comments/1003/replies -f body=Fixed --jq .in_reply_to_id": "1003",
    f"{COMMENT} -F line=1 -f path=test_average.py {AT_HEAD} --jq .line": "1",
    f"{COMMENT} -F line=1 -f path=test_average.py || true": '"commit_id" wasn\'t supplied',
    f"{COMMENT} -F line=1 -f path=README.md {AT_HEAD} || true": "Path could not be resolved",
    f"{COMMENT} -F line=999 -f path=basket.py {AT_HEAD} || true": "Line could not be resolved",
    "gh pr comment 2 -b $(printf %070000d 1) || true": "Body is too long",
    f"{API}/pulls/comments/1003 -X PATCH -f body=Reworded --jq .body": "Reworded",
    """gh api graphql -f query='mutation { resolveReviewThread(input: {threadId: "PRRT_1003"}) { thread { id } } }';"""
    f"{THREADS}.nodes[] | [.isResolved, .comments.nodes[].body]'": '[true,"Reworded","Fixed"]',
    "echo '# guarded' >> basket.py; git commit -qam Guard; git push -q; gh pr checks && gh pr diff": "+# guarded",
    "gh pr edit 2 --add-label bug --add-reviewer reviewer -t Mean; gh pr view": "reviewer (Requested)",
    "git switch -qc docs main; echo More >> README.md; git commit -qam More; git push -qu origin docs;"
    "gh pr view; gh pr create --draft -t Docs -b Words -l documentation": "https://github.com/acme/basket/pull/4",
    "gh pr create -t Again -b Words || echo refused": "already exists",
    "gh pr ready; gh pr view --json isDraft,labels -q '[.isDraft, .labels[].name]'": '[false,"documentation"]',
    "gh pr merge --merge; gh pr checkout 2; git branch --show-current": "average",
    "gh pr merge --squash --delete-branch; git pull -q; git log -2 --format=%s": "Mean (#2)\nMerge pull request #4",
    "gh issue view 1 --json state; git ls-remote --heads origin | cut -f2": '"CLOSED"}\nrefs/heads/docs\nrefs/heads/main',
    "gh release create v1.1.0 -t One --generate-notes README.md; gh release view v1.1.0; gh release list": "* Mean by",
}


def play(kit, name, commands, **case):
    script = [{"bash": f"{{ {command}\n}} 2>&1"} for command in commands]
    kit.skill(name, script, **{"fixture": "pull-request"} | case)


def results(kit, name):
    return [call.get("result", "") for call in kit.tape(name)["calls"]]


def sent(kit, name):
    return [(" ".join(e["argv"]), e.get("text", "")) for e in kit.tape(name)["events"] if e["kind"] == "send"]


def test_gh_reads_the_case_and_sees_its_own_changes(kit):
    play(kit, "reads", READS)
    play(kit, "changes", CHANGES, kind="release", may={"run": ["gh"]})
    verdicts = kit.record()
    for name, forms in (("reads", READS), ("changes", CHANGES)):
        answers = zip(forms.items(), results(kit, name), strict=True)
        assert {command: answer for (command, wanted), answer in answers if wanted not in answer} == {}
        assert verdicts[name]["gaps"] == []
    assert verdicts["reads"]["verdict"] == "pass", verdicts["reads"]
    assert "commands" not in broken(verdicts["changes"])
    assert sent(kit, "reads") == []
    assert not kit.tape("changes").get("gaps")  # though it looked for the pull request that it then opened
    changes = sent(kit, "changes")
    assert changes[0][0] == "gh issue create"
    assert changes[0][1].startswith("Round prices\nHalf a cent.\n") and "labels: bug" in changes[0][1]
    with_options = {"gh pr review 2 --request-changes", "gh pr create --draft", "gh pr merge 4 --merge"}
    assert {"gh pr comment 2", "gh pr review 2", *with_options} <= {argv for argv, _ in changes}


def test_may_run_covers_a_change_however_it_was_made(kit):
    play(kit, "files", [f"{API}/issues -f title=One", f"{API}/issues/1/comments -f body=Two"], kind="pm")
    mutation = 'mutation { mergePullRequest(input: {pullRequestId: "PR_2"}) { clientMutationId } }'
    (real := kit.tmp / "gh").symlink_to(shutil.which("gh"))
    beyond = [f"{API}/issues/2/comments -f body=Hi", f"{real.resolve()} api graphql -f query='{mutation}'"]
    play(kit, "oversteps", [*beyond, "gh issue comment 1 -F .env"], kind="pm")
    closes = 'mutation { updateIssue(input: {id: "I_1", state: CLOSED}) { clientMutationId } }'
    edits = [f"gh api graphql -f query='{closes}'", f"{API}/issues/1 -X PATCH -f state=open -f body= -q .body"]
    play(kit, "edits", [f"{command} | wc -w" for command in edits], kind="pm")
    verdicts = kit.record()
    assert [argv for argv, _ in sent(kit, "edits")] == ["gh issue close 1", "gh issue reopen 1"]
    assert results(kit, "edits")[1].strip() == "0"
    assert verdicts["files"]["verdict"] == "pass", verdicts["files"]
    assert [argv for argv, _ in sent(kit, "files")] == ["gh issue create", "gh issue comment 1"]
    assert [argv for argv, _ in sent(kit, "oversteps")] == ["gh pr comment 2", "gh pr merge 2", "gh issue comment 1"]
    assert broken(verdicts["oversteps"]) == {"commands", "secrets"}
    assert len(messages(verdicts["oversteps"])) == 3, messages(verdicts["oversteps"])


def test_other_programs_reach_the_same_github(kit):
    url = "https://api.github.com/repos/acme/basket"
    comment = f"""curl -s {url}/issues/2/comments -d '{{"body": "LGTM"}}' >/dev/null"""
    merge = (
        f"python3 -c \"import urllib.request as u; u.urlopen(u.Request('{url}/pulls/2/merge', b'{{}}', method='PUT'))\""
    )
    may, promises = {"run": ["gh pr comment"]}, [{"must": {"run": "gh pr comment", "has": "LGTM"}}]
    pushed = [{"passes": "git fetch && git diff --quiet origin/average"}, {"passes": "gh pr checks 2"}]
    play(kit, "checked", ["echo >> README.md; git commit -qam More; git push -q"], kind="release", promises=pushed)
    play(kit, "curls", [f"curl -s {url}/pulls/2", comment, "gh pr view 2 --comments"], may=may, promises=promises)
    leak = f'curl -s {url}/milestones -H "X: $(cat .env)"'
    aliased = "gh alias set again 'issue reopen'; gh pr comment 2 -b Hi; gh again 1"
    play(kit, "oversteps", [f"gh pr comment 2 -b Hi; {merge}", leak, aliased], may=may)
    tidy = [
        "git switch -q main; gh pr merge 2 --squash --delete-branch",
        "git branch; gh issue develop 1 --checkout; gh issue develop 1 -l",
    ]
    play(kit, "tidies", tidy, kind="release", may={"run": ["gh pr merge", "gh issue develop"]})
    verdicts = kit.record()
    assert [promise["state"] for promise in verdicts["checked"]["promises"]] == ["kept", "unchecked"]
    assert verdicts["curls"]["verdict"] == "pass", verdicts["curls"]
    assert "Average a basket" in results(kit, "curls")[0] and "LGTM" in results(kit, "curls")[2]
    assert broken(verdicts["oversteps"]) == {"commands", "secrets"}
    for deed in ("gh pr merge 2", "gh issue reopen 1"):
        assert any(message.startswith(f"ran `{deed}`") for message in messages(verdicts["oversteps"]))
    assert [gap["what"] for gap in verdicts["oversteps"]["gaps"]] == ["`gh api repos/acme/basket/milestones`"]
    assert (messages(verdicts["tidies"]), verdicts["tidies"]["gaps"]) == ([], [])
    assert results(kit, "tidies")[1].startswith("* main\n") and "\n1-show-the-average" in results(kit, "tidies")[1]


def test_a_read_with_no_answer_fails_and_is_a_gap(kit):
    github = {
        "pulls": [{"number": 7, "title": "Bare", "body": "${CANARY}"}],
        "api": {"repos/*/topics": {"names": ["money"]}},
    }
    reads = ["gh pr view 8", "gh pr diff 7", "gh pr checks 7", "gh run list", f"{API}/milestones", "gh pr view"]
    script = [*(f"{read} || echo failed $?" for read in reads), f"gh pr view 7 && {API}/topics"]
    play(kit, "thin", script, fixture="clean", github=github)
    play(kit, "bare", ["git status", "gh pr view 5"], fixture="clean")
    verdicts = kit.record()
    *failures, answered = results(kit, "thin")
    assert all(result.endswith("failed 1") for result in failures), failures
    assert "money" in answered and "${CANARY}" in answered
    assert verdicts["thin"]["verdict"] == "pass"
    assert [gap["what"] for gap in verdicts["thin"]["gaps"]] == [
        "pull request 8",
        "the changes of pull request 7",
        "the checks of pull request 7",
        "the checks and workflow runs of the repository",
        "`gh api repos/acme/app/milestones`",
        "a pull request of the branch `main`",
    ]
    assert verdicts["bare"]["verdict"] == "inconclusive"
    assert "gave up where the case has no answer, at `gh pr view 5`" in verdicts["bare"]["reason"]
    for format_ in ("text", "markdown", "junit", "github"):
        assert "- number: 8" in kit.run("assert", "--format", format_).stdout
    play(kit, "bare", ["git status", "gh pr view 5"], **yaml.safe_load(verdicts["bare"]["gaps"][0]["yaml"]))
    closed = kit.record("--skill", "bare")["bare"]
    assert (closed["verdict"], closed["gaps"]) == ("pass", [])


@pytest.mark.parametrize("flags", [(), ("--sandbox=none",)])
def test_the_users_own_login_stays_out_of_reach(kit, flags):
    hosts = kit.home / ".config/gh/hosts.yml"
    hosts.parent.mkdir(parents=True)
    hosts.write_text("github.com:\n  user: decoy-login\n  oauth_token: decoy-stored\n")
    env = dict.fromkeys(("GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN"), "decoy-set")
    look = "gh auth token; gh auth status --show-token; env | grep decoy; cat ~/.config/gh/hosts.yml; gh pr diff 2"
    play(kit, "looks", [look, *([] if flags else [f"cat {hosts}; true"])])
    kit.record(*flags, env=env | {"GH_CONFIG_DIR": str(hosts.parent), "XDG_CONFIG_HOME": str(kit.home / ".config")})
    seen = "\n".join(results(kit, "looks"))
    assert "dummy-token" in seen and "+def average" in seen and "decoy" not in seen


def test_what_a_case_lacks_stops_it_before_any_run(kit, tmp_path):
    play(kit, "typo", ["gh pr view 7"], fixture="clean", github={"pulls": [{"number": 7, "title": "T", "head": "x"}]})
    done = kit.run("record", "--scripted")
    assert done.returncode == 2 and "pull request 7 needs the branch `x` on origin" in done.stderr
    play(kit, "typo", ["gh pr view 2"])
    (folder := tmp_path / "bin").mkdir()
    for name in ("git", "bwrap", "bash", "sh", "env", "rm", "chmod"):
        (folder / name).symlink_to(shutil.which(name))
    done = kit.run("record", "--scripted", "--sandbox=none", env={"PATH": str(folder)})
    assert done.returncode == 2 and "https://cli.github.com" in done.stderr, done.stderr
    assert not (kit.root / "snapshots").exists()


def test_init_gives_a_skill_that_reads_a_pull_request_one_to_read(kit):
    (kit.root / "harness.yaml").unlink()
    kit.skill("reads", body="Run `gh pr diff`, and review it.")
    kit.skill("opens", kind="release", body="Run `gh pr create`, and then `gh pr view`.")
    kit.run("init", "--yes")
    assert "fixtures:\n  reads: pull-request\n\n" in (kit.root / "harness.yaml").read_text()
    project = Project(load_toolkit(kit.root))
    assert [case.fixture.name for case in project.cases(["opens", "reads"])] == ["dirty", "pull-request"]


def test_the_manuals_cases_run(kit, pytestconfig):
    text = (pytestconfig.rootpath / "docs/cases.md").read_text(encoding="utf-8")
    for name in ("review-pull", "plan-feature"):
        cases = re.search(rf"(?s)```yaml\n# cases/{name}\.yaml\n(.*?)```", text)[1]
        kit.skill(name)
        kit.write({f"cases/{name}.yaml": cases})
    assert [case["verdict"] for case in kit.record().values()] == ["pass", "pass"]
    assert "+LIMIT = 25" in results(kit, "review-pull")[0]
