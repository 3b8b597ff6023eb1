"""The speed of `record`: against the bare runtime, in a large fixture, in a container, and with GitHub."""

import asyncio
import json
import statistics
import sys
import threading
import warnings
from collections.abc import Iterable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import cycle, islice
from pathlib import Path

from benchmarks.measure import HARNESS, ROOT, Job, compare, cost_of, scratch, write
from harness.toolkit.discovery import load_toolkit
from harness.verify.project import Project

CASES = 20
SCRIPTS = (
    ("git status", "git diff", "cat basket.py"),
    ("git log --oneline", "echo '- Discounts.' >> CHANGELOG.md"),
    ("python3 -m unittest", "sed -i s/percent/rate/g basket.py", "python3 -m unittest"),
    ("git diff --stat", "git commit -qam 'feat: add discounts'", "git tag v1.1.0"),
)


def recording(root: Path, cases: Iterable[dict[str, object]], *options: str) -> Job:
    """Writes a toolkit with a skill for each case, and returns the job that records them one at a time."""
    write(root, {"harness.yaml": "accept_scripted: true\n"})
    for number, case in enumerate(cases):
        skill = f"---\nname: s{number}\ndescription: Works.\n---\nWork.\n"
        write(root, {f"skills/s{number}/SKILL.md": skill, f"cases/s{number}.yaml": json.dumps({"cases": [case]})})
    return Job([HARNESS, "record", "--scripted", "--all", "--forget", *options], root)


def scripted_cases() -> list[dict[str, object]]:
    return [{"script": [{"bash": command} for command in script]} for script in islice(cycle(SCRIPTS), CASES)]


def build_worlds(root: Path, folder: Path) -> None:
    from harness.record.blueprint import Blueprints
    from harness.record.sandboxes.choice import Host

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


async def play_bare(folder: Path, port: str) -> None:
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
        if not isinstance(result, sdk.ResultMessage) or result.num_turns != len(SCRIPTS[number % len(SCRIPTS)]) + 1:
            sys.exit(f"the bare runtime didn't play script {number}: {result}")


def bare(folder: Path, port: str) -> None:
    asyncio.run(play_bare(folder, port))


def record(repeats: int = 3) -> None:
    """Time `record --scripted` on 20 cases against the same scripts in the bare runtime.

    The bare side is the least that gets a script through Claude Code with the Agent SDK: no sandbox, hooks, observers
    or snapshots, in repositories that are ready beforehand.
    """
    server, pairs = serve(), []
    for _ in range(repeats):
        with scratch() as folder:  # the bare side uses up its repositories
            ours = recording(folder / "toolkit", scripted_cases())
            build_worlds(ours.folder, folder)
            theirs = Job([sys.executable, "-m", "benchmarks", "bare", folder, server.server_port], ROOT)
            pairs.append((*cost_of(theirs)[:2], *cost_of(ours)[:2]))
    alone, alone_cpu, recorded, recorded_cpu = map(statistics.median, zip(*pairs, strict=True))
    print(f"bare runtime {alone:.1f} s, record {recorded:.1f} s, medians of {repeats}")
    print(f"In CPU time, {alone_cpu:.1f} s and {recorded_cpu:.1f} s")
    print(f"{recorded / alone:.2f} times as long (target: at most 1.3)")


def calls(count: int = 200, files: int = 15_000) -> None:
    """Time one run of many calls in a fixture of 100 files, and in a large one. Every other call writes a file.

    A run of one call is taken off, which leaves out the building, copying and removing of the fixture.
    """
    spent = []
    for size in (100, files):
        with scratch() as root:
            write(root / "fixtures-repos/big/files", {f"d{n // 50}/{n}.txt": f"{n}\n" for n in range(size)})
            write(root, {"fixtures-repos/big/fixture.yaml": "steps: [{copy: files, commit: Start}]"})
            costs = []
            for length in (1, count + 1):
                script = [{"bash": f"echo {n} >> d0/0.txt" if n % 2 else "cat d0/1.txt"} for n in range(length)]
                case = {"fixture": "big", "max_turns": count + 10, "script": script}
                costs.append(
                    cost_of(recording(root, [case])._replace(codes=(0, 1, 3), prints="s0/default")).cpu_seconds
                )
            if f"echo {(count - 1) | 1} >>" not in next(root.glob("snapshots/*/*.tape.json")).read_text():
                sys.exit("the run didn't make all its calls")
        spent.append(costs[1] - costs[0])
        print(f"{size:,} files: {costs[0]:.1f} s of CPU for one call, and {spent[-1]:.1f} s for {count} more")
    print(f"{spent[1] / spent[0]:.2f} times as long (target: at most 1.5)")


def container(repeats: int = 3) -> None:
    """Time `record --scripted` on 20 cases in a container against bubblewrap. Run it under scripts/with_podman.sh."""
    with scratch() as folder:
        names = ("bubblewrap", "container")
        jobs = {name: recording(folder / name, scripted_cases(), "--sandbox", name) for name in names}
        bubblewrap, contained = (cost.seconds for cost in compare(jobs, repeats))
    print(f"{contained / bubblewrap:.2f} times as long (target: at most 1.5)")


def github(repeats: int = 7) -> None:
    """Time a scripted run without a stand-in GitHub, with one, and with a first call of gh."""
    setup = [{"switch": "topic", "files": {"a.txt": "a\n"}, "commit": "Add a", "push": True}]
    plain: dict[str, object] = {"fixture": "clean", "setup": setup, "script": [{"bash": "git status"}]}
    hosted = plain | {"github": {"pulls": [{"number": 1, "title": "Add a", "head": "topic"}]}}
    cases = {"without": plain, "with": hosted, "calling": hosted | {"script": [{"bash": "gh pr diff 1"}]}}
    with scratch() as folder:
        without, with_one, _ = compare({n: recording(folder / n, [case]) for n, case in cases.items()}, repeats)
    print(f"GitHub adds {with_one.seconds - without.seconds:.2f} s to the start (target: at most 0.5 s)")
