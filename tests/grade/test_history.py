import json
import shutil

import pytest
from support.evidence import project_of
from support.judge import STEPS

from harness.formats.html.scores import stored_scores
from harness.grade.scoring.history import HISTORY_FILE, read_history


@pytest.fixture
def history(kit):
    kit.skill("tidy", body=STEPS)
    kit.skill("sort", body=STEPS, frontmatter={"description": "Sorts lines. Do not use when order matters."})
    return kit.root / HISTORY_FILE


def test_each_run_appends_one_entry(kit, harness, history):
    harness("score")
    first = history.read_bytes()
    kit.skill("tidy", body=f"{STEPS} See @sort.")
    assert harness("score", "--mode", "mechanical").code == 0
    assert history.read_bytes().startswith(first)
    old, new = read_history(kit.root)
    assert (old.mode, old.mechanical_mean, new.mode, new.mechanical_mean) == ("full", 5, "mechanical", 4.83)
    assert new.items["tidy"].axes == {"S1": "?", "S2": 4, "S3": "·", "S4": 5, "S5": 5, "S6": "·"}
    assert (new.items["tidy"].total, new.mean_total) == (None, None)


@pytest.mark.parametrize("flags", [["--dry-run"], ["--skill", "tidy"], ["--ci"]])
def test_these_write_nothing(harness, history, flags):
    harness("score", *flags)
    assert not history.parent.exists()


def test_the_gate(kit, harness, history):
    assert harness("score", "--ci").code == 3
    harness("score")
    before = history.read_bytes()
    kit.skill("new")
    done = harness("score", "--ci")
    assert done.code == 0 and "in 2 items" in done.out and "until the history has them: new." in done.out
    assert harness("score", "--ci", "--skill", "new").code == 3
    kit.skill("tidy", body=f"{STEPS} See @sort.")
    done = harness("score", "--ci")
    assert done.code == 1
    assert "tidy: S2 structure fell from 5 to 4\n   skills/tidy/SKILL.md:7:" in done.out
    assert harness("score", "--ci", "--skill", "sort").code == 0
    assert history.read_bytes() == before


def test_a_skill_that_is_gone_or_stops_loading_is_a_regression(kit, harness, history):
    harness("score")
    shutil.rmtree(kit.root / "skills/sort")
    kit.write({"skills/tidy/SKILL.md": "---\nname: tidy\n"})
    found = json.loads(harness("score", "--ci", "--format", "json").out)["regressions"]
    assert [(r["item"], r["axis"]) for r in found] == [("sort", None), ("tidy", "S2"), ("tidy", "S4"), ("tidy", "S5")]


def test_a_changed_preset_starts_a_new_baseline(kit, harness, history):
    kit.skill("stub", body="Say OK.", frontmatter={"description": "Greets. Do not use for work."})
    kit.configure(grade={"preset": "ywc"})
    harness("score")
    # Stored lines may name no preset, or hold a key that is no longer written.
    line = {key: value for key, value in json.loads(history.read_text()).items() if key != "preset"}
    history.write_text(json.dumps(line | {"by_former_rules": line["items"]}))
    assert harness("score", "--ci").code == 0
    kit.configure()
    done = harness("score", "--ci")
    assert done.code == 3 and "no earlier scores under the `general` preset" in done.out
    harness("score")
    old, new = read_history(kit.root)
    assert (old.items["stub"].axes["S2"], new.items["stub"].axes["S2"], new.preset) == (5, 2, "general")
    page = stored_scores(project_of(kit), None)
    assert {row.mechanical.change for table in page.tables for row in table.rows} == {0}
    assert harness("score", "--ci").code == 0
    kit.skill("tidy", body=f"{STEPS} See @sort.")
    assert "tidy: S2 structure fell from 5 to 4" in harness("score", "--ci").out


def test_a_history_as_an_editor_saves_it(kit, harness, history):
    harness("score")
    harness("score")
    history.write_bytes(b"\xef\xbb\xbf" + history.read_bytes().rstrip().replace(b"\n", b"\r\n"))
    harness("score")
    assert len(read_history(kit.root)) == 3


@pytest.mark.parametrize(("line", "remedy"), [("<<<<<<< HEAD", "remove the markers"), ('{"format": 2}', "Upgrade")])
def test_a_history_that_cannot_be_read_is_left_alone(kit, harness, history, line, remedy):
    kit.write({HISTORY_FILE: line})
    done = harness("score")
    assert (done.code, history.read_text()) == (2, line)
    assert f"{HISTORY_FILE}:1" in done.err and remedy in done.err


def test_an_empty_toolkit_proves_nothing(kit, harness):
    assert harness("score").code == 3
    assert not (kit.root / HISTORY_FILE).exists()
