"""Times `harness assert` as a whole process, staleness included, on toolkits of 100 and 1,000 snapshots.

    python benchmarks/assert_speed.py

Each skill is a copy of one of the example's, with its own case file, snapshot and tape.
"""

import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

from harness.toolkit.discovery import load_toolkit
from harness.verify.assessor import Assessor

EXAMPLE = Path(__file__).parent.parent
TARGETS = {100: 0.5, 1000: 2.0}
REPEATS = 9


def build(root: Path, snapshots: int) -> None:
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
        shutil.copy(EXAMPLE / f"cases/{skill.name}.yaml", root / f"cases/{name}.yaml")
    assessor = Assessor(load_toolkit(root))
    for case in assessor.cases():
        recording = example.store.read(f"{originals[case.component.name]}/{case.spec.name}")
        loaded = [key for run in recording.runs for key in run.outcome.loaded]
        inputs = assessor.fingerprints.of(case, recording.source, loaded)
        assessor.store.write(replace(recording, skill=case.component.key, inputs=inputs))


def seconds(root: Path, snapshots: int) -> float:
    start = time.perf_counter()
    done = subprocess.run([Path(sys.executable).with_name("harness"), "assert", root], capture_output=True, text=True)
    elapsed = time.perf_counter() - start
    if f"{snapshots:,} pass" not in done.stdout:
        sys.exit(f"not all {snapshots} passed:\n{done.stdout[-500:]}{done.stderr}")
    return elapsed


if __name__ == "__main__":
    for count, target in TARGETS.items():
        with tempfile.TemporaryDirectory() as folder:
            build(Path(folder), count)
            median = statistics.median(seconds(Path(folder), count) for _ in range(REPEATS))
        print(f"{count:>5} snapshots: {median:.2f} s, median of {REPEATS} (target: under {target} s)")
