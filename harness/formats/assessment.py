"""The result of `harness assert`, in each format."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from typer import style

from harness.console import as_json, one_line, printable
from harness.formats.case_words import details, footnotes, in_brief, qualifiers, stray_details, summary
from harness.formats.escaping import annotation, block, cell, code, in_workspace
from harness.verify.results import VERDICTS, Assessment, CaseResult

_COLOURS = {"pass": "green", "missing": "yellow", "stale": "yellow", "inconclusive": "yellow", "fail": "red"}
MAX_BYTES = 1_000_000  # GitHub drops the whole of a step's summary if it is over 1 MiB
_COUNTED = {"tests": "testcase", "failures": "*/failure", "errors": "*/error", "skipped": "*/skipped"}
_NO_TIME = "0"  # nothing is run, and some readers make NaN of a time that is left out


def text(assessment: Assessment) -> str:
    """For a terminal. Failures come last, next to the summary."""
    cases = sorted(assessment.cases, key=lambda case: list(_COLOURS).index(case.verdict))
    lines = [line for case in cases for line in case_lines(case)]
    for stray in assessment.strays:
        lines.append(f"{style('STRAY', fg='yellow', bold=True)} {one_line(f'{stray.path}: {stray.message}')}")
        lines += [f"    Run: {one_line(stray.next)}"] if stray.next else []
    lines += ["", *footnotes(assessment), style(summary(assessment), bold=True)]
    if not assessment.cases and assessment.exempt:
        lines.append("To guard the first, run: harness try SKILL")
    elif not assessment.cases and not assessment.strays:
        lines.append("Check the toolkit's root, or give a skill its first case: harness new case SKILL")
    return "\n".join(lines).lstrip("\n")


def case_lines(case: CaseResult) -> list[str]:
    verdict = style(case.verdict.upper(), fg=_COLOURS[case.verdict], bold=True)
    words, lines = in_brief(case) if case.verdict == "pass" else (qualifiers(case), details(case))
    evidence = f" ({words})" if words else ""
    return [f"{verdict} {one_line(case.id + evidence)}", *(f"    {one_line(line)}" for line in lines)]


def json(assessment: Assessment) -> str:
    counts: dict[str, int] = {verdict: assessment.counts[verdict] for verdict in VERDICTS}
    summary = {**counts, "scripted": assessment.scripted, "exempt": len(assessment.exempt)}
    report = {"cases": assessment.cases, "strays": assessment.strays, "exempt": assessment.exempt, "summary": summary}
    return as_json(report)


def markdown(assessment: Assessment) -> str:
    """For a pull request or a job summary."""
    parts, room = [f"## Skill contracts\n\n{summary(assessment)}"], MAX_BYTES
    for part in _parts(assessment):
        if (room := room - len(part.encode()) - 1) < 0:
            parts.append("\nThe rest doesn't fit in a job summary. `--format text` lists it all.")
            break
        parts.append(part)
    return "\n".join(parts)


def _parts(assessment: Assessment) -> Iterator[str]:
    """The gravest first. The report can end after any of them."""
    passed = []
    for case in sorted(assessment.cases, key=lambda case: case.verdict != "fail"):
        lines = [*filter(None, [qualifiers(case)]), *details(case)]
        if case.verdict == "pass" and not case.gaps:  # the YAML of a gap needs its lines
            passed.append(f"| {cell(code(case.id))} | {cell(code('; '.join(filter(None, lines))))} |")
        else:
            yield f"\n### {code(case.id)}: {case.verdict}\n\n{block(lines)}"
    for stray in assessment.strays:
        yield f"\n### {code(stray.path)}: stray\n\n{block(stray_details(stray))}"
    if passed:
        yield "\n### Passed\n\n| Case | Evidence |\n|---|---|"
        yield from passed


def github(assessment: Assessment) -> str:
    """Annotations for GitHub Actions. Broken contracts come first, as only the first ten errors are shown."""
    lines = []
    for case in sorted(assessment.cases, key=lambda case: case.verdict != "fail"):
        if case.verdict != "pass" or case.blocked or case.gaps or case.unused_replies:
            title = f"{case.id}: {case.verdict}"
            message = "\n".join([f"{title} ({words})" if (words := qualifiers(case)) else title, *details(case)])
            level, file = "notice" if case.verdict == "pass" else "error", in_workspace(assessment.root, case.path)
            lines.append(annotation(level, message, file=file, line=1, title=title))
    for stray in assessment.strays:
        message = f"{stray.path}: " + "\n".join(stray_details(stray))
        lines.append(annotation("error", message, file=in_workspace(assessment.root, stray.path), title="Stray file"))
    level = "notice" if assessment.cases else "warning" if assessment.may_be_empty else "error"
    return "\n".join([*lines, annotation(level, summary(assessment))])


def junit(assessment: Assessment) -> str:
    """JUnit XML. A broken contract is a failure, and missing evidence is an error, so that neither shows green."""
    root = Element("testsuites", time=_NO_TIME)
    suite = SubElement(root, "testsuite", name="skill-harness", time=_NO_TIME)
    for case in assessment.cases:
        name = f"{case.case} (scripted)" if case.source == "script" else case.case
        test = _test(suite, case.skill, name, file=in_workspace(assessment.root, case.path))
        lines = [qualifiers(case), *details(case)]
        if case.verdict == "pass":
            # Jenkins and GitLab take this marker in a test's output for the name of a file to publish.
            SubElement(test, "system-out").text = _joined(lines).replace("[[ATTACHMENT|", "[[ATTACHMENT |")
        else:
            _problem(test, case.verdict, case.reason or case.violations[0].message, lines)
    for stray in assessment.strays:
        test = _test(suite, "stray", stray.path, file=in_workspace(assessment.root, stray.path))
        _problem(test, "stray", stray.message, stray_details(stray))
    for skill in assessment.exempt:
        SubElement(_test(suite, skill, "exempt"), "skipped", message="exempt in harness.yaml")
    if not assessment.cases and not assessment.may_be_empty:
        _problem(_test(suite, "toolkit", "any case"), "missing", summary(assessment), [summary(assessment)])
    for attribute, path in _COUNTED.items():
        suite.set(attribute, str(len(suite.findall(path))))
    indent(root)
    return tostring(root, encoding="us-ascii", xml_declaration=True).decode()  # type: ignore[no-any-return]


def _test(suite: Element, classname: str, name: str, **more: str) -> Element:
    attributes = {"classname": classname, "name": name, **more, "time": _NO_TIME}
    return SubElement(suite, "testcase", {key: one_line(value) for key, value in attributes.items()})


def _problem(test: Element, kind: str, message: str, lines: list[str]) -> None:
    """The lines must stand alone, as GitLab shows them without the message."""
    tag = "failure" if kind == "fail" else "error"
    SubElement(test, tag, message=one_line(message), type=kind).text = _joined(lines)


def _joined(lines: list[str]) -> str:
    return printable("\n".join(filter(None, lines)))


FORMATS = {"text": text, "github": github, "json": json, "junit": junit, "markdown": markdown}
