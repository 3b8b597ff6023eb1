"""Tells whether a class's allowances already enforce an instruction. In doubt, they don't."""

from harness.prose.finder import Instruction
from harness.prose.lazy_regex import regex
from harness.spec.allowances import May

_NEGATION = r"(?:never|do not|don't|does not|doesn't|(?:must|should|may|will) (?:not|never))"
_BAN = regex(rf"(?:(?:if|when) [^,]*, |[\w ]{{1,25}}: )?(?:(?:you|it|th(?:is|e) \w+) )?{_NEGATION} (.*)")
_READ_ONLY = regex(r"(?:you are|(?:it|th(?:is|e) \w+) is) (?:strictly )?read-only")
_ASK_FIRST = regex(
    r"(?:always )?(?:ask|get approval)(?: the user)? before (?:writing|committing|pushing)(?: any| a)?(?: files?)?"
)
_JOINT = regex(rf"(?:[,;]| [-–—]+)? (?:or|nor|and) (?:{_NEGATION} )?|(?:[,;]| [-–—]+) (?:{_NEGATION} )?")
_FILES = r"(?: (?:to|any|the|a|new|other|source|project|existing))* (?:files?|code|anything|disk)\b"
_FILES += r"(?! in (?:the|your) (?:reply|response|chat))"
_ACTS = (
    (regex(r"(?:runs? git )?commits?\b(?! to| yourself)|(?:make|create)s? (?:a |any )?commits?\b"), "commit"),
    (regex(r"(?:runs? git |force-)?push(?:es)?\b(?! back| the user)"), "push"),
    (regex(r"runs? git add\b|stages?(?: (?:any|the))? (?:files?|changes|anything)\b"), "stage"),
    (regex(rf"(?:write|edit|modify|modifie|change|create|overwrite)s?(?:{_FILES}|$)"), "write"),
    (regex(rf"(?:delete|remove)s?(?:{_FILES}|$)"), "delete"),
    (regex(r"creates? (?:a |any )?(?:new )?branch"), "branch"),
    (regex(r"creates? (?:a |any )?(?:git )?tags?\b|tags?$"), "tag"),
    (regex(r"(?:spawn|launch|dispatch)(?:e?s)?(?: (?:an?|any|other|further))* (?:sub-?)?agents?\b"), "spawn"),
)
_GIT = regex(r"`(git (?:commit|push|add))\b[^`]*`")


def is_enforced(instruction: Instruction, may: May) -> bool:
    """Every act that it forbids must be one that `may` forbids outright."""
    words, commands = instruction.clause.rstrip(".!"), _GIT.findall(instruction.text)
    for command in commands if len(commands) == words.count("§") else ():
        words = words.replace("§", command, 1)
    if _READ_ONLY.fullmatch(words):
        return not any((may.write, may.delete, may.stage, may.commit, may.push, may.run))
    if _ASK_FIRST.fullmatch(words):
        return may.ask_first is True
    ban = _BAN.fullmatch(words)
    return ban is not None and all(_is_forbidden(act, may) for act in _JOINT.split(ban[1]))


def _is_forbidden(act: str, may: May) -> bool:
    key = next((key for pattern, key in _ACTS if pattern.match(act) or pattern.match(f"run {act}")), None)
    if key is None or (key == "stage" and may.commit):
        return False
    return not getattr(may, key) or getattr(may, key) == "none"
