"""Runs check, assert, diff, report and survey on a copy of the example, as a user of macOS or Windows would.

    python scripts/try_free_commands.py

It needs neither the `record` extra nor pytest. The copy has Windows line endings, and a name that isn't ASCII.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
EXAMPLE = ("skills", "agents", "cases", "fixtures-repos", "snapshots", "harness.yaml", "CONVENTIONS.md")
SKILL = "skills/review-changes/SKILL.md"


def main(root: Path) -> None:
    copy_example(root)
    author = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false")
    for step in (["init", "-q"], ["-c", "core.autocrlf=false", "add", "-A"], [*author, "commit", "-qm", "First"]):
        subprocess.run(["git", *step], cwd=root, check=True)
    harness(root, 0, "check")
    harness(root, 0, "assert", holds="pass")
    harness(root, 0, "report", "--output", "report.html")
    if "review-changes" not in (root / "report.html").read_text("utf-8"):
        sys.exit("the report lacks a skill")
    write_transcript(root / "past/run.jsonl")
    harness(root, 1, "survey", "--from", "past", "--format", "json", holds="src/new.py")

    with (root / SKILL).open("ab") as file:
        file.write("\r\nRead [the notes](notes/日本.md).\r\n".encode())
    harness(root, 1, "check", holds="notes/日本.md")
    harness(root, 1, "check", "--format", "json", holds=SKILL)
    harness(root, 3, "assert", holds=f"{SKILL} changed")
    harness(root, None, "diff", "--base", "HEAD", holds="review-changes")
    print("check, assert, diff, report and survey work here.")


def copy_example(root: Path) -> None:
    root.mkdir()
    for source in (CHECKOUT / name for name in EXAMPLE):
        (shutil.copytree if source.is_dir() else shutil.copy)(source, root / source.name)
    for path in filter(Path.is_file, root.rglob("*")):
        path.write_bytes(path.read_bytes().replace(b"\r\n", b"\n").replace(b"\n", b"\r\n"))


def write_transcript(path: Path) -> None:
    """A review that writes a file, which its class forbids."""
    call = {"type": "tool_use", "id": "1", "name": "Write", "input": {"file_path": r"C:\app\src\new.py", "content": ""}}
    turns = [
        ("user", "<command-name>/review-changes</command-name>"),
        ("assistant", [call]),
        ("user", [{"type": "tool_result", "tool_use_id": "1", "content": "Done"}]),
    ]
    entries = (
        {
            "type": role,
            "uuid": str(number),
            "parentUuid": str(number - 1),
            "cwd": r"C:\app",
            "message": {"content": said},
        }
        for number, (role, said) in enumerate(turns)
    )
    path.parent.mkdir()
    path.write_text("".join(json.dumps(entry) + "\n" for entry in entries), "utf-8")


def harness(root: Path, code: int | None, *arguments: str, holds: str = "") -> None:
    """With no `code`, any that isn't an error will do."""
    done = subprocess.run([sys.executable, "-m", "harness", *arguments], cwd=root, capture_output=True)
    said = done.stdout.decode("utf-8")
    if done.returncode not in ([0, 1, 3] if code is None else [code]) or holds not in said:
        wanted = f"exit {code} and {holds!a}"
        sys.exit(
            f"harness {' '.join(arguments)} should give {wanted}, not {done.returncode}:\n{said!a}\n{done.stderr!r}"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder).resolve() / "my toolkït")
