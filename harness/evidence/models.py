"""Tells which models the settings name for a case, and which of them made each trial."""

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

    def named(self, case: Case) -> tuple[str, ...]:
        """The models that the case, its skill or the toolkit's settings name."""
        project = loading_of(self._toolkit, case.component).project
        if project not in self._by_project:
            self._by_project[project] = configured_model(self._toolkit, case.component)
        if case.spec.models:
            return case.spec.models
        own = case.spec.model or case.own_model
        if not own and self._toolkit.config.record.models:
            return self._toolkit.config.record.models
        return tuple(filter(None, [own or self._by_project[project]]))

    def wanted(self, case: Case, recording: Recording) -> tuple[str, ...]:
        """The models that must have trials. Where the settings name none, the choice of `--model` stands."""
        if recording.source != "model":
            return ()
        is_chosen = any(run.tape.model or not run.tape.asked_model for run in recording.runs)
        return self.named(case) or (() if is_chosen else (FALLBACK_MODEL,))

    def trials(self, case: Case, recording: Recording, also: str | None = None) -> dict[str, tuple[Run, ...]]:
        """The trials by their model: first each that is wanted, and `also`, even with none. A script's has no name."""
        if recording.source != "model":
            return {"": recording.runs}
        wanted = self.wanted(case, recording)
        found = {name: _by(name, case, recording, wanted) for name in wanted}
        found |= {also: _by(also, case, recording, ())} if also and also not in found else {}
        placed = {id(run) for runs in found.values() for run in runs}
        for run in (run for run in recording.runs if id(run) not in placed):
            is_usual = not _asked(run) and _is_by(FALLBACK_MODEL, case, recording, run)
            name = FALLBACK_MODEL if is_usual else _asked(run) or (run.tape.answered_by or recording.models)[0]
            found[name] = (*found.get(name, ()), run)
        return found

    def are_others(self, case: Case, recording: Recording, also: str | None = None) -> bool:
        """Whether no trial is by a model that is wanted, or by `also`."""
        wanted, trials = self.wanted(case, recording), self.trials(case, recording, also)
        return bool(wanted) and not any(trials.get(name or "") for name in (*wanted, also))


def _by(model: str, case: Case, recording: Recording, rivals: tuple[str, ...]) -> tuple[Run, ...]:
    """A trial that was asked for by another name counts only if none has this one. So a new Sonnet stays apart from
    `sonnet`."""
    names = [_plain(_asked(run)) for run in recording.runs]
    loose = set() if _plain(model) in names else set(names) - set(map(_plain, rivals))
    return tuple(
        run
        for name, run in zip(names, recording.runs, strict=True)
        if name == _plain(model) or ((not name or name in loose) and _is_by(model, case, recording, run))
    )


def _asked(run: Run) -> str:
    return run.tape.asked_model or run.tape.model


def _is_by(model: str, case: Case, recording: Recording, run: Run) -> bool:
    """Whether the trial's session had this model. Its agents may have had others."""
    # An older tape doesn't say what was asked for. The case's and the skill's own model are among its inputs.
    asked = _asked(run) or case.spec.model or case.own_model
    answered = run.tape.answered_by or recording.models
    if (not answered and not _asked(run)) or (asked and _plain(asked) == _plain(model)):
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
