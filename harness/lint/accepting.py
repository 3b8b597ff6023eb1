"""Writes a toolkit's baseline."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from harness.errors import HarnessError
from harness.lint.baseline import BASELINE_FILE, Entry, can_be_accepted, write_baseline
from harness.lint.engine import check_toolkit
from harness.lint.findings import Severity
from harness.spec.check_settings import Preset, Profile
from harness.toolkit.model import Toolkit


class Accepted(NamedTuple):
    path: Path
    entries: int
    is_configured: bool
    """Whether harness.yaml names the file, so that a plain `check` uses it."""


def accept_findings(
    toolkit: Toolkit,
    path: Path | None = None,
    names: Sequence[str] | None = None,
    *,
    profile: Profile | None = None,
    preset: Preset | None = None,
) -> Accepted:
    """With `names`, the entries about other files stay as they are."""
    usual = toolkit.root / (toolkit.config.baseline or BASELINE_FILE)
    if path is None and not usual.resolve().is_relative_to(toolkit.root):
        raise HarnessError(f"{usual} is outside the toolkit. To write there, name it with --output.")
    path = path or usual
    findings = check_toolkit(toolkit, names, profile=profile, preset=preset, baseline=False).findings
    for finding in findings:
        if finding.severity is Severity.ERROR and not can_be_accepted(finding):
            raise HarnessError(f"No baseline was written. {finding.message} {finding.help}")
    places = [f"{component.folder or component.path}/" for component in toolkit.select(names)]
    checked = {finding.path for finding in findings}

    def keeps(entry: Entry) -> bool:
        return bool(names) and entry.path not in checked and not f"{entry.path}/".startswith((*places,))

    is_configured = bool(toolkit.config.baseline) and path.resolve() == usual.resolve()
    return Accepted(path, write_baseline(path, findings, keeps), is_configured)
