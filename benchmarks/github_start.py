"""Times a scripted run with a stand-in GitHub against the same run without one.

    python benchmarks/github_start.py

Each is a whole `harness record` process. The third run also makes a first call of gh, for which the stand-in loads its
GraphQL parser and fetches origin.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

REPEATS = 7
SETUP = [{"switch": "topic", "files": {"a.txt": "a\n"}, "commit": "Add a", "push": True}]
GITHUB = {"pulls": [{"number": 1, "title": "Add a", "head": "topic"}]}
CASES: dict[str, dict[str, object]] = {
    "without": {"script": [{"bash": "git status"}]},
    "with": {"script": [{"bash": "git status"}], "github": GITHUB},
    "calling": {"script": [{"bash": "gh pr diff 1"}], "github": GITHUB},
}


def timed(case: dict[str, object]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        root, home = Path(folder, "toolkit"), Path(folder, "home")
        for path in (root / "cases", root / "skills/look", home):
            path.mkdir(parents=True)
        (root / "harness.yaml").write_text("accept_scripted: true\n")
        (root / "skills/look/SKILL.md").write_text("---\nname: look\ndescription: Looks.\n---\nLook.\n")
        (root / "cases/look.yaml").write_text(json.dumps({"cases": [{"fixture": "clean", "setup": SETUP, **case}]}))
        command, start = [sys.executable, "-m", "harness", "record", str(root), "--scripted"], time.perf_counter()
        subprocess.run(command, env={"PATH": os.environ["PATH"], "HOME": str(home)}, check=True, capture_output=True)
        return time.perf_counter() - start


if __name__ == "__main__":
    rounds = [[timed(case) for case in CASES.values()] for _ in range(REPEATS)]
    without, with_one, calling = map(statistics.median, zip(*rounds, strict=True))
    print(f"without GitHub {without:.2f} s, with {with_one:.2f} s, with a call of gh {calling:.2f} s")
    print(f"GitHub adds {with_one - without:.2f} s to the start (target: at most 0.5 s), medians of {REPEATS}")
