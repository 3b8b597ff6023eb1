"""JUnit XML. A broken contract is a failure, and evidence that is lacking is an error, so that neither shows green."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from harness.report.case_words import details, qualifiers, summary
from harness.report.terminal import one_line, printable
from harness.verdicts.model import Assessment


def render(assessment: Assessment) -> str:
    suite = Element("testsuite", name="skill-harness")
    for case in assessment.cases:
        name = f"{case.case} (scripted)" if case.source == "script" else case.case
        test = _test(suite, case.skill, name, case.path)
        text = printable("\n".join([qualifiers(case), *details(case)]))
        if case.verdict == "pass":
            SubElement(test, "system-out").text = text
        else:
            message = one_line(case.reason or case.violations[0].message)
            SubElement(
                test, "failure" if case.verdict == "fail" else "error", message=message, type=case.verdict
            ).text = text
    for stray in assessment.strays:
        SubElement(
            _test(suite, "stray", stray.path, stray.path), "error", message=one_line(stray.message), type="stray"
        )
    for skill in assessment.exempt:
        SubElement(_test(suite, skill, "exempt"), "skipped", message="exempt in harness.yaml")
    if not assessment.cases:
        SubElement(_test(suite, "toolkit", "any case"), "error", message=summary(assessment), type="missing")
    for attribute, path in (
        ("tests", "testcase"),
        ("failures", "*/failure"),
        ("errors", "*/error"),
        ("skipped", "*/skipped"),
    ):
        suite.set(attribute, str(len(suite.findall(path))))
    root = Element("testsuites")
    root.append(suite)
    indent(root)
    return tostring(root, encoding="us-ascii", xml_declaration=True).decode()  # type: ignore[no-any-return]


def _test(suite: Element, classname: str, name: str, file: str = "") -> Element:
    return SubElement(suite, "testcase", classname=one_line(classname), name=one_line(name), file=one_line(file))
