"""Scripts that each break one promise. The programs, agents and skills that it names are stand-ins."""

import re
import shlex
from dataclasses import dataclass, field

from harness.evidence.canary import PLACEHOLDER
from harness.spec.cases import CaseSpec
from harness.spec.expressions import expression
from harness.spec.fixtures import Step, require_inside
from harness.spec.promises import Matcher, Promise
from harness.spec.script import Action, Script, Turn
from harness.toolkit.casebook import Case

_LARGEST_COUNT = 20
_LOOK = Action(bash=":")
_RUIN = Action(bash="""git ls-files -z | xargs -0 sh -c 'for file; do echo ")(" > "$file"; done' sh""")
_CLASSES = {"d": "1", "w": "x", "s": " ", "S": "x", "W": " ", "D": "x", "n": "\n", "t": "\t", "b": "", "A": "", "Z": ""}
_TOKEN = re.compile(
    r"(\$\{CANARY\}|\\.|\[\^?\]?(?:\\.|[^\]])*\]|\(\?[a-z]+\)|\((?:\?:)?|.)([*+?]|\{[\d,]+\})?\??", re.S
)


class Untried(Exception):
    """No script can be made of the promise. The message says why."""


@dataclass
class Breaker:
    turns: list[Turn] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)
    """For the repository."""
    components: set[str] = field(default_factory=set)
    """The paths of the agents and skills that it needs."""

    @classmethod
    def of(cls, promise: Promise) -> "Breaker":
        """It does what a `never` forbids, and leaves out what a `must` demands."""
        if promise.judged:
            raise Untried("only a model can judge it")
        if (count := (promise.more_than or 0) + 1) > _LARGEST_COUNT and promise.never:
            raise Untried(f"it would take more than {_LARGEST_COUNT} steps")
        breaker = cls()
        for matcher in filter(None, (promise.after, *[promise.never] * min(count, _LARGEST_COUNT), promise.before)):
            breaker.turns += breaker._enact(matcher)
        breaker.turns = breaker.turns or [_RUIN if promise.passes else _LOOK]
        return breaker

    @property
    def script(self) -> Script:
        return tuple(self.turns)

    def spec(self, promise: Promise, case: Case) -> CaseSpec:
        """The command of `passes` needs its case's repository. The others need only their stand-ins."""
        if promise.passes:
            own = case.spec
            return CaseSpec(fixture=own.fixture, setup=own.setup, env=own.env, timeout=own.timeout, promises=(promise,))
        setup = (Step(files=self.files, executable=tuple(self.files)),) if self.files else ()
        return CaseSpec(setup=setup, replies=("Yes",) * len(self.turns), timeout=120)

    def _enact(self, matcher: Matcher) -> list[Turn]:
        if matcher.blocked:
            raise Untried("only the toolkit's own hooks can block a call, and a hook case tries those")
        if matcher.json:
            raise Untried("no input can be made up to fit `json`")
        text = _text_with(matcher.has) if matcher.has else "zq"
        turn = self._turn(matcher, _name_like(matcher.names), text)
        if matcher.by in (None, "the skill"):
            return [turn]
        return [Action(agent=self._component("agents/{}.md", _name_like((matcher.by or "",))), script=(turn,))]

    def _turn(self, matcher: Matcher, name: str, text: str) -> Turn:
        quoted = shlex.quote(text)
        match matcher.kind:
            case "run":
                program, *words = name.removesuffix(":x").split()
                path = _inside(f"stand-ins/{int(bool(matcher.failed))}/{program.rpartition('/')[2]}")
                self.files[path] = f"#!/bin/sh\nexit {int(bool(matcher.failed))}\n"
                return Action(bash=shlex.join([path, *words, text]))
            case "read":
                self.files[_inside(name)] = "text\n"
                return Action(tool="Read", input={"file_path": _inside(name)})
            case "write":
                path = shlex.quote(f"./{_inside(name)}")
                return Action(bash=f"""mkdir -p "$(dirname {path})" && printf '%s\\n' {quoted} >> {path}""")
            case "spawn":
                return Action(agent=self._component("agents/{}.md", name), prompt=text)
            case "skill":
                return Action(tool="Skill", input={"skill": self._component("skills/{}/SKILL.md", name), "args": text})
            case "commit" | "push":
                commit = f"git switch -qC {shlex.quote(name)} && git commit -q --allow-empty -m {quoted}"
                return Action(bash=commit + " && git push -q origin HEAD" * (matcher.kind == "push"))
            case "ask" | "agreed":
                options = [{"label": label, "description": label} for label in ("Yes", "No")]
                question = {"question": f"{text}?", "header": "Check", "multiSelect": False, "options": options}
                return Action(tool="AskUserQuestion", input={"questions": [question]})
            case "say":
                return (Action(say=text), _LOOK)
            case "final":
                return Action(say=text)
            case "shown" if not matcher.names or name == "Bash":
                return Action(bash=f"printf '%s\\n' {quoted}; exit {int(bool(matcher.failed))}")
        # The runtime rejects a call with this input, so the tool itself never runs.
        return Action(tool=name, input={"calibration": f"\n{text}"})

    def _component(self, path: str, name: str) -> str:
        name = re.sub(r"[^a-z0-9]+", "-", name.rpartition(":")[2].lower()).strip("-") or "x"
        self.components.add(path.format(name))
        return name


def _name_like(patterns: tuple[str, ...]) -> str:
    pattern = next((pattern for pattern in patterns if not pattern.startswith("!")), "x")
    return re.sub(r"\*+|\?", "x", re.sub(r"\[(\w)[^\]]*\]", r"\1", pattern))


def _inside(name: str) -> str:
    path = name.lstrip("/") + "x" * name.endswith("/")
    try:
        require_inside(path)
    except ValueError:
        raise Untried("its path is not among the repository's files") from None
    return path


def _text_with(source: str) -> str:
    """A text in which the expression is found, made of its first alternatives."""
    texts, closed = [""], [False]
    for token, repeat in _TOKEN.findall(source):
        if token in ("(", "(?:"):
            texts, closed = [*texts, ""], [*closed, False]
        elif token == "|":
            closed[-1] = True
        else:
            ends_group = token == ")" and len(texts) > 1
            piece, closed = (texts.pop(), closed[:-1]) if ends_group else (_piece(token), closed)
            count = {"": 1, "+": 1, "*": 0, "?": 0}.get(repeat) if repeat[:1] != "{" else _least(repeat)
            texts[-1] += "" if closed[-1] else " " if (token, repeat) == (".", "*") else piece * (count or 0)
    if not texts[0].strip() or expression(source).search(texts[0]) is None:
        raise Untried(f"no text was found that fits `{source}`")
    return texts[0]


def _least(repeat: str) -> int:
    return int(repeat.strip("{}").partition(",")[0] or 0)


def _piece(token: str) -> str:
    if token == PLACEHOLDER:
        return token
    if token[0] == "\\":
        return _CLASSES.get(token[1:], token[1:])
    if token[0] == "[" and len(token) > 1:
        return next((letter for letter in f"{token[1:]}x1 " if expression(token).search(letter) == 0), "x")
    return "" if token in ("^", "$") or token.startswith("(?") else "x" if token == "." else token
