"""A person at a terminal, whose own Claude Code is the bundled one, signed in to a stand-in model."""

import json
import os
import re
import time
from contextlib import suppress

import pexpect
import pyte

ROWS, COLUMNS = 80, 200
ENTER, DOWN, ESCAPE, CTRL_C = "\r", "\x1b[B", "\x1b", "\x03"


def sign_in(home, key, **further):
    """Writes the config of someone who has used Claude Code before."""
    config = {"hasCompletedOnboarding": True, "customApiKeyResponses": {"approved": [key[-20:]]}, **further}
    (home / ".claude.json").write_text(json.dumps(config))


def for_a_terminal(env):
    """No Claude Code can be found but the one that is given, and that reaches nothing but its model."""
    path = os.pathsep.join(each for each in env["PATH"].split(os.pathsep) if not os.path.lexists(f"{each}/claude"))
    quiet = {
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_AUTOUPDATER": "1",
        "CLAUDE_CODE_MAX_RETRIES": "0",
    }
    return quiet | env | {"TERM": "xterm-256color", "PATH": path}


class Terminal:
    def __init__(self, process):
        self.process = process
        self._screen = pyte.Screen(COLUMNS, ROWS)
        self._stream = pyte.ByteStream(self._screen)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.close(force=True)

    @property
    def text(self):
        rows = (self._screen.buffer[row] for row in range(ROWS))
        return "\n".join("".join(row[x].data for x in range(max(row, default=-1) + 1)).rstrip() for row in rows).strip()

    def clear(self):
        self._screen.reset()

    def read(self, seconds=0.1):
        """False once the terminal has closed."""
        deadline = time.monotonic() + seconds
        try:
            while (left := deadline - time.monotonic()) > 0:
                with suppress(pexpect.TIMEOUT):
                    # pyte would print the end of a private sequence, such as that of the keyboard's protocol.
                    self._stream.feed(re.sub(rb"\x1b\[[<>=][\d;]*\w", b"", self.process.read_nonblocking(65536, left)))
        except pexpect.EOF:
            return False
        return True

    def wait_for(self, *patterns, seconds=90):
        """The first of the regular expressions that the screen shows."""
        deadline = time.monotonic() + seconds
        while True:
            is_open, text = self.read(), self.text
            if found := next((pattern for pattern in patterns if re.search(pattern, text)), None):
                return found
            assert is_open and time.monotonic() < deadline, f"{patterns} never came:\n{text}"

    def press(self, *keys):
        for key in keys:
            self.read(0.3)  # keys that come together are taken for a paste
            self.process.send(key)

    def choose(self, label):
        """In a menu, which starts over if keys come faster than a person reads."""
        self.wait_for(label)
        for _ in range(30):
            self.read(0.8)
            if not re.search(label, text := self.text):
                return
            self.process.send(ENTER if re.search(rf"❯ (\d\. )?{label}", text) else DOWN)
            deadline = time.monotonic() + 2
            while self.read() and self.text == text and time.monotonic() < deadline:
                pass
        raise AssertionError(f"{label} can't be chosen:\n{self.text}")

    def type(self, words):
        self.press(words, ENTER)

    def end(self, seconds=90):
        """The exit status."""
        deadline = time.monotonic() + seconds
        while self.read():
            assert time.monotonic() < deadline, f"it never ended:\n{self.text}"
        self.process.wait()
        return self.process.exitstatus
