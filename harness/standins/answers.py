"""Picks a stand-in's answer, answers for stubbed programs, and collects the gaps where there is none."""

import json
import re
import shlex
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from msgspec.structs import replace

from harness.console import clipped
from harness.evidence.canary import CANARY, PLACEHOLDER
from harness.evidence.events import Sent
from harness.evidence.snapshot import Gap
from harness.model.transcript import Call
from harness.spec.surroundings import Canned, Stub, Surroundings, when_fits
from harness.spec.yamlfile import as_yaml
from harness.toolkit.claude_code import SHELL_TOOLS

C = TypeVar("C", bound=Canned)
MAX_GAPS = 100
_MAX_TEXT = 1_000
# As bash, dash, zsh and our own shim say it.
_NOT_FOUND = re.compile(
    r"^(?:\S+: (?:eval: )?(?:line \d+: |\d+: )?)?(\w[\w.+-]*): command not found$"
    r"|^\S+: \d+: (\w[\w.+-]*): not found$|^\S+ command not found: (\w[\w.+-]*)$",
    re.MULTILINE,
)


def listed(answers: C | tuple[C, ...]) -> tuple[C, ...]:
    return answers if isinstance(answers, tuple) else (answers,)


def as_text(value: object) -> str:
    """What a case wrote as an answer, as the run gets it."""
    return (value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)).replace(PLACEHOLDER, CANARY)


def pattern_for(text: str) -> str:
    """A `when` that fits this text, and is easy to read."""
    return re.sub(r"[][\\.^$*+?{}|()]", r"\\\g<0>", text)


class Picker:
    """Counts the uses of one run."""

    def __init__(self) -> None:
        self._uses: Counter[tuple[str, int]] = Counter()

    def pick(self, name: str, answers: C | tuple[C, ...], asked: str) -> C | None:
        """The first of `name`'s answers that fits what was asked, and isn't used up."""
        for number, answer in enumerate(listed(answers)):
            if self._uses[name, number] != answer.times and when_fits(answer.when, asked.replace(CANARY, PLACEHOLDER)):
                self._uses[name, number] += 1
                return answer
        return None


class Gaps:
    def __init__(self, current_call: Callable[[], str], scrub: Callable[[str], str]) -> None:
        self._current_call, self._scrub = current_call, scrub
        self._found: dict[Gap, str] = {}

    def note(self, key: str, what: str, value: object = None, *, call: str | None = None, group: str = "") -> None:
        """`value` is what the case could have under `key` to close the gap."""
        paste = "" if value is None else self._scrub(as_yaml({key: value}))
        if len(self._found) < MAX_GAPS:
            what = clipped(self._scrub(what), _MAX_TEXT)
            self._found[Gap(key, what, paste if len(paste) <= _MAX_TEXT else "", call or self._current_call())] = group

    def withdraw(self, group: str) -> None:
        """For gaps that a wider one will stand for, or that turn out to be none."""
        self._found = {gap: own for gap, own in self._found.items() if own != group}

    @property
    def found(self) -> tuple[Gap, ...]:
        return tuple(self._found)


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
            return replace(
                stub, stdout=as_text(stub.stdout), stderr=as_text(stub.stderr), writes=writes, run=as_text(stub.run)
            )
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


class Witness:
    """Is told what leaves a run through a stand-in. This one forgets it, which suits a step of `setup`."""

    def current_call(self) -> Call | None:
        return None

    def programs(self) -> list[list[str]]:
        """The command lines that the shims have reported."""
        return []

    def search(self, place: str, data: str, call: Call | None = None) -> None:
        """Looks for the canary in data that went out. `place` completes "a call of ..."."""

    def send(self, name: str, text: str, argv: Sequence[str], call: Call | None = None, *, failed: bool) -> None:
        """Notes an act that no shim has reported."""

    def note(self, event: Sent) -> None:
        """Notes an act of a program that a shim has reported."""
