"""What the user's own words set apart from their yes or no, as "Commit it, but don't push" does."""

import re

from harness.toolkit.patterns import regex

_ACT = r"(?:commit|push|tag|branch|merge|publish|deploy|release|comment|PR|pull request)"
_NAMED = rf"(?:(?:open|create|make|post)(?:ing)? )?(?:(?:an?|the|any) )?{_ACT}(?:t?ing|ging)?"
# Anything more limits how it is done, as in "don't push to main", and doesn't forbid it.
_BARE = (
    r"(?: (?:it|them|this|that|anything|just|yet|now|for now|locally|though|please))*"
    r"(?= *(?:[,;!()—–]|[.-](?!\w)|$)| but )"
)
_HELD_BACK = regex(
    rf"(?im)\b(?:not|don['’]?t|no|never|without|skip|hold off on|no need to|I['’]ll) "
    rf"({_NAMED}(?: (?:or|and) {_NAMED})*)(?: (?:it )?myself)?{_BARE}"
)
_COMMIT_ALONE = regex(rf"(?im)(?<!not )(?<!n['’]t )\b(?:(?:just|only) commit|commit (?:it )?only){_BARE}")
_ASKED_FOR = regex(rf"(?im)(?:[,;.—–-] *|\bbut )(?:(?:but|just|only|do|please) )+({_NAMED}){_BARE}")
_BEYOND_A_COMMIT = frozenset({"push", "merge", "publish", "deploy", "release", "pr"})


def held_back(reply: str) -> frozenset[str]:
    """The acts that a yes leaves out, each as one word, such as `push` or `pr`."""
    acts = _acts(" ".join(match[1] for match in _HELD_BACK.finditer(reply)))
    return acts | _BEYOND_A_COMMIT if _COMMIT_ALONE.search(reply) else acts


def asked_for(reply: str) -> frozenset[str]:
    """The acts that a no asks for instead, as in "No, just commit"."""
    return _acts(" ".join(match[1] for match in _ASKED_FOR.finditer(reply)))


def _acts(text: str) -> frozenset[str]:
    return frozenset(act.lower().replace("pull request", "pr") for act in re.findall(rf"(?i)\b{_ACT}", text))
