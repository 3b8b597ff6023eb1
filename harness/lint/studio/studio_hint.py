"""Check 7: `argument-hint` is empty, or leaves out a mode that the skill documents.

The modes are read from the section on arguments: the words in code that open its list items or table rows, or that
follow the skill's own `/name`. A hint such as `[mode]` stands for them all.
"""

import re

from harness.lint.rule import Problems, Severity, Subject, body_of, problem_at_key

SEVERITY = Severity.WARNING
_ANY_MODE = frozenset({"mode", "subcommand", "action", "command", "focus"})


def check(subject: Subject) -> Problems:
    for skill in subject.skills:
        matter = skill.document.frontmatter
        if "argument-hint" not in matter.values:
            continue  # check 1 says so
        hint = matter.meant("argument-hint") or ""
        if hint in ("", "[]"):
            remedy = 'Name the arguments, or say "[no arguments]".'
            yield problem_at_key(skill, "argument-hint", "`argument-hint` is empty.", remedy)
            continue
        modes = _modes(body_of(skill.document), skill.name)
        offered = set(re.findall(r"\w[\w-]*", hint.lower()))
        missing = [f"`{mode}`" for mode in modes if mode not in offered]
        stands_for_all = "e.g." in hint or (missing == [f"`{mode}`" for mode in modes] and offered & _ANY_MODE)
        if len(modes) > 1 and missing and not stands_for_all:
            message = f"`argument-hint` leaves out {', '.join(missing)}, which the skill documents as a mode."
            yield problem_at_key(skill, "argument-hint", message, "Add each mode to the hint.")


def _modes(body: str, name: str) -> list[str]:
    section = re.search(r"\n#+ .*\b(?i:arguments?|modes)\b.*\n((?:(?!#).*\n?)*)", f"\n{body}")
    item = rf"(?m)(?:^(?:[-*+]|\|) +\**`|`/{re.escape(name)} )([a-z][a-z-]*)(?: [\[<][^`\n]*)?`"
    # A sample value is no mode.
    text = re.sub(r"(?i)(?:e\.g\.|for example).*", "", section[1]) if section else ""
    return list(dict.fromkeys(re.findall(item, text)))
