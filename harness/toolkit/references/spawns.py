"""Finds instructions to start an agent."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence

from harness.prose.lazy_regex import regex
from harness.prose.sentences import REACH, is_negated, sentence_around
from harness.toolkit.references import Certainty, Reference, Relation
from harness.toolkit.tree import Document

_HANDED_NAME = r"(?P<name>(?-i:[a-z][a-z0-9:]{0,40}+(?:-[a-z0-9:]{0,30}[a-z0-9]){1,6}+))"
_MARKS = r"(?:\*\*`?|[`\"“])"
_ROLE = regex(r"(?:er|or|[glnt]ist|yst|tect|ant|-agent|-lead|-expert|-bot|-pro|-judge|-critic|-scout)\Z")
_THING = regex(
    r"(?:server|container|docker|browser|handler|worker|watcher|[es][im]+ulator|cluster|player|user|order|layer"
    r"|error|editor|folder|filter|header|buffer|timer|tier|other|-per|-for|-or|(?<!ia)list|tenant|vendor|provider)(?:-agent)?\Z"
)
_AFTER_VERB = regex(
    r"(?:\b(?:launch|dispatch|(?:delegate|hand)(?: [\w-]+){0,4}? to)|(?<![\w.])spawn) (?:(?:the|an?) )?"
    rf"{_MARKS}{_HANDED_NAME}[`*\"”]",
    re.I,
)
_BEFORE_NOUN = regex(
    r"\b(?:(?:spawn|launch|dispatch|invoke|use|have|ask) (?:the|an?)|(?:to|via|with) the)"
    rf" {_MARKS}?{_HANDED_NAME}[`*\"”]* (?:sub-?)?\Z",
    re.I,
)
_MENTION = regex(rf"@agent-{_HANDED_NAME}")
_OPENS_A_LIST = regex(r"(?:spawn|launch|dispatch)\b(?P<words>(?:[^\n.:`]|\n(?![\s*|#-])){0,160}):\**", re.I)
_ABOUT_AGENTS = regex(r"agent|task|parallel|following|\A\**\Z", re.I)
_ITEM = regex(
    r"(?:,?(?: and)? |[^\n]{0,300}\n\n?[ \t]*(?:[-*]|\d+\.) )(?:\**`|\*\*)(?P<name>[A-Za-z][a-z0-9:-]{0,120})[`*]"
)
_OF_AGENTS_ALONE = regex(r"(?!.*\b(?:with|for|on|to|per|using|each)\b).*agents", re.S)


def handovers(document: Document) -> Iterator[re.Match[str]]:
    yield from document.matches(_MENTION, "@agent-")
    after_verb = document.matches(_AFTER_VERB, "launch", "dispatch", "delegate", "hand", "spawn")
    for match in (*after_verb, *_before_noun(document)):
        if _is_a_role(match["name"]):
            yield match
    yield from _listed(document)


def _is_a_role(name: str) -> bool:
    return "-" in name and name.islower() and bool(_ROLE.search(name)) and not _THING.search(name)


def _before_noun(document: Document) -> Iterator[re.Match[str]]:
    text = document.text
    for offset in document.find("agent"):
        last_words = text[max(offset - 40, 0) : offset].rsplit(" ", 2)
        could_be_a_name = len(last_words) > 1 and "-" in last_words[-2]
        if could_be_a_name and (match := _BEFORE_NOUN.search(text, max(offset - 120, 0), offset)):
            yield match


def _listed(document: Document) -> Iterator[re.Match[str]]:
    """In "Spawn these agents:", the names that follow, or that open the items of a list."""
    end = 0
    for opening in sorted(document.matches(_OPENS_A_LIST, "spawn", "launch", "dispatch"), key=re.Match.start):
        words = opening["words"]
        is_brief = opening[0][0] in "sS" and len(words) <= 60
        if opening.end() > end and (_ABOUT_AGENTS.search(words) if is_brief else "agents" in words):
            end = opening.end()
            while item := _ITEM.match(document.text, end):
                is_in_a_roster = _OF_AGENTS_ALONE.match(words) and re.search(r"`[a-z]+-[a-z-]+`\Z", item[0])
                if is_in_a_roster or _is_a_role(item["name"]):
                    yield item
                end = item.end()


_LONGEST_HEADER = 500
_HEADER = regex(r"subagent[_ -]type[`* ]*+(?:\|.{0,500})?\n[ \t]*+\|?[ :]*+-[ :|-]*+\n", re.I)
_ROW = regex(r".*\|.*\n?")
_CELL = r"(?:\\.|[^|\n])*+\|"
_NAMES = regex(
    r"[ ,/+*]*+(?:(?:and|or) )?(?P<quote>[`\"']{1,2})?(?P<name>\w(?:[\w:-]{0,120}\w)?)"
    r"(?(quote)[`\"']+|\**(?= *(?:\||\n|\Z)))"
)


def names_in_column(document: Document) -> Iterator[re.Match[str]]:
    """A name is in quotes or backticks, or has its cell to itself."""
    text, end = document.text, 0
    for header in document.matches(_HEADER, "subagent"):
        line_start = text.rfind("\n", max(header.start() - _LONGEST_HEADER, 0), header.start()) + 1
        before = text[line_start : header.start()]
        if header.start() < end or before.rpartition("|")[2].strip("`* "):
            continue
        end = header.end()
        while row := _ROW.match(text, end):
            cells = re.match(rf"(?:{_CELL}){{{before.count('|')}}}", row[0])
            offset = row.start() + cells.end() if cells else row.end()
            while name := _NAMES.match(text, offset, row.end()):
                yield name
                offset = name.end()
            end = row.end()


_NAME = r"(?P<name>\w(?:[\w:-]{0,120}\w)?)"
_AGENT = r"(?:sub-?)?agents?\b"
_FILLER = r"(?:(?:the|an?|one|two|three|both|another|new|fresh|single|parallel|background|separate|\d+)\s+){0,3}"
_OPENS_A_CLAUSE = r"(?:(?<=\n)|(?<=[.,;:*-] )|(?<=then )|(?<=now ))"

_PARAMETER = regex(
    r"(?:subagent[_-]type|(?<![a-z])agentType)"
    r"(?P<sign>[\"'`*]{0,3}[ \t]*[:=|][* \t]*|\"?>|`?\s+(?:(?:of|set to|to|is)\s+)?(?=[\"'`]))"
    r"(?P<quote>[\"'`]{1,2})?(?P<name>\w(?:(?(quote)[\w: -]|[\w:-]){0,120}\w)?)(?P<after>.?.?)",
    re.I,
)
_SPAWN = regex(
    rf"(?:(?<![\w.-])|(?<=\bre)|(?<=\bre-))spawn(?:s|ing)?[*:]{{0,3}}\s+{_FILLER}"
    rf"(?:(?:instances?|cop(?:y|ies)) of (?:the )?|(?:(?!{_AGENT})[a-z-]+ ){{1,2}}(?=\**`[\w:-]+`\** {_AGENT}))?"
    rf"(?P<noun>{_AGENT}:?\s+(?:(?:named|called|of type)\s+)?)?"
    rf"\**(?P<quote>`@?)?{_NAME}(?(quote)`)\**",
    re.I,
)
_NEXT_IN_LIST = regex(
    r"(?:,\s+(?:and\s+|or\s+)?|\s+(?:and|or|\+)\s+|,?\s+(?:and\s+)?then\s+(?=`\w+-))(?:the\s+)?"
    rf"\**`{_NAME}`\**+(?! (?:what|it|its|them|the|your)\b)"  # with an object, it is a verb
)
_CALL = regex(rf"(?<![\w.])(?:Agent|Task)\([\"']?{_NAME}[\"']?[,)]")
_NAME_THEN_NOUN = regex(
    rf"\b(?:(?P<verb>launch|dispatch|delegate(?:\s+\w+){{0,2}}\s+to|invoke|start|use|run|call|ask"
    rf"|{_OPENS_A_CLAUSE}(?:(?:kick|fire|spin) (?:off|up)|(?:bring|call) in))\s+{_FILLER})"
    rf"\**`{_NAME}`\**\s$",
    re.I,
)
_NOUN_THEN_NAME = regex(rf"agent\s+\**`{_NAME}`", re.I)
_VERB_THEN_NOUN = regex(rf"\b(?:launch|dispatch|delegate to|invoke|start)\s+{_FILLER}(?:sub-?)?$", re.I)
_UNNAMED = regex(
    rf"\b(?:(?:spawn|launch|dispatch|delegate|fan)(?:e?s|ing)?\b(?:\s+[\w*-]+){{0,5}}?"
    rf"|(?:use|start|run|create|have|send)\s+(?:an?|one|two|three|four|five|\d+|several|multiple|parallel|separate)"
    rf"(?:\s+[\w*-]+){{0,2}}?|use(?=\s+sub))\s+\**{_AGENT}"
    r"|\b(?:use|using|via|with|call)\s+the\s+[`*]*(?-i:Task|Agent)[`*]*\s+tool",
    re.I,
)
_IS_AGENT = regex(rf"\s+(?:as\s+an?\s+)?{_AGENT}|\s+(?:via|with|using)\s+(?:the\s+)?`?(?:Task|Agent)\b", re.I)
_AS_PROCESS = regex(
    r"(?:\b(?:sub|child[ _]|as an? (?:\w+ )?)|` )(?:process(?:es)?|daemon|binary|executable|server|thread|command)\b",
    re.I,
)
_NOT_ABOUT_AGENTS = regex(
    r"\b(?:process(?:es)?|binary|executable|daemon|pty|stdin|stdout|prefab|entity|entities|enem(?:y|ies)|scene)\b", re.I
)
_PROGRAMS = frozenset(
    {"bash", "sh", "zsh", "node", "python", "python3", "git", "npm", "npx", "docker", "ffmpeg", "codex"}
)
_PLACEHOLDER = regex(
    r"(?:.*:)?(?:(?:my|your|some|the|example|sample|custom|other)-.*|(?:.*[-_])?(?:name|type|id)|(?:sub-?)?agent"
    r"|default|auto|inherit|dynamic|from[-_]\w+|(?:selected|chosen|target|appropriate)-agent|(?:haiku|sonnet|opus)(?:-\w+)?"
    r"|foo|bar|baz|xxx|str|string|none|null|task|role|(?:(?:sub)?agent-)?.)",
    re.I,
)
_IN_THE_PAST = regex(r"\b(?:(?:we|it|this|skill|versions?) used to|formerly)\b", re.I)
_EXAMPLE = regex(r"\b(?:e\.g\.|for example|for instance|such as|example:)", re.I)
_OPTIONAL = regex(r"\b(?:if|when|where)\b[^.,]{0,60}\b(?:available|installed|exists?|present|defined)\b", re.I)


def named_spawns(document: Document) -> list[Reference]:
    """Their certainty comes from the form alone. `in_context` lowers it where the words around give cause."""
    found: dict[int, Reference] = {}
    loose = ((match, Certainty.LIKELY) for match in handovers(document))
    called = document.matches(_CALL, "agent(", "task(")
    calls = ((match, Certainty.LIKELY if "-" in match["name"] else Certainty.POSSIBLE) for match in called)
    forms = (*loose, *calls, *_with_noun(document), *_verbs(document), *_parameters(document))
    for match, certainty in sorted(forms, key=lambda form: form[1]):
        offset, verbatim = match.start("name"), _is_parameter(match)
        found[offset] = Reference(Relation.SPAWN, match["name"], document, offset, certainty, verbatim=verbatim)
    found.update((spawn.offset, spawn) for spawn in _in_tables(document))
    return [found[offset] for offset in sorted(found)]


def has_unnamed_spawn(document: Document, named: Sequence[int]) -> bool:
    """Whether words such as "launch three agents" come with no name. `named` has the offsets of names, in order."""
    text = document.text
    nouns = (*document.find("agent"), *(at for at in document.find("task") if text[at] == "T"))
    for match in filter(None, (_UNNAMED.search(text, max(at - 80, 0), at + 14) for at in nouns)):
        start, end = sentence_around(text, match.start())
        if text[start:end].rstrip("*\n ").endswith(":"):
            stop = text.find("\n\n", end + 2, end + REACH)
            end = stop if stop >= 0 else end + REACH
        if bisect_left(named, start) == bisect_left(named, end) and not is_negated(text, match.end() - 1):
            return True
    return False


def in_context(reference: Reference) -> Certainty:
    """How sure it is that a spawn of something unknown is meant as the spawn of an agent."""
    if reference.relation is Relation.FORK or reference.certainty is Certainty.POSSIBLE:
        return reference.certainty
    document, name = reference.document, reference.target
    start, end = sentence_around(document.text, reference.offset)
    sentence = document.text[start:end]
    if _PLACEHOLDER.fullmatch(name) or _is_not_an_agent(reference, start, sentence) or reference.negated:
        return Certainty.POSSIBLE
    if document.in_comment(reference.offset) or _OPTIONAL.search(sentence) or _IN_THE_PAST.search(sentence):
        return Certainty.POSSIBLE
    if _EXAMPLE.search(document.text, start, reference.offset):
        return Certainty(reference.certainty - 1)
    return reference.certainty


def _is_not_an_agent(reference: Reference, start: int, sentence: str) -> bool:
    """Programs and the objects of a game are spawned too."""
    document, name, offset = reference.document, reference.target, reference.offset
    if name.removesuffix("-agent") in ("ssh", "gpg", "user"):
        return True
    if "agent" in document.folded[start:offset] or _IS_AGENT.match(document.text, offset + len(name) + 1):
        return False
    if name in _PROGRAMS or name != name.lower() or "_" in name or _AS_PROCESS.search(sentence):
        return True
    return "-" not in name and bool(_NOT_ABOUT_AGENTS.search(sentence))


_Found = Iterator[tuple[re.Match[str], Certainty]]


def _is_parameter(match: re.Match[str]) -> bool:
    return match[0].lower().startswith("subagent_type")


def _parameters(document: Document) -> _Found:
    for match in document.matches(_PARAMETER, "subagent_type", "subagent-type", "agenttype"):
        after = match["after"]
        if re.match(r"[-:]?[\[{<$*(]|[./]\w|[-:][\"'`.…]", after) and not after.startswith(("**", "</")):
            continue  # the start of an expression or a pattern
        stands_alone = not re.match(r" \S", after) or after == " #"
        is_literal = match["quote"] or "-" in match["name"] or (":" in match["sign"] and stands_alone)
        is_prose = " " in match["name"] or ("|" in match["sign"] and not match["quote"])
        otherwise = Certainty.LIKELY if "-" in match["name"] else Certainty.POSSIBLE
        certainty = Certainty.CERTAIN if _is_parameter(match) else otherwise
        yield match, certainty if is_literal and not is_prose else Certainty.POSSIBLE


def _in_tables(document: Document) -> Iterator[Reference]:
    """A plain word, such as "varies", may be a remark."""
    for match in names_in_column(document):
        is_name = bool(match["quote"] or "-" in match["name"])
        certainty = Certainty.CERTAIN if is_name else Certainty.POSSIBLE
        yield Reference(Relation.SPAWN, match["name"], document, match.start("name"), certainty, verbatim=is_name)


def _verbs(document: Document) -> _Found:
    for match in document.matches(_SPAWN, "spawn"):
        if not match["quote"]:
            is_name = "-" in match["name"] and "**" in match[0] and _IS_AGENT.match(document.text, match.end())
            yield match, Certainty.LIKELY if is_name else Certainty.POSSIBLE
            continue
        item: re.Match[str] | None = match
        while item:
            yield item, Certainty.CERTAIN
            item = _NEXT_IN_LIST.match(document.text, item.end())


def _with_noun(document: Document) -> _Found:
    text = document.text
    for word in ("` agent", "` subagent", "` sub-agent", "`** agent", "`** subagent"):
        for offset in document.find(word):
            if match := _NAME_THEN_NOUN.search(text, max(offset - 120, 0), offset + word.index(" ") + 1):
                yield match, Certainty.LIKELY
    for match in document.matches(_NOUN_THEN_NAME, "agent `", "agent **`"):
        if _VERB_THEN_NOUN.search(text, max(match.start() - 60, 0), match.start()):
            yield match, Certainty.LIKELY
