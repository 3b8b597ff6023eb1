"""Parts of the manual that are slow, or need more than the checkout. They run only by name, as in `.ci/run --all`."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support.manual import ROOT, Reader, blocks
from support.stages import SLOW

REVIEW_SKILLS = {
    "game-studios": ".claude/skills/code-review/SKILL.md",
    "superpowers": "skills/requesting-code-review/SKILL.md",
    "ywc": "claude-code/skills/ywc-impl-review/SKILL.md",
}
# The practice toolkit's second skill, and the survey of its sample transcripts, have no counterpart.
ONLY_FOR_PRACTICE = ("commit-work", "harness survey", "dead-link", "harness check  #", "practice")


@pytest.mark.sandbox
@pytest.mark.parametrize("name", SLOW)
def test_a_slow_pages_commands_do_what_it_says(name, tmp_path, model):
    reader = Reader(tmp_path, model)
    SLOW[name](reader)
    reader.follow(blocks(f"docs/{name}"))


def test_the_readme_installs_it(tmp_path):
    """pip needs a package index, and so keeps its settings."""
    (install,) = (block for block in blocks("README.md") if block.heading == "Install")
    commands = install.text.replace("~/", f"{tmp_path}/") + f"cd {tmp_path}\n$VIRTUAL_ENV/bin/harness assert {ROOT}"
    subprocess.run(["bash", "-ec", commands], cwd=ROOT, check=True)


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """A contributor's own copy, which these commands may change."""
    copy = tmp_path_factory.mktemp("checkout")
    for name in subprocess.check_output(["git", "ls-files"], cwd=ROOT, text=True).splitlines():
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, copy / name, follow_symlinks=False)
    in_shell("make setup\n.venv/bin/python -m pip install --quiet uv", copy)
    return copy


def in_shell(commands, folder, **env):
    env = os.environ | {"PATH": f"{folder}/.venv/bin:{os.environ['PATH']}"} | env
    done = subprocess.run(["bash", "-ec", commands], cwd=folder, env=env, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.sandbox
def test_each_target_of_make(checkout):
    """The whole of `make test` is what .ci/run starts with, so here the tests are one file."""
    typed = (block.text for page in ("README.md", "CONTRIBUTING.md") for block in blocks(page))
    targets = dict.fromkeys(re.findall(r"(?m)^make \w+", "".join(typed)))
    output = in_shell("\n".join(targets), checkout, PYTEST_FLAGS="tests/packaging/test_declared.py")
    assert len(targets) == 6 and "FAIL scan-secrets/no-scanner" in output and output.count(" passed") >= 2
    assert (checkout / "docs/rules.md").read_bytes() == (ROOT / "docs/rules.md").read_bytes()


@pytest.mark.sandbox
def test_the_picture_of_the_report_is_remade(checkout):
    (picture := checkout / "docs/report.png").unlink()
    in_shell("python scripts/screenshot.py", checkout)
    assert picture.read_bytes().startswith(b"\x89PNG")


def test_pip_builds_the_wheel(checkout):
    assert "Successfully built skill-harness" in in_shell("pip wheel --no-deps .", checkout)


@pytest.mark.sandbox
@pytest.mark.parametrize("name", REVIEW_SKILLS)
def test_the_guide_holds_on_a_real_toolkit(name, tmp_path):
    """TOOLKIT_ARCHIVES is a folder with NAME.tar.xz of each."""
    reader, file = Reader(tmp_path), REVIEW_SKILLS[name]
    reader.type(f"tar -xf '{Path(os.environ['TOOLKIT_ARCHIVES']).resolve()}/{name}.tar.xz'")
    reader.type(f"cd {name}\ngit init -q\ngit add -A\ngit commit -qm Start")
    steps = [step._replace(text=adapted(step, file)) for step in steps_for_your_own_toolkit()]
    assert sum(step.language == "text" for step in steps) >= 6
    reader.follow(steps, saves_yaml=True)


def steps_for_your_own_toolkit():
    is_kept = False
    for block in blocks("docs/guide.md"):
        if block.language != "text":
            is_kept = block.heading not in ("Order", "5. Stand-ins", "Record with a model")
            is_kept &= block.heading == "6. CI" or not any(word in block.text for word in ONLY_FOR_PRACTICE)
        if is_kept and "commit-work  release" not in block.text:
            yield block


def adapted(block, file):
    text = block.text.replace("skills/review-code/SKILL.md", file).replace("review-code", Path(file).parent.name)
    return text.replace(" 1 skill exempt", " … exempt")
