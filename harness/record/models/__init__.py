"""Where a run's turns come from: a live model, a script or a tape."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from harness.record.runtimes.transcript import Thread
from harness.record.runtimes.wire import Reply


@dataclass(frozen=True)
class ModelRequest:
    """A request of the Messages API, as it was sent."""

    path: str
    headers: Mapping[str, str]
    body: bytes
    thread: Thread | None = None
    """Whose turn it asks for. None for a request of the runtime's own, such as a compaction or a count of tokens."""

    @property
    def counts_tokens(self) -> bool:
        return "count_tokens" in self.path


class Model(Protocol):
    @property
    def is_live(self) -> bool:
        """Whether it costs money, and may answer one turn in several replies."""

    async def answer(self, request: ModelRequest) -> Reply:
        """A whole reply. A failure is a reply with an error status, and never an exception."""
