"""Every fenced block of every page is run, loaded or compared."""

import re
import shutil

import pytest
from support.evidence import project_of
from support.manual import PAGES, ROOT, Reader, blocks, require_shown
from support.stages import SLOW, STAGES, example, surveyed

from harness import check_toolkit
from harness.spec.cases import CaseFile, CaseSpec
from harness.spec.config import Config
from harness.spec.fixtures import FixtureFile
from harness.spec.yamlfile import read_yaml

TYPED = ("sh", "python")
PARTS = {
    "part of a case": CaseSpec,
    "part of a case file": CaseFile,
    "part of a fixture": FixtureFile,
    "part of harness.yaml": Config,
}
OWN = [(page, block) for page in PAGES for block in blocks(page) if not block.runner]
WITH_COMMANDS = sorted({page for page, block in OWN if block.language in TYPED and page.name not in SLOW})
SETTINGS = [
    pytest.param(block, id=f"{page.name}:{block.line}")
    for page, block in OWN
    if block.language == "yaml" and not block.note.startswith("saved as ")
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_block_is_left_out(page):
    assert unrun(page) == [], "See `Examples in the docs` in CONTRIBUTING.md."


def unrun(page):
    steps, left = blocks(page), []
    for index, block in enumerate(steps):
        if block.runner:
            is_run = page.name in (ROOT / block.runner).read_text(encoding="utf-8")
        elif block.language == "text":
            is_run = index > 0 and steps[index - 1].language in (*TYPED, "text") and not steps[index - 1].runner
        elif block.note.startswith("saved as "):
            is_run = any(later.language in TYPED and not later.runner for later in steps[index:])
        else:
            is_run = block.language in (*TYPED, "yaml", "mermaid")
        if not is_run:
            left.append(f"{page.name}:{block.line}")
    return left


@pytest.mark.sandbox
@pytest.mark.parametrize("page", WITH_COMMANDS, ids=lambda page: page.name)
def test_its_commands_do_what_the_page_says(page, tmp_path, model):
    reader = Reader(tmp_path, model)
    STAGES.get(page.name, example)(reader)
    reader.follow(blocks(page), saves_yaml=page.name == "guide.md")


def test_a_survey_leads_with_its_findings_as_the_guide_says(tmp_path):
    reader = Reader(tmp_path)
    surveyed(reader)
    reader.type("harness survey --since 2026-03-01  # exits with 1")
    shown = """
        1. `review-changes` broke its class or a promise in 1 of 2 runs.
           push: `ran a command that pushes (by the skill)`.
        review-changes: 2 runs, 1 pushed (class review; 1 failed)
        FAIL review-changes on 2026-03-04 10:00 in /home/me/shop
          push: ran a command that pushes (by the skill)
            call 1.1: Bash git push origin HEAD
    """
    require_shown(shown, reader.output)


@pytest.mark.parametrize("block", SETTINGS)
def test_its_yaml_is_loaded_by_the_harness(block, kit):
    path = block.path or ""
    if path == "harness.yaml":
        kit.skill("look")
        kit.write(dict.fromkeys(re.findall(r"[\w-]+\.md", block.text), "") | {path: block.text})
        assert check_toolkit(kit.root, baseline=None).checked
    elif path.startswith("cases/"):
        key = path.removeprefix("cases/").removesuffix(".yaml")
        kit.agent(key.removeprefix("agent.")) if key.startswith("agent.") else kit.skill(key.removeprefix("hook."))
        shutil.copytree(ROOT / "fixtures-repos", kit.root / "fixtures-repos")
        kit.write({path: block.text})
        assert project_of(kit).cases([key])
    else:
        assert block.note in PARTS, f"Name its file on its first line, or put one of these above it: {[*PARTS]}"
        kit.write({"part.yaml": block.text})
        read_yaml(kit.root / "part.yaml", PARTS[block.note], block.note)


def test_a_page_that_is_wrong_is_caught(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("```text\nno command\n```\n\n- A list:\n\n  ```toml\n  a = 1\n  ```\n\n```sh\ntrue\n```\n")
    assert unrun(page) == ["page.md:1", "page.md:7"]
    reader = Reader(tmp_path)
    for commands in ("false\ntrue", "true  # exits with 1", "exit_3() { return 3; }\nexit_3  # exits with 1"):
        with pytest.raises(AssertionError, match="another exit code"):
            reader.type(commands)
    require_shown("one…\n…\nthree", "one more\ntwo\nthree")
    for shown in ("three\ntwo", "tw", "four"):
        with pytest.raises(AssertionError, match="The page shows"):
            require_shown(shown, "two\nthree")


def test_the_reader_has_no_key_and_no_transcripts_of_ours(tmp_path, model):
    reader = Reader(tmp_path, model)
    reader.type("printenv ANTHROPIC_BASE_URL  # --budget")
    assert reader.output == f"{model.url}\n"
    reader.type("env")
    assert not re.search("(?m)^(ANTHROPIC_|CLAUDE)", reader.output) and f"HOME={tmp_path}/home\n" in reader.output
