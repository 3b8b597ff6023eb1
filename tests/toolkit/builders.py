"""Builds the small toolkits that tests read."""

from typing import NamedTuple


class Link(NamedTuple):
    target: str


def skill(name, body="Look at the change.", keys=""):
    return f"---\nname: {name}\ndescription: Does one thing.\n{keys}{chr(10) if keys else ''}---\n{body}\n"


agent = skill


def write_files(root, files):
    root.mkdir(exist_ok=True)
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Link):
            path.symlink_to(content.target)
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return root
