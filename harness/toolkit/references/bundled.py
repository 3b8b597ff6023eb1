"""Paths that look like files which a skill or plugin brings, rather than the user's."""

import re
from collections.abc import Iterable, Iterator

from harness.toolkit.document import Document
from harness.toolkit.patterns import regex
from harness.toolkit.references import Certainty, Reference, Relation

CUSTOMARY_FOLDERS = ("references", "reference", "scripts", "assets", "templates", "examples", "resources")
_VARIABLES = ("${claude_skill_dir}", "${claude_plugin_root}", "$claude_skill_dir", "$claude_plugin_root", "{basedir}")
_PATH = regex(r"(?:\$?\{\w+\}|\$\w+)?[\w./-]{1,300}+(?![{<\[$]|\*(?!\*)|(?<=/)\*)")
_ASCII_FILE = regex(r".*\.[A-Za-z][A-Za-z0-9]{0,7}(?![\w./-])", re.A)
_OPENERS = ("", *" \t\n`\"'(*@=:")


def bundled_paths(document: Document, own_folders: Iterable[str]) -> Iterator[Reference]:
    """One that starts with a variable of the runtime is certain."""
    text = document.text
    words = {f"{word.lower()}/" for word in (*CUSTOMARY_FOLDERS, *own_folders, "..")}
    if "claude_" in document.folded or "{basedir}" in document.folded:
        words.update(f"{variable}/" for variable in _VARIABLES)
    for offset in sorted(offset for word in words for offset in document.find(word)):
        start = offset - 2 if text[offset - 2 : offset] == "./" else offset
        is_link = text[start - 2 : start] == "](" or text[start - 3 : start] == "]: "
        if text[start - 1 : start] in _OPENERS and not is_link and (match := _PATH.match(text, start)):
            path, is_rooted = match[0].rstrip("."), match[0][0] in "${"
            file = _ASCII_FILE.match(path)
            if file or is_rooted:
                certainty = Certainty.CERTAIN if is_rooted and file else Certainty.LIKELY
                yield Reference(Relation.PATH, file[0] if file else path, document, start, certainty)
