"""S4 and S5: what a skill costs in tokens, and whether its pointers lead anywhere."""

import re
from collections.abc import Iterator

from harness.grade.items import description_of, key_line
from harness.grade.scoring.model import TOP, Axis, Weakness, mechanical
from harness.grade.scoring.structure import MAX_BODY_LINES, body_lines, missing_readmes, reference_files, too_long
from harness.toolkit.model import Component, Toolkit
from harness.toolkit.references.files import links
from harness.toolkit.tree import normalise

FAR_TOO_LONG = 700
LONG_DESCRIPTION = 900
SMALLEST_REFERENCE = 30
# With no house prefix, only `use /name` and `(use some-name)` are sure to mean a skill.
_POINTER = r"\buse /([a-z][\w-]*+)(?![/.]\w)|\(use ([a-z]\w*(?:-\w+)+)(?: instead)?\)"

Deduction = tuple[int, Weakness]


def economy(toolkit: Toolkit, skill: Component) -> Axis:
    return _deduct(list(_waste(toolkit, skill)))


def integrity(toolkit: Toolkit, skill: Component) -> Axis:
    readmes = missing_readmes(toolkit, skill)
    found = ((TOP, readmes), (2, _dead_link(toolkit, skill)), (1, _dead_pointer(toolkit, skill)))
    return _deduct([(points, evidence) for points, evidence in found if evidence])


def _deduct(deductions: list[Deduction]) -> Axis:
    return mechanical(TOP - sum(points for points, _ in deductions), (evidence for _, evidence in deductions))


def _waste(toolkit: Toolkit, skill: Component) -> Iterator[Deduction]:
    if (lines := body_lines(skill)) > MAX_BODY_LINES:
        yield 3 if lines > FAR_TOO_LONG else 2, too_long(skill)
    description = description_of(skill)
    if (is_long := len(description) >= LONG_DESCRIPTION) or re.search(r"Step \d", description):
        problem = f"the description has {len(description)} characters" if is_long else "the description lists steps"
        fix = f"Say only when to use the skill, in under {LONG_DESCRIPTION} characters: every conversation pays for it."
        yield 1, Weakness(skill.path, key_line(skill), problem, fix)
    for path in reference_files(toolkit, skill):
        if (lines := len(toolkit.tree.document(path).text.splitlines())) < SMALLEST_REFERENCE:
            problem = f"this reference has {lines} lines, under {SMALLEST_REFERENCE}"
            yield 1, Weakness(path, 1, problem, "Move it into SKILL.md, which saves a read.")
            return


def _dead_link(toolkit: Toolkit, skill: Component) -> Weakness | None:
    if "references/" not in skill.document.text:
        return None
    for link in links(skill.document):
        path = normalise(skill.folder or ".", link.target)
        is_ours = link.target.removeprefix("./").startswith("references/")
        if is_ours and not (path and (toolkit.tree.is_file(path) or toolkit.tree.is_folder(path))):
            return Weakness(skill.path, link.line, f"`{link.target}` doesn't exist", "Add the file, or mend the link.")
    return None


def _dead_pointer(toolkit: Toolkit, skill: Component) -> Weakness | None:
    prefix = toolkit.config.grade.style.name_prefix
    pattern = rf"\buse /?({re.escape(prefix)}[\w-]*\w)" if prefix else _POINTER
    for match in re.finditer(pattern, description_of(skill), re.A):
        name = match[match.lastindex or 0]
        if not (toolkit.called("skill", name) or toolkit.called("agent", name) or toolkit.called("command", name)):
            problem = f"the description points to `{name}`, which the toolkit doesn't have"
            return Weakness(skill.path, key_line(skill), problem, "Name a skill or agent that exists.")
    return None
