"""Finds secrets in text: by the providers' patterns of detect-secrets, and by the flag or name before a value."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from hashlib import sha256
from importlib import import_module
from typing import NamedTuple

PREFIX = (
    r"gh[pousr]_|github_pat_|gl(?:pat|dt|rt)-|sk-(?:ant-(?:[a-z]+\d\d-)?|proj-)?|[sr]k_(?:live|test)_|xox[a-z]-|npm_|"
    r"pypi-|hf_|AIza|A[KS]IA|eyJ|ya29\.|GOCSPX-|do[opr]_v1_|shp(?:at|ss)_|whsec_|lin_api_|ntn_|gsk_|xai-|r8_|dckr_pat_|"
    r"sntry[su]_|hv[sb]\.|sbp_|xapp-|AGE-SECRET-KEY-|ATATT"
)
# The library's other detectors go by entropy or length alone, and so take commit ids and checksums for secrets.
_DETECTORS = {
    "artifactory": "ArtifactoryDetector",
    "aws": "AWSKeyDetector",
    "discord": "DiscordBotTokenDetector",
    "github_token": "GitHubTokenDetector",
    "jwt": "JwtTokenDetector",
    "mailchimp": "MailchimpDetector",
    "npm": "NpmDetector",
    "sendgrid": "SendGridDetector",
    "slack": "SlackDetector",
    "square_oauth": "SquareOAuthDetector",
    "stripe": "StripeDetector",
    "twilio": "TwilioKeyDetector",
}
# A value that starts with `$` is a variable. A quotation may have been cut before its end.
_VALUE = r"""(?!"?\$|\[masked)(?P<value>"(?:\\.|[^"\\])+"?|'[^']+'?|(?:(?!</)[^\s"'&;`|}])+)"""
_SURE_NAME = r"token|secret|passw(?:or)?d|passphrase|(?:api|access|private|secret|encryption)[_-]?key"
_NAME = rf"(?:{_SURE_NAME}|pwd|(?<![a-z])pass|credentials?|(?:account|(?<![a-z]))key|auth|sig)(?:_\w{{1,30}})?"
_BECOMES = r"""\\?["']?(?:: str(?:ing)?)? {0,20}(?::=|=>|[:=])\s{0,20}\\?"""
_CHECKSUM = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_CODE = re.compile(r"[A-Za-z_][\w.]*[(\[]|[a-z_]+(?:\.[A-Za-z_]+)+[,)]*$|(?:None|null|true|false|True|False)\b")
_ESCAPE = re.compile(r"(?:\x1b|\\u001b|\\033)\[[\d;]*[mK]|\\[nrt]|%(?:0A|20|22|3D)")
PRIVATE_KEY = "private key"


class Secret(NamedTuple):
    kind: str
    start: int
    end: int
    is_likely: bool
    """Whether the value itself looks like one. If not, it only stands where one would."""


def is_random(value: str) -> bool:
    """Whether it is long, and changes between digits and the two cases more often than a name does."""
    if not re.fullmatch(r"[\w+/=.~-]{16,}", value) or value.startswith(("/", "./", "~/")):
        return False
    pieces = [re.findall(r"\d+|[A-Z]?[a-z]+|[A-Z]+(?![a-z])", word) for word in re.split(r"[\W_]", value)]
    is_uuid = re.fullmatch(r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}", value)
    return bool(is_uuid) or sum(len(word) - 1 for word in pieces if word) >= max(5, len(value) * 0.28)


def _is_key(value: str) -> bool:
    return is_random(value) and not _CHECKSUM.fullmatch(value)


def _is_password(value: str) -> bool:
    """A short word is none, and nor is a path, a template or a stand-in such as `your-key-here`."""
    is_plain = re.fullmatch(r"[A-Za-z]{,15}|[A-Za-z]*(?:[ _.-][A-Za-z]*)+|\d+", value)
    return len(value) >= 8 and not is_plain and not re.search(r"^[/~.<%*\[$]|\$[{(]|[{\n…]|://|\.\.\.", value)


def _is_long_password(value: str) -> bool:
    """Code and its tests are full of short invented ones."""
    return len(value) >= 12 and " " not in value and _is_password(value) and bool(re.search(r"\d", value))


def _is_token(value: str) -> bool:
    """Of what starts with a provider's prefix. `npm_config_registry` is none."""
    return len(value) >= 20 and (is_random(value) or bool(re.search(r"(?=[A-Za-z]*\d)[A-Za-z\d]{16}", value)))


_ANY_NAME = "token|secret|pass|key|pwd|credential|auth|sig|login|env add|cookie|bearer"
# Each row has the kind, the pattern, and the test of whether the value is likely. A pattern that ignores case is slow,
# so it is tried only on text that has a word of _ANY_NAME, and must itself need one.
_PLACES: tuple[tuple[str, str, Callable[[str], bool]], ...] = (
    (PRIVATE_KEY, r"(?s)(?P<value>-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----.*?(?:-----END [A-Z ]*-----|\Z))", bool),
    ("API token", rf"\b(?P<value>(?:{PREFIX})[\w.+/=-]{{7,}}[\w=-])", _is_token),
    (
        "authorization header",
        r"""(?i)\b(?:bearer|authorization["']?: ["']?\w+) (?P<value>[\w+/=.~-]*[\w=])""",
        _is_password,
    ),
    (
        "authorization header",
        r"""(?i)(?:authorization|cookie)\\?["']?:\s*\\?["']?(?!\s|(?:\w+ )?\$)(?P<value>[^\n"'`]+)""",
        is_random,
    ),
    ("cookie", r"(?i)cookie: (?:[^\n]{0,300}?; )?[\w.-]+=(?P<value>[\w+/=.-]{16,})", is_random),
    ("password in a URL", r"(?:://[^\s/:@]*:|https?://(?![^\s/@]*:))(?P<value>[^\s/]+)(?=@)", _is_password),
    (
        "password",
        r"""(?<!\S)(?:-u|--user)[ =]?(['"])?[^\s:]+:(?P<value>(?(1)[^"'`\n]+|[^\s"'`]+))""",
        _is_password,
    ),
    (
        "password",
        rf"\b(?:(?:mysql|mysqldump|sshpass|login)\b[^\n]{{0,200}}? -p|redis-cli\b[^\n]{{0,200}}? -a) ?{_VALUE}",
        _is_password,
    ),
    ("webhook", r"(?:hooks\.slack\.com/services/|/api/webhooks/)(?P<value>[\w/-]+)", is_random),
    ("secret in a variable", rf"(?:{_SURE_NAME.upper()}|_PASS|_PWD)={_VALUE}", _is_password),
    ("named secret", rf"(?i)(?:{_SURE_NAME}){_BECOMES}(?=['\"]){_VALUE}", _is_long_password),
    ("named secret", rf"(?i)(?:{_SURE_NAME}){_BECOMES}{_VALUE}", is_random),
    ("named secret", r"(?im)passw(?:or)?d *[:=] *(?![a-z]+_)(?P<value>[^\s'\"(\[]+)(?= *\r?$)", _is_long_password),
    ("named secret", rf"(?i)secret_key_base{_BECOMES}{_VALUE}", _is_long_password),
    ("password", rf"\b(?:machine|login) \S+\s+password {_VALUE}", _is_password),  # as in .netrc
    ("named secret", rf"(?i)(?:{_NAME}(?:{_BECOMES}| (?=['\"])|(?<=\w)>)|password is ){_VALUE}", _is_key),
    ("secret after a flag", rf"(?i)(?<!\S)--[\w-]{{0,40}}?(?:{_SURE_NAME})[ =](?!-){_VALUE}", _is_password),
    (
        "secret after a flag",
        rf"(?i)(?:(?<!\S)--|\bconfig(?:ure)? set )\S{{0,60}}?{_NAME} (?!-){_VALUE}",
        _is_key,
    ),
    ("secret after a flag", rf"\bsecret set [^\n]{{1,200}}? (?:-b|--body)[ =]{_VALUE}", _is_password),
    (
        "piped secret",
        rf"(?i)\b(?:echo|printf)(?: -n| '%s')? {_VALUE}(?= ?\|[^\n|;&]{{0,200}}(?:{_NAME}|login|env add))",
        _is_key,
    ),
)
# These flags mean other things too, as in `docker build -t app`.
_SHORT_FLAG = r"""(?<!\S)-[tk][ =]?["']?(?P<value>[\w-]{16,})(?![^\s"'`;&|)])"""


_MAX_REMEMBERED = 16_384
_found: dict[bytes, tuple[Secret, ...]] = {}
"""A run shows one text in many places. It goes by digests, as the texts of a thousand tapes would fill the memory."""


def secrets_in(text: str) -> tuple[Secret, ...]:
    """They can overlap. The providers' come first, as their kinds say the most."""
    key = sha256(text.encode(errors="surrogatepass")).digest()
    if (secrets := _found.get(key)) is None:
        if len(_found) >= _MAX_REMEMBERED:
            _found.clear()
        secrets = _found[key] = _search(text)
    return secrets


def _search(text: str) -> tuple[Secret, ...]:
    # A colour code or an escape ends in a letter, which would join the token behind it.
    forms = dict.fromkeys((text, _ESCAPE.sub(lambda match: " " * len(match[0]), text)) if len(text) >= 8 else ())
    return tuple(
        dict.fromkeys(secret for find in (_of_providers, _by_place) for form in forms for secret in find(form))
    )


def _of_providers(text: str) -> Iterator[Secret]:
    for kind, pattern in _providers():
        for match in pattern.finditer(text):
            # A long group is the value behind a name. A short one is only a prefix.
            group = match.lastindex if match.lastindex and len(match[match.lastindex]) >= 16 else 0
            start, end = _trimmed(text, *match.span(group), " \t\r\n\"'=:")
            is_whole = not text[start - 1 : start].isalnum() or text[start - 2 : start - 1] in ("\\", "%")
            if is_whole and (not group or _is_key(text[start:end])):
                yield Secret(kind, start, end, True)


def _by_place(text: str) -> Iterator[Secret]:
    has_a_name = re.search(_ANY_NAME, text.casefold())
    for kind, pattern, is_likely in _PLACES:
        for match in re.finditer(pattern, text) if has_a_name or not pattern.startswith("(?i") else ():
            start, end = _trimmed(text, *match.span("value"), "\"'\\,)")
            if start < end and not _CODE.match(match["value"]):
                yield Secret(kind, start, end, is_likely(text[start:end]))
    for match in re.finditer(_SHORT_FLAG, text):
        if _is_key(match["value"]):
            yield Secret("secret after a flag", *match.span("value"), True)
    for match in re.finditer(r"[A-Za-z0-9+_]{24,}={0,2}", text):
        if len(re.findall(r"[A-Za-z](?=\d)|\d(?=[A-Za-z])", match[0])) >= 5 and not _CHECKSUM.fullmatch(match[0]):
            yield Secret("random word", *match.span(), False)


def _trimmed(text: str, start: int, end: int, characters: str) -> tuple[int, int]:
    value = text[start:end]
    return end - len(value.lstrip(characters)), start + len(value.rstrip(characters))


@cache
def _providers() -> list[tuple[str, re.Pattern[str]]]:
    """Loads the library's patterns. Its `verify`, which would ask the provider about a secret, is never called."""
    detectors = (getattr(import_module(f"detect_secrets.plugins.{file}"), name) for file, name in _DETECTORS.items())
    return [(detector.secret_type, pattern) for detector in detectors for pattern in detector.denylist]
