"""A folder among the skills has no SKILL.md, so it is no skill.

It is usually left from a rename, or was never finished. A folder of shared files is passed over: one that is named
like `shared` or `_lib`, or that a skill, agent or command points into. So is one that holds another tool's rules.
"""

from posixpath import basename

from harness.lint.rule import Problem, Problems, Severity, Subject
from harness.prose.lazy_regex import regex
from harness.toolkit.tree import parent

SEVERITY = Severity.WARNING
GROUPED = True

_SHARED = regex(
    r"[._].*|(?:.*[-_])?(?:shared|common|lib|util|reference|script|asset|template|example|resource|doc|test|eval|bin"
    r"|data|image|schema|config|hook|agent|command|rule|tool|workspace)s?"
)
_OTHER_TOOLS = regex(r"(?:AGENTS|GEMINI|copilot-instructions)\.md|\.\w+rules|.*\.mdc")


def check(subject: Subject) -> Problems:
    toolkit, tree = subject.toolkit, subject.toolkit.tree
    folders = {skill.folder for skill in toolkit.skills if skill.folder and subject.is_whole}
    for container in sorted(it for it in set(map(parent, folders)) if basename(it) == "skills"):
        for folder in tree.subfolders(container):
            name = basename(folder)
            if folder in folders or _SHARED.fullmatch(name) or not (files := tree.files_under(folder)):
                continue
            if any(basename(path).lower().startswith("skill") for path in files) or tree.listing(folder).unfollowed:
                continue  # a group, or a file that another rule reports
            if any(_OTHER_TOOLS.fullmatch(basename(path)) for path in files):
                continue
            if not any(f"{name}/" in component.document.text for component in toolkit.components):
                message = f"{folder} has no SKILL.md, so it is no skill."
                yield Problem(files[0], 1, message, "Add one, or move the folder out of `skills/`.")
