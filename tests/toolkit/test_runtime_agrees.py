"""What the rules say of groups, names and arguments is what the bundled Claude Code does."""

import re

from toolkit.builders import agent, skill
from toolkit.runtime import text_sent_by_the_runtime


def test_groups_names_and_arguments(load, tmp_path):
    places = [".claude/skills", ".claude/skills/group", "kit/skills", "kit/skills/group", "kit/skills/listed"]
    files = {f"{place}/probe{n}/SKILL.md": skill(f"probe{n}") for n, place in enumerate(places)}
    files["kit/.claude-plugin/plugin.json"] = '{"name": "kit", "skills": ["./skills/listed"]}'
    files |= {f".claude/agents/{n}.md": agent(name) for n, name in enumerate(["scout", "a:scout", "-scout"])}
    files[".claude/commands/go.md"] = "```\nSTART $1 \\$1 $1M $2 $7 END\n```"
    toolkit = load(files)
    (tmp_path / "home").mkdir()

    sent = text_sent_by_the_runtime(toolkit.root, tmp_path / "home", "/go a b c", ["--plugin-dir", "kit"])

    assert set(re.findall(r"^- (\S*probe\d):", sent, re.M)) == {
        found.qualified_name for found in toolkit.skills if not found.is_grouped
    }
    assert set(re.findall(r"^- (\S*scout):", sent, re.M)) == {"scout"}
    assert re.findall("START (.*) END", sent) == ["b $1 $1M c $7"]
