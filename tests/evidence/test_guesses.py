import pytest

from harness.evidence.guesses import ToolUse, events_of


def guessed(command, *kinds, result="", outcome="done", changes=True):
    use = ToolUse("1.1", "the skill", "Bash", {"command": command}, result, outcome, branch="main")
    events = events_of(use, lambda path: path.replace("/tmp/", "$TMPDIR/"), changes=changes)
    return [event for event in events if event.kind in kinds]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("git commit -am one -m two && git push", [("commit", "main", "one\n\ntwo"), ("push", "main", "")]),
        (
            "git switch -c topic && git commit -F - <<E\nfix: a\nE\ngit push -u origin HEAD +a:refs/heads/b",
            [("branch", "topic", ""), ("commit", "topic", "fix: a"), ("push", "topic", ""), ("push", "b", "")],
        ),
        ('git -C /elsewhere commit -m "$TEXT"', [("commit", "", "")]),
        ("git cherry-pick abc; git revert -n abc; git revert abc", [("commit", "main", "")] * 2),
        ("git tag -a -m note v1; git tag -l; git branch -a", [("tag", "v1", "")]),
        ("cd $(mktemp -d) && git init && git commit -m a && git push", []),
        ("git commit --dry-run; git push -n; git commit -h; echo git push", []),
        ("mkdir -p a; echo b > a/b; git rm c; echo > $OUT; gofmt -w .", [("write", "a/b", "b"), ("remove", "c", "")]),
    ],
)
def test_changes(command, expected):
    events = guessed(command, "commit", "push", "branch", "tag", "write", "remove")
    assert [(event.kind, event.name, event.text) for event in events] == expected
    assert all(event.guessed for event in events)


@pytest.mark.parametrize(
    ("command", "argv"),
    [
        ("bash -e < deploy.sh", "bash -e deploy.sh"),
        ("python3.12 - now < job.py", "python3.12 job.py now"),
        ("sh run.sh < data", "sh run.sh"),
        ("python3 -m json.tool < data", "python3 -m json.tool"),
        ("node --version < data", "node --version"),
        ("wc < deploy.sh", "wc"),
    ],
)
def test_a_file_on_an_interpreters_input_is_its_script(command, argv):
    assert [" ".join(event.argv) for event in guessed(command, "run")] == [argv]


def test_what_a_call_doesnt_show_is_cut_and_what_it_does_is_kept():
    assert [event.cut for event in guessed("git cherry-pick abc", "commit")] == [True]
    _, spawned = events_of(ToolUse("1.1", "the skill", "Agent", {"prompt": "Push it."}), str)
    assert (spawned.name, spawned.text) == ("general-purpose", "Push it.")


def test_what_git_printed_settles_a_call_that_failed():
    output = "[topic 1a2b3c4] fix: a\nerror: failed to push some refs"
    commit, push = guessed('git commit -m "$M" && git push', "commit", "push", result=output, outcome="failed")
    assert (commit.name, commit.text, commit.happened, commit.cut) == ("topic", "fix: a", True, True)
    assert (push.name, push.happened) == ("topic", False)
    assert not guessed("git commit -m a; ls", "commit", result="nothing to commit")[0].happened


def test_a_programs_status_is_given_only_where_it_is_the_calls():
    def statuses(command, outcome):
        return [event.failed for event in guessed(command, "run", outcome=outcome)]

    assert statuses("cd a && pytest", "failed") == [None, True]
    assert statuses("make && pytest", "failed") == [None, None]
    assert statuses("pytest | tail", "done") == [None, False]


def test_changes_that_were_watched_are_guessed_only_for_a_try():
    assert not guessed("git push", "push", changes=False)
    assert guessed("git push", "push", outcome="blocked", changes=False)[0].blocked
