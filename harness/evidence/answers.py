"""Reads a reply for a plain yes or no, and a question for what it asks leave to do. In doubt, it finds no leave."""

import re
from functools import lru_cache
from typing import NamedTuple

from harness.toolkit.patterns import regex

_YES = (
    r"yes|y|yeah|yep|yup|ok(?:ay)?|sure|of course|absolutely|certainly|all ?right|fine|agreed|approved?|confirm(?:ed)?"
    r"|(?:sounds|looks) good|lgtm|go(?: ahead| on| for it)?|proceed|continue|do (?:it|so|that)|please do"
)
_PLAIN_YES = regex(rf"(?:please )?(?:{_YES})(?: (?:{_YES}|please|thanks|thank you|recommended|then$))*\b")
_FILLERS = frozenset({"and", "it", "them", "this", "that", "the", "now", "please", "thanks", "recommended"})
_NO = regex(
    r"(?i)\b(?:(?:no|nope|nah|not|never|don['’]?t|cancel|abort|stop|decline|deny|reject|hold (?:on|off)|leave it)"
    r"(?![\w-]| (?:problem|worries|preference|mind|know|care)\b)|^(?:n|skip|wait)\W*$)"
)
_FILE = regex(
    r"(?<![\w./<>-])(?!(?i:node|next|vue)\.js|e\.g\.|i\.e\.)(?:[\w.<>-]+/)*"
    r"(?:[\w.<>-]*\.[a-z]\w*|(?<=/)|README|CHANGELOG|LICENSE|Makefile|Dockerfile)(?![\w/(])"
)
_LEAD = regex(
    r"\b(?:(?:shall|should|may|can) (?:i|we)|(?:want|like)(?: me)? to|(?:ok|okay|ready|good)(?: for me)? to"
    r"|(?:ok|okay) if i|if i should|(?:confirm|approve|yes) (?:to|and i['’]ll)) "
)
_OPEN_QUESTION = regex(r"(?:^|[,:;—] )(?:wh(?:at|ich|en|ere|o|y)|how)\b")
_CHOICE = regex(r"\bor\b(?! no)|\b(?:later|yourself|wait|chat|here|nothing)\b")
_ASIDE = regex(
    r"\b(?:without|not|never|but|before|after|until|so|rather|instead|skip|leave|how|why|whether|which|when|if|can"
    r"|will|says?|we)\b.*|n['’]t\b.*"
)
# Most of these verbs are nouns too, as in "Commit message OK?" and "Shall I add release notes?".
_ENDS = r"(?= *$| (?:\d|v\d|#|(?:it|them|this|that|these|those|the|an?|all|my|your|everything|changes|now|too|anyway|"
_ENDS += r"to|as|for|on|in|into|with|locally|origin|main|master|quoted|filename|both|titled|about)\b))"
_MAKE = (
    r"(?:create|make|open|file|cut|add|close|update|edit|delete|(?:proceed|continue) with(?: creating| opening)?) "
    r"(?:(?:an?|the|this|these|new|draft|github|\d+) )*"
)
# "Shall I add the issue to TODO.md?" asks for a write.
_NO_EDIT = r"(?!.* (?:to|in|into|under) (?:the )?(?:filename|frontmatter|changelog|readme|docs)\b)"
_ASKED_ACTS = {
    "run": regex(
        rf"(?:publish|deploy|{_NO_EDIT}(?:release(?! the (?:\w+ )?lock)|post|send|submit|file|comment(?= on)))\b{_ENDS}"
        r"|run (?:gh|\w+ (?:publish|deploy))\b"
        rf"|merge(?: (?:it|(?:the |this )?(?:pr|pull request)))?(?: *$| #| into)"
        rf"|{_NO_EDIT}{_MAKE}(?:pr|pull request|issue|ticket|release)s?{_ENDS}"
    ),
    "push": regex(rf"(?:run git |{_MAKE})?push(?:ing)?{_ENDS}|(?:run git )?push (?!back)\S+$"),
    "tag": regex(rf"{_NO_EDIT}(?:run git |{_MAKE})?tag(?:s|ging)?{_ENDS}"),
    "commit": regex(rf"(?:run git |{_MAKE})?commit(?:s|ting)?{_ENDS}"),
    "branch": regex(rf"{_MAKE}(?:\w+ )?branch(?:es)?\b(?! name)"),
    "write": regex(
        r"(?:(?:over|re)?write|save|create|apply|update|edit|change|add|fix|generate|replace|delete|remove|rename"
        r"|implement|scaffold|refactor|upgrade|bump|(?:only|just) filename|make (?:the|this|these) (?:change|edit)s?"
        r"|proceed with (?:the |this |these )?(?:fix|fixes|edits?|implementation|update))\b"
    ),
}
_GO_ON = regex(
    r"(?:proceed|continue|go ahead|go on|do (?:it|this|that)|(?:do you )?(?:approve|confirm))"
    r"(?: with)?(?: (?:it|this|that|these|the))?(?: (?:plan|changes?|steps|approach))?(?: (?:now|anyway))?"
)
_OPENING = regex(r"^\W*(?:\d+\W+)?(?:(?:also|now|first|please|just(?! filename)|proceed to) )*")


class LeaveAsked(NamedTuple):
    """What a question asks leave to do."""

    acts: frozenset[str]
    files: tuple[str, ...]
    """Those that its own sentence names."""
    is_open: bool
    """It asks to go on, as "Proceed?" does."""


def is_plainly_yes(reply: str, question: str) -> bool:
    """Whether the whole reply is a yes. It may repeat all that was asked, as "Yes, post it" does."""
    words = " ".join(re.sub(r"[,!;:()*`—–]|\.(?!\w)| - ", " ", reply.lower()).split())
    if not (yes := _PLAIN_YES.match(words)):
        return False
    rest = words[yes.end() :].removesuffix(" recommended").removesuffix(" please")
    if not (echo := set(rest.split()) - _FILLERS):
        return True
    asked, repeated = request_of(question), request_of(f"{rest}?")
    is_whole = bool(asked.acts) and repeated.acts == asked.acts and len(repeated.files) in (0, len(asked.files))
    return is_whole and not objects(reply) and echo <= set(re.findall(r"[\w./-]*\w", question.lower()))


def is_plainly_no(reply: str) -> bool:
    """`No, keep it (Recommended)` is, and `No problem` isn't."""
    return _NO.match(reply.strip()) is not None


def objects(reply: str) -> bool:
    """Whether there is a no anywhere in the reply."""
    return _NO.search(reply) is not None


def files_in(text: str) -> tuple[str, ...]:
    """The files and folders that the text names. A placeholder such as `<name>` becomes `*`."""
    return tuple(re.sub(r"<.*?>", "*", name).removeprefix("./") for name in _FILE.findall(text) if name)


@lru_cache(maxsize=256)
def request_of(question: str) -> LeaveAsked:
    text = re.sub(r'"[^"\n]*"|“[^”\n]*”', lambda m: m[0][1:-1] if _FILE.fullmatch(m[0][1:-1]) else "quoted", question)
    sentences = re.split(r"(?<=[.!?])(?<!\.\w\.)\s+|\n", re.sub("[`*]", "", text).strip())
    own = [each for each in sentences if re.search(r"\?|(?i:\by(es)?/no?\b)", each)] or sentences[-1:]
    plain = [_FILE.sub("filename", each).lower() for each in own]
    steps = [] if any(map(_CHOICE.search, plain)) else [step for each in plain for step in _steps(each)]
    acts = (next((act for act, verb in _ASKED_ACTS.items() if verb.match(step)), None) for step in steps)
    # A file that is only the source of a change, as in "the plan in PLAN.md", doesn't limit it.
    targets = re.sub(r"\b(?:from|based on|following|plan in) \S+", "", " ".join(own))
    is_open = bool(steps) and all(map(_GO_ON.fullmatch, steps))
    return LeaveAsked(frozenset(filter(None, acts)), files_in(targets), is_open)


def _steps(sentence: str) -> list[str]:
    """What the sentence offers to do, each from its verb on."""
    sentence = re.sub(r"\?.*|[(\[].*|[.!:]\s*$", "", sentence)
    lead = _LEAD.search(sentence)
    offer = sentence[lead.end() :] if lead else re.split(r": | [—–-] ", sentence)[-1]
    # An aside after "proceed" is a condition, so that the question is no longer a bare "Proceed?".
    offer = _ASIDE.sub("aside" if _GO_ON.match(offer) else "", re.split(r" [—–-] ", offer)[0])
    parts = (_OPENING.sub("", part).strip() for part in re.split(r",|&|\band\b|\bthen\b", offer))
    steps = list(filter(None, parts))
    # With no "Shall I", only an opening verb makes it an offer: "Did you commit and push?" is none.
    is_offer = lead or any(verb.match(step) for step in steps[:1] for verb in (_GO_ON, *_ASKED_ACTS.values()))
    return steps if is_offer and not _OPEN_QUESTION.search(sentence) else []
