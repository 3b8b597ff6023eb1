"""All the stand-ins of one run, as the recorder meets them."""

from collections.abc import Iterable

from harness.record.observers.tracker import Tracker
from harness.record.outside.gaps import Gaps
from harness.record.outside.github import wiring
from harness.record.outside.mcp import McpServers
from harness.record.outside.outgoing import Outgoing
from harness.record.outside.stubs import StubbedPrograms
from harness.record.outside.web.stand_in import Web
from harness.record.runtimes.transcript import Transcript
from harness.shell.programs import Programs
from harness.spec.surroundings import Stub, Surroundings


class StandIns:
    def __init__(
        self,
        case: Surroundings,
        servers: Iterable[tuple[str, str]],
        programs: Programs,
        tracker: Tracker,
        transcript: Transcript,
        gaps: Gaps,
        *,
        isolated: bool,
    ) -> None:
        """`servers` is as `mcp.servers_of` gives it."""
        self._case, self._programs, self._transcript, self._gaps = case, programs, transcript, gaps
        self._isolated = isolated
        self.outgoing = Outgoing(tracker)
        self.mcp = McpServers(case, servers, transcript.calls, self.outgoing, gaps)
        self.web = Web(case, self.outgoing, gaps)
        self._stubs = StubbedPrograms(case, gaps)

    def answer_program(self, argv: list[str]) -> Stub | None:
        """With None, the real program runs. One that is told to act runs only where a stand-in takes the act."""
        if stub := self._stubs.answer(argv):
            return stub
        acts = self._programs.acts(argv)
        if argv[0] == "gh":
            return None if self._case.github else wiring.without_github(argv, self._gaps, acts=acts)
        if acts and argv[0] in ("curl", "wget") and self._isolated and (self._case.web or self._case.network):
            self.web.expect(argv)
            return None
        return Stub() if acts else None

    def note_missing(self) -> None:
        """Once the run has ended. A call of a program or a tool that isn't there reaches no stand-in."""
        self._stubs.note_missing(calls := self._transcript.ordered_calls())
        self.mcp.note_missing(calls)
        for call in calls:
            if call.result.startswith("<tool_use_error>Error: No such tool") and not call.tool.startswith("mcp__"):
                what = f"the tool `{call.tool}`, which Claude Code doesn't offer to {call.thread.name}"
                self._gaps.note("tools", what, call=call.id)
