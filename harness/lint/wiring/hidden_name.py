"""Two things have one name, so one of them is never reached.

In a plugin, a command hides the skill of the same name, even from the Skill tool. In a project, the skill hides the
command. Of two skills of one plugin, or two entries of one marketplace, only one counts. A command with
`disable-model-invocation: true` leaves its plugin's skill to the model, and is passed over.

Before:

    commands/review.md
    skills/review/SKILL.md

After:

    skills/review/SKILL.md
"""

from harness.lint.rule import Problem, Problems, Severity, Subject, about
from harness.toolkit.model import Component

SEVERITY = Severity.WARNING


def check(subject: Subject) -> Problems:
    toolkit = subject.toolkit
    for skill in (skill for skill in toolkit.skills if not skill.is_grouped and ".claude-plugin/" not in skill.path):
        for command in (other for other in toolkit.called("command", skill.name) if _clash(skill, other)):
            if command.model_invocable or not skill.plugin:
                hidden, winner = (skill, command) if skill.plugin else (command, skill)
                message = f"This {hidden.kind} is never reached: {winner.path} has the same name."
                remedy = "Rename one, or delete the command: a skill can be typed with a slash too."
                yield Problem(hidden.path, 1, message, remedy, cause=f"command {skill.home}")
        first = next(other for other in toolkit.called("skill", skill.name) if _clash(skill, other))
        if first is not skill and skill.plugin:
            message = f"{first.path} has the same name, and only one of the two is reached."
            yield Problem(skill.path, 1, message, "Rename one of the folders.")
    for marketplace in subject.wiring.marketplaces:
        seen: set[str] = set()
        for name in (entry["name"] for entry in marketplace["plugins"].items()):
            if name.text in seen:
                message = f"An earlier entry is named `{name.text}` too, so only one can be installed."
                yield about(name, message, "Rename it.")
            seen.update([name.text] if name.text else ())


def _clash(skill: Component, other: Component) -> bool:
    is_together = other.plugin is skill.plugin and (skill.plugin is not None or other.home == skill.home)
    return is_together and other.name == skill.name and not other.is_grouped
