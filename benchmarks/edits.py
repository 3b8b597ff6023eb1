"""How many paid runs an edit costs."""

import json
import os
import re
import shutil
import statistics
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks.measure import HARNESS, ROOT, Folder, scratch

COMMENTS = {".js": "// A note.", ".cjs": "// A note.", ".ts": "// A note.", ".html": "<!-- A note. -->"}


def reader(root: Path) -> Callable[[Any], list[Any]]:
    from support.standin import call, say

    def answer(request: Any) -> list[Any]:
        if request.turn:
            return [say("Done.")]
        folder = re.findall(r"Base directory for this skill: ([\w/.-]+)", request.text)[-1]
        own = next(root.glob(f"**/skills/{Path(folder).name}"))
        text = (own / "SKILL.md").read_text()
        named = [p for p in sorted(own.rglob("*")) if p.is_file() and p.name != "SKILL.md" and p.name in text]
        reads = [call("Read", file_path=f"{folder}/{path.relative_to(own)}") for path in named]
        return [call("Bash", command="git status"), *reads]

    return answer


def edited(path: Path) -> bytes:
    data = path.read_bytes()
    if path.suffix == ".json" and data.startswith(b"{"):
        return json.dumps(json.loads(data) | {"description": "Another description."}).encode()
    line = "One more sentence." if path.suffix == ".md" else COMMENTS.get(path.suffix, "# A note.")
    return data + f"\n{line}\n".encode()


def count_paid_runs(toolkit: Path, harness: str, folder: Path) -> None:
    from support.standin import StandIn

    root = shutil.copytree(toolkit, folder / "toolkit", symlinks=True, ignore=shutil.ignore_patterns(".git"))
    files = [path for path in sorted(root.rglob("*")) if path.is_file() and not path.is_symlink()]
    (root / "harness.yaml").write_text("assign: {'*': review}\n")
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), "LANG": "C.UTF-8"}

    def record(*flags: str, **more: str) -> str:
        done = subprocess.run(
            [harness, "record", root, "--jobs", "2", *flags], env=env | more, capture_output=True, text=True
        )
        return done.stdout + done.stderr

    with StandIn() as model:
        model.answer = reader(root)
        output = record("--yes", **model.env)
    if "Nothing to record" not in record("--dry-run"):
        sys.exit(f"the toolkit wasn't recorded whole:\n{output}")
    paid = {}
    for path in files:
        original = path.read_bytes()
        path.write_bytes(edited(path))
        runs = re.search(r"^(\d+) runs?, at most", record("--dry-run"), re.MULTILINE)
        paid[path.relative_to(root)] = int(runs[1]) if runs else 0
        path.write_bytes(original)
    print(*(f"{count:>3} {path}" for path, count in paid.items() if count), sep="\n")
    loaded = [count for path, count in paid.items() if {"skills", "agents", "hooks"} & {path.parts[0]}]
    print(f"Mean paid runs for an edit of one of all {len(paid)} files: {statistics.mean(paid.values()):.2f}")
    print(f"Of one of the {len(loaded)} under skills/, agents/ and hooks/: {statistics.mean(loaded):.2f}")


def edits(toolkit: Folder, harness: str = str(HARNESS)) -> None:
    """Edit each file of a toolkit in turn, and count the runs that `record` then plans to pay for.

    Each skill is first recorded against a stand-in model on loopback, which reads every file of the skill's folder that
    SKILL.md names. --harness is the command to measure, such as that of an earlier release.
    """
    sys.path.append(str(ROOT / "tests"))
    with scratch() as folder:
        count_paid_runs(toolkit, harness, folder)
