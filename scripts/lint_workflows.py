"""Runs actionlint, from PATH, on our workflows, on the one that `init` writes, and on the action's steps."""

import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

from harness.onboarding.workflow import workflow_text

ROOT = Path(__file__).resolve().parent.parent


def action_as_workflow() -> str:
    """actionlint reads only the metadata of an action, so its steps are put in a workflow with the same inputs."""
    action = yaml.safe_load((ROOT / "action.yml").read_bytes())
    inputs = {name: {"type": "string"} for name in action["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": action["runs"]["steps"]}
    return yaml.safe_dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"action": job}})


def main() -> int:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "action-steps.yml").write_text(action_as_workflow(), "utf-8")
        (folder / "from-init.yml").write_text(workflow_text(folder, ""), "utf-8")
        files = [*ROOT.glob(".github/workflows/*.yml"), *folder.iterdir()]
        return subprocess.run(["actionlint", *files], cwd=ROOT).returncode


if __name__ == "__main__":
    sys.exit(main())
