from harness.changes.comparison import Changes
from harness.jsontext import as_json


def render(changes: Changes) -> str:
    return as_json(changes)
