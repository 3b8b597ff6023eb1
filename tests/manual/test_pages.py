"""The manual against the code and the tree."""

import json
import re
import shutil

import pytest
from support.evidence import run_with, store
from support.manual import PAGES, ROOT

from harness.evidence.effects import FileChange
from harness.spec.cases import CaseSpec
from harness.spec.config import Config, Record
from harness.spec.fixtures import Step


def prose(page):
    return re.sub(r"(?ms)^ *(`{3,}).*?^ *\1$", "", page.read_text(encoding="utf-8"))


def anchors(page):
    return {
        re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in re.findall(r"(?m)^#+ (.+)", prose(page))
    }


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_paths_lead_somewhere(page):
    text = prose(page)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", re.sub(r"(?m)`[^`]*`|^    .*", "", text)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
    assert [
        path for path in re.findall(r"`((?:harness|benchmarks)/[a-z_/.]+)`", text) if not (ROOT / path).exists()
    ] == []


def test_the_readme_lists_every_page():
    assert set(re.findall(r"\(docs/([\w-]+\.md)", prose(PAGES[0]))) == {page.name for page in PAGES[1:]}


def test_the_table_of_settings_is_complete():
    assert re.findall(r"(?m)^\| `(\w+)` \|", prose(ROOT / "docs/config.md")) == list(Config.__struct_fields__)


@pytest.mark.parametrize(("shape", "page"), [(CaseSpec, "cases"), (Step, "cases"), (Record, "recording")])
def test_every_key_is_described(shape, page):
    text = (ROOT / f"docs/{page}.md").read_text(encoding="utf-8")
    assert [key for key in shape.__struct_fields__ if not re.search(rf"`{key}`|\b{key}: ", text)] == []


def test_the_architecture_names_every_package():
    packages = {path.parent.name for path in (ROOT / "harness").glob("*/__init__.py")}
    assert set(re.findall(r"(?m)^\| `harness/(\w+)/` \|", prose(ROOT / "docs/architecture.md"))) == packages


def test_a_rule_a_contract_and_a_format_are_each_one_file(kit, tmp_path):
    shutil.copytree(ROOT / "harness", tmp_path / "copy/harness")
    page = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
    for path, code in re.findall(r"(?s)```python\n# (harness/\S+)\n(.*?)```", page):
        (tmp_path / "copy" / path).write_text(code)
    kit.skill("look", kind="fix", body="TODO: say what to do.")
    store(kit, "look", run_with(files=(FileChange("package-lock.json", "content"),)))
    env = {"PYTHONPATH": str(tmp_path / "copy")}
    findings = json.loads(kit.run("check", "--format", "json", env=env).stdout)["findings"]
    assert [finding["rule"] for finding in findings] == ["left-todo"]
    assert kit.run("assert", "--format", "names", env=env).stdout == "look/default fail\n"
    assert kit.run("assert").returncode == 0
