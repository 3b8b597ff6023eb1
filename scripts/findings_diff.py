"""Show the findings that a change gains and loses on real toolkits.

    python scripts/findings_diff.py FOLDER [--base REV]

Each folder in FOLDER is a toolkit. It is checked by the code at REV (default: HEAD), and by the working tree.
"""

import argparse
import io
import json
import subprocess
import sys
import tempfile
import zipfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

REPOSITORY = Path(__file__).resolve().parents[1]


class Finding(NamedTuple):
    rule: str
    severity: str
    path: str
    line: int
    message: str


def findings(code: Path, toolkit: Path) -> set[Finding]:
    """`python -m` takes the package from the working directory."""
    command = [sys.executable, "-m", "harness", "check", str(toolkit), "--format", "json"]
    done = subprocess.run(command, cwd=code, capture_output=True, encoding="utf-8")
    if not done.stdout.startswith("{"):
        sys.exit(f"{toolkit}: {done.stderr}")
    return {
        Finding(found["rule"], found["severity"], f"{toolkit.name}/{place['path']}", place["line"], place["message"])
        for found in json.loads(done.stdout)["findings"]
        for place in found.get("places", [found])
    }


def unpack(revision: str, folder: Path) -> None:
    command = ["git", "archive", "--format=zip", "--end-of-options", revision, "harness"]
    done = subprocess.run(command, cwd=REPOSITORY, capture_output=True)
    if done.returncode:
        sys.exit(done.stderr.decode(errors="replace"))
    zipfile.ZipFile(io.BytesIO(done.stdout)).extractall(folder)


def report(before: set[Finding], after: set[Finding]) -> str:
    changes = sorted([*((found, "+") for found in after - before), *((found, "-") for found in before - after)])
    lines = [f"{sign} {f.path}:{f.line}: {f.severity}[{f.rule}] {f.message}" for f, sign in changes]
    counts = Counter((found.rule, sign) for found, sign in changes)
    lines += [f"{rule}: +{counts[rule, '+']} -{counts[rule, '-']}" for rule in sorted({rule for rule, _ in counts})]
    total = f"{len(after - before)} gained, {len(before - after)} lost, {len(before & after)} unchanged."
    return "\n".join([*lines, total])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--base", default="HEAD", metavar="REV")
    options = parser.parse_args()
    toolkits = sorted(path for path in options.folder.resolve().glob("[!.]*") if path.is_dir())
    if not toolkits:
        parser.error(f"{options.folder} holds no folders")
    with tempfile.TemporaryDirectory() as base:
        unpack(options.base, Path(base))
        before, after = ({f for kit in toolkits for f in findings(code, kit)} for code in (Path(base), REPOSITORY))
    print(report(before, after))


if __name__ == "__main__":
    main()
