"""Someone who runs `harness try`. Their Claude Code is the bundled one, and a stand-in model plays their scripts."""

import json
import os
import pty
import re
import termios
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event
from unittest.mock import patch
from uuid import uuid4

import pexpect
from pexpect.fdpexpect import fdspawn

from harness.record.runtimes.launcher import bundled_runtime
from harness.toolkit.claude_code import ATTENDED_FOLDER
from support.kit import HARNESS
from support.standin import call, say
from support.terminal import COLUMNS, ENTER, ROWS, Terminal, for_a_terminal, sign_in

DONE = "That is all."
_MARK = re.compile(r"SCRIPT\[(\w+)\]")
_ASKS = ("(?i)enter to select", "Do you want to")
_IDLE, _OVER = r"· done \d|Unknown (skill|command)|Shell command failed|API Error", r"In \d+ tool call|^error: "
_TRUST = ("Yes, I trust this folder", "Yes, add it")


def playing(script):
    """A model that takes these turns, as a case would write them, and then says `DONE`."""
    agents = {}

    def block(step):
        if "agent" in step:
            agents[mark := uuid4().hex] = step.get("script", [])
            brief = {"description": "Look", "prompt": f"Look. SCRIPT[{mark}]", "run_in_background": False}
            return call("Agent", subagent_type=step["agent"], **brief)
        if "say" in step:
            return say(step["say"])
        return call("Bash", command=step["bash"]) if "bash" in step else call(step["tool"], **step["input"])

    def answer(request):
        if not request.body.get("tools"):
            return [say("A title")]
        opening = [message for message in request.body["messages"] if message["role"] == "user"][:1]
        turns = agents[mark[1]] if (mark := _MARK.search(json.dumps(opening))) else script
        step = turns[request.turn] if request.turn < len(turns) else {"say": "Reported." if mark else DONE}
        return step["error"] if "error" in step else list(map(block, step if isinstance(step, list) else [step]))

    return answer


class Person(Terminal):
    @classmethod
    def trying(cls, kit, model, script, *arguments, env=None):
        model.answer = playing(script)
        return cls.at(kit, *arguments, env=model.env | (env or {}))

    @classmethod
    def outwaiting(cls, kit, model, agent, skill):
        """Sits through a run whose agent reports only after the model has said "I am waiting". Gives how it ended."""
        play, has_spoken = playing([agent, {"say": "I am waiting."}]), Event()

        def answer(request):
            if "x-claude-code-agent-id" in request.headers:
                has_spoken.wait(90)
            return play(request)

        model.answer = answer
        with cls.at(kit, skill, env=model.env) as person:
            person.start()
            person.wait_for("I am waiting")
            has_spoken.set()
            person.leave()
            return person.end(), person.text

    @classmethod
    def at(cls, kit, *arguments, env=None):
        env = for_a_terminal(kit.env | (env or {}))
        if not (kit.home / ".claude.json").exists():
            trusted = {f"{kit.tmp.resolve()}/{ATTENDED_FOLDER}0/repo": {"hasTrustDialogAccepted": True}}
            sign_in(kit.home, env["ANTHROPIC_API_KEY"], projects=trusted)
        command = [*HARNESS, "try", *arguments, "--claude", str(bundled_runtime())]
        return cls(pexpect.spawn(command[0], command[1:], cwd=str(kit.root), env=env, dimensions=(ROWS, COLUMNS)))

    @classmethod
    @contextmanager
    def sitting(cls, kit, model, script, watch):
        """Gives a terminal for a run in this process, which has the person's environment meanwhile."""
        model.answer, (near, far) = playing(script), pty.openpty()
        termios.tcsetwinsize(far, (ROWS, COLUMNS))
        sign_in(kit.home, model.env["ANTHROPIC_API_KEY"])
        with ThreadPoolExecutor(1) as beside, patch.dict(os.environ, for_a_terminal(kit.env | model.env), clear=True):
            watching = beside.submit(watch, cls(fdspawn(near)))
            watching.add_done_callback(
                lambda _: os.close(near)
            )  # or Claude Code would wait for a person who has failed
            try:
                yield far
            finally:
                os.close(far)
                watching.result()

    def start(self, words=""):
        """Gives what the harness said before the start."""
        self.wait_for("Press Enter to start.*:$")
        briefing = self.text
        self.clear()
        self.process.send(words + ENTER)
        self.trust()
        return briefing

    def trust(self):
        while (shown := self.wait_for(*_TRUST, r"Claude Code v\d")) in _TRUST:
            self.choose(shown)

    def leave(self, after=DONE):
        self.wait_for(after)
        self.type("/exit")

    def sit_through(self):
        """Takes the first option of each question, and leaves once nothing is at work."""
        while (shown := self.wait_for(_OVER, *_ASKS, _IDLE)) in _ASKS:
            self.read(1)
            self.press(ENTER)
            self.read(1)
        if shown == _IDLE:
            self.type("/exit")

    def answer(self, question, words=""):
        self.wait_for(f"{question}.*:$")
        self.process.send(words + ENTER)
