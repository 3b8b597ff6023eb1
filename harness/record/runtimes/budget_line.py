"""Takes out of a request the line in which the runtime tells the model how many dollars are left.

A model cuts its work short to fit a budget that it can see, and a user's session shows it none.
"""

import json
import re
from typing import Any

from harness.record.runtimes.wire import Json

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
