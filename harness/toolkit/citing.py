"""Works out which file a citation means."""

from itertools import takewhile

from msgspec.structs import replace

from harness.spec.config import CONFIG_FILE
from harness.spec.yamlfile import error_at
from harness.toolkit.locating import is_in_every_project, locate
from harness.toolkit.model import Component, Toolkit
from harness.toolkit.references import Reference
from harness.toolkit.references.citations import THIS_FILE
from harness.toolkit.sections import is_id
from harness.toolkit.tree import normalise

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
