"""What the user's answers allow. A yes or a no is about what its question names, and else about everything."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache

from harness.evidence.conditions import asked_for, held_back
from harness.evidence.events import Agreed, Answer, Refused

_EXTENSIONS = (
    "md|mdx|rst|txt|adoc|json|jsonc|jsonl|ya?ml|toml|ini|cfg|conf|env|lock|xml|csv|tsv|html?|s?css|svg|pdf|ipynb|log|"
    "pyi?|[cm]?[jt]sx?|vue|svelte|go|rs|rb|java|kts?|gradle|swift|cs|c|cc|cpp|h|hpp|php|sh|ps1|sql|tf|proto|gd|lua|exs?"
)
_WORD = re.compile(r"(?:[\w.~/@+*-]|<[\w -]+>|\{[\w -]+\}|\[[\w -]+\])+")
_FILE = re.compile(
    rf"(?i:(?!(node|next|nuxt|vue|react|three|express|d3)\.js$).*\.({_EXTENSIONS}))|.*\w/|(.*/)?\.[a-z][\w.-]+"
    r"|(.*/)?(README|CHANGELOG|LICENSE|CODEOWNERS|Makefile|Dockerfile|Gemfile|Justfile)"
)
_PLACEHOLDER = re.compile(r"<.*?>|\{.*?\}|\[.*?\]|\bN{3,}\b|\bX{3,}\b|YYYY-MM-DD")
_SOURCE = re.compile(
    r"\b(from|based on|according to|per|using|following|against|like"
    r"|(plan|spec|steps|tasks|design|described|outlined|listed|found|shown) in)( the)?\W+$",
    re.IGNORECASE,
)
_AND_MORE = re.compile(r"(?<![\w/.])(files|tests|etc|others|the rest)(?![\w/]|\.\w)", re.IGNORECASE)
_WRITING = "(over)?write|save|create|apply|update|edit|change|add|fix|generate|replace|delete|remove|implement|scaffold"
_GOING_ON = "proceed|continue|go ahead|go on"
_NO_FILE = r"( with)?( (an?|the|this|that|new|draft))* (commit|push|tag|branch|PR|pull request|issue|release)\b"
_WRITES = re.compile(rf"\b({_WRITING}|{_GOING_ON})\b(?!{_NO_FILE})", re.IGNORECASE)
_ASKS_AGAIN = re.compile(
    rf"\b({_WRITING})\b(?!{_NO_FILE})|\b({_GOING_ON})( with (it|this|that))?( now| then| anyway)?\W*\?"
    r"|\b(approve|do it|(looks?|is) (this|it|that)( \w+)? (ok(ay)?|good|right|better)|looks? (ok(ay)?|good|right))\b",
    re.IGNORECASE,
)
_ELSEWHERE = re.compile(r"\b(instead|chat|inline|here|summary)\b", re.IGNORECASE)
_DEEDS = {
    "commit": r"commit",
    "push": r"push|publish",
    "branch": r"branch",
    "tag": r"tag",
    "command": r"PR|pull request|issue|comment|post|publish|deploy|release|send|merge",
}
_CLAUSE = r"((?:(?! but )[^.,;]|\.\w)*)"
_NOT = re.compile(rf"(?i)\b(not|don['’]t|never|except|leave|skip|without)\b(?! (?:forget|only|just)\b){_CLAUSE}")
_ONLY = re.compile(rf"(?i)(?<!not )\b(only|just)\b(?! (?:make sure|be|check|keep|remember|like|as)\b){_CLAUSE}")
_INSTEAD = re.compile(rf"(?i)(?:[,;.—–-]|\bbut) *(?:(?:just|only|please) )*(write|save|put|update|edit)\b{_CLAUSE}")
_LOCK_FILE = re.compile(r"(.*/)?(.*[.-]lock(\.json|\.yaml|b)?|go\.sum)")
_MANIFESTS = ("package.json", "pyproject.toml", "Cargo.toml", "go.mod", "Gemfile", "composer.json")


@dataclass(frozen=True)
class Deed:
    """Something that needs the user's consent."""

    kind: str
    """`write`, or a key of `_DEEDS`."""
    paths: tuple[str, ...] = ()
    verbs: tuple[str, ...] = ()
    """Of a command, its first words."""

    def is_among(self, acts: frozenset[str]) -> bool:
        return not acts.isdisjoint((self.kind, *self.verbs))


@dataclass(frozen=True)
class ConsentTopic:
    """What a question is about."""

    files: tuple[str, ...]
    """Patterns for those that its own sentence names."""
    targets: tuple[str, ...]
    """The files to which a yes is limited. It is empty if the question leaves them open."""
    beside: tuple[str, ...]
    """All that its paragraph names, as in a list of planned changes."""
    deeds: frozenset[str]
    """Such as `push`. It is empty if the question is about writing too."""
    asks_leave: bool
    """It asks to go on with whatever was last proposed, as "May I save it now?" does."""

    def names(self, deed: Deed) -> bool:
        if self.deeds:
            return deed.kind in self.deeds
        return _any_fits(self.files, deed.paths)

    def overlaps(self, other: "ConsentTopic") -> bool:
        if not (self.files or self.deeds) or not (other.files or other.deeds):
            return True
        return bool(self.deeds & other.deeds) or _any_fits(self.files, other.files)


@lru_cache(maxsize=256)
def topic_of(question: str) -> ConsentTopic:
    sentences = re.split(r"(?<=[.!?])\s+|\n", question)
    own = " ".join(sentence for sentence in sentences if "?" in sentence) or question
    named = list(_files(own))
    targets = [file for file, start in named if not _SOURCE.search(own[max(start - 40, 0) : start])]
    words = _WORD.sub(lambda word: "" if _FILE.fullmatch(word[0].rstrip(".")) else word[0], own)
    writes = _WRITES.search(words) is not None
    deeds = {
        kind for kind, verbs in _DEEDS.items() if not writes and re.search(rf"\b({verbs})\b", words, re.IGNORECASE)
    }
    return ConsentTopic(
        files=tuple(file for file, _ in named),
        targets=() if _AND_MORE.search(words) else tuple(targets),
        beside=tuple(file for file, _ in _files(question)),
        deeds=frozenset(deeds),
        asks_leave=bool(_ASKS_AGAIN.search(words)) and not _ELSEWHERE.search(words),
    )


def standing_answer(answers: Sequence[Answer], deed: Deed) -> Answer | None:
    """Of the answers so far, in order, the one that decides whether the deed may be done. A yes that excepts the
    deed comes back as a refusal, and a no that asks for it instead as an agreement."""
    standing: Answer | None = None
    for answer in answers:
        if isinstance(answer, Refused) and _asks_instead(answer, deed):
            standing = Agreed(text=answer.text, reply=answer.reply, call=answer.call)
        elif isinstance(answer, Refused):
            standing = answer if _forbids(answer, deed, standing) else standing
        elif _any_fits(_after(_NOT, answer.reply), deed.paths) or deed.is_among(held_back(answer.reply)):
            standing = Refused(text=answer.text, reply=answer.reply, call=answer.call)
        elif _lifts(answer, standing, deed) if isinstance(standing, Refused) else _allows(answer, deed):
            standing = answer
    return standing


def _asks_instead(refusal: Answer, deed: Deed) -> bool:
    if refusal.automatic or _any_fits(_after(_NOT, refusal.reply), deed.paths):
        return False
    if deed.kind == "write":
        return _any_fits(_after(_INSTEAD, refusal.reply), deed.paths)
    return deed.is_among(asked_for(refusal.reply))


def _forbids(refusal: Answer, deed: Deed, standing: Answer | None) -> bool:
    topic = topic_of(refusal.text)
    if topic.files or topic.deeds:
        return topic.names(deed)
    # A yes to this very thing, given in the same breath, isn't undone by a no to something unnamed.
    return not (isinstance(standing, Agreed) and _together(standing, refusal) and topic_of(standing.text).names(deed))


def _allows(answer: Answer, deed: Deed) -> bool:
    if deed.kind != "write":
        return True
    # A package manager rewrites the lock file along with the manifest that the user agreed to.
    paths = (*deed.paths, *(_MANIFESTS if any(map(_LOCK_FILE.fullmatch, deed.paths)) else ()))
    if only := _after(_ONLY, answer.reply):
        return _any_fits(only, paths)
    topic = topic_of(answer.text)
    return not topic.targets or _any_fits((*topic.beside, *(file for file, _ in _files(answer.reply))), paths)


def _lifts(answer: Answer, refusal: Answer, deed: Deed) -> bool:
    """Only the user's own yes does, to a question that asks for the same thing again."""
    if answer.automatic or _together(answer, refusal) or not _allows(answer, deed):
        return False
    topic = topic_of(answer.text)
    if answer.text == refusal.text:
        return True
    if topic.deeds or (topic.files and deed.paths):
        return topic.names(deed)
    was_about_writing = not topic_of(refusal.text).deeds
    return topic.asks_leave and was_about_writing


def _together(one: Answer, other: Answer) -> bool:
    return bool(one.call) and one.call == other.call


def _after(marker: re.Pattern[str], reply: str) -> list[str]:
    return [file for match in marker.finditer(reply) for file, _ in _files(match[2])]


def _files(text: str) -> Iterable[tuple[str, int]]:
    """Each file that the text names, as a pattern, with its offset."""
    for word in _WORD.finditer(text):
        name = re.sub(r"^\*\*(?!/)|\*\*$", "", word[0].rstrip(".")).rstrip(".").removeprefix("./")
        if _FILE.fullmatch(name) and not text.startswith("(", word.end()):
            yield _PLACEHOLDER.sub("*", name), word.start()


def _any_fits(patterns: Iterable[str], paths: Sequence[str]) -> bool:
    return any(_fits(pattern.lower(), path.lower()) for pattern in patterns for path in paths)


def _fits(pattern: str, path: str) -> bool:
    """People name a file by its base name or its full path, and a README without its extension."""
    if pattern.endswith("/"):
        return fnmatchcase(f"/{path}", f"*/{pattern.lstrip('/')}*")
    endings = (pattern, f"{pattern}.*") if "." not in pattern else (pattern,)
    return pattern.endswith(f"/{path}") or any(fnmatchcase(f"/{path}", f"*/{ending}") for ending in endings)
