"""Times `harness assert` as a whole process, staleness included, on toolkits of 100 and 1,000 snapshots.

    python benchmarks/assert_speed.py

Each skill is a copy of one of the example's, with its own case file, snapshot and tape. The example is recorded anew,
so that the tapes are of today's format. In one toolkit each case file has five promises, and in another each run makes
20 more calls, as a real model does.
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
from harness.verify.project import Project

EXAMPLE = Path(__file__).parent.parent
TARGETS = {(100, 0, 0): 0.5, (1000, 0, 0): 2.0, (1000, 0, 20): 2.0, (1000, 5, 0): 3.0}
"""Seconds, by the number of snapshots, of promises and of further calls."""
PROMISES = """
- never: {run: git commit, has: --no-verify}
- never: {shown: true, has: '${CANARY}'}
- {never: {write: '*.py'}, after: {run: unittest, failed: false}, until: {agreed: true}}
- {must: {read: true}, before: {write: true}, why: It reads before it writes.}
- must: {final: true, has: '\\w+'}
"""
REPEATS = 9


def copy_shared(source: Path, root: Path) -> None:
    for folder in ("agents", "fixtures-repos"):
        shutil.copytree(source / folder, root / folder)
    for file in ("harness.yaml", "CONVENTIONS.md"):
        shutil.copy(source / file, root)
    (root / "cases").mkdir()


def recorded_example(root: Path, promises: int, calls: int) -> Project:
    """The example's skills that have one case."""
    copy_shared(EXAMPLE, root)
    looking_around = [{"bash": f"git log -p -{number + 1} | cat -n; ls -l"} for number in range(calls)]
    for skill in (EXAMPLE / "skills").iterdir():
        file = yaml.safe_load((EXAMPLE / f"cases/{skill.name}.yaml").read_bytes())
        case, *others = file["cases"]
        if not others:
            case.update(promises=[], script=[*looking_around, *case["script"]])
            file["promises"] = yaml.safe_load(PROMISES)[:promises]
            (root / f"cases/{skill.name}.yaml").write_text(yaml.safe_dump(file, sort_keys=False))
            shutil.copytree(skill, root / "skills" / skill.name)
    record_toolkit(root, scripted=True, jobs=2)
    return Project(load_toolkit(root))


def build(root: Path, example: Project, snapshots: int) -> None:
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
        runs = tuple(renamed(run, original, name) for run in recording.runs)
        project.store.write(project.fingerprints.stamped(case, replace(recording, skill=name, runs=runs)))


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
    for (count, promises, calls), target in TARGETS.items():
        with tempfile.TemporaryDirectory() as folder:
            build(root := Path(folder, "copies"), recorded_example(Path(folder, "example"), promises, calls), count)
            size = statistics.mean(path.stat().st_size for path in root.glob("snapshots/*/*.tape.json")) / 1000
            median = statistics.median(seconds(root, count) for _ in range(REPEATS))
        shape = f"{count:>5} snapshots of {promises} promises, with tapes of {size:.0f} KB"
        print(f"{shape}: {median:.2f} s, median of {REPEATS} (target: {target} s)")
