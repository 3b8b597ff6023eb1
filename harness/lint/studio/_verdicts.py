"""The preset's verdict on each skill."""

from harness.lint.catalogue import STUDIO
from harness.lint.findings import WHOLE_RUN, CheckResult, Compliance, Severity, SkillVerdict
from harness.lint.studio._reading import documents_of
from harness.lint.subject import Subject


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
