"""An index leaves out a skill or agent, or lists one that is gone.

An entry is a path into `skills/`, `agents/` or `commands/`. It is also the name that opens a table row or a list
item, where at least half of the others in that table or list name something in the toolkit. For an index of another
shape, give `entry`: a regular expression with one group, for the name.

    house_rules:
      catalogue:
        for: [skill, agent]
        listed_in: README.md
"""

import re
from collections.abc import Iterator

from harness.errors import did_you_mean
from harness.lint.house import Applied, applied
from harness.lint.rule import Problems, Severity, Subject
from harness.spec.config import CONFIG_FILE, each
from harness.spec.expressions import expression
from harness.toolkit.claude_code import BUILT_IN_AGENTS
from harness.toolkit.tree import Document, normalise, parent

LAYER = 2
SEVERITY = Severity.ERROR

_PATH = re.compile(r"[(`]((?:[\w.-]+/)*(?:skills/([\w-]+)(?:/SKILL\.md|/)?|(?:agents|commands)/([\w-]+)\.md))[)`#]")
_RUN = re.compile(r"(?:^[ \t]*(?:\||[-*+] |\d+\. ).*\n?(?:^[ \t]+\S.*\n?)*)+", re.M)
_LEAD = re.compile(r"^(?:\||[-*+] |\d+\. ) *([\[*`/]*)(\w[\w:-]*\w)(?:[\]*`]| [\[<]| *(?:[|:—–]|- |$))", re.M)


def check(subject: Subject) -> Problems:
    tree = subject.toolkit.tree
    for house in applied(subject, lambda rule: rule.listed_in):
        for given in each(house.rule.listed_in):
            path = normalise(".", given)
            if not path or not tree.is_file(path):
                yield house.problem(CONFIG_FILE, 1, f"There is no index `{given}`.", "Add it, or correct `listed_in`.")
            elif (index := tree.document(path)).problem:
                yield house.problem(path, 1, f"This index wasn't checked: {index.problem}.", "Make it readable.")
            else:
                yield from _left_out(house, index)
                yield from _gone(subject, house, index) if subject.is_whole else ()


def _left_out(house: Applied, index: Document) -> Problems:
    if house.rule.entry:
        listed = {match[1] for match in expression(house.rule.entry).find_all(index.uncommented)}
    else:
        # A name of one word is also just a word, so it needs marks, or the place of an entry.
        marked = r"\w+(?:[.-]\w+)+|(?<=[`/\[*:])\w+|(?:(?<=\| )|(?<=# ))\w+(?= *(?:\||$))"
        words = re.findall(marked, index.uncommented, re.M)
        listed = {*words, *(word.removesuffix(".md") for word in words)}
        listed.update(match[2] for match in _LEAD.finditer(index.uncommented))
    for component in house.components:
        if listed.isdisjoint((component.name, component.qualified_name)):
            message = f"The {component.kind} `{component.name}` isn't in this index."
            yield house.problem(index.path, 1, message, "Add an entry for it.")


def _gone(subject: Subject, house: Applied, index: Document) -> Problems:
    known = {name for found in subject.toolkit.components for name in (found.name, found.qualified_name)}
    if house.rule.entry:
        entries = [(match.start(), match[1]) for match in expression(house.rule.entry).find_all(index.uncommented)]
    else:
        entries = [*_dead_paths(subject, index), *_leads(index, known)]
    for offset, name in entries:
        if name and name not in known and name not in BUILT_IN_AGENTS:
            message = f"This index lists `{name}`, which the toolkit doesn't have."
            remedy = f"Remove the entry.{did_you_mean(name, known)}"
            yield house.problem(index.path, index.line_at(offset), message, remedy, words=[name])


def _dead_paths(subject: Subject, index: Document) -> Iterator[tuple[int, str]]:
    tree = subject.toolkit.tree
    for match in _PATH.finditer(index.uncommented):
        places = filter(None, (normalise(folder, match[1]) for folder in (".", parent(index.path))))
        is_example = re.match(r"(?:my|your|example)-|name$", name := match[2] or match[3])
        if not is_example and not any(tree.is_file(place) or tree.is_folder(place) for place in places):
            yield from () if index.in_code_block(match.start()) else [(match.start(), name)]


def _leads(index: Document, known: set[str]) -> Iterator[tuple[int, str]]:
    for run in _RUN.finditer(index.uncommented):
        rule = re.search(r"(?m)^[ |:-]*-{3}[ |:-]*$", run[0])  # what stands above it is the table's header
        leads = list(_LEAD.finditer(index.uncommented, run.start() + (rule.end() if rule else 0), run.end()))
        styles = [lead[1] for lead in leads if lead[2] in known]
        if styles and 2 * len(styles) >= len(leads):
            yield from ((lead.start(), lead[2]) for lead in leads if lead[1] in styles and lead[2].islower())
