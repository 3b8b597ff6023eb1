"""A blueprint is a world before any run. It is built once, copied for each run, and compared with afterwards."""

import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Lock

import msgspec

from harness.console import confirm_hosts, note, one_line
from harness.errors import HarnessError
from harness.record.sandboxes import Sandbox
from harness.record.setups import build_with_commands
from harness.toolkit.casebook import Case
from harness.toolkit.graph import Graph
from harness.toolkit.model import Toolkit
from harness.world.git import host_on_github
from harness.world.install import NOTHING, Installation, Installer, plan_installation
from harness.world.layout import Layout, new_world
from harness.world.repository import build_repository

_MAX_LISTED = 5


@dataclass(frozen=True)
class Blueprint:
    layout: Layout
    installation: Installation
    copies: Mapping[Path, str]

    def copy_to(self, folder: Path) -> Layout:
        shutil.copytree(self.layout.root, folder, symlinks=True, dirs_exist_ok=True)
        return Layout(folder)


class Blueprints:
    def __init__(self, toolkit: Toolkit, graph: Graph, scratch: Path, sandbox: Sandbox) -> None:
        self._toolkit, self._graph, self._scratch, self._sandbox = toolkit, graph, scratch, sandbox
        self._built: dict[object, Blueprint] = {}
        self._left_out: set[str] = set()
        self._lock = Lock()

    def of(self, case: Case, *, own_model: bool = True) -> Blueprint:
        with self._lock:
            confirm_hosts([case], yes=False)  # the commands have asked already, and no other way leads past this
            installation = plan_installation(self._toolkit, self._graph, case.component, own_model=own_model)
            installation = NOTHING if case.is_control else installation
            steps = msgspec.json.encode([case.fixture.steps, case.spec.setup, case.spec.github])
            if (key := (installation, case.fixture.folder, steps)) not in self._built:
                self._built[key] = self._build(case, installation)
            return self._built[key]

    def _build(self, case: Case, installation: Installation) -> Blueprint:
        layout = new_world("blueprint", self._scratch)
        installer = Installer(self._toolkit, self._graph, installation, layout)
        installer.install()
        fixture, setup = self._toolkit.shipping.fixture(case.fixture), case.spec.setup
        dropped = (file.relative_to(fixture.folder.parents[1]) for file in {*case.fixture.files} - {*fixture.files})
        self._warn_of({*installer.left_out, *map(str, dropped)})
        try:
            if any(step.run for step in (*fixture.steps, *setup)):
                build_with_commands(layout, fixture, setup, self._sandbox)
            else:
                build_repository(layout, fixture, setup)
            if case.spec.github:
                host_on_github(layout, case.spec.github)
        except HarnessError as error:
            raise HarnessError(f"{case.id}: {error}") from error
        return Blueprint(layout, installation, installer.copies)

    def _warn_of(self, left_out: set[str]) -> None:
        if new := sorted(left_out - self._left_out):
            listed = ", ".join(new[:_MAX_LISTED]) + (f" and {len(new) - _MAX_LISTED:,} more" * bool(new[_MAX_LISTED:]))
            remedy = "If a run needs one, add it to git, or name it under `record.install`."
            note(one_line(f"Left out of the runs, as git ignores them: {listed}. {remedy}"))
        self._left_out |= left_out
