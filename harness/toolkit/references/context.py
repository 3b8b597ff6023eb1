"""Signs, in the words around a reference, that its target need not exist."""

import re
from bisect import bisect_right
from functools import lru_cache
from posixpath import basename

from harness.prose.lazy_regex import regex
from harness.prose.markdown import Span, covering
from harness.prose.sentences import sentence_around
from harness.toolkit.model import Component
from harness.toolkit.references import Reference
from harness.toolkit.tree import Document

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
_AUTHORING = regex(r"(?:creat|mak|writ|author|develop|build|review|craft)(?:e|er|or|ing|ion|ment)?|dev|meta|new|guide")
_AUTHORED = regex(r"(?:skill|subagent|agent|command|plugin|hook)s?")
_MADE_UP = regex(r"\b(?:illustrative|fictional|hypothetical)\b", re.I)
_LONGEST_EXAMPLE = 4000
_SPEAKER = regex(r"[\s>*-]{0,12}(?:user|assistant|human)\**:\**\s*[\"?]")
_FENCE = regex(r"^[ \t]*```(?P<language>[^`\s]*)[^`\n]*$", re.M)
_WRONG = regex(r"❌|\bWRONG\b|(?i:will fail|won.t work|doesn.t work)")
_IN_A_LIST = regex(r"[-*+] |\d+[.)] |[ \t]")
_VARIABLE = regex(r"^\$?\{\w+\}/")
_SAMPLE_FILE = regex(
    r"(?:^|[/._-])(?:templates?|examples?|samples?|assets|fixtures?|evals?|scaffold|boilerplate|upstream|vendor(?:ed)?)"
    r"(?:[/._-]|$)|(?:^|/)(?:codex|opencode|gemini|cursor|copilot|windsurf|kiro|antigravity)(?:[/._-]|$)",
    re.I,
)
# A heading's link to itself, a link to a page from the site's root, and a site generator's markup.
_OF_A_SITE = regex(r"\[[\u200b¶#]?\]\(#|\]\(/[\w/-]+[#)]|\n\{: |\n:::\w|<%= |\{\{[<%] ")


def sentence_parts(reference: Reference) -> tuple[str, str]:
    """Its sentence, before it and from it on."""
    text = reference.document.text
    start, end = sentence_around(text, reference.offset)
    return text[start : reference.offset], text[reference.offset : end]


def is_placeholder(name: str) -> bool:
    return bool(_PLACEHOLDER.search(_VARIABLE.sub("", name)))


def is_hypothetical(reference: Reference) -> bool:
    """Whether it is in a comment, is given as an example, or is to be used only if it exists."""
    before, after = sentence_parts(reference)
    is_optional = _IF_THERE.search(before[-100:] + after[:150])
    if is_optional or _SAMPLE.search(before[-120:]) or _MADE_UP.search(before[-120:] + after[:200]):
        return True
    return reference.document.in_comment(reference.offset) or is_in_example(reference)


def is_an_output(reference: Reference) -> bool:
    """Whether the words beside any mention of the file say that it is made later."""
    text, name = reference.document.text, basename(reference.target.rstrip("/"))
    after = text[reference.offset : reference.offset + len(reference.target) + 200].partition("\n")[0]
    if _MADE_LATER.search(after):
        return True
    mentions = _file_names(reference.document).get(name, [])[:20]
    return any(_WRITTEN.search(text[max(at - 100, 0) : at]) for at in (reference.offset, *mentions))


@lru_cache(maxsize=8)
def _file_names(document: Document) -> dict[str, list[int]]:
    offsets: dict[str, list[int]] = {}
    for word in re.finditer(r"[\w.-]+", document.text):
        if "." in word[0]:
            offsets.setdefault(word[0].rstrip("."), []).append(word.start())
    return offsets


def line_around(reference: Reference) -> str:
    """As much of its line as can bear on it."""
    text, offset = reference.document.text, reference.offset
    return text[max(offset - 200, 0) : offset].rpartition("\n")[2] + text[offset : offset + 200].partition("\n")[0]


def list_lead(reference: Reference) -> str:
    """The line that introduces the list that it stands in, if there is one."""
    text = reference.document.text[max(reference.offset - 2000, 0) : reference.offset]
    *above, own = text.split("\n")
    lines = (line for line in reversed(above) if line.strip() and not _IN_A_LIST.match(line))
    lead = next(lines, "").rstrip("*_ ") if _IN_A_LIST.match(own) else ""
    return lead if lead.endswith((":", "：")) else ""


def is_in_example(reference: Reference) -> bool:
    """Whether it is within `<example>` tags or a template, in a made-up dialogue, or in a line marked as wrong."""
    text, offset = reference.document.folded, reference.offset
    if covering(torn_templates(reference.document), offset) or _WRONG.search(line_around(reference)):
        return True
    start = max(offset - _LONGEST_EXAMPLE, 0)
    is_open = text.rfind("<example", start, offset) > text.rfind("</example", start, offset)
    if is_open and text.find("</example", offset, offset + _LONGEST_EXAMPLE) >= 0:
        return True
    return bool(_SPEAKER.match(text, text.rfind("\n", start, offset) + 1))


@lru_cache(maxsize=8)
def torn_templates(document: Document) -> list[Span]:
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


def is_sample_file(document: Document, owner: Component) -> bool:
    """Whether it is a model for output, a copy of a web page, or for another program. Its references hold there."""
    if document is owner.document:
        return False
    if teaches_authoring(owner):
        return True
    return is_sample_path(document.path.removeprefix(f"{owner.folder}/")) or _is_from_a_site(document)


def is_sample_path(path: str) -> bool:
    return bool(_SAMPLE_FILE.search(path))


@lru_cache(maxsize=8)
def _is_from_a_site(document: Document) -> bool:
    return bool(_OF_A_SITE.search(document.text))


def is_in_code_comment(reference: Reference) -> bool:
    document = reference.document
    return line_around(reference).lstrip().startswith(("//", "# ")) and document.in_code_block(reference.offset)


def teaches_authoring(owner: Component) -> bool:
    """Whether its name says that it is about writing skills and their kin, so that what it names is mostly made up."""
    words = set(re.split("[-_:]", owner.name.lower()))
    return any(_AUTHORING.fullmatch(word) for word in words) and any(_AUTHORED.fullmatch(word) for word in words)


def is_a_guide(document: Document) -> bool:
    """Whether it teaches how to write skills, agents or plugins, and so is full of made-up names."""
    return any(document.count(word) for word in ("plugin.json", ".claude/agents", "frontmatter"))


def heading_above(reference: Reference) -> str:
    headings = reference.document.structure.headings
    index = bisect_right(headings, reference.offset, key=lambda heading: heading.start)
    return headings[index - 1].text[:100] if index else ""
