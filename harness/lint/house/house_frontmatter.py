"""Frontmatter lacks a key that a house rule requires, or doesn't fit its JSON Schema.

The schema is of draft 2020-12, unless its `$schema` says otherwise. It stands in harness.yaml, or in a JSON or YAML
file of the toolkit. `format: semver` asks for a semantic version.

    house_rules:
      versioned:
        required_keys: [version, author]
        schema: {properties: {version: {type: string, format: semver}}}
"""

from harness.lint.house import applied
from harness.lint.rule import Problems, Severity, Subject
from harness.spec.config import each

LAYER = 1
SEVERITY = Severity.ERROR


def check(subject: Subject) -> Problems:
    parsed = set(subject.parsed)
    for house in applied(subject, lambda rule: rule.asks_of_frontmatter):
        components = [component for component in house.components if component in parsed]
        for component in components:
            matter = component.document.frontmatter
            for key in each(house.rule.required_keys):
                if not matter.meant(key) and not matter.meant(f"metadata.{key}"):
                    message = f"The frontmatter has no `{key}`."
                    remedy = f"Give `{key}` a value."
                    yield house.problem(component.path, matter.line_of(key), message, remedy, words=[key])
        if house.rule.schema:
            from harness.lint.house._schema import misfits  # jsonschema is slow to import

            yield from misfits(subject, house, components)
