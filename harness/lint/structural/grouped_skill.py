"""A skill lies deeper or higher than Claude Code looks.

It reads only `skills/<name>/SKILL.md`. A plugin's manifest can list a group, and a link can bring a skill up.
In a toolkit that is neither a plugin nor a project this is a notice, as an installer may place each skill. So it is
where the manifest lists other skills, and leaves this one out, and where another skill reads it by its path.

Before:

    .claude/skills/quality/lint/SKILL.md

After:

    .claude/skills/lint/SKILL.md
"""

from harness.lint.rule import Problem, Problems, Severity, Subject
from harness.toolkit.model import Component
from harness.toolkit.tree import join, parent

SEVERITY = Severity.ERROR


def check(subject: Subject) -> Problems:
    for skill in subject.skills:
        if skill.is_grouped:
            group = parent(skill.folder or ".")
            remedy = f"Move it to {join(skill.home, 'skills')}/{skill.name}, or link it there."
            if skill.plugin:
                listed = group.removeprefix(f"{skill.plugin.root}/")
                remedy = f'Add "./{listed}" to `skills` in the manifest, or move the skill up.'
            is_in_place = skill.plugin or skill.project is not None
            message = f"Claude Code doesn't find this skill: it doesn't look inside {group}."
            is_fault = is_in_place and not _is_left_out(subject, skill) and not subject.is_read_by_path(skill.path)
            yield Problem(skill.path, 1, message, remedy, None if is_fault else Severity.NOTICE, cause=skill.home)
        elif skill.project is not None and parent(skill.folder or ".") == skill.home and not skill.plugin:
            message = f"Claude Code doesn't find this skill: it looks only inside {skill.home}/skills."
            yield Problem(skill.path, 1, message, f"Move it to {skill.home}/skills/{skill.name}.", cause=skill.home)


def _is_left_out(subject: Subject, skill: Component) -> bool:
    """A manifest that picks skills or groups from below `skills/` has chosen which to ship.

    Beside another program's manifest, the group may be for that program."""
    if skill.plugin and ".codex-plugin" in subject.toolkit.tree.listing(skill.plugin.root).folders:
        return True
    manifests = (manifest for manifest, scope in subject.wiring.manifests if scope.plugin is skill.plugin)
    paths = (path.text.removeprefix("./").strip("/") for it in manifests for path in it["skills"].one_or_many())
    return any(path.startswith("skills/") for path in paths)
