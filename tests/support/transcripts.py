"""Transcripts written by hand, for the layouts and mishaps that the bundled Claude Code can't be made to leave."""

import json
from itertools import count

_IDS = count(1)


class Session:
    """Each method adds entries, and returns the uuid or call id that a test may need."""

    def __init__(self, cwd="/home/me/shop", day="2026-03-01", **common):
        self.entries = []
        self.day = day
        self.common = {"cwd": cwd, "gitBranch": "main", "isSidechain": False} | common

    def add(self, kind, **fields):
        number = next(_IDS)
        parent = self.entries[-1].get("uuid") if self.entries else None
        own = {"type": kind, "uuid": f"entry-{number:06}", "parentUuid": parent}  # ids order the runs of one moment
        self.entries.append(own | {"timestamp": f"{self.day}T10:00:00.{number:06}Z"} | self.common | fields)
        return own["uuid"]

    def user(self, content, **fields):
        return self.add("user", message={"role": "user", "content": content}, **fields)

    def model(self, *blocks, message=None):
        return self.add("assistant", message={"id": message or f"msg-{next(_IDS)}", "content": list(blocks)})

    def types(self, name, arguments="", text="Look at the change."):
        tags = f"<command-message>{name}</command-message>\n<command-name>/{name}</command-name>"
        entry = self.user(f"{tags}\n<command-args>{arguments}</command-args>")
        self.loads(name, text)
        return entry

    def loads(self, name, text="Look at the change.", **fields):
        body = f"Base directory for this skill: /home/me/.claude/skills/{name}\n\n{text}"
        self.user([{"type": "text", "text": body}], isMeta=True, **fields)

    def says(self, text):
        self.model({"type": "text", "text": text})

    def starts(self, tool, message=None, **arguments):
        call = f"call-{next(_IDS)}"
        self.model({"type": "tool_use", "id": call, "name": tool, "input": arguments}, message=message)
        return call

    def ends(self, call, result="", *, error=False, **fields):
        self.user([{"type": "tool_result", "tool_use_id": call, "content": result, "is_error": error}], **fields)

    def calls(self, tool, result="", *, error=False, details=None, **arguments):
        call = self.starts(tool, **arguments)
        self.ends(call, result, error=error, toolUseResult=details)
        return call

    def bash(self, command, result="", **options):
        return self.calls("Bash", result, command=command, **options)

    def chooses(self, name):
        self.loads(name, sourceToolUseID=self.calls("Skill", f"Launching skill: {name}", skill=name))

    def save(self, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"{json.dumps(entry)}\n" for entry in self.entries))
        return path


def begun(name="review", **options):
    session = Session(**options)
    session.types(name)
    return session


def found(run):
    return [f"{breach.contract}: {breach.message}".removesuffix(" (by the skill)") for breach in run.violations]
