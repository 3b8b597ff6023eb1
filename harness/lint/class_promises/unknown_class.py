"""A class is neither built in nor defined in harness.yaml.

Nothing holds the skill to any promise, and `assert` calls its runs inconclusive.

Before:

    class: reviews

After:

    class: review
"""

from harness.errors import did_you_mean
from harness.lint.rule import Problem, Problems, Severity, Subject

SEVERITY = Severity.ERROR


def check(subject: Subject) -> Problems:
    defined = subject.classes.defined
    for component in subject.components:
        name = subject.classes.name_of(component)
        if name is not None and name not in defined:
            matter = component.document.frontmatter
            line = matter.line_of("metadata.class" if matter.meant("metadata.class") else "class")
            hint = did_you_mean(name.lower(), defined)
            remedy = f"{hint} The classes are {', '.join(defined)}; harness.yaml can add more."
            yield Problem(component.path, line, f"There is no class `{name}`.", remedy.strip(), words=[name])
