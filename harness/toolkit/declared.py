"""A value of a JSON file or of frontmatter, which can tell where it is written."""

import json
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import yaml

from harness.prose.lazy_regex import regex
from harness.prose.markdown import Span
from harness.toolkit.document import Document

_BETWEEN_VALUES = regex(r"[\s,:]*")

_Key = str | int
_Spans = dict[_Key, tuple[Span, Span]]


class Declared:
    """A key that isn't there gives a value of None that doesn't `exist`, and stands where its parent does."""

    def __init__(self, document: Document, value: Any, parent: "Declared | None" = None, key: _Key = "") -> None:
        self.document, self.value, self.parent, self.key = document, value, parent, key

    def __getitem__(self, key: str) -> "Declared":
        return Declared(self.document, self.value.get(key) if isinstance(self.value, dict) else None, self, key)

    @property
    def exists(self) -> bool:
        holder = self.parent.value if self.parent else None
        return self.value is not None or isinstance(holder, list) or (isinstance(holder, dict) and self.key in holder)

    @property
    def text(self) -> str:
        return self.value if isinstance(self.value, str) else ""

    def members(self) -> list["Declared"]:
        """The values of an object. Anything else has none."""
        return [self[key] for key in self.value] if isinstance(self.value, dict) else []

    def items(self) -> list["Declared"]:
        """The items of a list. Anything else has none."""
        values = self.value if isinstance(self.value, list) else []
        return [Declared(self.document, value, self, index) for index, value in enumerate(values)]

    def one_or_many(self) -> list["Declared"]:
        return self.items() if isinstance(self.value, list) else [self] if self.exists else []

    @property
    def name(self) -> str:
        """Its key, or for an item that of its list."""
        return self.parent.name if self.parent and isinstance(self.key, int) else str(self.key)

    @property
    def span(self) -> Span:
        return self._spans[1]

    @property
    def key_span(self) -> Span:
        return self._spans[0]

    @property
    def is_json(self) -> bool:
        return not self.document.path.endswith(".md")

    @property
    def _spans(self) -> tuple[Span, Span]:
        if self.parent is None:
            return Span(0, 0), Span(0, 0)
        return self.parent._inner_spans.get(self.key) or (self.parent.key_span, self.parent.key_span)

    @cached_property
    def _inner_spans(self) -> _Spans:
        """Worked out only for what is reported."""
        if not isinstance(self.value, dict | list):
            return {}
        if self.is_json:
            return dict(_json_spans(self.document.text, self.span.start))
        return {key: (_yaml_span(name), _yaml_span(node)) for key, (name, node) in self._inner_nodes.items()}

    @cached_property
    def _inner_nodes(self) -> dict[_Key, tuple[yaml.Node, yaml.Node]]:
        if self.parent:
            node = self.parent._inner_nodes.get(self.key, (None, None))[1]
        else:
            node = _frontmatter_node(self.document)
        if isinstance(node, yaml.MappingNode):
            return {str(name.value): (name, value) for name, value in node.value}
        return dict(enumerate((item, item) for item in node.value)) if isinstance(node, yaml.SequenceNode) else {}


class NotJsonError(Exception):
    def __init__(self, cause: str, line: int = 1) -> None:
        self.cause, self.line = cause, line


def read_object(document: Document) -> Declared:
    try:
        value = json.loads(document.text)
    except json.JSONDecodeError as error:
        raise NotJsonError(document.problem or f"it is not valid JSON ({error.msg})", error.lineno) from error
    except (RecursionError, ValueError) as error:
        raise NotJsonError("it is nested too deeply, or holds a number that is too long") from error
    if not isinstance(value, dict):
        raise NotJsonError("it is not a JSON object")
    return Declared(document, value)


def frontmatter_of(document: Document) -> Declared:
    return Declared(document, document.frontmatter.values)


def _json_spans(text: str, start: int) -> Iterator[tuple[_Key, tuple[Span, Span]]]:
    def past_separators(offset: int) -> int:
        between = _BETWEEN_VALUES.match(text, offset)
        return between.end() if between else offset

    decode, start = json.JSONDecoder().raw_decode, past_separators(start)
    at, index = past_separators(start + 1), 0
    while text[at] not in "]}":
        key, end = decode(text, at)
        key_span = value_span = Span(at, end)
        if text[start] == "{":
            at = past_separators(end)
            value_span = Span(at, decode(text, at)[1])
        yield key if text[start] == "{" else index, (key_span, value_span)
        at, index = past_separators(value_span.end), index + 1


def _frontmatter_node(document: Document) -> yaml.Node | None:
    """Lines that only the runtime's loader accepts are blanked, so that offsets hold."""
    matter = document.frontmatter
    lines = document.text[: matter.end].removesuffix("---").split("\n")
    for line, _, _ in matter.repaired:
        if line <= len(lines):
            lines[line - 1] = " " * len(lines[line - 1])
    try:
        node: yaml.Node | None = yaml.compose("\n".join(lines), yaml.CBaseLoader)
    except yaml.YAMLError:
        return None
    return node


def _yaml_span(node: yaml.Node) -> Span:
    return Span(node.start_mark.index, node.end_mark.index)
