"""The model is told to start a skill that only the user may start.

The Skill tool refuses a skill with `disable-model-invocation: true`. It is an error where a command says to invoke or
call it, as that is the command's work. Elsewhere, and after looser words, it is a warning.

Before, where `deploy` has that key:

    Invoke the `deploy` skill.

After:

    Ask the user to run `/deploy`.
"""

from harness.lint.rule import Problems, Severity, Subject, problem_at
from harness.prose.context import is_hypothetical, sentence_parts
from harness.prose.instructions import Place
from harness.prose.lazy_regex import regex
from harness.toolkit.references import Reference

SEVERITY = Severity.ERROR
GROUPED = True

_REFUSED = regex(r"\b(?:reject|refus)\w*|disable-model-invocation|SKILL\.md")
_VERB = regex(r"(?i)\b(?:(invoke|call)|use|run|load|activate|execute|trigger) (?:the )?(?:skill:? )?[`*/]*\Z")


def check(subject: Subject) -> Problems:
    if all(component.model_invocable for component in subject.toolkit.components):
        return
    for component in subject.components:
        for call, skill in subject.graph.calls(component):
            if not skill or skill.model_invocable or (skill is component and not call.verbatim):
                continue
            if severity := _severity(call):
                message = f"The Skill tool can't start `{call.target}`, which has `disable-model-invocation: true`."
                remedy = "Ask the user to run it, or remove that key."
                is_own = call.document is component.document and component.kind == "command"
                yield problem_at(call.document, call.span, message, remedy, severity if is_own else Severity.WARNING)


def _severity(call: Reference) -> Severity | None:
    document, sentence = call.document, "".join(sentence_parts(call))
    if call.negated or _REFUSED.search(sentence) or is_hypothetical(call):
        return None
    if call.verbatim:
        return Severity.ERROR
    verb = _VERB.search(document.text, max(call.offset - 30, 0), call.offset)
    # "Run `/name`" is as often said to the user.
    if not verb or document.in_code_block(call.offset) or not (verb[1] or "skill" in sentence.lower()):
        return None
    place = Place(document, verb.start())
    if not (place.opens_clause() and place.is_meant()):
        return None
    return Severity.ERROR if verb[1] else Severity.WARNING
