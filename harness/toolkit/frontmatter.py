"""Frontmatter, read as Claude Code's loader reads it: YAML 1.2 up to the next `---`, with one attempt at repair."""

import re
from typing import Any, NamedTuple

import yaml
from msgspec import Struct, field

from harness.prose.lazy_regex import regex
from harness.spec.yamlfile import line_at_fault, refuse_oversized

MAX_CHARACTERS = 100_000

_OPENING = regex(r"---\s*\n")
_CLOSING_LINE = regex(r"^---+[ \t]*$", re.M)
_DISPLACED = regex(r"(?:\s|<!--.*?-->)++---[ \t]*\n(?=\s*[\w-]+:)", re.S)
_UNOPENED = regex(r"(?:-+\n)?(?:name|description):.*\n(?:.+\n)*?---")
_MORE_FRONTMATTER = regex(r".*\n(?:(?:[ \t].*|[\w-]+:.*)?\n)*+---")
_ENTRY = regex(r"^([A-Za-z_-]+):[ \t]+(.+)$", re.M)
_WRITTEN = regex(r"^([ \t]*)([\w-]+):(?:[ \t]+(.*))?$", re.M)
_REST_OF_LINE = regex(".*")
_SPECIAL = regex(r"[{}\[\]*&#!|>%@`]|: ")
_UNINDENTED = regex(r"\n\S")
# The loader takes these as plain text, and libyaml doesn't. Characters go through it as private-use ones.
_ESCAPED_PAIR = regex(r"\\u(d[89ab][0-9a-f]{2})\\u(d[c-f][0-9a-f]{2})", re.I)
_REFUSED = regex("[\x01-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_SHIFT = 0x100000
_SHIFTED = regex("[\U00100000-\U0010ffff]")
_NUMBER = regex(r"[-+]?\d{1,18}(\.\d*)?", re.A)
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}


class Flaw(NamedTuple):
    line: int
    text: str
    key: str = ""


class Frontmatter(Struct):
    values: dict[str, Any] = field(default_factory=dict)
    """What the loader gets."""
    lines: dict[str, int] = field(default_factory=dict)
    """The line of each key. A nested key is `metadata.class`."""
    written: dict[str, str] = field(default_factory=dict)
    """Where the loader loses keys: what the author meant, read line by line."""
    present: bool = False
    end: int = 0
    """The offset at which the body starts."""
    lost: Flaw | None = None
    """Why the loader gets nothing."""
    ended_early: Flaw | None = None
    """A `---` inside a line, at which the loader stops."""
    repaired: list[Flaw] = field(default_factory=list)
    """Invalid YAML that loads all the same."""
    commented: list[Flaw] = field(default_factory=list)
    """The rest of each plain value that ` #` made a comment."""
    repeated: list[Flaw] = field(default_factory=list)

    def line_of(self, key: str) -> int:
        return self.lines.get(key, 1)

    def meant(self, key: str) -> str | None:
        """A key's value as text, even if the loader loses it, so that one fault doesn't look like several."""
        value: Any = self.values
        for part in key.split("."):
            value = value.get(part) if isinstance(value, dict) else None
        return (self.written.get(key, "") if value is None else str(value)).strip() or None

    def keys_lost(self) -> list[str]:
        return [key for key in self.written if "." not in key and key not in self.values]

    def names(self, key: str) -> list[str]:
        """A list, or a string that is split at the commas and spaces outside parentheses."""
        value = self.values.get(key)
        items = value if isinstance(value, list) else [value]
        text = ",".join(item for item in items if isinstance(item, str))
        return re.findall(r"(?:[^\s,(]|\([^)]*\)?)+", text)


def parse_frontmatter(text: str) -> Frontmatter:
    """`text` has no BOM, and its lines end in LF."""
    opening = _OPENING.match(text)
    if opening is None:
        return _displaced(text)
    start = opening.end()
    stop = text.find("---", start)
    closing = _CLOSING_LINE.search(text, start)
    matter = Frontmatter(present=True, end=closing.end() if closing else max(stop, 0))
    first_line = text.count("\n", 0, start) + 1
    if stop < 0:
        matter.lost = Flaw(1, "there is no closing `---`")
    elif stop - start > MAX_CHARACTERS:
        matter.lost = Flaw(1, f"it is past the limit of {MAX_CHARACTERS:,} characters")
    else:
        _load(matter, text[start:stop], first_line)
        if _is_inside_a_value(text, stop):
            matter.ended_early = Flaw(text.count("\n", 0, stop) + 1, "---")
        else:
            matter.end = stop + len("---")
    if matter.lost or matter.ended_early:
        _read_by_line(matter, text[start : closing.start() if closing else None], first_line)
    return matter


def _is_inside_a_value(text: str, stop: int) -> bool:
    before = text[text.rfind("\n", 0, stop) + 1 : stop]
    return bool(before.strip() or (before and _MORE_FRONTMATTER.match(text, stop)))


def _displaced(text: str) -> Frontmatter:
    if unopened := _UNOPENED.match(text, 0, MAX_CHARACTERS):
        matter = Frontmatter(present=True, end=unopened.end(), lost=Flaw(1, "there is no opening `---`"))
        _read_by_line(matter, unopened[0], 1)
        return matter
    opening = _DISPLACED.match(text, 0, MAX_CHARACTERS)
    closing = opening and _CLOSING_LINE.search(text, opening.end())
    if not opening or not closing:
        return Frontmatter()
    cause = "a comment" if "<!--" in opening[0] else "a blank line" if opening[0].count("\n") > 1 else "a space"
    matter = Frontmatter(present=True, end=closing.end(), lost=Flaw(1, f"{cause} comes before the opening `---`"))
    _read_by_line(matter, text[opening.end() : closing.start()], opening[0].count("\n") + 1)
    return matter


def _read_by_line(matter: Frontmatter, source: str, first_line: int) -> None:
    parent = ""
    for number, line in enumerate(source[:MAX_CHARACTERS].split("\n"), first_line):
        if entry := _WRITTEN.match(line):
            indent, key, value = entry.groups("")
            parent, key = (parent, f"{parent}.{key}") if indent else (key, key)
            matter.written.setdefault(key, value.partition(" #")[0].strip().strip("\"'"))
            matter.lines.setdefault(key, number)


def _load(matter: Frontmatter, source: str, first_line: int) -> None:
    source = _ESCAPED_PAIR.sub(_as_one_escape, _REFUSED.sub(lambda match: chr(_SHIFT + ord(match[0])), source))
    try:
        node = _compose(source)
    except yaml.YAMLError:
        flaws, source = _repairs(source, first_line), _repair(source)
        try:
            node = _compose(source)
        except yaml.YAMLError as error:
            matter.lost = _first_cause(_describe(error, source, first_line), flaws, source, first_line)
            return
        matter.repaired = flaws
    if isinstance(node, yaml.MappingNode):
        matter.values = _value(node)
        _locate(matter, node, source, first_line)
    elif node is not None:
        matter.lost = Flaw(first_line, "it is not a set of `key: value` lines")


def _compose(source: str) -> yaml.Node | None:
    refuse_oversized(source)
    node: yaml.Node | None = yaml.compose(source, yaml.CBaseLoader)
    for _, value in node.value if isinstance(node, yaml.MappingNode) and not node.flow_style else ():
        is_quoted = isinstance(value, yaml.ScalarNode) and value.style in ("'", '"')
        if is_quoted and _UNINDENTED.search(source, value.start_mark.index, value.end_mark.index):
            # libyaml lets this pass, against the specification.
            raise yaml.MarkedYAMLError(None, None, "a quoted value goes on in an unindented line", value.start_mark)
    return node


def _as_one_escape(pair: re.Match[str]) -> str:
    return "\\U" + bytes.fromhex(pair[1] + pair[2]).decode("utf-16-be").encode("utf-32-be").hex()


def _is_valid(source: str) -> bool:
    try:
        _compose(source)
    except yaml.YAMLError:
        return False
    return True


def _repair(source: str) -> str:
    """The loader's second attempt: quote each one-line value with a special character, and expand tabs."""
    return re.sub(r"(?m)^\t+", lambda tabs: "  " * len(tabs[0]), _ENTRY.sub(_quote, source))


def _quote(entry: re.Match[str]) -> str:
    key, value = entry.groups()
    is_quoted = value[0] in "\"'" and value[-1] == value[0]
    is_list = value[0] == "[" and value[-1] == "]" and _is_valid(value)
    if is_quoted or is_list or not _SPECIAL.search(value):
        return entry[0]
    escaped = value.replace("\\", "\\\\").replace('"', '\\"')
    return f'{key}: "{escaped}"'


def _repairs(source: str, first_line: int) -> list[Flaw]:
    flaws = []
    for number, line in enumerate(source.split("\n"), first_line):
        if line.startswith("\t"):
            flaws.append(Flaw(number, "a tab is used to indent"))
        elif (entry := _ENTRY.match(line)) and _quote(entry) != line and not _is_valid(line):
            cause = "holds `: `" if ": " in f"{entry[2]} " else f"starts with {entry[2][0]}"
            flaws.append(Flaw(number, f"the value of `{entry[1]}` {cause} and has no quotes", entry[1]))
    return flaws


def _first_cause(failure: Flaw, flaws: list[Flaw], repaired: str, first_line: int) -> Flaw:
    """The repair breaks a value of several lines, even a valid `|` block. The line to fix is what set it off."""
    lines = repaired.split("\n")[: failure.line - first_line + 1]
    key_line = next((line for line in reversed(lines) if line[:1].strip()), "")
    if flaws and lines[-1].startswith(" ") and key_line.endswith('"'):
        line, cause, key = flaws[0]
        return Flaw(line, f"{cause}, which Claude Code can't repair if any value has several lines", key)
    return failure


def _describe(error: yaml.YAMLError, source: str, first_line: int) -> Flaw:
    if not isinstance(error, yaml.MarkedYAMLError):
        return Flaw(first_line, "it is not valid YAML")
    problem = error.problem or ""
    if "limit" in problem:
        return Flaw(first_line, f"it is {problem}")
    line = first_line + min(line_at_fault(error), source.rstrip().count("\n"))
    if "end of stream" in problem and "quoted scalar" in (error.context or ""):
        return Flaw(line, "a quote is never closed")
    if "simple key" in (error.context or ""):
        return Flaw(line, "a line is neither `key: value` nor indented")
    return Flaw(line, f"it is not valid YAML ({problem})")


def _value(node: yaml.Node) -> Any:
    if isinstance(node, yaml.MappingNode):
        return {str(_value(key)): _value(value) for key, value in node.value}
    if isinstance(node, yaml.SequenceNode):
        return [_value(item) for item in node.value]
    text = _SHIFTED.sub(lambda match: chr(ord(match[0]) - _SHIFT), node.value)
    if isinstance(node, yaml.ScalarNode) and node.style:
        return text
    if number := _NUMBER.fullmatch(text):
        return float(text) if number[1] else int(text)
    return _WORDS.get(text.lower(), text)


def _locate(matter: Frontmatter, mapping: yaml.MappingNode, source: str, first_line: int) -> None:
    for key_node, node in mapping.value:
        key, line = str(_value(key_node)), first_line + key_node.start_mark.line
        if key in matter.lines:
            matter.repeated.append(Flaw(line, f"line {matter.lines[key]}", key))
        matter.lines[key] = line
        if isinstance(node, yaml.MappingNode):
            matter.lines |= {f"{key}.{_value(inner)}": first_line + inner.start_mark.line for inner, _ in node.value}
        elif isinstance(node, yaml.ScalarNode) and not node.style:
            rest = _REST_OF_LINE.findall(source, node.end_mark.index, node.end_mark.index + 200)[0]
            if rest.lstrip().startswith("#"):
                matter.commented.append(Flaw(first_line + node.end_mark.line, rest, key))
