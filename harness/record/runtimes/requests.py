"""Digests of all that the model was shown. A replay with the same ones is a run that the model could have made."""

import json
import platform
import re
from collections.abc import Collection
from datetime import UTC, datetime, timedelta
from typing import Any

import msgspec

from harness.evidence.digests import value_digest
from harness.masking.masker import Masker
from harness.model.wire import Json
from harness.record.runtimes.transcript import Thread, Transcript, place_id

BUDGET_LINE = r"USD budget: \$[\d.e-]+/\$[\d.e-]+; \$[\d.e-]+ remaining"
# Newer models get it as a paragraph of a system message, and older ones as a reminder in the user's.
_PARAGRAPH = re.compile(rf"\n\n{BUDGET_LINE}(?=\n\n|\Z)|\A{BUDGET_LINE}(?:\n\n|\Z)")
_REMINDER = re.compile(rf"(?:\n\n)?<system-reminder>\n{BUDGET_LINE}\n</system-reminder>")


def without_budget(body: bytes) -> bytes:
    if not re.search(BUDGET_LINE.encode(), body):
        return body
    request: Json = json.loads(body)
    kept: list[Json] = []
    for message in request["messages"]:
        role, content = message["role"], message["content"]
        if role != "assistant":
            message["content"] = _without(_PARAGRAPH if role == "system" else _REMINDER, content)
        if message["content"] or message.keys() - {"role", "content"}:
            kept.append(message | {"content": message["content"] or []})
        elif kept and isinstance(content, list):
            kept[-1]["content"] = _with_cache_mark(kept[-1]["content"], content)
    return json.dumps(request | {"messages": kept}, ensure_ascii=False).encode(errors="backslashreplace")


def _without(line: re.Pattern[str], content: str | list[Json]) -> Any:
    """The API refuses an empty text, so a block that held nothing else goes."""
    if isinstance(content, str):
        return line.sub("", content)
    kept: list[Json] = []
    for block in content:
        key = "text" if block["type"] == "text" else "content" if block["type"] == "tool_result" else None
        rest = block | {key: _without(line, block[key])} if key and block.get(key) else block
        if key != "text" or rest["text"].strip():
            kept.append(rest)
        else:
            kept = _with_cache_mark(kept, [block])
    return kept


def _with_cache_mark(content: str | list[Json], dropped: list[Json]) -> Any:
    """The mark says up to where a request is cached. Without it, each turn would pay for the whole conversation."""
    mark = next((block["cache_control"] for block in dropped if "cache_control" in block), None)
    if not (mark and content):
        return content
    *earlier, last = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return [*earlier, last | {"cache_control": mark}]


_NOT_SHOWN = ("metadata", "stream")
_BILLING = "x-anthropic-billing-header:"
# What the runtime generates anew in each run, as it stands in JSON: an agent's usage, the spend, a result's file.
_USAGE = re.compile(r"<usage>(?:\\n|subagent_tokens: \d+|total_tokens: \d+|duration_ms: \d+|(tool_uses: \d+))+</usage>")
_BUDGET = re.compile(rf"{BUDGET_LINE}|<total_tokens>\w+ tokens left")
_SAVED_RESULT = re.compile(r"(\$\{SESSION\}/tool-results/)\w+")


class Requests:
    def __init__(
        self, transcript: Transcript, masker: Masker, expected: Collection[str] = (), unseen: object = None
    ) -> None:
        """`expected` has the digests of the run that is being replayed. `unseen` is whatever else decided that run
        and is played back from its tape, such as the brief of a played user."""
        self._transcript, self._masker, self._expected, self._unseen = transcript, masker, expected, unseen
        self._digests: list[str] = []
        self._is_whole = True

    @property
    def digests(self) -> tuple[str, ...]:
        """Empty if the model answered something that no tape holds, such as a compaction or a hook's prompt."""
        return tuple(sorted(self._digests)) if self._is_whole else ()

    def note(self, thread: Thread | None, request: Json) -> bool:
        """False if a replay has left the recorded run."""
        if thread is None:
            self._is_whole = False
            return not self._expected
        shown = {key: value for key, value in request.items() if key not in _NOT_SHOWN}
        shown["system"] = [b for b in _blocks(request.get("system")) if not b.get("text", "").startswith(_BILLING)]
        shown["messages"] = [self._message(message) for message in request["messages"]]
        text = self._steady(msgspec.json.encode(shown, order="sorted").decode())
        # A replay has blanks where the model had secrets, so both are compared masked. Older digests weren't masked.
        (blanks := Masker()).learn(request["messages"])
        plain, masked = (
            value_digest([place_id(thread.place), self._unseen, form]) for form in (text, blanks.known(text))
        )
        self._digests.append(plain if plain in self._expected else masked)
        return not self._expected or self._digests[-1] in self._expected

    def _message(self, message: Json) -> object:
        """The model's own turns are on the tape, less its thinking and the ids of its calls."""
        if message.get("role") == "assistant":
            return "assistant"
        blocks = _blocks(message["content"])
        for block in blocks:
            if call := self._transcript.calls.get(block.get("tool_use_id", "")):
                block["tool_use_id"] = call.id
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


def _blocks(content: object) -> list[Json]:
    blocks = content if isinstance(content, list) else [{"type": "text", "text": content or ""}]
    return [{key: value for key, value in block.items() if key != "cache_control"} for block in blocks]
