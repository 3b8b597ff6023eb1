"""Tells whether a trial was made by the model that the settings name."""

import re

from harness.evidence.snapshot import Recording, Run
from harness.toolkit.casebook import FALLBACK_MODEL, Case, configured_model
from harness.toolkit.loading import loading_of
from harness.toolkit.model import Toolkit

_FAMILIES = ("sonnet", "opus", "haiku", "fable")
_ALIASES = {family: (family,) for family in _FAMILIES} | {
    "opusplan": ("opus", "sonnet"),
    "best": ("fable", "opus"),
    "default": _FAMILIES,
}
# A cloud puts a region or a path before the name, and its own version after it.
_ID = r"(claude-[a-z0-9.-]+?)(?:-0)?(?:-v\d+(?=@))?(?:[-@](\d{8})|[-@]latest)?(?:-v\d+(?::\w+)*)?$"


class Models:
    def __init__(self, toolkit: Toolkit) -> None:
        self._toolkit = toolkit
        self._by_project: dict[str | None, str | None] = {}

    def named(self, case: Case) -> str | None:
        """The model that the case, its skill or the toolkit's settings name."""
        project = loading_of(self._toolkit, case.component).project
        if project not in self._by_project:
            self._by_project[project] = configured_model(self._toolkit, case.component)
        return case.spec.model or case.own_model or self._by_project[project]

    def is_other(self, case: Case, recording: Recording, run: Run, also: str | None = None) -> bool:
        """`also` is a further model that will do. Where the settings name none, the choice of `--model` stands."""
        if recording.source != "model" or (also and is_by(also, case, recording, run)):
            return False
        named = self.named(case) or (FALLBACK_MODEL if run.tape.asked_model and not run.tape.model else None)
        return named is not None and not is_by(named, case, recording, run)


def is_by(model: str, case: Case, recording: Recording, run: Run) -> bool:
    """Whether the trial's session had this model. Its agents may have had others."""
    # An older tape doesn't say what was asked for. The case's and the skill's own model are among its inputs.
    asked = run.tape.asked_model or run.tape.model or case.spec.model or case.own_model
    answered = run.tape.answered_by or recording.models
    if not answered or (asked and _plain(asked) == _plain(model)):
        return True
    if not asked and _plain(model) in _ALIASES and not any(_fits("default", name) for name in answered):
        return True  # a deployment's own name doesn't tell which alias led to it
    own = [name for name in answered if asked and _fits(asked, name)] or answered
    return any(_fits(model, name) for name in own)


def _fits(model: str, answered: str) -> bool:
    model, answered = _plain(model), _plain(answered)
    if model in _ALIASES:
        return any(family in answered for family in _ALIASES[model])
    wanted, found = re.search(_ID, model), re.search(_ID, answered)
    if not wanted or not found:
        return model == answered
    return wanted[1] == found[1] and (wanted[2] == found[2] or not (wanted[2] and found[2]))


def _plain(model: str) -> str:
    return model.lower().removesuffix("[1m]")
