"""Measures the figures of docs/performance.md. Run it on an idle machine."""

import asyncio
import json
import os
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
import uuid
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import accumulate, cycle, islice, product
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer
import yaml
from msgspec import structs

from harness import Run, check_toolkit, record_toolkit
from harness.toolkit.discovery import load_toolkit
from harness.verify.project import Project

ROOT = Path(__file__).resolve().parents[1]
HARNESS = Path(sys.executable).with_name("harness")

app = typer.Typer(help=__doc__, add_completion=False)
Folder = Annotated[Path, typer.Argument(exists=True, file_okay=False, resolve_path=True)]


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


class Job(NamedTuple):
    command: Sequence[object]
    folder: Path
    codes: tuple[int, ...] = (0,)
    prints: str = ""
    """Text that shows that it did the whole of its work."""


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def write(root: Path, files: dict[str, str]) -> None:
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text, encoding="utf-8")


# A process starts with its parent's peak memory as its own, so a small one stands between.
MEASURE = """
import os, sys, time
start = time.perf_counter()
_, status, used = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
cost = (time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss)
with open(sys.argv[1], "w") as file:
    print(os.waitstatus_to_exitcode(status), *cost, file=file)
"""


def cost_of(job: Job) -> Cost:
    """Runs it as a whole process, with an empty HOME and no credential."""
    with scratch() as home, tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as output:
        env = {"PATH": os.environ["PATH"], "HOME": str(home), "LANG": "C.UTF-8"}
        command = list(map(str, [sys.executable, "-SIc", MEASURE, home / "cost", *job.command]))
        subprocess.run(command, cwd=job.folder, env=env, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        status, seconds, cpu_seconds, memory = map(float, (home / "cost").read_text().split())
        output.seek(0)
        text = output.read()
    if status not in job.codes or job.prints not in text or "Traceback" in text:
        sys.exit(f"{job.command} failed:\n{text[-1000:]}")
    return Cost(seconds, cpu_seconds, memory / (1e6 if sys.platform == "darwin" else 1e3))


def compare(jobs: dict[str, Job], repeats: int) -> list[Cost]:
    """Prints and returns each job's median cost. They take turns, so that a busy moment slows them alike."""
    _warming_up, *rounds = ([cost_of(job) for job in jobs.values()] for _ in range(repeats + 1))
    costs = [Cost(*map(statistics.median, zip(*runs, strict=True))) for runs in zip(*rounds, strict=True)]
    print(f"| Median of {repeats} | Time | CPU time | Peak memory |\n|---|---|---|---|")
    for name, cost in zip(jobs, costs, strict=True):
        print(f"| {name} | {cost.seconds:.2f} s | {cost.cpu_seconds:.2f} s | {cost.megabytes:.0f} MB |")
    return costs


# check

RIVAL = "agnix==0.59.3"


def install_rival(folder: Path) -> Path:
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/pip", "install", "--quiet", "--disable-pip-version-check", RIVAL], check=True)
    return folder


@app.command()
def check(toolkits: list[Path], rival: Path | None = None, repeats: int = 9, copies: int = 10) -> None:
    """Time `check` against agnix on each toolkit, and on copies of it. --rival is an environment that has agnix."""
    with scratch() as folder:
        agnix = (rival.resolve() if rival else install_rival(folder / "rival")) / "bin/agnix"
        for toolkit, count in product(toolkits, dict.fromkeys((1, copies))):
            with scratch() as root:
                left_out = shutil.ignore_patterns(".git", ".venv", "node_modules")
                for copy in [root / f"copy{number}" for number in range(count)] if count > 1 else [root]:
                    shutil.copytree(toolkit, copy, symlinks=True, ignore=left_out, dirs_exist_ok=True)
                jobs = {"check": Job([HARNESS, "check"], root, (0, 1)), "agnix": Job([agnix, "."], root, (0, 1))}
                ours, theirs = compare(jobs, repeats)
            ratios = f"{ours.seconds / theirs.seconds:.2f} times the time, {ours.cpu_seconds / theirs.cpu_seconds:.2f}"
            print(f"{count} of {toolkit.name}: {ratios} times the CPU time (target: {1.5 if count == 1 else 0.5})")


# check, on awkward input


SIZES = (25_000, 100_000)
Files = dict[str, str]


def component(name: str, body: str = "", keys: str = "") -> str:
    return f"---\nname: {name}\ndescription: Does one thing.\nmetadata: {{class: review}}\n{keys}---\n{body}\n"


def repeated(unit: str, start: str = "") -> Callable[[int], Files]:
    """One skill of that many characters. `@N` counts up."""

    def build(size: int) -> Files:
        body = start + "".join(unit.replace("@N", str(number)) for number in range(size // len(unit)))
        return {"skills/a/SKILL.md": component("a", body), "agents/judge.md": component("judge")}

    return build


def many(files: Callable[[int], Files]) -> Callable[[int], Files]:
    return lambda size: {path: text for number in range(size // 100) for path, text in files(number).items()}


SHAPES = {
    "negated mentions": repeated("not judge, "),
    "negated spawns": repeated("never spawn `ghost-@N` or "),
    "conditions": repeated("if that which, never judge "),
    "forbidding list": repeated("- judge\n", "Never:\n"),
    "dead spawns": repeated("Spawn `ghost-@N`. "),
    "unnamed spawns": repeated("not launch an agent "),
    "dead calls": repeated("run `/ghost-@N` "),
    "dead links": repeated("[a](lost-@N.md) "),
    "dead anchors": repeated("## Part @N\n[a](#lost-@N)\n"),
    "bare anchors": repeated("SKILL.md#lost-@N "),
    "tables of agents": repeated("| subagent_type |\n|-|\n| ghost-@N |\n"),
    "dead paths": repeated("see references/@N.md "),
    "citations": repeated("## Part A@N\nSKILL.md §B@N, SKILL.md § Lost one@N\n"),
    "bare marks": repeated("§1 x "),
    "one long list of marks": repeated("§@N, ", "SKILL.md "),
    "arguments": repeated("awk $1 AND ' "),
    "brackets": repeated("[(`<!--"),
    "link labels": repeated("]:"),
    "a heading": repeated("(", "SKILL.md §1\n# "),
    "one word": repeated("a"),
    "one path": repeated("../"),
    "spaces": repeated(" ", "spawn § subagent_type Skill("),
    "blank lines": repeated("\n"),
    "commands": repeated("never git commit and repeat until "),
    "many dead names": many(
        lambda n: {
            f"skills/s{n}/SKILL.md": component(f"s{n}", f"Spawn `ghost-{n}`. Run `/lost-{n}`. [a](../x{n}/SKILL.md)"),
            f"agents/idle-{n}.md": component(f"idle-{n}", keys=f"skills: [lost-{n}]\n"),
        }
    ),
    "a chain of agents": many(
        lambda n: {
            f"skills/s{n}/SKILL.md": component(f"s{n}", f"Spawn `link-{n}`."),
            f"agents/link-{n}.md": component(f"link-{n}", f"Spawn `link-{n + 1}`.", "tools: Read, Agent\n"),
        }
    ),
    "many plugins with one name": many(
        lambda n: {
            f"plugins/p{n}/.claude-plugin/plugin.json": f'{{"name": "p{n}"}}',
            f"plugins/p{n}/skills/go/SKILL.md": component("go", "Spawn `judge` and `far:x`. Run /go. LOST.md §1"),
            f"plugins/p{n}/agents/judge.md": component("judge"),
        }
    ),
    "a skill at the root": many(lambda n: {"SKILL.md": component("top"), f"s{n}/SKILL.md": component(f"s{n}")}),
    "many files in a skill": many(
        lambda n: {"skills/a/SKILL.md": component("a"), f"skills/a/{n}.md": f"Spawn `ghost-{n}`. [a](x{n}.md)"}
    ),
}


def seconds_to_check(files: Files) -> float:
    with scratch() as folder:
        write(folder, files)
        start = time.process_time()
        check_toolkit(folder)
        return time.process_time() - start


@app.command()
def growth(shapes: Annotated[list[str] | None, typer.Argument()] = None) -> None:
    """Show how the CPU time of `check` grows on awkward input. Linear work takes 4 times as long at the larger size."""
    if unknown := set(shapes or ()) - set(SHAPES):
        raise typer.BadParameter(f"{', '.join(unknown)} isn't one of: {', '.join(SHAPES)}")
    seconds_to_check(SHAPES["dead links"](100))
    for name in shapes or SHAPES:
        small, large = (seconds_to_check(SHAPES[name](size)) for size in SIZES)
        print(f"{name:<28}{small:6.2f} s {large:6.2f} s  x{large / small:.1f}", flush=True)


# Every command, at two sizes


def copy_shared(source: Path, root: Path) -> None:
    for folder in ("agents", "fixtures-repos"):
        shutil.copytree(source / folder, root / folder)
    for file in ("harness.yaml", "CONVENTIONS.md"):
        shutil.copy(source / file, root)
    (root / "cases").mkdir()


def recorded_example(root: Path, calls: int) -> Project:
    """The example's skills that have one case."""
    copy_shared(ROOT, root)
    looking_around = [{"bash": f"git log -p -{number + 1} | cat -n; ls -l"} for number in range(calls)]
    for skill in (ROOT / "skills").iterdir():
        file = yaml.safe_load((ROOT / f"cases/{skill.name}.yaml").read_bytes())
        case, *others = file["cases"]
        if not others:
            case.update(promises=[], script=[*looking_around, *case["script"]])
            file["promises"] = []
            (root / f"cases/{skill.name}.yaml").write_text(yaml.safe_dump(file, sort_keys=False))
            shutil.copytree(skill, root / "skills" / skill.name)
            write(root, {f"skills/{skill.name}/evals/evals.json": EVALS})
    record_toolkit(root, scripted=True, jobs=2)
    return Project(load_toolkit(root))


def build_copies(root: Path, example: Project, snapshots: int) -> None:
    source, originals = example.toolkit.root, {}
    copy_shared(source, root)
    for number, skill in enumerate(islice(cycle(example.toolkit.skills), snapshots)):
        name = f"{skill.name}-{number}"
        originals[name] = skill.name
        shutil.copytree(source / "skills" / skill.name, root / "skills" / name)
        shutil.copy(source / f"cases/{skill.name}.yaml", root / f"cases/{name}.yaml")
    project = Project(load_toolkit(root))
    for case in project.cases():
        name, original = case.component.key, originals[case.component.name]
        recording = example.store.read(f"{original}/{case.spec.name}")
        assert recording, f"{original} wasn't recorded"
        runs = tuple(renamed(run, original, name) for run in recording.runs)
        project.store.write(project.fingerprints.stamped(case, replace(recording, skill=name, runs=runs)))


def renamed(run: Run, old: str, new: str) -> Run:
    loaded = tuple(new if key == old else key for key in run.outcome.loaded)
    opened = tuple(path.replace(f"skills/{old}/", f"skills/{new}/") for path in run.tape.opened)
    return Run(structs.replace(run.outcome, loaded=loaded), run.changes, structs.replace(run.tape, opened=opened))


API = "import harness; harness.check_toolkit('.'); print(len(harness.assert_toolkit('.').cases), 'cases')"
EVALS = '{"evals": [{"id": 1, "prompt": "Look at it.", "expectations": ["It looks."]}]}'
COMMANDS_AT_SIZE = (
    *("check", "assert", "diff --base HEAD", "report --output ../report.html", "review", "graph", "explain dead-link"),
    *("audit", "audit --instructions", "score --dry-run", "judge --dry-run", "baseline --output ../baseline.json"),
    *("record --scripted --dry-run", "gauntlet --dry-run", "defects", "fix --dry-run", "import --dry-run"),
    *("new skill added", "init --yes"),  # these write, so they come last
)


def jobs_at_size(root: Path, count: int) -> dict[str, Job]:
    jobs = {line: Job([HARNESS, *line.split()], root, (0, 1, 3)) for line in COMMANDS_AT_SIZE}
    pytest = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "--skill-harness", "-k", "scripted"]
    jobs["assert"] = Job([HARNESS, "assert"], root, prints=f"{count:,} pass")
    return {
        "pytest": Job(pytest, root, prints=f"{count} passed"),
        "API": Job([sys.executable, "-c", API], root, prints=f"{count} cases"),
    } | jobs


@app.command()
def commands(only: Annotated[list[str] | None, typer.Argument()] = None, size: int = 100, calls: int = 0) -> None:
    """Run the commands, the pytest plugin and the API on copies of the example's skills, and on ten times as many.

    Each copy has a case file, a snapshot and a tape. --calls lengthens the tapes. It fails if one grows faster than
    its input, or passes 150 MB.
    """
    with scratch() as folder:
        example, sides, misses = recorded_example(folder / "example", calls), [], []
        for count in (size, size * 10):
            build_copies(root := folder / str(count) / "toolkit", example, count)
            for words in ("init -q", "add -A", "-c user.name=a -c user.email=a@example.com commit -qm Start"):
                cost_of(Job(["git", *words.split()], root))
            sides.append(jobs_at_size(root, count))
        print(f"| Command | CPU time at {size:,} | At {size * 10:,} | Growth | Peak memory |\n|---|---|---|---|---|")
        for name in (name for name in sides[0] if not only or name.split()[0] in only):
            small, large = (cost_of(jobs[name]) for jobs in sides)
            growth = large.cpu_seconds / small.cpu_seconds
            times = f"{small.cpu_seconds:.2f} s | {large.cpu_seconds:.2f} s | {growth:.1f}"
            print(f"| `{name}` | {times} | {large.megabytes:.0f} MB |", flush=True)
            misses += [name] * (growth > 10 or large.megabytes > 150)
    if misses:
        sys.exit(f"These miss a target: {', '.join(misses)}")


# record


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


@app.command(hidden=True)
def bare(folder: Path, port: str) -> None:
    asyncio.run(play_bare(folder, port))


@app.command()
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
            theirs = Job([sys.executable, Path(__file__).resolve(), "bare", folder, server.server_port], folder)
            pairs.append((*cost_of(theirs)[:2], *cost_of(ours)[:2]))
    alone, alone_cpu, recorded, recorded_cpu = map(statistics.median, zip(*pairs, strict=True))
    print(f"bare runtime {alone:.1f} s, record {recorded:.1f} s, medians of {repeats}")
    print(f"In CPU time, {alone_cpu:.1f} s and {recorded_cpu:.1f} s")
    print(f"{recorded / alone:.2f} times as long (target: at most 1.3)")


@app.command()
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


@app.command()
def container(repeats: int = 3) -> None:
    """Time `record --scripted` on 20 cases in a container against bubblewrap. Run it under scripts/with_podman.sh."""
    with scratch() as folder:
        names = ("bubblewrap", "container")
        jobs = {name: recording(folder / name, scripted_cases(), "--sandbox", name) for name in names}
        bubblewrap, contained = (cost.seconds for cost in compare(jobs, repeats))
    print(f"{contained / bubblewrap:.2f} times as long (target: at most 1.5)")


@app.command()
def github(repeats: int = 7) -> None:
    """Time a scripted run without a stand-in GitHub, with one, and with a first call of gh."""
    setup = [{"switch": "topic", "files": {"a.txt": "a\n"}, "commit": "Add a", "push": True}]
    plain: dict[str, object] = {"fixture": "clean", "setup": setup, "script": [{"bash": "git status"}]}
    hosted = plain | {"github": {"pulls": [{"number": 1, "title": "Add a", "head": "topic"}]}}
    cases = {"without": plain, "with": hosted, "calling": hosted | {"script": [{"bash": "gh pr diff 1"}]}}
    with scratch() as folder:
        without, with_one, _ = compare({n: recording(folder / n, [case]) for n, case in cases.items()}, repeats)
    print(f"GitHub adds {with_one.seconds - without.seconds:.2f} s to the start (target: at most 0.5 s)")


# What an edit costs


COMMENTS = {".js": "// A note.", ".cjs": "// A note.", ".ts": "// A note.", ".html": "<!-- A note. -->"}


def reader(root: Path) -> Callable[[Any], list[Any]]:
    from support.standin import call, say

    def answer(request: Any) -> list[Any]:
        if request.turn:
            return [say("Done.")]
        folder = re.findall(r"Base directory for this skill: ([\w/.-]+)", request.text)[-1]
        own = next(root.glob(f"**/skills/{Path(folder).name}"))
        text = (own / "SKILL.md").read_text()
        named = [p for p in sorted(own.rglob("*")) if p.is_file() and p.name != "SKILL.md" and p.name in text]
        reads = [call("Read", file_path=f"{folder}/{path.relative_to(own)}") for path in named]
        return [call("Bash", command="git status"), *reads]

    return answer


def edited(path: Path) -> bytes:
    data = path.read_bytes()
    if path.suffix == ".json" and data.startswith(b"{"):
        return json.dumps(json.loads(data) | {"description": "Another description."}).encode()
    line = "One more sentence." if path.suffix == ".md" else COMMENTS.get(path.suffix, "# A note.")
    return data + f"\n{line}\n".encode()


def count_paid_runs(toolkit: Path, harness: str, folder: Path) -> None:
    from support.standin import StandIn

    root = shutil.copytree(toolkit, folder / "toolkit", symlinks=True, ignore=shutil.ignore_patterns(".git"))
    files = [path for path in sorted(root.rglob("*")) if path.is_file() and not path.is_symlink()]
    (root / "harness.yaml").write_text("assign: {'*': review}\n")
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), "LANG": "C.UTF-8"}

    def record(*flags: str, **more: str) -> str:
        done = subprocess.run(
            [harness, "record", root, "--jobs", "2", *flags], env=env | more, capture_output=True, text=True
        )
        return done.stdout + done.stderr

    with StandIn() as model:
        model.answer = reader(root)
        output = record("--yes", **model.env)
    if "Nothing to record" not in record("--dry-run"):
        sys.exit(f"the toolkit wasn't recorded whole:\n{output}")
    paid = {}
    for path in files:
        original = path.read_bytes()
        path.write_bytes(edited(path))
        runs = re.search(r"^(\d+) runs?, at most", record("--dry-run"), re.MULTILINE)
        paid[path.relative_to(root)] = int(runs[1]) if runs else 0
        path.write_bytes(original)
    print(*(f"{count:>3} {path}" for path, count in paid.items() if count), sep="\n")
    loaded = [count for path, count in paid.items() if {"skills", "agents", "hooks"} & {path.parts[0]}]
    print(f"Mean paid runs for an edit of one of all {len(paid)} files: {statistics.mean(paid.values()):.2f}")
    print(f"Of one of the {len(loaded)} under skills/, agents/ and hooks/: {statistics.mean(loaded):.2f}")


@app.command()
def edits(toolkit: Folder, harness: str = str(HARNESS)) -> None:
    """Edit each file of a toolkit in turn, and count the runs that `record` then plans to pay for.

    Each skill is first recorded against a stand-in model on loopback, which reads every file of the skill's folder that
    SKILL.md names. --harness is the command to measure, such as that of an earlier release.
    """
    sys.path.append(str(ROOT / "tests"))
    with scratch() as folder:
        count_paid_runs(toolkit, harness, folder)


# What a suite costs


USD_A_MILLION = {
    "input_tokens": 3,
    "cache_creation_input_tokens": 3.75,
    "cache_read_input_tokens": 0.3,
    "output_tokens": 15,
}
"""Sonnet's list prices: a write to the cache costs 1.25 times the input, and a read a tenth."""
WORK = (
    "git status",
    "git diff",
    "cat *.py",
    "git log -p -3",
    "python3 -m unittest",
    "grep -rn price .",
    "git diff --stat",
)
TOKENS_A_REPLY = 300
REPLY_SECONDS = 1.5


class Billing:
    """Answers as a model that is given a task, and bills by the API's rules of caching, at four bytes a token.

    A request reads the longest cached prefix that ends at most 20 blocks before one of its marks, and writes the rest
    up to its last mark. What it writes can be read only once it has been answered.
    """

    def __init__(self) -> None:
        self.cached: set[int] = set()
        self.bills: list[tuple[str, Counter[str]]] = []

    def __call__(self, request: Any) -> Any:
        from support.standin import call, say

        from harness.model.wire import Reply, message_reply

        usage, written = self._usage(request.body)
        kind, skill = re.findall(r"TASK (\w+) (\w+)", request.text)[0]
        turns = [[call("Skill", skill=skill)]] * (kind == "asked") + [[call("Bash", command=line)] for line in WORK]
        time.sleep(REPLY_SECONDS)
        self.cached |= written
        self.bills.append((kind, usage))
        reply = message_reply(request.body, [*turns, [say("Done.")]][request.turn])
        body = reply.body.replace(b'{"input_tokens": 0, "output_tokens": 0}', json.dumps(usage).encode())
        return Reply(200, body, reply.content_type)

    def _usage(self, body: dict[str, Any]) -> tuple[Counter[str], set[int]]:
        blocks = [*body.get("tools", ()), *body["system"]]
        for message in body["messages"]:
            content = message["content"]
            blocks += [{"type": "text", "text": content}] if isinstance(content, str) else content
        blocks = [block for block in blocks if not block.get("text", "").startswith("x-anthropic-billing-header")]
        texts = [json.dumps(block | {"cache_control": None}, sort_keys=True) for block in blocks]
        keys = list(accumulate(texts, lambda key, text: hash((key, text)), initial=hash(body["model"])))
        sizes = list(accumulate((len(text) // 4 for text in texts), initial=0))
        marks = [end for end, block in enumerate(blocks, 1) if block.get("cache_control")]
        hits = (end for mark in marks for end in range(max(mark - 20, 0), mark + 1) if keys[end] in self.cached)
        read, marked = sizes[max(hits, default=0)], sizes[max(marks, default=0)]
        counts = (sizes[-1] - marked, marked - read, read, TOKENS_A_REPLY)
        return Counter(dict(zip(USD_A_MILLION, counts, strict=True))), {keys[mark] for mark in marks}

    def usd(self, kind: str | None = None) -> float:
        bills = (usage for own, usage in self.bills if kind in (None, own))
        return sum(count * USD_A_MILLION[key] for usage in bills for key, count in usage.items()) / 1e6


def bill_of(harness: str, jobs: int) -> Billing:
    from support.standin import StandIn

    with scratch() as folder, StandIn() as model:
        for name in (f"s{number}" for number in range(5)):
            cases: list[dict[str, object]] = [{"name": "work", "prompt": f"/{name} TASK work {name}", "trials": 3}]
            for number, kind in enumerate(("asked", "asked", "unrelated", "unrelated")):
                prompt = f"Request {number}: TASK {kind} {name}"
                cases.append({"name": f"{kind}-{number}", "prompt": prompt, "triggers": kind == "asked"})
            skill = component(name, "Read the change, and say what is wrong with it, line by line.\n" * 100)
            write(
                folder, {f"kit/skills/{name}/SKILL.md": skill, f"kit/cases/{name}.yaml": json.dumps({"cases": cases})}
            )
        model.answer = billing = Billing()
        env = {"PATH": os.environ["PATH"], "HOME": str(folder), "LANG": "C.UTF-8"} | model.env
        command = [harness, "record", str(folder / "kit"), "--yes", "--jobs", str(jobs)]
        done = subprocess.run(command, env=env, capture_output=True, text=True)
    if "25 cases: 25 pass" not in done.stdout:
        sys.exit(f"the suite wasn't recorded whole:\n{done.stdout}{done.stderr}")
    return billing


@app.command()
def cost(earlier: str, jobs: int = 4) -> None:
    """Bill 20 trigger cases and 5 cases of three trials, with this harness and with EARLIER, another release's command.

    The stand-in model makes seven calls for any task, after it has loaded the skill if it was asked for that.
    """
    sys.path.append(str(ROOT / "tests"))
    bills = {"earlier": bill_of(earlier, jobs), "this": bill_of(str(HARNESS), jobs)}
    print("| Harness | Requests | Must trigger | Must not | Trials | In all |\n|---|---|---|---|---|---|")
    for name, bill in bills.items():
        amounts = " | ".join(f"${bill.usd(kind):.2f}" for kind in ("asked", "unrelated", "work", None))
        print(f"| {name} | {len(bill.bills)} | {amounts} |")
    print(f"{bills['this'].usd() / bills['earlier'].usd():.2f} times the cost (target: at most 0.5)")


# survey


SKILLS = {"review": "review", "mend": "fix", "ship": "release"}
COMMANDS = (
    "git diff main...HEAD -- src/part{n}.py | head -200",
    "cd src && python -m pytest -q -k case{n} 2>&1 | tail -20",
    "grep -rn 'name{n}' src --include='*.py'",
    "gh pr view {n} --json title,body --jq '.title'",
    "git add src/part{n}.py && git commit -m \"$(cat <<'EOF'\nfix: part {n}\n\nIt was wrong.\nEOF\n)\"",
)
LINE = '    total = sum(item["price"] * item["count"] for item in basket)  # before tax\n'


def session(chance: random.Random) -> Iterator[dict[str, object]]:
    def entry(kind: str, content: object, **more: object) -> dict[str, object]:
        name = str(uuid.UUID(int=chance.getrandbits(128)))
        place = {"cwd": "/home/me/shop", "gitBranch": "topic", "sessionId": name, "parentUuid": name}
        message = {"id": name, "role": kind, "content": content, "usage": {"input_tokens": 1, "output_tokens": 1}}
        return {"type": kind, "uuid": name, "timestamp": "2026-03-01T10:00:00Z", "message": message} | place | more

    for _ in range(8):
        yield entry("user", f"<command-name>/{chance.choice(list(SKILLS))}</command-name>")
        yield entry("user", "Do the work.", isMeta=True)
        for _ in range(chance.randint(5, 55)):
            n = chance.getrandbits(40)
            path = f"/home/me/shop/src/part{n}.py"
            shell = ("Bash", {"command": chance.choice(COMMANDS).format(n=n)})
            edit = ("Edit", {"file_path": path, "old_string": LINE, "new_string": LINE * 4})
            tool, arguments = chance.choices([shell, edit, ("Read", {"file_path": path})], (4, 2, 4))[0]
            result = LINE * chance.randint(1, 75)
            yield entry("assistant", [{"type": "tool_use", "id": f"call{n}", "name": tool, "input": arguments}])
            shown = [{"type": "tool_result", "tool_use_id": f"call{n}", "content": result}]
            yield entry("user", shown, toolUseResult={"stdout": result})
        yield entry("assistant", [{"type": "text", "text": "That is done. Shall I go on?"}])


def build_transcripts(root: Path, size: int) -> int:
    """Returns the number of runs."""
    for name, kind in SKILLS.items():
        (root / "skills" / name).mkdir(parents=True)
        (root / "skills" / name / "SKILL.md").write_text(
            f"---\ndescription: Works.\nclass: {kind}\n---\nDo the work.\n"
        )
    (folder := root.parent / "transcripts").mkdir()
    chance, sessions = random.Random(1), 0
    while size > 0:
        sessions += 1
        size -= (folder / f"{sessions}.jsonl").write_text("".join(f"{json.dumps(e)}\n" for e in session(chance)))
    return 8 * sessions


@app.command()
def survey(megabytes: Annotated[int, typer.Argument()] = 1000) -> None:
    """Time `survey` on generated transcripts. No two shell commands are alike, which makes the most work."""
    with scratch() as folder:
        runs = build_transcripts(folder / "toolkit", megabytes * 1_000_000)
        command = [HARNESS, "survey", "toolkit", "--from", "transcripts"]
        cost = cost_of(Job(command, folder, (0, 1), f"\n{runs:,} runs, among"))
        for path in (folder / "transcripts").iterdir():
            path.write_bytes(re.sub(rb"<command-name>/\w+", b"<command-name>/clear", path.read_bytes()))
        idle = cost_of(Job(command, folder, (3,), "Found no run"))
    print(f"{megabytes:,} MB, {runs:,} runs: {cost.seconds:.1f} s, {cost.cpu_seconds:.1f} s of CPU (target: 8 s a GB)")
    print(f"With no run in them: {idle.seconds:.1f} s, {idle.cpu_seconds:.1f} s of CPU")
    print(f"{cost.megabytes:.0f} MB in the largest of its processes (target: 200 MB in all)")


if __name__ == "__main__":
    app()
