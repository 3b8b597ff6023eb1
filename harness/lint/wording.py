"""Whether a component's text says something. Frontmatter and HTML comments don't count."""

import re
from collections.abc import Iterator

from harness.lint.subject import Subject
from harness.toolkit.document import Document
from harness.toolkit.markdown import Span
from harness.toolkit.model import Component

SHELL_LANGUAGES = frozenset({"sh", "bash", "zsh", "shell", "console", "shell-session", "fish", "powershell", "pwsh"})
_FOR_PEOPLE = ("readme", "changelog", "license", "licence", "notice", "contributing")
# Latin, Greek and Cyrillic. In Chinese, Japanese and Korean, a word may end with no space after it.
_LETTER = "[A-Za-z0-9À-ÖØ-öø-ɏ\u1e00-\u1eff\u0386-\u052f]"


def texts_of(subject: Subject, component: Component) -> list[Document]:
    """What a component brings for the model to read."""
    documents = subject.graph.documents(component)
    own = component.document
    return [doc for doc in documents if doc is own or not doc.path.rpartition("/")[2].lower().startswith(_FOR_PEOPLE)]


def bodies(subject: Subject, component: Component) -> Iterator[str]:
    return (document.uncommented[document.frontmatter.end :] for document in texts_of(subject, component))


def mentions(subject: Subject, component: Component, phrase: str) -> bool:
    return any(has_phrase(body, phrase) for body in bodies(subject, component))


def has_phrase(text: str, phrase: str) -> bool:
    """As whole words, wherever the lines wrap: `§A3` isn't in `§A30`, nor `PASS` in `BYPASS`."""
    from unicodedata import normalize

    words = r"[\s>]+".join(map(re.escape, normalize("NFC", phrase).split()))
    pattern = rf"(?:(?<!{_LETTER})|(?!{_LETTER})){words}(?:(?!{_LETTER})|(?<!{_LETTER}))"
    return re.search(pattern, normalize("NFC", text)) is not None


def language_of(block: Span) -> str:
    return "".join(block.text.lower().split()[:1])
