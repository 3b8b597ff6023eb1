"""An index leaves out a skill or agent, lists one that is gone, or miscounts them.

An entry is a path into `skills/`, `agents/` or `commands/`. It is also the name that opens a table row or a list
item, where at least half of the others in that table or list name something in the toolkit. So is a name in any
other column that holds such names. A bare word in a sentence is none. For an index of another
shape, give `entry`: a regular expression with one group, for the name.

    house_rules:
      catalogue:
        for: [skill, agent]
        listed_in: README.md
"""

import re
from collections import Counter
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
_COUNT = re.compile(r"(?<![\w.,~+–-])(\d{1,4})\** \**(skill|agent|command)s\b", re.I)
_NO_TOTAL = re.compile(r"(?i)\b(?:to|over|than|about|least|most|first|other|these|spawns?|runs?|uses?|adds?)\W+\Z")
_MARKED = re.compile(r"`/?([a-z][a-z0-9:-]*[a-z0-9])`")
_PLAIN = re.compile(r"(?:^|,) *([a-z][a-z0-9:-]*[a-z0-9]) *(?=,|$)")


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
                yield from _miscounts(subject, house, index) if subject.is_whole else ()


def _left_out(house: Applied, index: Document) -> Problems:
    if house.rule.entry:
        listed = {match[1] for match in expression(house.rule.entry).find_all(index.uncommented)}
    else:
        # A name in running text is no entry: it needs marks, or the place of one.
        marked = r"(?<=[`/\[*:])\w+(?:[.-]\w+)*|(?:(?<=\| )|(?<=# ))[\w.-]+(?= *(?:[|(:—–]|$))"
        words = re.findall(marked, index.uncommented, re.M)
        several = re.findall(r"\b\w+(?:-\w+)+(?:,? +(?:and )?\w+(?:-\w+)+)+", index.uncommented)
        drawings = (index.uncommented[start:end] for start, end, _ in index.structure.code_blocks)
        words += re.findall(r"\w+(?:[.-]\w+)+", " ".join([*several, *drawings]))
        listed = {*words, *(word.removesuffix(".md") for word in words)}
        listed.update(match[2] for match in _LEAD.finditer(index.uncommented))
        listed.update(name for _, name in _cells(index, {component.name for component in house.components}))
    for component in house.components:
        if listed.isdisjoint((component.name, component.qualified_name)):
            message = f"The {component.kind} `{component.name}` isn't in this index."
            yield house.problem(index.path, 1, message, "Add an entry for it.")


def _gone(subject: Subject, house: Applied, index: Document) -> Problems:
    known = {name for found in subject.toolkit.components for name in (found.name, found.qualified_name)}
    if house.rule.entry:
        entries = [(match.start(), match[1]) for match in expression(house.rule.entry).find_all(index.uncommented)]
    else:
        entries = [*_dead_paths(subject, index), *_leads(index, known), *_cells(index, known)]
    for offset, name in {(index.line_at(at), name): (at, name) for at, name in entries}.values():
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


def _cells(index: Document, known: set[str]) -> Iterator[tuple[int, str]]:
    """The names in each column where at least half are the toolkit's, or whose header says that they are."""
    for table in re.finditer(r"(?m)^(\|.*)\n\|[ |:-]+\n((?:\|.*\n?)+)", index.uncommented):
        columns: dict[int, list[tuple[int, str]]] = {}
        for row in re.finditer(".+", table[2]):
            for number, cell in enumerate(re.finditer(r"\|((?:\\.|[^|])*)", row[0])):
                names = _MARKED.findall(cell[1]) or [it for it in _PLAIN.findall(cell[1]) if "-" in it or it in known]
                columns.setdefault(number, []).extend((table.start(2) + row.start(), name) for name in names)
        for number, title in enumerate(table[1].split("|")[1:]):
            entries = columns.get(number, [])
            is_titled = re.fullmatch(r"(?i)\W*(?:(?:sub-?)?agents?(?: used| spawned)?|spawns)\W*", title)
            if not index.in_code_block(table.start()) and (
                is_titled or 2 * sum(name in known for _, name in entries) >= len(entries)
            ):
                yield from entries


def _miscounts(subject: Subject, house: Applied, index: Document) -> Problems:
    """A number is taken for the total if it is over half of it, and is not that of a plugin, a class or a section."""
    for stated in _COUNT.finditer(index.uncommented):
        number, kind, at = int(stated[1]), stated[2].lower(), stated.start()
        every = [found for found in subject.toolkit.components if found.kind == kind]
        start, end, _ = index.section_at(at)
        sizes = {len(every), sum(found.kind == kind for found in house.components)}
        sizes.add(sum(found.name in index.text[start:end] for found in every))
        sizes.update(Counter(found.plugin for found in every).values())
        sizes.update(Counter(map(subject.classes.name_of, every)).values())
        is_aside = index.in_code_block(at) or _NO_TOTAL.search(index.text, max(at - 20, 0), at)
        if kind in each(house.rule.kinds) and 2 * number > len(every) and number not in sizes and not is_aside:
            message = f"This index counts {number} {kind}s, but the toolkit has {len(every)}."
            yield house.problem(index.path, index.line_at(at), message, "Correct the number.", words=[stated[0]])
