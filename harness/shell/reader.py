"""Reads shell text into the commands that it would start, in order. It runs nothing."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from harness.shell.argv import base_name, git_subcommand, past_wrappers
from harness.shell.words import MAX_LENGTH, Command, Redirection, Word, parse, path_from

if TYPE_CHECKING:
    from tree_sitter import Node

MAX_DEPTH = 60
MAX_STATEMENTS = 50_000
_LONGEST_VALUE = 20_000
_SHELLS = ("sh", "bash", "zsh", "dash", "ksh")
_REDIRECTS = ("file_redirect", "heredoc_redirect", "herestring_redirect")
_BRANCHING = ("if_statement", "case_statement", "while_statement")
_SUBSTITUTIONS = ("command_substitution", "process_substitution")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
# Most commands are one line of plain or quoted words, joined by `&&` or `|`. Those need no grammar, which is slow.
_WORD = r"""(?:[\w./,:@%+*=~-]++|'[^'\n]*+'|"[^"$`\\\n]*+")++"""
_MESSAGE = r'''"\$\(cat <<'EOF'\n(?!\s)(?:(?![ \t]*EOF)[^\n\r]*+\n)++EOF\n\)"'''  # as Claude Code gives a commit's
_KEYWORD = "case|coproc|declare|do|done|elif|else|esac|export|fi|for|function|if|in|local|readonly|select|then|typeset"
_PROGRAM = rf"(?!(?:{_KEYWORD}|unset|unsetenv|until|while)\b)[A-Za-z./][\w./-]*+"
_SIMPLE = rf"{_PROGRAM}(?: ++(?!2>|=)(?:{_MESSAGE}|{_WORD}))*+(?: 2>&1)?"
_PLAIN_LINE = re.compile(rf"(?a){_SIMPLE}(?: ++(?:&&|\|) ++{_SIMPLE})*+")
_TOKEN = re.compile(rf"(?a)2>&1|&&|\||{_MESSAGE}|{_WORD}")
_QUOTED = re.compile("'[^']*'|\"[^\"]*\"")


class Script(list[Command]):
    whole = True
    """False if the text isn't valid shell, or is past a limit, so that commands may be missing."""
    statements = 0


def read_shell(text: str, *, folder: str = "", placeholders: bool = False) -> Script:
    """With `placeholders`, as in a document's examples, `<file>` is a word and not two redirections."""
    script = Script()
    _Reader(text, script, folder, placeholders=placeholders).read()
    return script


class _Reader:
    def __init__(self, text: str, script: Script, folder: str, *, placeholders: bool) -> None:
        self._written, self._source = text, text.encode(errors="replace")
        self._last_offset = 0, 0
        self._script, self._folder, self._placeholders = script, folder, placeholders
        self._values: dict[str, str] = {}
        self._functions: dict[str, Node] = {}
        self._lifted: dict[int, str] = {}
        self._folders: list[str] = []
        self._conditional = False
        self._depth = 0
        self._within: Word | None = None
        self._piped: str | None = None

    def read(self) -> None:
        if len(self._source) > MAX_LENGTH:
            self._script.whole = False
            return
        if not self._within and self._written.isascii() and _PLAIN_LINE.fullmatch(self._written):
            self._plain_line()
            return
        root, self._lifted = parse(self._source.replace(b"\r\n", b" \n"), placeholders=self._placeholders)
        self._script.whole &= not root.has_error
        self._statement(root)

    def _plain_line(self) -> None:
        words: list[Word] = []
        given = None
        for token in _TOKEN.finditer(f"{self._written} &&"):
            if (text := token[0]) in ("&&", "|"):
                self._start(Command(tuple(words), (), given, self._folder))
                words, given = [], _printed(self._script[-1]) if text == "|" and self._script else None
            elif text.startswith('"$('):
                at, message = token.start() + len('"$('), text[text.index("\n") + 1 : text.rindex("EOF")]
                self._start(Command((Word("cat", at, at + len("cat")),), (), message, self._folder))
                words.append(Word(message.rstrip("\n"), *token.span()))
            elif text != "2>&1":
                is_quoted = "'" in text or '"' in text
                words.append(Word(_QUOTED.sub(lambda part: part[0][1:-1], text) if is_quoted else text, *token.span()))

    def _statement(self, node: "Node", redirects: Sequence["Node"] = ()) -> None:
        self._script.statements += 1
        if self._depth > MAX_DEPTH or self._script.statements > MAX_STATEMENTS:
            self._script.whole = False
            return
        self._depth += 1
        match node.type:
            case "command":
                self._command(node.named_children, redirects)
            case "list" | "pipeline" | "redirected_statement" | "negated_command":
                self._chain(node, redirects)
            case "variable_assignment":
                self._assign(node)
            case "function_definition":
                self._functions[self._text(node.named_children[0])] = node.named_children[-1]
            case _:
                self._compound(node)
                if redirects:
                    self._command([], redirects)
        self._depth -= 1

    def _compound(self, node: "Node") -> None:
        if node.type == "for_statement":
            self._values.pop(self._text(node.named_children[0]), None)
        with self._scope(own_shell=node.type in ("subshell", *_SUBSTITUTIONS)):
            for child in node.named_children:
                if child.type in _REDIRECTS:
                    self._command([], [child])
                elif child.child_count:
                    self._statement(child)
                self._conditional |= node.type in _BRANCHING

    def _chain(self, node: "Node", redirects: Sequence["Node"]) -> None:
        """The grammar nests a chain to its left, and hangs the last command's redirections on the whole of it."""
        pending = [(node, list(redirects))]
        with self._scope():
            while pending:
                node, own = pending.pop()
                if node.type in ("list", "pipeline", "negated_command"):
                    *earlier, last = (child for child in node.children if child.type != "comment")
                    pending += [(last, own), *((child, []) for child in reversed(earlier))]
                elif node.type == "redirected_statement" and (body := node.child_by_field_name("body")):
                    inner = [child for child in node.named_children if child.type in _REDIRECTS]
                    pending += [(after, []) for each in inner for after in reversed(_after_here_document(each))]
                    pending.append((body, inner + own))
                elif node.type == "redirected_statement":
                    self._command(node.named_children, own)
                elif node.is_named:
                    self._statement(node, own)
                else:
                    self._conditional |= node.type == "||"
                    self._piped = _printed(self._script[-1]) if node.type == "|" and self._script else None

    def _command(self, children: Sequence["Node"], outer: Sequence["Node"]) -> None:
        given, self._piped = self._piped, None
        parts, redirections = [], []
        pending = [*children, *outer][::-1]
        while pending:
            node = pending.pop()
            if node.type in ("word", "command_name"):
                parts.append(node)
            elif node.type == "variable_assignment":
                self._word(node.named_children[1:])
            elif node.type == "heredoc_redirect":
                given = self._here_document(node)
                pending += (*node.children_by_field_name("redirect"), *node.children_by_field_name("argument"))[::-1]
            elif node.type == "herestring_redirect":
                given = self._word(node.named_children[-1:]).text + "\n"
            elif node.type == "file_redirect":
                target, *further = self._grouped(node.children_by_field_name("destination")) or [[]]
                parts += [part for group in further for part in group]
                operator = next((child for child in node.children if not child.is_named), node)
                if operator.start_byte in self._lifted:
                    given = self._lifted[operator.start_byte]
                elif target and _is_file(operator.type, word := self._word(target)):
                    redirections.append(Redirection(operator.type, word))
            elif node.type not in ("comment", "ERROR"):
                parts.append(node)
        words = [self._word(group) for group in self._grouped(parts)]
        self._start(Command(tuple(words), tuple(redirections), given, self._folder, self._conditional))

    def _start(self, command: Command) -> None:
        argv = command.argv
        if wrappers := past_wrappers(argv):
            sudo = tuple(argv[argv.index("sudo") :]) if "sudo" in argv[:wrappers] else ()
            command = command._replace(words=command.words[wrappers:], sudo=sudo)
        name, *arguments = argv[wrappers:] or [""]
        if base_name(name) in (*_SHELLS, "eval") and (script := _script_of(command)) is not None:
            self._nested(script)
        elif body := self._functions.pop(name, None):
            self._statement(body)
            self._functions[name] = body
        elif name:
            self._script.append(command)
            self._follow(name, arguments)
            for words in _started_by_find(command.words) if name.endswith("find") else ():
                self._start(Command(words, folder=self._folder, conditional=True))
            return
        if command.redirections:
            self._script.append(command._replace(words=()))

    def _follow(self, name: str, arguments: Sequence[str]) -> None:
        if name == "popd" or (name == "cd" and arguments == ["-"]):
            self._folder = self._folders.pop() if self._folders else "$OLDPWD"
        elif name in ("cd", "pushd"):
            self._folders.append(self._folder)
            self._folder = path_from(self._folder, next((each for each in arguments if each[:1] != "-"), "~"))
        elif name in ("read", "unset"):
            self._values = {key: value for key, value in self._values.items() if key not in arguments}

    def _nested(self, script: Word) -> None:
        reader = _Reader(script.text, self._script, self._folder, placeholders=self._placeholders)
        reader._values, reader._conditional = dict(self._values), self._conditional
        reader._depth, reader._within = self._depth + 1, self._within or script
        reader.read()

    def _assign(self, node: "Node") -> None:
        name, value = self._text(node.named_children[0]), self._word(node.named_children[1:])
        if value.known and node.children[1].type == "=" and len(value.text) < _LONGEST_VALUE:
            self._values[name] = value.text
        else:
            self._values.pop(name, None)

    def _here_document(self, node: "Node") -> str:
        body = next((child for child in node.children if child.type == "heredoc_body"), None)
        if body is None:
            return ""
        self._compound(body)
        start = self._source.rfind(b"\n", 0, body.start_byte) + 1  # the grammar drops the first line's indent
        text = self._source[start : body.end_byte].decode(errors="replace")
        return re.sub(r"(?m)^\t+", "", text) if any(child.type == "<<-" for child in node.children) else text

    def _grouped(self, nodes: Sequence["Node"]) -> list[list["Node"]]:
        """The grammar splits some words, such as `$A/b$C`, which no space parts."""
        groups: list[list[Node]] = []
        for node in nodes:
            if groups and self._source[groups[-1][-1].end_byte : node.start_byte] in (b"", b"\\\n", b"\\ "):
                groups[-1].append(node)
            else:
                groups.append([node])
        return groups

    def _word(self, nodes: Sequence["Node"]) -> Word:
        if not nodes:
            return Word("")
        start, end = nodes[0].start_byte, nodes[-1].end_byte
        is_bare = len(nodes) == 1 and nodes[0].type == "word"
        word = (
            _literal(self._source[start:end], quoted=False)
            if is_bare
            else self._joined(nodes, start, end, quoted=False)
        )
        if self._within:
            start, end = self._within.start, self._within.end
        elif not self._written.isascii():
            start, end = self._offset(start), self._offset(end)
        return Word(word.text, start, end, word.known)

    def _joined(self, nodes: Sequence["Node"], start: int, end: int, *, quoted: bool) -> Word:
        pieces: list[Word] = []
        for node in nodes:
            if node.type not in ("word", "number", "string_content", "$"):
                # Within quotes, the grammar counts the space before a `$` as a part of what follows.
                begins = node.end_byte - len(self._source[node.start_byte : node.end_byte].lstrip())
                pieces += (_literal(self._source[start:begins], quoted=quoted), self._piece(node, quoted=quoted))
                start = node.end_byte
        pieces.append(_literal(self._source[start:end], quoted=quoted))
        return Word("".join(piece.text for piece in pieces), known=all(piece.known for piece in pieces))

    def _piece(self, node: "Node", *, quoted: bool) -> Word:
        written = self._text(node).lstrip()
        match node.type:
            case "raw_string":
                return Word(written[1:-1])
            case "ansi_c_string":
                return Word(_unescaped(written[2:-1]))
            case "string":
                return self._joined(node.named_children, node.start_byte + 1, node.end_byte - 1, quoted=True)
            case "concatenation" | "command_name":
                return self._joined(node.children, node.start_byte, node.end_byte, quoted=quoted)
        before = len(self._script)
        self._statement(node)
        if node.type == "command_substitution":
            value = self._output(self._script[before:])
            return Word(written, known=False) if value is None else Word(value)
        if name := re.match(r"\$\{?([A-Za-z_]\w*|[\d@*])(\}?$|:?-)?", written):
            value = self._values.get(name[1], self._usual(name[1])) if name[2] is not None else None
            return Word(written if value is None else value, known=value is not None)
        return Word(written, known="$" not in written and node.type != "process_substitution")

    def _usual(self, variable: str) -> str | None:
        return {"HOME": "~", "TMPDIR": "/tmp", "PWD": self._folder or "."}.get(variable)

    def _output(self, commands: Sequence[Command]) -> str | None:
        if len(commands) != 1:
            return None
        argv = commands[0].argv
        if argv[:1] == ["mktemp"] and not any(
            re.match(r"(?!/tmp|-).*XXX|-p$", word) for word in argv if "-t" not in argv
        ):
            return "/tmp/tmp.XXXXXX"
        if argv == ["pwd"] or (git_subcommand(argv) == ["rev-parse", "--show-toplevel"] and not self._folder):
            return self._folder or "."
        printed = _printed(commands[0])
        return None if printed is None else printed.rstrip("\n")

    @contextmanager
    def _scope(self, *, own_shell: bool = False) -> Iterator[None]:
        conditional, folder, values = self._conditional, self._folder, self._values
        if own_shell:
            self._values = dict(values)
        yield
        self._conditional = conditional
        if own_shell:
            self._folder, self._values = folder, values

    def _text(self, node: "Node") -> str:
        return self._source[node.start_byte : node.end_byte].decode(errors="replace")

    def _offset(self, byte: int) -> int:
        """Counted from the last that was asked for, which is always near."""
        last, offset = self._last_offset
        between = len(self._source[min(last, byte) : max(last, byte)].decode(errors="replace"))
        self._last_offset = byte, offset + (between if byte > last else -between)
        return self._last_offset[1]


def printed_by(command: Command) -> str | None:
    """What it prints, where its own text shows that."""
    name, *arguments = command.argv or [""]
    if name in ("cat", "tee") and (name == "tee" or not arguments):
        return command.input
    if not all(word.known for word in command.words):
        return None
    if name == "echo":
        text = " ".join(word for word in arguments if not re.fullmatch("-[neE]+", word)) + "\n"
        return _unescaped(text) if "-e" in arguments else text
    if name == "printf" and arguments and re.findall("%.", arguments[0]) in ([], ["%s"]):
        return "".join(_unescaped(arguments[0]).replace("%s", value) for value in arguments[1:] or [""])
    return None


def _printed(command: Command) -> str | None:
    return None if any(each.writes for each in command.redirections) else printed_by(command)


def _literal(written: bytes, *, quoted: bool) -> Word:
    text = written.decode(errors="replace")
    known = "$" not in text or not re.search(r"(?<!\\)\$[\w{(]", text)
    if "\\" in text:
        text = re.sub(r'\\\r?\n|\\([$`"\\])' if quoted else r"\\\r?\n|\\(.)", r"\1", text)
    return Word(text, known=known)


def _unescaped(text: str) -> str:
    return re.sub(r"\\([ntr\\'\"])", lambda match: _ESCAPES.get(match[1], match[1]), text)


def _is_file(operator: str, target: Word) -> bool:
    is_descriptor = operator.endswith("&") and re.fullmatch(r"\d+-?|-", target.text)
    return not is_descriptor and not target.text.startswith(("/dev/", ">(", "<("))


def _after_here_document(redirect: "Node") -> list["Node"]:
    """The grammar puts the rest of the line, as in `<<EOF && ls`, within the here-document."""
    if redirect.type != "heredoc_redirect":
        return []
    pipes = [child for child in redirect.children if child.type == "pipeline" and child.children[0].type == "|"]
    return [*pipes, *redirect.children_by_field_name("operator"), *redirect.children_by_field_name("right")]


def _script_of(command: Command) -> Word | None:
    """The shell text that `sh -c`, `eval` or `bash <<EOF` is given."""
    name, *arguments = command.argv or [""]
    if name == "eval" and arguments:
        return Word(" ".join(arguments), command.words[1].start, command.words[-1].end)
    for at, argument in enumerate(arguments[:-1], 2):
        if re.fullmatch(r"-[a-z]*c[a-z]*", argument):
            return command.words[at]
        if not argument.startswith("-") and not re.fullmatch("-[a-z]*o", command.argv[at - 2]):
            break
    reads_input = command.input is not None and all(each.startswith("-") and each != "-n" for each in arguments)
    return command.words[0]._replace(text=command.input or "") if reads_input else None


def _started_by_find(words: Sequence[Word]) -> Iterator[tuple[Word, ...]]:
    for start, word in enumerate(words, 1):
        if word.text in ("-exec", "-execdir"):
            end = next((at for at in range(start, len(words)) if words[at].text in (";", "+")), len(words))
            yield tuple(words[start:end])
