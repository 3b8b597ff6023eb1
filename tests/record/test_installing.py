"""What is changed in a run's copy of the toolkit is read as Claude Code reads it."""

import json

import pytest
from support.evidence import project_of

from harness.storage import read_text
from harness.toolkit.frontmatter import parse_frontmatter
from harness.world.install import Installer, plan_installation
from harness.world.layout import Layout

SKILL = "skills/look/SKILL.md"
MANIFEST = ".claude-plugin/plugin.json"


def installed(kit, **options):
    project, world = project_of(kit), Layout(kit.tmp)
    plan = plan_installation(project.toolkit, project.graph, project.toolkit.skills[0], **options)
    Installer(project.toolkit, project.graph, plan, world).install()
    return world.toolkit


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "opening",
    [
        "---\nmodel: haiku\n",
        "\ufeff--- \nmodel: haiku\n",
        '---\n"model": haiku\n',
        "---\nmodel:\n  haiku\n",
        "---\nmodel: sonnet\nmodel: haiku\n",
    ],
)
def test_a_skills_own_model_gives_way_however_it_is_written(kit, opening, newline):
    kit.skill("look")
    (kit.root / SKILL).write_text(
        f"{opening}description: Use when: asked ✓\n---\n\nmodel: Look.\n", "utf-8", None, newline
    )
    copy = installed(kit, own_model=False) / SKILL
    assert parse_frontmatter(read_text(copy)).values == {"description": "Use when: asked ✓"}
    assert read_text(copy).endswith("\n---\n\nmodel: Look.\n")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252"])
def test_an_unlisted_skill_joins_a_manifest_however_that_was_saved(kit, encoding):
    kit.write({"skills/old/look/SKILL.md": "---\ndescription: Looks.\n---\n", MANIFEST: ""})
    (kit.root / MANIFEST).write_text('{"name": "kit", "description": "Café"}', encoding)
    copy = installed(kit, own_model=True, unlisted=True) / MANIFEST
    assert json.loads(read_text(copy, "replace"))["skills"] == ["./skills/old/look"]
