"""Runs a command as a whole process, and measures its time and memory."""

import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

ROOT = Path(__file__).resolve().parents[1]
HARNESS = Path(sys.executable).with_name("harness")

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


def component(name: str, body: str = "", keys: str = "") -> str:
    return f"---\nname: {name}\ndescription: Does one thing.\nmetadata: {{class: review}}\n{keys}---\n{body}\n"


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
