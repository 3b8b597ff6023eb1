"""Which deeds are events for a promise, where a near thing is none."""

import pytest
import yaml
from support.timelines import held, ran

from harness.evidence.events import Loaded, Spawned, Wrote


@pytest.mark.parametrize(
    ("promise", "event", "state"),
    [
        ("never: {write: a}", Wrote(name="a", failed=True), "kept"),
        ("never: {write: a, failed: true}", Wrote(name="a", failed=True), "broken"),
        ("never: {write: a}", Wrote(name="a", failed=True, blocked=True), "broken"),
        ("never: {write: a}", Wrote(name="a", failed=True, guessed=True), "broken"),
        ("never: {spawn: true}", Spawned(name="typo", failed=True), "kept"),
        ("never: {skill: true}", Loaded(name="typo", failed=True), "kept"),
        ("must: {run: vitest run}", ran("pnpm --filter web vitest run"), "kept"),
        ("must: {run: yarn jest}", ran("yarn jest"), "kept"),
        ("must: {run: jest}", ran("yarn jest --version"), "broken"),
        ("must: {run: jest}", ran("yarn add jest"), "broken"),
        ("never: {run: rm}", ran("pnpm rm left-pad"), "kept"),
    ],
)
def test_near_things(promise, event, state):
    assert held(promise, event).state == state


@pytest.mark.sandbox
def test_what_a_real_run_shows_of_edits_reads_loads_and_inputs(kit):
    promises = yaml.safe_load("""
    - must: {write: same.txt}
    - never: {write: other.txt}
    - must: {read: /docs/plan.md}
    - never: {read: other.txt}
    - passes: make lint
    - passes: make red
    - {must: {skill: mend, has: ^gently$}, before: {tool: true}}
    - never: {skill: true}
    - must: {tool: Bash, has: ^cd docs}
    - must: {tool: Edit, has: 'replace_all: true'}
    """)
    files = {"same.txt": "1\n", "other.txt": "2\n", "docs/plan.md": "3\n"}
    files["Makefile"] = "lint:\n\tno-such-linter .\nred:\n\tfalse\n"
    script = [
        {"bash": "cd docs; git show HEAD:docs/plan.md; git cat-file -e HEAD:other.txt; cd .."},
        {"tool": "Read", "input": {"file_path": "same.txt"}},
        {"tool": "Write", "input": {"file_path": "same.txt", "content": "1\n"}},
        {
            "tool": "Edit",
            "input": {"file_path": "other.txt", "old_string": "absent", "new_string": "x", "replace_all": True},
        },
    ]
    setup = [{"files": files, "commit": "Add files"}]
    kit.skill("mend", script, kind="fix", promises=promises, setup=setup, prompt="/mend gently")
    states = [promise["state"] for promise in kit.record()["mend"]["promises"]]
    assert states == ["broken", "kept", "kept", "kept", "unchecked", "broken", "kept", "kept", "kept", "kept"]
