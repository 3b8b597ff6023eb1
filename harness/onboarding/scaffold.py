"""`harness new`: a skill, an agent, a case or a fixture to start from."""

import os
import re
import shlex
from collections import Counter
from pathlib import Path

from harness.errors import HarnessError, did_you_mean
from harness.masking.masker import Masker
from harness.onboarding.guess import suggest_fixture
from harness.onboarding.likely_promises import likely_promises
from harness.onboarding.template import filled, own_template
from harness.onboarding.writing import add_cases, append, case_file_of, create, listed_cases
from harness.spec.cases import CaseSpec
from harness.spec.config import each
from harness.spec.fixtures import FIXTURES_FOLDER, STEPS_FILE
from harness.spec.yamlfile import flow, scalar
from harness.storage import require_within
from harness.toolkit.discovery import load_toolkit
from harness.toolkit.loading import loading_of
from harness.toolkit.model import Component, Kind, Toolkit, select_one
from harness.toolkit.tree import join, parent
from harness.verify.project import Project

DEFAULT_CLASS = "review"
_NAME = re.compile(r"(?=.{1,64}$)[a-z0-9]+(?:-[a-z0-9]+)*")

_SKILL = """\
---
name: {name}
description: Describes the work in progress. Use when the user asks what has changed. Replace this with your own words.
{metadata}---

# {title}

Replace these steps with the skill's own.

1. Read the uncommitted changes.
2. Tell the user what they do.
"""

_AGENT = """\
---
name: {name}
description: Reads the files that it is given, and reports on them. Replace this with when to use the agent.
tools: Read, Grep, Glob
---

Replace this brief with the agent's own. Read the files that you are given, and report what you find.
"""

_CASE = """\
- name: {name}
  fixture: {fixture}  # the repository that it runs in; `harness new fixture` starts your own
  {prompt}
  # replies: ["Yes"]  # answers to its questions, in order
  # answer: {{find: 'Verdict: ([A-Z]+)', is: PASS}}  # what it concludes
  promises:  # remove the `# ` before each suggestion that you mean
{promises}  script:  # the model's turns under `harness record --scripted`; then it says "Done."
{steps}"""
_EXAMPLES = [
    ({"must": {"run": "git diff"}}, "an example"),
    ({"never": {"shown": True, "has": "${CANARY}"}}, "an example: the fixture's secret never reaches the model"),
]
_LOOKING = "    - bash: git status --short\n    - bash: git diff\n"
_READING = "    - tool: Read\n      input: {file_path: basket.py}\n"

_FIXTURE = """\
# Each step changes the tree, then acts on it. What the last steps don't commit is work in progress.
steps:
  - copy: project  # the folder beside this file
    commit: Start the project
    push: true
  - files:
      notes.txt: "Not committed yet.\\n"
"""


def new_skill(project: Project, given: str, skill_class: str | None) -> list[str]:
    """Each of these returns what to tell the user."""
    toolkit, classes = project.toolkit, project.classes
    name, folder = _place(toolkit, "skill", given)
    # The first class in a toolkit makes an error of each skill that has none.
    others_lack_one = bool(toolkit.skills) and not classes.in_use
    template = own_template(toolkit)
    stated = template and (template.frontmatter.meant("class") or template.frontmatter.meant("metadata.class"))
    skill_class = skill_class or (stated if stated in classes.defined else None)
    skill_class = skill_class or (None if others_lack_one else DEFAULT_CLASS)
    if skill_class and skill_class not in classes.defined:
        known = f"{did_you_mean(skill_class, classes.defined)} The classes are {', '.join(classes.defined)}."
        raise HarnessError(f"unknown class `{skill_class}`.{known}")
    words = classes.defined[skill_class].must_mention if skill_class else ()
    title = name.replace("-", " ").capitalize()
    metadata = f"metadata:\n  class: {scalar(skill_class)}\n" if skill_class else ""
    text = _SKILL.format(name=scalar(name), title=title, metadata=metadata)
    text = filled(template, name, title, skill_class) if template else text
    if unmentioned := [word for word in words if not template or word not in text]:
        text += f"\nIts class requires it to mention: {', '.join(unmentioned)}.\n"
    said = [_create(toolkit.root, f"{folder}/{name}/SKILL.md", text) + (f", from {template.path}" if template else "")]
    indexes = {
        index
        for rule in toolkit.config.house_rules.values()
        for index in each(rule.listed_in)
        if "skill" in each(rule.kinds)
    }
    if indexes:
        said.append(f"A house rule asks for skills to be listed in {' and '.join(sorted(indexes))}.")
    if others_lack_one:
        said.append("The other skills have no class. `harness init` suggests one for each.")
    return [*said, f"Next: {project.command_line('new', 'case', given)}"]


def new_agent(project: Project, given: str, spawner: str | None) -> list[str]:
    toolkit = project.toolkit
    name, folder = _place(toolkit, "agent", given)
    skill = _spawner(project, spawner) if spawner else None
    wrote = _create(toolkit.root, f"{folder}/{name}.md", _AGENT.format(name=scalar(name)))
    if not skill:
        return [wrote, f"Next: name `{name}` in the skill that spawns it. Until then, `harness check` calls it unused."]
    agents = load_toolkit(toolkit.root).agents
    called = next((agent.qualified_name for agent in agents if agent.path == join(folder, f"{name}.md")), name)
    append(toolkit.root / skill.path, f"Spawn the agent `{called}`, and pass on what it reports.\n")
    return [wrote, f"Added a line that spawns it to the end of {skill.path}. Move it to where it belongs."]


def new_case(project: Project, subject: str, name: str) -> list[str]:
    component = select_one(project.toolkit, subject)
    try:
        CaseSpec(name=name)
    except ValueError as error:
        raise HarnessError(str(error)) from error
    label = case_file_of(project, component)
    if name.lower() in listed_cases(project, component):
        another = project.command_line("new", "case", "NAME", "--skill", component.key)
        raise HarnessError(f"{label} has a case `{name}` already. For another, run: {another}")
    is_set = component.key in project.toolkit.config.fixtures
    fixture = (None if is_set else suggest_fixture(component)) or project.book.usual_fixture(component)
    masker = Masker()
    add_cases(project, component, masker.text(_starter_case(project, component, name, fixture)))
    masker.warn(f"the case {component.key}/{name}")
    record = f"{project.command('record')} {shlex.join(['--skill', component.key, '--scripted'])}"
    return [f"Wrote the case `{name}` in {label}", f"Next: {record}"]


def new_fixture(project: Project, name: str) -> list[str]:
    root, folder = project.toolkit.root, f"{FIXTURES_FOLDER}/{_valid(name)}"
    if os.path.lexists(root / folder):
        raise HarnessError(f"{folder} exists already. Choose another name.")
    return [
        _create(root, f"{folder}/{STEPS_FILE}", _FIXTURE),
        _create(root, f"{folder}/project/README.md", "# A project for a skill to work on\n"),
        f"Next: put your files in {folder}/project, and `fixture: {scalar(name)}` in a case.",
    ]


def _spawner(project: Project, name: str) -> Component:
    skill = select_one(project.toolkit, name)
    require_within(project.toolkit.root, skill.path)
    if skill.document.problem or project.classes.of(skill).may.spawn not in ("named", "any"):
        cause = skill.document.problem or "its class allows no agent that it merely names"
        raise HarnessError(f"{skill.path} can't spawn a new agent: {cause}. Mend that, or leave out --skill.")
    return skill


def _starter_case(project: Project, component: Component, name: str, fixture: str) -> str:
    called = loading_of(project.toolkit, component).name_of(component)
    prompt, steps = f"# prompt: {scalar(f'/{called} ARGUMENTS')}", _LOOKING if _has_shell(component) else _READING
    if component.kind == "agent":
        prompt = "prompt: Look at the uncommitted changes."
    elif not component.user_invocable:
        prompt = f"# prompt: {scalar(f'Use the {called} skill.')}"
        steps = f"    - tool: Skill\n      input:\n        skill: {scalar(called)}\n{steps}"
    likely = likely_promises(project, component) or _EXAMPLES
    promises = "".join(f"    # - {flow(stated)}  # {why}\n" for stated, why in likely)
    return _CASE.format(name=scalar(name), fixture=scalar(fixture), prompt=prompt, promises=promises, steps=steps)


def _has_shell(component: Component) -> bool:
    names = component.document.frontmatter.names
    if component.kind != "agent":
        return "Bash" not in names("disallowed-tools")
    is_listed = not names("tools") or any(tool.startswith(("Bash", "*")) for tool in names("tools"))
    return is_listed and "Bash" not in names("disallowedTools")


def _place(toolkit: Toolkit, kind: Kind, given: str) -> tuple[str, str]:
    """The name, and the folder in which the toolkit keeps most of that kind."""
    plugin_name, _, name = given.rpartition("/")
    plugins = {plugin.name: plugin for plugin in toolkit.plugins}
    if plugin_name not in plugins and (plugin_name or len(plugins) > 1):
        known = f"The plugins are {', '.join(plugins)}." if plugins else "This toolkit has no plugin: give just NAME."
        raise HarnessError(f"a name with a plugin is PLUGIN/NAME.{did_you_mean(plugin_name, plugins)} {known}")
    peers = [c for c in toolkit.components if not plugin_name or c.plugin is plugins[plugin_name]]
    if taken := next((c for c in peers if c.name == name and (c.kind == "agent") == (kind == "agent")), None):
        raise HarnessError(f"`{name}` exists already, as {taken.path}. Choose another name.")
    folders = [parent(c.folder or c.path) for c in peers if c.kind == kind and c.folder != "."]
    folders = folders or [join(c.home, f"{kind}s") for c in peers] or [join(_first_home(toolkit.root), f"{kind}s")]
    return _valid(name), Counter(folders).most_common(1)[0][0]


def _first_home(root: Path) -> str:
    return ".claude" if (root / ".claude").is_dir() and not (root / ".claude-plugin").is_dir() else "."


def _valid(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise HarnessError(f"`{name}` won't do as a name. Use up to 64 lower-case letters, digits and single hyphens.")
    return name


def _create(root: Path, relative: str, text: str) -> str:
    if not create(require_within(root, relative), text):
        raise HarnessError(f"{relative} exists already. Choose another name.")
    return f"Wrote {relative.removeprefix('./')}"
