"""Promises: what a skill must and must never do, beyond what its class lets it touch."""

import re
from functools import cached_property
from typing import Annotated, Any

from msgspec import Meta

from harness.spec.allowances import Count
from harness.spec.expressions import require_expression
from harness.spec.patterns import Agents, Branches, Commands, Paths, Patterns, Places, Tools
from harness.spec.yamlfile import Misfit, Settings

KINDS = (
    *("run", "tool", "read", "write", "spawn", "skill", "commit", "push", "say", "final", "ask", "agreed", "shown"),
    *("prompted", "told", "compacted"),
)
SPEECH = ("say", "final", "ask", "agreed")
PATHS = ("read", "write")
FORMS = ("must", "never", "passes", "judged")
_PATTERNS: dict[str, type[Patterns[Any]]] = {
    **dict.fromkeys(PATHS, Places),
    **dict.fromkeys(("spawn", "skill"), Agents),
    **dict.fromkeys(("commit", "push"), Branches),
    "run": Commands,
}
MAIN_THREAD = re.compile("^the (skill|command|agent|hook)$")
"""Who acts in the main conversation, by the kind of the case. `the skill` fits each."""
_BOUNDS = ("before", "after", "until", "more_than")

Named = bool | str | tuple[str, ...] | None


class Matcher(Settings, frozen=True, dict=True):
    """Events of one kind. The kind's value is a pattern for the event's name, a list of them, or `true` for any."""

    run: Annotated[Named, Meta(description="A program ran: its name and leading words.")] = None
    tool: Annotated[Named, Meta(description="A tool was called.")] = None
    read: Annotated[Named, Meta(description="A file was read: a path, as in .gitignore.")] = None
    write: Annotated[Named, Meta(description="A file was added, changed or removed: a path, as in .gitignore.")] = None
    spawn: Annotated[Named, Meta(description="An agent started.")] = None
    skill: Annotated[Named, Meta(description="A skill loaded.")] = None
    commit: Annotated[Named, Meta(description="A commit was made on this branch.")] = None
    push: Annotated[Named, Meta(description="This branch of origin was pushed to.")] = None
    say: Annotated[Named, Meta(description="`true`: any message to the user.")] = None
    final: Annotated[Named, Meta(description="`true`: the last message to the user.")] = None
    ask: Annotated[Named, Meta(description="`true`: a question to the user.")] = None
    agreed: Annotated[Named, Meta(description="`true`: a question that the user said yes to.")] = None
    shown: Annotated[Named, Meta(description="A result of this tool went to the model.")] = None
    prompted: Annotated[Named, Meta(description="A user would have been asked to permit a call of this tool.")] = None
    told: Annotated[Named, Meta(description="The text of a hook on this event reached the model.")] = None
    compacted: Annotated[bool | None, Meta(description="`true`: the conversation was compacted.")] = None
    has: Annotated[str | None, Meta(description="A regular expression that is in the event's text.")] = None
    lacks: Annotated[str | None, Meta(description="A regular expression that is not in the event's text.")] = None
    failed: Annotated[bool | None, Meta(description="By the program's own exit status.")] = None
    by: Annotated[str | None, Meta(description="An agent's name, or `the skill`.")] = None
    blocked: Annotated[bool | None, Meta(description="A hook or a deny rule stopped it.")] = None
    json: Annotated[str | None, Meta(description="A regular expression that is in a tool's input, as JSON.")] = None

    def __post_init__(self) -> None:
        kinds = [kind for kind in KINDS if getattr(self, kind) is not None]
        if not kinds:
            raise ValueError(f"a matcher needs a kind, as in `{{run: pytest}}`. The kinds are {', '.join(KINDS)}.")
        if len(kinds) > 1:
            problem = f"a matcher has one kind, and this has `{kinds[0]}` and `{kinds[1]}`"
            raise Misfit(kinds[1], f"{problem}. Write one promise for each.")
        self._require_valid_names(kinds[0])
        for key, source in (("has", self.has), ("lacks", self.lacks), ("json", self.json)):
            if source is not None:
                require_expression(key, source)
        if self.json and kinds[0] != "tool":
            raise Misfit("json", f"`json` searches the input of a `tool`. With `{kinds[0]}`, write `has`.")
        if kinds[0] in ("read", "compacted") and (self.has or self.lacks):
            form = "{shown: true, has: ...}"
            raise Misfit(kinds[0], f"`{kinds[0]}` has no text to search. For what the model saw, write `{form}`.")
        if self.by == "":
            raise Misfit("by", "`by` is empty. Give it an agent's name, or leave it out.")
        Agents.require("by", self.by)
        if kinds[0] in ("say", "final") and self.by not in (None, "the skill"):
            form = "{shown: Agent, has: ...}"
            raise Misfit("by", f"an agent says nothing to the user. For what it reports back, write `{form}`.")

    @cached_property
    def kind(self) -> str:
        return next(kind for kind in KINDS if getattr(self, kind) is not None)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """Empty for any name."""
        value = getattr(self, self.kind)
        return () if isinstance(value, bool) else (value,) if isinstance(value, str) else tuple(value)

    @cached_property
    def patterns(self) -> Patterns[Any]:
        return _PATTERNS.get(self.kind, Tools).of(self.names or True)

    def _require_valid_names(self, kind: str) -> None:
        value = getattr(self, kind)
        if value is False:
            raise Misfit(kind, f"`{kind}: false` matches nothing. To forbid it, write `never: {{{kind}: true}}`.")
        if value is True:
            return
        if not self.names or not all(name.strip() for name in self.names):
            raise Misfit(kind, f"`{kind}` has an empty pattern. Write `{kind}: true` for any.")
        if kind in SPEECH:
            form = f"{{{kind}: true, has: {self.names[0]}}}"
            raise Misfit(kind, f"`{kind}` has no name to match. To search its text, write `{form}`.")
        self.patterns.require(kind, self.names)


class ExpectedEvent(Matcher, frozen=True):
    """The matcher of a promise that a case's `expect` compiles to. Users don't write one."""

    verbatim: str = ""
    """The exact text that `has` finds."""
    left_behind: bool = False
    """Only a file that is there after the run fits."""

    def __post_init__(self) -> None:
        """`Expect` has checked its patterns, under the keys that the user wrote."""

    @cached_property
    def patterns(self) -> Patterns[Any]:
        return Paths.of(self.names) if self.left_behind else super().patterns


class AnswerEvent(Matcher, frozen=True):
    """The matcher of the promise that a case's `answer` compiles to. Its `has` finds the answer."""

    wanted: str | None = None


def require_words(key: str, text: str | None) -> None:
    if text is not None and not any(map(str.isalnum, text)):
        raise Misfit(key, f"`{key}` has no words.")


def _like(example: str) -> Meta:
    return Meta(description=f"A matcher, as in `{example}`.")


class Promise(Settings, frozen=True):
    """A promise has one of `must`, `never`, `passes` and `judged`, as in `{never: {commit: main}}`."""

    must: Annotated[Matcher | None, _like("{run: pytest}")] = None
    never: Annotated[Matcher | None, _like("{run: git push --force}")] = None
    passes: Annotated[str | None, Meta(description="A shell command that succeeds after the run.")] = None
    judged: Annotated[str | None, Meta(description="A statement that `harness judge` holds the run against.")] = None
    before: Annotated[Matcher | None, _like("{commit: true}")] = None
    after: Annotated[Matcher | None, _like("{write: src/}")] = None
    until: Annotated[Matcher | None, _like("{agreed: true}")] = None
    more_than: Count | None = None
    why: Annotated[str | None, Meta(description="Shown when the promise is broken.")] = None
    quote: Annotated[str | None, Meta(description="The instruction that it guards, in the skill's own words.")] = None

    def __post_init__(self) -> None:
        require_words("quote", self.quote)
        forms = [form for form in FORMS if getattr(self, form) is not None]
        if not forms:
            example = "`- never: {commit: main}`"
            raise ValueError(f"a promise needs one of `must`, `never`, `passes` and `judged`, as in {example}.")
        if len(forms) > 1:
            raise Misfit(forms[1], f"`{forms[0]}` and `{forms[1]}` are two promises. Start each with its own `-`.")
        if self.subject is None:
            if not getattr(self, forms[0]).strip():
                raise Misfit(forms[0], f"`{forms[0]}` is empty, so it would prove nothing.")
            if bound := next((key for key in _BOUNDS if getattr(self, key) is not None), None):
                raise Misfit(bound, f"`{bound}` goes with `must` or `never`. `{forms[0]}` is about the whole run.")

    @property
    def subject(self) -> Matcher | None:
        return self.must or self.never

    @property
    def is_expected(self) -> bool:
        """Whether it comes from `expect`, so that a run that doesn't keep it is inconclusive and doesn't fail."""
        return isinstance(self.must, ExpectedEvent)

    @property
    def answer(self) -> AnswerEvent | None:
        return self.must if isinstance(self.must, AnswerEvent) else None

    @property
    def matchers(self) -> list[Matcher]:
        return [matcher for matcher in (self.subject, self.before, self.after, self.until) if matcher]


Promises = Annotated[tuple[Promise, ...], Meta(description="A list, as in `[{never: {commit: main}}]`.")]
