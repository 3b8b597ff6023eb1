"""Finds what went wrong in a run, whatever its skill may do: failed commands, missing things, stops and refusals."""

import re
from collections.abc import Iterator
from functools import lru_cache

from harness.console import clipped
from harness.evidence.guesses import AGENT_TOOLS, ToolUse
from harness.masking.masker import Masker
from harness.prose.markdown import parse_markdown
from harness.shell.argv import git_subcommand
from harness.shell.reader import read_shell
from harness.survey.conversation import PastCall, PastRun
from harness.survey.results import Trouble, TroubleKind
from harness.toolkit.claude_code import SHELL_TOOLS

MAX_QUOTED = 300
_HERE_DOCUMENT = re.compile(r"""((?<!<)<<-? ?['"\\]?([A-Za-z_][\w-]*).*\n)(?s:.*?)(?=^\t*\2$|\Z)""", re.MULTILINE)
# The command itself is at fault. A test or a linter that fails is only doing its job.
_MISUSE = re.compile(
    r"(?im)^(?:[\w./()-]+(?::\d+)?: .{0,200}?|npm \S+ )?(?:no matches found|command not found|no such file or directory"
    r"|permission denied|syntax error|parse error|bad substitution|compile error|program not given|missing script"
    r"|(?:unknown|unrecognized|invalid|illegal) (?:option|flag|argument|command|json field)|no rule to make).*"
)
# Such output shows a failure even where a pipe has hidden the status.
_COMPLAINT = re.compile(
    r"(?:\(eval\)|zsh|(?:/usr)?(?:/bin/)?(?:ba)?sh):|(?i:(?:\w+: )?unknown (?:option|flag|json field))"
)
_ERROR = re.compile(r"(?im)^.*\b(?:error|fatal|fail(?:ed)?|cannot|not found)\b.*")
_FRAME = re.compile(r"</?(?:tool_use_error|local-command-stderr)>|\A(?:Error: )?Exit code \d+|\x1b\[[\d;]*m")
_NO_SKILL = re.compile(r"Unknown (?:skill|slash command|command): /?([\w:.-]*\w)")
_NO_AGENT = re.compile(r"Agent type '([^']+)' not found")
_WHILE_LOADING = re.compile(r'(?s)command failed for pattern "(?:!`|```!)\s*(.*?)\s*`+":\s*(?:\[stderr\])?(.*)')
_PLACEHOLDER = re.compile(r"<[\w -]+>|\$?\{[\w-]+\}|\$\w+")
_WORD = re.compile(r"[\w*][\w*.-]*")
_SETTING_UP = ("cd", "export", "set", "source", "echo")


def quoted(text: str, masker: Masker) -> str:
    """Masks before it cuts, as half of a key is no longer recognised. A here-document is often a file's content."""
    return clipped(masker.quotation(_HERE_DOCUMENT.sub(r"\1…\n", text)), MAX_QUOTED)


def troubles_of(run: PastRun) -> Iterator[Trouble]:
    calls = list(run.log.calls.values())
    if run.load_error and not run.call:
        calls.insert(0, PastCall("", "Skill", {}, "", "", "", run.load_error, "failed"))
    for at, call in enumerate(calls):
        is_piped_over = call.tool in SHELL_TOOLS and _COMPLAINT.match(call.result or "")
        if call.stopped_by in ("hook", "rule"):
            yield _trouble(run, "refused", _deed(call), _shown(call), _plain(call).partition("\n")[0])
        elif call.result and not call.stopped_by and (call.outcome == "failed" or is_piped_over):
            yield from _failure(run, call, calls[at + 1 :])
    for stop in run.log.stops:
        deed, shown = (_deed(stop.call), _shown(stop.call)) if stop.call else ("", "")
        yield _trouble(run, "stopped", deed, shown, stop.said.partition("```")[0].strip())


def _failure(run: PastRun, call: PastCall, later: list[PastCall]) -> Iterator[Trouble]:
    error, target = _plain(call), _target(call)
    if call.tool in SHELL_TOOLS:
        if misuse := _MISUSE.search(error):
            program = _program(target, misuse[0])
            # A file that is found later was looked for too early, or from the wrong folder.
            is_slip = "no such file" in misuse[0].lower() and _passes(program, later)
            yield _trouble(run, "broken-command", program, target, misuse[0], cited="" if is_slip else target)
        elif call.outcome == "failed" and (error or call.result != "Exit code 1"):  # which only says no, as grep does
            deed, error = _deed(call), error or call.result or ""
            if not _passes(deed, later):
                line = found[0] if (found := _ERROR.search(error)) else error.partition("\n")[0]
                yield _trouble(run, "failing-command", deed, target, line.strip(), cited=target)
    elif call.tool in ("Skill", "SlashCommand") and (found := _WHILE_LOADING.search(error)):
        line = found[2].strip().partition("\n")[0]
        yield _trouble(run, "broken-command", _program(found[1], line), found[1], line, cited=found[1])
    elif call.tool in ("Skill", "SlashCommand") and (found := _NO_SKILL.match(error)):
        yield _trouble(run, "missing-skill", found[1], _shown(call), found[0], cited=found[1])
    elif call.tool in AGENT_TOOLS and (found := _NO_AGENT.match(error)):
        yield _trouble(run, "missing-agent", found[1], _shown(call), found[0], cited=found[1])
    elif call.tool == "Read" and error.startswith("File does not exist"):
        path = target.replace("\\", "/")
        for folder in filter(None, (run.folder, run.project)):
            path = path.removeprefix(folder.replace("\\", "/") + "/")
        yield _trouble(run, "missing-file", path, f"Read {path}", error.partition("\n")[0], cited=path)


def _passes(words: str, calls: list[PastCall]) -> bool:
    return any(call.tool in SHELL_TOOLS and call.outcome == "done" and words in _target(call) for call in calls)


def _trouble(run: PastRun, kind: TroubleKind, subject: str, call: str, detail: str, cited: str = "") -> Trouble:
    def cited_in(text: str) -> tuple[int | None, str]:
        return _line_of_command(text, cited, subject) if kind.endswith("command") else _line_of_name(text, cited)

    document = run.component.document
    today = "\n" * document.text.count("\n", 0, document.body_start) + document.text[document.body_start :]
    line, quote = cited_in(today) if cited else (None, "")
    then = cited and cited_in((run.body or "").partition("\nARGUMENTS: ")[0])[1]
    if then and then != quote and "$" not in quote:  # it has been edited since, and not only filled in
        line, quote = None, then
    masker = Masker()
    subject, call, detail, quote = (quoted(text, masker) for text in (subject, call, detail, quote))
    return Trouble(kind, subject, call, detail, quote, line)


def _line_of_name(text: str, name: str) -> tuple[int | None, str]:
    """A name of one plain word counts only where it is marked as a name."""
    before = r"[`/]" if name.isalpha() else r"(?<![\w:-])"
    named = re.compile(rf"{before}{re.escape(name)}(?![\w-])")
    lines = (each for each in enumerate(text.split("\n"), 1) if not each[1].startswith("Base directory"))
    return next(((number, line.strip()) for number, line in lines if named.search(line)), (None, ""))


def _line_of_command(text: str, command: str, program: str) -> tuple[int | None, str]:
    """The line of code whose words, less its placeholders, the command has in order. It must name the program."""
    given, wanted = _WORD.findall(command), _WORD.findall(program)[-1:]

    def fits(words: list[str]) -> bool:
        rest = iter(given)
        return (len(words) > 1 or words == given) and set(wanted) <= set(words) and all(word in rest for word in words)

    fitting = (code for code in _code_in(text) if fits(code[0]))
    return max(fitting, key=lambda code: len(code[0]), default=([], None, ""))[1:]


@lru_cache(maxsize=32)
def _code_in(text: str) -> list[tuple[list[str], int | None, str]]:
    """Each line of code, with its words and its number."""
    structure = parse_markdown(text)
    return [
        (words, number, line.strip("` \t"))
        for span in (*structure.code_blocks, *structure.code_spans)
        for number, line in enumerate(text[span.start : span.end].split("\n"), text.count("\n", 0, span.start) + 1)
        if (words := _WORD.findall(_PLACEHOLDER.sub(" ", line.partition(" # ")[0])))
    ]


def _commands(text: str) -> list[list[str]]:
    found = [command.program for command in read_shell(text) if command.words]
    return [argv for argv in found if argv[0] not in _SETTING_UP] or found or [[""]]


def _program(command: str, error: str) -> str:
    """The one that the error is about: by its name, else by an argument, else the first."""
    words, commands = set(re.split(r"[\s:'`\"]+", error)), _commands(command)
    words |= {word.rpartition("/")[2] for word in words}
    return max(commands, key=lambda argv: (argv[0] in words, not words.isdisjoint(argv[1:])))[0]


def _deed(call: PastCall) -> str:
    """The tool, or a shell call's weightiest program with its verbs."""
    if call.tool not in SHELL_TOOLS:
        return call.tool
    commands = _commands(_target(call))
    verbs = [word for argv in commands for word in git_subcommand(argv)[:1]]
    if verb := next((verb for verb in ("push", "commit") if verb in verbs), None):
        return f"git {verb}"
    return re.match(r"\S*(?: [a-z][\w:-]*(?= |$)){0,2}", " ".join(commands[0]))[0]  # type: ignore[index]


def _target(call: PastCall) -> str:
    return ToolUse(call.id, "", call.tool, call.input).target


def _shown(call: PastCall) -> str:
    return _target(call) if call.tool in SHELL_TOOLS else f"{call.tool} {_target(call)}".strip()


def _plain(call: PastCall) -> str:
    return _FRAME.sub("", (call.result or "")[:10_000]).strip()
