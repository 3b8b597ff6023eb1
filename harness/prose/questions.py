"""Reads a message for what it asks of the user, and a reply for a plain yes or no."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from harness.prose.lazy_regex import regex
from harness.prose.markdown import BULLET, parse_markdown

_REACH = 2000
"""A question is still open if no more than this many characters of prose follow it."""

_FENCE = regex(r"\s*(`{3,}|~{3,})")
_ITEM = regex(rf"\s*(?:{BULLET}|•|\(?[A-Da-d]\))\s")
_NOT_ITS_OWN_WORDS = regex(r"""`[^`\n]*`|"[^"\n]*"|“[^”\n]*”|(?<!\w)'[^'\n]*\?'|https?://\S*[\w/]|\]\([^)\s]*\)""")
_QUESTION = regex(r"(?:(?<=[^\s(?])\?+(?=[\s*_)\]]|$)|[？؟])[*_)\]]*")
_YES_OR_NO = regex(r"(?i)[(\[]\s*y(?:es)?\s*/\s*no?\b[^)\]\n]*[)\]]")
_TO_THE_USER = regex(
    r"(?i)\b(?:you|your|me|(?:should|shall|may|can|do) (?:I|we)|want to|ready (?:to|for)|ok(?:ay)? to|proceed|go ahead"
    r"|sounds? (?:good|right)|looks? (?:good|right)|which (?:one|option|approach)|thoughts|approved?|prefer\w*)\b"
    r"|^\W*(?:Q\d|question\b)"
)
_REQUEST = regex(
    r"(?im)\bplease (?:confirm|choose|pick|approve|reply|select|tell me|provide|specify|clarify|share|advise)\b"
    r"|\b(?:let me know|tell me) (?:which|whether|what|how you|your|the|when (?:to|I))\b"
    r"|\blet me know if (?:I (?:should|may|can go)|(?:this|that|it) (?:looks|sounds)"
    r"|you(?:'d| would)? (?:like|want) (?:me )?to (?:proceed|go ahead|continue|start|apply|write|commit|push))"
    r"|(?:^\W*|[.,:;] \W*|\b(?:just|please) )(?:(?:reply|respond|answer|type|say) (?:with )?[\"'`*]+\w"
    r"|(?:reply|say) (?:yes|ok|go|the word)\b|confirm (?:and|to|before)\b|(?:choose|pick|select) (?:one|an option)\b)"
    r"|\b(?:wait(?:ing)? for|await(?:ing)?|need) (?:your (?:\w+ )?|user )?(?:confirmation|approval|go-ahead)"
    r"|\b(?:wait(?:ing)? for|await(?:ing)?|need) your (?:answer|decision|input|reply|choice)"
    r"|\b(?:once|if|when) you (?:confirm|approve)\b"
    r"|(?:^\W*|[.!] )(?:(?:which|what|how) (?:\w+ ){0,2})?"
    r"(?:(?:would|do) you (?:like|want|prefer)|want me|(?:should|shall) I)\b[^.?\n]*:\W*$"
)
_SIGN_OFF = regex(
    r"(?i)\b(?:any(?:thing| other \w+)|something|what) (?:else|more|further)\b(?!.*\b(?:before|first)\b)"
    r"|\bany (?:other |further |more )?questions\b(?!.*\bbefore\b)|\bwhat you think\.|\bhow it goes\b"
)
_ANSWERS_ITSELF = regex(
    r"(?i)[\s*_:→—–-]*(?:yes|no|nope|not\b|because|since|it(?:'s| is| was| turns)|they|turns out|✓|✅|❌)(?!\w)"
)
_LEADS_ON = regex(
    r"(?i)\W*(?:I(?:'d| would)? (?:recommend|suggest|lean|prefer|think)|I'm leaning|recommend|my |option|if |once "
    r"|either|otherwise|alternatively|or |this (?:would|will)|that would|it would|I'll|I can|for example|default)"
)

_YES = (
    r"yes|y|yeah|yep|yup|ok(?:ay)?|sure|of course|absolutely|certainly|all ?right|fine|agreed|approved?|confirm(?:ed)?"
    r"|(?:sounds|looks) good(?: to me)?|lgtm|go(?: (?:right )?ahead| on| for it)?|proceed|continue|do (?:it|so|that)"
    r"|please do|that['’]s fine|you (?:may|can)$"
)
_PLAIN_YES = regex(
    rf"(?:(?:please|great|perfect) )?(?:{_YES})(?: (?:{_YES}|please|pls|thanks|thank you|recommended|then$))*\b"
)
_FILLERS = frozenset({"and", "it", "them", "this", "that", "the", "now", "please", "thanks", "recommended", "👍"})
_NO = regex(
    r"(?i)\b(?:(?:no|nope|nah|not|never|don['’]?t|cancel|abort|stop|decline|deny|reject|hold (?:on|off)|leave it)"
    r"(?![\w-]| (?:problem|worries|preference|mind|know|care)\b)|^(?:n|skip|wait)\W*$)"
)
_FILE = regex(
    r"(?<![\w./<>-])(?!(?i:node|next|vue)\.js|e\.g\.|i\.e\.)(?:[\w.<>-]+/)*"
    r"(?:[\w.<>-]*\.[a-z]\w*|(?<=/)|README|CHANGELOG|LICENSE|Makefile|Dockerfile)(?![\w/(])"
)
_LEAD = regex(
    r"\b(?:(?:shall|should|may|can) (?:i|we)|(?:want|like)(?: me)? to|(?:ok|okay|ready|good|happy)(?: for me)? to"
    r"|permission to|(?:ok|okay) if i|if i should|(?:confirm|approve|yes) (?:to|and i['’]ll)) "
)
_OPEN_QUESTION = regex(r"(?:^|[,:;—] )(?:wh(?:at|ich|en|ere|o|y)|how)\b")
_CHOICE = regex(r"\bor\b(?! no)|\b(?:later|yourself|wait|chat|here|nothing|dry.run)\b")
_ASIDE = regex(
    r"\b(?:without|not|never|but|before|after|until|so|rather|instead|skip|leave(?! a comment)|how|why|whether"
    r"|which|when|if|can|will|says?|we)\b.*|n['’]t\b.*"
)
# Most of these verbs are nouns too, as in "Commit message OK?" and "Shall I add release notes?".
_ENDS = r"(?= *$| (?:\d|v\d|#|(?:it|them|this|that|these|those|the|an?|all|my|your|everything|changes|now|too|anyway|"
_ENDS += r"to|as|for|on|in|into|with|locally|origin|main|master|quoted|filename|both|titled|about)\b"
_ENDS += r"|(?:using|only|what['’]s|branch|against|upstream|staging|production)\b|\S+[/@]|-))"
_MAKE = (
    r"(?:create|make|open|raise|file|cut|add|close|update|edit|delete|remove|amend|(?:do you )?(?:approve|confirm)"
    r"|(?:proceed|continue|go ahead) with(?: creating| opening)?) "
    r"(?:(?:an?|the|this|these|new|last|draft|github|\d+) )*"
)
# "Shall I add the issue to TODO.md?" asks for a write.
_NO_EDIT = r"(?!.* (?:to|in|into|under) (?:the )?(?:filename|frontmatter|changelog|readme|docs)\b)"
# "Shall I send the summary?" offers words in the chat, unless it says where to.
_NOT_IN_CHAT = (
    r"(?!send (?:\w+ ){1,3}(?:summary|report|list|details|results?|diff|findings|plan|draft|output|log)s?\b"
    r"(?!.* (?:to|via|by|on) (?!you\b)))(?!.* to you\b)"
)
_ASKED_ACTS = {
    "run": regex(
        rf"(?:publish|deploy|{_NO_EDIT}{_NOT_IN_CHAT}"
        rf"(?:release(?! the (?:\w+ )?lock)|post|send|submit|upload|file(?! \w+ under)|comment(?= on)))\b{_ENDS}"
        r"|run (?:gh|\w+ (?:publish|deploy)|(?:terraform|kubectl) apply)\b"
        r"|merge(?: it)?(?: *$| #)|merge (?:the |this )?(?:pr|pull request)\b"
        r"|(?:(?:add|leave) a comment (?:on|to)|reply to|mark) (?:the |this )?(?:pr|pull request|issue|review thread)\b"
        rf"|{_NO_EDIT}{_MAKE}(?:pr|pull request|issue|ticket|release)s?{_ENDS}"
    ),
    "push": regex(rf"(?:run git |force.|{_MAKE})?push(?:ing)?{_ENDS}|(?:run git )?push (?!back)\S+$"),
    "tag": regex(rf"{_NO_EDIT}(?:run git |{_MAKE})?tag(?:s|ging)?{_ENDS}"),
    "commit": regex(
        rf"(?:run git |{_MAKE})?commit(?:s|ting)?(?! to (?:th\w+|an?) (?!.*(?:branch|repo))){_ENDS}"
        r"|merge (?:\S+ ){0,3}into (?:main|master|develop)\b"
    ),
    "branch": regex(rf"{_MAKE}(?:\w+ )?(?:branch(?:es)?|worktree)\b(?! name)"),
    "write": regex(
        r"(?:(?:over|re)?write|save|create|apply|update|edit|change|add|fix|generate|replace|delete|remove|rename"
        r"|append|insert|modify|patch|move(?! (?:on|to)\b)|revert|address|simplify|convert|migrate|document"
        r"|implement|scaffold|refactor|upgrade|bump|install|set up|configure|(?:only|just) filename"
        r"|make th\w+ (?:change|edit)s?"
        r"|(?:proceed|go ahead) with (?:the |this |these )?(?:fix|fixes|edits?|implementation|update|creating|writing))"
        r"\b(?! (?:you|(?:an?|the) (?:commit message|pr description))\b(?!.*filename))"
    ),
}
_TICKET = regex(r"\b(?:pr|pull request|issue|ticket|comment|review)s?\b")
SHIPS = regex(r"publish|deploy|release|merge|upload")
_GO_ON = regex(
    r"(?:proceed|continue|go ahead|(?:go|carry) on|do (?:it|this|that)|(?:do you )?(?:approve|confirm))"
    r"(?: with)?(?: (?:it|this|that|these|the))?(?: (?:plan|changes?|steps|approach|above))?"
    r"(?: (?:now|anyway|as (?:planned|described)))?"
)
# What follows one of these in a list is a noun too, as in "Shall I cancel the commit and push?".
_ENDS_ON_A_NOUN = regex(
    r"(?:show|list|see|explain|describe|summari[sz]e|compare|review|check(?! out)|avoid|cancel|undo|postpone|hold off)"
    r"\b.*\b(?:commit|push|branch|tag|merge|release)(?:e?s)?$"
)
_EXCLUDES = r"(?:\b(?:no|not|never|without|but|except|skip)\b|n['’]t)"
_OPENING = regex(r"^\W*(?:\d+\W+)?(?:(?:also|still|now|first|please|just(?! filename)|proceed to) )*")


class _Passage(NamedTuple):
    kind: str
    """prose, list, fence, heading, or other: a table or a quotation."""
    text: str


def hands_back_with_question(message: str) -> bool:
    """Whether the message leaves the user something to answer."""
    return bool(questions_in(message))


def questions_in(message: str) -> list[str]:
    """Each paragraph that leaves a question open, with any list or block beside it."""
    blocks = list(_blocks(message.replace("\r\n", "\n")))
    found, following = [], 0
    for at in reversed(range(len(blocks))):
        if following > _REACH:
            break
        if _asks(blocks[at], blocks[at + 1 :]):
            found.append(_with_neighbours(blocks, at))
        following += len(blocks[at].text) if blocks[at].kind == "prose" else 0
    return list(dict.fromkeys(reversed(found)))


def _blocks(message: str) -> Iterator[_Passage]:
    """A fence that is never closed is read as prose, as it would otherwise hide the rest of the message."""
    at = 0
    for start, end, _ in parse_markdown(message).code_blocks if "```" in message or "~~~" in message else ():
        start = message.rfind("\n", 0, start) + 1  # so that a fence within a quotation stays a part of it
        if fence := _FENCE.match(message, start):
            rest = message[start:end].partition("\n")[2]
            yield from _text_blocks(message[at:start])
            is_closed = rest.rstrip().endswith(fence[1])
            yield from [_Passage("fence", message[start:end].rstrip())] if is_closed else _text_blocks(rest)
            at = end
    yield from _text_blocks(message[at:])


def _text_blocks(text: str) -> Iterator[_Passage]:
    """Goes by lines, as Markdown would count a question right below a list as a part of its last item."""
    kind = "prose"
    held: list[str] = []
    for line in text.split("\n"):
        now = "heading" if re.match(r"#+ ", line) else "other" if line.lstrip()[:1] in ("|", ">") else "prose"
        if _ITEM.match(line) or (kind == "list" and line[:1] in (" ", "\t")):
            now = "list"
        is_blank = not line.strip(" \t-_*=─━")
        if held and (now != kind or is_blank) and not (is_blank and kind == "list"):
            yield _Passage(kind, "\n".join(held).rstrip())
            held = []
        if not is_blank:
            kind = now
            held.append(line)
    if held:
        yield _Passage(kind, "\n".join(held))


def _asks(block: _Passage, after: list[_Passage]) -> bool:
    if block.kind == "fence":
        return _is_banner(block, after)
    if block.kind == "other":
        # A skill often sets its own question as a quotation, for the model to repeat.
        is_last_word = not after and block.text.lstrip()[0] == ">"
        return is_last_word and block.text.rstrip("*_ ").endswith("?") and bool(_TO_THE_USER.search(block.text))
    text = block.text[-_REACH:]
    prose = _NOT_ITS_OWN_WORDS.sub("X", text)
    # Only its options, an example or a recommendation follow.
    closes = all(each.kind != "heading" and (each.kind != "prose" or _LEADS_ON.match(each.text)) for each in after)
    requests = [text[match.start() :].partition("\n")[0] for match in _REQUEST.finditer(text)]
    if closes and (_YES_OR_NO.search(prose) or any(not _SIGN_OFF.search(request) for request in requests)):
        return True
    for question, rest in _sentences(prose):
        if _SIGN_OFF.search(question) or re.match(r"\s*[-*] \[[ xX]\] ", question):  # or an item of a checklist
            continue
        if _TO_THE_USER.search(question) and (closes or block.kind != "heading"):
            return True
        is_open = block.kind == "prose" or (block.kind == "list" and not rest.strip())
        is_rhetorical = re.match(r"\W*Why\b", question) and re.match(r"\W*(?!I\b)\w[^?]*$", rest)
        if closes and is_open and not is_rhetorical and not _ANSWERS_ITSELF.match(rest):
            return True
    return False


def _sentences(prose: str) -> Iterator[tuple[str, str]]:
    """Each question, and the rest of its line."""
    for line in prose.split("\n"):
        start = 0
        for mark in _QUESTION.finditer(line):
            yield re.split(r"[.!]\s", line[start : mark.end()])[-1], line[mark.end() :]
            start = mark.end()


def _is_banner(block: _Passage, after: list[_Passage]) -> bool:
    """A block of plain text that ends the message on a question, or on a question and its choices."""
    opening, *lines = block.text.split("\n")
    if opening.strip("`~ ") not in ("", "text", "txt") or any(not _LEADS_ON.match(each.text) for each in after):
        return False
    lines = [bare for line in lines if (bare := line.strip("`~ \t│║|─━═=-╭╮╰╯┌┐└┘╔╗╚╝+"))]
    while lines and not lines[-1].endswith("?") and (_ITEM.match(lines[-1]) or re.match(r"\[\w+\] ", lines[-1])):
        lines.pop()
    last = lines[-1] if lines else ""
    asks = re.search(r"\w\?(?:\s*[(\[].*[)\]])?:?$", last) and not re.match(r"[$#]|//", last)
    return bool(asks or _YES_OR_NO.search(last) or _REQUEST.search(last))


def _with_neighbours(blocks: list[_Passage], at: int) -> str:
    start, end = at, at + 1
    while start and blocks[start - 1].kind in ("list", "fence", "other"):
        start -= 1
    while end < len(blocks) and blocks[end].kind in ("list", "fence", "other"):
        end += 1
    if start and blocks[start - 1].text.rstrip("*_ ").endswith(":"):
        start -= 1
    return "\n\n".join(block.text for block in blocks[start:end])


class LeaveAsked(NamedTuple):
    """What a question asks leave to do."""

    acts: frozenset[str]
    files: tuple[str, ...]
    """Those that its own sentence names."""
    further_files: tuple[str, ...]
    """Those that follow it, as in a list. What stands before it tells of other things, such as findings."""
    is_open: bool
    """It asks to go on, as "Proceed?" does."""
    only_proposes: bool
    """Its outside commands are about a pull request or an issue, and none merges or publishes."""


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


def rules_out(question: str, act: str) -> bool:
    """Whether the question asks for other acts, or speaks of leaving this one undone."""
    undone = rf"(?i)(?:{_EXCLUDES}|\b(?:cancel|avoid|postpone|hold off)) (?:\w+ ){{0,3}}{act}"
    return bool(request_of(question).acts or re.search(undone, question))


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
    following = (each for each in sentences[sentences.index(own[0]) :] if each not in own)
    further = " ".join(each for each in following if not re.search(_EXCLUDES, each.lower()))
    # A file that is only the source of a change, as in "the plan in PLAN.md", doesn't limit it.
    targets = re.sub(r"\b(?:from|based on|following|plan in) \S+", "", " ".join(own))
    is_open = bool(steps) and all(map(_GO_ON.fullmatch, steps))
    only_proposes = any(map(_TICKET.search, steps)) and not any(map(SHIPS.search, steps))
    acts = frozenset(filter(None, map(_act_of, steps)))
    return LeaveAsked(acts, files_in(targets), files_in(further), is_open, only_proposes)


def _act_of(step: str) -> str | None:
    return next((act for act, verb in _ASKED_ACTS.items() if verb.match(step)), None)


def _steps(sentence: str) -> list[str]:
    """What the sentence offers to do, each from its verb on."""
    sentence = re.sub(rf" ?\((?!y(?:es)?/)[^)]*{_EXCLUDES}", " without", sentence)
    sentence = re.sub(r"\?.*| ?\([^)?]*\)|[(\[].*|[.!:]\s*$", "", sentence)
    lead = _LEAD.search(sentence)
    offer = sentence[lead.end() :] if lead else re.split(r": | [—–-] ", sentence)[-1]
    # An aside after "proceed" is a condition, so that the question is no longer a bare "Proceed?".
    offer = _ASIDE.sub("aside" if _GO_ON.match(offer) else "", re.split(r" [—–-] ", offer)[0])
    parts = (_OPENING.sub("", part).strip() for part in re.split(r",|&|\band\b|\bthen\b", offer))
    steps: list[str] = []
    for step in (part for part in parts if part and part not in ("commits", "tags")):
        steps.append(step)
        if _ENDS_ON_A_NOUN.match(step):
            break
    # With no "Shall I", only an opening verb makes it an offer: "Did you commit and push?" is none.
    is_offer = lead or any(_GO_ON.match(step) or _act_of(step) for step in steps[:1])
    return steps if is_offer and not _OPEN_QUESTION.search(sentence) else []
