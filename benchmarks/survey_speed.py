"""Times `harness survey` as a whole process on 1 GB of generated transcripts, and measures its memory.

    python benchmarks/survey_speed.py [MEGABYTES]

Every call is within a run, and no two shell commands are alike, which is the most work that a survey can be given
for calls of this size. A call and its result take about 8 KB.
"""

import json
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from pathlib import Path

SECONDS_A_GIGABYTE = 20
MOST_MEGABYTES = 200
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


def build(root: Path, size: int) -> int:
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


def main() -> int:
    megabytes = int(sys.argv[1]) if sys.argv[1:] else 1000
    with tempfile.TemporaryDirectory() as folder:
        runs = build(Path(folder, "toolkit"), megabytes * 1_000_000)
        command = [sys.executable, "-m", "harness", "survey", "toolkit", "--from", "transcripts"]
        start = time.perf_counter()
        done = subprocess.run(command, cwd=folder, env={"PATH": os.defpath, "HOME": folder}, stdout=subprocess.PIPE)
        seconds = time.perf_counter() - start
    if f"\n{runs:,} runs, among".encode() not in done.stdout:
        sys.exit(f"The survey didn't find the {runs:,} runs.")
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    peak = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    processor = usage.ru_utime + usage.ru_stime
    print(f"{megabytes:,} MB, {runs:,} runs: {seconds:.1f} s ({processor:.1f} s of processor time), {peak:.0f} MB")
    # The peak is that of the larger process, and there can be two.
    return int(seconds > max(SECONDS_A_GIGABYTE * megabytes / 1000, 2) or 2 * peak > MOST_MEGABYTES)


if __name__ == "__main__":
    sys.exit(main())
