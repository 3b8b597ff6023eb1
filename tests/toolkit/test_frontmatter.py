import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from toolkit.builders import agent
from toolkit.runtime import text_sent_by_the_runtime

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
