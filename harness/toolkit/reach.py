"""Which of the prose in a skill's folder something sends the model to."""

import re
from collections.abc import Sequence

from harness.toolkit.document import Document
from harness.toolkit.locating import is_in_every_project
from harness.toolkit.model import Component
from harness.toolkit.patterns import regex
from harness.toolkit.references.bundled import CUSTOMARY_FOLDERS

_FOR_PEOPLE = regex(r"(?:changelog|changes|history|licen[cs]e|notice|contributing|release.notes)(?:\.|$)", re.I)


def reached(skill: Component, documents: Sequence[Document]) -> list[Document]:
    """SKILL.md, the documents that it names or whose folder it names, those that they name, and so on."""
    waiting = {doc for doc in documents if doc is not skill.document and not is_for_people(doc.path)}
    read = [skill.document]
    for source in read:
        if not waiting:
            break
        folders: dict[str, bool] = {}
        named = [document for document in waiting if _names(source, document, skill, folders)]
        waiting.difference_update(named)
        read += named
    kept = set(read)
    return [document for document in documents if document in kept]


def is_for_people(path: str) -> bool:
    return bool(_FOR_PEOPLE.match(path.rpartition("/")[2]))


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
