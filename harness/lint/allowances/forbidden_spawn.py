"""A skill forks, or spawns an agent, that its class doesn't allow.

`context: fork` and an explicit spawn are errors. Looser words, such as "have `checker` look" or "launch three
agents", are a warning. So is a spawn by one of its agents.

Before, in an advisory skill:

    Spawn `checker` to look at the change.

After:

    Look at the change.
"""

from harness.lint.allowances._held import held
from harness.lint.allowances._spawning import reached, spawns_of
from harness.lint.rule import Problem, Problems, Severity, Subject

SEVERITY = Severity.ERROR


def check(subject: Subject) -> Problems:
    for holder in held(subject):
        if any(may.spawn in ("named", "any") and 0 not in (may.max_spawns, may.max_depth) for may in holder.mays):
            continue
        against = f"{holder.who} may not spawn {'that one' if holder.may_spawn() else 'agents'}"
        remedy = holder.remedy("Have it do that work itself", "spawn")
        for spawn in spawns_of(subject, holder.component):
            if not holder.may_spawn(None if spawn.how == "unnamed" else spawn.name):
                deed = {"fork": f"forks into `{spawn.name}`", "unnamed": "starts agents"}.get(spawn.how)
                message = f"This {deed or f'spawns `{spawn.name}`'}, but {against}."
                severity = None if spawn.how in ("fork", "explicit") else Severity.WARNING
                yield Problem(spawn.document.path, spawn.line, message, remedy, severity, words=[spawn.name])
        for first, spawn in reached(subject, holder.component):
            if spawn is not first and holder.may_spawn(first.name) and not holder.may_spawn(spawn.name):
                message = f"`{first.name}` goes on to spawn `{spawn.name}`, but {against}."
                yield Problem(first.document.path, first.line, message, remedy, Severity.WARNING, words=[first.name])
