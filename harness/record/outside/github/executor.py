"""Answers a GraphQL query from plain objects, which are the only schema that the stand-in has.

An object is a mapping with a `__typename`. A field's value can be a function of its arguments. A field that an object
lacks is an error, so nothing is answered with a blank that the stand-in doesn't mean.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import graphql
from graphql.language import FieldNode, FragmentDefinitionNode, OperationDefinitionNode, SelectionSetNode

from harness.record.outside.github.errors import Declined, Unanswered

MAX_TOKENS = 20_000
MAX_FIELDS = 500_000  # GitHub's own limit of nodes for one call
_INTERFACES = {
    "User": ("Actor", "RepositoryOwner", "Assignee"),
    "Issue": ("Assignable", "Labelable", "Closable", "Comment"),
    "PullRequest": ("Assignable", "Labelable", "Closable", "Comment"),
    "Commit": ("GitObject",),
}
Node = Mapping[str, Any]


class GraphQuery:
    def __init__(self, text: str, variables: Mapping[str, Any], name: str | None) -> None:
        try:
            document = graphql.parse(text, no_location=True, max_tokens=MAX_TOKENS)
        except graphql.GraphQLError as error:
            raise Declined(error.message) from error
        if (operation := graphql.get_operation_ast(document, name)) is None:
            raise Declined("An operation name is required")
        self._operation: OperationDefinitionNode = operation
        self._fragments = {d.name.value: d for d in document.definitions if isinstance(d, FragmentDefinitionNode)}
        defaults = {d.variable.name.value: d.default_value for d in operation.variable_definitions or ()}
        self._variables = {key: graphql.value_from_ast_untyped(value) for key, value in defaults.items() if value}
        self._variables |= variables
        self._budget = MAX_FIELDS
        self.errors: list[tuple[list[str | int], Declined]] = []

    @property
    def is_mutation(self) -> bool:
        return self._operation.operation is graphql.OperationType.MUTATION

    def calls(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """The name and arguments of each field at its top."""
        for nodes in self._fields("Mutation", [self._operation.selection_set]).values():
            yield nodes[0].name.value, self._arguments(nodes[0])

    def answer(self, root: Node) -> dict[str, Any]:
        return self._object(root, [self._operation.selection_set], [])

    def _object(self, node: Node, selections: list[SelectionSetNode], path: list[str | int]) -> dict[str, Any]:
        result = {}
        for key, nodes in self._fields(node["__typename"], selections).items():
            self._budget -= 1
            if self._budget < 0:
                raise OverflowError(f"the query asks for more than {MAX_FIELDS:,} fields")
            try:
                result[key] = self._value(self._resolve(node, nodes[0]), nodes, [*path, key])
            except Declined as error:
                result[key] = None
                self.errors.append(([*path, key], error))
        return result

    def _resolve(self, node: Node, field: FieldNode) -> object:
        name, kind = field.name.value, node["__typename"]
        if name not in node:
            message = f"Field '{name}' doesn't exist on type '{kind}' in the stand-in for GitHub"
            raise Unanswered(f"the GraphQL field `{kind}.{name}`, which the stand-in doesn't serve", message=message)
        return node[name](self._arguments(field)) if callable(node[name]) else node[name]

    def _value(self, value: Any, nodes: list[FieldNode], path: list[str | int]) -> object:
        if isinstance(value, list):
            return [self._value(item, nodes, [*path, index]) for index, item in enumerate(value)]
        if not isinstance(value, Mapping):
            return value
        if not (selections := [node.selection_set for node in nodes if node.selection_set]):
            raise Declined(f"Field must have selections (field '{nodes[0].name.value}' returns an object)")
        return self._object(value, selections, path)

    def _fields(self, kind: str, selections: list[SelectionSetNode]) -> dict[str, list[FieldNode]]:
        found: dict[str, list[FieldNode]] = {}
        for field in self._flattened(kind, selections, set()):
            found.setdefault((field.alias or field.name).value, []).append(field)
        return found

    def _flattened(self, kind: str, selections: list[SelectionSetNode], spread: set[str]) -> Iterator[FieldNode]:
        part: Any
        for part in (part for selection in selections for part in selection.selections if self._is_included(part)):
            if isinstance(part, FieldNode):
                yield part
                continue
            if isinstance(part, graphql.FragmentSpreadNode):
                if (name := part.name.value) in spread:
                    continue
                if name not in self._fragments:
                    raise Declined(f"Fragment {name} was used, but not defined")
                spread.add(name)
                part = self._fragments[name]
            if not part.type_condition or part.type_condition.name.value in (kind, "Node", *_INTERFACES.get(kind, ())):
                yield from self._flattened(kind, [part.selection_set], spread)

    def _is_included(self, part: Any) -> bool:
        given = {directive.name.value: self._arguments(directive).get("if") for directive in part.directives or ()}
        return bool(given.get("include", True)) and not given.get("skip")

    def _arguments(self, node: FieldNode | graphql.DirectiveNode) -> dict[str, Any]:
        values = {a.name.value: graphql.value_from_ast_untyped(a.value, self._variables) for a in node.arguments or ()}
        return dict(_given(values))


def _given(value: Any) -> Any:
    """Without the entries that are null, or a variable that has no value."""
    if not isinstance(value, dict):
        return value
    return {key: _given(item) for key, item in value.items() if item is not None and item is not graphql.Undefined}
