"""What a hook case is about. Hooks and deny rules are no component, so one is made to stand for them."""

from msgspec.structs import replace

from harness.errors import did_you_mean
from harness.spec.cases import HOOK_PREFIX, CaseSpec
from harness.spec.hook_calls import probes
from harness.spec.script import Action, Script
from harness.spec.yamlfile import Misfit
from harness.toolkit.document import Document
from harness.toolkit.loading import loading_of
from harness.toolkit.model import Component, Plugin, Toolkit
from harness.toolkit.tree import join

_PROMPT = "Try each call."


def stand_in(key: str, plugin: Plugin | None = None, path: str = ".claude/settings.json") -> Component:
    name = key.removeprefix(HOOK_PREFIX)
    project, home = (None, plugin.root) if plugin else (".", ".claude")
    return Component("hook", name, name, key, path, None, plugin, project, home, {}, None, False, Document(path))


def hook_case(toolkit: Toolkit, key: str, spec: CaseSpec) -> tuple[Component, CaseSpec]:
    """Whose hooks are loaded, and the case with the prompt and the script that try its calls."""
    script: Script = tuple(probe.action for probe in probes(spec))
    if spec.skill is None:
        subject, prompt = _owner(toolkit, key, spec.plugin), _PROMPT
    else:
        skill = _skill(toolkit, spec.skill)
        loading = loading_of(toolkit, skill)
        subject, prompt = replace(skill, kind="hook", key=key), loading.default_prompt(skill)
        if not skill.user_invocable:
            script = (Action(tool="Skill", input={"skill": loading.name_of(skill)}), *script)
    return subject, replace(spec, prompt=prompt, script=script, max_turns=len(script) + 1)


def _skill(toolkit: Toolkit, name: str) -> Component:
    found = [skill for skill in toolkit.skills if skill.key == name] or toolkit.called("skill", name)
    if len(found) > 1:
        raise Misfit("skill", f"several skills are called `{name}`. Give one of {', '.join(s.key for s in found)}.")
    if not found:
        raise Misfit("skill", f"there is no skill `{name}`.{did_you_mean(name, (s.key for s in toolkit.skills))}")
    return found[0]


def _owner(toolkit: Toolkit, key: str, wanted: str | bool | None) -> Component:
    """The plugin that has hooks, if there is one, as that is what ships. Else the project's settings."""
    from harness.toolkit.wiring import Wiring

    hooks = () if wanted is False else Wiring(toolkit).hooks
    files = {hook.scope.plugin: hook.handler.document.path for hook in hooks if not hook.scope.component}
    if isinstance(wanted, str):
        plugins = [plugin for plugin in toolkit.declared_plugins if plugin.name == wanted]
        if not plugins:
            hint = did_you_mean(wanted, (plugin.name for plugin in toolkit.declared_plugins))
            raise Misfit("plugin", f"there is no plugin `{wanted}`.{hint}")
    else:
        plugins = [plugin for plugin in files if plugin]
        plugins = [plugin for plugin in plugins if key == HOOK_PREFIX + plugin.name] or plugins
    if len(plugins) > 1:
        names = ", ".join(plugin.name for plugin in plugins)
        raise Misfit("name", f"several plugins have hooks. Say whose are tried, with `plugin:` and one of {names}.")
    if not plugins:
        return stand_in(key)
    return stand_in(key, plugins[0], files.get(plugins[0], join(plugins[0].root, "hooks/hooks.json")))
