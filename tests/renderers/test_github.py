"""What GitHub takes: paths from the top of the repository, ten annotations a step, and 1 MiB of summary."""

import pytest

from harness.formats.assessment import github, markdown
from harness.formats.escaping import in_workspace
from harness.verify.results import Assessment, Breach, CaseResult, Stray

FAILED = CaseResult("zip", "default", "fail", violations=(Breach("files", "added a", "to change no file"),))


@pytest.mark.parametrize(
    ("repositories", "workspace", "expected"),
    [
        (["."], ".", "checkout/kit/a.md"),
        (["checkout"], ".", "kit/a.md"),
        (["checkout", "checkout/kit"], "checkout", "kit/a.md"),
        (["checkout"], "checkout/kit", "kit/a.md"),
        ([], "checkout", "kit/a.md"),
        ([], "elsewhere", "a.md"),
    ],
    ids=["usual", "checkout in a folder", "submodule", "run in the toolkit", "no repository", "outside"],
)
def test_paths_start_at_the_top_of_the_repository(tmp_path, monkeypatch, repositories, workspace, expected):
    for folder in repositories:
        (tmp_path / folder / ".git").mkdir(parents=True)
    monkeypatch.setenv("GITHUB_WORKSPACE", str(tmp_path / workspace))
    assert in_workspace(tmp_path / "checkout/kit", "a.md") == expected


def test_a_path_through_a_link_is_resolved(tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_WORKSPACE", str(tmp_path))
    (tmp_path / "skills").symlink_to("shared")
    assert in_workspace(tmp_path, "skills/a/SKILL.md") == "shared/a/SKILL.md"


def test_a_broken_contract_is_among_the_first_ten_and_the_log_names_each_case():
    stale = [CaseResult(f"skill-{number}", "default", "stale", reason="it changed") for number in range(10)]
    report = github(Assessment((*stale, FAILED), (Stray("cases/gone.yaml", "it has no skill"),)))
    logged = [line.split("::", 2)[2].split("%0A")[0] for line in report.splitlines()]
    assert logged[0] == "zip/default: fail"
    assert logged[10:12] == ["skill-9/default: stale", "cases/gone.yaml: it has no skill"]


@pytest.mark.parametrize("verdict", ["pass", "stale"])
def test_a_summary_that_github_would_drop_is_cut_and_keeps_the_failure(verdict):
    many = [CaseResult(f"skill-{number}", "default", verdict, reason="変" * 200) for number in range(2_000)]
    report = markdown(Assessment((*many, FAILED)))
    assert 900_000 < len(report.encode()) < 2**20
    assert "2,001 cases" in report
    assert "### `zip/default`: fail" in report
    assert report.count("```") % 2 == 0
    assert report.endswith("\n\nThe rest doesn't fit in a job summary. `--format text` lists it all.")
