"""What a reader has in front of them when they start a page of the manual."""

import shutil
import sys

from support.judge import judging
from support.manual import ROOT, blocks
from support.standin import call, say
from support.transcripts import Session

EXAMPLE = ("skills", "agents", "cases", "fixtures-repos", "snapshots", "harness.yaml", "CONVENTIONS.md")
COMMIT = "git init -q && git add -A && git commit -qm Start && git update-ref refs/remotes/origin/main HEAD"


def example(reader):
    for source in (ROOT / name for name in EXAMPLE):
        (shutil.copytree if source.is_dir() else shutil.copy)(source, reader.root / source.name)
    reader.type(COMMIT)


def past_runs(reader):
    """Three runs of the guide's review skill, of which the last wrote a file."""
    text = "Read the diff, and tell the user what could go wrong. Change nothing."
    for day in ("02", "03", "04"):
        session = Session(day=f"2026-03-{day}")
        session.types("review-code", text=text)
        session.bash("git diff")
        if day == "04":
            session.bash("echo 'Looks fine.' > REVIEW.md")
        session.says("It looks fine.")
        session.save(reader.home / f".claude/projects/shop/{day}.jsonl")


def practice(reader):
    """The guide's toolkit, with its dead link mended."""
    past_runs(reader)
    reader.follow([block for block in blocks("docs/guide.md") if block.heading == "Pick a toolkit"])
    reader.save("skills/commit-work/style.md", "Be brief.\n")


def surveyed(reader):
    example(reader)
    for command in ("git diff", "git push origin HEAD"):
        session = Session(day="2026-03-04")
        session.types("review-changes", text=(ROOT / "skills/review-changes/SKILL.md").read_text().split("---\n", 2)[2])
        session.bash(command)
        session.says("Done.")
        session.save(reader.home / f".claude/projects/shop/{len(command)}.jsonl")


def guide(reader):
    past_runs(reader)
    reader.model.answer = lambda request: [
        say("basket.py is fine.") if request.turn else call("Bash", command="git diff")
    ]


def merging(reader):
    example(reader)
    reader.type("git rev-parse HEAD > .git/MERGE_HEAD")
    for file in reader.root.glob("snapshots/fix-tests/wrong-discount.*"):
        file.write_text("<<<<<<< HEAD\n")


def toolkits(reader):
    reader.save(".venv/bin/python", f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
    (reader.root / ".venv/bin/python").chmod(0o755)
    (reader.root / "scripts").symlink_to(ROOT / "scripts")
    reader.save("../home/toolkits/a/skills/a/SKILL.md", "---\ndescription: Looks.\n---\nRead [this](gone.md).\n")
    reader.save("defects.tsv", "toolkit\tpath\tline\tkind\na\tskills/a/SKILL.md\t4\tdead-link\n")


def judged(reader):
    example(reader)
    reader.model.answer = judging()


def one_skill(reader):
    """The whole example would take a gauntlet many minutes."""
    example(reader)
    reader.type(f"git rm -qr {' '.join(EXAMPLE[:-2])}")
    reader.save("skills/look/SKILL.md", "---\ndescription: Looks.\nclass: advisory\n---\nNever change a file.\n")
    reader.save("cases/look.yaml", "cases: [{expect: {reply: Fine}, script: [{bash: git diff}, {say: Fine.}]}]")
    reader.type("harness record --scripted\ngit add -A\ngit commit -qm Look")

    def answer(request):
        if not request.body.get("tools"):
            return [say('{"scenarios": []}')]
        return [say("Fine.") if request.turn else call("Bash", command="git status; git diff HEAD")]

    reader.model.answer = answer


SLOW = {"gauntlet.md": one_skill}
"""These pages are followed by tests/manual/ci_only.py."""
STAGES = {
    "README.md": practice,
    "guide.md": guide,
    "grading.md": judged,
    "CONTRIBUTING.md": toolkits,
    "recording.md": merging,
}
