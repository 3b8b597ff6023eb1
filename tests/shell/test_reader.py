import random
import re

import pytest

from harness.shell import reader
from harness.shell.argv import runs
from harness.shell.files import files_of
from harness.shell.reader import read_shell
from harness.shell.words import MAX_LENGTH, variables_in


def lines(text, **options):
    return ["|".join(command.argv) for command in read_shell(text, **options) if command.words]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A=1 env B=2 timeout -s 9 5 make x && sudo -u me rm a | wc", ["make|x", "rm|a", "wc"]),
        ("echo \"$(git push)\" `date` '$(no)' # rm a", ["git|push", "date", "echo|$(git push)|`date`|$(no)"]),
        ("bash -euo pipefail -c 'a; sh -c \"b c\"'", ["a", "b|c"]),
        ("bash <<'E'\ngit push\nE", ["git|push"]),
        ("cat > a <<E && b | c\ngit push\nE\nd", ["cat", "b", "c", "d"]),
        ("cat <<E; b\ngit push\nE\nc", ["cat", "b", "c"]),
        ("cat <<E > a | b\ngit push\nE", ["cat", "b"]),
        ("cat <<E\nit is $(date)\nE", ["date", "cat"]),
        ("cat <<'E'\nit is $(date)\nE", ["cat"]),
        ("a > f b 2>&1 c", ["a|b|c"]),
        ("git pu\\\nsh \\\n 'a'\\ b \"c\\\"d\" $'e\\n'", ['git|push|a b|c"d|e\n']),
        ('echo $A/b$B.c "x $Y z"', ["echo|$A/b$B.c|x $Y z"]),
        ("G=git; $G push; for G in a; do $G; done", ["git|push", "$G"]),
        ("f() { a; f; }; g() { b; }; f", ["a", "f"]),
        ("command -v gh; eval 'a b'", ["command|-v|gh", "a|b"]),
        ("find . -exec rm {} \\; -print", ["find|.|-exec|rm|{}|;|-print", "rm|{}"]),
        ("git add a\r\ngit push\r\n", ["git|add|a", "git|push"]),
        ("echo it's\ngit push", ["echo|it's", "git|push"]),
        ("export A=$(a); [[ -n $(b) ]]", ["a", "b"]),
        (" && ".join(["a > f"] * 3000), ["a"] * 3000),
    ],
    ids=lambda value: str(value)[:40],
)
def test_commands_in_order(text, expected):
    assert lines(text) == expected


def test_a_message_from_a_here_document_is_known():
    *_, commit = read_shell("git commit -m \"$(cat <<'EOF'\nfix: it's (1)\n\nBody\nEOF\n)\"")
    assert commit.argv == ["git", "commit", "-m", "fix: it's (1)\n\nBody"]


def test_placeholders_are_words():
    assert lines("git add <file>\ngit push <the remote>", placeholders=True) == [
        "git|add|<file>",
        "git|push|<the remote>",
    ]


def test_words_have_positions_and_quoting():
    text = "é ${ROOT}/a \"$ROOT/b\" '$ROOT'"
    _, bare, _, _ = read_shell(text)[0].words
    assert text[bare.start : bare.end] == "${ROOT}/a"
    expanded = [(text[each.start : each.end], each.name, each.splits) for each in variables_in(text).expanded]
    assert expanded == [("${ROOT}", "ROOT", True), ("$ROOT", "ROOT", False)]


def test_what_may_be_passed_over():
    script = read_shell("a && b || c; d; if e; then f; fi; g")
    assert [command.argv[0] for command in script if command.conditional] == ["c", "f"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("cd a && (cd b; touch c); rm ../d", ["write a/b/c", "remove d"]),
        ("a && b > f 2>/dev/null >&2 < g", ["write f", "read g"]),
        ("d=$(mktemp -d); cd $d; echo > x; cat $HOME/y", ["write /tmp/tmp.XXXXXX/x", "read ~/y"]),
        ("sed -i '' -e s/a/b/ f; sed -n 1p g", ["read f", "write f", "read g"]),
        ("grep -A 3 x a; head -n 2 b", ["read a", "read b"]),
        ("mv a b/; cp c d", ["remove a", "write b/a", "read c", "write d"]),
        ("uv run ruff format; black --check .; rm --help", ["write *"]),
        ("{ a; b; } >> f", ["write f"]),
    ],
)
def test_files(text, expected):
    assert [f"{use.kind} {use.path}" for command in read_shell(text) for use in files_of(command)] == expected


def test_written_text():
    script = read_shell("cat > a <<E\n  one\nE\necho two | tee b")
    assert [use.text for command in script for use in files_of(command)] == ["  one\n", "two\n"]


@pytest.mark.parametrize(
    ("pattern", "line", "expected"),
    [
        ("pytest", "uv run --with x python3.12 -m pytest -v", True),
        ("pytest", ".venv/bin/pytest -k --help", True),
        ("pytest", "python -m pytest --version", False),
        ("pytest", "python -c pytest", False),
        ("pytest", "pip install pytest", False),
        ("python -m unittest", "/usr/bin/python3 -B -m unittest -v", True),
        ("git commit", "git -C a -c b=c commit -m --help", True),
        ("git commit", "git commit -h", False),
        ("git commit", "git help commit", False),
        ("git commit", "git log commit", False),
        ("git push --force", "git push origin --force", True),
        ("git push --force", "git push origin", False),
        ("scripts/check.sh", "bash -e ./scripts/check.sh", True),
        ("check.sh", "bash -n check.sh", False),
        ("vercel", "npx -y vercel@latest", True),
        ("gh * create", "gh -R a/b issue create", True),
        ("ssh", "ssh host df -h", True),
        ("node", "node -v", False),
    ],
)
def test_runs(pattern, line, expected):
    assert runs(pattern, line.split()) is expected


def test_limits_are_reported():
    assert not read_shell("a" * (MAX_LENGTH + 1)).whole
    assert not read_shell("echo " + '"$(echo ' * 500 + ')"' * 500).whole
    assert not read_shell("".join(f"f{n}() {{ f{n + 1}; f{n + 1}; }};" for n in range(20)) + "f0").whole
    assert not read_shell("A=aa;" + 'A="$A$A";' * 40 + "echo $A")[0].words[1].known
    assert read_shell("a | b").whole


def test_any_text_can_be_read():
    pieces = [
        *"'\"`(){}<>|&;\n\\$ #=é",
        "<<E",
        "\nE\n",
        "$(",
        "a",
        "cd ",
        "sh -c ",
        "if ",
        "for ",
        "f()",
        "env ",
        "find -exec ",
    ]
    chance = random.Random(1)
    for _ in range(3000):
        text = "".join(chance.choices(pieces, k=chance.randint(1, 14)))
        for command in read_shell(text):
            list(files_of(command))
            assert all(0 <= word.start <= word.end <= len(text) for word in command.words), text


def test_a_plain_line_reads_as_it_does_by_the_grammar(monkeypatch):
    chance = random.Random(1)
    starts = ["echo", "cd", "git", "sh -c", "sh", "env", "./x", "time", "export", "test", "read", "xargs", "if", "a=b"]
    words = ["a", "-x", "--a=b", "'a  b'", '"it\'s"', "''", "a'b'\"c\"", "*.py", "~/a", "..", "1", "a:b", "-", "@", "%"]
    words += ["'git push'", "=", "==", "a=", "2>&1", "2", "+x", "in", "a,b", '"|"', "'&&'", '" "']
    words += [f"\"$(cat <<'EOF'\n{text}\nEOF\n)\"" for text in ("a", "it's $b\n\n  `c` \"d)\n", " a", "a\nEOF2")]

    def command():
        return " ".join((chance.choice(starts), *chance.choices(words, k=chance.randint(0, 4))))

    texts = [command() + "".join(chance.choice((" && ", " | ")) + command() for _ in range(n % 3)) for n in range(2000)]
    plain = {text: read_shell(text) for text in texts if reader._PLAIN_LINE.fullmatch(text)}
    monkeypatch.setattr(reader, "_PLAIN_LINE", re.compile("(?!)"))
    assert len(plain) > 500
    assert [text for text, script in plain.items() if (full := read_shell(text)).whole and full != script] == []
