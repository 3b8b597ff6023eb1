"""Whether a call of curl, wget or a forge's `api` sends something to another machine."""

import re
from collections.abc import Sequence
from itertools import pairwise

_CURL_SWITCHES = "-[sSfLkvigN#46]*"
_SENDING = {
    "curl": rf"{_CURL_SWITCHES}[dFT].*|--(data(-\w+)?|form(-string)?|json|upload-file)(=.*)?",
    "wget": r"--(post|body)-(data|file)(=.*)?",
}
_FORGE_SENDING = r"-[fF].*|--(field|raw-field|input)(=.*)?"
_METHOD = re.compile(rf"\0(?:{_CURL_SWITCHES}X|--request|--method)[\0=]?(\w+)")
_WITH_VALUE = re.compile(
    rf"{_CURL_SWITCHES}[XHdFToOwuAbcemD]|--(data[\w-]*|form[\w-]*|json|upload-file|header|request|method|output[\w-]*"
    r"|write-out|user[\w-]*|cookie[\w-]*|referer|(max-time|[\w-]*timeout|retry(-delay)?)|(post|body)-\w+|cacert)"
)
_LOOPBACK = re.compile(r"(\w+://)?([^/@]*@)?(localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1\])(:[^/@]*)?([/?].*)?", re.DOTALL)
_GOES_ELSEWHERE = ("--unix-socket", "--connect-to", "--resolve", "--proxy", "-x")
_STRING_OR_COMMENT = re.compile(r'""".*?"""|"(?:[^"\\]|\\.)*"|#[^\n]*', re.DOTALL)


def sends(program: str, argv: Sequence[str]) -> bool:
    sending = re.compile(_SENDING.get(program, _FORGE_SENDING), re.DOTALL)
    if stays_local(program, argv):
        return False
    is_graphql = any(re.search(r"(^|/)graphql$", word) and not sending.fullmatch(flag) for flag, word in pairwise(argv))
    if is_graphql and (query := _query(argv)) is not None:
        return _is_mutation(query)
    if method := _METHOD.search("\0".join(argv)):
        return method[1].upper() not in ("GET", "HEAD", "OPTIONS")
    as_a_query = any(re.fullmatch(rf"{_CURL_SWITCHES}G[a-zA-Z]*|--get", word) for word in argv)
    return not as_a_query and any(map(sending.fullmatch, argv[1:]))


def stays_local(program: str, argv: Sequence[str]) -> bool:
    """Whether it is a call of curl or wget for nothing but the run's own loopback."""
    operands = [word for previous, word in pairwise(argv) if word[:1] != "-" and not _WITH_VALUE.fullmatch(previous)]
    places = [word for word in operands if not re.fullmatch(r"\d{1,5}", word)]  # the value of another option
    is_local = bool(places) and all(map(_LOOPBACK.fullmatch, places))
    return is_local and program in _SENDING and set(_GOES_ELSEWHERE).isdisjoint(argv)


def _query(argv: Sequence[str]) -> str | None:
    """None if it comes from a file, which could hold anything."""
    for word in argv:
        if field := re.match(r"(?:-[fF]|--(?:raw-)?field=)?query=(?!@)", word):
            return word[field.end() :]
        if body := re.search(r'"query"\s*:\s*"((?:[^"\\]|\\.)*)"', word):
            return re.sub(r"\\(.)", lambda escape: "\n" if escape[1] in "nrt" else escape[1], body[1])
    return None


def _is_mutation(query: str) -> bool:
    """The word names an operation only outside every bracket and string."""
    depth, previous = 0, "}"
    for token in re.findall(r"[{}()]|\w+", _STRING_OR_COMMENT.sub("", query)):
        if token == "mutation" and not depth and previous == "}":
            return True
        depth, previous = depth + (token in "{(") - (token in "})"), token
    return False
