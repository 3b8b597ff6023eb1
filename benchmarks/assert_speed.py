"""Times `harness assert` as a whole process, staleness included, on toolkits of 100 and 1,000 snapshots.

    python benchmarks/assert_speed.py

Each skill is a copy of one of the example's, with its own case file, snapshot and tape. A short run is the
example's own, and a long one makes 20 more calls. Each figure is the median of 9.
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

import yaml
from msgspec import structs

from harness import Run, record_toolkit
from harness.toolkit.discovery import load_toolkit
from harness.verify.assessor import Assessor

EXAMPLE = Path(__file__).parent.parent
TARGETS = {100: 0.5, 1000: 2.0}
REPEATS = 9
LOOKING_AROUND = [{"bash": f"git log -p -{number} | cat -n; ls -l"} for number in range(1, 21)]


def recorded_example(root: Path) -> Assessor:
    """Recorded anew, so that the tapes are of today's format. A long run first reads files, as a real model does."""
    for folder in ("agents", "cases", "fixtures-repos", "skills"):
        shutil.copytree(EXAMPLE / folder, root / folder)
    for file in ("harness.yaml", "CONVENTIONS.md"):
        shutil.copy(EXAMPLE / file, root)
    for path in (root / "cases").glob("*.yaml") if root.name == "long" else ():
        cases = yaml.safe_load(path.read_bytes())
        for case in cases["cases"]:
            case["script"] = [*LOOKING_AROUND, *case["script"]]
        path.write_text(yaml.safe_dump(cases))
    record_toolkit(root, scripted=True, jobs=2)
    return Assessor(load_toolkit(root))


def build(root: Path, example: Assessor, snapshots: int) -> None:
    source = example.toolkit.root
    for folder in ("agents", "fixtures-repos"):
        shutil.copytree(source / folder, root / folder)
    for file in ("harness.yaml", "CONVENTIONS.md"):
        shutil.copy(source / file, root)
    single = [skill for skill in example.toolkit.skills if len(example.book.cases_of(skill)) == 1]
    originals = {}
    for number, skill in enumerate(islice(cycle(single), snapshots)):
        name = f"{skill.name}-{number}"
        originals[name] = skill.name
        shutil.copytree(source / "skills" / skill.name, root / "skills" / name)
        (root / "cases").mkdir(exist_ok=True)
        shutil.copy(source / f"cases/{skill.name}.yaml", root / f"cases/{name}.yaml")
    assessor = Assessor(load_toolkit(root))
    for case in assessor.cases():
        name, original = case.component.key, originals[case.component.name]
        recording = example.store.read(f"{original}/{case.spec.name}")
        runs = tuple(renamed(run, original, name) for run in recording.runs)
        assessor.store.write(assessor.fingerprints.stamped(case, replace(recording, skill=name, runs=runs)))


def renamed(run: Run, old: str, new: str) -> Run:
    loaded = tuple(new if key == old else key for key in run.outcome.loaded)
    opened = tuple(path.replace(f"skills/{old}/", f"skills/{new}/") for path in run.tape.opened)
    return Run(structs.replace(run.outcome, loaded=loaded), run.effects, structs.replace(run.tape, opened=opened))


def seconds(root: Path, snapshots: int) -> float:
    start = time.perf_counter()
    done = subprocess.run([Path(sys.executable).with_name("harness"), "assert", root], capture_output=True, text=True)
    elapsed = time.perf_counter() - start
    if f"{snapshots:,} pass" not in done.stdout:
        sys.exit(f"not all {snapshots} passed:\n{done.stdout[-500:]}{done.stderr}")
    return elapsed


if __name__ == "__main__":
    for length in ("short", "long"):
        with tempfile.TemporaryDirectory() as folder:
            example = recorded_example(Path(folder, length))
            for count, target in TARGETS.items():
                build(root := Path(folder, str(count)), example, count)
                size = statistics.mean(path.stat().st_size for path in root.glob("snapshots/*/*.tape.json")) / 1000
                median = statistics.median(seconds(root, count) for _ in range(REPEATS))
                print(
                    f"{count:>5} {length} runs, with tapes of {size:.0f} KB: {median:.2f} s (target: under {target} s)"
                )
