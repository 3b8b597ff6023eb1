"""Finds the evals of a toolkit."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from harness.errors import HarnessError
from harness.onboarding.importing import plugin_eval, skill_creator
from harness.onboarding.importing.convert import Eval
from harness.toolkit.model import Toolkit
from harness.toolkit.tree import Listing, Tree, is_within, join, parent


class _ShippedTree(Tree):
    """Lacks the files that git ignores, so that no mock or grader brings one into a case."""

    def __init__(self, toolkit: Toolkit) -> None:
        super().__init__(toolkit.root)
        self._ignores = toolkit.shipping.ignores

    def _list(self, folder: str) -> Listing:
        listing = super()._list(folder)
        return listing._replace(files=frozenset(n for n in listing.files if not self._ignores(join(folder, n))))


def find_evals(toolkit: Toolkit, place: Path | None) -> tuple[list[Eval], list[str]]:
    """The evals at `place`, or else in the usual folders, and why others couldn't be read."""
    evals, problems = [], []
    sources = dict.fromkeys(_sources(toolkit, place))
    shipped = replace(toolkit, tree=_ShippedTree(toolkit))
    for source in sources:
        if (is_ignored := toolkit.shipping.ignores(source)) and place is None:
            problems.append(f"{source}: git ignores it. Import it with --from PATH")
            continue
        reader = skill_creator if toolkit.tree.is_file(source) else plugin_eval
        try:
            evals += reader.read(toolkit if is_ignored else shipped, source)
        except HarnessError as error:
            problems.append(str(error))
    elsewhere = (
        [] if place else [p for p in toolkit.tree.files_under(".") if p.endswith("/evals.json") and p not in sources]
    )
    if elsewhere:
        more = f" and {len(elsewhere) - 1:,} more" if elsewhere[1:] else ""
        problems.append(f"{elsewhere[0]}{more}: not in a skill or a plugin's evals/ folder. Import it with --from PATH")
    return evals, problems


def _sources(toolkit: Toolkit, place: Path | None) -> Iterator[str]:
    if place is None:
        homes = [".", *(plugin.root for plugin in toolkit.plugins), *(skill.folder for skill in toolkit.skills)]
        for home in filter(None, homes):
            yield from _under(toolkit, join(home, "evals"))
            yield from filter(toolkit.tree.is_file, [join(home, "evals.json")])
        for plugin in toolkit.plugins:
            for folder in plugin_eval.declared_folders(toolkit, plugin):
                yield from _under(toolkit, folder)
        return
    place = _located(toolkit.root, place)
    path = place.resolve().relative_to(toolkit.root).as_posix()
    if place.is_dir():
        yield from _under(toolkit, path)
    else:
        yield parent(path) if place.name in plugin_eval.FILES else path


def _located(root: Path, given: Path) -> Path:
    """As a shell completes it, or else from the root, as our reports give it."""
    places = [place for place in (given, root / given) if place.exists()]
    if not places:
        raise HarnessError(f"there is no {given}. Give --from a file or folder of the toolkit.")
    if inside := next((place for place in places if place.resolve().is_relative_to(root)), None):
        return inside
    raise HarnessError(f"{given} is outside the toolkit. Copy it in first.")


def _under(toolkit: Toolkit, top: str) -> Iterator[str]:
    """What lies within a case's folder is its material, and no case."""
    paths = toolkit.tree.files_under(top) if toolkit.tree.is_folder(top) else []
    folders = sorted({parent(path) for path in paths if path.rpartition("/")[2] in plugin_eval.FILES})
    yield from (path for path in paths if skill_creator.FILE_NAME.fullmatch(path.rpartition("/")[2]))
    yield from (folder for folder in folders if not any(o != folder and is_within(folder, o) for o in folders))
