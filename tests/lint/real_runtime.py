"""Runs the bundled Claude Code on many small plugins at once, with a stand-in for the model."""

import json
import subprocess
from importlib.resources import files

from support.standin import StandIn, say
from toolkit.builders import skill, write_files

from harness import check_toolkit


def write(root, contents):
    """Objects are written as JSON, and a file that ends in `.run` is executable."""
    write_files(root, {name: json.dumps(it) if isinstance(it, dict) else it for name, it in contents.items()})
    for path in root.rglob("*.run"):
        path.chmod(0o755)
    return root


def plugin(name, contents):
    usual = {".claude-plugin/plugin.json": {"name": name}, "skills/s/SKILL.md": skill("s")}
    return usual | contents


def faults(root):
    return {f"{found.severity} {found.rule}" for found in check_toolkit(root).findings if found.severity != "notice"}


class Runtime:
    def __init__(self, folder, project=None):
        self.folder, self.project = folder, write(folder / "project", project or {})
        trusted = {"projects": {str(self.project): {"hasTrustDialogAccepted": True}}}
        self.home = write(folder / "home", {".claude.json": trusted})

    def command(self, *arguments, env=None):
        quiet = {"CLAUDE_CODE_MAX_RETRIES": "0", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        environment = {"HOME": str(self.home), "PATH": "/usr/bin:/bin"} | quiet | (env or {})
        command = [str(files("claude_agent_sdk") / "_bundled/claude"), *map(str, arguments)]
        return subprocess.run(
            command, cwd=self.project, env=environment, input="", capture_output=True, text=True, timeout=300
        )

    def run(self, turns=(), plugins=None, allow="Bash,Skill,Write,Agent", agents=None, prompt="Go", resume=False):
        """`turns` are the main thread's. `agents` maps a word of an agent's prompt to its one turn."""

        def answer(request):
            own = next(([turn] for word, turn in (agents or {}).items() if word in str(request.body["system"])), turns)
            return own[request.turn] if request.turn < len(own) else [say("Done.")]

        roots = [write(self.folder / name, plugin(name, contents)) for name, contents in (plugins or {}).items()]
        flags = ["--output-format", "stream-json", "--verbose", "--permission-mode", "default", "--allowedTools", allow]
        flags += ["--continue"] * resume
        with StandIn() as model:
            model.answer = answer
            done = self.command("-p", prompt, *flags, *(f"--plugin-dir={root}" for root in roots), env=model.env)
        self.requests = model.requests
        self.init = next(event for event in map(json.loads, done.stdout.splitlines()) if event.get("subtype") == "init")
        return self

    def left(self, name):
        """Whether something made a file of this name in the project."""
        return (self.project / name).exists()

    def failed(self, call):
        blocks = (b for r in self.requests for m in r.body["messages"] for b in m["content"] if isinstance(b, dict))
        return next(bool(block.get("is_error")) for block in blocks if block.get("tool_use_id") == call["id"])
