"""Runs the commands of docs/tutorial.md as the page gives them, and compares their exit codes and output.

follow_tutorial.py           on the page's practice toolkit
follow_tutorial.py FOLDER    on game-studios.tar.xz and superpowers.tar.xz in that folder
"""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

PAGE = Path(__file__).resolve().parent.parent / "docs/tutorial.md"
REAL = {
    "game-studios": (".claude/skills/code-review/SKILL.md", 72),
    "superpowers": ("skills/requesting-code-review/SKILL.md", 13),
}
"""A review skill of each, and the number of its other skills."""

_EXITS = re.compile(r"\s+# exits with (\d+)$")
_GIT_USER = "[user]\nname = Tutorial\nemail = tutorial@example.invalid\n"


class Block(NamedTuple):
    commands: str
    output: str
    """What the page shows of it. `…` stands for any text."""


def blocks() -> list[Block]:
    """From the first numbered step on. The harness is installed already."""
    steps = PAGE.read_text("utf-8").partition("\n## 1. ")[2]
    found = re.findall(r"^```sh\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", steps, re.M | re.S)
    return [Block(*block) for block in found]


def follow(steps: list[Block], folder: Path) -> None:
    """In one shell, with no credential and a HOME of its own."""
    (home := folder / "home").mkdir()
    (home / ".gitconfig").write_text(_GIT_USER)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    script = "set -e\n" + "printf '\\0'\n".join("".join(_checked(step.commands)) for step in steps)
    done = subprocess.run(
        ["bash", "-c", script],
        cwd=folder,
        env={"PATH": path, "HOME": str(home), "LANG": "C.UTF-8"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        timeout=600,
    )
    outputs = done.stdout.split("\0")
    if done.returncode:
        sys.exit(f"A command had the wrong exit code, in:\n{steps[len(outputs) - 1].commands}\n{outputs[-1]}")
    for step, output in zip(steps, outputs, strict=True):
        for line in step.output.splitlines():
            if not re.search(".*".join(map(re.escape, line.split("…"))), output):
                sys.exit(f"The page shows `{line}` after:\n{step.commands}\nThe output was:\n{output}")


def on_real_toolkit(name: str) -> list[Block]:
    """The first step gives way to what the page asks of readers who bring their own toolkit."""
    file, others = REAL[name]
    skill = Path(file).parent.name
    start = f"cd {name}\ngit init -q && git add -A && git commit -qm Start\nSKILL={skill} FILE={file}\n"

    def adapted(output: str) -> str:
        output = output.replace("skills/review-code/SKILL.md", file).replace("review-code", skill)
        lines = output.replace("1 exempt", f"{others} exempt").splitlines()
        return "\n".join(line for line in lines if "write-notes" not in line and "2 skills" not in line)

    return [Block(start, ""), *(Block(step.commands, adapted(step.output)) for step in blocks()[1:])]


def _checked(commands: str) -> Iterator[str]:
    for line in commands.splitlines():
        code = _EXITS.search(line)
        yield f"status=0; {line[: code.start()]} || status=$?; [ $status = {code[1]} ]\n" if code else f"{line}\n"


def main(archives: str | None = None) -> None:
    for name in REAL if archives else ["the practice toolkit"]:
        with tempfile.TemporaryDirectory() as folder:
            if archives:
                subprocess.run(["tar", "-xf", Path(archives, f"{name}.tar.xz"), "-C", folder], check=True)
            follow(on_real_toolkit(name) if archives else blocks(), Path(folder))
        print(f"The tutorial holds on {name}.")


if __name__ == "__main__":
    main(*sys.argv[1:2])
