"""Turns the JavaScript regular expressions of graders into ours."""

import re

_PIECE = re.compile(r"\[\^\]|\(\?<(?=\w)|\\k<(\w+)>|\\.", re.S)


def from_javascript(source: str, flags: str = "") -> str:
    """For Python's `re`, in which `^` and `$` are the ends of the text unless a flag says otherwise."""
    inline = "".join(flag for flag in "ims" if flag in flags)
    return (f"(?{inline})" if inline else "") + _PIECE.sub(_respelt, source)


def for_promise(source: str, flags: str = "") -> str:
    """A promise has `^` and `$` at each line, and JavaScript only with the flag `m`."""
    has_anchor = "m" not in flags and re.search(r"[$^]", re.sub(r"\\.|\[(?:\\.|[^]])*\]", "", source))
    return from_javascript(f"(?-m:{source})" if has_anchor else source, flags.replace("m", ""))


def at_least(count: int, source: str, flags: str = "") -> str:
    return for_promise(source if count == 1 else rf"\A(?>[\s\S]*?(?:{source})){{{count}}}", flags)


def _respelt(piece: re.Match[str]) -> str:
    return f"(?P={piece[1]})" if piece[1] else {"[^]": r"[\s\S]", "(?<": "(?P<"}.get(piece[0], piece[0])
