"""Fills the templates. All that they are given is escaped, and the page may load nothing."""

import re
from base64 import b64encode
from hashlib import sha256
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from harness.console.text import clipped, plural, printable
from harness.formats.case_words import notes, qualifiers, summary
from harness.formats.html.matrix import cells_of, lines_of
from harness.formats.html.skills import names_of
from harness.formats.survey import _words as survey_words

_TEMPLATES = Path(__file__).parent / "templates"
_DIFF_LINES = {"+": "added", "-": "removed", "@": "hunk"}


def fill(**context: object) -> str:
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(notes=notes, qualifiers=qualifiers, summary=summary, plural=plural)
    environment.filters.update(
        clipped=clipped, diff_lines=_diff_lines, prose=_prose, cells=cells_of, lines=lines_of, names=names_of
    )
    environment.globals.update(survey_words=survey_words, as_text=str)
    style, script = (Markup((_TEMPLATES / name).read_text("utf-8")) for name in ("page.css", "page.js"))
    policy = f"default-src 'none'; img-src data:; style-src '{_hash(style)}'; script-src '{_hash(script)}'"
    return environment.get_template("page.html").render(context, style=style, script=script, policy=policy)


def _visible(value: object) -> object:
    """A control character or a mark that reorders text could disguise a file's name."""
    return printable(value) if type(value) is str else value


def _prose(text: str) -> Markup:
    """Our own sentences put code between backticks."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(printable(text)))))


def _hash(source: str) -> str:
    return f"sha256-{b64encode(sha256(source.encode()).digest()).decode()}"


def _diff_lines(diff: str) -> list[tuple[str, str]]:
    return [(_DIFF_LINES.get(line[:1], "same"), line) for line in diff.split("\n")]
