"""JUnit XML. A broken contract is a failure, and evidence that is lacking is an error, so that neither shows green."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from harness.console import one_line, printable
from harness.formats.case_words import details, qualifiers, stray_details, summary
from harness.formats.escaping import in_workspace
from harness.verify.results import Assessment

_COUNTED = {"tests": "testcase", "failures": "*/failure", "errors": "*/error", "skipped": "*/skipped"}
_NO_TIME = "0"  # nothing is run, and some readers make NaN of a time that is left out


def render(assessment: Assessment) -> str:
    root = Element("testsuites", time=_NO_TIME)
    suite = SubElement(root, "testsuite", name="skill-harness", time=_NO_TIME)
    for case in assessment.cases:
        name = f"{case.case} (scripted)" if case.source == "script" else case.case
        test = _test(suite, case.skill, name, file=in_workspace(assessment.root, case.path))
        lines = [qualifiers(case), *details(case)]
        if case.verdict == "pass":
            # Jenkins and GitLab take this marker in a test's output for the name of a file to publish.
            SubElement(test, "system-out").text = _text(lines).replace("[[ATTACHMENT|", "[[ATTACHMENT |")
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
    SubElement(test, "failure" if kind == "fail" else "error", message=one_line(message), type=kind).text = _text(lines)


def _text(lines: list[str]) -> str:
    return printable("\n".join(filter(None, lines)))
