"""A `quote` has words that the skill, its agents and the files that they cite no longer have.

The instruction was reworded or removed, so its promise or its entry under `unguarded` may be out of date too. White
space and emphasis don't count, and letter case does. A class's quote must be in a text of one of its skills.

Before:

    promises: [{never: {commit: true}, quote: Do not commit.}]

After:

    promises: [{never: {commit: true}, quote: Never commit.}]
"""

from collections.abc import Iterator, Sequence
from difflib import get_close_matches

from harness.lint.rule import Problem, Problems, Severity, Subject
from harness.prose.finder import find_instructions
from harness.spec.cases import CASES_FOLDER, CaseFile, CaseSpec
from harness.spec.config import CONFIG_FILE
from harness.spec.yamlfile import KeyPath, line_of
from harness.toolkit.model import Component
from harness.toolkit.quotes import places_of, texts_of

SEVERITY = Severity.ERROR


def check(subject: Subject) -> Problems:
    tree = subject.toolkit.tree
    for component in subject.components if CASES_FOLDER in tree.listing(".").folders else ():
        path = subject.case_book.files.get(component.key)
        if path and (tree.document(path).has("quote") or tree.document(path).problem):
            for keys, quote in _quotes(subject.case_file(component)):
                yield from _unless_found(subject, [component], quote, path, keys)
    for name, definition in subject.toolkit.config.classes.items() if subject.is_whole else ():
        for index, promise in enumerate(definition.promises):
            if promise.quote and (
                bound := [c for c in subject.components if promise in subject.classes.of(c).promises]
            ):
                yield from _unless_found(
                    subject, bound, promise.quote, CONFIG_FILE, ("classes", name, "promises", index)
                )


def _quotes(file: CaseFile) -> Iterator[tuple[KeyPath, str | None]]:
    yield from ((("unguarded", index), waiver.quote) for index, waiver in enumerate(file.unguarded))
    parts: list[tuple[KeyPath, CaseFile | CaseSpec]] = [(("cases", at), case) for at, case in enumerate(file.cases)]
    for keys, part in [((), file), *parts]:
        yield from (((*keys, "promises", rank), promise.quote) for rank, promise in enumerate(part.promises))
        yield (*keys, "answer"), part.answer.quote if part.answer else None


def _unless_found(
    subject: Subject, components: Sequence[Component], quote: str | None, path: str, keys: KeyPath
) -> Problems:
    if not quote or any(any(places_of(subject.graph, component, quote)) for component in components):
        return
    texts = (text for component in components for text in texts_of(subject.graph, component))
    places = {found.text: f"{t.path}:{t.line_at(found.start)}" for t in texts for found in find_instructions(t)}
    nearest = "".join(f'{places[text]} says "{text}" ' for text in get_close_matches(quote, places, 1, 0.5))
    line = line_of(subject.toolkit.root / path, (*keys, "quote"))
    message = f'No text of {components[0].key} says "{" ".join(quote.split())}"'
    yield Problem(path, line, message, f"{nearest}Restore the instruction, or quote today's words.", words=["quote"])
