"""Timelines built by hand, and promises held against them."""

import fnmatch
from dataclasses import replace

import msgspec
import yaml

from harness.evidence.events import Ran
from harness.shell.programs import Programs
from harness.spec.allowances import May
from harness.spec.config import DEFAULT_IGNORE
from harness.spec.promises import Promise
from harness.verify.policy import Policy
from harness.verify.promises.holding import hold
from support.evidence import run_with

AGENTS = ("fixer", "fix", "scout", "Explore")
TERMS = Policy(
    May(), DEFAULT_IGNORE, Programs({}), bool, lambda name: bool(fnmatch.filter(AGENTS, name)), subject="demo"
)


def promise(text):
    return msgspec.convert(yaml.safe_load(text), Promise)


def ran(command, **facts):
    name, *arguments = command.split()
    return Ran(name=name, arguments=tuple(arguments), **facts)


def timeline(*turns):
    """A turn is an event, a tuple of the events of one call, or a list of parallel calls."""
    return tuple(
        event if event.call else msgspec.structs.replace(event, call=f"{turn}.{number}", step=step)
        for turn, calls in enumerate(turns, 1)
        for number, call in enumerate(calls if isinstance(calls, list) else [calls], 1)
        for step, event in enumerate(call if isinstance(call, tuple) else (call,))
    )


def run_of(*turns, tape_start=(), **facts):
    return run_with(tape={"events": (*tape_start, *timeline(*turns))}, **facts)


def held(text, *turns, is_excerpt=False, **facts):
    (result,) = hold(run_of(*turns, **facts), replace(TERMS, promises=(promise(text),), is_excerpt=is_excerpt))
    return result
