import json
import re
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.resources import files

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from toolkit.builders import agent

from harness.toolkit.frontmatter import parse_frontmatter

SPELLINGS = [
    *("plain", "use when: asked", "closes #7 today", "when: closes #7", "one --- two", '"one --- two"', "ends in:"),
    "|\n  one\n  two\nargument-hint: [a] [b]",
    *("when: one\n  two", "one\ntwo", "one\n  two", '"say "hi" now"', '"open', '"one\ntwo"', '"one\n  two"', "'it's'"),
    *("`tick` first", "@at first", "*star first", "&anchor first", "[a] b", "[a]", "{a}", "12", "yes", "true", "- a"),
    *(">\n  one\n  two", ">\n\tone\n\ttwo", "|\n  one\n  ---\n  two", "one\ndescription: two", '"bad \\d escape"'),
    *("a\nlist: [Read, Grep", "a\nkey2: b: c", "a\nmetadata:\n  key: b: c", "a\nargument-hint: [a] [b]"),
    *("a\x7fb", "a\u2028b", '"\\ud83d\\ude00"', "é 🙂 #1", "&one a\nother: *one"),
]


class RefusingModel(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.requests.append(self.rfile.read(int(self.headers["content-length"])))
        self.send_error(401)

    def log_message(self, *_):
        pass


def text_sent_by_the_runtime(project, home):
    with HTTPServer(("127.0.0.1", 0), RefusingModel) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        environment = {
            "HOME": str(home),
            "PATH": "/usr/bin:/bin",
            "ANTHROPIC_API_KEY": "dummy",
            "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{server.server_port}",
            "CLAUDE_CODE_MAX_RETRIES": "0",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
        command = [str(files("claude_agent_sdk") / "_bundled/claude"), "-p", "Hello"]
        subprocess.run(command, cwd=project, env=environment, input=b"", capture_output=True, timeout=120)
        server.shutdown()
    return "\n".join(text for request in server.requests for text in strings_in(json.loads(request)))


def strings_in(value):
    if isinstance(value, dict | list):
        return [text for item in (value.values() if isinstance(value, dict) else value) for text in strings_in(item)]
    return [value] if isinstance(value, str) else []


def test_we_read_what_the_bundled_runtime_reads(load, tmp_path):
    texts = [f"---\nname: probe{n}\ndescription: {text}\ntools: Read\n---\nBody" for n, text in enumerate(SPELLINGS)]
    for before in ("\ufeff", "\n", "<!-- note -->\n"):
        texts.append(before + agent(f"probe{len(texts)}", keys="tools: Read").replace("\n", "\r\n"))
    toolkit = load({f".claude/agents/{n}.md": text for n, text in enumerate(texts)})
    (tmp_path / "home").mkdir()

    sent = text_sent_by_the_runtime(toolkit.root, tmp_path / "home")

    listed = re.findall(r"^- (probe\d+): (.*?) \(Tools: (.*?)\)", sent, re.M | re.S)
    assert {name: (description.strip(), tools) for name, description, tools in listed} == {
        found.name: (found.frontmatter["description"].strip(), found.frontmatter.get("tools", "All tools"))
        for found in toolkit.agents
        if isinstance(found.frontmatter.get("description"), str)
    }


@pytest.mark.parametrize("value", ["Read, Bash(git diff *)", "Read Bash(git diff *)", '[Read, "Bash(git diff *)"]'])
def test_lists_split_only_outside_parentheses(value):
    assert parse_frontmatter(f"---\ntools: {value}\n---\n").names("tools") == ["Read", "Bash(git diff *)"]


@pytest.mark.parametrize(
    "source",
    [
        "key:\n  " + "[" * 80 + "]" * 80,
        "a:\n  &a [x, x, x, x, x, x, x, x]\n"
        + "".join(f"{b}:\n  &{b} [{', '.join([f'*{a}'] * 9)}]\n" for a, b in zip("abcdefg", "bcdefgh", strict=True)),
        "key: " + "x" * 200_000,
    ],
    ids=["nesting", "aliases", "length"],
)
def test_refuses_what_is_past_a_limit(source):
    assert "past the limit" in parse_frontmatter(f"---\n{source}\n---\n").lost.text


@settings(derandomize=True, max_examples=300, database=None, deadline=None)
@given(st.lists(st.sampled_from([*"\n\t \"'[]{}#&*!|>?%\\é\x85", "---", "key: ", "- ", "\n  ", "a", "1", "\n---\n"])))
def test_any_text_gives_values_or_a_cause(parts):
    text = "---\n" + "".join(parts)
    matter = parse_frontmatter(text)
    assert not (matter.lost and matter.values)
    assert 0 <= matter.end <= len(text)
    assert all(1 <= line <= text.count("\n") + 1 for line in matter.lines.values())
