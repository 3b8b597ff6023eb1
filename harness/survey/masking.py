"""Masks tokens, keys and passwords in what a survey quotes, so that its report can be shared."""

import re
from functools import lru_cache

MASK = "[masked]"
_VALUE = r"""(?:"[^"$]+"|'[^']+'|[^\s"'&$;`|,}]+)"""
_SECRET_NAME = r"(?:token|secret|passw(?:or)?d|passphrase|pwd|pass|credentials?|(?:api|access|private|_|-)key|auth|sig)"
# What comes before the secret is each pattern's first group.
_SECRETS = tuple(
    re.compile(pattern, re.DOTALL)
    for pattern in (
        r"()-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*-----|\Z)",
        r"()\b(?:gh[pousr]_|github_pat_|glpat-|sk-|[sr]k_(?:live|test)_|xox[a-z]-|npm_|pypi-|hf_|AIza|A[KS]IA|eyJ)[\w.+/=-]{8,}",
        r"(?i)((?:authorization|cookie):\s*(?:(?:bearer|basic|token) )?|\bbearer )[^\s\"'$`]+",
        r"(://[^\s/:@]*:)[^\s/@]+(?=@)",
        r"((?:^|\s)(?:-u|--user)[ =]?['\"]?[^\s:]+:)[^\s\"'`]+",
        r"(\b(?:mysql|mysqldump|sshpass|login)\b[^\n]{0,200}? -p ?)[^\s`]+",
        r"(hooks\.slack\.com/services/|/api/webhooks/)[\w/-]+",
        rf"(?i)({_SECRET_NAME}\\?[\"']?\s?[:=]\s?\\?|--[\w-]{{0,30}}{_SECRET_NAME} )(?!\[masked){_VALUE}",
        rf"(\bsecret set \S+ (?:-b|--body)[ =]){_VALUE}",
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
