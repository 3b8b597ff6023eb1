import json

import msgspec

from harness.changes.model import Changes


def render(changes: Changes) -> str:
    return json.dumps(msgspec.to_builtins(changes), indent=2)
