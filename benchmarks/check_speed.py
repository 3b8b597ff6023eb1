"""Times `harness check` against skillsaw and agnix as whole processes, and on ten copies of the toolkit.

    python benchmarks/check_speed.py TOOLKIT [--rivals VENV]

The rivals are installed in a temporary environment, unless one that has them is given. Each program runs on a copy
of the toolkit with an empty HOME, in turns, after one run to warm the caches.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

RIVALS = ("skillsaw==0.22.0", "agnix==0.59.3")
HARNESS = Path(sys.executable).with_name("harness")


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def install_rivals(folder: Path) -> Path:
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/pip", "install", "--quiet", "--disable-pip-version-check", *RIVALS], check=True)
    return folder


def run(command: list[str | Path], toolkit: Path, home: Path) -> Cost:
    environment = {"PATH": os.environ["PATH"], "HOME": str(home), "LANG": "C.UTF-8"}
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=toolkit, env=environment, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        output.seek(0)
        text = output.read().decode(errors="replace")
    if os.waitstatus_to_exitcode(status) not in (0, 1) or not text or "Traceback" in text:
        sys.exit(f"{command[0]} failed:\n{text[-1000:]}")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3))


def components(toolkit: Path) -> int:
    report = subprocess.run([HARNESS, "check", toolkit, "--format", "json"], capture_output=True).stdout
    return sum(json.loads(report)["checked"].values())


def measure(toolkit: Path, rivals: Path, scratch: Path, repeats: int) -> dict[str, Cost]:
    one, ten, home = scratch / "one", scratch / "ten", scratch / "home"
    home.mkdir()
    for copy in (one, *(ten / f"copy{number}" for number in range(10))):
        shutil.copytree(toolkit, copy, symlinks=True, ignore=shutil.ignore_patterns(".git", ".venv", "node_modules"))
    print(f"{components(one):,} skills, agents and commands, and {components(ten):,} in the ten copies")
    runs: dict[str, tuple[list[str | Path], Path]] = {
        "harness check": ([HARNESS, "check"], one),
        "agnix": ([rivals / "bin/agnix", "."], one),
        "skillsaw": ([rivals / "bin/skillsaw", "lint", "."], one),
        "harness check, ten copies": ([HARNESS, "check"], ten),
    }
    rounds = [{name: run(*job, home) for name, job in runs.items()} for _ in range(repeats + 1)][1:]
    return {name: Cost(*map(statistics.median, zip(*(costs[name] for costs in rounds), strict=True))) for name in runs}


def report(costs: dict[str, Cost]) -> None:
    print("\n| Program | Time | CPU time | Peak memory |\n|---|---|---|---|")
    for name, cost in costs.items():
        print(f"| {name} | {cost.seconds:.2f} s | {cost.cpu_seconds:.2f} s | {cost.megabytes:.0f} MB |")
    ours, agnix, skillsaw, tenfold = costs.values()
    print(f"\n{skillsaw.seconds / ours.seconds:.1f} times as fast as skillsaw (target: at least 10)")
    print(f"{ours.seconds / agnix.seconds:.2f} times the time of agnix (target: at most 1.5)")
    print(f"{tenfold.seconds / ours.seconds:.1f} times the time for ten copies (target: at most 11, in under 300 MB)")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("toolkit", type=Path)
    parser.add_argument("--rivals", type=Path, metavar="VENV")
    parser.add_argument("--repeats", type=int, default=9, metavar="N")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        rivals = options.rivals.resolve() if options.rivals else install_rivals(Path(folder, "rivals"))
        report(measure(options.toolkit, rivals, Path(folder), options.repeats))
