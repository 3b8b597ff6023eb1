"""Whether a skill read then as it does now."""

import re

from harness.toolkit.model import Component

_FILLED_IN = r"```!.*?```|!`[^`]+`|\$\{(?:CLAUDE_\w+|user_config\.\w+)\}|\\?\$(?:ARGUMENTS(?:\[\d+\])?|\d+{})"
_ADDED = re.compile(r"\ABase directory for this skill: .*|(?s:\n\s*ARGUMENTS: .*)")


def is_same_text(component: Component, then: str | None) -> bool | None:
    """What the runtime fills in may be anything. None if the transcript has no text, or only its start."""
    if then is None:
        return None
    document = component.document
    named = "".join(f"|{re.escape(name)}\\b" for name in document.frontmatter.names("arguments"))
    pieces = re.split(
        _FILLED_IN.replace("{})", f"{named})"), document.text[document.frontmatter.end :], flags=re.DOTALL
    )
    parts = ["".join(piece.split()) for piece in pieces]
    whole = "".join(re.sub(r"\ABase directory for this skill: .*", "", then).split())
    text = "".join(_ADDED.sub("", then).split())
    if _fits(text, parts) or _fits(whole, parts):
        return True
    start = text.removesuffix("…")
    begins_alike = parts[0].startswith(start) or (len(parts) > 1 and start.startswith(parts[0]))
    return None if start != text and begins_alike else False


def _fits(text: str, parts: list[str]) -> bool:
    first, *rest = parts
    if not rest or not text.startswith(first):
        return text == first
    at = len(first)
    for part in rest[:-1]:
        if (at := text.find(part, at)) < 0:
            return False
        at += len(part)
    return text[at:].endswith(rest[-1])
