"""An agent preloads a skill that doesn't exist, or that can't be preloaded.

Claude Code skips it without a word, and the agent works without those instructions. A skill with
`disable-model-invocation: true` is skipped too. One of a plugin that isn't in this toolkit is a notice.

Before:

    skills: [house-stile]

After:

    skills: [house-style]
"""

import re

from harness.lint.rule import Problem, Problems, Severity, Subject
from harness.toolkit.claude_code import BUILT_IN_SKILLS, WIDELY_INSTALLED_SKILLS
from harness.toolkit.model import Component, Toolkit
from harness.toolkit.tree import join

SEVERITY = Severity.ERROR
GROUPED = True
_COMMON = "it is a common skill of another plugin"


def check(subject: Subject) -> Problems:
    toolkit = subject.toolkit
    for agent in subject.agents:
        for reference, skill in subject.graph.preloads(agent):
            name, line = reference.target, reference.line
            if skill and not skill.model_invocable:
                message = f"`{name}` isn't preloaded, as it has `disable-model-invocation: true`."
                remedy = f"Remove that key from {skill.path}, or the skill from here."
                yield Problem(agent.path, line, message, remedy, span=reference.span, cause=agent.path)
            if skill or name in BUILT_IN_SKILLS or toolkit.tree.is_out_of_sight(join(agent.home, f"skills/{name}")):
                continue
            plugin = toolkit.foreign_plugin(name) or _plugin_in_readme(toolkit, agent, name)
            if plugin or name in WIDELY_INSTALLED_SKILLS:
                why = f"the plugin `{plugin}` isn't in this toolkit" if plugin else _COMMON
                message = f"`{name}` wasn't checked: {why}."
                remedy = "Tell your users that they need that plugin."
                yield Problem(agent.path, line, message, remedy, Severity.NOTICE, words=[name])
            else:
                close = toolkit.callable_names.nearest(name)
                remedy = f"Did you mean `{close}`?" if close else "Add the skill, or remove it from `skills`."
                yield Problem(agent.path, line, f"There is no skill `{name}` to preload.", remedy, span=reference.span)


def _plugin_in_readme(toolkit: Toolkit, agent: Component, name: str) -> str | None:
    """The other plugin whose prefix the README gives to this skill."""
    readme = toolkit.tree.document(join(agent.home, "README.md")).text
    return next(filter(None, map(toolkit.foreign_plugin, re.findall(rf"`([\w-]+:{re.escape(name)})`", readme))), None)
