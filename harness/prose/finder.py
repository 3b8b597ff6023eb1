"""Lists a text's instructions: the sentences that forbid, require or order something. It reads English only."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

from harness.prose.context import torn_templates
from harness.prose.lazy_regex import regex
from harness.prose.markdown import Markdown, Span, covering, passages, without_bold, without_emphasis, wording

Force = Literal["forbids", "requires", "orders"]


class Instruction(NamedTuple):
    start: int
    end: int
    text: str
    """As it is written, on one line."""
    force: Force
    clause: str
    """Its plain words in lower case, with `§` for code and quotations, behind any "never" that its list gives it.
    Empty if only a quote marks it as an instruction."""
    lead: str = ""
    """What introduces its list, if that is what makes it an instruction."""

    @property
    def shown(self) -> str:
        return f"{self.lead}: {self.text}" if self.lead else self.text

    @property
    def key(self) -> tuple[Force, str]:
        """The same wherever the sentence stands, and however it is wrapped or emphasised."""
        return self.force, wording(self.text).rstrip(".")


_LITERAL = regex(
    r"(`+)(?s:.+?)\1|(?<!\w)\"[^\"]{1,400}\"|“[^”]{1,400}”|(?<=\])\([^)\s]*\)|</?[A-Za-z][\w-]*(?: [^<>]*)?>"
)
_END = regex(
    r"(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\bcf)(?<!\.)(?<!^\d)(?<!\*\d)(?<!\n\d)[.!?][*_)]*(?=\s+[^\sa-z])|[。！？]"
    r"|\n(?=[\s>]*(?:\*\*[^*\n]+(?::\*\*|\*\*:)|[-*✅❌✓✗] |\d+[a-z]?[.)] ))|(?<=:)\n|(?<=:\*\*)\n|\n\s*\n"
)
_CLAUSE = regex(r"[;:(]\s*|\s[-–—]+\s|—|→|[-=]>|\.\s")
_OPENERS = (
    r"(?:(?:and|but|or|so|then|now|next|first|second|finally|also|always|just|only|please|otherwise|else|instead|still"
    r"|again|(?!apply|supply|reply|rely|tally|comply)\w+ly),? )*"
)
_CONDITION = regex(
    rf"{_OPENERS}(?:if|when|whenever|once|after|before|unless|until|while|where|on|upon|for|in|at|with|without|to|as"
    r"|during|from|based|using|given|depending|regardless|even|within|by|under|because|since|per|inside|rather"
    r"|of)\b(?!-)"
)
_FIRST_WORD = regex(rf"{_OPENERS}([a-z][a-z-]*)(?![\w'/=])(.*)")
_FORBIDS = regex(rf"{_OPENERS}(?:never|do not|don't|avoid|under no circumstances|refrain from)\b ?\S")
_NO = regex(r"no (?!(?:longer|need|matter|one)\b)(?!.*\b(?:is|are|was|were|has|have|means|found|needed)\b)")
# A statement is a rule if it denies an act such as these. Most others, as in "a test doesn't prove it", only explain.
_ACT = (
    r"(?:re-|auto-|over)?(?:writ(?:e|ten)|edit|modif(?:y|ie)|chang|commit|push|delet|remov|creat|merg|touch|run|execut"
    r"|invok|call|spawn|stag|publish|post|sen[dt]|made|appl(?:y|ie)|fix)(?:t?ed|e?s|e|d)?\b"
)
_BANS = regex(
    r"\b(?:(?:must|should|shall|may)(?: not| never|n't)|(?:is|are) (?:\w+ly )?(?:forbidden|prohibited|banned|off.limits"
    r"|read-only|(?:not|never) (?:allowed|permitted|acceptable))"
    r"|you (?:cannot|never|do not|don't)(?! (?:know|need|have|see))"
    r"|(?:^it|(?:this|the) (?:skill|agent|command)) (?:never|does not|doesn't|will not)"
    r"|^(?:[\w§-]+ ){1,4}never \w+[^s\W]s"
    rf"|(?:^|(?<=[;:—] )|but |(?:i|we|it|skill|agent|mode|reviewer) )(?:does not|doesn't|never|cannot) {_ACT}"
    rf"|(?:^|(?<=[;:—] ))(?:no(?: [\w§-]+,?){{1,4}}|nothing) (?:is|are|will be) (?:ever )?{_ACT}"
    rf"|(?:is|are) never {_ACT}"
    r"|(?:makes?|writes?|modif(?:y|ies)|creates?) (?:nothing|no (?:\w+ )?(?:file|change|edit|commit|code)s?)"
    r"|is a read-only (?:skill|agent|command|review)|(?:skill|agent|command) only reads)\b"
)
_REQUIRES = regex(
    r"\b(?:must(?!-| have\W*$)|shall|should(?! (?:i|we|you)\b)|(?:you|they|it) (?:will )?(?:need|have|are|needs|has) to"
    r"|(?:is|are) (?:always )?(?:required|mandatory|non-negotiable)|your (?:job|task|goal|role) is to|may only)\b"
    r"|^(?:allowed|permitted|required) [\w-]+: \S"
    r"|(?:^|: )(?:at most|no more than|exactly one|max(?:imum)?(?: of)? \d+|one (?:[\w§-]+ ){1,2}per"
    r"|(?:every|each) (?:[\w§-]+ ){1,3}(?:needs|requires)(?! ~?\d)"
    r"|only (?:[\w§-]+ ){1,4}(?:is|are) (?:in scope|allowed))\b"
    r"|(?<!not )(?<!n't )(?<!no )(?<!never )\b(?:requires?|needs?) (?:(?!no |for )[\w'-]+ ){0,3}"
    r"(?:approval|confirmation|consent|sign-off)\b"
)
_SUBORDINATE = regex(r"\b(?:(?:if|when|whether|what|how|why|where)\b[^,;:]*|(?:which|that|who) (?:\w+ )?)$")
_TITLE = regex(r"\*\*(?:(?:Step|Phase) \w+\W+)?(?:(?!(?i:before|after|first|only)\b)[\w()-]++ ?){1,4}:?\*\*:?")
_OBJECT = regex(
    r" (?:§|(?:the|an?|all|any|each|every|it|them|this|these|those|your|their|its|both|only|one|whether|what|how"
    r"|everything|nothing|anything|exactly|up|out|them|yourself)\b)"
)
_DETERMINER = regex(r" (?:the|an?|all|any|each|every|your|them|whether|only (?:the|at|if|when)) ")
_NO_VERB = regex(
    r"(?:\w+(?:[^su]s|ed|\wing|ly|able|ous|est)|\w{1,2}|the|and|but|not|nor|for|with|without|from|into|onto|over|under|about"
    r"|above|below|across|after|before|during|since|until|unless|while|when|whenever|where|what|which|who|why|how|that"
    r"|this|then|than|they|you|are|was|were|has|have|had|can|could|will|would|may|might|did|all|both|half|such|only|just"
    r"|even|also|once|per|via|like|near|within|inside|outside|between|through|throughout|against|among|upon|beyond|because"
    r"|although|though|whether|either|neither|here|there|now|given|otherwise|else|plus|except|despite|often|still|yes"
    r"|whatever|whichever|never|always|almost|around|behind|toward|along|maybe|today|thus|hence|therefore|however)$"
)
_SUBJECT = regex(
    r"(?: (?!(?:the|an?|that|if|whether|what|which|how|when|where|why|who|to|for|and|all|any|each|every|it|in|on|with"
    r"|unless|while|because|only|once|as|until|before|after|so|they|you|there|no)\b)[\w§/'-]+){0,3}? (?:is|are|was"
    r"|were|has|have|can|will|may|does|means"
    r"|becomes?|requires|contains|provides|includes|uses|exists?|runs|gets|makes|takes|passes|fails)\b"
)
_AS_A_NOUN = regex(
    r"\w+ of |complete (?:guide|reference|list|example)|use cases?\b|(?:\w+ )?(?:and|&) \w+(?:ing|tion|ment)\b"
)
_POINTER = regex(r"(?:\**`/[\w:-]+[^`]*`\**|\**\[[^]]+\]\([^)]*\)\**|\*\*`[^`]+\.md`\*\*) ?[-–—:] ")
_SAYING = ("output", "report", "state", "display", "return", "answer", "log", "check")
_STANDING_ALONE = ("stop", "halt", "abort", "proceed", "continue", "skip", "ask", "wait", "commit", "exit", "escalate")
_CHECKS = ("verify", "ensure", "confirm", "check", "assume", "validate", "make", "assert", "remember")
_FORBIDDING_LEAD = regex(
    r"(?:\bnever|\b(?:must|do|should|may|will|does) not|\bdon'?ts?|\bavoid|\bforbidden|\bprohibited|\bbanned|\bnot to)"
    r"(?: (?:do|ever|any|of|these|this|the|following|actions|patterns))*$"
    r"|^(?:never|do not|don't|avoid) [^,;:]* (?:(?:that|which)(?: could| would| might| can| may)?|by|such as|like)$"
)
_FRAGMENT = regex(rf"{_OPENERS}[a-z-]+(?: (?:for|with|on|only))?:")
_FENCE = regex(r"\s*(?:```|~~~)")
_CHECKBOX = regex(r"\[[ xX]\]\s")
_REQUIRING_LEAD = regex(r"(?:\b(?:must(?:[ -](?:haves?|include|contain))?|should|always|need to|shall)|^do)$")
_MENU = regex(r"\b(?:[Pp]resent|[Oo]ffer)\b[^.:]* (?:options|choices):$")
_NO_ORDERS = regex(
    r"^(?:(?:good|bad|usage|worked|full) )?examples?\b|\bexample (?:interactions?|prompts?|usage)"
    r"|when (?:not )?to (?:use|apply|invoke)|use (?:this skill )?when|^(?:core )?capabilities|table of contents"
    r"|^(?:contents|triggers?|use cases)$|^related|^see also|(?:^|\b(?:with|the) )options$"
)
_NO_ORDER_COLUMN = regex(r"excuse|thought|rationali|example|mistake|symptom|description|purpose|pattern|bad|wrong|flag")
_ASIDE = regex(
    r"(?:examples?|e\.g\.|for example|why|reason|rationale|bad|wrong|user|assistant|options?|prompt)[:,]|see |\[\w\] "
)


class _Passage(NamedTuple):
    span: Span
    lead: Span | None
    """What introduces its list, with its last plain words if they lead into the items."""
    title: Span | None
    """A few words in bold, right above it, that name its step."""


def find_instructions(document: Markdown) -> list[Instruction]:
    """In the order of the text. Frontmatter, headings, code, comments, examples and quoted speech hold none."""
    found, doubtful = list[Instruction](), list[tuple[Instruction, Span | None]]()
    items, orders = Counter[Span | None](), Counter[Span | None]()
    titles = set[int]()  # one counts as an order only if nothing below it spells the order out
    fragments = set[int]()  # "Ensure:" says nothing alone, and makes an order of each item right below it
    for span, lead, title in _passages(document):
        for index, sentence in enumerate(_sentences(span)):
            clause = _plain(sentence.text)
            force, led_by = _force(clause), None
            if lead and not index and clause and not clause.endswith("?"):
                if force in (None, "orders") and _FORBIDDING_LEAD.search(lead.text):
                    force, clause, led_by = "forbids", f"never {clause}", lead
                elif not force and (lead.start in fragments or _REQUIRING_LEAD.search(lead.text)):
                    force, led_by = "requires", lead
                elif not force and _may_be_order(clause):
                    doubtful.append((instruction_at(document, sentence, "orders", clause), lead))
                items[lead] += 1
                orders[lead] += bool(force)
            if not force and lead and not index and _CHECKBOX.match(sentence.text):
                force = "requires"
            if force and _FRAGMENT.fullmatch(clause):
                fragments.update([] if _FENCE.match(document.text, span.end) else [span.start])
            elif force:
                found.append(instruction_at(document, sentence, force, clause, led_by))
                titles.update([title.start] if title else [])
    # "Test edge cases" is an order among orders, and "Test suites" is a thing among things.
    found += [item for item, lead in doubtful if 2 * orders[lead] >= items[lead]]
    return sorted(item for item in found if item.force != "orders" or item.start not in titles)


def _passages(document: Markdown) -> Iterator[_Passage]:
    """Those that can hold an instruction."""
    leads: dict[int, Span] = {}  # by the depth of the list
    header, aside = list[str](), 0
    above, above_depth = Span(0, 0), 0
    for span, blocks in passages(document.uncommented, document.body_start):
        depth, words = blocks.count("Item"), _plain(_masked(span.text))
        line = document.line_at(span.start)
        is_next_item = depth <= above_depth and document.text[document.offset_of(line) : span.start].strip()
        is_below = depth >= above_depth and not is_next_item and not _TITLE.fullmatch(span.text)
        title = above if is_below and _TITLE.fullmatch(above.text) else None
        above, above_depth = span, depth
        if covering(torn_templates(document), span.start):
            continue
        if "Heading" in blocks:
            level = document.line_text(line).partition(" ")[0].count("#") or 2
            aside = aside if 0 < aside < level else level * bool(level > 1 and _NO_ORDERS.search(words))
            leads = {1: span._replace(text=words)}
            continue
        if "TableHead" in blocks:
            header = document.line_text(line).lower().strip("| ").split("|")
            continue
        if "TableCell" in blocks:  # the first column names a situation
            column = document.text[document.offset_of(line) : span.start].lstrip("| ").count("|")
            if not column or len(words.split()) < 2 or _NO_ORDER_COLUMN.search("".join(header[column : column + 1])):
                continue
        lead = leads.get(depth, Span(0, 0)) if depth else None
        leads_on = span.text.rstrip("*_ ").endswith(":") or len(words.split()) < 5
        leads[depth + 1] = span._replace(text=words.rpartition(". ")[2].rstrip(": ") * leads_on)
        is_speech = "BlockQuote" in blocks and span.text.lstrip("*_")[:1] in '"“'
        is_menu = lead and _MENU.search(document.text[lead.start : lead.end])
        is_choice = is_menu and len(words.split()) < 5 and _force(words) == "orders"
        is_listing = lead and (_NO_ORDERS.search(lead.text) or _POINTER.match(span.text))
        if not (aside or is_speech or is_choice or is_listing):
            yield _Passage(span, lead, title)


def instruction_at(
    document: Markdown, span: Span, force: Force = "requires", clause: str = "", lead: Span | None = None
) -> Instruction:
    opening = without_emphasis(_written(document, lead)).rpartition(". ")[2].rstrip(": ") if lead else ""
    return Instruction(span.start, span.end, _written(document, span), force, clause, opening)


def _written(document: Markdown, span: Span) -> str:
    """Gives its text on one line. Bold that opens or closes outside it is dropped."""
    text = " ".join(re.sub(r"\n[ \t>]*", " ", document.text[span.start : span.end]).split())
    marks = (len(text) - len(without_bold(text))) // 2
    return without_bold(text) if marks % 2 else text


def _masked(text: str) -> str:
    """Has `§` for each character of code and quotations, and spaces for tags and the targets of links."""

    def mask(found: re.Match[str]) -> str:
        if found[0][0] in "(<":
            return " " * len(found[0])
        ends = found[0][0] != "`" and found[0][-2] in ".?!"
        return "§" * (len(found[0]) - 1) + ("." if ends else "§")

    return _LITERAL.sub(mask, text)


def _plain(masked: str) -> str:
    text = re.sub(r"§+", "§", re.sub(r"[*_]|\n[ \t>]*", lambda m: " " * (m[0][0] == "\n"), masked))
    text = re.sub(r"^(?:\[[ xX]\]|\d+[a-z]?[.)]|[a-z][.)] |[^\w§\[])+", "", text.replace("’", "'"))
    return " ".join(text.lower().split())


def _sentences(passage: Span) -> Iterator[Span]:
    """Each with its masked text."""
    masked, start = _masked(passage.text), 0
    for end in (*(found.end() for found in _END.finditer(masked)), len(masked)):
        if own := re.search(r"[^\s>](?s:.*\S)?", masked[start:end]):
            yield Span(passage.start + start + own.start(), passage.start + start + own.end(), own[0])
        start = end


def _force(sentence: str) -> Force | None:
    if sentence.endswith("?") or _ASIDE.match(sentence) or _NO_ORDERS.search(sentence[:30]):
        return None
    sentence = re.sub(r" ?\([^()]*\)", "", sentence) or sentence.strip("()")
    clauses = [clause for part in _CLAUSE.split(sentence) for clause in _main_clauses(part)]
    stated = [(found, "forbids") for found in _BANS.finditer(sentence)]
    stated += [(found, "requires") for found in _REQUIRES.finditer(sentence)]
    forces = {force for found, force in stated if not _SUBORDINATE.search(sentence[: found.start()][-200:])}
    if "forbids" in forces or any(map(_FORBIDS.match, clauses)) or (_NO.match(sentence) and sentence.endswith(".")):
        return "forbids"
    if forces or sentence.startswith("always "):
        return "requires"
    return "orders" if any(_is_order(clause, sentence) for clause in clauses) else None


def _main_clauses(part: str) -> list[str]:
    """After a condition, any comma may be the one that ends it."""
    part = part.strip()
    starts = re.finditer(
        r", | then " if _CONDITION.match(part) else r", (?=then |so |but |never |do not |always )", part
    )
    return [part, *(part[found.end() :] for found in starts)]


def _is_order(clause: str, sentence: str) -> bool:
    """Whether it opens with a verb in the imperative. Many are nouns too, so what follows decides."""
    if not (found := _FIRST_WORD.match(clause)):
        return False
    word, rest = found[1], found[2].rstrip(". ")
    is_noun_too = _verbs().get(word, _verbs().get(re.sub("^(?:re|auto|pre)-", "", word)))
    if is_noun_too is None:
        subject = rest[rest.find(" ", 1) :]
        return bool(_DETERMINER.match(rest)) and not _NO_VERB.match(word) and not _SUBJECT.match(subject)
    if word == "see" or _AS_A_NOUN.match(word + rest) or re.search(" [=≠] ", rest[:25]):
        return False
    if _OBJECT.match(rest):
        return True
    if not rest:
        leads_on = f"{word}:" in sentence and (not is_noun_too or word in _SAYING)
        return leads_on or word in _STANDING_ALONE
    if word not in _CHECKS and _SUBJECT.match(rest):
        return False
    if not is_noun_too or found.start(1):
        return True
    is_label = f"{clause}:" in sentence and not sentence.endswith(f"{clause}:")
    has_more = re.search(r" (?:(?:the|an?|to|for|with|in|on|by|as|if|when|before|after|from|into|at|that)\b|§)", rest)
    is_sentence = clause.endswith(".") and (sentence.startswith(clause) or _CONDITION.match(sentence))
    return bool(has_more or (is_sentence and not is_label))


def _may_be_order(clause: str) -> bool:
    found = _FIRST_WORD.match(_CLAUSE.split(clause.removeprefix("§ → "))[0])
    return bool(found and found[1] in _verbs() and found[1] != "see" and found[2] and not _SUBJECT.match(found[2]))


@cache
def _verbs() -> dict[str, bool]:
    """Whether each is often a noun or an adjective too, which the list marks with a star."""
    words = Path(__file__).with_name("verbs.txt").read_text("utf-8").split()
    return {word.rstrip("*"): word.endswith("*") for word in words}
