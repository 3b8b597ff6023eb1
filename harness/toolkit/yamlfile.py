"""Reads the YAML that users write for the harness into typed values, with errors that give the line."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import yaml

from harness.errors import HarnessError, nearest

MAX_BYTES = 2_000_000
MAX_DEPTH = 60
MAX_VALUES = 200_000

T = TypeVar("T")
KeyPath = Sequence[str | int]


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """The base of each mapping that users write."""


class _Loader(yaml.CSafeLoader):
    """Keeps `No`, `on` and dates as text, as YAML 1.2 does: they are replies and names here."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(None, None, f"the key `{key.value}` is given twice", key.start_mark)
                seen.add(key.value)
        # A key with nothing after it, as when its entries are commented out, counts as absent.
        return {str(key): value for key, value in super().construct_mapping(node, deep).items() if value is not None}

    def construct_word(self, node: yaml.ScalarNode) -> bool | str:
        return {"true": True, "false": False}.get(node.value.lower(), str(node.value))


_Loader.add_constructor("tag:yaml.org,2002:bool", _Loader.construct_word)
_Loader.add_constructor("tag:yaml.org,2002:timestamp", _Loader.construct_word)


def read_yaml(path: Path, shape: type[T], label: str) -> T:
    """`label` is the file's name in messages."""
    try:
        if not path.is_file():
            raise HarnessError(f"{label}: not a file")
        if path.stat().st_size > MAX_BYTES:
            raise HarnessError(f"{label}: larger than the limit of {MAX_BYTES:,} bytes")
        source = path.read_bytes()
        refuse_oversized(source)
        data = yaml.load(source, _Loader)
    except OSError as error:
        raise HarnessError(f"{label}: {error.strerror}") from error
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise HarnessError(f"{label}:{line}: invalid YAML: {error.problem}") from error
    except yaml.reader.ReaderError as error:
        raise HarnessError(f"{label}: not readable as text ({error.reason}). Save it as UTF-8.") from error
    except ValueError as error:
        raise HarnessError(f"{label}: invalid YAML: {error}") from error
    data = {} if data is None else data
    try:
        return msgspec.convert(data, shape)
    except msgspec.ValidationError as error:
        keys, problem = _explain(data, shape, error)
        raise error_at(path, label, keys, problem) from error


def error_at(path: Path, label: str, keys: KeyPath, problem: str) -> HarnessError:
    """An error that gives the line of the value which `keys` lead to."""
    node = yaml.compose(path.read_bytes(), _Loader)
    line = 0
    for key in keys:
        if isinstance(node, yaml.MappingNode):
            mark, node = next(((k.start_mark, v) for k, v in node.value if k.value == key), (node.start_mark, None))
            line = mark.line
        elif isinstance(node, yaml.SequenceNode) and isinstance(key, int):
            node = node.value[key]
            line = node.start_mark.line
    return HarnessError(f"{label}:{line + 1}: {problem}")


def refuse_oversized(source: bytes | str) -> None:
    """Raise a YAML error for deep nesting, or aliases that expand hugely, before anything is built."""
    if isinstance(source, bytes) and _is_plainly_small(source):
        return
    total = 0
    open_collections: list[tuple[str | None, int]] = []
    sizes: dict[str | None, int] = {}
    for event in yaml.parse(source, _Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, total))
            sizes[event.anchor] = MAX_VALUES  # an alias inside its own anchor expands for ever
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = open_collections.pop()
            sizes[anchor] = total - start
        total += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if len(open_collections) > MAX_DEPTH or total > MAX_VALUES:
            problem = f"past the limit of {MAX_DEPTH} levels, or of {MAX_VALUES:,} values with aliases expanded"
            raise yaml.MarkedYAMLError(None, None, problem, event.start_mark)  # type: ignore[arg-type]


def _is_plainly_small(source: bytes) -> bool:
    """Saves a second parse: with no alias, few brackets and shallow indents, no limit can be reached."""
    few = MAX_DEPTH // 4
    has_few_brackets = source.count(b"[") * 2 + source.count(b"{") < MAX_DEPTH // 2
    return (
        has_few_brackets and len(source) < 20_000 and not re.search(rb"\0|\r(?!\n)|[\s[{,]\*|[ ?:-]{%d}" % few, source)
    )


def _explain(data: object, shape: type, error: msgspec.ValidationError) -> tuple[KeyPath, str]:
    """msgspec is quick but hides the keys of maps, so the published schema locates what it rejected."""
    from jsonschema import Draft202012Validator

    found = next(Draft202012Validator(msgspec.json.schema(shape)).iter_errors(data), None)
    problem, _, where = str(error).partition(" - at `$")
    if found is None:
        return [name or int(index) for name, index in re.findall(r"\.(\w+)|\[(\d+)\]", where)], problem
    while fitting := [e for e in found.context or [] if e.relative_path or e.validator != "type"]:
        found = fitting[0]
    keys = list(found.absolute_path)
    schema: Any = found.schema
    instance: Any = found.instance
    valid = list(schema.get("properties", ()))
    if valid and isinstance(instance, dict) and (unknown := [key for key in instance if key not in valid]):
        hint = f"The nearest valid key is `{nearest(unknown[0], valid, cutoff=0)}`"
        return [*keys, unknown[0]], f"unknown key `{unknown[0]}`. {hint} (valid here: {', '.join(valid)})."
    name = next((key for key in reversed(keys) if isinstance(key, str)), None)
    detail = problem if found.validator in ("type", "anyOf") else found.message
    return keys, f"`{name}`: {detail}" if name else detail
