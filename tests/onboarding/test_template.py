from toolkit.builders import write_files


def test_a_template_that_is_shown_in_a_fence_keeps_the_fences_within_it(kit, cli):
    template = "---\nname: x-<name>\ndescription: Use when: <asked>\n---\n\n```text\nDone\n```\n\n## Limits\n"
    write_files(kit.root, {"docs/skill-template.md": f"# Template\n\n```md\n{template}```\n\nFill it in.\n"})
    assert cli("new", "skill", "tidy").code == 0
    assert (kit.root / "skills/tidy/SKILL.md").read_text().endswith("```text\nDone\n```\n\n## Limits\n")
    assert cli("check", "--strict").code == 0
