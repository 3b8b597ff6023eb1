"""The `harness-ignore` comments that a change adds."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from harness.changes.model import Loosening
from harness.lint.suppression import MARK, suppressions_in
from harness.spec.house_rules import each
from harness.toolkit.document import Document
from harness.toolkit.model import Component
from harness.toolkit.tree import normalise
from harness.verify.project import Project


class _Silenced(NamedTuple):
    rule: str
    line: int
    reason: str
    is_whole_file: bool
    text: str
    """What it covers."""

    def accounts_for(self, later: "_Silenced") -> bool:
        """Either may be reworded. If both differ, it is another comment."""
        is_alike = self.reason == later.reason or self.text == later.text
        return self.rule == later.rule and not later.is_whole_file and is_alike


def added_suppressions(before: Project, after: Project, components: Iterable[Component]) -> Iterator[Loosening]:
    for path in sorted(set(_checked_files(after, components))):
        for added in _added(before.toolkit.tree.document(path), after.toolkit.tree.document(path)):
            reach = " in the whole file" if added.is_whole_file else ""
            message = f"now silences the rule {added.rule} of `check`{reach}: {added.reason}"
            yield Loosening("suppression", f"{path}:{added.line}", message)


def _checked_files(project: Project, components: Iterable[Component]) -> Iterator[str]:
    yield from (document.path for document, _ in project.graph.texts(components))
    for rule in project.toolkit.config.house_rules.values():
        yield from filter(None, (normalise(".", index) for index in each(rule.listed_in)))


def _added(was: Document, now: Document) -> Iterator[_Silenced]:
    earlier = list(_silenced(was))
    silent_throughout = {found.rule for found in earlier if found.is_whole_file}
    for found in _silenced(now):
        if twin := next((old for old in earlier if old.accounts_for(found)), None):
            earlier.remove(twin)
        elif found.rule not in silent_throughout:
            yield found


def _silenced(document: Document) -> Iterator[_Silenced]:
    for line, rules, reason, lines in suppressions_in(document):
        covered = document.uncommented[document.offset_of(lines.start or 1) : document.offset_of(lines.stop)]
        text = " ".join(word for row in covered.split("\n") if MARK not in row for word in row.split())
        for rule in dict.fromkeys(rules) if reason else ():
            yield _Silenced(rule, line, " ".join(reason.split()), lines.start == 0, text)
