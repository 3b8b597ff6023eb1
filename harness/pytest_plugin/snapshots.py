"""A syrupy extension that shows effects one to a line."""

from typing import Any

import msgspec
from syrupy.extensions.amber import AmberSnapshotExtension
from syrupy.extensions.amber.serializer import AmberDataSerializer, AmberDataSerializerPlugin

from harness.evidence.events import Stored


class _Lines(AmberDataSerializerPlugin):
    @classmethod
    def is_data_serializable(cls, data: Any) -> bool:
        return isinstance(data, Stored)

    @classmethod
    def serialize(cls, data: Any, **kwargs: Any) -> str:
        lines = []
        for key, value in msgspec.to_builtins(data).items():
            is_list = isinstance(value, list | tuple)
            lines += [f"{key}:", *(f"  {_line(item)}" for item in value)] if is_list else [f"{key}: {_line(value)}"]
        return "\n".join(AmberDataSerializer.with_indent(line, kwargs.get("depth", 0)) for line in lines or ["nothing"])


def _line(value: object) -> str:
    return " ".join(f"{key}={item!r}" for key, item in value.items()) if isinstance(value, dict) else repr(value)


class _Serializer(AmberDataSerializer):
    serializer_plugins = (_Lines,)


class EffectsExtension(AmberSnapshotExtension):
    """Other values are written as syrupy writes them."""

    serializer_class = _Serializer
