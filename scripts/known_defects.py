"""Check that each known defect of some real toolkits is reported, as a warning or an error.

    python scripts/known_defects.py FOLDER DEFECTS.tsv

Each folder in FOLDER is a toolkit. The table has a header, and the columns toolkit, path, line and kind. A finding
must be of that kind, and on that line or the next, as a reference can wrap.
"""

import argparse
import csv
import sys
from functools import cache
from pathlib import Path

from harness.api import Finding, HarnessError, check_toolkit

COLUMNS = ("toolkit", "path", "line", "kind")
RULES = {"dangling-agent-in-plugin": "unknown-agent"}
"""Any other kind is the name of a rule."""


def reports(finding: Finding, row: dict[str, str]) -> bool:
    is_there = finding.path == row["path"] and finding.line - int(row["line"]) in (0, 1)
    return is_there and finding.severity != "notice" and finding.rule == RULES.get(row["kind"], row["kind"])


def missed(folder: Path, rows: list[dict[str, str]]) -> list[dict[str, str]]:
    findings = cache(lambda name: check_toolkit(folder / name).findings)
    return [row for row in rows if not any(reports(finding, row) for finding in findings(row["toolkit"]))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("defects", type=argparse.FileType(encoding="utf-8-sig"))
    options = parser.parse_args()
    rows = list(csv.DictReader(options.defects, delimiter="\t", quoting=csv.QUOTE_NONE))
    if not rows or not all(all(map(row.get, COLUMNS)) and row["line"].isdecimal() for row in rows):
        parser.error(f"{options.defects.name} needs rows with {', '.join(COLUMNS)}, separated by tabs")
    try:
        unreported = missed(options.folder, rows)
    except HarnessError as error:
        parser.error(str(error))
    for row in unreported:
        print("not reported: {toolkit}/{path}:{line}: {kind}".format_map(row))
    print(f"{len(rows) - len(unreported)} of {len(rows)} known defects are reported.")
    sys.exit(bool(unreported))


if __name__ == "__main__":
    main()
