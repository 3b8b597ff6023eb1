from toolkit.builders import agent, skill
from typer.testing import CliRunner

from harness.cli import build_app

FILES = {
    "skills/a/SKILL.md": skill("a", "Run /lead. Spawn `night-owl`. Never spawn `idle`. Keep RULES.md §1."),
    "agents/style-judge.md": agent("style-judge", keys="skills: [lore]"),
    "agents/idle.md": agent("'idle\"]-->x<b>'"),
    "skills/lore/SKILL.md": skill("lore"),
    "RULES.md": "## 1. Tone",
}


def graph(root, *flags):
    result = CliRunner().invoke(build_app("graph"), ["graph", str(root), *flags])
    assert result.exit_code == 0, result.output
    return [line.strip() for line in result.stdout.splitlines()]


def test_shows_all_that_a_skill_leads_to(sound):
    assert graph(sound(FILES), "--skill", "a") == [
        "flowchart LR",
        'n0["/a"]',
        'n1{{"night-owl (not found)"}}',
        'n2["/lead"]',
        'n3[("RULES.md")]',
        'n4(["style-judge"])',
        'n5["/lore"]',
        "n0 -->|spawns| n1",
        "n0 -->|calls| n2",
        "n0 -->|cites| n3",
        "n2 -->|spawns| n4",
        "n4 -->|preloads| n5",
        "style n1 stroke:#d00,stroke-width:2px",
    ]


def test_names_stay_text_and_files_can_be_left_out(sound):
    text = "\n".join(graph(sound(FILES), "--no-files"))
    assert '(["idle#34;#93;--#62;x#60;b#62;"])' in text
    assert "RULES.md" not in text
