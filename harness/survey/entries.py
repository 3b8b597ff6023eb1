"""The lines of Claude Code's transcripts, one at a time. Fields that a survey doesn't need are never built."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Raw, Struct, field

from harness.storage import read_text

MAX_LINE = 50_000_000
UNDATED = datetime.min.replace(tzinfo=UTC)
_CONVERSATION = frozenset({"user", "assistant", "progress", "attachment", "queue-operation"})
_BOOKKEEPING = frozenset({
    "agent-color", "agent-name", "agent-setting", "ai-title", "api-request", "api-request-blob", "api-request-route",
    "api-request-shape", "atis-latch", "call-started", "cost-state", "custom-title", "file-history-delta",
    "file-history-snapshot", "last-prompt", "mode", "permission-mode", "pr-link", "summary", "system", "tag",
    "tools-used", "worktree-state",
})  # fmt: skip
# JavaScript writes half of a pair when it cuts a string within an emoji.
_HALF_A_PAIR = re.compile(rb"(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..", re.IGNORECASE)


class Block(Struct, gc=False):
    type: str = ""
    text: str = ""
    thinking: str = ""
    id: str = ""
    name: str = ""
    input: Any = None
    tool_use_id: str = ""
    content: Raw = Raw(b'""')
    is_error: bool | None = None

    @property
    def result(self) -> str:
        content = msgspec.json.decode(self.content)
        if isinstance(content, list):
            return "\n".join(str(part.get("text", "")) for part in content if isinstance(part, dict))
        return content if isinstance(content, str) else ""


class Usage(Struct, gc=False):
    input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    output_tokens: int | None = None

    @property
    def tokens(self) -> int:
        """Counts all but the tokens read from the cache, which measure the session and not this turn."""
        return (self.input_tokens or 0) + (self.cache_creation_input_tokens or 0) + (self.output_tokens or 0)


class WireMessage(Struct, gc=False):
    id: str | None = None
    content: str | list[Block] = ""
    usage: Usage | None = None


class Detail(Struct, rename="camel", gc=False):
    """Of a `progress` entry, an attachment or the origin of a message."""

    type: str = ""
    kind: str = ""
    command_mode: str = ""
    message: Raw = Raw(b"null")
    prompt: Any = None


class TranscriptEntry(Struct, rename="camel", gc=False):
    type: str = ""
    uuid: str = ""
    parent_uuid: str | None = None
    timestamp: str = ""
    cwd: str = ""
    git_branch: str | None = None
    is_meta: bool | None = None
    is_sidechain: bool | None = None
    is_compact_summary: bool | None = None
    is_api_error_message: bool | None = None
    message: WireMessage | None = None
    data: Detail | None = None
    attachment: Detail | None = None
    origin: Detail | str | None = None
    operation: str = ""
    content: Any = None
    tool_use_result: Raw = Raw(b"null")
    tool_denial_kind: str | None = None
    thinking_display: str | None = None
    parent_call: str | None = field(default=None, name="parentToolUseID")
    source_call: str | None = field(default=None, name="sourceToolUseID")

    @property
    def time(self) -> datetime:
        return in_utc(self.timestamp)

    @property
    def blocks(self) -> list[Block]:
        content = self.message.content if self.message else []
        return [Block("text", content)] if isinstance(content, str) else content

    @property
    def text(self) -> str:
        return "\n".join(block.text for block in self.blocks if block.type == "text")


def in_utc(timestamp: str) -> datetime:
    """Parses a time. One with no zone is taken for UTC, which is what Claude Code writes."""
    try:
        time = datetime.fromisoformat(timestamp)
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return UNDATED


class _Kind(Struct):
    type: str = ""


@dataclass
class Skipped:
    """What couldn't be read."""

    torn_lines: int = 0
    unknown_entries: int = 0
    unreadable_files: int = 0


_decode = msgspec.json.Decoder(TranscriptEntry).decode


def entries_of(path: Path, skipped: Skipped) -> Iterator[TranscriptEntry | None]:
    """Yields the conversation's entries, and None for a line that may have been one and can't be read."""
    try:
        with path.open("rb", buffering=1 << 18) as file:
            while line := file.readline(MAX_LINE):
                if len(line) == MAX_LINE and not line.endswith(b"\n"):
                    while (line := file.readline(1 << 18)) and not line.endswith(b"\n"):
                        pass
                    skipped.torn_lines += 1
                    yield None
                elif (entry := entry_from(line, skipped)) is None or entry.type in _CONVERSATION:
                    yield entry
                elif entry.type not in _BOOKKEEPING:
                    skipped.unknown_entries += 1
    except OSError:
        skipped.unreadable_files += 1
        yield None


def entry_from(line: bytes | Raw, skipped: Skipped) -> TranscriptEntry | None:
    try:
        return _decode(line)
    except (ValueError, RecursionError):
        text = read_text(bytes(line), "replace").encode().strip()
    text = _HALF_A_PAIR.sub(lambda match: match[1] or b"?", text)
    kind = None
    try:
        kind = msgspec.json.decode(text or b'{"type": "summary"}', type=_Kind).type
        return _decode(text) if kind in _CONVERSATION else TranscriptEntry(kind)
    except (ValueError, RecursionError):
        skipped.torn_lines += kind is None
        skipped.unknown_entries += kind is not None
        return None
