"""The manual against the code and the tree."""

import json
import re
import shutil
from functools import cache

import pytest
import typer
from support.evidence import run_with, store
from support.manual import PAGES, ROOT, blocks, prose

from harness.cli import build_app
from harness.evidence.effects import FileChange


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
    assert [path for path in re.findall(r"`(harness/[a-z_/.]+)`", text) if not (ROOT / path).exists()] == []


def test_the_readme_lists_every_page():
    assert set(re.findall(r"\(docs/([\w-]+\.md)", prose(PAGES[0]))) == {page.name for page in PAGES[1:-1]}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_commands_and_flags_in_its_prose_exist(page):
    for name, words in re.findall(r"`harness ([a-z]+)([^`]*)`", prose(page)):
        flags = {flag for parameter in commands()[name].params for flag in (*parameter.opts, *parameter.secondary_opts)}
        assert set(re.findall(r"--[a-z-]+", words)) <= flags, f"harness {name}{words}"


@cache
def commands():
    return typer.main.get_command(build_app()).commands


def test_the_readmes_failure_is_the_one_that_the_guide_produces():
    (failure,) = (block for block in blocks("README.md") if block.language == "text")
    assert failure.text in [block.text for block in blocks("docs/guide.md") if not block.runner]


def test_the_architecture_names_every_package():
    packages = {path.parent.name for path in (ROOT / "harness").glob("*/__init__.py")}
    assert set(re.findall(r"(?m)^\| `harness/(\w+)/` \|", prose(ROOT / "docs/architecture.md"))) == packages


def test_a_rule_a_contract_a_format_and_a_command_are_each_one_file(kit, tmp_path):
    shutil.copytree(ROOT / "harness", tmp_path / "copy/harness")
    page = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
    for path, code in re.findall(r"(?s)```python\n# (harness/\S+)\n(.*?)```", page):
        with (tmp_path / "copy" / path).open("a") as file:
            file.write(code)
    kit.skill("look", kind="fix", body="TODO: say what to do.")
    store(kit, "look", run_with(files=(FileChange("package-lock.json", "content"),)))
    env = {"PYTHONPATH": str(tmp_path / "copy")}
    findings = json.loads(kit.run("check", "--format", "json", env=env).stdout)["findings"]
    assert [finding["rule"] for finding in findings] == ["left-todo"]
    assert kit.run("assert", "--format", "names", env=env).stdout == "look/default fail\n"
    assert kit.run("count", env=env).stdout == "1 skill\n"
    assert kit.run("assert").returncode == 0
