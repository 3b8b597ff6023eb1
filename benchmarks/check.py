"""The speed of `check`, against another linter's."""

import shutil
import subprocess
import sys
from itertools import product
from pathlib import Path

from benchmarks.measure import HARNESS, Job, compare, scratch

RIVAL = "agnix==0.59.3"


def install_rival(folder: Path) -> Path:
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/pip", "install", "--quiet", "--disable-pip-version-check", RIVAL], check=True)
    return folder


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
