"""Tells an order to the model from a prohibition, a description, an example, or words that are meant for the user."""

import re
from bisect import bisect_right

from harness.prose.lazy_regex import regex
from harness.prose.markdown import BULLET, Markdown, Span, covering, without_bold
from harness.prose.sentences import REACH, is_negated, sentence_around

_ITEM = rf"[ \t]*(?:{BULLET}|\d+[a-z][.)])[ \t]+(?:\[[ xX]\][ \t]+)?"
_IS_ITEM = regex(_ITEM)
_FILLERS = (
    r"(?:(?:and|then|now|next|first|finally|lastly|afterwards?|also|always|just|simply|please|immediately|otherwise"
    r"|automatically|directly|optionally|else|silently|go ahead and|proceed to|feel free to|(?:be|make) sure (?:to|you)"
    r"|ensure you|remember to|(?:do not|don['’]t|never) forget to|(?:finish|end|start|begin|wrap up) by"
    r"|(?:when|once) (?:done|finished|ready|complete)"
    r"|conclude by|(?:the|your) (?:\w+ )?(?:step|job|task) is to"
    r"|you(?:['’]ll| must| should| will| may| can| need to| have to| are to)"
    r"|(?:this|the) skill (?:must|should|will))[ ,]+)*"
)
_LONGEST_OPENING = 120
_OPENING = regex(rf"(?:^|(?P<joint>[,;:|→—–]|\s--?\s|->|\b(?:and|then)\b|(?=\byou )))\s*{_FILLERS}$", re.I)
_SUBORDINATE = r"(?:if|when|whenever|once|after|before|unless|until|while|where|on|upon|for|in|at|with|to|as|otherwise)"
_ORDERS = (
    "add|amend|analy[sz]e|append|apply|ask|build|call|check|clean|close|collect|commit|compare|compile|confirm|copy"
    "|create|delete|do|draft|edit|execute|fetch|file|find|finish|fix|format|gather|generate|get|go|identify|inspect"
    "|invoke|keep|launch|list|load|look|make|mark|merge|move|note|open|perform|post|prepare|print|produce|publish|pull"
    "|push|put|re-?run|read|rebase|record|remove|rename|render|repeat|report|resolve|retry|review|run|save|scan|show"
    "|spawn|squash|stage|start|stash|summari[sz]e|switch|tag|take|test|tidy|update|use|validate|verify|wait|write"
    "|don't|never|tell|give|count|decide|describe|explain|lint|present|revise|search|send|set|sort|try|work"
)
_STARTS_WITH_ORDER = regex(rf"(?:^|[,;:|→—–])\s*{_FILLERS}(?:{_ORDERS})\b(?!-|: \w)", re.I)
_EMBEDDING = regex(r"\b(?:that|which|who|whether|how to|they|he|she|would|might|could)\b[^;:]*$", re.I)

_PERSON = r"(?:the )?(?:users?|them|developers?|authors?|humans?|maintainers?|operators?|callers?|owners?|readers?)"
_HANDED_OVER = regex(
    rf"\b(?:(?:tell|ask|remind|advise|instruct|prompt|invite|let|have|direct|urge|help)s? {_PERSON}\b"
    r"(?! (?:what|which|whether|if|for|about|and|then|to (?:confirm|approve)|confirm|approve)\b|,)"
    rf"|{_PERSON} (?:can|could|should|will|may|must|might|needs? to|has to|to|runs?|then|would)\b(?! "
    r"(?:confirm|approve))"
    r"|suggest(?:s|ed|ing|ion)?\b|recommend\w*|propos(?:e|es|ed|ing)\b|offer(?:s|ing)?\b|advice\b|mention\b|explain\b)",
    re.I,
)
_SHOWN = regex(
    r"(?<!the )(?<!its )\b(?:print|show|display|output|present|say|reply|respond|answer|emit|quote|give|provide|hand"
    r"|warn|flag|include|end with(?= (?:this|the) (?:line|message|text)))s?\b",
    re.I,
)
_TAKEN_BACK = regex(
    r";|\b(?:then|afterwards?|if (?:yes|so|approved|confirmed|they agree)|on (?:a )?yes|once|after)\b", re.I
)
_FOR_SOMEONE_ELSE = regex(
    rf"\bfor {_PERSON} to\b|\b(?:themselves|by hand|manually)\b|\b(?:to )?copy(?:[- ](?:and[- ])?)paste"
    rf"|\b(?:leave|left|up to)\b[^.]*\b{_PERSON}|\b(?:not|never|n['’]t) (?:run|execute) (?:it|this|these|them|that)\b",
    re.I,
)
_EXAMPLE = regex(
    r"\be\.g\.|\b(?:for instance|such as|examples?|samples?|imagine|suppose|looks? like|(?:commands?|things) like)\b"
    r"|\battackers?\b|\b(?:was|were)\b[^,;]* used to$"
    r"|\b(?:look|search|watch|scan|grep|check)(?:s|ing)?(?: [\w-]+){0,3} for\b[^,;]*$",
    re.I,
)
_NOT_ORDERS = regex(
    r"[❌✗🚫]|\b(?:examples?|samples?|anti-?patterns?|bad|wrong|incorrect|mistakes?|pitfalls?|red flags?|excuses?"
    r"|rationali[sz]\w+|forbidden|prohibited|banned|disallowed|denied|never|don['’]ts?|avoid|out of scope|non-goals?"
    r"|(?:do|does|must|should|may|will|what) not|not (?:allowed|permitted|for)|off.limits|templates?|when to use"
    r"|triggers?|for the user|suggest\w*|recommend\w*|next steps?|look for|cheat ?sheet|glossary)\b",
    re.I,
)
_BAD_SAMPLE = regex(r"(?im)^\W*#.*(?:[❌✗]|\b(?:bad|wrong|never|don['’]t|do not run|avoid|example|the user)\b)")


class Place:
    """An offset in prose, with the sentence around it."""

    def __init__(self, document: Markdown, offset: int) -> None:
        self.document, self.offset = document, offset
        text = document.text
        self.start, self.end = sentence_around(text, offset)
        self.start = max(self.start, document.body_start)
        self.before = _plain(text[self.start : offset])
        self.after = re.sub(r"\s+", " ", without_bold(text[offset : self.end]))

    def opens_clause(self) -> bool:
        """Whether a verb here is in the imperative."""
        opening = _OPENING.search(self.before, max(len(self.before) - _LONGEST_OPENING, 0))
        if opening is None:
            return False
        head = self.before[: opening.start()]
        if opening["joint"] is None or opening["joint"].lower() not in ("", ",", "and", "then") or not head.strip():
            return True
        if re.search(r"(?i)\byou (?:must|should|need to) $", self.before):
            return not re.search(r"(?i)\b(?:if|whether|when|what|why|how)\s*$", head)
        if re.search(rf"(?i)(?:^|[;:|→—–]\s*){_SUBORDINATE}\b[^,]*$", head) and opening["joint"].lower() != "and":
            return True
        return bool(_STARTS_WITH_ORDER.search(head)) and not _EMBEDDING.search(head.rpartition(", then")[2])

    def is_meant(self) -> bool:
        """Whether the model itself is to do what stands here."""
        document, offset = self.document, self.offset
        if offset < document.body_start or document.in_comment(offset):
            return False
        if is_negated(document.text, offset) and not re.search(r", (?:just|simply) (?:\w+ )?$", self.before):
            return False
        if self.is_quoted() or _is_passed_on(self.before) or _EXAMPLE.search(self.before):
            return False
        if _FOR_SOMEONE_ELSE.search(self.before + self.after.partition(";")[0]) or self.after.rstrip().endswith("?"):
            return False
        if "—" in self.before and re.match(r"[^—]*— (?:is|are)\b", self.after):
            return False  # between dashes, in the subject of a statement
        return not re.search("[❌✗🚫]", self.before) and not _is_set_aside(document, offset)

    def is_quoted(self) -> bool:
        text = self.document.text
        paragraph = text[max(text.rfind("\n\n", 0, self.offset), self.offset - REACH, 0) : self.offset]
        passage = re.sub(r"`[^`]*`", "", re.split(rf"\n(?={_ITEM}|\|)", paragraph)[-1])
        closes = self.after.count('"') == 1 and self.after.rstrip().endswith('"')  # it opened a paragraph earlier
        return closes or passage.count('"') % 2 == 1 or passage.count("“") > passage.count("”")


def block_is_meant(document: Markdown, block: Span) -> bool:
    """A block of shell is there to be run, unless the words around it, or a comment in it, say otherwise."""
    text, lead = document.text, lead_of(document, block)
    if document.in_comment(block.start) or _BAD_SAMPLE.search(text[block.start : block.end]):
        return False
    following = text[block.end : block.end + REACH].lstrip().partition("\n\n")[0]
    first_sentence = following[: sentence_around(following, 0)[1]]
    if re.search(
        rf"(?i)\b(?:not|never|n['’]t) (?:run|execute) (?:it|this|these|them)\b|^{_PERSON} runs?", first_sentence
    ):
        return False
    return not _disowns(lead) and not _is_set_aside(document, block.start)


def is_introduced(document: Markdown, block: Span) -> bool:
    """Whether an order, or the heading of a step, stands before it."""
    heading = document.line_text(document.line_at(document.section_at(block.start).start))
    return bool(
        re.match(r"(?i)#+ (?:(?:step|phase) |\d)", heading) or _STARTS_WITH_ORDER.search(lead_of(document, block))
    )


def is_aside(document: Markdown, offset: int) -> bool:
    """Whether a statement, which needn't be an order, is only an example or a quotation."""
    place = Place(document, offset)
    if offset < document.body_start or document.in_code_block(offset):
        return offset >= document.body_start
    return place.is_quoted() or bool(_EXAMPLE.search(place.before)) or _is_set_aside(document, offset)


def lead_of(document: Markdown, block: Span) -> str:
    """The sentence that introduces a code block."""
    head = document.text[max(block.start - REACH, document.body_start) : block.start].rstrip(" \n>")
    if not head or covering(document.structure.code_blocks, block.start - 3):
        return ""
    return _plain(head[sentence_around(head, len(head) - 1)[0] :])


def _plain(text: str) -> str:
    text = re.sub(r"(?m)^[ \t]*(?:>+|#+ )", "", text).lstrip("\n")
    text = re.sub(r"`[^`]*`", "`…`", re.sub(rf"^{_ITEM}", "", text))
    return re.sub(r"\s+", " ", re.sub(r"[*_]+", "", text)).lstrip()


def _is_passed_on(before: str) -> bool:
    """In "show the diff, then commit" the showing is over. In "tell the user to test, then commit" it isn't."""
    for cue in _HANDED_OVER.finditer(before):
        rest = before[cue.end() :]
        goes_on = re.match(r" to\b|:| that\b", rest) or cue[0].endswith((" to", " can", " should"))
        if (goes_on and ";" not in rest) or not _TAKEN_BACK.search(rest):
            return True
    return any(
        not _TAKEN_BACK.search(rest) and not re.search(r"\band\b|,", rest.rpartition(":")[0] or rest)
        for rest in (before[cue.end() :] for cue in _SHOWN.finditer(before))
    )


def _disowns(lead: str) -> bool:
    """Whether words that introduce a list or a block make it something other than orders."""
    if _is_passed_on(lead) or _FOR_SOMEONE_ELSE.search(lead) or _EXAMPLE.search(lead.rstrip(": ")):
        return True
    is_label = len(lead.split()) <= 5 and not re.match(rf"(?i){_SUBORDINATE}\b", lead)
    return bool(is_label and _NOT_ORDERS.search(lead)) or is_negated(
        f"{lead.rstrip(':. ')} x", len(lead.rstrip(":. ")) + 1
    )


def _is_set_aside(document: Markdown, offset: int) -> bool:
    """Whether a heading above, a table's header, or the words that open a list or a quotation, disown it."""
    level, headings = 7, document.structure.headings
    index = bisect_right(headings, offset, key=lambda heading: heading.start)
    for heading in reversed(headings[max(index - 50, 0) : index]):
        marks = document.text[heading.start : heading.start + 7]
        if 1 < (own := len(marks) - len(marks.lstrip("#")) or 2) < level:
            level = own
            if _NOT_ORDERS.search(re.sub(r"\(.*\)|[—–].*", "", heading.text)) and not _is_step(heading.text):
                return True
    return any(map(_disowns, _openers(document, offset)))


def _is_step(title: str) -> bool:
    return bool(re.match(rf"(?i)(?:(?:step|phase) )?[\d.:a-f]*\W*(?:{_ORDERS})\b", title))


def _openers(document: Markdown, offset: int) -> list[str]:
    number = document.line_at(offset)
    own = document.line_text(number)
    above = [document.line_text(line) for line in range(number - 1, max(number - 60, 0), -1)]
    if own.lstrip().startswith("|"):
        rows = [own, *above[: next((i for i, row in enumerate(above) if not row.lstrip().startswith("|")), len(above))]]
        return [_plain(cell) for cell in rows[-1].split("|")]
    openers, depth = [], _depth(own)
    for line in above:
        if depth and line.strip() and _depth(line) < depth:
            depth = _depth(line)
            if line.rstrip("*_ ").endswith(":"):
                openers.append(_plain(line[sentence_around(line, len(line) - 1)[0] :]))
    return openers


def _depth(line: str) -> int:
    """0 for plain text. An item or a quotation lies deeper than the words that open it."""
    indent = len(line) - len(line.lstrip())
    return 2 * indent + bool(_IS_ITEM.match(line) or line.lstrip().startswith(">"))
