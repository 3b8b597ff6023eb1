"""A skill's `name` differs from its folder.

Claude Code lists the skill under its folder's name, and tools that follow the Agent Skills spec reject it.
A title, with capitals or spaces, is only a notice outside the `portable` profile, as Claude Code shows it as one. So is
the folder's name after a prefix, such as a vendor's, and a folder that is named after the tool that it is copied for.

Before, in skills/review/SKILL.md:

    name: inspect

After:

    name: review
"""

from unicodedata import normalize

from harness.lint.rule import Problem, Problems, Severity, Subject
from harness.spec.config import Profile
from harness.toolkit.tree import join

SEVERITY = Severity.ERROR


def check(subject: Subject) -> Problems:
    for skill in subject.skills:
        matter = skill.document.frontmatter
        name = matter.meant("name")
        is_whole_plugin = skill.plugin and skill.folder in (skill.plugin.root, join(skill.plugin.root, "skills"))
        if name and skill.plugin:
            name = name.removeprefix(f"{skill.plugin.name}:")
        # Some file systems decompose the accents in a folder's name.
        if name and not is_whole_plugin and normalize("NFKC", name) != normalize("NFKC", skill.name):
            message = f"This skill is named `{name}`, but its folder is `{skill.name}`."
            remedy = f"Write `name: {skill.name}`, or rename the folder."
            is_title = " " in name or name != name.lower() or name.endswith((f":{skill.name}", f"-{skill.name}"))
            is_harmless = is_title or skill.name in ("claude", "claude-code")
            severity = Severity.NOTICE if is_harmless and subject.profile is Profile.CLAUDE_CODE else None
            yield Problem(skill.path, matter.line_of("name"), message, remedy, severity, cause="names", words=[name])
