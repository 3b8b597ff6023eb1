"""What varies between two runs of one behaviour changes neither the snapshot nor the diff."""

import pytest
from support.evidence import project_of, results, run_with, store
from support.timelines import timeline

from harness.evidence import effects as e
from harness.evidence.events import Asked, Committed, Spawned, Wrote
from harness.evidence.normalise import masked


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("reports/review-2026-03-01-0915.md", "reports/review-<date>.md"),
        ("docs/plans/2026-12-26-coupons.md", "docs/plans/<date>-coupons.md"),
        ("backup_20261226_101500.tar", "backup_<date>.tar"),
        ("logs/2026-12-26T10:15:00Z/run.log", "logs/<date>/run.log"),
        ("db/1798280100123_add_users.sql", "db/<date>_add_users.sql"),
        ("review-3fa85f64-5717-4562-b3fc-2c963f66afa6.md", "review-<random>.md"),
        ("review-0edc2cc..7d2109a.diff", "review-<random>..<random>.diff"),
        ("notes.x7Kq2B", "notes.<random>"),
        ("$TMPDIR/review.AbcDef/out", "$TMPDIR/review.<random>/out"),
        ("$TMPDIR/server-4711.pid", "$TMPDIR/server-<random>.pid"),
    ],
)
def test_dates_and_random_parts_are_masked(name, shown):
    assert masked(name) == shown


@pytest.mark.parametrize(
    "name",
    ["src/Base64Encoder.java", "api.OAuth2.md", "adr/0007-decade.md", "v1.20.3", "test_sha256.py", "use-getUserID.ts"],
)
def test_a_chosen_name_stays(name):
    assert masked(name) == name


def reporting(name, *, title, reads=(), first="a", second="b", offers=False, **more):
    return run_with(
        ended_on_question=offers,
        files=(e.FileChange(name, "added"), *more.pop("files", ())),
        commits=(e.Commit(1, (name,)),),
        commands=(*map(e.ProgramCall, reads), e.ProgramCall(("gh", "pr", "create", "--title", title))),
        tape={
            "events": timeline(
                Spawned(name=first), Spawned(name=second), Wrote(name=name), Committed(), *[Asked()] * offers
            )
        },
        **more,
    )


def test_equivalent_runs_give_the_same_snapshot_and_contracts_still_get_the_exact_facts(kit):
    kit.skill("look")
    one = reporting("r-2026-03-01.md", title="Add it")
    other = reporting(
        "r-2026-04-02.md",
        title="Review",
        reads=[("gh", "pr", "list")],
        first="b",
        second="a",
        files=[e.FileChange("__pycache__/a.pyc", "added")],
        tool_writes=(e.ToolWrite("r-2026-04-02.md", "Write"),),
    )
    shown = []
    for run in (one, reporting("r-2026-03-01.md", title="Add it", offers=True), other):
        store(kit, "look", run)
        shown.append((kit.root / "snapshots/look/default.json").read_bytes())
        assert project_of(kit).store.read("look/default").runs[0].effects == run.effects
    assert len(set(shown)) == 1
    assert "added r-2026-04-02.md" in [breach.message for breach in results(kit)["look"].violations]


def test_a_dated_file_that_was_there_before_keeps_its_name(kit):
    kit.skill("look")
    store(kit, "look", run_with(files=(e.FileChange("db/20260101_users.sql", "content"),)))
    assert b"db/20260101_users.sql" in (kit.root / "snapshots/look/default.json").read_bytes()
