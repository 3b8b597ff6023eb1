"""S4 and S5: what a skill costs in tokens, and whether its pointers lead anywhere."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from harness.grade.items import body_of, description_of, key_line
from harness.grade.scoring.model import TOP, Axis, Weakness, mechanical
from harness.grade.scoring.structure import (
    MAX_BODY_LINES,
    body_lines,
    missing_readmes,
    name_prefix,
    reference_files,
    too_long,
)
from harness.lint.catalogue import REFERENTIAL
from harness.lint.engine import check_toolkit
from harness.lint.findings import Finding, Severity
from harness.spec.config import ScoringPreset
from harness.toolkit.model import Component, Toolkit
from harness.toolkit.references.files import links
from harness.toolkit.tree import is_within, normalise

FAR_TOO_LONG = 700
LONG_DESCRIPTION = 900
LONGEST_DESCRIPTION = 1024
"""The limit of the Agent Skills specification."""
HEAVY_BODY_BYTES = 20_000
"""About 5,000 tokens, which is all of a skill that Claude Code keeps when it compacts a conversation."""
SMALLEST_REFERENCE = 30
# With no house prefix, only `use /name` and `(use some-name)` are sure to mean a skill.
_POINTER = r"\buse /([a-z][\w-]*+)(?![/.]\w)|\(use ([a-z]\w*(?:-\w+)+)(?: instead)?\)"
_LOSSES = {Severity.ERROR: 2, Severity.WARNING: 1}

Deduction = tuple[int, Weakness]


def economy(toolkit: Toolkit, skill: Component, preset: ScoringPreset) -> Axis:
    lines = body_lines(skill)
    length = [(3 if lines > FAR_TOO_LONG else 2, too_long(skill))] if lines > MAX_BODY_LINES else []
    return _deduct([*length, *(_house_waste(toolkit, skill) if preset == "ywc" else _waste(skill))])


class Integrity:
    """S5. It rests on the references that `check` finds dead, which are searched for once."""

    def __init__(self, toolkit: Toolkit, names: Sequence[str] | None) -> None:
        self._toolkit, self._names = toolkit, names

    def __call__(self, toolkit: Toolkit, skill: Component, preset: ScoringPreset) -> Axis:
        pointer = (1, _dead_pointer(toolkit, skill, name_prefix(toolkit, preset)))
        if preset == "ywc":
            found = [(TOP, missing_readmes(toolkit, skill)), (2, _dead_link(toolkit, skill)), pointer]
        else:
            found = [*self._dead_references(skill), pointer]
        return _deduct([(points, evidence) for points, evidence in found if evidence])

    def _dead_references(self, skill: Component) -> Iterator[Deduction]:
        """A rule counts once, by its gravest finding."""
        own = (found for found in self._findings if is_within(found.path, skill.folder or skill.path))
        for found in {found.rule: found for found in own}.values():
            fix = f"Mend each `{found.rule}` that `harness check` lists."
            yield _LOSSES[found.severity], Weakness(found.path, found.line, found.message, fix)

    @cached_property
    def _findings(self) -> list[Finding]:
        findings = check_toolkit(self._toolkit, self._names, baseline=False, families=[REFERENTIAL]).findings
        return sorted((f for f in reversed(findings) if f.severity in _LOSSES), key=lambda f: _LOSSES[f.severity])


def _deduct(deductions: list[Deduction]) -> Axis:
    return mechanical(TOP - sum(points for points, _ in deductions), (evidence for _, evidence in deductions))


def _waste(skill: Component) -> Iterator[Deduction]:
    if (size := len(body_of(skill).encode())) > HEAVY_BODY_BYTES and body_lines(skill) <= MAX_BODY_LINES:
        problem = f"the body has {size:,} bytes. Claude Code keeps only about {HEAVY_BODY_BYTES:,} when it compacts"
        yield 1, Weakness(skill.path, 1, problem, too_long(skill).fix)
    if (size := len(description_of(skill))) > LONGEST_DESCRIPTION:
        fix = f"Cut the description to {LONGEST_DESCRIPTION:,} characters: every conversation pays for it."
        yield 1, Weakness(skill.path, key_line(skill), f"the description has {size:,} characters", fix)


def _house_waste(toolkit: Toolkit, skill: Component) -> Iterator[Deduction]:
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


def _dead_pointer(toolkit: Toolkit, skill: Component, prefix: str) -> Weakness | None:
    pattern = rf"\buse /?({re.escape(prefix)}[\w-]*\w)" if prefix else _POINTER
    for match in re.finditer(pattern, description_of(skill), re.A):
        name = match[match.lastindex or 0]
        if not (toolkit.called("skill", name) or toolkit.called("agent", name) or toolkit.called("command", name)):
            problem = f"the description points to `{name}`, which the toolkit doesn't have"
            return Weakness(skill.path, key_line(skill), problem, "Name a skill or agent that exists.")
    return None
