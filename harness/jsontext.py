"""The one way to print JSON, and to read the JSON that people write."""

import json
import re
from typing import Any

import msgspec


def as_json(report: object, **more: object) -> str:
    """In ASCII, so that any terminal takes it, and a file name that isn't text can't break it."""
    data = msgspec.to_builtins(report)
    return json.dumps(data | msgspec.to_builtins(more) if more else data, indent=2)


def inline_json(value: object) -> str:
    """On one line, for a message or a flow list of YAML."""
    return msgspec.json.format(msgspec.json.encode(value), indent=0).decode()


def parse_json(text: str, shape: Any) -> Any:
    """Raises ValueError or RecursionError. msgspec locates a slip by its byte, which no editor shows."""
    try:
        return msgspec.json.decode(text, type=shape)
    except msgspec.ValidationError:
        raise
    except msgspec.DecodeError as error:
        problem, place = re.split(r" \(byte |$", str(error))[:2]
        before = text.encode()[: int(place.rstrip(")"))] if place else text.rstrip().encode()
        line = before.count(b"\n") + 1
        raise ValueError(f"line {line}: {problem}" if text.strip() else "it is empty") from error
