"""The folder holds no skill, agent, command, hook or marketplace.

A check of nothing proves nothing, so it fails. Skills are found as `<name>/SKILL.md` at any depth, and agents and
commands in the `agents/` and `commands/` of the root, of `.claude/`, of a plugin, or beside a `skills/`.

Give the toolkit's root. If its files were taken for fixtures, templates or copies, name them in harness.yaml:

    discover:
      include: [examples/]
"""

from harness.lint.rule import Problem, Problems, Severity, Subject

SEVERITY = Severity.ERROR
FIXED_BECAUSE = "a check of nothing proves nothing"


def check(subject: Subject) -> Problems:
    wiring = subject.wiring
    has_server = any(scope.plugin for _, scope in wiring.servers)
    if subject.toolkit.components or wiring.hook_tables or wiring.marketplaces or has_server:
        return
    remedy = "Give the root of a toolkit: a folder with `skills/<name>/SKILL.md`, `.claude/` or a plugin in it."
    if left_out := subject.toolkit.left_out:
        remedy = f"{left_out[0].path} was left out ({left_out[0].text}). See `discover` in harness.yaml."
    yield Problem(".", 1, "No skill, agent or command was found, so nothing was checked.", remedy)
