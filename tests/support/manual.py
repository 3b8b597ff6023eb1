"""The manual's fenced blocks, and a reader who types them into a shell. CONTRIBUTING.md gives the conventions."""

import os
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from support.kit import NO_CLOUD_LOOKUPS

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")), ROOT / "CONTRIBUTING.md"]

# A fence that is indented further is text in a rule's example, which test_rule_examples.py checks.
_PART = re.compile(
    r"^\#+[ ](?P<heading>[^\n]+)"
    r"|(?:^<!--[ ](?P<note>[^\n]*?)[ ]-->\n+)?^(?P<indent>[ ]{0,3})(?P<fence>`{3,}|~{3,})(?P<language>[^\n]*)\n"
    r"(?P<text>.*?)^(?P=indent)(?P=fence)$",
    re.MULTILINE | re.DOTALL,
)
_EXITS = re.compile(r"\s+#.*\bexits with (\d+)\b.*$")
_GIT_USER = "[user]\nname = Reader\nemail = reader@example.invalid\n[init]\ndefaultBranch = main\n"
# There is no terminal in which to agree to the cost.
_AGREE = 'harness() { case " $* " in *" --budget "*) command harness "$@" --yes;; *) command harness "$@";; esac; }'


class Block(NamedTuple):
    line: int
    heading: str
    language: str
    text: str
    note: str
    """The comment that stands above it."""

    @property
    def runner(self):
        """The file that runs it, if the reader doesn't."""
        return self.note.removeprefix("run by ") if self.note.startswith("run by ") else None

    @property
    def path(self):
        """The file that it says it is."""
        named = re.match(r"saved as (\S+)", self.note) or re.match(r"(?:# |<!-- )([\w./-]+\.[a-z]+)\b", self.text)
        return named[1] if named and self.language != "sh" else None


def blocks(page):
    text, heading, found = (ROOT / page).read_text(encoding="utf-8"), "", []
    whole = re.search(r"<!-- every block is (run by \S+) -->", text)
    for part in _PART.finditer(text):
        heading = part["heading"] or heading
        if part["fence"]:
            line = text.count("\n", 0, part.start("fence")) + 1
            body = re.sub(rf"(?m)^{part['indent']}", "", part["text"])
            note = whole[1] if whole else part["note"] or ""
            found.append(Block(line, heading, part["language"].strip(), body, note))
    return found


def prose(page):
    return re.sub(r"(?ms)^ *(`{3,}).*?^ *\1$", "", page.read_text(encoding="utf-8"))


def require_shown(shown, output):
    """Each line that the page shows is a line of the output, in that order. `…` stands for any text."""
    lines = (line.strip() for line in output.splitlines())
    for wanted in filter(None, (line.strip() for line in shown.splitlines())):
        pattern = re.compile(".*".join(map(re.escape, wanted.split("…"))))
        is_there = wanted == "…" or any(map(pattern.fullmatch, lines))
        assert is_there, f"The page shows:\n{wanted}\nThe output was:\n{output}"


class Reader:
    """Has a HOME of their own, so no real credential or transcript is in reach. Variables and `cd` last."""

    def __init__(self, folder, model=None):
        self.home, self.root, self.model = folder / "home", folder / "toolkit", model
        self._state = folder / "state"
        for made in (self.home, self.root, folder / "tmp"):
            made.mkdir()
        (self.home / ".gitconfig").write_text(_GIT_USER)
        self._state.touch()
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        self.env = {"PATH": path, "HOME": str(self.home), "TMPDIR": str(folder / "tmp"), "LANG": "C.UTF-8"}
        self.env |= NO_CLOUD_LOOKUPS
        self.output = ""

    def type(self, commands):
        """Only commands with a budget get the stand-in model's key, so the others are shown to need none."""
        key = self.model.env if self.model and "--budget" in commands else {}
        keep = f"unset ANTHROPIC_API_KEY ANTHROPIC_BASE_URL; export -p > '{self._state}'"
        script = ["set -ea", f". '{self._state}'", _AGREE, *map(_checked, commands.splitlines()), keep]
        done = subprocess.run(
            ["bash", "-c", "\n".join(script)],
            cwd=self.root,
            env=self.env | key,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=600,
        )
        assert done.returncode == 0, f"A command had another exit code than the page says:\n{commands}\n{done.stdout}"
        assert "Traceback" not in done.stdout, done.stdout
        self.root = Path(re.search(r'(?m)^declare -x PWD="(.*)"$', self._state.read_text())[1])
        self.output = done.stdout

    def save(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text, encoding="utf-8")

    def follow(self, steps, *, saves_yaml=False):
        """On a reference page, YAML is only an illustration, unless it is marked `saved as`."""
        for block in steps:
            if block.runner:
                continue
            if block.note.startswith("saved as ") or (saves_yaml and block.path):
                self.save(block.path, block.text)
            elif block.language == "sh":
                self.type(block.text)
            elif block.language == "text":
                require_shown(block.text, self.output)
            elif block.language == "python":
                self.type(f"python - <<'END OF BLOCK'\n{block.text}END OF BLOCK")


def _checked(line):
    code = _EXITS.search(line)
    return f"status=0; {line[: code.start()]} || status=$?; [ $status = {code[1]} ]" if code else line
