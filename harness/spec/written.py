"""Gives text fields the text that was written, where YAML would make a number of `12:30`, `0755` or `1.10`."""

import re
from typing import Any

from msgspec import inspect

_JSON_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?")
_KINDS = {bool: inspect.BoolType, int: inspect.IntType, float: inspect.FloatType}


def spelling_of(value: object) -> str:
    """How a scalar reads when it is handed on as text."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def as_written(value: Any, text: Any, shape: inspect.Type) -> Any:
    """`text` is the same document as `value`, with every scalar left as text."""
    options = list(_options(shape))
    if isinstance(value, dict):
        return {key: as_written(item, text[key], _under(key, options)) for key, item in value.items()}
    if isinstance(value, list):
        inner = next((option.item_type for option in options if isinstance(option, inspect.CollectionType)), None)
        return [as_written(item, text[index], inner or inspect.AnyType()) for index, item in enumerate(value)]
    if type(value) not in _KINDS:
        return value
    kinds = set(map(type, options))
    if inspect.AnyType in kinds:
        return value if isinstance(value, bool) or _JSON_NUMBER.fullmatch(text) else text
    if inspect.StrType not in kinds:
        return value
    # `commit: false` must not commit with that message, so a truth value is text only where every scalar is.
    if isinstance(value, bool) and not kinds.issuperset(_KINDS.values()):
        return value
    return value if _KINDS[type(value)] in kinds and spelling_of(value) == text else text


def _options(shape: inspect.Type) -> list[inspect.Type]:
    if isinstance(shape, inspect.Metadata):
        return _options(shape.type)
    if isinstance(shape, inspect.UnionType):
        return [option for member in shape.types for option in _options(member)]
    return [shape]


def _under(key: str, options: list[inspect.Type]) -> inspect.Type:
    for option in options:
        if isinstance(option, inspect.DictType):
            return option.value_type
        if isinstance(option, inspect.StructType):
            return next((field.type for field in option.fields if field.encode_name == key), inspect.AnyType())
    return inspect.AnyType()
