"""Joins the changes that GitHub was sent to the commands that made them, so that a `run` matcher sees both."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from harness.evidence.events import GITHUB_API, Event, Ran, Sent, of_kind
from harness.shell.argv import runs
from harness.shell.programs import Programs

_TEXT_FROM_ELSEWHERE = re.compile(r"-F.*|--(body-file|notes-file|input)(=.*)?|--fill.*|-f")


def with_sends(programs: Sequence[Event], sends: Sequence[Event], known: Programs) -> list[Event]:
    """A body that came from a file is added to its command's text. A change that was made through the API counts as
    the plain command for it too, whose options aren't known."""
    joined = list(programs)
    for change in (change for change in of_kind(sends, Sent) if change.argv[:1] == ("gh",)):
        sender = sender_of(change, programs)
        if not sender or not known.acts(sender.argv) or (runs("gh api", sender.argv) and change.argv[1] != "api"):
            joined.append(_as_run(change))
        if sender and any(map(_TEXT_FROM_ELSEWHERE.fullmatch, sender.arguments)):
            so_far = joined[place := programs.index(sender)]
            text = f"{so_far.text or ' '.join(sender.arguments)}\n{change.text}"
            joined[place] = replace(sender, text=text, cut=so_far.cut or change.cut)
    return joined


def sender_of(change: Sent, events: Sequence[Event]) -> Ran | None:
    """The gh that started last before the change, in its call. None if the change didn't come from gh."""
    for event in reversed(events) if change.argv[:1] == ("gh",) and change.name != GITHUB_API else ():
        is_gh = event.name == "gh" and event.call == change.call and not event.blocked
        if is_gh and isinstance(event, Ran) and (change.step is None or (event.step or 0) <= change.step):
            return event
    return None


def _as_run(change: Sent) -> Ran:
    place = {key: getattr(change, key) for key in ("by", "call", "step", "failed", "blocked")}
    words = change.argv[1:]
    return Ran(name="gh", arguments=words, text=f"{' '.join(words)}\n{change.text}", cut=True, **place)
