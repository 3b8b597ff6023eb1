"""Cases: the situations in which a skill or hook is run, and the scripts of a model's turns in them."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal, NamedTuple
from unicodedata import category, normalize

from msgspec import Meta, field
from msgspec.structs import force_setattr

from harness.spec.allowances import May
from harness.spec.expressions import require_expression
from harness.spec.fixtures import Step
from harness.spec.models import require_models
from harness.spec.patterns import Agents, Paths
from harness.spec.promises import AnswerEvent, ExpectedEvent, Promise, Promises, require_words
from harness.spec.surroundings import Stub as Stub
from harness.spec.surroundings import Surroundings
from harness.spec.yamlfile import Misfit, Settings

CASES_FOLDER = "cases"
CASE_SUFFIXES = (".yaml", ".yml")
HOOK_PREFIX = "hook."
CONTROL_SUFFIX = ".control"
HOOK_KEYS = ("blocks", "allows", "skill", "plugin")
DEFAULT_MAX_TURNS = 200
DEFAULT_TIMEOUT = 900
MAX_TIMEOUT = 2_000_000  # the runtime counts milliseconds in 31 bits
ASKED = "The user would be asked first"
"""Starts the stored result of a call that was stopped for that."""
_NEED_A_READ = ("Write", "Edit", "NotebookEdit")


class Action(Settings, frozen=True):
    """One thing that the model says or calls, or an HTTP error in place of its turn."""

    say: str | None = None
    bash: str | None = None
    tool: str | None = None
    input: dict[str, Any] = field(default_factory=dict)
    agent: str | None = None
    prompt: str | None = None
    error: Annotated[int, Meta(ge=400, le=599)] | None = None
    script: "tuple[Action | tuple[Action, ...], ...]" = ()
    """The turns of the agent that this call starts."""
    scripts: "tuple[tuple[Action | tuple[Action, ...], ...], ...]" = ()
    """For a call that starts several agents, such as Workflow, the turns of each."""
    refused: bool = False
    """The turn ends in a refusal, so the runtime runs none of its calls."""
    background: bool = False
    """The `agent` or `bash` call returns at once, and its report comes later."""
    reports_at: Annotated[int, Meta(ge=0)] | None = None
    """For a call in the background, the caller's first turn that sees its report, or 0 for none. Tapes have it."""

    def __post_init__(self) -> None:
        if sum(kind is not None for kind in (self.say, self.bash, self.tool, self.agent, self.error)) != 1:
            raise ValueError("a step needs exactly one of `say`, `bash`, `tool`, `agent` and `error`")
        if self.background and self.agent is None and self.bash is None:
            raise Misfit("background", "`background` goes with `agent` or `bash`.")

    def as_tool_call(self) -> tuple[str, dict[str, Any]]:
        if self.bash is not None:
            return "Bash", {
                "command": self.bash,
                **({"run_in_background": True} if self.background else {}),
                **self.input,
            }
        if self.agent is not None:
            brief = {"subagent_type": self.agent, "description": self.agent, "prompt": self.prompt or "Do your job."}
            return "Agent", brief | {"run_in_background": self.background} | self.input
        return self.tool or "", self.input


Turn = Action | tuple[Action, ...]
Script = tuple[Turn, ...]


def actions_of(turn: Turn) -> tuple[Action, ...]:
    return turn if isinstance(turn, tuple) else (turn,)


def steps_of(script: Script, prefix: str = "") -> Iterator[tuple[str, str | dict[str, Any]]]:
    """What the main thread said, and the input of each call of any thread, with its place."""
    for number, turn in enumerate(script, 1):
        index = 0
        for action in actions_of(turn):
            if action.say is not None and not prefix:
                yield f"{number}.0", action.say
            elif action.say is None and action.error is None:
                index += 1
                yield f"{prefix}{number}.{index}", action.as_tool_call()[1]
                for rank, inner in enumerate(action.scripts or (action.script,)):
                    yield from steps_of(inner, f"{prefix}{number}.{index + 1000 * rank}/")


Mode = Literal["default", "acceptEdits", "plan", "dontAsk"]
Positive = Annotated[int, Meta(ge=1)]
Work = Literal["look", "write", "commit", "tag", "push", "send"]


class Expect(Settings, frozen=True):
    """Proof that a run got to the point."""

    reply: str | tuple[str, ...] = ()
    wrote: bool | str | tuple[str, ...] = ()
    spawned: bool | str | tuple[str, ...] = ()
    work: Work | tuple[Work, ...] = ()
    """The kinds of work that make its job. A run that did them all hasn't stopped."""
    or_stop: str | tuple[str, ...] = ()
    """Regular expressions. To stop short of the job is right if one is found in the last message."""

    def __post_init__(self) -> None:
        if self.wrote is False or self.spawned is False:
            raise ValueError("`expect` says what has to happen. Forbid things under `may`.")
        Paths.require("wrote", self.wrote)
        Agents.require("spawned", self.spawned)
        for source in self.excuses:
            if not source.strip():
                raise Misfit("or_stop", "`or_stop` is empty. Give words that the last message must have.")
            require_expression("or_stop", source)

    @property
    def kinds_of_work(self) -> tuple[Work, ...]:
        return (self.work,) if isinstance(self.work, str) else self.work

    @property
    def excuses(self) -> tuple[str, ...]:
        return (self.or_stop,) if isinstance(self.or_stop, str) else self.or_stop

    @property
    def replies(self) -> list[str]:
        """The texts under `reply`. A blank one is in every reply, so it proves nothing and is left out."""
        return list(filter(str.strip, (self.reply,) if isinstance(self.reply, str) else self.reply))

    @property
    def promises(self) -> Promises:
        """A `must` for each thing that is expected."""
        events = (
            *(ExpectedEvent(say=True, has=re.escape(text), verbatim=text) for text in self.replies),
            *(ExpectedEvent(write=part.written, left_behind=True) for part in Paths.of(self.wrote).parts()),
            *(ExpectedEvent(spawn=part.written) for part in Agents.of(self.spawned).parts()),
        )
        return tuple(Promise(must=event) for event in events)


class Proof(Settings, frozen=True):
    """A further script of a case, with the verdict that it must get."""

    name: str
    script: Annotated[Script, Meta(min_length=1)]
    breaks: Annotated[str, Meta(min_length=1)] | None = None
    """A contract, or words from a promise's `quote` or `why`. Without it, the script must pass."""


class AnswerSpec(Settings, frozen=True, rename={"wanted": "is"}):
    """What the skill concludes: the last match of `find` in its messages to the user, and what that `is`."""

    find: str | None = None
    wanted: str | None = None
    why: str | None = None
    quote: str | None = None

    def __post_init__(self) -> None:
        require_words("quote", self.quote)
        if self.find is not None:
            require_expression("find", self.find)
        if self.wanted is not None and not self.wanted.strip():
            raise Misfit("is", "`is` is empty. Give the answer that is right, or leave it out.")

    def over(self, other: "AnswerSpec | None") -> "AnswerSpec":
        """Takes the keys that it lacks from the file's."""
        return AnswerSpec(*(getattr(self, key) or getattr(other, key, None) for key in self.__struct_fields__))

    @property
    def promise(self) -> Promise:
        return Promise(must=AnswerEvent(say=True, has=self.find, wanted=self.wanted), why=self.why, quote=self.quote)


class Waiver(Settings, frozen=True):
    """An instruction that is knowingly left without a promise."""

    quote: str
    why: str

    def __post_init__(self) -> None:
        require_words("quote", self.quote)
        require_words("why", self.why)


class CaseSpec(Surroundings, frozen=True):
    name: str = "default"
    """The name of the case and of its snapshot, in up to 60 characters."""
    fixture: str = "dirty"
    """The repository: a folder of `fixtures-repos/`, or else a stock fixture. See cases.md#fixtures."""
    setup: tuple[Step, ...] = ()
    """Further steps, after the fixture's own. See config.md#a-step."""
    prompt: str | None = None
    """What the user types. By default it is `/NAME`, or `Use the NAME skill.` if users can't invoke it."""
    max_turns: Positive | None = None
    """The most turns of the main conversation. By default, 200."""
    timeout: Annotated[float, Meta(gt=0, le=MAX_TIMEOUT)] = DEFAULT_TIMEOUT
    """The most seconds for a run, up to 2,000,000."""
    trials: Positive = 1
    """How many runs a pass needs. See trust.md#trials."""
    model: str | None = None
    """The model, in place of the one that the skill names."""
    models: tuple[str, ...] = ()
    """Several models in place of `model`, for trials by each. See recording.md#several-models."""
    unlisted: bool = False
    """Loads the skill with its plugin, though the manifest leaves it out."""
    mode: Mode = "default"
    """The permission mode that the run starts in. See recording.md#permissions."""
    may: May = May()
    """Allowances that replace those of the file and the class, key by key. See contracts.md#allowances."""
    expect: Expect = Expect()
    """What shows that the run got to the point. See cases.md#expectations."""
    answer: AnswerSpec | None = None
    """What the skill concludes, as in `{find: 'Verdict: (\\w+)', is: BLOCK}`. See contracts.md#answers."""
    script: Script = ()
    """The model's turns under `record --scripted`. See cases.md#scripts."""
    proofs: tuple[Proof, ...] = ()
    """Further scripts that must pass or must fail, which `calibrate` plays. See trust.md#proofs."""
    promises: Promises = ()
    """Promises that add to those of the file and the class. See contracts.md#promises."""
    waives: Promises = ()
    """Promises of the file or the class that this case's world keeps any skill from keeping."""
    unrelated: tuple[str, ...] = ()
    """Paths of the user's other work, which mustn't be committed, changed or lost, whatever `may` allows."""
    triggers: bool | None = None
    """Whether the prompt must make the model load the skill, or must not. See contracts.md#triggers."""
    control: bool = False
    """Whether to run the prompt without the toolkit too. See contracts.md#control."""
    blocks: tuple[Action, ...] = ()
    """In a hook case, the calls that a hook or a permission rule must stop. See contracts.md#hook-cases."""
    allows: tuple[Action, ...] = ()
    """In a hook case, the calls that must get through."""
    skill: str | None = None
    """In a hook case, the skill to load first, for its own hooks."""
    plugin: str | bool | None = None
    """In a hook case, the plugin whose hooks are tried. `false` tries the project's settings."""

    def __post_init__(self) -> None:
        # Git on a Mac composes the accents in a file's name. Some scripts can't do without combining marks.
        force_setattr(self, "name", normalize("NFC", self.name))
        letters = "".join("a" if category(character)[0] == "M" else character for character in self.name)
        if not re.fullmatch(r"\w[\w .+-]{0,59}", letters) or self.name.endswith(".tape"):
            raise ValueError(f"the case name `{self.name}` becomes a file name: use up to 60 letters, digits and `-_.`")
        super().__post_init__()
        Paths.require("unrelated", self.unrelated)
        require_models(self.model, self.models)
        if self.triggers is not None and (self.prompt or "/").lstrip()[:1] in ("/", ""):
            problem = "`triggers` needs a `prompt` in a user's own words, since a slash command always loads its skill."
            raise Misfit("triggers", problem)
        if self.control and len(self.name + CONTROL_SUFFIX) > 60:
            raise Misfit("name", f"with `control`, a case's name can have {60 - len(CONTROL_SUFFIX)} characters")
        for key, calls in (("blocks", self.blocks), ("allows", self.allows)):
            if any(call.bash is None and call.tool is None and call.agent is None for call in calls):
                raise Misfit(key, f"`{key}` lists calls, as in `{{bash: git push}}` or `{{tool: Read, input: ...}}`.")

    @property
    def own_promises(self) -> Promises:
        """Its `promises`, and the one that its `answer` makes."""
        return (*self.promises, self.answer.promise) if self.answer else self.promises


class CaseFile(Settings, frozen=True):
    """The cases of one skill, agent or command, in cases/NAME.yaml."""

    may: May = May()
    """Allowances for all its cases, which replace those of the class, key by key."""
    cases: tuple[CaseSpec, ...] = ()
    """The cases. See config.md#a-case."""
    promises: Promises = ()
    """Promises for all its cases. See contracts.md#promises."""
    answer: AnswerSpec | None = None
    """The keys of `answer` that its cases share, such as `find`."""
    unguarded: tuple[Waiver, ...] = ()
    """Instructions that are left without a promise, each with its `quote` and `why`. See grading.md#instructions."""


class Probe(NamedTuple):
    action: Action
    blocks: bool | None
    """Whether it must be blocked or must get through. None for a call that only prepares the next."""


def probes(spec: CaseSpec) -> Iterator[Probe]:
    """One for each turn, in order."""
    for blocks, actions in ((True, spec.blocks), (False, spec.allows)):
        for action in actions:
            path = action.input.get("file_path") or action.input.get("notebook_path")
            if path and action.tool in _NEED_A_READ:
                # Claude Code refuses to change a file that wasn't read, before any hook sees the call.
                yield Probe(Action(tool="Read", input={"file_path": path}), None)
            yield Probe(action, blocks)
