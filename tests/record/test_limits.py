"""The bounds of a timeline, and of the watching of opens."""

import asyncio
import sys
from pathlib import Path

import pytest

from harness.evidence.canary import CANARY, PLACEHOLDER
from harness.evidence.events import MORE, Omitted, Ran, Said, Shown
from harness.evidence.snapshot import Watch
from harness.masking.masker import Masker
from harness.record.observers import limits
from harness.record.observers.opens import Opens

SCRUB = Masker({CANARY: PLACEHOLDER}, {}).value


@pytest.mark.parametrize("secret", [CANARY, CANARY[4:].encode().hex()])
@pytest.mark.parametrize("offset", [limits.MAX_TEXT * 3 // 4 - 5, limits.MAX_TEXT])
def test_a_cut_is_marked_and_keeps_the_canary(secret, offset):
    text = f"{'x' * offset}{secret}{'x' * limits.MAX_TEXT}\nthe end"
    shown, ran = limits.shorter([Shown(text=text), Ran(arguments=("x" * limits.MAX_TEXT, text))], SCRUB)
    assert shown.cut and PLACEHOLDER in shown.text and shown.text.endswith("the end")
    assert ran.cut and PLACEHOLDER in ran.arguments


def test_the_longest_texts_give_way_to_the_total():
    short, *long = limits.shorter([Said(text="x" * 40_000), *[Shown(text="x" * 40_000)] * 100], SCRUB)
    assert not short.cut and all(event.cut for event in long)
    assert sum(len(event.text) for event in long) <= limits.MAX_TOTAL_TEXT


def test_the_most_repeated_events_go_first_and_their_watch_with_them():
    many = [Ran(name="cc")] * limits.MAX_EVENTS_OF_A_KIND
    assert limits.fewer(many) == (many, set())
    kept, partial = limits.fewer([*many, Ran(name="git"), Said()])
    assert kept[-3:] == [Ran(name="git"), Said(), Omitted(name="run", outlines=(("cc",),))]
    assert (len(kept), partial) == (len(many) + 2, {Watch.PROGRAMS})


def test_a_rare_subcommand_is_kept_and_the_rest_leave_a_short_outline():
    logs = [Ran(name="git", arguments=("log", str(number))) for number in range(3 * limits.MAX_EVENTS_OF_A_KIND)]
    push = Ran(name="git", arguments=("-C", ".", "push"))
    assert limits.fewer([*logs, push])[0][-2:] == [push, Omitted(name="run", outlines=(("git", "log", MORE),))]
    assert limits.fewer(logs, [Watch.PROGRAMS])[0][-1].outlines == ((MORE,),)


@pytest.mark.skipif(sys.platform != "linux", reason="inotify is Linux's")
def test_an_overflow_of_inotify_is_reported(tmp_path):
    (file := tmp_path / "a.md").touch()
    opens = Opens({file: "a.md"}, {})

    async def open_without_a_pause():
        async with opens.watching(True):
            for _ in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) // 2 + 1):
                file.open().close()

    asyncio.run(open_without_a_pause())
    assert opens.files == ("a.md",)
    assert "queue" in opens.gap
