"""Gives each instruction of a toolkit its state: what guards it, if anything does."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Literal, NamedTuple

from harness.prose.finder import Instruction, find_instructions, instruction_at
from harness.prose.markdown import Span, wording
from harness.spec.promises import Promise
from harness.toolkit.casebook import Case
from harness.toolkit.model import Component
from harness.toolkit.quotes import instructing_texts, places_of
from harness.toolkit.tree import Document
from harness.verify.bans import is_enforced
from harness.verify.freshness import fresh_recording
from harness.verify.project import Project
from harness.verify.trial import assess_run

State = Literal["guarded", "by-class", "untested", "unguarded", "waived"]
STATES: tuple[State, ...] = ("guarded", "by-class", "untested", "unguarded", "waived")


class Test(NamedTuple):
    """A fresh run that put a promise to the test."""

    case: Case
    trial: int
    call: str
    is_kept: bool
    is_scripted: bool


@dataclass
class Covered:
    """An instruction, and what holds the skill to it."""

    document: Document
    instruction: Instruction
    promises: dict[Promise, list[Case]] = field(default_factory=dict)
    """Those that quote it, each with the cases that make it."""
    tests: dict[Promise, Test] = field(default_factory=dict)
    waiver: str | None = None
    classes: tuple[str, ...] = ()
    """Those of its readers, if each of them enforces it."""

    @property
    def line(self) -> int:
        return self.document.line_at(self.instruction.start)

    @property
    def state(self) -> State:
        if self.promises:
            return "guarded" if self.tests else "untested"
        return "waived" if self.waiver else "by-class" if self.classes else "unguarded"


def share_guarded(counts: Counter[State]) -> float | None:
    """Of the instructions that aren't waived. None if there is none."""
    total = counts.total() - counts["waived"]
    return (counts["guarded"] + counts["by-class"]) / total if total else None


class InstructionCoverage:
    """A file that several skills read is counted once, and a promise of any of them guards it."""

    def __init__(
        self, project: Project, *, with_tests: bool = True, known: dict[str, list[Instruction]] | None = None
    ) -> None:
        """Without tests it reads no recording, and all that a promise quotes is untested. `known` holds each text's
        instructions, so that two versions of a toolkit can share them."""
        self._project, self._with_tests, self._known = project, with_tests, {} if known is None else known
        self._cases: dict[Component, list[Case]] = defaultdict(list)
        for case in project.cases():
            self._cases[case.component].append(case)
        self._found = cache(self._find)
        self._tests = cache(self._tests_in)
        self.texts = {c: list(instructing_texts(project.graph, c)) for c in project.toolkit.components}
        """What each component reads."""
        for component in project.toolkit.components:
            self._tie(component)
        self.readers: dict[Document, list[Component]] = defaultdict(list)
        for component, documents in self.texts.items():
            for document in documents:
                self.readers[document].append(component)

    def of(self, components: Iterable[Component]) -> dict[Document, list[Covered]]:
        """The instructions of each text that they read."""
        documents = dict.fromkeys(document for component in components for document in self.texts.get(component, ()))
        return {document: list(self._settled(document)) for document in documents}

    def _find(self, document: Document) -> list[Covered]:
        if document.text not in self._known:
            self._known[document.text] = find_instructions(document)
        return [Covered(document, found) for found in self._known[document.text]]

    def _tie(self, component: Component) -> None:
        for case in self._cases[component]:
            for promise in self._project.promises(case):
                for covered in self._quoted(component, promise.quote) if promise.quote else ():
                    covered.promises.setdefault(promise, []).append(case)
        for waiver in self._project.book.file_of(component).unguarded:
            for covered in self._quoted(component, waiver.quote):
                covered.waiver = waiver.why

    def _quoted(self, component: Component, quote: str) -> Iterator[Covered]:
        """Beyond its first place, a quote counts only for a whole instruction, or one word would guard them all."""
        for index, (document, span) in enumerate(places_of(self._project.graph, component, quote)):
            known = self._found(document)
            touched = [each for each in known if _overlap(each.instruction, span)]
            if index:
                touched = touched if document in self.texts[component] else []
                yield from (each for each in touched if wording(each.instruction.text).rstrip(".") in wording(quote))
                continue
            if not touched:  # its author knows better than the finder
                known += (touched := [Covered(document, instruction_at(document, span))])
                known.sort(key=lambda each: each.instruction.start)
            if document not in self.texts[component]:
                self.texts[component].append(document)
            yield from touched

    def _settled(self, document: Document) -> Iterator[Covered]:
        # An agent with no case runs only under the skills that start it.
        readers = [c for c in self.readers[document] if c.kind != "agent" or self._cases[c]]
        cases = [case for reader in readers for case in self._cases[reader]]
        mays = set(map(self._project.allowances, cases)) if all(self._cases[c] for c in readers) else set()
        classes = tuple(sorted({self._project.classes.name_of(c) or "(none)" for c in readers})) if mays else ()
        for covered in self._found(document):
            if mays and all(is_enforced(covered.instruction, may) for may in mays):
                covered.classes = classes
            for promise, makers in covered.promises.items() if self._with_tests else ():
                tests = (test for case in makers for test in self._tests(case.component, case.id).get(promise, ()))
                if worst := min(tests, key=lambda test: (test.is_kept, test.is_scripted), default=None):
                    covered.tests[promise] = worst
            yield covered

    def _tests_in(self, component: Component, case_id: str) -> dict[Promise, list[Test]]:
        """A run that proves nothing keeps every `never`, so it tests none."""
        project, tests = self._project, defaultdict[Promise, list[Test]](list)
        case = next(case for case in self._cases[component] if case.id == case_id)
        if recording := fresh_recording(project, case):
            is_scripted = recording.source == "script"
            runs = recording.runs if project.toolkit.config.accept_scripted or not is_scripted else ()
            for number, run in enumerate(runs, 1):
                result = assess_run(project, case, run, number)
                for held in result.promises:
                    if held.state == "broken" or (held.state == "kept" and not result.doubts):
                        call = held.event.call if held.event else ""
                        tests[held.promise].append(Test(case, number, call, held.state == "kept", is_scripted))
        return tests


def _overlap(instruction: Instruction, span: Span) -> bool:
    return instruction.start < span.end and span.start < instruction.end
