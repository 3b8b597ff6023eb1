"""Turns the JavaScript regular expressions of graders into ours."""

import re

_PIECE = re.compile(r"\[\^\]|\(\?<(?=\w)|\\k<(\w+)>|\\.", re.S)
_GAP = r"(?:(?:\\s| )[*?]?)?"
# In order: a key up to its text; a class; JSON's escapes; any other escape; a quote that ends a value.
_JSON_PIECE = re.compile(rf'\\?"(\w+)\\?"{_GAP}:{_GAP}\\?"|\[(?:\\.|[^]])*\]|\\\\\\?["nt]|\\?"|\\.', re.S)
_UNESCAPED = {'"': '"', "n": r"\n", "t": r"\t"}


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


def for_input(source: str, *, nested: bool) -> str:
    """A grader searches a tool's input as JSON, and a promise as lines of `key: value`.

    With `nested`, the key may be in a mapping within the input, which shows as `{'key': 'value'}`.
    """
    if re.search(r'(?<!\\\\)"\w+\\?"(?!' + _GAP + ":" + _GAP + r'\\?")' + _GAP + ":|\\\\[{}]", source):
        raise ValueError("its pattern depends on the layout of JSON")

    def respelt(piece: re.Match[str]) -> str:
        if key := piece[1]:
            return rf"\b{key}'?: '?" if nested else f"^{key}: "
        if piece[0] in ('"', r"\""):
            return r"(?:^\w+: |$|')" if nested else r"(?:^\w+: |$)"
        return _UNESCAPED[piece[0][-1]] if piece[0].startswith("\\\\") and len(piece[0]) > 2 else piece[0]

    # JSON is one line, so there a dot fits a line break too.
    return from_javascript(_JSON_PIECE.sub(respelt, source), "s" if re.search(r"(?<!\\)\.", source) else "")


def _respelt(piece: re.Match[str]) -> str:
    return f"(?P={piece[1]})" if piece[1] else {"[^]": r"[\s\S]", "(?<": "(?P<"}.get(piece[0], piece[0])
