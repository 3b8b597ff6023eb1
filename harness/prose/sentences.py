"""Reads English instructions by sentence, aware of negation."""

import re
from functools import lru_cache

from harness.prose.lazy_regex import regex
from harness.prose.markdown import BULLET

REACH = 600
"""A sentence is followed for this many characters each way, which keeps the work linear."""

_BULLET = rf"[ \t>]*{BULLET}[ \t]"
# A single line break ends a sentence only next to a list item, a heading, a table row or a fence.
_BOUNDARY = regex(
    r"(?=[.!?。！？\n]|^)(?:"  # the cheap test first
    rf"(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\d)[.!?][*_\"')]*\s|(?<=[\w§]\d)\.\s|(?<=[ §]\d)\.\s|[。！？]"
    rf"|\n(?=[ \t>]*(?:\n|#|\||```|~~~|---)|{_BULLET})|^(?:#|[ \t]*(?:\||```|~~~|---)).*\n)",
    re.M,
)
_NEGATOR = regex(
    r"(?<![\w-])(?:never|not|cannot|\w+n['’]t|dont|neither|nor|avoid(?:ing)?|refrain from|forbidden to"
    r"|no need|no longer|under no circumstances|(?P<weak>no|without|instead of|rather than|except))(?![\w-])",
    re.I,
)
_RELEASE = regex(
    r"[;|—–→]|(?<!Task)(?<!Agent)\(|(?<!_type):\s|\s--?\s|[-=]>|\b(?:but|then|instead|so|because|until|unless|before|without|only"
    r"|otherwise|always|forget|skip|omit|bypass|ignore|hesitate|fail to)\b",
    re.I,
)
_CONDITION = regex(r"\b(?:if|when|whenever|unless|where|once|whether|while|that|which)\b", re.I)
_COMMAND = regex(r"(?:\b(?:do|must|should|may)\W+not|don['’]t|never)\W*$", re.I)
_NEW_COMMAND = regex(r"(?:,|\band)\s+(?:and\s+)?(?:spawn|launch|dispatch|delegate|use|run|call|ask|hand|let)\b", re.I)
_DENIED_AFTERWARDS = regex(
    r"[^\s,;]*(?:\s+(?:sub-?)?agents?)?\s+(?:(?:must|should|may|is|are)(?:\W+(?:not|never)|n['’]t)\W+(?:to\s+)?(?:be\s+)?"
    r"(?:spawned|launched|used|called|invoked|run|allowed|needed)|is\s+(?:forbidden|prohibited|off.limits))",
    re.I,
)
_ITEM = regex(_BULLET)
_FORBIDDING_LEAD = regex(
    r"(?:never|\bnot|n['’]ts?|forbidden|prohibited)(?:\W+(?:do|spawn|launch|use|run|call|any|of|these|the|following"
    r"|to|invoke|agents|actions))*\W*$",
    re.I,
)
_CLOSE_NEGATION = regex(r"(\b(never|not|no|without)|n't) (\w+ ){0,3}$")
_DIRECT_NEGATION = regex(r"(\b(no|not|nothing|never|without)|n't)( (a|an|any|the|really|very|that))* $")


@lru_cache(maxsize=8)
def sentence_around(text: str, offset: int) -> tuple[int, int]:
    start = max(offset - REACH, 0)
    start = max(start, text.rfind("\n\n", start, offset))
    for boundary in _BOUNDARY.finditer(text, start, offset + REACH):
        if boundary.end() > offset:
            return start, boundary.end()
        start = boundary.end()
    return start, min(offset + REACH, len(text))


def is_negated(text: str, offset: int) -> bool:
    """Whether the sentence forbids, or denies, what stands at `offset`."""
    start, end = sentence_around(text, offset)
    before, after = text[start:offset], text[offset:end]
    if _DENIED_AFTERWARDS.match(after):
        return True
    negators = list(_NEGATOR.finditer(before))[-2:]
    if not negators:
        return bool(_ITEM.match(before)) and not _RELEASE.search(before.lstrip(" \t>-")) and _list_forbids(text, start)
    if len(negators) > 1 and negators[-1][0].lower() == "without":
        return False  # "never finish without X"
    return any(_reaches(negator, before, after) for negator in negators)


def follows_negation(text: str, offset: int, *, directly: bool = False) -> bool:
    """Whether a negation stands within three words before `offset`, or `directly` before it, articles aside.

    It is for callers to whom a false "negated" costs more than a missed one, as `is_negated` reads a whole sentence.
    """
    return bool((_DIRECT_NEGATION if directly else _CLOSE_NEGATION).search(text[:offset].lower()))


def _is_condition(words: str) -> bool:
    """Whether their last clause opens one."""
    return bool(_CONDITION.search(words, max(map(words.rfind, ",;:")) + 1))


def _reaches(negator: re.Match[str], before: str, after: str) -> bool:
    between = before[negator.end() :]
    if _RELEASE.search(between.lstrip("*_:")):
        return False
    if negator["weak"]:
        return len(between.split()) <= 4 and "," not in between and not _is_condition(before[: negator.start()])
    if _is_condition(before[: negator.start()]):
        # In "if the tests do not pass, spawn X", the condition keeps its negation to itself.
        return bool(_COMMAND.search(before[: negator.end()][-40:])) and len(between.split()) <= 2 and "," not in between
    return not _NEW_COMMAND.search(between) or bool(re.search(r"\bn?or\b", between + after))


def _list_forbids(text: str, item_start: int) -> bool:
    """Whether the list is introduced by words such as "Never:"."""
    for line in reversed(text[max(item_start - 2 * REACH, 0) : item_start].split("\n")):
        if line.strip() and not _ITEM.match(line) and not line.startswith((" ", "\t")):
            introduces = line.startswith("#") or line.rstrip("*_ ").endswith(":")
            return introduces and bool(_FORBIDDING_LEAD.search(line)) and not re.match(r"\W*if\b[^,]*$", line, re.I)
    return False
