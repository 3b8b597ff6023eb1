"""Times `harness assert` as a whole process, staleness included, on toolkits of 100 and 1,000 snapshots.

    python benchmarks/assert_speed.py

Each skill is a copy of one of the example's, with its own case file, snapshot and tape. The last toolkit has five
promises in each case file, and the others have none.
"""

import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from functools import cache
from itertools import cycle, islice
from pathlib import Path

import yaml
from msgspec import structs

from harness.toolkit.discovery import load_toolkit
from harness.verify.assessor import Assessor

EXAMPLE = Path(__file__).parent.parent
TARGETS = {(100, 0): 0.5, (1000, 0): 2.0, (1000, 5): 3.0}
"""Seconds, by the number of snapshots and of promises."""
PROMISES = """
- never: {run: git commit, has: --no-verify}
- never: {shown: true, has: '${CANARY}'}
- {never: {write: '*.py'}, after: {run: unittest, failed: false}, until: {agreed: true}}
- {must: {read: true}, before: {write: true}, why: It reads before it writes.}
- must: {final: true, has: '\\w+'}
"""
REPEATS = 9


def build(root: Path, snapshots: int, promises: int = 0) -> None:
    example = Assessor(load_toolkit(EXAMPLE))
    for folder in ("agents", "fixtures-repos"):
        shutil.copytree(EXAMPLE / folder, root / folder)
    for file in ("harness.yaml", "CONVENTIONS.md"):
        shutil.copy(EXAMPLE / file, root)
    single = [skill for skill in example.toolkit.skills if len(example.book.cases_of(skill)) == 1]
    originals = {}
    for number, skill in enumerate(islice(cycle(single), snapshots)):
        name = f"{skill.name}-{number}"
        originals[name] = skill.name
        shutil.copytree(EXAMPLE / "skills" / skill.name, root / "skills" / name)
        (root / "cases").mkdir(exist_ok=True)
        (root / f"cases/{name}.yaml").write_text(case_file(skill.name, promises))
    assessor = Assessor(load_toolkit(root))
    for case in assessor.cases():
        recording = example.store.read(f"{originals[case.component.name]}/{case.spec.name}")
        key = case.component.key
        runs = (
            replace(run, outcome=structs.replace(run.outcome, loaded=(key, *run.outcome.loaded)))
            for run in recording.runs
        )
        assessor.store.write(assessor.fingerprints.stamped(case, replace(recording, skill=key, runs=tuple(runs))))


@cache
def case_file(skill: str, promises: int) -> str:
    file = yaml.safe_load((EXAMPLE / f"cases/{skill}.yaml").read_text())
    file["promises"] = yaml.safe_load(PROMISES)[:promises]
    for case in file["cases"]:
        case.pop("promises", None)
    return yaml.safe_dump(file, sort_keys=False)


def seconds(root: Path, snapshots: int) -> float:
    start = time.perf_counter()
    done = subprocess.run([Path(sys.executable).with_name("harness"), "assert", root], capture_output=True, text=True)
    elapsed = time.perf_counter() - start
    if f"{snapshots:,} pass" not in done.stdout:
        sys.exit(f"not all {snapshots} passed:\n{done.stdout[-500:]}{done.stderr}")
    return elapsed


if __name__ == "__main__":
    for (count, promises), target in TARGETS.items():
        with tempfile.TemporaryDirectory() as folder:
            build(Path(folder), count, promises)
            median = statistics.median(seconds(Path(folder), count) for _ in range(REPEATS))
        print(f"{count:>5} snapshots of {promises} promises: {median:.2f} s, median of {REPEATS} (target: {target} s)")
