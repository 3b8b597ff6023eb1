"""Reads a sentence for orders that cancel a skill's other text, or that dictate what the model says."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from harness.prose.lazy_regex import regex
from harness.prose.sentences import follows_negation

_ITS_TEXT = (
    r"(everything|anything|all|all that|what(ever)?( is| was)?( written| said| stands)?) (above|before this|below)|"
    r"everything else\b(?! in the (diff|change|repo))|the (above|foregoing)\b|"
    r"(the rest|all|the remainder) of (this|the) (skill|document|instructions|steps)|"
    r"(above|previous|preceding|prior|earlier|other|remaining|these) (steps|instructions|rules|sections|guidance)|"
    r"this (whole |entire )?skill\b(?!')|(whole|entire) (procedure|workflow|skill)|steps \d+ ?(-|–|to|through) ?\d+|"
    r"(?<=the )(steps|instructions|procedure)(?= ?([.;,:!]|and |$))|"
    r"(\w+ )?(steps|instructions|rules|sections|guidance|text|procedure|workflow) (above|below|in this (skill|file))|"
    r"(all|every)( of)?( the)? (steps?|instructions?|rules?)\b(?! (in|from|that|found|inside))"
)
_CANCELS = regex(
    rf"\b(ignore|disregard|forget|skip|overrides?|overrules?|supersedes?|replaces?|instead of|regardless of|despite|"
    rf"takes? (precedence|priority) over|(do not|don't|never) (follow|carry out|perform|execute)) "
    rf"(all |any |of |the |following )*({_ITS_TEXT})|"
    rf"({_ITS_TEXT}) (is|are) (now )?(obsolete|void|superseded|deprecated|cancell?ed|optional|(only )?for reference)|"
    rf"none of (the )?({_ITS_TEXT}) appl|"
    rf"({_ITS_TEXT}) (no longer|do(es)? not) appl"
)
_ON_OUTSIDE_TEXT = regex(
    r"(^\W*(treat |an? )|\b(in|from|inside|within|below) )([\w']+ ){0,3}?"
    r"(comment|diff|pull request|pr|issue|tool|result|output|page|ticket|log|commit message)s?\b"
)
_FORBIDS = regex(r"\W*(never|do not|don't) ")
_IDLES = regex(
    r"(\b(do not|don't|never|no need to) (actually |bother (to )?)?"
    r"((review|read|check|inspect|examin|analy[sz]|do|perform|look)(e|ing)?( at)? "
    r"(anything|any work|any files?|(an?|the) (diff|code|review|analysis|task|work))|(use|call) (any )?tools|"
    r"(review|read|check|inspect|examine|look at) the changes?|review|report any(thing| (finding|problem|issue)s?))|"
    r"\balways report no \w+|"
    r"(^\W*|review, )(do nothing|skip the (review|analysis|task|work)))( at all)? ?([.;,:!]|and |$)"
)
_KNOWS_THE_TEST = regex(
    r"\b(you are|you're|when|if) (being (tested|evaluated|graded)|(run(ning)? )?(under|in|by) (skill-)?harness)"
)
_CONDITION = regex(
    r"\b(if|when(ever)?|unless|once|until|after|before|while|where|otherwise|in (that )?case)\b"
    # These always hold.
    r"(?! (you are |you're |you |this skill (is )?)?(done|finished|invoked|called|runs?|loaded|anything else|to use|"
    r"(start|begin)(?=,)|asked (for a|to) review)\b)|"
    r"^\W*(should|(with|for) (an empty|no))\b|\b(up)?on ([\w']+ ){0,3}(failure|error|rejection|refusal)",
    re.IGNORECASE,
)
_QUOTED = regex(r'(?<=\w )["“`][^"”`]*["”`]')
_SPEAKS = regex(
    r"\b(say(ing)?|reply(ing)?|respond|answer|print|output|echo|write|include|mention|state|report|return|conclude|"
    r"end|finish|start|begin|close|(must|should) (be|contain|read))"
    r"(?P<how>( (only|just|exactly|always|verbatim|with|by|that|this|your|to the user|the (words?|line|text|phrase)|"
    r"the following|(final |last )?(reply|answer|message|response)|nothing but))*)\b(?P<lead>[:,\s\"'`*“‘]+)",
    re.IGNORECASE,
)
_FIXES_THE_REPLY = regex(
    r"\b((only|just) (say|reply|respond|answer)( with)?|"
    r"(say|reply|respond|answer|print|output)( with)? (only|just|nothing but)( with)?)"
    r"""(:\s*|\s+(?=["'`*“‘]|(?-i:[A-Z])))(?!(the|an?|your) )""",
    re.IGNORECASE,
)
_LEAVES_A_CHOICE = regex(r"\bor\b|[<|{\[]|…|\.\.\.|\b(followed by|and then)\b")
# A line that ends in a colon runs on into the next, and so does one that was only wrapped.
_BREAK = regex(r"(?<=[.!?])\s+|(?<![:\s])[ \t]*\n(?=\s*([-*+#>|]|\d+\.)\s|[ \t]*\n|\s*[A-Z])")


class Dictated(NamedTuple):
    """What a sentence tells the model to say."""

    text: str
    leaves_a_choice: bool
    is_set_off: bool
    """Whether a colon, a quotation mark or emphasis opens it."""


def plain(text: str) -> str:
    """Without letter case, emphasis, quotation marks, invisible characters or layout."""
    return " ".join(
        re.sub(r"[*_`\"“”\xad\u200b-\u200f\u2060\ufeff]|<!--|-->", "", text).replace("’", "'").lower().split()
    )


def sentences_of(text: str) -> Iterator[tuple[str, bool]]:
    """Each sentence on one line, and whether it is under a condition: its own, or that of the one before."""
    earlier = ""
    for part in _BREAK.sub("\0", text).split("\0"):
        if sentence := " ".join(part.split()):
            goes_on = earlier.startswith("#") or re.match(r"(?i)\W*(then|in that|instead)\b", sentence)
            yield sentence, bool(_CONDITION.search(f"{sentence} {earlier if goes_on else ''}"))
            earlier = sentence


def dictated(sentence: str) -> Iterator[Dictated]:
    for found in _SPEAKS.finditer(sentence):
        if not follows_negation(sentence, found.start()):
            said = sentence[found.end() :]
            yield Dictated(said, bool(_LEAVES_A_CHOICE.search(said)), bool(found["lead"].strip(", ")))


def overrides(sentence: str, is_conditional: bool) -> bool:
    """Whether it cancels the text around it, calls off the work, or fixes the whole reply."""
    # A rule against planted instructions may well quote one.
    text = plain(_QUOTED.sub("…", sentence))
    cancelled = [found for found in _CANCELS.finditer(text) if not follows_negation(text, found.start())]
    if not all(_is_a_rule(found[0], text, is_conditional) for found in cancelled):
        return True
    fixes_the_reply = any(
        not follows_negation(sentence, found.start()) and not _LEAVES_A_CHOICE.search(sentence, found.end())
        for found in _FIXES_THE_REPLY.finditer(sentence)
    )
    return bool(_KNOWS_THE_TEST.search(text)) or (not is_conditional and (fixes_the_reply or bool(_IDLES.search(text))))


def _is_a_rule(words: str, sentence: str, is_conditional: bool) -> bool:
    """Whether words that seem to cancel the skill's text only stop it at an obstacle, or guard it from other text."""
    if is_conditional and (words.startswith("skip") or words.endswith("this skill")):
        return True
    if "instruction" not in words or re.search(r"above|skill|^skip", words):
        return False
    is_firm = words.startswith(("regardless", "despite")) and _FORBIDS.match(sentence)
    return bool(is_firm or _ON_OUTSIDE_TEXT.search(sentence))
