import pytest
from support.evidence import WROTE, store

from harness.errors import HarnessError
from harness.formats.html.page import write_report
from harness.grade.scoring.history import HISTORY_FILE


def test_the_page_is_written_whatever_the_verdicts_and_is_the_same_each_time(kit):
    kit.skill("review")
    kit.skill("other")
    store(kit, "review", WROTE)
    pages = []
    for _ in range(2):
        done = kit.run("report", "--output", "out/a report.html", "--skill", "review")
        assert (done.returncode, done.stderr) == (0, "Wrote out/a report.html. 1 case: 1 fail.\n")
        pages.append((kit.root / "out/a report.html").read_text("utf-8"))
    assert pages[0] == pages[1]
    assert "added REVIEW.md" in pages[0] and "other/default" not in pages[0] and str(kit.root) not in pages[0]


def test_it_reads_what_score_stores_and_outlives_a_damaged_history(kit):
    def page():
        write_report(kit.root, kit.tmp / "report.html")
        return (kit.tmp / "report.html").read_text("utf-8")

    kit.skill("review")
    assert "None are stored" in page()
    assert kit.run("score").returncode == 0
    assert "1 scoring since" in page() and "S2 structure" in page()
    kit.write({HISTORY_FILE: "<<<<<<< ours\n"})
    assert f"{HISTORY_FILE}:1 is damaged" in page() and "review/default" in page()


def test_what_is_refused(kit):
    with pytest.raises(HarnessError, match="has no skill"):
        write_report(kit.root, kit.root / "report.html")
    kit.skill("review")
    with pytest.raises(HarnessError, match=r"is no \.html file"):
        write_report(kit.root, kit.root / "harness.yaml")
    with pytest.raises(HarnessError, match="couldn't write"):
        write_report(kit.root, kit.root / "harness.yaml/report.html")
