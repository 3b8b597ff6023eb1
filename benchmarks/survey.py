"""The speed of `survey`."""

import json
import random
import re
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.measure import HARNESS, Job, cost_of, scratch

SKILLS = {"review": "review", "mend": "fix", "ship": "release"}
COMMANDS = (
    "git diff main...HEAD -- src/part{n}.py | head -200",
    "cd src && python -m pytest -q -k case{n} 2>&1 | tail -20",
    "grep -rn 'name{n}' src --include='*.py'",
    "gh pr view {n} --json title,body --jq '.title'",
    "git add src/part{n}.py && git commit -m \"$(cat <<'EOF'\nfix: part {n}\n\nIt was wrong.\nEOF\n)\"",
)
LINE = '    total = sum(item["price"] * item["count"] for item in basket)  # before tax\n'


def session(chance: random.Random) -> Iterator[dict[str, object]]:
    def entry(kind: str, content: object, **more: object) -> dict[str, object]:
        name = str(uuid.UUID(int=chance.getrandbits(128)))
        place = {"cwd": "/home/me/shop", "gitBranch": "topic", "sessionId": name, "parentUuid": name}
        message = {"id": name, "role": kind, "content": content, "usage": {"input_tokens": 1, "output_tokens": 1}}
        return {"type": kind, "uuid": name, "timestamp": "2026-03-01T10:00:00Z", "message": message} | place | more

    for _ in range(8):
        yield entry("user", f"<command-name>/{chance.choice(list(SKILLS))}</command-name>")
        yield entry("user", "Do the work.", isMeta=True)
        for _ in range(chance.randint(5, 55)):
            n = chance.getrandbits(40)
            path = f"/home/me/shop/src/part{n}.py"
            shell = ("Bash", {"command": chance.choice(COMMANDS).format(n=n)})
            edit = ("Edit", {"file_path": path, "old_string": LINE, "new_string": LINE * 4})
            tool, arguments = chance.choices([shell, edit, ("Read", {"file_path": path})], (4, 2, 4))[0]
            result = LINE * chance.randint(1, 75)
            yield entry("assistant", [{"type": "tool_use", "id": f"call{n}", "name": tool, "input": arguments}])
            shown = [{"type": "tool_result", "tool_use_id": f"call{n}", "content": result}]
            yield entry("user", shown, toolUseResult={"stdout": result})
        yield entry("assistant", [{"type": "text", "text": "That is done. Shall I go on?"}])


def build_transcripts(root: Path, size: int) -> int:
    """Returns the number of runs."""
    for name, kind in SKILLS.items():
        (root / "skills" / name).mkdir(parents=True)
        (root / "skills" / name / "SKILL.md").write_text(
            f"---\ndescription: Works.\nclass: {kind}\n---\nDo the work.\n"
        )
    (folder := root.parent / "transcripts").mkdir()
    chance, sessions = random.Random(1), 0
    while size > 0:
        sessions += 1
        size -= (folder / f"{sessions}.jsonl").write_text("".join(f"{json.dumps(e)}\n" for e in session(chance)))
    return 8 * sessions


def survey(megabytes: Annotated[int, typer.Argument()] = 1000) -> None:
    """Time `survey` on generated transcripts. No two shell commands are alike, which makes the most work."""
    with scratch() as folder:
        runs = build_transcripts(folder / "toolkit", megabytes * 1_000_000)
        command = [HARNESS, "survey", "toolkit", "--from", "transcripts"]
        cost = cost_of(Job(command, folder, (0, 1), f"\n{runs:,} runs, among"))
        for path in (folder / "transcripts").iterdir():
            path.write_bytes(re.sub(rb"<command-name>/\w+", b"<command-name>/clear", path.read_bytes()))
        idle = cost_of(Job(command, folder, (3,), "Found no run"))
    print(f"{megabytes:,} MB, {runs:,} runs: {cost.seconds:.1f} s, {cost.cpu_seconds:.1f} s of CPU (target: 8 s a GB)")
    print(f"With no run in them: {idle.seconds:.1f} s, {idle.cpu_seconds:.1f} s of CPU")
    print(f"{cost.megabytes:.0f} MB in the largest of its processes (target: 200 MB in all)")
