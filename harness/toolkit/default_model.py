"""The model of a run for which neither the command, the case nor the skill names one."""

from harness.toolkit.loading import loading_of
from harness.toolkit.model import Component, Toolkit
from harness.toolkit.wiring import LOCAL_SETTINGS, Wiring

FALLBACK_MODEL = "sonnet"


def default_model(toolkit: Toolkit, component: Component) -> str:
    return configured_model(toolkit, component) or FALLBACK_MODEL


def configured_model(toolkit: Toolkit, component: Component) -> str | None:
    """That of harness.yaml, or else the one that the component's project gives its own users."""
    if toolkit.config.record.model:
        return toolkit.config.record.model
    project = loading_of(toolkit, component).project
    for settings, scope in Wiring(toolkit).settings if project is not None else ():
        if scope.project == project and not settings.document.path.endswith(LOCAL_SETTINGS):
            return settings["env"]["ANTHROPIC_MODEL"].text or settings["model"].text or None
    return None
