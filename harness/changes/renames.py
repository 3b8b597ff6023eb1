"""Finds in git what a toolkit's files were: the names that skills had, and the text that a recording was made with."""

import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from pathlib import Path

from msgspec import structs

from harness.changes.base import Side, exported
from harness.checkout import ask_git, run_git
from harness.digests import file_digest
from harness.errors import HarnessError
from harness.evidence.events import AnyEvent, Loaded, Spawned
from harness.evidence.snapshot import Run
from harness.storage import read_text
from harness.toolkit.discovery import load_toolkit
from harness.toolkit.model import Component, Toolkit

MAX_WORDS = 40
"""The largest edit that still counts as a rewording."""
_RENAMING_COMMITS = 5
_VERSIONS = 200
_CONTEXT = 3
# Chinese, Japanese and Thai have no spaces, so each character counts. So does each stretch of a very long word.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\u9fff\uff00-\uffef"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\s{_UNSPACED}]{{1,60}}")


@dataclass
class Renames:
    """Each table leads from what was to what is."""

    keys: dict[str, str] = field(default_factory=dict)
    names: dict[str, str] = field(default_factory=dict)
    paths: dict[str, str] = field(default_factory=dict)
    plugins: dict[str, str] = field(default_factory=dict)

    def add(self, old: Component, new: Component) -> None:
        self.keys[old.key], self.names[old.name] = new.key, new.name
        self.paths[old.folder or old.path] = new.folder or new.path

    def reversed(self) -> "Renames":
        return Renames(*({new: old for old, new in table.items()} for table in vars(self).values()))

    def in_text(self, text: str) -> str:
        for old, new in self.plugins.items():
            text = re.sub(rf"(?<![\w-]){re.escape(old)}(?=:\w)", new.replace("\\", r"\\"), text)
        return _respelt(text, self.names)

    def in_name(self, name: str) -> str:
        """For a key, or for what holds a path."""
        return self.keys.get(name) or _respelt(name, self.paths)

    def in_run(self, run: Run) -> Run:
        """Promises know a skill and its files by today's names."""

        def moved(event: AnyEvent) -> AnyEvent:
            respell = self.in_text if isinstance(event, Loaded | Spawned) else self.in_name
            is_named = isinstance(event, Loaded | Spawned) or "/" in event.name
            return structs.replace(event, name=respell(event.name)) if is_named else event

        outcome = structs.replace(run.outcome, loaded=tuple(sorted(map(self.in_name, run.outcome.loaded))))
        tape = structs.replace(
            run.tape,
            opened=tuple(map(self.in_name, run.tape.opened)),
            inputs={self.in_name(name): digest for name, digest in run.tape.inputs.items()},
            events=tuple(map(moved, run.tape.events)),
        )
        return Run(outcome, run.changes, tape)


def _respelt(text: str, table: Mapping[str, str]) -> str:
    olds = "|".join(map(re.escape, sorted(table, key=len, reverse=True)))
    return re.sub(rf"(?<![\w-])(?:{olds})(?![\w-])", lambda found: table[found[0]], text) if table else text


def edit_between(old: str, new: str) -> tuple[int, list[str]]:
    """The number of words that changed, and each change among its neighbours, as `git diff --word-diff` marks it."""
    was, now = _WORD.findall(old), _WORD.findall(new)
    size, passages = 0, []
    for kind, start, end, first, last in SequenceMatcher(None, was, now, autojunk=False).get_opcodes():
        if kind != "equal":
            size += max(end - start, last - first)
            gone, come = f"[-{' '.join(was[start:end])}-]", f"{{+{' '.join(now[first:last])}+}}"
            change = gone * (end > start) + come * (last > first)
            passages.append(" ".join([*was[max(start - _CONTEXT, 0) : start], change, *was[end : end + _CONTEXT]]))
    return size, passages


def find_renames(toolkit: Toolkit) -> Renames:
    """Those since HEAD, and those of the last few commits that took a Markdown file away or edited a manifest."""
    root, renames = toolkit.root, Renames()
    log = ("log", f"-{_RENAMING_COMMITS}", "--no-renames", "--format=%H^")
    removing = ask_git(root, *log, "--diff-filter=D", "--", "*.md")
    naming = ask_git(root, *log, "--diff-filter=M", '-G"name"', "--", "*.claude-plugin/plugin.json")
    plugins = {plugin.root: plugin.name for plugin in toolkit.plugins}
    for commit in dict.fromkeys(("HEAD", *removing.split(), *naming.split())):
        with suppress(HarnessError), exported(root, commit) as folder:
            before = load_toolkit(folder)
            gone = (plugin for plugin in before.plugins if plugin.name not in plugins.values())
            renames.plugins |= {plugin.name: plugins[plugin.root] for plugin in gone if plugin.root in plugins}
            for old, new in _pairs(before, toolkit):
                if old.key not in renames.keys and new.key not in renames.keys.values():
                    renames.add(old, new)
    return renames


def align(old: Side, new: Side) -> None:
    """Gives today's names to the base's cases that were carried over a rename, so that each is held against itself."""
    gone, renames = old.cases.keys() - new.cases.keys(), Renames()
    for case in (case for case in new.cases.values() if gone and case.id not in old.cases):
        if (recording := new.recording(case.id)) and recording.carried and recording.carried.case in gone:
            gone.remove(recording.carried.case)
            old.cases[case.id] = was = old.cases.pop(recording.carried.case)
            if was.component.key not in new.components:
                old.components[case.component.key] = old.components.pop(was.component.key, was.component)
                renames.add(was.component, case.component)
                old.respelt = renames.in_run


def _pairs(before: Toolkit, after: Toolkit) -> Iterator[tuple[Component, Component]]:
    """What is gone, with what is new and nearly the same. Two that fit equally well settle nothing."""
    olds, news = ({component.key: component for component in side.components} for side in (before, after))
    sizes = {
        (old, new): size
        for old in olds.keys() - news.keys()
        for new in news.keys() - olds.keys()
        if (size := _distance(olds[old], news[new])) is not None
    }
    for (old, new), size in sorted(sizes.items()):
        if all(size < other for pair, other in sizes.items() if (pair[0] == old) != (pair[1] == new)):
            yield olds[old], news[new]


def _distance(old: Component, new: Component) -> int | None:
    was, now = (_respelt(each.document.text, {old.name: new.name}) for each in (old, new))
    if old.kind != new.kind or len(set(was.split()) ^ set(now.split())) > 2 * MAX_WORDS:
        return None
    size = edit_between(was, now)[0]
    return size if size <= min(MAX_WORDS, len(_WORD.findall(was)) // 3) else None


def text_with_digest(root: Path, path: str, digest: str) -> str | None:
    """The version of a file that has this digest, if git's index or a commit holds it."""

    def commits() -> Iterator[str]:
        yield ""  # the index, which nearly always has it
        log = ("log", "--all", "--reflog", f"-{_VERSIONS}", "--format=%H")
        yield from ask_git(root, *log, "--", f":(literal){path}").split()

    with tempfile.TemporaryDirectory() as folder:
        for commit in commits():
            with suppress(HarnessError):
                (copy := Path(folder, "version")).write_bytes(run_git(root, "cat-file", "blob", f"{commit}:./{path}"))
                if digest.startswith((file_digest(copy), file_digest(copy, final_newline=False))):
                    return read_text(copy, "replace")
    return None
