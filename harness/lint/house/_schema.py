"""Holds frontmatter to a house rule's JSON Schema."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import filterfalse
from types import SimpleNamespace
from typing import Any

from jsonschema import Draft202012Validator, FormatChecker, SchemaError, ValidationError
from jsonschema.protocols import Validator
from jsonschema.validators import validator_for
from referencing import Registry
from referencing.exceptions import Unresolvable

from harness.lint.house import Applied, bad_setting
from harness.lint.rule import Problems, Subject
from harness.spec.config import each
from harness.spec.expressions import expression
from harness.spec.yamlfile import read_yaml
from harness.storage import parse_json
from harness.toolkit.model import Component
from harness.toolkit.tree import normalise

_NUMBER = r"(?:0|[1-9]\d*)"
_LABEL = rf"(?:{_NUMBER}|\d*[A-Za-z-][\dA-Za-z-]*)"
_SEMVER = re.compile(
    rf"{_NUMBER}\.{_NUMBER}\.{_NUMBER}(?:-{_LABEL}(?:\.{_LABEL})*)?(?:\+[\dA-Za-z-]+(?:\.[\dA-Za-z-]+)*)?", re.A
)
_FORMATS = FormatChecker()
_FORMATS.checks("semver")(lambda value: isinstance(value, str) and bool(_SEMVER.fullmatch(value)))


def misfits(subject: Subject, house: Applied, components: list[Component]) -> Problems:
    validator = _validator(subject, house)
    for component in components:
        matter = component.document.frontmatter
        try:
            with _time_limit():
                errors = list(_errors(validator, house, matter.values))
        except ValueError as error:
            raise bad_setting(subject, (house.name, "schema"), f"one of its patterns {error}.") from error
        except (Unresolvable, RecursionError) as error:
            problem = f"a `$ref` must lead to a place in the same schema, and not in a circle: {error}"
            raise bad_setting(subject, (house.name, "schema"), problem) from error
        for misfit in errors:
            keys = [str(key) for key in misfit.absolute_path]
            line = matter.lines.get(".".join(keys[:2])) or matter.line_of("".join(keys[:1]))
            where = f"`{'.'.join(keys)}`" if keys else "The frontmatter"
            message = f"{where} doesn't fit the schema: {misfit.message}."
            yield house.problem(component.path, line, message, "Change the frontmatter to fit.", words=keys[-1:])


@contextmanager
def _time_limit() -> Iterator[None]:
    """jsonschema calls `re.search` for four keywords, and has no setting for another engine."""
    limited = SimpleNamespace(search=lambda source, text: expression(source, by_line=False).search(text) is not None)
    modules = [vars(sys.modules[f"jsonschema.{name}"]) for name in ("_keywords", "_legacy_keywords", "_utils")]
    for module in modules:
        module["re"] = limited
    try:
        yield
    finally:
        for module in modules:
            module["re"] = re


def _errors(validator: Validator, house: Applied, values: dict[str, Any]) -> Iterator[ValidationError]:
    """`required_keys` accepts a key under `metadata`, so the schema sees it at the top too, but not as an extra."""
    metadata = values["metadata"] if isinstance(values.get("metadata"), dict) else {}
    lifted = {key: metadata[key] for key in each(house.rule.required_keys) if key in metadata and key not in values}
    yield from filter(_is_about_extra_keys, validator.iter_errors(values))
    for misfit in filterfalse(_is_about_extra_keys, validator.iter_errors(values | lifted)):
        if misfit.path and misfit.path[0] in lifted:
            misfit.path.appendleft("metadata")
        yield misfit


def _is_about_extra_keys(misfit: ValidationError) -> bool:
    keywords = {"additionalProperties", "unevaluatedProperties", "propertyNames", "maxProperties"}
    return not misfit.path and not keywords.isdisjoint(misfit.schema_path)


def _read_schema(subject: Subject, path: str) -> Any:
    """JSON first: as YAML, it would lose a null, and an escaped emoji wouldn't load."""
    with suppress(ValueError, RecursionError):
        return parse_json(subject.toolkit.tree.document(path).text, dict[str, Any])
    return read_yaml(subject.toolkit.root / path, dict[str, Any], path)


def _validator(subject: Subject, house: Applied) -> Validator:
    schema: Any = house.rule.schema
    if isinstance(schema, str):
        path = normalise(".", schema)
        if not path or not subject.toolkit.tree.is_file(path):
            problem = f"the toolkit has no file `{schema}`. Give its path from the root."
            raise bad_setting(subject, (house.name, "schema"), problem)
        if not (schema := _read_schema(subject, path)):
            problem = f"`{path}` is empty, so anything would fit it. Write the schema there, or remove `schema`."
            raise bad_setting(subject, (house.name, "schema"), problem)
    kind = Draft202012Validator
    try:
        dialect = validator_for(schema, kind) if isinstance(schema.get("$schema"), str) else kind
        dialect.check_schema(schema)
    except RecursionError as error:
        raise bad_setting(subject, (house.name, "schema"), "it is nested too deeply. Use `$ref`.") from error
    except SchemaError as error:
        raise bad_setting(subject, (house.name, "schema"), f"not a JSON Schema: {error.message}") from error
    # Without a registry of its own, jsonschema fetches what a `$ref` names.
    return dialect(schema, format_checker=_FORMATS, registry=Registry())
