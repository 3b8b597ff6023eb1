"""The shell that the model is told to run, as against samples for a reader or for another machine."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from harness.lint.rule import language_of
from harness.prose.context import is_in_example
from harness.prose.instructions import Place, block_is_meant, is_introduced, lead_of
from harness.prose.lazy_regex import regex
from harness.prose.markdown import Span
from harness.toolkit.model import Component
from harness.toolkit.references import Reference, Relation, teaches_authoring
from harness.toolkit.tree import Document

_FENCE = regex(r"```(?:bash|sh|shell|zsh)\b[^\n]*\n((?:[^`]++|`(?!``))*+)")
_INLINE = regex(r"(?:[Rr]un|[Ee]xecute):? (`([^`\n]+)`)")
_SHELLS = ("bash", "sh", "shell", "zsh")
_POINTS_TO_IT = regex(
    r"(?i)^always\b|\b(?:must|like (?:this|so)|as follows|with|using|via|run(?:ning)?)\b[^.]*:$"
    r"|^(?:then,? |now )?(?!for |in |on |from )[a-z]+(?<!ing)(?<![^s]s) (?:the|an?|it|each|every|all|any)\b"
)
_A_FILES_TEXT = regex(
    r"(?i)\b(?:add|put|save|paste|create|write)\b.{0,60}(?:\b(?:script|file|hook|profile|crontab)\b|`…`:)"
)
_ELSEWHERE = regex(
    r"\b(?:CI|VM|(?i:ubuntu|debian|dockerfile|github actions|(?:on|in|inside) (?:the|a|your|each) (?:\w+ )?"
    r"(?:server|container|host|runner|pod|instance|node|cluster|device|sandbox)))\b"
)
_ADMINISTERS = regex(r"\A\s*#!|\b(?:sudo|apt(?:-get)?|yum|dnf|systemctl|ssh)\s|\$GITHUB_(?:ENV|OUTPUT)")


class Step(NamedTuple):
    document: Document
    block: Span
    start: int
    script: str

    def span(self, start: int, end: int) -> Span:
        return Span(self.start + start, self.start + end)

    @property
    def context(self) -> str:
        """Its heading, the sentence that leads to it, and what follows on its last line."""
        after = self.document.text[self.block.end : self.block.end + 200].partition("\n")[0].lstrip(" ,")
        return f"{self.document.section_at(self.start).text}\n{lead_of(self.document, self.block)}\n{after}"


def scripts_in(document: Document) -> Iterator[re.Match[str]]:
    """The text of each fence that may be shell. It needs no parser, so rules look here for a sign first."""
    return _FENCE.finditer(document.text, document.body_start)


def steps(component: Component, sign: re.Pattern[str] | None = None) -> Iterator[Step]:
    """Those of its own file in which `sign` is found: blocks, and what follows "run" in a sentence."""
    for step in (*_blocks(component.document, sign), *_inline(component.document, sign)):
        is_elsewhere = _ELSEWHERE.search(step.context) or _ADMINISTERS.search(step.script)
        is_a_sample = teaches_authoring(component) or is_in_example(
            Reference(Relation.PATH, "", step.document, step.start)
        )
        if not is_elsewhere and not is_a_sample:
            yield step


def _inline(document: Document, sign: re.Pattern[str] | None) -> Iterator[Step]:
    for match in document.matches(_INLINE, "run `", "run: `", "execute `"):
        if (not sign or sign.search(match[2])) and match[2][0] != "/" and not document.in_code_block(match.start()):
            place = Place(document, match.start())
            if place.opens_clause() and place.is_meant():
                yield Step(document, Span(*match.span(1)), match.start(2), match[2])


def _blocks(document: Document, sign: re.Pattern[str] | None) -> Iterator[Step]:
    found = {match.start(): match for match in scripts_in(document) if not sign or sign.search(match[1])}
    for block in document.structure.code_blocks if found else ():
        if (match := found.get(block.start)) and language_of(block) in _SHELLS:
            script = re.sub(r"(?m)^[ \t]*(?:> |\$ )", lambda margin: " " * len(margin[0]), match[1])
            if _is_ordered(document, block):
                yield Step(document, block, match.start(1), script)


def _is_ordered(document: Document, block: Span) -> bool:
    lead = lead_of(document, block)
    is_pointed_to = is_introduced(document, block) or _POINTS_TO_IT.search(lead)
    return bool(is_pointed_to) and not _A_FILES_TEXT.search(lead) and block_is_meant(document, block)
