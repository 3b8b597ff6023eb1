"""Edits users' YAML by adding or removing text, so that comments, layout and line endings survive."""

import re
import tempfile
from collections.abc import Callable, Collection
from pathlib import Path
from textwrap import indent

import yaml
from msgspec.structs import replace

from harness.console import inline_json
from harness.errors import HarnessError
from harness.spec.cases import CaseFile
from harness.spec.config import CONFIG_FILE, load_config
from harness.spec.yamlfile import read_yaml
from harness.storage import require_within, updating, write_atomically


def append_cases(path: Path, label: str, entries: str) -> None:
    """`entries` is a block list of YAML. The file is left alone unless it then means just what it should."""
    with updating(path) as write:
        write(_with_cases(path, label, entries))


def _with_cases(path: Path, label: str, entries: str) -> bytes:
    before = read_yaml(path, CaseFile, label) if path.exists() else CaseFile()
    data = path.read_bytes() if path.exists() else b""
    try:
        added = _parsed(f"cases:\n{entries}".encode(), label).cases
        text = data.decode()
        start, end, addition = _insertion(text, entries)
        new = (text[:start] + addition.replace("\n", "\r\n" if "\r\n" in text else "\n") + text[end:]).encode()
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


def end_exemptions(root: Path, keys: Collection[str]) -> list[str]:
    """Returns the names of the files that it changed."""
    config, changed = load_config(root), []
    if not (ended := set(keys) & set(config.exempt)):
        return []
    for name in filter(None, (CONFIG_FILE, config.exempt_file)):
        try:
            path = require_within(root, name).resolve()
            old = new = path.read_bytes().decode()
            while (shorter := _without_one(new, ended)) is not None:
                new = shorter
            if new != old:
                if _other_settings(new) != _other_settings(old):
                    raise HarnessError("an alias shares the list")
                write_atomically(path, new.encode())
                changed.append(name)
        except (OSError, UnicodeError, yaml.YAMLError, HarnessError) as error:
            names = ", ".join(sorted(ended))
            raise HarnessError(f"{name} can't be edited ({error}). Take {names} off its exemptions.") from error
    return changed


def rename_skills(root: Path, renamed: Callable[[str], str]) -> list[str]:
    """Respells the names under `exempt`, `assign` and `fixtures`. Returns the names of the files that it changed."""
    changed = []
    for name in filter(None, (CONFIG_FILE, load_config(root).exempt_file)):
        try:
            path = require_within(root, name).resolve()
            old = new = path.read_bytes().decode() if path.exists() else ""
            for node in sorted(set(_names(yaml.compose(old, yaml.SafeLoader))), key=lambda n: -n.start_mark.index):
                start, end, word = node.start_mark.index, node.end_mark.index, str(node.value).removeprefix("!")
                new = new[:start] + new[start:end].replace(word, renamed(word), 1) + new[end:]
            if new != old:
                write_atomically(path, new.encode())
                changed.append(name)
        except (OSError, UnicodeError, yaml.YAMLError) as error:
            raise HarnessError(f"{name} can't be edited ({error}). Put the new names in it yourself.") from error
    return changed


def _names(top: yaml.Node | None) -> list[yaml.Node]:
    if isinstance(top, yaml.SequenceNode):
        return list(top.value)
    lists = [value for key, value in top.value if key.value in ("exempt", "assign", "fixtures")] if top else []
    return [item[0] if isinstance(item, tuple) else item for listing in lists for item in listing.value]


def _without_one(text: str, keys: Collection[str]) -> str | None:
    top = listing = yaml.compose(text, yaml.SafeLoader)
    if isinstance(top, yaml.MappingNode):
        listing = next((value for key, value in top.value if key.value == "exempt"), None)
    if not isinstance(listing, yaml.SequenceNode):
        return None
    if not (item := next((item for item in listing.value if item.value in keys), None)):
        return None
    before, after = text[: item.start_mark.index], text[item.end_mark.index :]
    if listing.flow_style:
        return before + re.sub(r"\A(?:\s|#.*)*, *", "", after)
    before, after = re.sub(r" *-\s+\Z", "", before), re.sub(r"\A.*\n?", "", after)
    # A file of nothing but comments would be no list.
    return before + ("[]" + ("\r\n" if "\r\n" in text else "\n")) * (listing is top and len(listing.value) == 1) + after


def _other_settings(text: str) -> object:
    data = yaml.load(text, yaml.BaseLoader)
    return data | {"exempt": None} if isinstance(data, dict) else None
