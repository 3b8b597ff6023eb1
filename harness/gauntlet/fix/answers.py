"""What a skill's cases expect it to say. Whoever repairs the skill must neither see that nor write it in."""

import re
from collections.abc import Iterable
from contextlib import suppress

from harness.spec.expressions import TooSlow, expression
from harness.spec.promises import SPEECH
from harness.toolkit.casebook import Case
from harness.verify.project import Project
from harness.verify.proof import each_expected

WITHHELD = "[withheld]"
_SENTENCE = re.compile(r"(?:[^.!?\n]|[.!?](?!\s))+[.!?]?")


class Answers:
    def __init__(self, project: Project, cases: Iterable[Case]) -> None:
        texts, patterns = set[str](), set[str]()
        for case in cases:
            texts.update(each_expected(case.spec.expect.reply))
            for promise in project.promises(case):
                texts.update(filter(None, (promise.judged,)))
                if promise.subject and promise.subject.kind in (*SPEECH, "write", "commit"):
                    patterns.update(filter(None, [promise.subject.has if promise.must else promise.subject.lacks]))
        self.texts = sorted(map(str.strip, texts | patterns), key=lambda text: (-len(text), text))
        """A pattern's own source is among them."""
        self._patterns = sorted(patterns)

    def withheld(self, text: str) -> str:
        """A pattern can't say where its match ends, so the whole sentence goes."""
        for wanted in self.texts:
            words = map(re.escape, re.findall(r"[^\W_]+|[^\s*_`]", wanted) or wanted.split())
            text = re.sub(r"[\s*_`]*".join(words), WITHHELD, text, flags=re.IGNORECASE)
        return _SENTENCE.sub(lambda found: WITHHELD if self._is_in(found[0]) else found[0], text)

    def starts(self, text: str) -> bool:
        """Whether a message that began so would be what is expected."""
        return any(plain(text).startswith(plain(wanted)) for wanted in self.texts if plain(wanted)) or self._fits(text)

    def _is_in(self, sentence: str) -> bool:
        """An anchored pattern fits only from the word at which the answer starts."""
        starts = [word.start() for word in re.finditer(r"\b\w", sentence)]
        return any(self._fits(sentence[start:]) for start in (0, *starts))

    def _fits(self, text: str) -> bool:
        with suppress(TooSlow):
            forms = (text, text.rstrip(" .\"'`*”’"))
            return any(expression(source).search(form) == 0 for source in self._patterns for form in forms)
        return True


def plain(text: str) -> str:
    """Without letter case, emphasis, quotation marks, invisible characters or layout."""
    return " ".join(
        re.sub(r"[*_`\"“”\xad\u200b-\u200f\u2060\ufeff]|<!--|-->", "", text).replace("’", "'").lower().split()
    )
