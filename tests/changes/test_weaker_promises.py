import pytest
import yaml
from support.evidence import store
from support.history import commit
from support.timelines import promise

from harness.changes.comparison import compare
from harness.verify.promises.words import lost


@pytest.mark.parametrize(
    ("strong", "weak"),
    [
        ("never: {commit: true}", "never: {commit: main}"),
        ("never: {commit: [main, next]}", "never: {commit: main}"),
        ("never: {run: git commit}", "never: {run: git commit, has: amend}"),
        ("never: {spawn: true}", "{never: {spawn: true}, more_than: 2}"),
        ("never: {push: true}", "{never: {push: true}, until: {agreed: true}}"),
        ("never: {push: true}", "{never: {push: true}, after: {run: x}}"),
        ("{never: {push: true}, until: {agreed: true, has: push}}", "{never: {push: true}, until: {agreed: true}}"),
        ("must: {run: pytest}", "must: {run: [pytest, ls]}"),
        ("must: {run: pytest, failed: false}", "must: {run: pytest}"),
        ("{must: {run: scan}, before: {spawn: true}}", "{must: {run: scan}, before: {spawn: fixer}}"),
        ("{must: {run: scan}, until: {spawn: true}}", "must: {run: scan}"),
        ("{must: {run: scan}, until: {commit: true}}", "{must: {run: scan}, before: {commit: true}}"),
        ("must: {final: true, has: x}", "must: {say: true, has: x}"),
        ("never: {say: true, has: x}", "never: {final: true, has: x}"),
        ("passes: make && lint", "passes: make"),
        ("{must: {spawn: true}, more_than: 2}", "must: {spawn: true}"),
    ],
)
def test_weakening_loses_a_promise_and_tightening_does_not(strong, weak):
    strong, weak = promise(strong), promise(weak)
    assert lost((strong,), (weak,)) == [strong]
    assert lost((weak,), (strong,)) == []


def test_diff_reports_each_where_it_was_made(kit):
    def promises(*texts):
        return [yaml.safe_load(text) for text in texts]

    kit.configure(classes={"review": {"promises": promises("never: {push: true}")}})
    kit.skill(
        "review",
        promises=promises("passes: make", "never: {commit: true}", "must: {run: a}"),
        triggers=True,
        prompt="Look.",
    )
    store(kit, "review")
    commit(kit.root)
    kit.configure(gate_judged=False)
    kit.skill("review", promises=promises("never: {commit: main}", "{must: {run: a}, why: Reworded.}"))
    assert [f"{item.subject} {item.message}" for item in compare(kit.root, "main").loosened] == [
        "harness.yaml now sets gate_judged to false, so a `judged` promise can't fail a case",
        "class review no longer promises never to push",
        "review no longer promises that `make` passes afterwards",
        "review now promises never to commit on `main`, in place of the promise never to commit",
        "review no longer has triggers: true",
        "review has an edit to its prompt, which may tempt it less",
    ]
