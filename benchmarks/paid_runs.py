"""Edits each file of a toolkit in turn, and counts the runs that `harness record` would then pay for.

    python benchmarks/paid_runs.py TOOLKIT [HARNESS]

HARNESS is the command to measure, such as that of an earlier release. Each skill is recorded once, on the live path,
against a stand-in model on loopback. That model reads every file of the skill's folder that SKILL.md names, which is
more than a real model usually does. Prose gains a sentence, code a comment, and JSON a key. The count is the plan's.
"""

import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.standin import Request, StandIn, call, say

COMMENTS = {".js": "// A note.", ".cjs": "// A note.", ".ts": "// A note.", ".html": "<!-- A note. -->"}


def reader(root: Path):
    def answer(request: Request) -> list[dict]:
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


def main(toolkit: Path, harness: str, folder: Path) -> None:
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


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), (*sys.argv[2:], str(Path(sys.executable).with_name("harness")))[0], Path(scratch))
