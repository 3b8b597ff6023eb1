"""Finds the instructions that promises quote, in the texts that a component brings."""

from collections.abc import Iterator
from posixpath import basename

from harness.prose.markdown import Span
from harness.toolkit.casebook import Case
from harness.toolkit.classes import Classes
from harness.toolkit.graph import PROSE, Graph
from harness.toolkit.locating import is_for_people, reached
from harness.toolkit.model import Component
from harness.toolkit.tree import Document


def texts_of(graph: Graph, component: Component) -> Iterator[Document]:
    """Its own file, and then the prose of its folder, its agents and the files that those cite."""
    yield component.document
    paths = sorted(graph.inputs(component) - {component.path})
    yield from (graph.toolkit.tree.document(path) for path in paths if path.lower().endswith(PROSE))


def instructing_texts(graph: Graph, component: Component) -> Iterator[Document]:
    """Leaves out what is meant for people, data, and its own files or namesake to which nothing sends the model."""
    own = graph.prose_of(component)
    unread = set(own).difference(reached(component, own)) if len(own) > 1 else set()
    namesake = graph.toolkit.resolve("agent", component.name, component)
    if namesake and namesake is not component and namesake.name not in graph.named_agents(component):
        unread.update(map(graph.toolkit.tree.document, graph.inputs(namesake) - graph.own_inputs(component)))
    for document in texts_of(graph, component):
        name = basename(document.path).lower()
        is_aside = document in unread or is_for_people(name) or name.startswith("readme") or name.endswith(".txt")
        if document is component.document or not is_aside:
            yield document


def places_of(graph: Graph, component: Component, quote: str) -> Iterator[tuple[Document, Span]]:
    """Where the words stand. The first place is the one that is meant."""
    return ((document, span) for document in texts_of(graph, component) for span in document.quoted(quote))


def quoted_files(graph: Graph, case: Case) -> set[str]:
    promises = (*Classes(graph.toolkit).of(case.component).promises, *case.file_promises, *case.spec.own_promises)
    places = (next(places_of(graph, case.component, promise.quote), None) for promise in promises if promise.quote)
    return {place[0].path for place in places if place}


def lost_quotes(graph: Graph, case: Case) -> list[str]:
    """The quotes of the case and its file whose words are gone."""
    quotes = filter(None, (promise.quote for promise in (*case.file_promises, *case.spec.own_promises)))
    return [quote for quote in quotes if not any(places_of(graph, case.component, quote))]
