"""Times `audit` and `score --mode mechanical` against `check`, as whole processes.

    python benchmarks/grading_speed.py TOOLKIT

The commands take turns, so that a busy moment slows them alike. Nothing is written.
"""

import resource
import statistics
import subprocess
import sys
import time
from pathlib import Path

COMMANDS = ("check", "audit", "score --mode mechanical --dry-run")
REPEATS = 15
TARGET = 2


def cpu_so_far() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def seconds(command: str, toolkit: str) -> tuple[float, float]:
    """On the clock, and of CPU."""
    start, cpu = time.perf_counter(), cpu_so_far()
    done = subprocess.run([Path(sys.executable).with_name("harness"), *command.split(), toolkit], capture_output=True)
    if done.returncode > (command == "check") or done.stderr:
        sys.exit(f"{command} failed:\n{done.stderr.decode()}")
    return time.perf_counter() - start, cpu_so_far() - cpu


def main(toolkit: str) -> None:
    rounds = [[seconds(command, toolkit) for command in COMMANDS] for _ in range(REPEATS)]
    medians = [[statistics.median(kind) for kind in zip(*runs, strict=True)] for runs in zip(*rounds, strict=True)]
    print(f"Medians of {REPEATS}. The target is at most {TARGET} times check.")
    for command, (clock, cpu) in zip(COMMANDS, medians, strict=True):
        print(
            f"{command:<34} {clock:.2f} s ({clock / medians[0][0]:.2f}x), CPU {cpu:.2f} s ({cpu / medians[0][1]:.2f}x)"
        )


if __name__ == "__main__":
    main(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)
