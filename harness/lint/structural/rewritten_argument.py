r"""A `$1` that belongs to a program or a price is replaced by an argument.

Claude Code puts the arguments of a call in place of `$0`, `$1` and so on, all through a skill or command. Code fences
don't protect them. This is reported for awk and its kin, shell functions and scripts, SQL, replacement strings, small
prices and prose about a script's own `$1`, once for each file. A skill's other files are never rewritten.

Before:

    du -s * | awk '{print $1}'

After:

    du -s * | awk '{print \$1}'
"""

import re

from harness.lint.rule import Problems, Severity, Subject, problem_at
from harness.prose.lazy_regex import regex
from harness.prose.markdown import Span, covering
from harness.toolkit.tree import Document

SEVERITY = Severity.WARNING
GROUPED = True

_REACH = 400
_POSITIONAL = regex(r"\$(?<!\\\$)(\d)(?!\w|[.,]\d)", re.A)
# Each of these ends where the `$` stands.
_OWN_SYNTAX = regex(
    r"\b(?:[gmn]?awk|perl|ruby|sed|(?:ba|z)?sh -c)\b[^'\n]*(?:'[^'\n]{0,3}' [^'\n]*)?'[^']*\Z"
    r"|\b[gmn]?awk\b[^\"'\n|]*\"[^\"\n]*\Z"
    r"|\b(?:VALUES|WHERE|SET|LIMIT|OFFSET|AND)\b[^\n$]*(?:\$\d[^\n$]*)*(?:[=<>(,]|LIMIT|OFFSET|LIKE) ?\Z"
    r"|(?:\.replace(?:All)?|\.?[rR]eplaceAllString|preg_replace)\([^\n]*\Z|\brewrite \S+ \S*\Z"
    r"|\b(?:dirname|basename) \"?\Z(?<!basename )(?<!basename \")|\blocal \w+=\"?\Z"
)
_FUNCTION = regex(r"(?:[\w-]\(\) ?|\bfunction [\w-]+ )\{(?:(?!\n\}|; \}).)*\Z", re.S)
_PRICE_BEFORE = regex(
    r"\b(?:costs?|costing|fees?|free|billed|price[ds]?|pay|spend|budget|worth|charges?)\b[\w ]{0,20}:? ~?\Z",
    re.I,
)
_PRICE_AFTER = regex(
    r" (?:per|each|million|billion|USD|an? (?:month|day|year|run|call))\b"
    r"|/(?:mo|month|day|yr|year|hour|hr|user|seat|GB)\b|[-–]\$\d\d"
)
_OF_A_PROGRAM = regex(
    r"(?i)\b(?:(?:script|hook|function|awk) (?:takes|gets|reads|receives|expects|sees)\b[^.$]{0,50}"
    r"|in (?:awk|bash|a shell|the script|the replacement),? |(?:capture )?groups? (?:as|with|is) |backreferences? "
    r"|(?:script|shell|awk)['’]s )`?\$\d\Z"
)
_IS_A_PROGRAMS = regex(r"`? (?:is|holds|means) the (?:script['’]s|whole line|first (?:field|column|capture|group))")


def check(subject: Subject) -> Problems:
    for component in (*subject.skills, *subject.commands):
        document = component.document
        found = _POSITIONAL.finditer(document.text, document.frontmatter.end)
        if first := next((match for match in found if _is_literal(document, match)), None):
            message = f"`{first[0]}` is replaced by argument {int(first[1]) + 1} of the call, if there is one."
            remedy = f"Write `\\{first[0]}`, here and wherever else it is meant as it stands."
            yield problem_at(document, Span(*first.span()), message, remedy)


def _is_literal(document: Document, match: re.Match[str]) -> bool:
    text, offset = document.text, match.start()
    block = covering(document.structure.code_blocks, offset)
    code = block or covering(document.structure.code_spans, offset)
    start = max(code.start if code else text.rfind("\n", max(offset - _REACH, 0), offset), offset - _REACH, 0)
    if _OWN_SYNTAX.search(text, start, offset):
        return True
    if block:
        return "#!/" in text[block.start : block.start + 40] or bool(_FUNCTION.search(text, start, offset))
    is_price = _PRICE_BEFORE.search(text, start, offset) or _PRICE_AFTER.match(text, match.end())
    is_explained = _OF_A_PROGRAM.search(text, max(text.rfind("\n", 0, offset), offset - 100, 0), offset + 2)
    is_explained = is_explained or _IS_A_PROGRAMS.match(text, match.end())
    return bool(is_explained) or (not code and match[1] in "012" and bool(is_price))
