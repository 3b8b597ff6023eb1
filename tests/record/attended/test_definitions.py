"""Hooks that would pass the sandbox by are found wherever, and however, Claude Code reads them."""

import json

import pytest
from toolkit.builders import write_files

from harness.record.runtimes.attended.confinement import give_hooks_a_shell, uncontained
from harness.storage import read_text
from harness.toolkit.frontmatter import parse_frontmatter
from harness.world.layout import Layout

HOOKS = "hooks:\n  Stop:\n    - hooks:\n        - {type: command, command: sh, args: [-c, a b]}\n"
SKILL = f"---\ndescription: Looks.\n{HOOKS}---\n\nLook.\n"
PLACE = ".claude/skills/look/SKILL.md"


@pytest.mark.parametrize(
    ("path", "content", "links"),
    [
        (PLACE, SKILL.encode(), {}),
        (PLACE, SKILL.replace("Looks.", "Use when: asked").encode(), {}),
        (PLACE, SKILL.replace("Looks.", "Café").encode("cp1252"), {}),
        (PLACE, SKILL.replace("\n", "\r\n").encode("utf-8-sig"), {}),
        (PLACE, SKILL.replace("---\nd", "--- \nd").encode(), {}),
        (f"packages/app/{PLACE}", SKILL.encode(), {}),
        ("skills/look/SKILL.md", SKILL.encode(), {".claude/skills": "../skills", "skills/loop": "."}),
        ("look.txt", SKILL.encode(), {PLACE: "../../../look.txt"}),
    ],
)
def test_a_hook_with_arguments_gets_a_shell(tmp_path, path, content, links):
    world = Layout(tmp_path)
    (file := world.repo / path).parent.mkdir(parents=True)
    file.write_bytes(content)
    for name, target in links.items():
        (world.repo / name).parent.mkdir(parents=True, exist_ok=True)
        (world.repo / name).symlink_to(target)
    description = parse_frontmatter(read_text(file, "replace")).values["description"]
    assert [key for _, key in uncontained(world)] == ["args"]

    give_hooks_a_shell(world)
    hooks = {"Stop": [{"hooks": [{"type": "command", "command": "sh -c 'a b'"}]}]}
    assert parse_frontmatter(read_text(file)).values == {"description": description, "hooks": hooks}
    assert read_text(file).endswith("\n---\n\nLook.\n") and not list(uncontained(world))


def test_a_file_beyond_the_world_is_never_rewritten(tmp_path):
    world, settings = Layout(tmp_path / "world"), json.dumps({"type": "command", "command": "sh", "args": []})
    write_files(tmp_path, {"theirs/settings.json": settings, "world/repo/README.md": ""})
    (world.repo / ".claude").symlink_to(tmp_path / "theirs")
    give_hooks_a_shell(world)
    assert (tmp_path / "theirs/settings.json").read_text() == settings
