"""A toolkit on disk, and the real `harness` command to run on it."""

import json
import os
import subprocess
import sys
import time

import msgspec
import yaml
from toolkit.builders import write_files

from harness.evidence.store import Store
from support import preloaded

HARNESS = [sys.executable, "-m", "harness"]
CONTAINER_BASE = os.environ.get("SKILL_HARNESS_TEST_BASE", "localhost/skill-harness-base")
# The clouds' libraries would otherwise look for credentials in the user's files and at a metadata address.
NO_CLOUD_LOOKUPS = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "GOOGLE_APPLICATION_CREDENTIALS": os.devnull,
    "NO_GCE_CHECK": "true",
}


def document(frontmatter, body):
    return f"---\n{yaml.safe_dump(frontmatter)}---\n\n{body}\n"


def write_call(path, content="text\n"):
    return {"tool": "Write", "input": {"file_path": path, "content": content}}


def question(text="May I go on?"):
    options = [{"label": "Yes", "description": "Go on"}, {"label": "No", "description": "Stop"}]
    asked = {"question": text, "header": "Check", "multiSelect": False, "options": options}
    return {"tool": "AskUserQuestion", "input": {"questions": [asked]}}


class Kit:
    """It has a HOME and a temporary folder of its own, and accepts scripted snapshots until configured anew."""

    preloads = True
    """A test turns this off if it needs a new interpreter, with its own hash seed and its own /proc/PID/environ."""

    def __init__(self, folder):
        self.root, self.home, self.tmp = folder / "my kit", folder / "home", folder / "tmp"
        self.home.mkdir(parents=True)
        self.tmp.mkdir()
        self.env = {"PATH": os.environ["PATH"], "HOME": str(self.home), "TMPDIR": str(self.tmp), "LANG": "C.UTF-8"}
        self.env |= NO_CLOUD_LOOKUPS
        self.env |= {name: value for name, value in os.environ.items() if name.startswith("COVERAGE_")}
        self.configure()

    def write(self, files):
        write_files(self.root, files)

    def configure(self, **config):
        self.write({"harness.yaml": yaml.safe_dump({"accept_scripted": True} | config)})

    def skill(self, name, script=None, *, kind="review", body="Look at the change.", frontmatter=None, **case):
        """A script, or any further keyword, gives it the case `default`."""
        keys = {"name": name, "description": "Does one thing.", **({"class": kind} if kind else {})}
        self.write({f"skills/{name}/SKILL.md": document(keys | (frontmatter or {}), body)})
        if script or case:
            self.cases(name, {"script": script or [], **case})

    def agent(self, name, body="Help.", **frontmatter):
        self.write({f"agents/{name}.md": document({"name": name, "description": "Helps."} | frontmatter, body)})

    def cases(self, key, *cases):
        self.write({f"cases/{key}.yaml": yaml.safe_dump({"cases": list(cases)})})

    def run(self, *arguments, env=None, stdin=subprocess.DEVNULL):
        words, env = list(map(str, arguments)), self.env | (env or {})
        options = {"cwd": self.root, "env": env, "timeout": 300}
        if self.preloads and stdin == subprocess.DEVNULL and preloaded.suits(words, env):
            done = preloaded.run(words, **options)
        else:
            done = subprocess.run([*HARNESS, *words], stdin=stdin, capture_output=True, encoding="utf-8", **options)
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def start(self, *arguments, env=None):
        """In a process group of its own, as a terminal's foreground job is."""
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        command = [*HARNESS, *map(str, arguments)]
        return subprocess.Popen(command, cwd=self.root, env=self.env | (env or {}), start_new_session=True, **pipes)

    def record(self, *arguments, env=None):
        """Plays the scripts, and gives the verdicts."""
        done = self.run("record", "--scripted", "--jobs", 2, *arguments, env=env)
        assert done.returncode != 2, done.stderr
        return self.verdicts()

    def verdicts(self):
        """The cases of `assert --format json`: by skill for one called `default`, else by `skill/case`."""
        cases = json.loads(self.run("assert", "--format", "json").stdout)["cases"]
        return {f"{case['skill']}/{case['case']}".removesuffix("/default"): case for case in cases}

    def snapshot(self, key, case="default"):
        """With each trial's exact effects, which only the tape gives."""
        snapshot = json.loads((self.root / f"snapshots/{key}/{case}.json").read_bytes())
        runs = Store(self.root).read(f"{key}/{case}").runs
        return snapshot | {"trials": _plain([{"outcome": run.outcome, "effects": run.effects} for run in runs])}

    def tape(self, key, case="default"):
        """Of the first trial, with the lists that its timeline gives."""
        tape = Store(self.root).read(f"{key}/{case}").runs[0].tape
        views = {name: getattr(tape, name) for name in ("calls", "replies", "questions", "commit_messages")}
        return _plain(tape) | _plain({name: view for name, view in views.items() if view})


def _plain(value):
    return json.loads(msgspec.json.encode(value))


def broken(case):
    """The contracts that a case of `verdicts()` broke."""
    return {violation["contract"] for violation in case["violations"]}


def messages(case):
    return [violation["message"] for violation in case["violations"]]


def processes_with(marker):
    """The ids of the `sleep` processes that a test started with this duration."""
    return subprocess.run(["pgrep", "-f", f"^sleep {marker}$"], capture_output=True, text=True).stdout.split()


def wait_until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
