"""Reads the YAML that users write into typed values, and writes YAML for them to edit."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from posixpath import basename
from typing import Any, TypeVar

import msgspec
import yaml
from msgspec import inspect

from harness.errors import HarnessError, nearest
from harness.storage import read_text

_JSON_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?")
_KINDS = {bool: inspect.BoolType, int: inspect.IntType, float: inspect.FloatType}


def spelling_of(value: object) -> str:
    """How a scalar reads when it is handed on as text."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def as_written(value: Any, text: Any, shape: inspect.Type) -> Any:
    """`text` is the same document as `value`, with every scalar left as text."""
    options = _options(shape)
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


MAX_BYTES = 2_000_000
MAX_DEPTH = 60
MAX_VALUES = 200_000
_TOO_LARGE = f"past the limit of {MAX_DEPTH} levels, or of {MAX_VALUES:,} values with aliases expanded"

T = TypeVar("T")
KeyPath = Sequence[str | int]


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """The base of each mapping that users write."""


class Misfit(ValueError):
    """What a mapping raises when one of its keys is at fault, so that the error gives that key's line."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(problem)
        self.key = key


class _Loader(yaml.CSafeLoader):
    """Keeps `No`, `on` and dates as text, as YAML 1.2 does: they are replies and names here."""

    values = 0
    is_respelt = False
    """Some scalar doesn't read as it was written, such as `0755`."""

    def build(self, node: yaml.Node, depth: int = 1) -> Any:
        """Applies the limits as it goes, which takes half the time of a pass before PyYAML's own."""
        self.values += 1
        if isinstance(node, yaml.ScalarNode):
            return node.value if node.tag == self.DEFAULT_SCALAR_TAG else self.scalar(node)
        if depth > MAX_DEPTH or self.values > MAX_VALUES:
            raise yaml.MarkedYAMLError(None, None, _TOO_LARGE, node.start_mark)
        if node.tag not in (self.DEFAULT_SEQUENCE_TAG, self.DEFAULT_MAPPING_TAG):
            raise yaml.MarkedYAMLError(None, None, f"the tag `{node.tag}` isn't supported", node.start_mark)
        if isinstance(node, yaml.SequenceNode):
            return [self.build(item, depth + 1) for item in node.value]
        return self._build_mapping(node, depth)

    def scalar(self, node: yaml.ScalarNode) -> Any:
        value = self.construct_object(node)
        if isinstance(value, float) and not math.isfinite(value):
            return node.value
        self.is_respelt |= value is not None and spelling_of(value) != node.value
        return value

    def _build_mapping(self, node: yaml.Node, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key, value in node.value:
            name = key.value if isinstance(key, yaml.ScalarNode) else str(self.build(key, depth + 1))
            item = self.build(value, depth + 1)
            if name in own:
                raise yaml.MarkedYAMLError(None, None, f"the key `{name}` is given twice", key.start_mark)
            bases = item if isinstance(item, list) else [item]
            if key.tag != "tag:yaml.org,2002:merge":
                own[name] = item
            elif all(isinstance(base, dict) for base in bases):
                merged |= {key: value for base in reversed(bases) for key, value in base.items()}
            else:
                raise yaml.MarkedYAMLError(None, None, "`<<` takes a mapping, or a list of them", key.start_mark)
        # A key with nothing after it, as when its entries are commented out, counts as absent.
        return {name: item for name, item in (merged | own).items() if item is not None}

    def construct_word(self, node: yaml.ScalarNode) -> bool | str:
        return {"true": True, "false": False}.get(node.value.lower(), str(node.value))


_Loader.add_constructor("tag:yaml.org,2002:bool", _Loader.construct_word)
_Loader.add_constructor("tag:yaml.org,2002:timestamp", _Loader.construct_word)
_Loader.add_constructor("tag:yaml.org,2002:value", _Loader.construct_word)


class _TextLoader(_Loader):
    def scalar(self, node: yaml.ScalarNode) -> Any:
        return None if node.tag == "tag:yaml.org,2002:null" else node.value


def read_yaml(path: Path, shape: type[T], label: str) -> T:
    """`label` is the file's name in messages."""
    try:
        if not path.is_file():
            raise HarnessError(f"{label}: not a file, but a folder, a broken link or the like")
        if path.stat().st_size > MAX_BYTES:
            raise HarnessError(f"{label}: larger than the limit of {MAX_BYTES:,} bytes")
        loader = _Loader(path.read_bytes())
        node = loader.get_single_node()
        data = loader.build(node) if node else None
    except OSError as error:
        raise HarnessError(f"{label}: {error.strerror}") from error
    except yaml.MarkedYAMLError as error:
        line = line_at_fault(error)
        remedy = _remedy(str(error.problem), read_text(path, "replace").split("\n")[: line + 1])
        raise HarnessError(f"{label}:{line + 1}: invalid YAML: {error.problem}{remedy}") from error
    except yaml.reader.ReaderError as error:
        raise HarnessError(f"{label}: not readable as text ({error.reason}). Save it as UTF-8.") from error
    except ValueError as error:
        raise HarnessError(f"{label}: invalid YAML: {error}") from error
    data = {} if data is None else data
    if not loader.is_respelt:
        with suppress(msgspec.ValidationError):
            return msgspec.convert(data, shape)
    if node:
        data = as_written(data, _TextLoader(b"").build(node), msgspec.inspect.type_info(shape))
    try:
        return msgspec.convert(data, shape)
    except msgspec.ValidationError as error:
        keys, problem = _explain(data, shape, error)
        raise error_at(path, label, keys, problem) from error


def line_at_fault(error: yaml.MarkedYAMLError) -> int:
    """Counted from 0. The parser notices an open quote or a missing colon only further down than they begin."""
    began_earlier = error.context in ("while scanning a quoted scalar", "while scanning a simple key")
    mark = error.context_mark if began_earlier else error.problem_mark
    return mark.line if mark else 0


def _remedy(problem: str, lines: list[str]) -> str:
    """The parser's words don't name the usual causes. `lines` end with the one at fault."""
    if re.search(r"(?m)(^ *-?|:)\xa0", "\n".join(lines[-2:])):
        return ". Here or just above, a no-break space stands for a plain one."
    if "any token" in problem and (start := re.match(r" *\t|```", lines[-1])):
        return ". Remove Markdown's code fence." if start[0] == "```" else ". Indent with spaces, not tabs."
    if "escape character" in problem:
        return ". Put text that has a backslash in single quotes."
    if re.search(r"any token|in this context|numeric character|end of stream|expected ','|for the tag", problem):
        return ". Close each bracket and quote. Text that holds `: ` or starts with ` * or ! needs quotes."
    return ""


def error_at(path: Path, label: str, keys: KeyPath, problem: str) -> HarnessError:
    """An error that gives the line of the value which `keys` lead to."""
    return HarnessError(f"{label}:{line_of(path, keys)}: {problem}")


def line_of(path: Path, keys: KeyPath) -> int:
    node = yaml.compose(path.read_bytes(), _Loader)
    line = 0
    for key in keys:
        if isinstance(node, yaml.MappingNode):
            mark, node = next(((k.start_mark, v) for k, v in node.value if k.value == key), (node.start_mark, None))
            line = mark.line
        elif isinstance(node, yaml.SequenceNode) and isinstance(key, int):
            node = node.value[key]
            line = node.start_mark.line
    return line + 1


def refuse_oversized(source: str) -> None:
    """Raise a YAML error for deep nesting, or aliases that expand hugely, before anything is built."""
    if "&" not in source and len(source) < MAX_VALUES and sum(map(source.count, "[{:-?")) <= MAX_DEPTH:
        return  # each level takes one of these marks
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
            raise yaml.MarkedYAMLError(None, None, _TOO_LARGE, event.start_mark)  # type: ignore[arg-type]


def _explain(data: object, shape: type, error: msgspec.ValidationError) -> tuple[KeyPath, str]:
    """msgspec is quick but hides the keys of maps, so the published schema locates what it rejected."""
    from jsonschema import Draft202012Validator

    whole = msgspec.json.schema(shape)
    found = next(Draft202012Validator(whole).iter_errors(data), None)
    problem, _, where = str(error).partition(" - at `$")
    if found is None:
        own_key = [error.__cause__.key] if isinstance(error.__cause__, Misfit) else []
        return [*_keys_to(data, shape, str(error), where), *own_key], problem
    while fitting := [e for e in found.context or [] if e.relative_path or e.validator != "type"]:
        found = fitting[0]
    keys = list(found.absolute_path)
    schema: Any = found.schema
    instance: Any = found.instance
    valid = list(schema.get("properties", ()))
    if valid and isinstance(instance, dict) and (unknown := [key for key in instance if key not in valid]):
        hint = f"The nearest valid key is `{nearest(unknown[0], valid, cutoff=0)}`"
        homes = [f"`{key}`" for key in valid if unknown[0] in _keys_within(schema["properties"][key], whole)]
        if homes and not nearest(unknown[0], valid, cutoff=0.8):
            hint = f"It belongs inside {' or '.join(homes[:2])}"
        return [*keys, unknown[0]], f"unknown key `{unknown[0]}`. {hint} (valid here: {', '.join(valid)})."
    name = next((key for key in reversed(keys) if isinstance(key, str)), None)
    detail = problem if found.validator in ("type", "anyOf") else found.message
    if found.validator in ("type", "anyOf") and "description" in schema:
        detail += f". {schema['description']}"
    return keys, f"`{name}`: {detail}" if name else detail


def _keys_within(schema: Any, whole: Any) -> list[str]:
    """Those of the mapping that this value can be."""
    names = (basename(choice["$ref"]) for choice in schema.get("anyOf", [schema]) if "$ref" in choice)
    return [key for name in names for key in whole["$defs"][name].get("properties", ())]


def _keys_to(data: Any, shape: type, message: str, where: str) -> KeyPath:
    """Where msgspec hides a key of a map, it is the first whose entry alone gives the same message."""
    keys: list[str | int] = []
    value = data
    for name, index in re.findall(r"\.(\w+)|\[(\d+|\.\.\.)\]", where):
        key = name or (_faulty_key(value, data, shape, message) if index == "..." else int(index))
        keys.append(key)
        value = value[key]
    return keys


def _faulty_key(entries: dict[str, Any], data: Any, shape: type, message: str) -> str:
    for key, value in list(entries.items()):
        entries.clear()
        entries[key] = value
        try:
            msgspec.convert(data, shape)
        except msgspec.ValidationError as error:
            if str(error) == message:
                break
    return key


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)

    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        # PyYAML falls back to quotes where a block can't hold the text. The other line breaks need escapes.
        style = '"' if set(text) & set("\x85\u2028\u2029") else "|" if "\n" in text.rstrip("\n") else None
        style = '"' if text.endswith("\n\n") or (text.endswith("\n") and not style) else style
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _Dumper.represent_text)


def as_yaml(value: object, *, flow: bool = False) -> str:
    return yaml.dump(value, None, _Dumper, default_flow_style=flow, sort_keys=False, allow_unicode=True, width=math.inf)


def scalar(text: str) -> str:
    """YAML for a text, on one line, and quoted only if it has to be."""
    style = None if text.isprintable() else '"'
    return yaml.safe_dump([text], default_style=style, allow_unicode=True, width=math.inf)[2:].rstrip("\n")


def flow(value: object) -> str:
    """YAML for a mapping, on one line."""
    return as_yaml(value, flow=True).rstrip("\n")
