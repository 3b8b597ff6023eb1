"""What a `passes` command settles, in the real sandbox."""

import shutil

import pytest

pytestmark = pytest.mark.sandbox


def test_each_part_counts_and_a_lacking_tool_settles_nothing(kit):
    expected = {
        "test -f absent | cat": "broken",
        "test -f absent\ntrue": "broken",
        "git log | grep -q commit; test -f made": "kept",
        "test -f made && no-such-tool | cat": "unchecked",
        "! no-such-tool": "unchecked",
        "python3 -m no_such_tool": "unchecked",
        "python3 -m basket": "broken",
        'test "$(id -un) $(stat -c %G .)" = "user user"': "kept",
    }
    if shutil.which("npx"):
        expected |= {"npx --yes prettier --check .": "unchecked", "! npx --yes prettier": "unchecked"}
    promises = [{"passes": command} for command in expected]
    kit.skill("tidy", [{"bash": "touch made; rm basket.py"}], kind="fix", fixture="clean", promises=promises)
    states = [promise["state"] for promise in kit.record()["tidy"]["promises"]]
    assert dict(zip(expected, states, strict=True)) == expected
