"""All the stand-ins of one run, as the recorder meets them."""

from collections.abc import Iterable

from harness.evidence.events import GITHUB_API
from harness.record.observers.tracker import Tracker
from harness.record.runtimes.transcript import Transcript
from harness.record.sandboxes import Entrance
from harness.record.server import Service
from harness.record.world.layout import Layout
from harness.shell.programs import Programs
from harness.spec.surroundings import Stub, Surroundings
from harness.standins.answers import Gaps, StubbedPrograms
from harness.standins.github import mirror
from harness.standins.github.service import GitHub
from harness.standins.mcp import McpServers
from harness.standins.outgoing import Outgoing
from harness.standins.web import Web


class StandIns:
    def __init__(
        self,
        case: Surroundings,
        servers: Iterable[tuple[str, str]],
        programs: Programs,
        tracker: Tracker,
        transcript: Transcript,
        gaps: Gaps,
        world: Layout,
        entrance: Entrance,
        *,
        isolated: bool,
    ) -> None:
        """`servers` is as `mcp.servers_of` gives it."""
        self._case, self._programs, self._transcript, self._gaps = case, programs, transcript, gaps
        self._isolated = isolated
        self.outgoing = Outgoing(tracker)
        self._mcp = McpServers(case, servers, transcript.calls, self.outgoing, gaps)
        self._github = case.github and GitHub(case.github, world, entrance, tracker, self.outgoing, gaps)
        self.web = Web(case, self.outgoing, gaps, self._github.answer if self._github else None)
        self._stubs = StubbedPrograms(case, gaps)

    @property
    def services(self) -> list[Service]:
        """GitHub takes every path that is left, so these come last."""
        return [self._mcp, self._github] if self._github else [self._mcp]

    def merged_commits(self) -> set[str]:
        return self._github.merged_commits() if self._github else set()

    def answer_program(self, argv: list[str]) -> Stub | None:
        """With None, the real program runs. One that is told to act runs only where a stand-in takes the act."""
        if stub := self._stubs.answer(argv):
            return stub
        acts = self._programs.acts(argv)
        if argv[0] == "gh":
            return None if self._case.github else mirror.without_github(argv, self._gaps, acts=acts)
        is_served = self._case.web or self._case.network or (self._github and GITHUB_API in " ".join(argv))
        if acts and argv[0] in ("curl", "wget") and self._isolated and is_served:
            self.web.expect(argv)
            return None
        return Stub() if acts else None

    def note_missing(self) -> None:
        """Once the run has ended. A call of a program or a tool that isn't there reaches no stand-in."""
        self._stubs.note_missing(calls := self._transcript.ordered_calls())
        self._mcp.note_missing(calls)
        for call in calls:
            if call.result.startswith("<tool_use_error>Error: No such tool") and not call.tool.startswith("mcp__"):
                what = f"the tool `{call.tool}`, which Claude Code doesn't offer to {call.thread.name}"
                self._gaps.note("tools", what, call=call.id)
