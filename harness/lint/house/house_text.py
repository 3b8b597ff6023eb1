"""A file lacks text that a house rule requires, or has text that one forbids.

A skill's text is the body of SKILL.md and the Markdown that it sends the model to. HTML comments don't count.

    house_rules:
      cost:
        when: {spawns: true}
        must_match: '(?i)\\bcost'
      dependencies:
        when: {names_program: true}
        must_have_heading: Dependencies
"""

from collections.abc import Iterator

from harness.lint.house import Applied, applied
from harness.lint.rule import Problems, Severity, Subject, has_phrase
from harness.spec.config import each
from harness.spec.expressions import expression
from harness.toolkit.model import Component

SEVERITY = Severity.ERROR


def check(subject: Subject) -> Problems:
    for house in applied(subject, lambda rule: rule.asks_of_text):
        for component in house.components:
            if not component.document.problem:
                for lack in _lacks(subject, house, component):
                    message = f"This {component.kind} has no {lack}."
                    yield house.problem(component.path, 1, message, "Add it to the body, outside comments.")
                yield from _forbidden(subject, house, component)


def _lacks(subject: Subject, house: Applied, component: Component) -> Iterator[str]:
    for text in each(house.rule.must_mention):
        if not subject.mentions(component, text):
            yield f"mention of `{text}`"
    for pattern in each(house.rule.must_match):
        if all(expression(pattern).search(body) is None for body in subject.bodies(component)):
            yield f"text that matches `{pattern}`"
    for title in each(house.rule.must_have_heading):
        document = component.document
        headings = (heading for heading in document.structure.headings if not document.in_comment(heading.start))
        if not any(has_phrase(heading.text.casefold(), title.lstrip("# ").casefold()) for heading in headings):
            yield f"heading `{title}`"


def _forbidden(subject: Subject, house: Applied, component: Component) -> Problems:
    for pattern in each(house.rule.must_not_match):
        for document in subject.texts_of(component):
            for match in expression(pattern).find_all(document.uncommented, document.frontmatter.end):
                message = f"This line matches `{pattern}`, which is forbidden."
                remedy = "Reword it."
                yield house.problem(document.path, document.line_at(match.start()), message, remedy, words=[match[0]])
