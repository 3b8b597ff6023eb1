"""Masks what is stored or shared, and puts back what a replay needs."""

import os
import re
import sys
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from harness.console import note, one_line
from harness.masking.secrets import PREFIX, PRIVATE_KEY, is_random, secrets_in

MASK = "[masked]"
_KEPT_START = re.compile(rf"{PREFIX}|SG\.|sq0csp-|https://hooks\.slack\.com/services/|")
_BLANK = re.compile(r"(?:[xXa0_./+=:-]|\s)*\d{0,2}[\W_]*")

T = TypeVar("T")


class Masker:
    """Replaces each secret by a blank of its shape, so that a promise's pattern still fits it and a tape still plays.

    It remembers the secrets that it has met, and masks them also where nothing gives them away.
    """

    def __init__(
        self,
        reversible: Mapping[str, str] | None = None,
        one_way: Mapping[str, str] | None = None,
        is_invented: Callable[[str], bool] = lambda _: False,
    ) -> None:
        """The tables map known texts to their placeholders. A secret that `is_invented` for a test is left alone."""
        self._reversible, self._one_way, self._is_invented = dict(reversible or {}), dict(one_way or {}), is_invented
        self._words: dict[str, str] = {}
        self._blanks: dict[str, str] = {}
        self._kinds: dict[str, str] = {}
        self._masked: set[str] = set()

    def add(self, real: str, placeholder: str) -> None:
        self._reversible[real] = placeholder

    def hide(self, word: str, placeholder: str) -> None:
        """For good, and only where it stands as a whole word or path."""
        self._words[word] = placeholder

    def learn(self, value: object) -> None:
        """Finds the secrets in any value that msgspec can encode."""
        for text in dict.fromkeys(_texts(msgspec.to_builtins(value))):
            for kind, secret in _likely_secrets(self.with_placeholders(text)):
                if secret not in self._kinds:
                    self._kinds[secret] = kind
                    if not _BLANK.fullmatch(_KEPT_START.sub("", secret, 1)) and not self._is_invented(secret):
                        self._blanks[secret] = _blank(secret)

    def text(self, text: str) -> str:
        self.learn(text)
        return self.known(text)

    def value(self, value: T) -> T:
        self.learn(plain := msgspec.to_builtins(value))
        return msgspec.convert(_map_text(plain, cache(self.known)), type(value))

    def known(self, text: str) -> str:
        """Masks what has been learnt, and looks for no more."""
        text = self.with_placeholders(text)
        for secret in sorted((secret for secret in self._blanks if secret in text), key=len, reverse=True):
            self._masked.update([secret] if secret in text else ())
            text = text.replace(secret, self._blanks[secret])
        return text

    def with_placeholders(self, text: str) -> str:
        return (
            _replace(self._one_way | self._reversible | self._words, text, self._words)
            .encode("utf-8", "replace")
            .decode()
        )

    def restored(self, value: Any) -> Any:
        table = {placeholder: real for real, placeholder in self._reversible.items()}
        return _map_text(value, lambda text: _replace(table, text))

    def quotation(self, text: str) -> str:
        """Masks words from real work. Nothing is judged by them, so all that may be a secret goes, shape and all."""
        pieces, position = [], 0
        for secret in sorted(secrets_in(text), key=lambda secret: (secret.start, -secret.end)):
            if secret.start >= position:
                pieces += [text[position : secret.start], MASK]
                self._kinds[value := text[secret.start : secret.end]] = secret.kind
                self._masked.add(value)
            position = max(position, secret.end)
        return "".join(pieces) + text[position:]

    def warn(self, place: str) -> None:
        """Says which kinds were masked since the last warning."""
        if counts := Counter(self._kinds[secret] for secret in self._masked):
            kinds = ", ".join(f"{kind} ({count:,})" for kind, count in sorted(counts.items()))
            note(one_line(f"Warning: masked in {place}: {kinds}."))
        self._masked.clear()


def spellings(root: Path, placeholder: str) -> dict[str, str]:
    """What to replace of a folder's path. One as short as /app or /root is in much text by chance, and tells nothing
    of its owner, so it is replaced only where it leads to this machine's programs."""
    if len(root.parts) > 2:
        return {str(root): placeholder}
    programs = map(Path, (*os.get_exec_path(), sys.base_prefix))
    names = {folder.parts[2] for folder in programs if root in folder.parents}
    return {f"{root}/{name}": f"{placeholder}/{name}" for name in names}


def may_hide(pattern: str, text: str) -> bool:
    """Whether a blank in the text may stand for a secret that the regular expression spells out, or begins to."""
    return any(blank in text and re.search(f"(?<![xX0]){re.escape(blank)}", text) for blank in _blanks_for(pattern))


@cache
def _blanks_for(pattern: str) -> frozenset[str]:
    literal = re.sub(r"\\(\W)|\\\w|[|()\[\]{}^$]", lambda match: match[1] or " ", pattern)
    blanks = {prefix + fill * 4 for prefix in re.findall(rf"\b((?>{PREFIX}))[A-Za-z\d]", literal) for fill in "xX0"}
    for word in re.findall(r"[^\s'\"]{8,}", literal):  # a secret can stand behind a name, or within a URL
        starts = [0, *(match.end() for match in re.finditer("[=:/]", word))]
        ends = [len(word), *(match.start() for match in re.finditer("[@&,;]", word))]
        blanks.update(_blank(word[start:end]) for start in starts for end in ends if end - start >= 8)
    return frozenset(blanks)


def _likely_secrets(text: str) -> Iterator[tuple[str, str]]:
    for kind, start, end, is_likely in secrets_in(text):
        if kind == PRIVATE_KEY:  # line by line, since a diff or a listing puts something before each
            lines = re.findall(r"[A-Za-z0-9][A-Za-z0-9+/=]{15,}", text[start:end])
            yield from ((kind, line) for line in lines if len(line) >= 60 or is_random(line))
        elif is_likely:
            yield kind, text[start:end]


def _blank(secret: str) -> str:
    """Keeps the provider's prefix, the length and the separators. Two digits at the end tell secrets apart."""

    def filled(word: re.Match[str]) -> str:
        is_hex = re.fullmatch("[0-9a-f]+", word[0])
        return ("0" if is_hex else "X" if word[0].isupper() else "x") * len(word[0])

    body = _KEPT_START.sub("", secret, 1)
    blank = re.sub(r"[^\s_./+=:-]+", filled, body)[:-2]
    return f"{secret.removesuffix(body)}{blank}{sha256(secret.encode()).digest()[0] % 100:02}"


def _replace(table: Mapping[str, str], text: str, words: Collection[str] = ()) -> str:
    present = sorted((key for key in table if key in text), key=len, reverse=True)
    # /home/al is not in /home/alice, /home/al.bak, src/home/al or ${PREFIX}/home/al.
    patterns = [
        (r"(?<![\w.~*})])%s(?![\w-]|\.\w)" if key[0] == "/" else r"(?<!\w)%s(?!\w)" if key in words else "%s")
        % re.escape(key)
        for key in present
    ]
    return re.sub("|".join(patterns), lambda match: table[match[0]], text) if present else text


def _texts(value: Any) -> Iterator[str]:
    """Each text, with what stands before it: a key, or the earlier words of a command."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        for key, item in value.items():
            is_word = isinstance(item, str) and re.fullmatch(r"[^\s'\"]{12,}", item)
            yield from [f"{key}: '{item}'"] if is_word else (key, *_texts(item))
    elif isinstance(value, list | tuple):
        words = [item for item in value if isinstance(item, str)]
        yield " ".join(words)
        yield from (text for item in value if not isinstance(item, str) for text in _texts(item))


def _map_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {change(key): _map_text(item, change) for key, item in value.items()}
    return [_map_text(item, change) for item in value] if isinstance(value, list | tuple) else value
