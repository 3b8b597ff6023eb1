"""What the recorder is asked to run."""

from collections.abc import Callable
from dataclasses import dataclass

from harness.evidence.snapshot import Source, UserTurn
from harness.model.credentials import Credential
from harness.record.models import LiveModel
from harness.record.world.layout import Layout
from harness.spec.cases import Script
from harness.toolkit.casebook import Case


@dataclass(frozen=True)
class Job:
    """One trial of a case."""

    case: Case
    turns: LiveModel | Script
    model: str | None = None
    """Beats the model that the case or the skill names."""
    inspect: Callable[[Layout], None] | None = None
    """Called with the world once it has been observed, before it is removed. Its files are untrusted."""
    date: str | None = None
    """That of the trial whose tape is played. Git's clock stands at a run's date, so its commits get the same ids."""
    requests: tuple[str, ...] = ()
    """The digests of that trial's requests, if the replay is to end at the first that differs."""
    credential: Credential | None = None
    """Says which cloud a replay's requests are written for. Nothing is sent there."""
    user_turns: tuple[UserTurn, ...] = ()
    """What the played user said in that trial."""

    @property
    def source(self) -> Source:
        return "runtime" if self.case.is_hook else "model" if isinstance(self.turns, LiveModel) else "script"

    @property
    def variables(self) -> dict[str, str]:
        """What tells the runtime which cloud it writes its requests for."""
        credential = self.turns.credential if isinstance(self.turns, LiveModel) else self.credential
        return credential.cloud.runtime_variables if credential and credential.cloud else {}

    @property
    def chosen_model(self) -> str | None:
        return self.model or self.case.spec.model
