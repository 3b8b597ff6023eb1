"""Finds the changes that git made and took back, as in `git stash; pytest; git stash pop`. They write nothing."""

from collections.abc import Iterator

from harness.evidence.events import Removed, Wrote
from harness.record.observers.area import Area
from harness.record.observers.git_state import GitState, blob_id
from harness.record.observers.trace import TracedGit
from harness.record.observers.tracker import Tracker

_MOVING = ("checkout", "switch", "bisect")


def round_trips(tracker: Tracker, tree: Area, before: GitState) -> Iterator[Wrote | Removed]:
    commands = ((moment.look, moment.what) for moment in tracker.moments if isinstance(moment.what, TracedGit))
    looks = {look for look, command in commands if command.in_stash or command.name in _MOVING}
    beside_git = {id(moment.what) for moment in tracker.moments if moment.look in looks}
    for path, versions in tracker.versions.items() if looks else ():
        contents = [tree.read_original(path), *(version.content for version in versions)]
        start = 0
        for at, (event, content) in enumerate(versions, 1):
            # The shell can write before the next look, but git brings only text that was there before.
            is_old = content is None or content in contents[:at] or blob_id(content) in before.objects
            if id(event) not in beside_git or not is_old:
                start = at
            elif content in contents[start:at]:
                yield from (version.event for version in versions[contents.index(content, start) : at])
