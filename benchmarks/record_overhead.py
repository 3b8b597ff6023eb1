"""Times `harness record --scripted` on 20 cases against the bare runtime on the same scripts.

    python benchmarks/record_overhead.py

Both sides are whole processes that run one case at a time. The bare side is the least that gets a script through
Claude Code with the Agent SDK: no sandbox, hooks, observers or snapshots, in repositories that are ready beforehand.
"""

import asyncio
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
import warnings
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

CASES = 20
REPEATS = 3
SCRIPTS = (
    ("git status", "git diff", "cat basket.py"),
    ("git log --oneline", "echo '- Discounts.' >> CHANGELOG.md"),
    ("python3 -m unittest", "sed -i s/percent/rate/g basket.py", "python3 -m unittest"),
    ("git diff --stat", "git commit -qam 'feat: add discounts'", "git tag v1.1.0"),
)


def build(folder: Path) -> None:
    from harness.record.blueprint import Blueprints
    from harness.record.sandboxes.choice import Host
    from harness.toolkit.discovery import load_toolkit
    from harness.verify.project import Project

    root = folder / "toolkit"
    (root / "cases").mkdir(parents=True)
    (root / "harness.yaml").write_text("accept_scripted: true\n")
    for number in range(CASES):
        (root / f"skills/s{number}").mkdir(parents=True)
        (root / f"skills/s{number}/SKILL.md").write_text(f"---\nname: s{number}\ndescription: Works.\n---\nWork.\n")
        script = [{"bash": command} for command in SCRIPTS[number % len(SCRIPTS)]]
        (root / f"cases/s{number}.yaml").write_text(json.dumps({"cases": [{"script": script}]}))
    project = Project(load_toolkit(root))
    blueprint = Blueprints(project.toolkit, project.graph, folder, Host()).of(project.cases()[0])
    for number in range(CASES):
        blueprint.copy_to(folder / f"world{number}")


def serve() -> ThreadingHTTPServer:
    from harness.model.wire import message_reply

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["content-length"])))
            script = SCRIPTS[int(self.path.split("/")[1]) % len(SCRIPTS)]
            turn = sum(message["role"] == "assistant" for message in request["messages"])
            calls = [
                {"type": "tool_use", "id": f"toolu_{turn}", "name": "Bash", "input": {"command": c}} for c in script
            ]
            reply = message_reply(request, calls[turn : turn + 1] or [{"type": "text", "text": "Done."}])
            self.send_response(200)
            self.send_header("content-type", reply.content_type)
            self.end_headers()
            self.wfile.write(reply.body)

        def log_message(self, *_: object) -> None:
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


async def bare(folder: Path, port: str) -> None:
    import claude_agent_sdk as sdk

    warnings.simplefilter("ignore")
    for number in range(CASES):
        world = folder / f"world{number}"
        env = {
            "HOME": str(world / "home"),
            "TMPDIR": str(world / "tmp"),
            "CLAUDE_CONFIG_DIR": str(world / "config"),
            "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{port}/{number}",
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
            **{f"GIT_{role}_{part}": "a" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")},
        }
        options = sdk.ClaudeAgentOptions(
            cwd=world / "repo",
            env=env,
            model="sonnet",
            allowed_tools=["Bash"],
            setting_sources=["user", "project"],
            system_prompt={"type": "preset", "preset": "claude_code"},
        )
        *_, result = [message async for message in sdk.query(prompt=f"/s{number}", options=options)]
        if result.num_turns != len(SCRIPTS[number % len(SCRIPTS)]) + 1:
            sys.exit(f"the bare runtime didn't play script {number}: {result}")


def timed(command: list[object], home: Path) -> float:
    start = time.perf_counter()
    env = {"PATH": os.environ["PATH"], "HOME": str(home)}
    subprocess.run(list(map(str, command)), env=env, check=True, capture_output=True)
    return time.perf_counter() - start


def compare() -> None:
    server, pairs = serve(), []
    for _ in range(REPEATS):
        folder = Path(tempfile.mkdtemp())
        build(folder)
        (home := folder / "home").mkdir()
        alone = timed([sys.executable, __file__, folder, server.server_port], home)
        pairs.append(
            (alone, timed([sys.executable, "-m", "harness", "record", folder / "toolkit", "--scripted"], home))
        )
        shutil.rmtree(folder)
    alone, recording = map(statistics.median, zip(*pairs, strict=True))
    print(f"bare runtime {alone:.1f} s, record {recording:.1f} s, medians of {REPEATS}")
    print(f"{recording / alone:.2f} times as long (target: at most 1.5)")


if __name__ == "__main__":
    asyncio.run(bare(Path(sys.argv[1]), sys.argv[2])) if sys.argv[1:] else compare()
