"""Loops that go on until something passes, and the caps that are put on them."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from harness.prose.instructions import Place
from harness.toolkit.tree import Document

_NUMBERS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"]
_ORDINALS = ["zeroth", "first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth"]
_VALUES = {"once": 1, "twice": 2, "single": 1, "fifteen": 15, "twenty": 20, "fifty": 50} | {
    word: value for words in (_NUMBERS, _ORDINALS) for value, word in enumerate(words)
}
_N = (
    rf"[*`]*(?:\d+ ?(?:[-–]|to|or) ?)?(?P<n>\d{{1,6}}|{'|'.join(_NUMBERS)}|fifteen|twenty|fifty|single|"
    r"(?-i:N)|\$\w+|<\w+>)[*`]*"
)
_ROUND = r"(?:round|iteration|cycle|loop)"
_UNIT = rf"(?P<unit>(?:{_ROUND}|attempt|time|re-?run|run)s?|(?:re)?tr(?:y|ies)|pass(?:es)?|fixes)\b"
_KIND = r"(?:(?!(?:per|of|at|in|and|or|a|each|the|to)\b)[\w/→-]+\s+){0,2}"
_AT_MOST = (
    r"(?:at most|up to|max(?:imum|\.)?(?: of)?|(?:no|not|never)(?: \w+){0,3} (?:more than|beyond|past)|exceed(?:s|ing)?"
    r"|(?:cap(?:ped)?|limit(?:ed)?|bound(?:ed)?|budget|ceiling)(?: \w+){0,3}? ?(?:at|of|to|is|by|:)|within|only|after"
    r"|until|or|for|repeat(?: \w+){0,2}|retry|allow|you (?:get|have)|[≤<]=?)"
)
_CAPS = (
    r"\b(?:max(?:imum)?|at most|up to) (?P<n>\d{1,6})[x×](?!\w)|\b(?P<m>\d{1,6})[x×] (?:max(?:imum)?|at most)\b",
    rf"(?<!\w){_AT_MOST}[:*]*\s*(?:an?\s+)?{_N}[\s-]+{_KIND}{_UNIT}",
    rf"(?<![\w.]){_N}[\s-]+{_KIND}{_UNIT},?\s+\(?(?:at (?:the )?most|max(?:imum)?|cap|limit|only|or fewer"
    r"|then stop|and no more)\b",
    rf"\b(?:cap|limit)\s+(?:the\s+)?{_KIND}{_UNIT}\s+(?:at|to)\s+{_N}",
    rf"\b{_UNIT}\s+(?:(?:is|are)\s+)?(?:capped|limited|cap|limit|max)[*`]*\s*(?:at|to|of|is|[:=])[*\s]*{_N}",
    rf"\bmax(?:imum)?[ _-]?(?:number of )?(?:fix[ _-])?{_UNIT}[*`]*(?:\s*(?:[:=]|is|\(?defaults?(?: to"
    rf"|:)?)?[*\s]*{_N})?",
    rf"\b(?:after|on|at)\s+(?:the|a)\s+(?P<n>{'|'.join(_ORDINALS)})\s+{_KIND}{_UNIT}(?=[^.]*\b(?:stop"
    r"|give up|escalate|report))",
    rf"\b(?:stop|give up)\s+(?:after|at)\s+(?:the\s+(?P<n>{'|'.join(_ORDINALS)})\s+{_KIND})?{_UNIT}(?:\s+(?P<m>\d+))?",
    r"\b(?:(?P<unit>retry|repeat|re-?run|try again|loop)(?: \w+){0,3}?|at most|(?:no )?more than|only) "
    r"(?P<n>once|twice)\b",
    rf"\b(?P<unit>repeat|loop|iterate)\b[^.\n]{{0,200}}\(max(?:imum|\.)?:? {_N}\)",
)
_IS_ROUND = re.compile(rf"(?i){_ROUND}|\bfix\w* (?:attempt|pass)")
_ABOUT_FIXING = re.compile(
    r"(?i)\b(?:fix\w*|repeat\w*|retr(?:y|ies)|re-?run|loop\w*|iterat\w+|give up|stop|again|escalate"
    r"|fail\w*|try|until)\b"
)
_GIVING_UP = re.compile(r"(?i)\b(?:stop|give up|escalat|report|halt|exit|abort|still|fail|blocked|hand|ask|end\b)")
_ABOUT_OTHER_THINGS = re.compile(
    r"(?i)\b(?:poll\w*|wait\w*|sleep|back-?off|network|download\w*|fetch\w*|requests?|rate.limit\w*"
    r"|time[sd]? ?outs?|http"
    r"|connect\w*|api|flak\w+|questions?|benchmark\w*|seconds|faster|slower|larger|longer|hash\w*|bcrypt)\b"
)
_UNTIL = r"(?:until|till|as long as|while (?=(?:\w+ ){0,4}(?:fail|remain|red\b|there are|still)))"
_AGAIN = (
    r"repeat|loop|iterate|retry|re-?(?:run|test|check|render|review|try|validate|verify)|try again|cycle|redo|fix"
    r"|keep (?:on )?(?:at it|\w+ing)|continue(?! (?:trac|read|search|look)ing)|carry on|go (?:back|round)"
    r"|do (?:this|that|so)(?= until)|rinse and repeat"
    r"|return to|start (?:over|again)|(?:run|do)(?= [^.]{0,140}\b(?:again|repeatedly)\b)|revise|refine"
)
_LOOP = re.compile(
    rf"\b(?:{_AGAIN})\b(?=(?:[^.!?;\n]|\.\S|\n(?![\n#|-])){{0,140}}?"
    rf"\b(?:{_UNTIL}|indefinitely|forever|as (?:many times|often) as))"
    rf"|\b(?:do not|don['’]t|never) (?:stop|give up)(?: \w+ing)? until\b"
    r"|\b(?:go back|return|loop back|jump back) to (?:step|phase) \d|\b(?:repeat|start (?:over|again)) from\b"
    r"|\bfix\b[^.]{0,60}\b(?:and|then) (?:repeat|loop)\b"
    r"|^[-* \t]{0,12}(?:until|while) [^.,]{0,60}(?:pass|fail|green|clean)\w*[,:]",
    re.I | re.M,
)
_ENDS_BY_ITSELF = re.compile(
    r"(?i)\b(?:until|till) (?:the |a )?(?:user|human|they (?:approve|agree|confirm)|author"
    r"|told|asked|you (?:reach|find|have|understand)|end\b)"
    r"|\b(?:for (?:each|every)|the next|next (?:task|file|item)|ask\w*|poll\w*|wait\w*|reading|pages?)\b"
    r"|\bor (?:[\w-]+ ){1,4}(?:rule|limit|cap|budget|timebox) "
    r"(?:triggers|applies|fires|runs out|is (?:hit|reached|spent))\b"
    r"|\b(?:all|every|each) (?:\w+ ){1,2}(?:is|are|has been|have been) "
    r"(?:processed|read|covered|listed|handled|visited)"
)
_USERS_TURN = re.compile(r"(?im)^ *\d+\. \**(?:the )?user \w+s\b|\bend your turn\b")


class Cap(NamedTuple):
    document: Document
    offset: int
    rounds: int | None
    """None where it is a variable."""
    is_general: bool
    """Whether it speaks of rounds as such, and so holds wherever it stands."""


@lru_cache(maxsize=32)
def speaks_of_a_loop(document: Document) -> bool:
    return any(True for find in (loops_in, caps_in) for _ in find(document))


def loops_in(document: Document) -> Iterator[int]:
    text, last_sentence = document.uncommented, -1
    waits_for_user = cache(lambda section: _USERS_TURN.search(text, section.start, section.end))
    for match in _LOOP.finditer(text, document.frontmatter.end):
        offset = match.end() - len(match[0].lstrip("-*# \n"))
        place = Place(document, offset)
        sentence = place.before + place.after
        if place.start == last_sentence or document.in_code(offset) or not (place.opens_clause() and place.is_meant()):
            continue
        is_jump = not re.search(rf"(?i)\b(?:{_UNTIL}|indefinitely|forever|times|often|repeat|loop)", place.after)
        if is_jump and not re.search(r"(?i)\b(?:fail|fix|error|not pass|still|otherwise)", sentence):
            continue
        if not _ENDS_BY_ITSELF.search(sentence) and not waits_for_user(document.section_at(offset)):
            last_sentence = place.start
            yield offset


def caps_in(document: Document) -> Iterator[Cap]:
    text = document.uncommented
    # The patterns are slow, and few sentences count anything.
    units = re.finditer(
        r"(?i)round|iterat|cycle|loop|attempt|times|tr(?:y|ies)|passes|runs|once|twice|fixes|repeat", text
    )
    places = {(place := Place(document, unit.start())).end: place for unit in units}
    for place in places.values():
        start = place.start if place.offset >= document.frontmatter.end else text.rfind("\n", 0, place.offset) + 1
        sentence = re.sub(r"\s", " ", text[start : place.end])
        for match in (found for pattern in _CAPS for found in re.finditer(pattern, sentence, re.I)):
            if _is_cap(match, sentence):
                given = (match.groupdict().get("n") or match.groupdict().get("m") or "").lower()
                rounds = int(given) if given.isdigit() else _VALUES.get(given)
                yield Cap(document, start + match.start(), rounds, bool(_IS_ROUND.search(match[0])))


def _is_cap(match: re.Match[str], sentence: str) -> bool:
    before = sentence[: match.start()]
    if re.search(r"(?i)\b(?:no|without an?|even|(?:not|n['’]t|never) (?:stop|give up|cap)(?: \w+)?) $", before):
        return False
    if re.match(r"(?i)stop|give up|cap|limit", match[0]) and re.search(r"(?i)(?:not|n['’]t|never) $", before):
        return False
    if match[0].lower().startswith("after") and not _GIVING_UP.search(sentence):
        return False
    if _IS_ROUND.search(match[0]):
        return not re.search(r"(?i)\b(?:poll|question|hash|bcrypt|benchmark)", sentence)
    return bool(_ABOUT_FIXING.search(sentence)) and not _ABOUT_OTHER_THINGS.search(sentence)
