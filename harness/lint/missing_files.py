"""Checks paths and citations against their files, for the rules that report on them."""

import posixpath
import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

from harness.lint.rule import Problem, Severity, Subject
from harness.prose.context import is_hypothetical, sentence_parts
from harness.prose.lazy_regex import regex
from harness.prose.markdown import Span, covering
from harness.spec.patterns import Paths
from harness.toolkit.graph import PROSE, SCRIPTS
from harness.toolkit.locating import is_in_every_project, readings
from harness.toolkit.model import Component
from harness.toolkit.references import Reference, is_sample_file, is_sample_path
from harness.toolkit.sections import is_id
from harness.toolkit.spelling import Names
from harness.toolkit.tree import Tree, is_within, join, lineage, parent

_BUILT = frozenset({"node_modules", "dist", "build", "out", "target", "vendor", ".venv", "venv"})
_WAS_REMOVED = regex(r"\b(?:was|were|been) (?:retired|removed|renamed|deleted)\b")


def is_built(path: str) -> bool:
    return not _BUILT.isdisjoint(path.split("/")[:-1])


class MissingFiles:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._names_in = cache(lambda folder: Names(tree.listing(folder).files | tree.listing(folder).folders))

    def is_certain(self, reference: Reference, owner: Component) -> bool:
        """Whether the path stays in sight: not out of the root, through an unfollowed link, or to local data."""
        paths = readings(self._tree, reference, owner)
        # A page or a script that git ignores is more often one that its author forgot to ship.
        is_local = not reference.target.endswith(PROSE + SCRIPTS) and any(map(self.is_ignored_by_git, paths))
        return bool(paths) and not is_local and not any(map(self.may_be_unseen, paths))

    def is_ignored_by_git(self, path: str) -> bool:
        """Then a build, an installer or each user makes it."""
        for folder in {".", *lineage(parent(path))}:
            lines = self._tree.document(join(folder, ".gitignore")).text.splitlines()
            plain = [line.strip() for line in lines if re.fullmatch(r"[\w./*-]+", line.strip())]
            if Paths.of(tuple(plain)).matches(posixpath.relpath(path, folder)):
                return True
        return False

    def may_be_unseen(self, path: str) -> bool:
        """Whether it is behind a link that isn't followed, or in a submodule that may not be checked out."""
        submodules = re.findall(r"(?m)^\s*path\s*=\s*(.*\S)", self._tree.document(".gitmodules").text)
        return self._tree.is_out_of_sight(path) or any(is_within(path, folder) for folder in submodules)

    def is_a_slip(self, reference: Reference, owner: Component) -> bool:
        return any(map(self.only_slip, readings(self._tree, reference, owner)))

    def first_missing(self, path: str) -> str:
        """A folder that is gone is one cause for all the paths into it."""
        return next((place for place in reversed([*lineage(path)]) if not self._tree.is_folder(place)), path)

    def only_slip(self, path: str) -> str | None:
        """The path that exists, and is probably the one that was meant."""
        return self._walk(path, Names.only_slip)

    def is_respelling(self, path: str) -> bool:
        """Whether that path is certain. One letter can make another word, as `rest` and `test` show."""
        return self._walk(path, Names.only_spelling) == self.only_slip(path)

    def problem(
        self, reference: Reference, owner: Component, span: Span, message: str, severity: Severity | None
    ) -> Problem:
        """`span` holds the path as it is written."""
        document, paths = reference.document, readings(self._tree, reference, owner)
        meant = {(path, found) for path in paths if (found := self.only_slip(path))}
        edits: tuple[Span, ...] = ()
        start = document.text.rfind(reference.target, span.start, span.end)
        if len({found for _, found in meant}) == 1 and start >= 0 and self._tree.is_file(min(meant)[1]):
            slips = dict(zip(*(path.split("/") for path in min(meant)), strict=True))
            better = "/".join(slips.get(name, name) for name in reference.target.split("/"))
            if better != reference.target and not re.search(r"[\s()]", better):
                edits = (Span(start, start + len(reference.target), better),)
        remedy = f"Did you mean `{edits[0].text}`?" if edits else self.remedy(reference, owner)
        edits = edits if all(self.is_respelling(path) for path, _ in meant) else ()
        return Problem(
            document.path, reference.line, message, remedy, severity, span, edits, cause=self.first_missing(paths[0])
        )

    def respelt(self, reference: Reference, owner: Component) -> str | None:
        """The path that exists, and has nearly the same name at each step."""
        return next(filter(None, map(self._respelt, readings(self._tree, reference, owner))), None)

    def remedy(self, reference: Reference, owner: Component) -> str:
        paths = readings(self._tree, reference, owner)
        name = posixpath.basename(reference.target)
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
        return self._walk(path, lambda names, name: names.nearest(name, cutoff=0.75))

    def _walk(self, path: str, choose: Callable[[Names, str], str | None]) -> str | None:
        found = "."
        for name in path.split("/"):
            is_there = self._tree.is_folder(join(found, name)) or self._tree.is_file(join(found, name))
            close = name if is_there else choose(self._names_in(found), name)
            if not close:
                return None
            found = join(found, close)
        return found


class Unconfirmed(NamedTuple):
    citation: Reference
    owner: Component
    dead_in: str | None
    """The file that certainly lacks the section, or None if it couldn't be assessed."""


def unconfirmed_citations(subject: Subject) -> Iterator[Unconfirmed]:
    for document, owner in subject.texts:
        for citation, path in subject.graph.citations_in(document, owner):
            sections = subject.graph.sections(path or document.path) if path or not citation.target else None
            exists = sections.has(citation.fragment) if sections else None
            if exists or document.in_comment(citation.offset) or _is_a_links_label(citation):
                continue
            # Every skill has a SKILL.md, so a bare one is certain only within its folder.
            is_anyones = citation.target in ("SKILL", "SKILL.md") and not is_within(document.path, owner.folder or "/")
            is_dead = path and exists is False and not (is_anyones or _may_be_a_namesake(citation, owner, path))
            is_dead = is_dead and not is_sample_file(document, owner)
            yield Unconfirmed(citation, owner, path if is_dead and is_meant(citation) else None)


def _is_a_links_label(citation: Reference) -> bool:
    """The link says where to go, and has rules of its own. A number beside no anchor is all that there is to go by."""
    link = covering(citation.document.structure.links, citation.offset)
    return link is not None and ("#" in link.text or not is_id(citation.fragment))


def _may_be_a_namesake(citation: Reference, owner: Component, path: str) -> bool:
    """A bare name may be that of an output, which the toolkit has only as a template or among its own records."""
    if "/" in citation.target or not citation.target or parent(path) in (parent(citation.document.path), "."):
        return False
    return not is_within(path, owner.project or owner.home) or is_sample_path(path.removeprefix(f"{owner.folder}/"))


def is_meant(citation: Reference) -> bool:
    """A bare README.md or CLAUDE.md may be the user's, and code is often a sample of output."""
    is_in_code = citation.document.in_code_block(citation.offset)
    if citation.target == posixpath.basename(citation.document.path):
        return False  # it wouldn't call itself by name, so a namesake is meant
    if _WAS_REMOVED.search(sentence_parts(citation)[1][:150]):
        return False
    return not (is_in_every_project(citation.target) or is_in_code or is_hypothetical(citation))
