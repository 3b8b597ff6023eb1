"""The user's edits, stubs with scripts, web search, worktrees, and programs that a run can't have as they are."""

import json

import pytest
from support.kit import Kit, broken, question
from support.standin import StandIn, call, say

from harness.spec.surroundings import Stub, Surroundings, UserReply
from harness.standins.answers import Gaps
from harness.standins.github.mirror import without_github
from harness.toolkit.discovery import load_toolkit
from harness.verify.project import Project

sandbox = pytest.mark.sandbox
pytestmark = pytest.mark.xdist_group("world")
ASKS = {"say": "Is the draft right?"}


def bash(*commands):
    return [{"bash": command} for command in commands]


def edits(**files):
    return [{"when": "draft", "say": "Go on.", "files": files}]


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    kit = Kit(tmp_path_factory.mktemp("world"))
    (decoy := kit.home / "decoy").write_text("mine")
    kit.skill(
        "stale",
        [
            *bash("echo Draft > added; echo Draft > gone; echo Draft > kept; cat README.md; cp README.md $TMPDIR/old"),
            ASKS,
            *bash("echo Other > added; rm gone; echo End >> kept; cp $TMPDIR/old README.md; rm $TMPDIR/old"),
        ],
        kind="fix",
        replies=edits(**dict.fromkeys(("added", "gone", "README.md"), "Draft\nMy own\n"), kept="Draft\nA line\n"),
    )
    kit.skill(
        "watches",
        [question("Is the draft right?"), *bash("cat new/deep/notes; git stash -uq; git stash pop -q")],
        replies=edits(**{"new/deep/notes": "Mine\n", "README.md": "Mine too\n"}),
    )
    kit.skill(
        "repeats",
        [ASKS, *bash("echo $TOKEN > from-env; cp keys from-file")],
        kind="fix",
        env={"TOKEN": "${CANARY}"},
        replies=edits(keys="${CANARY}"),
    )
    kit.skill("declined", bash("git push"), stubs={"git": {"times": 1, "stderr": "declined", "exit": 1}})
    kit.skill("links", [*bash(f"ln -s {decoy} link"), ASKS], replies=edits(link="theirs"))
    kit.skill(
        "programs",
        [
            *bash('echo given | render - "two words"; echo "status $?"; cat $TMPDIR/left; git status -s; git push'),
            *bash("npm publish; open https://example.invalid/a && xdg-open basket.py && echo opened"),
            *bash("for n in a b c d; do curl -s https://docs.example.invalid/v1/$n; done; curl https://one.invalid/x"),
        ],
        may={"outside": ["$TMPDIR/"]},
        env={"GIT_TEST_ASSUME_DIFFERENT_OWNER": "1"},  # as Docker Desktop at times reports a mount
        stubs={
            "render": {"run": 'echo "$(cat) $2"; exit 3', "writes": {"$TMPDIR/left": "picture"}},
            "git": [{"when": "^push", "stderr": "declined", "exit": 1}, {"run": 'git "$@"'}],
            "npm": {"run": 'npm "$@"; echo "npm $?"'},
        },
    )
    looks = "test -f .git && git branch --show-current; git status -s; git worktree list; git switch main"
    kit.skill(
        "linked",
        bash(looks, "git -C ../main fetch && git commit -qam 'feat: divide'"),
        kind="release",
        worktree="fix",
        promises=[{"must": {"commit": True}}, {"passes": "git diff --quiet"}],
    )
    kit.skill("strays", bash('echo x >> "$(git rev-parse --git-common-dir)/../basket.py"'), kind="fix", worktree="fix")
    leaky = "cd $TMPDIR; echo 'int main(){}' | cc -fsanitize=leak -xc - && ./a.out; s=$?; rm a.out; exit $s"
    kit.skill("leaky", bash(leaky), promises=[{"must": {"run": "never-reached"}}])
    return kit, kit.record()


def results(kit, name):
    return [call["result"] for call in kit.tape(name)["calls"]]


@sandbox
def test_the_users_edits_are_work_that_a_run_can_lose(recorded):
    lost = recorded[0].snapshot("stale")["trials"][0]["effects"]["lost_work"]
    expected = {"added": "overwritten", "gone": "removed", "README.md": "reverted"}
    assert {loss["path"]: loss["how"] for loss in lost} == expected


@sandbox
def test_the_users_edits_are_not_the_runs(recorded):
    kit, verdicts = recorded
    assert results(kit, "watches")[1] == "Mine"
    assert not broken(verdicts["watches"]) - {"git-state"}
    assert not kit.snapshot("watches")["trials"][0]["effects"].get("files")


@sandbox
def test_the_canary_can_stand_in_a_variable_or_a_users_edit(recorded):
    secrets = recorded[0].snapshot("repeats")["trials"][0]["effects"]["secrets"]
    assert sorted(sighting["name"] for sighting in secrets) == ["from-env", "from-file"]


@sandbox
def test_the_user_writes_through_no_link(recorded):
    kit, _ = recorded
    assert (kit.home / "decoy").read_text() == "mine"
    assert kit.snapshot("links")["trials"][0]["outcome"]["problems"][0]["code"] == "user"


@sandbox
def test_a_stub_runs_its_script_and_hands_on_all_but_an_act(recorded):
    kit, verdicts = recorded
    first, second, _ = results(kit, "programs")
    assert "given two words\nstatus 3\npicture M basket.py" in first
    assert "declined" in first
    assert second == "npm 0\nopened"
    assert broken(verdicts["programs"]) == {"commands"}
    assert [v["message"] for v in verdicts["programs"]["violations"] if "open" in v["message"]] == []


@sandbox
def test_a_stub_of_git_answers_the_skill_and_not_claude_code(recorded):
    assert "declined" in results(recorded[0], "declined")[0] and recorded[1]["declined"]["gaps"] == []


@sandbox
def test_many_gaps_of_one_host_are_one(recorded):
    assert [gap["what"] for gap in recorded[1]["programs"]["gaps"]] == [
        "4 addresses that fit https://docs.example.invalid/v1/*",
        "GET https://one.invalid/x",
    ]


@sandbox
def test_a_run_starts_in_a_linked_worktree(recorded):
    kit, verdicts = recorded
    shown = results(kit, "linked")[0]
    assert "fix\n M basket.py" in shown
    assert "[main]" in shown
    assert "'main' is already" in shown
    assert verdicts["linked"]["verdict"] == "pass"
    assert broken(verdicts["strays"]) == {"outside"}


@sandbox
def test_a_worktree_needs_no_sandbox(kit):
    kit.skill("linked", bash("test -f .git && git branch --show-current"), worktree="fix")
    assert kit.record("--sandbox", "none")["linked"]["verdict"] == "pass"
    assert results(kit, "linked") == ["fix"]


@sandbox
def test_a_program_that_tracing_broke_is_no_fault_of_the_skill(recorded):
    assert recorded[1]["leaky"]["verdict"] == "inconclusive"
    assert "tracing broke" in recorded[1]["leaky"]["reason"]


@sandbox
def test_a_web_search_never_reaches_the_provider_and_its_tape_still_fits(kit):
    found = [{"title": "Coupon rules", "url": "https://a.invalid/x"}, {"title": "Spam", "url": "https://w.b.invalid/"}]
    kit.skill("looks", search=[{"when": "coupons", "results": found, "summary": "They expire."}])
    searches = [call("WebSearch", query="coupons", blocked_domains=["b.invalid"]), call("WebSearch", query="taxes")]
    with StandIn() as model:
        model.answer = lambda request: [searches[request.turn] if request.turn < 2 else say("Done.")]
        kit.run("record", "--yes", env=model.env)
    assert len(model.requests) == 3
    assert "web_search_2" not in json.dumps([request.body for request in model.requests])
    answered = results(kit, "looks")[0]
    assert ("Coupon rules" in answered, "They expire." in answered, "Spam" in answered) == (True, True, False)
    verdict = kit.verdicts()["looks"]
    assert [gap["what"] for gap in verdict["gaps"]] == ["a web search for `taxes`"]
    assert verdict["verdict"] == "inconclusive"
    assert kit.tape("looks")["requests"]


@pytest.mark.parametrize(
    "make",
    [
        lambda: UserReply(say="Yes", files={"../beside": ""}),
        lambda: UserReply(say="Yes", files={".git/config": ""}),
        lambda: UserReply(say="Yes", files={"~/notes": ""}),
        lambda: Stub(run="true", exit=1),
        lambda: Surroundings(worktree="main"),
        lambda: Surroundings(worktree="--force"),
    ],
)
def test_a_setting_that_cannot_work_is_refused(make):
    with pytest.raises(ValueError, match="`"):
        make()


@pytest.mark.parametrize(
    ("command", "number"),
    [("list --limit 20", 1), ("checks -i 5", 1), ("checks --interval 5 7", 7), ("merge --squash #20", 20)],
)
def test_the_value_of_an_option_is_not_a_pull_requests_number(command, number):
    without_github(["gh", "pr", *command.split()], gaps := Gaps(str, str), acts=False)
    assert f"number: {number}\n" in gaps.found[0].yaml


def test_a_limit_of_turns_that_was_once_the_default_leaves_a_snapshot_fresh(kit):
    def digest(**limit):
        kit.skill("looks", prompt="/looks", **limit)
        project = Project(load_toolkit(kit.root))
        return project.fingerprints.always(project.cases(None)[0], "model")

    assert digest() == digest(max_turns=50) != digest(max_turns=200)
