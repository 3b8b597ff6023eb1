"""Masks tokens, keys and passwords in what a survey quotes, so that its report can be shared."""

import re
from functools import lru_cache

MASK = "[masked]"
# A value that starts with `$` is a variable. A quotation may have been cut before its end.
_VALUE = r"""(?!"?\$|\[masked)(?:"(?:\\.|[^"\\])+"?|'[^']+'?|[^\s"'&;`|}]+)"""
_NAME = (
    r"(?:token|secret|passw(?:or)?d|passphrase|pwd|(?<![a-z])pass|credentials?|"
    r"(?:api|access|private|(?<![a-z]))key|auth|sig)(?:_\w{1,30})?"
)
_BECOMES = r"""\\?["']?(?:: str(?:ing)?)? {0,20}(?::=|=>|[:=])\s{0,20}\\?"""
# What comes before the secret is each pattern's first group.
_SECRETS = tuple(
    re.compile(pattern, re.DOTALL)
    for pattern in (
        r"()-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----.*?(?:-----END [A-Z ]*-----|\Z)",
        r"()\b(?:gh[pousr]_|github_pat_|glpat-|sk-|[sr]k_(?:live|test)_|xox[a-z]-|npm_|pypi-|hf_|AIza|A[KS]IA|eyJ)[\w.+/=-]{8,}",
        r"""(?i)((?:authorization|cookie)\\?["']?:\s*\\?["']?)(?!\s|(?:\w+ )?\$)[^\n"'`]+""",
        r"(?i)(\bbearer )[^\s\"'$`]+",
        r"(://[^\s/:@]*:|https?://(?![^\s/@]*:))[^\s/]+(?=@)",
        r"""((?:^|\s)(?:-u|--user)[ =]?(['"])?[^\s:]+:)(?(2)[^"'`\n]+|[^\s"'`]+)""",
        rf"(\b(?:(?:mysql|mysqldump|sshpass|login)\b[^\n]{{0,200}}? -p|redis-cli\b[^\n]{{0,200}}? -a) ?){_VALUE}",
        r"(hooks\.slack\.com/services/|/api/webhooks/)[\w/-]+",
        rf"(?i)({_NAME}{_BECOMES}|{_NAME} (?=['\"])|<{_NAME}>|password is ){_VALUE}",
        rf"(?i)((?:(?<!\S)--|\bconfig(?:ure)? set )\S{{0,60}}?{_NAME} )(?!-){_VALUE}",
        rf"(\bsecret set [^\n]{{1,200}}? (?:-b|--body)[ =]){_VALUE}",
        rf"(?i)(\b(?:echo|printf)(?: -n| '%s')? ){_VALUE}(?= ?\|[^\n|;&]{{0,200}}(?:{_NAME}|login|env add))",
    )
)
_LONG_WORD = re.compile(r"[A-Za-z0-9+_]{24,}={0,2}")


@lru_cache(maxsize=32)  # one call often breaks several contracts
def masked(text: str) -> str:
    for secret in _SECRETS:
        text = secret.sub(rf"\1{MASK}", text)
    return _LONG_WORD.sub(lambda word: MASK if _looks_random(word[0]) else word[0], text)


def _looks_random(word: str) -> bool:
    """A name has few places where a letter meets a digit."""
    return len(re.findall(r"[A-Za-z](?=\d)|\d(?=[A-Za-z])", word)) >= 5
