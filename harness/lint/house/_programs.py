"""Whether a skill needs a program that a machine may lack."""

import re

from harness.lint.subject import Subject
from harness.lint.wording import SHELL_LANGUAGES, language_of
from harness.shell.programs import ACTING_VERBS
from harness.shell.reader import read_shell
from harness.toolkit.document import Document
from harness.toolkit.model import Component

_ALWAYS_THERE = """
    alias awk basename bash break case cat cd chmod cmp comm continue cp cut date declare df diff dirname done du echo
    esac eval exit export expr false fi file find for function git grep head id in kill less ln local ls mkdir mktemp
    mv od paste printf ps pwd read readlink readonly realpath return rm rmdir sed seq set sh shift sleep sort source
    stat tail tar tee test touch tr trap true type uname uniq unset wait wc which whoami
"""
_WELL_KNOWN = """
    black brew bundle cmake composer deno dotnet eslint ffmpeg gitleaks gradle jq magick mmdc mypy node npx pandoc pip
    pip3 playwright prettier psql pytest python python3 rg ruff semgrep shellcheck sqlite3 trivy trufflehog tsc uvx yq
"""


def names_outside_program(subject: Subject, component: Component) -> bool:
    known = {*_WELL_KNOWN.split(), *ACTING_VERBS, *subject.toolkit.config.programs} - {"mail"}
    named = {name for document in subject.graph.documents(component) for name in _programs(document, known)}
    return bool(named.difference(_ALWAYS_THERE.split()))


def _programs(document: Document, known: set[str]) -> set[str]:
    """A word in a code span can be anything, so there it counts only if it is known, or is given an option."""
    names = set(re.findall(r"(?:\bcommand -v|`which) ([a-z][\w-]*)", document.uncommented))
    for block in document.structure.code_blocks:
        if language_of(block) in SHELL_LANGUAGES and not document.in_comment(block.start):
            script = document.text[block.start : block.end].strip().strip("`~").partition("\n")[2]
            commands = read_shell(re.sub(r"(?m)^\s*\$ ", "", script), placeholders=True)
            names.update(command.words[0].text for command in commands if command.words)
    for span in document.structure.code_spans:
        first, _, rest = span.text.partition(" ")
        if (first in known or re.match(r"(?:[a-z]+ )?--?[a-z]", rest)) and not document.in_comment(span.start):
            names.add(first)
    return {name for name in names if re.fullmatch(r"[a-z][a-z0-9-]+", name)}
