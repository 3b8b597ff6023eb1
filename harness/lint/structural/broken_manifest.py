"""A plugin.json or marketplace.json can't be read, so what it declares doesn't load.

It must be a JSON object with a `name`. JSON allows no comments, and no comma after the last item.

Before:

    {"name": "kit",}

After:

    {"name": "kit"}
"""

from harness.lint.rule import Problem, Problems, Severity, Subject

SEVERITY = Severity.ERROR


def check(subject: Subject) -> Problems:
    chosen = {component.plugin.manifest for component in subject.components if component.plugin}
    for path, cause, line in subject.toolkit.broken_manifests:
        if subject.is_whole or path in chosen:
            yield Problem(path, line, f"This manifest doesn't load: {cause}.", "Make it a JSON object with a `name`.")
