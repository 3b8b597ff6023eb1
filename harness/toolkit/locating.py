"""Works out which of a toolkit's files a path or citation means, and which files the model is sent to."""

import re
from collections.abc import Sequence
from itertools import takewhile
from posixpath import basename

from msgspec.structs import replace

from harness.prose.lazy_regex import regex
from harness.spec.config import CONFIG_FILE
from harness.spec.yamlfile import error_at
from harness.toolkit.model import Component, Toolkit
from harness.toolkit.references import Reference, Relation
from harness.toolkit.references.files import CUSTOMARY_FOLDERS, THIS_FILE
from harness.toolkit.sections import is_id
from harness.toolkit.tree import Document, Tree, join, normalise, parent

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
    if reference.relation is Relation.PATH and basename(reference.target.rstrip("/")) not in tree.names:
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


NUMBERS = "numbers"
"""The key under `citations` for the ids that have no letters in front."""


class CitedFiles:
    def __init__(self, toolkit: Toolkit) -> None:
        self._toolkit = toolkit
        self._by_prefix = {key.lstrip("§").upper(): self._configured(key) for key in toolkit.config.citations}

    def of(self, citation: Reference, owner: Component) -> str | None:
        if citation.target == THIS_FILE:
            return citation.document.path
        is_file_name = "." in citation.target
        path = self._named(citation if is_file_name else replace(citation, target=f"{citation.target}.md"), owner)
        return path if path or is_file_name else self._implied(citation.fragment)

    def _named(self, citation: Reference, owner: Component) -> str | None:
        name, tree = citation.target, self._toolkit.tree
        if name == ".md":
            return None
        if path := locate(tree, citation, owner):
            return path if tree.is_file(path) else None
        # Authors drop the folder of a file that they cite often.
        if name not in tree.names:
            return None
        namesakes = tree.by_name(owner.home).get(name) or tree.by_name(".").get(name, [])
        return namesakes[0] if len(namesakes) == 1 and not is_in_every_project(name) else None

    def _implied(self, section: str) -> str | None:
        prefix = "".join(takewhile(str.isalpha, section)) or NUMBERS
        return self._by_prefix.get(prefix.upper()) if is_id(section) else None

    def _configured(self, key: str) -> str:
        root, written = self._toolkit.root, self._toolkit.config.citations[key]
        path = normalise(".", written)
        if not key.lstrip("§").isalpha():
            problem = f"`{key}` is no prefix. Give the letters of an id, such as `A` for §A3, or `{NUMBERS}` for §5."
        elif not path or not self._toolkit.tree.is_file(path):
            problem = f"there is no file `{written}` in the toolkit. Give its path from the root."
        else:
            return path
        raise error_at(root / CONFIG_FILE, CONFIG_FILE, ("citations", key), problem)


_FOR_PEOPLE = regex(r"(?:changelog|changes|history|licen[cs]e|notice|contributing|release.notes)(?:\.|$)", re.I)


def reached(skill: Component, documents: Sequence[Document]) -> list[Document]:
    """SKILL.md, the documents that it names or whose folder it names, those that they name, and so on."""
    waiting = {doc for doc in documents if doc is not skill.document and not is_for_people(doc.path)}
    read = [skill.document]
    for source in read:
        folders: dict[str, bool] = {}
        named = [document for document in waiting if _names(source, document, skill, folders)]
        waiting.difference_update(named)
        read += named
    kept = set(read)
    return [document for document in documents if document in kept]


def is_for_people(path: str) -> bool:
    return bool(_FOR_PEOPLE.match(basename(path)))


def _names(source: Document, document: Document, skill: Component, folders: dict[str, bool]) -> bool:
    *above, name = document.path.removeprefix(f"{skill.folder}/").split("/")
    if is_in_every_project(name):
        # A bare README.md is the user's.
        forms = [f"{above[-1]}/{name}"] if above else [f"]({name}", f"./{name}", f"}}/{name}"]
        return any(form in source.text for form in forms)
    if name in source.text or name.replace(" ", "%20") in source.text:
        return True
    # Around a skill in the root lies a whole repository, whose `docs/` any skill may speak of.
    is_root = skill.folder in (".", skill.plugin and skill.plugin.root)
    if is_root and not (above and above[0] in CUSTOMARY_FOLDERS):
        return False
    for folder in above:
        if folder not in folders:
            folders[folder] = _names_whole_folder(source.text, folder)
    return any(folders[folder] for folder in above) or f"`{name.rpartition('.')[0]}`" in source.text


def _names_whole_folder(text: str, folder: str) -> bool:
    """As in `references/`, `references/*.md`, `steps/step-<n>.md` and "the references folder"."""
    name = re.escape(folder)
    pattern = rf"{name}/(?:(?![\w.-])|\.\s|[\w-]*(?:[*<{{\[$]|N|X|xx))|{name}\W{{1,3}}(?:folder|director)"
    return folder in text and re.search(pattern, text) is not None
