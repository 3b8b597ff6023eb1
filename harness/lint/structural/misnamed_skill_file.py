"""A skill is in a file that Claude Code doesn't look for.

It loads only `skills/<name>/SKILL.md`, with those capitals. `skill.md` may work on a Mac, and is missing on Linux.
A file directly in `skills/` is only a notice if another component reads it by its path. It is a warning where
nothing shows that the folder is for Claude Code, as other programs keep their skills so.

Before:

    skills/tidy.md
    skills/tidy/skill.md

After:

    skills/tidy/SKILL.md
"""

from posixpath import basename

from harness.lint.rule import Problem, Problems, Severity, Subject
from harness.toolkit.layout import SKILL_FILE
from harness.toolkit.tree import parent

SEVERITY = Severity.ERROR


def check(subject: Subject) -> Problems:
    for path in subject.toolkit.strays if subject.is_whole else ():
        is_flat = basename(parent(path)) == "skills"
        folder = path.removesuffix(".md") if is_flat else parent(path)
        message = f"This skill doesn't load: Claude Code looks only for `<name>/{SKILL_FILE}`."
        severity = _of_a_flat_file(subject, path) if is_flat else None
        yield Problem(path, 1, message, f"Move it to {folder}/{SKILL_FILE}.", severity, cause=parent(folder))


def _of_a_flat_file(subject: Subject, path: str) -> Severity:
    home, tree = parent(parent(path)), subject.toolkit.tree
    if subject.is_read_by_path(path):
        return Severity.NOTICE
    is_loaded = home.endswith(".claude") or ".claude-plugin" in tree.listing(home).folders
    is_ours = is_loaded or any(skill.home == home for skill in subject.toolkit.skills)
    return Severity.ERROR if is_ours else Severity.WARNING
