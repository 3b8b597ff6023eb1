"""Works out which of a toolkit's files a written path means."""

import re

from harness.toolkit.model import Component
from harness.toolkit.patterns import regex
from harness.toolkit.references import Reference, Relation
from harness.toolkit.tree import Tree, join, normalise, parent

_VARIABLE = regex(r"(?:\$\{?\w+\}?|\{\w+\})/|(?:~|\$HOME|\$\{HOME\})/\.claude/")
_INSTALLED = regex(r"(?:~|\$HOME|\$\{HOME\})/\.claude/|(?:\./)?\.claude/")
_IN_EVERY_PROJECT = regex(
    r"(?:README|CHANGELOG|CHANGES|HISTORY|NEWS|CONTRIBUTING|LICENSE|SECURITY|CODE_OF_CONDUCT|CLAUDE|AGENTS|TODO)"
    r"(?:\.|$)",
    re.I,
)


def locate(tree: Tree, reference: Reference, owner: Component) -> str | None:
    """The file or folder that exists, trying each place that authors count from."""
    if not reference.target:
        return reference.document.path
    if reference.relation is Relation.PATH and reference.target.rstrip("/").rpartition("/")[2] not in tree.names:
        return None
    paths = (normalise(base, relative) for base, relative in _readings(tree, reference, owner))
    return next((path for path in paths if path and (tree.is_file(path) or tree.is_folder(path))), None)


def readings(tree: Tree, reference: Reference, owner: Component) -> list[str]:
    """What it may mean, the likeliest first. There is nothing if that one leaves the root."""
    paths = [normalise(base, relative) for base, relative in _readings(tree, reference, owner)]
    return list(dict.fromkeys(filter(None, paths))) if paths and paths[0] else []


def is_in_every_project(path: str) -> bool:
    return "/" not in path and bool(_IN_EVERY_PROJECT.match(path))


def _readings(tree: Tree, reference: Reference, owner: Component) -> list[tuple[str, str]]:
    target, document = reference.target, reference.document
    near = [parent(document.path), parent(tree.real(document.path)), owner.folder or parent(owner.path)]
    plugin_root = owner.plugin.root if owner.plugin else owner.home
    far = [plugin_root, owner.home, owner.project or ".", "."]
    if installed := _INSTALLED.match(target):
        as_written = [(base, target) for base in far if not target.startswith(("~", "$"))]
        rest = target[installed.end() :]
        return as_written if _IN_EVERY_PROJECT.match(rest) and "/" not in rest else [*as_written, (owner.home, rest)]
    if variable := _VARIABLE.match(target):
        name = variable[0].strip("${}/")
        bases = {
            "CLAUDE_PLUGIN_ROOT": [plugin_root, *(plugin.root for plugin in owner.shared_with)],
            "CLAUDE_SKILL_DIR": near[2:],
            "CLAUDE_PROJECT_DIR": [owner.project] if owner.project else [],
            "HOME": [],
        }.get(name, [*near, plugin_root])
        return [(base, target[variable.end() :]) for base in bases]
    if target.startswith("/"):
        # In a link this is the repository's root. In a script it is what follows `$(dirname "$0")`.
        return [(".", target[1:])] if reference.relation is Relation.LINK else [(b, target[1:]) for b in near + far[:1]]
    if target.startswith("../") or not _may_be_shared(reference):
        return [(base, target) for base in near]
    # Skills often share a `references/` that lies among their folders.
    shared = [join(owner.home, "skills")] if reference.relation is not Relation.LINK else []
    return [(base, target) for base in dict.fromkeys(near + far + shared)]


def _may_be_shared(reference: Reference) -> bool:
    """A bare `CHANGELOG.md` or `package.json` is the user's, even if the toolkit has one too."""
    target = reference.target.removeprefix("./")
    if reference.relation in (Relation.LINK, Relation.CITATION) or "/" in target:
        return True
    return target.endswith(".md") and not _IN_EVERY_PROJECT.match(target)
