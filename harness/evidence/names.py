"""Masks the parts of a name that are made up anew in each run: dates, times, ids and random suffixes."""

import re

_DAY = r"20\d\d(?P<joint>[-_.]?)(?:0[1-9]|1[0-2])(?P=joint)(?:[0-2]\d|3[01])"
_TIME = r"[-_T .]?(?:[01]\d|2[0-3])(?:[-_:.h]?[0-5]\d){1,2}(?:[-.]\d{3,6})?(?:Z|\+00:?00)?"
_DATE = re.compile(rf"(?<!\d)(?:{_DAY}(?:{_TIME})?|(?:1[7-9]|2[0-2])\d{{8}}(?:\d{{3}}){{0,3}})(?!\d)")
_UUID = re.compile(r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b", re.IGNORECASE)
_PART = re.compile(r"(?<![A-Za-z0-9])[A-Za-z0-9]{4,64}(?![A-Za-z0-9])")
_HEX = re.compile(r"(?=.*\d)(?=.*[a-f])[0-9a-f]{6,}")
# Such as README, utf8, OAuth2, Base64Encoder and getUserID.
_WORDS = re.compile(r"(?:[a-z]{2,}+|[A-Z]{1,2}[a-z]{2,}+|[A-Z]{2,}+)(?:\d*+[A-Z][a-z]{2,}+)*(?:[A-Z]{2,4})?\d*+|\d+")
_SCRATCH = ("$TMPDIR/", "/tmp/")


def masked(text: str) -> str:
    """`review-2026-03-01-0915.md` is `review-<date>.md`."""
    text = _DATE.sub("<date>", _UUID.sub("<random>", text))
    return _PART.sub(lambda part: "<random>" if _is_random(part, text) else part[0], text)


def _is_random(part: re.Match[str], text: str) -> bool:
    word, is_suffix = part[0], text[: part.start()].endswith(("-", "_", "."))
    if _HEX.fullmatch(word):
        return True
    if not is_suffix:
        return False
    # In the temporary folder, a number is a process's id, and mktemp's suffix can happen to look like words.
    if text.startswith(_SCRATCH) and (word.isdecimal() or (len(word) >= 6 and not word.islower())):
        return True
    return 6 <= len(word) <= 12 and not word.islower() and not _WORDS.fullmatch(word)
