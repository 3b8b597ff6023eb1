"""Loads one side of a comparison. A commit's files are read from git's objects, so no hook or filter runs."""

import os
import re
import shlex
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from harness.checkout import ask_git, run_git
from harness.errors import HarnessError, did_you_mean
from harness.evidence.snapshot import Recording, Run
from harness.evidence.store import Store
from harness.storage import Damaged
from harness.toolkit.casebook import Case
from harness.toolkit.discovery import load_toolkit
from harness.toolkit.model import Component
from harness.verify.assess import assess_case
from harness.verify.project import Project
from harness.verify.results import CaseResult

MAX_FILES = 200_000
MAX_BYTES = 2_000_000_000
_LINK, _EXECUTABLE = b"120000", b"100755"


@dataclass(frozen=True)
class Base:
    ref: str
    commit: str
    is_fork_point: bool
    """Whether the ref has moved on since this branch left it."""
    notes: tuple[str, ...] = ()


def find_base(root: Path, ref: str) -> Base:
    """Where HEAD left `ref`, so that the later work of others doesn't show as undone."""
    run_git(root, "rev-parse", "--git-dir")
    tip = ask_git(root, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
    if not re.fullmatch("[0-9a-f]+", tip):
        raise HarnessError(_how_to_get(root, ref))
    if fork_point := ask_git(root, "merge-base", tip, "HEAD"):
        return Base(ref, fork_point, fork_point != tip)
    why = "This clone is too shallow to show" if _is_shallow(root) else "No commit shows"
    return Base(ref, tip, False, (f"{why} where the branch began, so it is compared with the newest commit of {ref}.",))


@contextmanager
def exported(root: Path, commit: str) -> Iterator[Path]:
    """A temporary copy of `root` at a commit, empty if it didn't exist. It keeps the name, which a plugin can take."""
    with tempfile.TemporaryDirectory(prefix="harness-base-") as folder:
        target = Path(folder).resolve() / (root.name or "toolkit")
        target.mkdir()
        links, folders = {}, {target}
        for mode, name, content in _blobs(root, commit):
            path = target / name
            if path.parent not in folders:
                path.parent.mkdir(parents=True, exist_ok=True)
                folders.add(path.parent)
            if mode == _LINK:
                links[path] = content
            else:
                # The run bit is an input of a recording.
                with open(path, "wb", opener=partial(os.open, mode=0o755 if mode == _EXECUTABLE else 0o644)) as file:
                    file.write(content)
        # Last, so that nothing is written through one.
        for path, content in links.items():
            with suppress(OSError, ValueError):
                path.symlink_to(os.fsdecode(content))
        yield target


def _blobs(root: Path, commit: str) -> Iterator[tuple[bytes, str, bytes]]:
    """The mode, path and content of each file. Run in a subfolder, ls-tree lists only that."""
    records = (record.split(b"\t", 1) for record in run_git(root, "ls-tree", "-rlz", commit).split(b"\0") if record)
    entries = [(facts.split(), os.fsdecode(name)) for facts, name in records]
    files = [(facts, name) for facts, name in entries if facts[1] == b"blob" and not {"..", ""} & {*name.split("/")}]
    if not all(facts[3].isdigit() for facts, _ in files):
        raise HarnessError(f"this clone lacks files of the commit {commit}. `git fsck` names them. Clone it again.")
    if len(files) > MAX_FILES or sum(int(facts[3]) for facts, _ in files) > MAX_BYTES:
        limit = f"{MAX_FILES:,} files or {MAX_BYTES:,} bytes"
        raise HarnessError(f"the base is past the limit of {limit}. Give the toolkit's own folder as the root.")
    with tempfile.TemporaryFile() as contents:
        wanted = b"".join(facts[2] + b"\n" for facts, _ in files)
        run_git(root, "cat-file", "--batch", stdin=wanted, into=contents.fileno())
        contents.seek(0)
        for (mode, _, _, size), name in files:
            contents.readline()
            yield mode, name, contents.read(int(size) + 1)[:-1]


def _how_to_get(root: Path, ref: str) -> str:
    remotes, shallow = ask_git(root, "remote").split(), _is_shallow(root)
    problem = f"this {'shallow clone' if shallow else 'repository'} has no commit `{ref}`."
    if not shallow:
        problem += did_you_mean(ref, ask_git(root, "for-each-ref", "--format=%(refname:short)").split())
    name = re.split(r"[~^]|@\{", ref)[0]
    is_local = name in ("HEAD", "@") or re.fullmatch("[0-9a-f]{7,39}", name)
    if not remotes or not re.fullmatch(r"[^-+:\s][^:\s]*", name) or (is_local and not shallow):
        return f"{problem} Give --base a branch, a tag or a commit."
    name = name.removeprefix("refs/").removeprefix("remotes/")
    named = next((remote for remote in remotes if name.startswith(f"{remote}/")), None)
    if is_local or (name != ref and ask_git(root, "rev-parse", "--verify", "--quiet", name)):
        wanted = []
    elif named:
        wanted = [f"{name.removeprefix(f'{named}/')}:refs/remotes/{name}"]
    elif re.fullmatch("[0-9a-f]{40,64}", name):
        wanted = [name]
    elif re.match(r"tags/|v?\d+\.\d|v\d+$", name):
        wanted = ["tag", name.removeprefix("tags/")]
    else:
        wanted = [f"{name}:{name}"]
    remote = named or ("origin" if "origin" in remotes else remotes[0])
    return f"{problem} Fetch it with: {shlex.join(['git', 'fetch', *(['--unshallow'] * shallow), remote, *wanted])}"


def _is_shallow(root: Path) -> bool:
    return ask_git(root, "rev-parse", "--is-shallow-repository") == "true"


@dataclass
class Side:
    store: Store
    project: Project | None = None
    """None if its settings can't be read. Its snapshots still can."""
    problem: str | None = None
    components: dict[str, Component] = field(default_factory=dict)
    exempt: list[str] = field(default_factory=list)
    cases: dict[str, Case] = field(default_factory=dict)
    results: dict[str, CaseResult] = field(default_factory=dict)
    """The verdicts that have been asked for."""
    damage: dict[str, Damaged] = field(default_factory=dict)
    respelt: Callable[[Run], Run] | None = None
    """Puts a run in the other side's names."""

    def result(self, case_id: str) -> CaseResult | None:
        if self.project and case_id in self.cases and case_id not in self.results:
            self.results[case_id] = assess_case(self.project, self.cases[case_id])
        return self.results.get(case_id)

    def recording(self, case_id: str) -> Recording | None:
        """It is read anew each time, as a thousand tapes wouldn't fit in memory."""
        try:
            found = self.store.read(self.cases[case_id].id if case_id in self.cases else case_id)
        except Damaged as damage:
            self.damage[case_id] = damage.with_traceback(None)
            return None
        return replace(found, runs=tuple(map(self.respelt, found.runs))) if found and self.respelt else found


def side_of(project: Project, names: Sequence[str] | None) -> Side:
    """A name may be one that only the other side has."""
    chosen = [] if names else project.book.select(None)
    for name in names or ():
        with suppress(HarnessError):
            chosen += project.book.select([name])
    components, exempt = {component.key: component for component in chosen}, project.exempt()
    cases = project.book.cases(component for component in components.values() if component not in exempt)
    return Side(
        project.store,
        project,
        components=components,
        exempt=[key for key, component in components.items() if component in exempt],
        cases={case.id: case for case in cases},
    )


@contextmanager
def side_at(root: Path, base: Base, names: Sequence[str] | None) -> Iterator[Side]:
    with exported(root, base.commit) as folder:
        try:
            side = side_of(Project(load_toolkit(folder)), names)
        except HarnessError as error:  # the base can't be mended, and the change may be what mends it
            side = Side(Store(folder), problem=str(error))
        yield side
