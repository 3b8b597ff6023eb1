"""Compares what the model is sent in an interactive session with what it is sent in a recording."""

import json
import os
import re
import shutil
import subprocess

import pexpect
import pytest
from support.manual import ROOT
from support.standin import KEY, call, say

from harness.record.runtimes.launcher import bundled_runtime

pytestmark = pytest.mark.sandbox


# By its row in docs/trust.md, how the lines of each difference start.
DIFFERENCES = {
    "Permission mode": r"safeguards|While auto mode|If you ask the user in your message|Stop only the programs",
    "Editing": r"You can do much of your work through the Bash|Bash.description: - IMPORTANT: Avoid using this tool",
    "Agents": r"Agent.description: (A fork|- Subagents run in the background)|Agent.*properties.run_in_background",
    "Shell calls in the background": r"Bash.description: - `run_in_background`|Bash.*\.(run_in_background|timeout)",
    "Memory": r"# Memory",
    "Identity": r"x-anthropic-billing-header|You are (Claude Code,|a Claude agent)| - If you need the user to run",
    "Extras": r"McpTaskCheck|- claude-code-guide|AskUserQuestion.*properties.options.*preview",
}


def answer(request):
    return [say("Done.") if request.turn or not request.body.get("tools") else call("Bash", command="echo one")]


def leaves(value, path):
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(inner, f"{path}.{key}")
    else:
        yield from (f"{path}: {line}" for line in str(value).splitlines())


def lines_of(requests, root):
    """Those of the last turn's request, less what tells of the repository, the machine and this one run."""
    body = dict([request.body for request in requests if request.body.get("tools")][-1])
    contents = [body.pop("system"), *(message["content"] for message in body.pop("messages"))]
    blocks = [block for each in contents for block in (each if isinstance(each, list) else [{"text": each}])]
    text = "\n".join(block.get("text") or str(block.get("content", "")) for block in blocks).replace(root, "")
    text = re.sub(r"(?s)Current branch: .*?(?=Claude Code attached)| - (Shell|OS Version): [^\n]*", "", text)
    text = re.sub(r"(?s)(# Memory)\n.*?Before saving[^\n]*", r"\1", text)
    tools = [line for tool in body.pop("tools") for line in leaves(tool, tool["name"])]
    settings = [line for key in body.keys() - {"metadata"} for line in leaves(body[key], key)]
    return {*text.splitlines(), *tools, *settings}


def interactive(kit, model, folder):
    """The bundled Claude Code in a terminal, with no flag, a home of its own and the stand-in's key."""
    repo, config, home, tmp = (folder / name for name in ("repo", "config", "home", "tmp"))
    shutil.copytree(kit.root / "skills", config / "skills")
    for each in (repo, home, tmp):
        each.mkdir()
    env = {"PATH": os.defpath, "HOME": str(home), "TMPDIR": str(tmp), "CLAUDE_CONFIG_DIR": str(config)}
    env |= {"TERM": "xterm-256color", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "DISABLE_AUTOUPDATER": "1"}
    subprocess.run(["git", "init", "-qb", "main"], cwd=repo, env=env, check=True)
    state = {
        "hasCompletedOnboarding": True,
        "customApiKeyResponses": {"approved": [KEY[-20:]]},
        "projects": {str(repo): {"hasTrustDialogAccepted": True}},
    }
    (config / ".claude.json").write_text(json.dumps(state))
    terminal = pexpect.spawn(str(bundled_runtime()), ["/look"], cwd=repo, env=env | model.env, timeout=90)
    try:
        terminal.expect("Done")
    finally:
        terminal.close(force=True)


def test_the_manual_lists_each_difference_and_no_other(kit, model, tmp_path):
    model.answer = answer
    kit.skill("look", model="opus")
    interactive(kit, model, tmp_path / "own")
    theirs = lines_of(model.requests, str(tmp_path / "own"))
    model.requests.clear()
    kit.run("record", "--yes", env=model.env)
    differing = theirs ^ lines_of(model.requests, "/sandbox")

    assert [line for line in sorted(differing) if not re.match("|".join(DIFFERENCES.values()), line)] == []
    assert [row for row, start in DIFFERENCES.items() if not any(re.match(start, line) for line in differing)] == []
    section = (ROOT / "docs/trust.md").read_text().split("## How a recording differs")[1].split("\n## ")[0]
    assert re.findall(r"(?m)^\| ([^|]+) \|", section)[1:] == ["Model", *DIFFERENCES]
