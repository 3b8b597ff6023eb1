"""A skill has no class, in a toolkit whose other skills have one.

Nothing holds it to any promise, and `assert` calls its runs inconclusive. Agents and commands need no class.

Before:

    name: tidy

After:

    name: tidy
    metadata:
      class: fix
"""

from harness.lint.rule import Problem, Problems, Severity, Subject

SEVERITY = Severity.ERROR


def check(subject: Subject) -> Problems:
    classes = subject.classes
    for skill in subject.skills if classes.in_use else ():
        if classes.name_of(skill) is None and not skill.document.problem:
            remedy = f"Add `metadata.class` to its frontmatter. The classes are {', '.join(classes.defined)}."
            message = f"The skill `{skill.name}` has no class, and other skills have one."
            yield Problem(skill.path, 1, message, remedy, words=[skill.name])
