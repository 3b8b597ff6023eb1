"""The seven checks that `--preset studio` adds. They read SKILL.md and its `references/` folder as one skill."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from harness.lint.catalogue import STUDIO
from harness.lint.findings import WHOLE_RUN, CheckResult, Compliance, SkillVerdict
from harness.lint.rule import Severity, Subject, body_of
from harness.toolkit.model import Component
from harness.toolkit.tree import Document, is_within, join


class WholeSkill(NamedTuple):
    skill: Component
    documents: list[Document]
    """SKILL.md comes first."""

    def has(self, pattern: str) -> bool:
        return any(re.search(pattern, body_of(document)) for document in self.documents)

    def says(self, pattern: str, *first_words: str) -> bool:
        """As `has`, and far quicker, for a pattern that can only start at one of `first_words`."""
        starts = ((doc, offset) for doc in self.documents for word in first_words for offset in doc.find(word))
        match = re.compile(pattern).match
        return any(offset >= doc.frontmatter.end and match(doc.uncommented, offset) for doc, offset in starts)

    def phases(self) -> int:
        """The distinct headings of level 2, or the numbered phases of any level, whichever are more."""
        headings = [(doc, heading) for doc in self.documents for heading in doc.structure.headings]
        second_level = {
            heading.text
            for document, heading in headings
            if re.match(r"##(?!#)|[^#].*\n *-+\s*$", document.text[heading.start : heading.end])
        }
        numbered = {match[1] for _, heading in headings if (match := re.match(r"(?i)\W*phase (\d\w*)", heading.text))}
        return max(len(second_level), len(numbered))


def documents_of(subject: Subject, skill: Component) -> list[Document]:
    references = join(skill.folder or ".", "references")
    return [skill.document, *(doc for doc in subject.graph.prose_of(skill) if is_within(doc.path, references))]


def whole_skills(subject: Subject) -> Iterator[WholeSkill]:
    """Those that could be read in full. What the others seem to lack may be in the part that wasn't read."""
    for skill in subject.skills:
        documents = documents_of(subject, skill)
        if not any(document.problem for document in documents):
            yield WholeSkill(skill, documents)


def verdicts_of(subject: Subject, result: CheckResult) -> list[SkillVerdict]:
    """`result` still has what a baseline accepts: accepting a finding doesn't make a skill compliant."""
    rules = STUDIO.names()
    findings = [found for found in result.findings if found.rule in rules and found.severity is not Severity.NOTICE]
    for_all = [f"the rule {finding.rule} crashed" for finding in findings if finding.path == WHOLE_RUN]
    if set(rules) <= set(result.turned_off):
        for_all.append("all of the preset's rules are turned off")
    verdicts = []
    for skill in subject.skills:
        own = [finding for finding in findings if finding.path == skill.path]
        gaps = [*for_all, *(f"{doc.path}: {doc.problem}" for doc in documents_of(subject, skill) if doc.problem)]
        if any(finding.severity is Severity.ERROR for finding in own):
            verdict = Compliance.NON_COMPLIANT
        else:
            verdict = Compliance.WARNINGS if own else Compliance.NOT_ASSESSED if gaps else Compliance.COMPLIANT
        rules_broken = sorted({finding.rule for finding in own})
        verdicts.append(SkillVerdict(skill.key, skill.path, verdict, rules_broken, "; ".join(gaps) or None))
    return verdicts
