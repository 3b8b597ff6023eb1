"""A command that a sentence mentions is run too, here if no fenced block has it."""

import re

import pytest
from support.manual import PAGES, Reader, blocks, prose, require_shown
from support.stages import surveyed

EVALS = '{"skill_name": "review-changes", "evals": [{"id": 1, "prompt": "Review", "expectations": ["Brief"]}]}'
TRANSCRIPT = '"$HOME"/.claude/projects/shop/8.jsonl'
FIRST_ENTRY = f"""$(grep -om1 '"uuid": *"[^"]*"' {TRANSCRIPT} | cut -d'"' -f4)"""
# Each command, and a line of what it prints.
TYPED = {
    "harness record --carry Reworded.": "Nothing to carry.",
    "harness record --model opus --all --skill review-changes --dry-run": "2 runs, at most …",
    "harness record --prune --scripted --skill review-changes": "Recorded 2 cases.",
    "harness rerun --skill review-changes": "2 cases: 2 same.",
    "harness calibrate --skill review-changes": "Kill rate 100% …",
    "harness judge --prune": "Nothing to prune.",
    "harness review": "Coverage: 0 of … items judged …",
    "harness report --survey --output report.html": "Wrote report.html…",
    "harness new case second --skill review-changes": "Wrote the case `second` in cases/review-changes.yaml",
    "harness import": "Imported 1 case …",
    f"harness import --transcript {TRANSCRIPT} --entry {FIRST_ENTRY}": "Added this case to cases/review-changes.yaml:",
    "harness init --yes --install-from wheel": "Wrote .github/skill-harness/….whl, …",
    "harness --install-completion": "bash completion installed in …",
}


def test_each_is_run():
    fenced = (block.text for page in PAGES for block in blocks(page) if block.language == "sh")
    lines = [line.partition(" #")[0].split() for text in (*fenced, *TYPED) for line in text.splitlines()]
    mentioned = {command for page in PAGES for command in re.findall(r"`(harness\s[^`]*)`", prose(page))}

    def is_run(command):
        words = {word for word in command.split() if not word.isupper()}  # capitals stand for the reader's own value
        return any(words <= set(line) for line in lines)

    assert len(mentioned) > 20
    assert sorted(command for command in mentioned if not is_run(command)) == []


@pytest.mark.sandbox
def test_those_that_no_block_has(tmp_path):
    reader = Reader(tmp_path)
    surveyed(reader)
    for command, shown in TYPED.items():
        reader.type(command)
        require_shown(shown, reader.output)
        if "--carry" in command:  # only now, as the new file makes two cases stale
            reader.save("skills/review-changes/evals/evals.json", EVALS)
