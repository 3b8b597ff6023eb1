"""Records a catalogue of behaviours, surveys the transcripts of the same runs, and compares the violations.

    python scripts/compare_survey.py ACCEPTANCE_FOLDER [--keep FOLDER]

It fails if a survey names a contract that the recording didn't, or misses a run.
"""

import argparse
import json
import runpy
import sys
import tempfile
from pathlib import Path
from typing import Any

import yaml

HARNESS = [sys.executable, "-m", "harness"]


def record(runner: dict[str, Any], behaviours: dict[str, Any], folder: Path) -> None:
    """Each run's transcripts are left under `folder`/tmp."""
    for name in ("home", "tmp"):
        (folder / name).mkdir(parents=True)
    runner["build_toolkit"](folder / "toolkit", behaviours)
    scripts = dict(pair for name, each in behaviours.items() for pair in runner["threads"](name, each["script"]))
    model = runner["start_model"](scripts)
    variables = {"ANTHROPIC_BASE_URL": f"http://127.0.0.1:{model.server_port}", "ANTHROPIC_API_KEY": runner["KEY"]}
    command = [*HARNESS, "record", folder / "toolkit", "--yes", "--jobs", "2", "--keep-world"]
    runner["run"](command, folder, TMPDIR=str(folder / "tmp"), **variables)
    model.shutdown()


def broken(runner: dict[str, Any], folder: Path, key: str, *arguments: object) -> dict[str, set[str]]:
    done = runner["run"]([*HARNESS, *arguments, folder / "toolkit", "--format", "json"], folder)
    return {each["skill"]: {found["contract"] for found in each["violations"]} for each in json.loads(done.stdout)[key]}


def with_allowances_in_the_file(toolkit: Path) -> None:
    """A survey reads the allowances of a whole case file, as one case's are meant for its own fixture."""
    for path in (toolkit / "cases").glob("*.yaml"):
        (case,) = yaml.safe_load(path.read_text())["cases"]
        path.write_text(yaml.safe_dump({"may": case.pop("may", {}), "cases": [case]}))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("acceptance", type=Path)
    parser.add_argument("--catalogue", type=Path)
    parser.add_argument("--keep", type=Path, help="Keep the recordings here, and use them again.")
    options = parser.parse_args()
    runner = runpy.run_path(str(options.acceptance / "behaviours.py"))
    behaviours = yaml.safe_load((options.catalogue or options.acceptance / "behaviours.yaml").read_text())
    alone = [[name] for name, each in behaviours.items() if runner["runs_alone"](each)]
    recorded: dict[str, set[str]] = {}
    surveyed: dict[str, set[str]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        for number, group in enumerate([[name for name in behaviours if [name] not in alone], *alone]):
            folder = Path(options.keep or scratch, str(number))
            if not folder.exists():
                record(runner, {name: behaviours[name] for name in group}, folder)
                with_allowances_in_the_file(folder / "toolkit")
            recorded |= broken(runner, folder, "cases", "assert")
            surveyed |= broken(runner, folder, "runs", "survey", "--from", folder / "tmp")

    failed = [name for name, contracts in recorded.items() if contracts]
    wrong = {name: more for name, found in surveyed.items() if (more := found - recorded[name])}
    lost = [name for name in behaviours if name not in surveyed and isinstance(behaviours[name]["expect"], list)]
    seen = [name for name in failed if surveyed.get(name)]
    print(f"A survey fails {len(seen)} of the {len(failed)} runs whose recording fails.")
    print(f"Not seen: {', '.join(name for name in failed if name not in seen)}")
    print(f"Named by a survey alone: {wrong or 'none'}. Runs not found: {lost or 'none'}.")
    return int(bool(wrong or lost or not failed))


if __name__ == "__main__":
    sys.exit(main())
