"""What `record --dry-run` says of this machine: whether it has what a recording needs, and else what to do."""

from harness.errors import HarnessError
from harness.record.models.credentials import find_credential
from harness.record.sandboxes.choice import choose_sandbox
from harness.record.sandboxes.container import Container
from harness.record.sandboxes.self_test import self_test
from harness.record.scratch import scratch_folder
from harness.spec.sandbox_choice import SandboxChoice
from harness.toolkit.model import Toolkit


def readiness(toolkit: Toolkit, choice: SandboxChoice, *, scripted: bool) -> dict[str, str]:
    """It builds no image, and sends nothing to a model."""
    sandbox, gh = _sandbox_and_gh(toolkit, choice)
    return {"Sandbox": sandbox, "Credential": "not needed for scripts" if scripted else _credential(), "gh": gh}


def _credential() -> str:
    try:
        return find_credential().source
    except HarnessError as error:
        return f"missing: {error}"


def _sandbox_and_gh(toolkit: Toolkit, choice: SandboxChoice) -> tuple[str, str]:
    settings, unknown = toolkit.config.record, "unknown until the sandbox has started"
    try:
        with scratch_folder() as scratch:
            sandbox = choose_sandbox(choice, toolkit.root, settings, scratch)
            title, remedy = sandbox.name, "Install the GitHub CLI."
            if isinstance(sandbox, Container):
                title = f"a container of {sandbox.engine.name}, on {settings.image}"
                remedy = "Add the GitHub CLI to the base that `record.image` names."
                if not sandbox.images.is_built():
                    return f"{title}. The first recording builds its image, and tests it", unknown
            try:
                gh = self_test(sandbox, scratch)
            finally:
                sandbox.close()
    except HarnessError as error:
        return f"missing: {error}", unknown
    state = "which passed its self-test" if sandbox.isolates else "so a skill has all of your own access"
    return f"{title}, {state}", gh or f"missing, and only a case with `github` needs it. {remedy}"
