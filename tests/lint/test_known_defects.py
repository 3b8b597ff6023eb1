import subprocess
import sys
from pathlib import Path

from toolkit.builders import skill

SCRIPT = Path(__file__).parents[2] / "scripts/corpus.py"


def test_a_defect_that_is_not_reported_fails_the_script(sound, tmp_path):
    sound({"skills/a/SKILL.md": skill("a", "Read [it](lost.md).", "class: review")})
    rows = [f"my kit\tskills/a/SKILL.md\t6\t{kind}" for kind in ("dead-link", "dead-anchor")]
    (tmp_path / "known.tsv").write_text("\n".join(["toolkit\tpath\tline\tkind", *rows]))
    command = [sys.executable, SCRIPT, "defects", tmp_path, tmp_path / "known.tsv"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stdout.splitlines() == [
        "not reported: my kit/skills/a/SKILL.md:6: dead-anchor",
        "1 of 2 known defects are reported.",
    ]
