"""Tells whether a replay shows the model what its recorded run did, less what differs in any two runs."""

import json
import platform
import re
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from functools import cache, lru_cache

import msgspec

from harness.digests import value_digest
from harness.evidence.snapshot import TapedTrial
from harness.masking.masker import Masker
from harness.model.transcript import Thread, Transcript, place_id
from harness.model.wire import Json, context_of, text_of
from harness.record.chance import CHANCE, Chance, Fit, steady_result, without_chance

BUDGET_LINE = r"USD budget: \$[\d.e-]+/\$[\d.e-]+; \$[\d.e-]+ remaining"
_NOT_SHOWN = ("metadata", "stream")
_BILLING = "x-anthropic-billing-header:"
# What the runtime generates anew in each run, as it stands in JSON: an agent's usage, the spend, a result's file.
_USAGE = re.compile(r"<usage>(?:\\n|subagent_tokens: \d+|total_tokens: \d+|duration_ms: \d+|(tool_uses: \d+))+</usage>")
_BUDGET = re.compile(rf"{BUDGET_LINE}|<total_tokens>\w+ tokens left|<(subagent_tokens|duration_ms)>\d+")
_SAVED_RESULT = re.compile(r"(\$\{SESSION\}/tool-results/)\w+")
_PLAN_FILE = re.compile(r"/config/plans/([\w-]+?)(?:-agent-\w+)?\.md")
# It comes after a time of silence, which a replay is too quick for.
_SILENCE = "The user hasn't heard from you in a while."
_NUDGE = re.compile(rf"(?:\n\n)?(?:<system-reminder>\n)?{re.escape(_SILENCE)}[^\n]*(?:\n</system-reminder>)?")


@lru_cache(maxsize=4096)
def _mark_of(line: str) -> str:
    return f"{zlib.crc32(without_chance(line).encode()) & 0xFFFF:04x}"


class Requests:
    def __init__(
        self,
        transcript: Transcript,
        masker: Masker,
        recorded: TapedTrial | None = None,
        unseen: object = None,
        *,
        is_object: Callable[[str], bool] = lambda _: False,
        fit: Fit | None = None,
    ) -> None:
        """`recorded` is the run that a replay must keep to. `unseen` is whatever else decided that run and is played
        back from its tape, such as the brief of a played user. `is_object` knows git's ids."""
        self._transcript, self._masker, self._recorded, self._unseen = transcript, masker, recorded, unseen
        self._is_object, self._fit = is_object, fit or Fit()
        self._chance = Chance(self._fit, recorded.date if recorded else "", masker, is_object)
        self._digests: list[str] = []
        self._lines: set[str] = set()
        self._is_whole = self._has_fitted = True
        self._blanks: defaultdict[Thread, Masker] = defaultdict(Masker)
        self._learnt: set[tuple[Thread, str]] = set()
        self._has_chance, self._steady_result = cache(CHANCE.search), cache(steady_result)
        """Each request repeats the whole conversation, and only what is new in it is searched."""
        self.chance: dict[str, tuple[str, ...]] = {}
        """For each thread, the values of chance that it was shown, in order."""

    @property
    def digests(self) -> tuple[str, ...]:
        """Empty if the model answered something that no tape holds, such as a compaction or a hook's prompt."""
        return tuple(sorted(self._digests)) if self._is_whole else ()

    @property
    def lines(self) -> str:
        return " ".join(sorted(self._lines))

    def note(self, thread: Thread | None, request: Json) -> bool:
        """False if a replay has left the recorded run."""
        if thread is None:
            self._is_whole = False
            return not self._recorded
        if plan := _PLAN_FILE.search(context_of(request)):
            self._masker.add(plan[1], "${PLAN}")  # its name is random, and a replay has to write to its own
        place, expected = place_id(thread.place), self._recorded.requests if self._recorded else ()
        # A replay has blanks where the model had secrets, so both are compared masked. Older digests weren't masked.
        blanks = self._blanks[thread]
        for message in request["messages"]:
            if (seen := (thread, repr(message))) not in self._learnt:
                self._learnt.add(seen)
                blanks.learn(message)
        shown = {key: value for key, value in request.items() if key not in _NOT_SHOWN}
        shown["system"] = [b for b in _blocks(request.get("system")) if not b.get("text", "").startswith(_BILLING)]
        shown["messages"] = list(filter(None, map(self._message, request["messages"])))
        for key in ("system", "messages"):
            shown[key] = self._as_recorded(f"{place} {key}".strip(), shown[key], blanks)
        text = self._steady(_encoded(shown))
        plain = value_digest([place, self._unseen, text]) if expected else ""
        self._digests.append(plain if plain in expected else value_digest([place, self._unseen, blanks.known(text)]))
        fits = not self._recorded or self._digests[-1] in expected
        # A later request would only show what came of refusing this one.
        is_first_misfit, self._has_fitted = self._has_fitted and not fits, self._has_fitted and fits
        system = text_of([json.loads(bytes(block)) for block in shown["system"]])
        for line in blanks.known(self._steady(f"{context_of(request)}\n{system}")).splitlines():
            self._lines.add(mark := _mark_of(line))
            if is_first_misfit and self._recorded and self._recorded.lines and mark not in self._recorded.lines:
                self._fit.new_line = self._fit.new_line or self._masker.text(line.strip())
        return fits

    def _as_recorded(self, key: str, parts: list[object], blanks: Masker) -> list[msgspec.Raw]:
        """Notes the values of chance, and in a replay puts the recorded ones in their place."""
        recorded, values = iter(self._recorded.chance.get(key, ()) if self._recorded else ()), []

        def settled(found: re.Match[str]) -> str:
            value = found[0]
            is_known = blanks.known(value) != value or self._transcript.session_id in value
            if is_known or (found["id"] and not self._is_object(value)):
                return value
            values.append(self._chance.settled(found, was) if (was := next(recorded, "")) else value)
            return values[-1]

        texts = (CHANCE.sub(settled, text) if self._has_chance(text) else text for text in map(_encoded, parts))
        encoded = [msgspec.Raw(text) for text in texts]
        self.chance |= {key: tuple(values)} if values else {}
        return encoded

    def _message(self, message: Json) -> object:
        """The model's own turns are on the tape, less its thinking and the ids of its calls."""
        if message.get("role") == "assistant":
            return "assistant"
        blocks = list(_without_nudges(_blocks(message["content"])))
        if not blocks and message["content"]:
            return None
        for block in blocks:
            if call := self._transcript.calls.get(block.get("tool_use_id", "")):
                block["tool_use_id"] = call.id
                if isinstance(result := block.get("content"), str):
                    block["content"] = self._steady_result(result, str(call.input.get("command")))
        # Parallel calls end in any order.
        return message | {"content": sorted(blocks, key=lambda block: block.get("tool_use_id", "~"))}

    def _steady(self, text: str) -> str:
        """Only the very values of this run are set aside, so a date in a skill's own text still counts."""
        now = datetime.now(UTC)
        for day in (now, now - timedelta(days=1)):
            text = text.replace(f"Today's date is {day:%Y-%m-%d}.", "${TODAY}")
        text = text.replace(f"OS Version: {platform.system()} {platform.release()}", "${OS}")
        text = self._masker.with_placeholders(text.replace(self._transcript.session_id, "${SESSION}"))
        return _SAVED_RESULT.sub(r"\1", _USAGE.sub(r"\1", _BUDGET.sub("${BUDGET}", text)))


def _encoded(value: object) -> str:
    return msgspec.json.encode(value, order="sorted").decode()


def _blocks(content: object) -> list[Json]:
    blocks = content if isinstance(content, list) else [{"type": "text", "text": content or ""}]
    return [{key: value for key, value in block.items() if key != "cache_control"} for block in blocks]


def _without_nudges(blocks: list[Json]) -> Iterator[Json]:
    for block in blocks:
        key = "text" if "text" in block else "content"
        if not isinstance(text := block.get(key), str) or _SILENCE not in text or not (found := _NUDGE.search(text)):
            yield block
        elif rest := text[: found.start()] + text[found.end() :].removeprefix("\n\n" * (not found.start())):
            yield block | {key: rest}
