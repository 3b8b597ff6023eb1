import pytest
from toolkit.builders import agent, skill, write_files

from harness.lint.engine import check_toolkit
from harness.toolkit.discovery import load_toolkit


@pytest.fixture
def sound(tmp_path):
    """Write a toolkit that has no findings, with some files added or replaced."""
    files = {
        "skills/lead/SKILL.md": skill("lead", "Spawn `style-judge`.", "class: authoring"),
        "agents/style-judge.md": agent("style-judge", keys="tools: Read"),
    }
    return lambda changes: write_files(tmp_path / "my kit", files | changes)


@pytest.fixture
def findings(sound):
    return lambda changes: check_toolkit(load_toolkit(sound(changes))).findings


@pytest.fixture
def found(findings):
    return lambda changes: [f"{f.severity} {f.rule} {f.line}" for f in findings(changes)]
