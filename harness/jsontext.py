"""The one way to print JSON."""

import json

import msgspec


def as_json(report: object, **more: object) -> str:
    """In ASCII, so that any terminal takes it, and a file name that isn't text can't break it."""
    data = msgspec.to_builtins(report)
    return json.dumps(data | msgspec.to_builtins(more) if more else data, indent=2)


def inline_json(value: object) -> str:
    """On one line, for a message or a flow list of YAML."""
    return msgspec.json.format(msgspec.json.encode(value), indent=0).decode()
