"""What the rules about files that don't exist have in common."""

import posixpath
from functools import cache

from harness.toolkit.locating import is_in_every_project, readings
from harness.toolkit.model import Component
from harness.toolkit.references import Reference
from harness.toolkit.spelling import Names
from harness.toolkit.tree import Tree, join, parent


class MissingFiles:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._names_in = cache(lambda folder: Names(tree.listing(folder).files | tree.listing(folder).folders))

    def is_certain(self, reference: Reference, owner: Component) -> bool:
        """Whether the path stays in sight: not out of the root, nor through a link that isn't followed."""
        paths = readings(self._tree, reference, owner)
        return bool(paths) and not any(map(self._tree.is_out_of_sight, paths))

    def respelt(self, reference: Reference, owner: Component) -> str | None:
        """The path that exists, and has nearly the same name at each step."""
        return next(filter(None, map(self._respelt, readings(self._tree, reference, owner))), None)

    def remedy(self, reference: Reference, owner: Component) -> str:
        paths = readings(self._tree, reference, owner)
        name = reference.target.rpartition("/")[2]
        meant = self.respelt(reference, owner)
        if not meant and name != "SKILL.md" and not is_in_every_project(name) and name in self._tree.names:
            by_name = self._tree.by_name
            meant = next(iter(by_name(owner.folder or owner.home).get(name) or by_name(owner.home).get(name, [])), None)
        if not meant:
            return "Add the file, or remove the reference."
        variable = reference.target.partition("/")[0]
        if variable.startswith(("$", "{")):
            base = paths[0].removesuffix(posixpath.normpath(reference.target.partition("/")[2])) or "."
            return f"Did you mean `{variable}/{posixpath.relpath(meant, base)}`?"
        return f"Did you mean `{posixpath.relpath(meant, parent(reference.document.path))}`?"

    def _respelt(self, path: str) -> str | None:
        found = "."
        for name in path.split("/"):
            is_there = self._tree.is_folder(join(found, name)) or self._tree.is_file(join(found, name))
            close = name if is_there else self._names_in(found).nearest(name, cutoff=0.75)
            if not close:
                return None
            found = join(found, close)
        return found
