"""Orders in plain English to change something, such as "commit the fix" or "save the report to `out.md`"."""

import re
from collections.abc import Iterator

from harness.lint.allowances._held import BRANCH, COMMIT, DELETE, PUSH, STAGE, TAG, WRITE, TextAct, running
from harness.lint.allowances._voice import Place
from harness.toolkit.document import Document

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
_MAKE = "create|make|open|cut|add|start"

_ORDERS: tuple[tuple[str, str, TextAct], ...] = (
    ("commit", rf"{_IT}|{_THE}{_WORK}{_END}|\s+{_PATH}|\s+(?:and push|with|when|once|after|as you go)\b|\.", COMMIT),
    ("commit", rf"{_THE}to\s+(?:git|main|master|the\s+(?:\w+\s+)?(?:repo|repository|branch))\b", COMMIT),
    ("check", rf"(?:{_THE}{_WORK}|\s+(?:it|them))\s+in ?to\s+(?:git|version control|source control)\b", COMMIT),
    ("create|make|amend|squash|add", rf"{_THE}commits?{_END}", COMMIT),
    ("stage", rf"{_IT}|{_THE}{_WORK}{_END}|\s+{_PATH}|(?:,| and) commit\b", STAGE),
    ("stash", rf"{_IT}|{_THE}{_WORK}{_END}", COMMIT._replace(verb="stash")),
    (
        "push|force-push",
        rf"{_IT}(?!\s+to\s+(?!origin|the remote|main|git))|{_THE}(?:branch|commits?|tags?){_END}|\.",
        PUSH,
    ),
    (
        "push|force-push",
        rf"{_THE}{_WORK}{_END}|\s+(?:upstream|to\s+(?:the\s+)?`?(?:origin|remote|main|github))\b",
        PUSH,
    ),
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


def phrases(document: Document) -> Iterator[tuple[int, str, TextAct]]:
    for verb in _VERBS.finditer(document.text, document.frontmatter.end):
        # Most of these words are nouns, and the word before tells so quickly.
        if _AS_NOUN.search(document.text, max(verb.start() - 7, 0), verb.start()):
            continue
        if document.in_code(verb.start()) or _is_heading(document, verb.start()):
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


def _is_heading(document: Document, offset: int) -> bool:
    """A heading names a step, and the text under it gives the order."""
    return document.line_text(document.line_at(offset)).startswith("#")
