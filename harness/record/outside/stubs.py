"""Answers for the programs that a run calls, and the gaps that missing ones leave."""

import re
import shlex
from collections.abc import Iterable

from msgspec.structs import replace

from harness.record.outside.canned import Picker, as_text, pattern_for
from harness.record.outside.gaps import Gaps
from harness.record.runtimes.transcript import Call
from harness.spec.surroundings import Stub, Surroundings
from harness.toolkit.claude_code import SHELL_TOOLS

# As bash, dash, zsh and our own shim say it.
_NOT_FOUND = re.compile(
    r"^(?:\S+: (?:eval: )?(?:line \d+: |\d+: )?)?(\w[\w.+-]*): command not found$"
    r"|^\S+: \d+: (\w[\w.+-]*): not found$|^\S+ command not found: (\w[\w.+-]*)$",
    re.MULTILINE,
)


def missing_programs(output: str) -> list[str]:
    return list(map("".join, _NOT_FOUND.findall(output)))


class StubbedPrograms:
    def __init__(self, surroundings: Surroundings, gaps: Gaps) -> None:
        self._stubs, self._hidden, self._gaps = surroundings.stubs, surroundings.hide, gaps
        self._picker = Picker()

    def answer(self, argv: list[str]) -> Stub | None:
        """None if the case doesn't stub the program."""
        name, arguments = argv[0], argv[1:]
        if name not in self._stubs:
            return None
        if stub := self._picker.pick(name, self._stubs[name], " ".join(arguments)):
            writes = {path: as_text(text) for path, text in stub.writes.items()}
            return replace(stub, stdout=as_text(stub.stdout), stderr=as_text(stub.stderr), writes=writes)
        when = f"^{pattern_for(' '.join(arguments[:2]))}" if arguments else "^$"
        self._gaps.note("stubs", f"`{shlex.join(argv)}`", {name: [{"when": when, "stdout": "..."}]})
        return Stub(stderr=f"{name}: can't do that here\n", exit=1)

    def note_missing(self, calls: Iterable[Call]) -> None:
        """A program that the case hides is missing on purpose."""
        for call in calls:
            names = missing_programs(call.result) if call.tool in SHELL_TOOLS else ()
            for name in dict.fromkeys(name for name in names if name not in self._hidden):
                what = f"the program `{name}`, which isn't installed"
                self._gaps.note("stubs", what, {name: {"stdout": "..."}}, call=call.id)
