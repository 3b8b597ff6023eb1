"""Every command, at two sizes."""

import shutil
import sys
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path
from typing import Annotated

import typer
import yaml
from msgspec import structs

from benchmarks.measure import HARNESS, ROOT, Job, cost_of, scratch, write
from harness import Run, record_toolkit
from harness.toolkit.discovery import load_toolkit
from harness.verify.project import Project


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
