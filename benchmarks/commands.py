"""Every command, the pytest plugin and the API, at two sizes."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.copies import append, build_copies, git, record_example
from benchmarks.measure import HARNESS, Cost, Job, cost_of, scratch
from harness.record.runtimes.launcher import bundled_runtime

MAX_MEGABYTES = 150
ONE = "explain-history-0"
CARRY = "record --carry Reworded."
COMMANDS = (
    *("check", "assert", "diff --base HEAD", "diff --base HEAD~1", "report --output ../report.html", "review"),
    *("graph", "explain dead-link", "audit", "audit --instructions", "score --dry-run", "judge --dry-run"),
    *("baseline --output ../baseline.json", "gauntlet --dry-run", "defects", "fix --dry-run", "import --dry-run"),
    *("new skill added", "init --yes", "record --scripted --dry-run", CARRY),
)
WITH_CLAUDE_CODE = (f"record --scripted --forget --skill {ONE}", f"rerun --skill {ONE}", f"calibrate --skill {ONE}")
API = "import harness; harness.check_toolkit('.'); print(len(harness.assert_toolkit('.').cases), 'cases')"
OWN_COST = """
import atexit, resource, sys
from harness.cli import program
def tell():
    used = resource.getrusage(resource.RUSAGE_SELF)
    with open("../own-cost", "w") as file:
        print(used.ru_utime + used.ru_stime, used.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3), file=file)
atexit.register(tell)
program()
"""
QUIT_AT_A_TERMINAL = """
import os, pty, sys
typed = iter([b"q\\n", b""])
sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:], stdin_read=lambda _: next(typed))))
"""


def jobs_in(root: Path, count: int) -> dict[str, Job]:
    python, any_verdict = sys.executable, (0, 1, 3)
    jobs = {line: Job([HARNESS, *line.split()], root, any_verdict) for line in COMMANDS}
    jobs["assert"] = Job([HARNESS, "assert"], root, prints=f"{count:,} pass")
    jobs[CARRY] = jobs[CARRY]._replace(prints=f"{count:,} pass")
    jobs |= {line: Job([python, "-c", OWN_COST, *line.split()], root, any_verdict) for line in WITH_CLAUDE_CODE}
    trying = [python, "-c", QUIT_AT_A_TERMINAL, HARNESS, "try", "--claude", bundled_runtime()]
    pytest = [python, "-m", "pytest", "-q", "-p", "no:cacheprovider", "--skill-harness", "-m", "skill_harness"]
    return jobs | {
        "try": Job(trying, root, any_verdict, f"{count:,} pass"),
        "pytest": Job(pytest, root, prints=f"{count} passed"),
        "API": Job([python, "-c", API], root, prints=f"{count} cases"),
    }


def cost_at_rest(name: str, job: Job) -> Cost:
    """Starts from the committed files. Of a command that starts Claude Code, only our own process counts."""
    root = job.folder
    git(root, "reset", "-q", "--hard")
    git(root, "clean", "-qfdx")
    if name == CARRY:
        for skill in root.glob("skills/*/SKILL.md"):
            append(skill, "\nThank you.\n")
        (root / "skills" / ONE).rename(root / "skills/renamed")
    cost = cost_of(job)
    if name in WITH_CLAUDE_CODE:
        return Cost(cost.seconds, *map(float, (root.parent / "own-cost").read_text().split()))
    return cost


def commands(
    only: Annotated[list[str] | None, typer.Argument()] = None,
    size: int = 100,
    calls: int = 0,
    varied: bool = False,
    keep: Path | None = None,
) -> None:
    """Run the commands, the pytest plugin and the API on copies of the example's skills, and on ten times as many.

    Each copy has a case file, a snapshot and a tape. It fails if one grows faster than its input, or passes 150 MB.
    --calls lengthens the tapes. --varied adds trials, models, judgements, trigger cases and a large shared file.
    --keep is a folder that keeps the toolkits for the next time.
    """
    with scratch() as temporary:
        folder, sides, misses = (keep or temporary).resolve(), [], []
        if not (example := folder / f"example-{calls}").exists():
            record_example(example, calls)
        for count in (size, size * 10):
            if not (root := folder / f"{'varied' if varied else 'plain'}-{calls}-{count}/toolkit").exists():
                build_copies(root, example, count, varied=varied)
            sides.append(jobs_in(root, count))
        print(f"| Command | CPU time at {size:,} | At {size * 10:,} | Growth | Peak memory |\n|---|---|---|---|---|")
        for name in (name for name in sides[0] if not only or name in only or name.split()[0] in only):
            small, large = (cost_at_rest(name, jobs[name]) for jobs in sides)
            growth = large.cpu_seconds / small.cpu_seconds
            times = f"{small.cpu_seconds:.2f} s | {large.cpu_seconds:.2f} s | {growth:.1f}"
            print(f"| `{name}` | {times} | {large.megabytes:.0f} MB |", flush=True)
            misses += [name] * (growth > 10 or large.megabytes > MAX_MEGABYTES)
    if misses:
        sys.exit(f"These miss a target: {', '.join(misses)}")
