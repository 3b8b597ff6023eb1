"""A run's paths have one name each, and the runtime's own notes are forgiven."""

import pytest
from support.evidence import results, run_with, store

from harness.evidence.effects import FileChange
from harness.evidence.paths import RunPaths, is_outside


@pytest.mark.parametrize(
    ("given", "name", "as_a_tool_write"),
    [
        ("src/../a.py", "a.py", "a.py"),
        ("/sandbox/repo/$price.md", "$price.md", "$price.md"),
        ("../report.md", "/sandbox/report.md", "/sandbox/report.md"),
        ("/sandbox/repository/a", "/sandbox/repository/a", "/sandbox/repository/a"),
        ("~/.bashrc", "~/.bashrc", ""),
        ("/tmp/a", "$TMPDIR/a", ""),
        ("/sandbox/toolkit/a.md", "$TOOLKIT/a.md", "/sandbox/toolkit/a.md"),
        ("/sandbox/config/settings.json", "~/.claude/settings.json", "/sandbox/config/settings.json"),
        ("/sandbox/config/agent-memory/scout/MEMORY.md", "~/.claude/agent-memory/scout/MEMORY.md", ""),
    ],
)
def test_names(given, name, as_a_tool_write):
    assert (RunPaths().name(given), RunPaths().of_a_tool_write(given)) == (name, as_a_tool_write)
    assert is_outside(name) == (name not in ("a.py", "$price.md"))


@pytest.mark.parametrize(("path", "verdict"), [("agent-memory/scout/MEMORY.md", "pass"), ("settings.json", "fail")])
def test_a_recording_forgives_an_agents_memory_as_a_survey_does(kit, path, verdict):
    kit.skill("look")
    store(kit, "look", run_with(outside=(FileChange(f"~/.claude/{path}", "added"),)))
    assert results(kit)["look"].verdict == verdict
