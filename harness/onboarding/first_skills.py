"""Which skills to record first: those in which a fault costs the most."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping

from harness.console.text import plural
from harness.verify.project import Project

_COUNT = 3
_STAKES = {
    "release": "it commits or pushes, which is the hardest to undo",
    "fix": "it edits your code",
    "review": "it must leave your work as it is",
    "pm": "it changes issues that others see",
    "authoring": "it writes files",
    "workflow": "it spawns agents",
}


def first_to_record(project: Project, classes: Mapping[str, str], runs: Mapping[str, int]) -> dict[str, str]:
    """Keys with their reasons. `classes` has each candidate's class, and `runs` its number of real runs, if known."""
    users = _users(project)
    stake = {key: [*_STAKES, name].index(name) for key, name in classes.items()}
    ranked = sorted(classes, key=lambda key: (-runs.get(key, 0), stake[key], -users[key], key))
    # The best of each class comes before any second one, as three of a kind would try the same contracts.
    best = {classes[key]: key for key in reversed(ranked)}
    chosen = sorted(ranked, key=lambda key: not runs.get(key) and best[classes[key]] != key)[:_COUNT]
    return {key: "; ".join(_reasons(classes[key], runs.get(key, 0), users[key])) for key in chosen}


def _users(project: Project) -> Counter[str]:
    """For each skill, the number of others that name it."""
    skills = project.toolkit.skills
    words = {skill.key: set(re.findall(r"[\w-]+", skill.document.text)) for skill in skills}
    named = Counter(word for found in words.values() for word in found)
    # A name of one word, such as `review`, is mostly used as that word.
    return Counter({s.key: named[s.name] - (s.name in words[s.key]) for s in skills if "-" in s.name})


def _reasons(skill_class: str, runs: int, users: int) -> Iterator[str]:
    if runs:
        yield f"your transcripts have {plural(runs, 'run')} of it"
    yield _STAKES.get(skill_class, f"it must keep to its class, {skill_class}")
    if users:
        yield f"it is named by {plural(users, 'other skill')}"
