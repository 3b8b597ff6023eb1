"""A skill lacks text that its class requires under `must_mention`.

The text must stand, in the same case and as whole words, in the body of SKILL.md or in other Markdown in its folder.
Frontmatter, HTML comments and a README don't count.

    classes:
      gate:
        extends: review
        must_mention: [PASS, BLOCK]
"""

from harness.lint.allowances._held import held
from harness.lint.rule import Problem, Problems, Severity, Subject

SEVERITY = Severity.ERROR


def check(subject: Subject) -> Problems:
    for holder in held(subject):
        component = holder.component
        for text in subject.classes.of(component).must_mention:
            if not subject.mentions(component, text):
                message = f"There is no mention of `{text}`, which {holder.who} must have."
                yield Problem(component.path, 1, message, "Add it to the body, outside comments.")
