"""Finds the evals that aren't cases yet, imports them, and says what was left out."""

import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import chain, count
from pathlib import Path
from posixpath import basename

from harness.console import one_line, plural, table
from harness.errors import HarnessError
from harness.masking.masker import Masker
from harness.onboarding.importing import plugin_eval, skill_creator
from harness.onboarding.importing.convert import Draft, Eval, case_name, draft_of, prompt_for, write_fixture
from harness.onboarding.writing import add_cases, case_file_of, listed_cases
from harness.spec.fixtures import STEPS_FILE
from harness.spec.yamlfile import as_yaml
from harness.storage import require_writable
from harness.toolkit.model import Component, Toolkit, select_one
from harness.toolkit.tree import Listing, Tree, is_within, join, parent
from harness.verify.project import Project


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
    others = () if place else toolkit.tree.files_under(".")
    if elsewhere := [path for path in others if path.endswith("/evals.json") and path not in sources]:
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
    folders = sorted({parent(path) for path in paths if basename(path) in plugin_eval.FILES})
    yield from (path for path in paths if skill_creator.FILE_NAME.fullmatch(basename(path)))
    yield from (folder for folder in folders if not any(o != folder and is_within(folder, o) for o in folders))


@dataclass
class Imports:
    drafts: list[Draft] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    present: int = 0
    """Evals whose case exists already."""


def plan_imports(project: Project, names: Sequence[str] | None, place: Path | None) -> Imports:
    toolkit = project.toolkit
    chosen = toolkit.select(names)
    evals, problems = find_evals(toolkit, place)
    imports, taken, fixtures = Imports(skipped=problems), defaultdict[Component, set[str]](set), set[str]()
    is_told_whose = place and names and len(chosen) == len({found.source for found in evals}) == 1
    listed = cache(partial(listed_cases, project))
    for found in evals:
        try:
            component = _subject(toolkit, found, chosen[0] if is_told_whose else None)
            if component not in chosen:
                continue
            name = _unused(case_name(found), taken[component])
            if not (existing := listed(component).get(name.lower())):
                imports.drafts.append(draft_of(toolkit, component, found, name, fixtures))
            elif _is_among(existing.prompt, prompt_for(toolkit, component, found.prompt), found.prompt.strip()):
                imports.present += 1
            else:
                raise HarnessError(f"{case_file_of(project, component)} has a case `{name}` with another prompt")
        except HarnessError as error:
            imports.skipped.append(f"{found.source}, {found.name}: {error}")
    if not (imports.drafts or imports.skipped or imports.present):
        usual = "evals/evals.json, evals/CASE/prompt.md or evals/CASE/case.yaml"
        raise HarnessError(f"found no evals to import. They are in {usual} of a skill or plugin, or at --from PATH.")
    return imports


def write_imports(project: Project, imports: Imports) -> None:
    for draft in imports.drafts:
        require_writable(project.toolkit.root, case_file_of(project, draft.component))
        if draft.fixture:
            require_writable(project.toolkit.root, f"{draft.fixture}/{STEPS_FILE}")
    for component in dict.fromkeys(draft.component for draft in imports.drafts):
        drafts = [draft for draft in imports.drafts if draft.component == component]
        for draft in drafts:  # first, as a case that lacked its fixture would count as imported
            write_fixture(project.toolkit.root, draft)
        add_cases(project, component, as_yaml([draft.entry for draft in drafts]))


def describe_imports(project: Project, imports: Imports, *, dry_run: bool) -> Iterator[str]:
    """Call it before they are written, while the exemptions still hold."""
    drafts = imports.drafts
    if drafts:
        rows = ((case_file_of(project, d.component), d.name, len(d.promises), len(d.files)) for d in drafts)
        yield table(("Case file", "Case", "Promises", "Files"), rows) + "\n"
    for draft in drafts:
        if draft.left_out:
            yield one_line(f"Left out of {draft.component.key}/{draft.name}: {', '.join(draft.left_out)}")
    yield from (one_line(f"Skipped {problem}") for problem in imports.skipped)
    counts = f"{len(imports.skipped):,} skipped, {imports.present:,} there already"
    yield f"{'Would import' if dry_run else 'Imported'} {plural(len(drafts), 'case')} ({counts})."
    if any("judged" in promise for draft in drafts for promise in draft.promises):
        yield "Tests in prose became `judged` promises. " + (
            "Their cases pass only once `harness judge`, or the plugin's skill `judge`, finds that they hold."
            if project.toolkit.config.gate_judged
            else "To do: they can fail no case until you remove `gate_judged: false` from harness.yaml."
        )
    if lapsed := project.exempt() & {draft.component for draft in drafts}:
        yield f"That ends the exemption of {plural(len(lapsed), 'skill')}: `harness assert` fails until you record."
    if drafts and not dry_run:
        yield one_line(f"Next: {project.command('record')} --dry-run")


def _is_among(imported: str | None, *prompts: str) -> bool:
    """A prompt is masked as it is imported."""
    masked = Masker().text
    return imported in prompts or masked(imported or "") in map(masked, prompts)


def _unused(name: str, taken: set[str]) -> str:
    name = next(n for n in chain([name], (f"{name[:55]}-{number}" for number in count(2))) if n.lower() not in taken)
    taken.add(name.lower())
    return name


def _subject(toolkit: Toolkit, found: Eval, given: Component | None) -> Component:
    if found.unusable or not found.prompt.strip():
        raise HarnessError(found.unusable or "it has no prompt")
    if given:
        return given
    advice = f"Import it with --from {shlex.quote(found.source)} --skill NAME"
    if found.skill is None:
        raise HarnessError(f"it doesn't show which skill it tests. {advice}")
    try:
        return select_one(toolkit, found.skill)
    except HarnessError:
        raise HarnessError(f"its skill, `{found.skill}`, is not the name of exactly one here. {advice}") from None
