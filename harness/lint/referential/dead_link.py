"""A Markdown link leads to a file that doesn't exist.

The model is told to read something that it can't, and goes on without it. A link may count from its file, from the
skill's folder or from the root, and its case must match. Links in code, comments, templates and examples are passed
over, as are placeholders and links that leave the toolkit.

It is an error if a real file is a slip away, or if the skill, agent or command itself links to a page or script of the
toolkit. It is a warning in a supporting file, and where the user's project may be meant. With both doubts, or for
a picture, it is a notice. A link with one `../` too few is at least a warning.

Before:

    Work through [the checklist](references/check-list.md).

After:

    Work through [the checklist](references/checklist.md).
"""

import re
from posixpath import basename

from harness.lint.missing_files import MissingFiles
from harness.lint.rule import Problems, Severity, Subject, problem_at
from harness.prose.context import is_an_output, is_hypothetical, is_placeholder
from harness.prose.lazy_regex import regex
from harness.prose.markdown import covering
from harness.toolkit.locating import is_in_every_project
from harness.toolkit.model import Component
from harness.toolkit.references import Reference, is_sample_file
from harness.toolkit.tree import Tree, is_within, normalise, parent

SEVERITY = Severity.ERROR
GROUPED = True

_PROJECT_FOLDERS = regex(r"/|(?:\./)?(?:docs?|src|lib|app|tests?|packages|\.github)/")
_DATA = regex(r"(?:\./)?[^/]+\.(?:json|csv|html|log|xlsx|pdf)")
_NO_FILE = regex(
    r"[^.]*[^./]$|~|/(?:mnt|home|Users|tmp|opt)/|/(?!.*\.md$)|www\.|[\w-]+\.(?:com|org|io|net|dev)(?:/|$)|[^/\s]*\s[^.]*$|.+\$"
)
_A_SITES_VARIABLE = regex(r"\$?\{(?!baseDir|\w*(?:SKILL|PLUGIN|CLAUDE))\w+\}", re.I)
_IS_OUTPUT = regex(
    r"\b(?:write|print|output|add|append|insert|reply|post|say|link (?:it|them))\b"
    r"(?:[^\n.]{0,60}:\**\s*\n>[^\n]*|[^\n.]{0,30}\b(?:line|entry|row|link|footer)\b[^\n.]{0,30}:\W*| as )\Z",
    re.I,
)


def check(subject: Subject) -> Problems:
    missing = MissingFiles(subject.toolkit.tree)
    for document, owner in subject.texts:
        for link, path in subject.graph.links_in(document, owner):
            if (better := _with_another_level(subject.toolkit.tree, link)) and _is_meant(link, owner):
                message = f"The link leads to `{link.target}`, which doesn't exist."
                severity = None if document is owner.document and not path else Severity.WARNING
                span = covering(document.structure.links, link.offset) or link.span
                yield problem_at(document, span, message, f"Did you mean `{better}`?", severity, cause=document.path)
            elif not path and _is_meant(link, owner) and missing.is_certain(link, owner):
                severity = _severity(subject, link, owner, is_a_slip=missing.is_a_slip(link, owner))
                message = f"The link leads to `{link.target}`, which doesn't exist."
                span = covering(document.structure.links, link.offset) or link.span
                yield missing.problem(link, owner, span, message, severity)


def _with_another_level(tree: Tree, link: Reference) -> str | None:
    """The target with one more `../`, if only that leads to a file from where the link stands."""
    if not link.target.startswith("../") or tree.real(link.document.path) != link.document.path:
        return None
    written, deeper = (normalise(parent(link.document.path), up + link.target) for up in ("", "../"))
    is_short = written and deeper and not tree.is_file(written) and tree.is_file(deeper)
    return f"../{link.target}" if is_short else None


def _severity(subject: Subject, link: Reference, owner: Component, *, is_a_slip: bool) -> Severity:
    target = link.target
    if not is_a_slip and _is_doubtful(subject, link, owner):
        return Severity.NOTICE
    if _PROJECT_FOLDERS.match(target) or _DATA.fullmatch(target):
        return Severity.WARNING
    # Above its own folder, only a name that the toolkit has shows that the toolkit is meant.
    leaves = target.startswith("../") and basename(target) not in subject.toolkit.tree.names
    doubts = 0 if is_a_slip else leaves + (link.document is not owner.document)
    return (Severity.ERROR, Severity.WARNING, Severity.NOTICE)[doubts]


def _is_doubtful(subject: Subject, link: Reference, owner: Component) -> bool:
    document, target = link.document, link.target.removeprefix("./")
    if document.text[link.offset] == "!" or (document is not owner.document and target.endswith("/")):
        return True  # an illustration, or a folder to browse
    if document is not owner.document and target.startswith(("../", "skills/")) and not target.endswith(".md"):
        return True  # as in a page that was copied from elsewhere
    if owner.plugin and _PROJECT_FOLDERS.match(target) and target.partition("/")[0] not in _folders_of(subject, owner):
        return True  # a plugin runs in someone else's project
    if "/" not in target and f"── {target}" in document.text:
        return True  # a drawing of the folder that it is to write
    if document is not owner.document and document.path.startswith(("docs/", "specs/")):
        return True  # the repository's own documentation, which the skill only points to
    # Without a folder of its own, a bare name usually means a page beside the one that the model is to write.
    has_folder = owner.folder is not None and is_within(document.path, owner.folder)
    return not has_folder and "/" not in target and target not in subject.toolkit.tree.names


def _folders_of(subject: Subject, owner: Component) -> set[str]:
    """With the empty name, at which a link from the repository's root starts."""
    listing = subject.toolkit.tree.listing
    return {"", *listing(owner.home).folders, *listing(owner.folder or ".").folders}


def _is_meant(link: Reference, owner: Component) -> bool:
    target = link.target
    if _NO_FILE.match(target) or is_placeholder(target) or is_in_every_project(target.lstrip("./")):
        return False
    if _A_SITES_VARIABLE.match(target):
        return False
    if link.document is not owner.document and "." not in basename(target) and not target.endswith("/"):
        return False  # a page of a site
    text = link.document.text
    is_call = text[link.offset - 1 : link.offset].isascii() and text[link.offset - 1 : link.offset].isalnum()
    if is_call or _IS_OUTPUT.search(text, max(link.offset - 200, 0), link.offset):
        return False
    return not is_sample_file(link.document, owner) and not is_hypothetical(link) and not is_an_output(link)
