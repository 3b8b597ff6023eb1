"""Holds `audit` and `score` to two public toolkits, and exits 1 if they fall short.

    python scripts/grade_real_toolkits.py FOLDER

FOLDER holds `game-studios` and `ywc`, as folders or as .tar.xz. Nothing in it is changed, and no model is called.
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness.grade.scoring.history import entry_of
from harness.grade.scoring.model import MECHANICAL
from harness.grade.scoring.scorecard import score_toolkit
from harness.toolkit.discovery import load_toolkit

YWC_CONFIG = """\
grade:
  preset: ywc
  style:
    name_prefix: ywc-
    description_prefix: (ywc) Use when
    description_scripts: [hangul, japanese]
    opening: "**Announce at start:**"
    tables: {Rationalization Defense: 5}
    readmes: [README.md, README.en.md, README.ja.md, README.ko.md]
    status_markers: [subagent-status-actions]
"""
YWC_SCORES = ".claude/skills/ywc-toolkit-eval/evals/history.mechanical.json"
SKILL, AGENT = "ywc-commit", "agent.ywc-go-reviewer"
FOLDER = f"claude-code/skills/{SKILL}"
SKILL_FILE, AGENT_FILE = f"{FOLDER}/SKILL.md", "claude-code/agents/ywc-go-reviewer.md"
# The defect, the axis that must drop, the file, a pattern and what replaces it.
DEFECTS = (
    ("a name without the prefix", "S2", SKILL_FILE, "name: ywc-", "name: "),
    ("no description prefix", "S2", SKILL_FILE, r"\(ywc\) Use when", "For"),
    ("no exclusion", "S2", SKILL_FILE, "Do not use", "Not"),
    ("no Korean trigger", "S2", SKILL_FILE, "[\uac00-\ud7a3]", "k"),
    ("no Japanese trigger", "S2", SKILL_FILE, "[\u3040-\u30ff\u4e00-\u9fff]", "j"),
    ("no announcement", "S2", SKILL_FILE, "Announce at start", "Say"),
    ("no table of excuses", "S2", SKILL_FILE, "## Rationalization Defense", "## Excuses"),
    ("a long body", "S2", SKILL_FILE, r"\Z", "More.\n" * 500),
    ("a forced load", "S2", SKILL_FILE, r"\Z", "See @ywc-plan.\n"),
    ("an empty README", "S2", f"{FOLDER}/README.ja.md", "(?s).+", ""),
    ("an unused reference", "S2", f"{FOLDER}/references/spare.md", r"\Z", "Text.\n" * 40),
    ("a long body", "S4", SKILL_FILE, r"\Z", "More.\n" * 500),
    ("a long description", "S4", SKILL_FILE, "Use when", "Use when" + " really" * 130),
    ("steps in the description", "S4", SKILL_FILE, "Use when", "Use when at Step 1 or"),
    ("a tiny reference", "S4", f"{FOLDER}/references/spare.md", r"\Z", "Text.\n"),
    ("an empty README", "S5", f"{FOLDER}/README.ja.md", "(?s).+", ""),
    ("a dead link", "S5", SKILL_FILE, r"\Z", "\n[More](references/gone.md)\n"),
    ("a dead pointer", "S5", SKILL_FILE, "Use when", "Use when (else use ywc-gone)"),
    ("every tool", "A3", AGENT_FILE, "(?m)^tools:.*", 'tools: "*"'),
    ("a reviewer that writes", "A3", AGENT_FILE, "(?m)^tools:.*", "tools: Read, Write"),
    ("no status", "A4", AGENT_FILE, "Status|subagent-status-actions", "State"),
    ("a stronger model", "A5", AGENT_FILE, "(?m)^model:.*", "model: opus"),
    ("a weaker model", "A5", AGENT_FILE, "(?m)^model:.*", "model: haiku"),
    ("an inherited model", "A5", AGENT_FILE, "(?m)^model:.*", "model: inherit"),
    ("no model", "A5", AGENT_FILE, "(?m)^model:.*\n", ""),
)

Check = tuple[str, object, object]
"""What is checked, what was found and what is due."""


def harness(*arguments: str | Path) -> Any:
    command = [sys.executable, "-m", "harness", *arguments, "--format", "json"]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def game_studios(root: Path) -> Iterator[Check]:
    audit = harness("audit", root)
    for kind, due in (("skills", (73, 72, 360)), ("agents", (49, 49, 245))):
        found = tuple(audit["summary"][kind][key] for key in ("total", "with_specs", "spec_cases"))
        yield f"game-studios: {kind}, specs that parse, cases", found, due
    yield "game-studios: not in the catalog", audit["catalog"]["missing"], ["vertical-slice"]
    for mode in ("spec", "category"):
        yield f"game-studios: can't be judged by {mode}", unassessable(root, mode), ["vertical-slice"]


def unassessable(root: Path, mode: str) -> list[str]:
    results = harness("judge", root, "--mode", mode, "--dry-run")["judgements"]
    return [result["item"] for result in results if result["state"] == "unassessable"]


def ywc(root: Path) -> Iterator[Check]:
    (root / "harness.yaml").write_text(YWC_CONFIG)
    committed = {key.rpartition("/")[2]: axes for key, axes in json.loads((root / YWC_SCORES).read_bytes()).items()}
    items = harness("score", root, "--mode", "mechanical")["items"]
    ours = {item["item"].removeprefix("agent."): item["axes"] for item in items}
    for axis in MECHANICAL:
        pairs = {name: (ours[name][axis]["score"], axes[axis]) for name, axes in committed.items() if axis in axes}
        differences = {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}
        yield f"ywc: differences in {axis} over {len(pairs)} items (ours, theirs)", differences, {}
    yield "ywc: has no trigger cases", unassessable(root, "triggers"), ["ywc-toolkit-eval"]
    for defect, axis, file, pattern, replacement in DEFECTS:
        score = score_with(root, root / file, pattern, replacement, axis)
        before = committed[(SKILL if axis[0] == "S" else AGENT).removeprefix("agent.")][axis]
        yield f"ywc: {defect} takes {axis} from {before} to {score}", isinstance(score, int) and score < before, True


def score_with(root: Path, path: Path, pattern: str, replacement: str, axis: str) -> int | str:
    original = path.read_text("utf-8") if path.exists() else ""
    path.parent.mkdir(exist_ok=True)
    path.write_text(re.sub(pattern, replacement, original), "utf-8")
    item = SKILL if axis[0] == "S" else AGENT
    scores = entry_of(score_toolkit(load_toolkit(root), [item], "mechanical"))
    if original:
        path.write_text(original, "utf-8")
    else:
        path.unlink()
    return scores.items[item].axes[axis]


def copy_of(folder: Path, name: str, scratch: str) -> Path:
    if (folder / name).is_dir():
        shutil.copytree(folder / name, Path(scratch, name), symlinks=True)
    else:
        subprocess.run(["tar", "-xf", folder / f"{name}.tar.xz", "-C", scratch], check=True)
    return Path(scratch, name)


def main(folder: Path) -> int:
    with tempfile.TemporaryDirectory() as scratch:
        checks = [*game_studios(copy_of(folder, "game-studios", scratch)), *ywc(copy_of(folder, "ywc", scratch))]
    return report(checks)


def report(checks: list[Check]) -> int:
    for what, found, due in checks:
        print(
            f"ok    {what}" + ("" if due is True else f": {found}")
            if found == due
            else f"FAIL  {what}: {found}, not {due}"
        )
    return int(any(found != due for _, found, due in checks))


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])) if len(sys.argv) == 2 else __doc__)
