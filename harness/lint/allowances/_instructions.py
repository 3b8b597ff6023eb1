"""What a document tells the model to do, in commands and in words."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from harness.lint.allowances._held import BRANCH, COMMIT, DELETE, PUSH, STAGE, TAG, WRITE, TextAct, acts_of, running
from harness.lint.rule import SHELL_LANGUAGES, language_of
from harness.prose.instructions import Place, block_is_meant, is_introduced, lead_of
from harness.prose.markdown import Markdown, Span
from harness.shell.programs import Programs

_SOME = r"(?:(?:the|an?|all|any|each|every|your|these|those|this|that|both|of|its|their|one)\s+){0,3}"
_WORD = r"(?!(?:to|in|for|of|on|with|from|as|and|or|that|if|about|by|at|into)\b)[\w'’/-]+\s+"
_THE = rf"\s+{_SOME}(?:{_WORD}){{0,3}}?"
# What follows a whole object. "Create a commit message" is no order to commit.
_END = (
    r"(?=\s*(?:$|[.,;:!(`\"—–|]|(?:and|then|to|with|for|on|in|into|as|at|from|using|via|when|once|if|after|before|so"
    r"|that|which|you|called|named|now|too|first|again|upstream|directly|yourself|immediately|automatically|\w+ly"
    r"|against|under|per|containing|by|without|afterwards?|right|straight)\b))"
)
_IT = rf"\s+(?:it|them|everything|this|that|these|those){_END}"
_WORK = (
    r"(?:changes?|files?|work|fix(?:es)?|results?|edits?|updates?|reports?|code|changelog|notes|progress|docs?|tests?"
    r"|findings|summary|output|plan|spec|document|draft|review)"
)
_PATH = (
    r"(?:`(?P<path>(?:[^`\s]*[\w>\]}*]\.[a-z]\w{0,7}|[^`\s/:]+/[^`\s]*|\.[a-z]+|[/~][^`\s]*/[^`\s]*|[A-Z][a-z]+file))`"
    r"|(?P<bare>[\w./~-]*\w\.(?:md|txt|json|ya?ml|toml|html|csv|log|py|ts|rst)\b))"
)
_FILE = rf"(?:{_PATH}|(?:files?|disk|changelog|readme){_END})"
_FAULTS = r"(?:issues?|bugs?|problems?|errors?|typos?|findings?|failures?|violations?|warnings?|defects?|mistakes?)"
_PUSH = "push|force-push"
_MAKE = "create|make|open|cut|add|start"

_ORDERS: tuple[tuple[str, str, TextAct], ...] = (
    ("commit", rf"{_IT}|{_THE}{_WORK}{_END}|\s+{_PATH}|\s+(?:and push|with|when|once|after|as you go)\b|\.", COMMIT),
    ("commit", rf"{_THE}to\s+(?:git|main|master|the\s+(?:\w+\s+)?(?:repo|repository|branch))\b", COMMIT),
    ("check", rf"(?:{_THE}{_WORK}|\s+(?:it|them))\s+in ?to\s+(?:git|version control|source control)\b", COMMIT),
    ("create|make|amend|squash|add", rf"{_THE}commits?{_END}", COMMIT),
    ("stage", rf"{_IT}|{_THE}{_WORK}{_END}|\s+{_PATH}|(?:,| and) commit\b", STAGE),
    ("stash", rf"{_IT}|{_THE}{_WORK}{_END}", COMMIT._replace(verb="stash")),
    (_PUSH, rf"{_IT}(?!\s+to\s+(?!origin|the remote|main|git))|{_THE}(?:branch|commits?|tags?){_END}|\.", PUSH),
    (_PUSH, rf"{_THE}{_WORK}{_END}|\s+(?:upstream|to\s+(?:the\s+)?`?(?:origin|remote|main|github))\b", PUSH),
    (
        f"{_MAKE}|check out|delete",
        rf"\s+(?:an?|the)\s+(?:new |feature |git |local |fix )*(?:branch|worktree){_END}",
        BRANCH,
    ),
    ("tag", rf"\s+the\s+(?:release|commit|version){_END}", TAG),
    (_MAKE, rf"\s+(?:an?|the)\s+(?:new\s+)?(?:git|annotated|release|version)\s+tag{_END}", TAG),
    ("open|create|submit|raise", rf"\s+an?\s+(?:new |draft )*(?:pull request|PR){_END}", running("gh", "pr", "create")),
    ("merge", rf"\s+the\s+(?:pull request|PR){_END}", running("gh", "pr", "merge")),
    ("open|create|file", rf"\s+an?\s+(?:new )?GitHub issue{_END}", running("gh", "issue", "create")),
    ("publish", rf"\s+(?:it|the package)\s+to\s+(?:npm|PyPI)\b|\s+the package{_END}", running("npm", "publish")),
    ("use|call", r"\s+(?:the\s+)?`?(?-i:Write|Edit|MultiEdit|NotebookEdit)`?\s+(?:tool|to)\b", WRITE),
    (
        "write|save|append|store|export|persist|dump|record|put|output|log|add",
        rf"(?:\s+[^\s.;:|]+){{0,9}}?\s+(?:to|into|in(?! (?:the|each) files?\b)|as|at|under)[\s:]+"
        rf"{_SOME}(?:(?:new|file|named|called)\s+)*{_FILE}",
        WRITE,
    ),
    ("write|save|create|edit|update|modify|overwrite|rewrite|patch|generate", rf"{_THE}{_FILE}", WRITE),
    ("edit|modify|rewrite|patch|refactor|change", rf"\s+the\s+(?:{_WORD})?(?:code|source){_END}", WRITE),
    ("fix|correct|repair|auto-?fix", rf"{_THE}{_FAULTS}{_END}|{_IT}|\s+(?:what|whatever|anything)\b", WRITE),
    ("apply", rf"{_THE}(?:fix(?:es)?|edits?|patch(?:es)?|changes){_END}", WRITE),
    ("delete|remove", rf"{_THE}(?:{_PATH}|(?:files?|folders?|director(?:y|ies)){_END})(?!\s+from\b)", DELETE),
)
_GERUNDS = {
    "committing": "commit",
    "pushing": "push",
    "staging": "stage",
    "writing": "write",
    "saving": "save",
    "creating": "create",
    "opening": "open",
    "updating": "update",
}
_ANY_VERB = "|".join(verbs for verbs, _, _ in _ORDERS)
_VERBS = re.compile(rf"(?<![\w`/.-])(?:{_ANY_VERB}|(?<=by )(?:{'|'.join(_GERUNDS)}))(?![\w-])", re.I)
_AS_NOUN = re.compile(r"\b(?:the|an?|of|each|this|per|no|any|one|every|in|for|with|or) \Z", re.I)
_SCRATCH = re.compile(
    r"(?i)\b(?:temp|temporary|scratch|tmp)\b|\bin (?:your|the) (?:reply|response|answer|head|report)\b"
)


def phrases(document: Markdown) -> Iterator[tuple[int, str, TextAct]]:
    for verb in _VERBS.finditer(document.text, document.body_start):
        # Most of these words are nouns, and the word before tells so quickly.
        if _AS_NOUN.search(document.text, max(verb.start() - 7, 0), verb.start()):
            continue
        # A heading names a step, and the text under it gives the order.
        if document.in_code(verb.start()) or document.line_text(document.line_at(verb.start())).startswith("#"):
            continue
        place = Place(document, verb.start())
        if place.opens_clause() and (found := _order(verb[0], place.after[len(verb[0]) :])) and place.is_meant():
            yield verb.start(), *found


def _order(verb: str, rest: str) -> tuple[str, TextAct] | None:
    for verbs, complement, act in _ORDERS:
        if re.fullmatch(verbs, _GERUNDS.get(verb, verb), re.I) and (match := re.match(complement, rest, re.I)):
            if act not in (WRITE, DELETE):
                return f"run `{' '.join(act.argv)}`" if act.argv else act.verb, act
            if _SCRATCH.search(match[0]):
                return None
            path = match.groupdict().get("path") or match.groupdict().get("bare")
            return f"{act.keys[0]} `{path}`" if path else act.verb, act._replace(path=path)
    return None


MAX_WORDS_BEFORE = 15

_JOINTS = ("and", "then", "or")
_RUN = "run|re-?run|running|execute|call|invoke|use|do|issue|perform"
_BY_WAY_OF = re.compile(r"(?:\b(?:with|via|using|through|by running|by calling)|[:(—–→])\s*$", re.I)
_RUNS = re.compile(
    rf"\b(?:{_RUN})\b(?:\W+(?:the|an?|this|command|shell|bash|…|and|then|or|followed by)\b|[\s`…,:])*$", re.I
)
_VERB = re.compile(r"\b[A-Za-z-]+\b")
_NOT_A_DEED = re.compile(
    r"(?i)(?:this|that|the|an?|it|its|these|those|they|there|each|every|any|all|no|if|when|note|see|check|verify|look"
    r"|compare|review|read|find|detect|treat|reject|block|confirm|ensure|why|what|how|\w+(?:[^su]s|ed|ing))\b"
)
_IN_THE_PAST = re.compile(r"(?i)\b(?:was|were|been)\b[^;:]*$|^(?:both|all|it|they) \w+ed\b")
_ITS_OUTCOME = re.compile(r"`+[^`]*`+ (?:succeeded|failed|passed|ran|returned|exited|was|has|had)\b")
_STATE_REACHED = re.compile(
    r"(?i)(?:(?!if |when |once )\w+ ){1,3}(?:moved|deleted|removed|created|merged|pushed|committed): "
)
_IS_SUBJECT = re.compile(r"`+[^`]*`+\s*(?:[:—–|=-]|(?!(?:and|then|to|with|so|for|on|in|if|when|after|once|first)\b)\w)")
_WORTH_READING = re.compile(
    r"\b(?:git|rm|rmdir|unlink|shred|touch|mkdir|tee|cp|mv|ln|chmod|truncate|find|patch|sed|perl|black|isort|format|fmt)\b"
    r"|>|--fix|--write| -[wiaA]\b"
)
_BARE_COMMAND = re.compile(r"(?<![`\w/-])(?:git|gh|npm) [a-z][\w -]{0,200}")
_AS_A_VERB = re.compile(
    r"git [a-z]+ (?:(?:the|your|all)(?: [\w-]+){1,2}|it|them|everything|to (?:the remote|origin|main))"
    r"(?:[.,;]| and |\W*$)"
)


class Instruction(NamedTuple):
    offset: int
    what: str
    """Completes "It says to ..."."""
    act: TextAct
    command: str = ""
    """The words that name the command, if it is one."""
    is_listed: bool = False
    """Whether it stands in a table, or a block that no order introduces, as in a catalogue of commands."""


def instructions_in(document: Markdown, programs: Programs) -> Iterator[Instruction]:
    for block in document.structure.code_blocks:
        yield from _in_block(document, block, programs)
    for span in document.structure.code_spans:
        # A word alone is the name of a program, and `!` makes a shell line, which has a rule of its own.
        if " " in span.text and document.text[span.start - 1] != "!" and not span.text.startswith(("<", ">", "!")):
            yield from _in_sentence(document, span.start, span.text, programs)
    for match in document.matches(_BARE_COMMAND, "git ", "gh ", "npm "):
        if not document.in_code(match.start()):
            yield from _in_plain_words(Place(document, match.start()), match[0], programs)
    for offset, words, act in phrases(document):
        yield Instruction(offset, words, act, is_listed=document.line_text(document.line_at(offset)).startswith("|"))


def _acts(script: str, programs: Programs) -> list[tuple[str, TextAct]]:
    is_candidate = _WORTH_READING.search(script) or not programs.verbs.keys().isdisjoint(re.findall(r"[\w-]+", script))
    return list(acts_of(script, programs)) if is_candidate else []


def _in_plain_words(place: Place, words: str, programs: Programs) -> Iterator[Instruction]:
    """As in "run git push", or "then git commit the result". One that opens a sentence is mostly its subject."""
    command = re.split(r" (?:and|then|to|with|for|when|if|on|so)\b", words)[0]
    if _RUNS.search(place.before):
        yield from _in_sentence(place.document, place.offset, command, programs)
    elif place.before and _AS_A_VERB.match(place.after) and place.opens_clause():
        acts = _acts(command, programs) if place.is_meant() else ()
        yield from (Instruction(place.offset, f"run `{label}`", act, label) for label, act in acts)


def _in_sentence(document: Markdown, offset: int, command: str, programs: Programs) -> Iterator[Instruction]:
    acts = _acts(command, programs)
    if re.match(r"(?!(?:echo|cat|printf|git|tee)\b)\S+ >", command):
        acts = [(label, act) for label, act in acts if not label.startswith(">")]  # `count > limit`
    if acts and _orders_it(place := Place(document, offset)) and place.is_meant():
        yield from (Instruction(offset, f"run `{label}`", act, label) for label, act in acts)


def _orders_it(place: Place) -> bool:
    """As in "run `x`", "commit with `x`", or a step that is only `x`."""
    document, before = place.document, place.before
    if _is_a_statement(place):
        return False
    if not re.search(r"\w", re.sub(r"(?i)\b(?:then|and|finally|first|next)\b", "", before)):
        is_numbered = re.match(r"\s*\d", document.line_text(document.line_at(place.offset)))
        is_step = is_numbered or re.search(r"(?i)then|(?:finally|first|next),", before)
        return bool(is_step) and not _IS_SUBJECT.match(place.after)
    runs, joins = _RUNS.search(before), before.endswith(" and ")
    if not (runs or joins or _BY_WAY_OF.search(before) or before.lower().endswith("then ")):
        return False
    verb = _last_order(place)
    if runs or joins:
        return verb is not None and re.fullmatch(_RUN, verb, re.I) is not None
    is_deed = verb is not None and (before.lower().endswith("then ") or not _NOT_A_DEED.match(verb))
    return is_deed and not before.startswith("|") and not _IN_THE_PAST.search(before)


def _is_a_statement(place: Place) -> bool:
    """As in "`x` succeeded", "running `x` is slow", or "Branch deleted: `x`"."""
    is_subject = place.before.lower() == "running " and _IS_SUBJECT.match(place.after)
    return bool(is_subject or _ITS_OUTCOME.match(place.after) or _STATE_REACHED.fullmatch(place.before))


def _last_order(place: Place) -> str | None:
    """The nearest word before the place that opens a clause, and so may be a verb in the imperative."""
    document = place.document
    words = [
        word for word in _VERB.finditer(document.text, place.start, place.offset) if not document.in_code(word.start())
    ]
    openers = (
        word[0]
        for word in reversed(words[-MAX_WORDS_BEFORE:])
        if word[0].lower() not in _JOINTS and Place(document, word.start()).opens_clause()
    )
    return next(openers, None)


def _in_block(document: Markdown, block: Span, programs: Programs) -> Iterator[Instruction]:
    language, text = language_of(block), document.text
    if language and language not in SHELL_LANGUAGES:
        return
    is_fenced = text.startswith(("```", "~~~"), block.start)
    start = text.find("\n", block.start, block.end) + 1 if is_fenced else block.start
    script = text[start : block.end].rstrip().removesuffix("```").removesuffix("~~~") if start else ""
    script = re.sub(r"(?m)^[ \t>]*(?:\$ )?", lambda margin: " " * len(margin[0]), script)
    acts = _acts(re.sub(r"(?m)^ +", "", script), programs)
    if acts and (language or _is_shell(script, lead_of(document, block))) and block_is_meant(document, block):
        lines = {label: _line_with(label, script) for label in {label for label, _ in acts}}
        for label, act in dict.fromkeys(acts):
            yield Instruction(start + lines[label], f"run `{label}`", act, label, not is_introduced(document, block))


def _line_with(label: str, script: str) -> int:
    """Options can stand between the words of a label."""
    for gap in (" *", ".{0,200}"):
        words = gap.join(map(re.escape, label.split()))
        if found := re.search(rf"(?m)^(?! *#).{{0,500}}?{words}", script):
            return found.start()
    return 0


def _is_shell(script: str, lead: str) -> bool:
    """A block with no language is more often a report's template, or a diagram."""
    lines = [line.strip() for line in script.replace("\\\n", " ").split("\n") if line.strip()]
    commands = [line for line in lines if re.match(r"#|[a-z][\w./-]*(?: (?![=:>→])|$)", line)]
    starts_well = bool(commands) and re.match(r"git |gh |rm |cd |npm ", commands[0])
    return len(commands) == len(lines) and bool(starts_well or re.search(rf"(?i)\b(?:{_RUN})\b", lead))
