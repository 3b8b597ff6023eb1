"""Reads the words around a name or a path for signs that it need not exist: a placeholder, an example or an output."""

import re
from functools import lru_cache
from posixpath import basename
from typing import Protocol

from harness.prose.lazy_regex import regex
from harness.prose.markdown import BULLET, Markdown, Span, covering
from harness.prose.sentences import sentence_around

_SAMPLE = regex(
    r"\b(?:(?:good|bad)\W{0,2}:|e\.g\.|for example[,:]|for instance|such as|(?<!for )example\W{0,2}:|like\b\W*$)"
    r"|[✅❌]|例[:：]|예:",
    re.I,
)
_IF_THERE = regex(
    r"\b(?:if|when|where)\b(?:(?!, ).){0,90}?\b(?:available|installed|exists?|present)\b(?! [a-z]+s\b)|\(optional\)",
    re.I,
)
_PLACEHOLDER = regex(
    r"[<>{}\[\]*…|]|\.\.\.|path/to/|YYYY|NNN|XX|xxx|(?<![A-Za-z])(?:0N|NN)(?![A-Za-z])"
    r"|[-_]N[-_./]|[-_](?:ID|NAME)[./]|^path$"
    r"|(?:^|[/:])(?:(?:my|your|some|other)[-_](?:skill|command|file|script|doc|plugin)|foo|bar|baz|xxx|[xyz]"
    r"|(?:(?:skill|command|plugin|file)[-_]?|\w+-)?name|"
    r"(?:file|doc|page|module)\d|file)(?:[./]|$)"
)
_VARYING = regex(r"(?:<[^>]*>|\{[^}]*\}+|\[[^]]*\]|YYYY-MM-DD|\d{4}-\d\d-\d\d|N{3,})(?:-(?=[<{\[]))?")
_WRITTEN = regex(
    r"(?:\b(?:(?:create|write|save|store|cache|generate|produce|append|record)[sd]?|written|output|add|touch|mkdir|tee)\b"
    r"(?:(?: [\w-]+){0,4} (?:to|as|at|under|into|file|called|named)| (?:an?|the|new))?"
    r"|\S >>?| -o|--out(?:put)?|\bfilename:)[^\w\n.]*(?:\n[^\w\n.]*)?(?:[\w.-]*/)*\Z",
    re.I,
)
_MADE_LATER = regex(
    r"\b(?:(?:create|write|generate) (?:it|this file|one)|(?:is|are|be|gets?) (?:created|written|generated)"
    r"|(?:created|generated|written) (?:on|at|by|when|during|if)|auto-?generated|gitignored"
    r"|(?:after|once) (?:download|generat|install|build|built|sync)\w*"
    r"|if (?:it is |it's )?(?:missing|absent)|if it does(?:n't| not) exist)\b",
    re.I,
)
_MADE_UP = regex(r"\b(?:illustrative|fictional|hypothetical)\b", re.I)
_LONGEST_EXAMPLE = 4000
_SPEAKER = regex(r"[\s>*-]{0,12}(?:user|assistant|human)\**:\**\s*[\"?]")
_FENCE = regex(r"^[ \t]*```(?P<language>[^`\s]*)[^`\n]*$", re.M)
_WRONG = regex(r"❌|\bWRONG\b|(?i:will fail|won.t work|doesn.t work)")
_IN_A_LIST = regex(rf"{BULLET} |[ \t]")
_VARIABLE = regex(r"^\$?\{\w+\}/")


class Mention(Protocol):
    """A name or a path, and where it stands."""

    target: str
    offset: int

    @property
    def document(self) -> Markdown: ...


def sentence_parts(mention: Mention) -> tuple[str, str]:
    """Its sentence, before it and from it on."""
    text = mention.document.text
    start, end = sentence_around(text, mention.offset)
    return text[start : mention.offset], text[mention.offset : end]


def is_placeholder(name: str) -> bool:
    return bool(_PLACEHOLDER.search(_VARIABLE.sub("", name)))


def as_glob(path: str) -> str:
    """The path with `*` for each part that varies: a placeholder or a date."""
    return _VARYING.sub("*", path)


def is_hypothetical(mention: Mention) -> bool:
    """Whether it is in a comment, is given as an example, or is to be used only if it exists."""
    before, after = sentence_parts(mention)
    is_optional = _IF_THERE.search(before[-100:] + after[:150])
    if is_optional or _SAMPLE.search(before[-120:]) or _MADE_UP.search(before[-120:] + after[:200]):
        return True
    return mention.document.in_comment(mention.offset) or is_in_example(mention)


def is_an_output(mention: Mention) -> bool:
    """Whether the words beside any mention of the file say that it is made later."""
    text, name = mention.document.text, basename(mention.target.rstrip("/"))
    after = text[mention.offset : mention.offset + len(mention.target) + 200].partition("\n")[0]
    if _MADE_LATER.search(after):
        return True
    others = _file_names(mention.document).get(name, [])[:20]
    return any(_WRITTEN.search(text[max(at - 100, 0) : at]) for at in (mention.offset, *others))


@lru_cache(maxsize=8)
def _file_names(document: Markdown) -> dict[str, list[int]]:
    offsets: dict[str, list[int]] = {}
    for word in re.finditer(r"[\w.-]+", document.text):
        if "." in word[0]:
            offsets.setdefault(word[0].rstrip("."), []).append(word.start())
    return offsets


def line_around(mention: Mention) -> str:
    """As much of its line as can bear on it."""
    text, offset = mention.document.text, mention.offset
    return text[max(offset - 200, 0) : offset].rpartition("\n")[2] + text[offset : offset + 200].partition("\n")[0]


def list_lead(mention: Mention) -> str:
    """The line that introduces the list that it stands in, if there is one."""
    text = mention.document.text[max(mention.offset - 2000, 0) : mention.offset]
    *above, own = text.split("\n")
    lines = (line for line in reversed(above) if line.strip() and not _IN_A_LIST.match(line))
    lead = next(lines, "").rstrip("*_ ") if _IN_A_LIST.match(own) else ""
    return lead if lead.endswith((":", "：")) else ""


def is_in_example(mention: Mention) -> bool:
    """Whether it is within `<example>` tags or a template, in a made-up dialogue, or in a line marked as wrong."""
    text, offset = mention.document.folded, mention.offset
    if covering(torn_templates(mention.document), offset) or _WRONG.search(line_around(mention)):
        return True
    start = max(offset - _LONGEST_EXAMPLE, 0)
    is_open = text.rfind("<example", start, offset) > text.rfind("</example", start, offset)
    if is_open and text.find("</example", offset, offset + _LONGEST_EXAMPLE) >= 0:
        return True
    return bool(_SPEAKER.match(text, text.rfind("\n", start, offset) + 1))


@lru_cache(maxsize=8)
def torn_templates(document: Markdown) -> list[Span]:
    """The rest of each template that has fences inside. Markdown ends it early, but a model reads on."""
    leaks, depth, start = [], 0, None
    for fence in _FENCE.finditer(document.text):
        if fence["language"] or not depth:
            depth += 1
        elif (depth := depth - 1) and start is None:
            start = fence.start()
        elif not depth and start is not None:
            leaks.append(Span(start, fence.end()))
            start = None
    return leaks


def is_in_code_comment(mention: Mention) -> bool:
    document = mention.document
    return line_around(mention).lstrip().startswith(("//", "# ")) and document.in_code_block(mention.offset)


def heading_above(mention: Mention) -> str:
    return mention.document.section_at(mention.offset).text[:100]
