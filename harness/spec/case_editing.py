"""Adds cases to a case file. It only adds text, so comments, layout and line endings survive."""

import codecs
import tempfile
from pathlib import Path
from textwrap import indent

import yaml
from msgspec.structs import replace

from harness.errors import HarnessError
from harness.jsontext import inline_json
from harness.spec.cases import CaseFile
from harness.spec.yamlfile import read_yaml
from harness.storage import updating


def append_cases(path: Path, label: str, entries: str) -> None:
    """`entries` is a block list of YAML. The file is left alone unless it then means just what it should."""
    with updating(path) as write:
        write(_with_cases(path, label, entries))


def _with_cases(path: Path, label: str, entries: str) -> bytes:
    before = read_yaml(path, CaseFile, label) if path.exists() else CaseFile()
    data = path.read_bytes() if path.exists() else b""
    try:
        added = _parsed(f"cases:\n{entries}".encode(), label).cases
        text = data.decode("utf-8-sig")
        start, end, addition = _insertion(text, entries)
        new = codecs.BOM_UTF8 * data.startswith(codecs.BOM_UTF8)
        new += (text[:start] + addition.replace("\n", "\r\n" if "\r\n" in text else "\n") + text[end:]).encode()
        is_faithful = _parsed(new, label) == replace(before, cases=(*before.cases, *added))
    except (UnicodeError, HarnessError):
        is_faithful = False
    if not is_faithful:
        raise HarnessError(
            f"{label} is unchanged: no case fits its layout, its encoding or the limit of size. "
            f"Put this under `cases` yourself:\n\n{entries}"
        )
    return new


def _insertion(text: str, entries: str) -> tuple[int, int, str]:
    """The span to replace, and what with."""
    top = yaml.compose(text, yaml.SafeLoader)
    pairs = top.value if isinstance(top, yaml.MappingNode) else []
    key, cases = next(((key, value) for key, value in pairs if key.value == "cases"), (None, None))
    if key is None or cases is None:
        start = end = len(text)
        addition = f"cases:\n{indent(entries, '  ')}"
    elif not isinstance(cases, yaml.SequenceNode):
        start = end = _end_of_line(text, _end_of(cases))
        addition = indent(entries, " " * (key.start_mark.column + 2))
    elif not cases.flow_style:
        start = end = _end_of_line(text, _end_of(cases))
        addition = indent(entries, " " * cases.start_mark.column)
    elif cases.value:
        start = cases.value[-1].end_mark.index
        return start, start, "".join(f", {inline_json(entry)}" for entry in yaml.safe_load(entries))
    else:
        start, end = len(text[: cases.start_mark.index].rstrip(" ")), cases.end_mark.index
        addition = indent(entries, " " * (key.start_mark.column + 2))
    return start, end, addition if text[:start].endswith("\n") or not start else f"\n{addition}"


def _end_of(node: yaml.Node) -> int:
    """A block's own end lies past the comments that follow it, which belong to the next key."""
    if isinstance(node, yaml.CollectionNode) and not node.flow_style:
        children = node.value if isinstance(node, yaml.SequenceNode) else [n for pair in node.value for n in pair]
        return max(map(_end_of, children))
    return int(node.end_mark.index)


def _end_of_line(text: str, index: int) -> int:
    return index if text[:index].endswith("\n") else text.find("\n", index) + 1 or len(text)


def _parsed(data: bytes, label: str) -> CaseFile:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "cases.yaml")).write_bytes(data)
        return read_yaml(path, CaseFile, label)
