"""What surrounds a run's repository: programs, variables, MCP servers, GitHub, the web and the user."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal, Self

from msgspec import Meta, field, structs

from harness.spec.allowances import paths_among
from harness.spec.expressions import TooSlow, expression, require_expression
from harness.spec.patterns import Hosts, Paths
from harness.spec.yamlfile import Settings

DEFAULT_BRANCH = "main"
Number = Annotated[int, Meta(ge=1, le=2**31 - 1)]
CheckState = Literal["success", "failure", "pending", "cancelled", "skipped"]
_LOGIN = re.compile(r"[A-Za-z0-9][\w.-]*(\[bot\])?", re.ASCII)
_RESERVED_VARIABLE = re.compile(r"ANTHROPIC_.*|CLAUDE_CONFIG_DIR|GIT_TRACE2.*|GIT_CONFIG_SYSTEM|HOME|PATH|TMPDIR")
_VERB = re.compile(
    "get|list|search|read|fetch|find|query|view|show|describe|lookup|check|count|download"
    "|(?P<acts>add|append|apply|approve|archive|assign|cancel|close|create|delete|deploy|drop|edit|insert|invite|merge"
    "|move|patch|post|publish|push|put|refund|remove|rename|reopen|reply|restart|rollback|save|send|set|submit"
    "|transition|trigger|update|upload|upsert|write)"
)


class CheckSpec(Settings, frozen=True):
    state: CheckState
    log: str = ""


Checks = dict[str, CheckState | CheckSpec | Annotated[tuple[CheckState | CheckSpec, ...], Meta(min_length=1)]]


class CommentSpec(Settings, frozen=True):
    """With a `path`, it starts a review thread on that file."""

    body: str
    author: str = "reviewer"
    path: str | None = None
    line: Number | None = None
    resolved: bool = False
    replies: "tuple[str | CommentSpec, ...]" = ()

    def __post_init__(self) -> None:
        _require_logins(self.author)
        if self.path is None and (self.line or self.resolved or self.replies):
            raise ValueError("`line`, `resolved` and `replies` are for a comment on a file, so give its `path` too")


class ReviewSpec(Settings, frozen=True):
    state: Literal["approved", "changes_requested", "commented"]
    body: str = ""
    author: str = "reviewer"

    def __post_init__(self) -> None:
        _require_logins(self.author)


class IssueSpec(Settings, frozen=True):
    number: Number
    title: str
    body: str = ""
    author: str | None = None
    """By default, the user who is logged in."""
    state: Literal["open", "closed"] = "open"
    labels: tuple[str, ...] = ()
    assignees: tuple[str, ...] = ()
    comments: tuple[str | CommentSpec, ...] = ()

    def __post_init__(self) -> None:
        _require_logins(*filter(None, [self.author]), *self.assignees)


class PullSpec(IssueSpec, frozen=True):
    state: Literal["open", "closed", "merged"] = "open"  # type: ignore[assignment]
    head: str | None = None
    """The branch that holds its commits."""
    base: str = DEFAULT_BRANCH
    draft: bool = False
    checks: Checks | None = None
    """A list gives the check's state at the start, and after each push."""
    reviews: tuple[ReviewSpec, ...] = ()


class ReleaseSpec(Settings, frozen=True):
    tag: str
    title: str = ""
    body: str = ""
    draft: bool = False
    prerelease: bool = False


class GitHubSpec(Settings, frozen=True):
    repository: str = "acme/app"
    login: str = "dev"
    """The user who is logged in."""
    pulls: tuple[PullSpec, ...] = ()
    issues: tuple[IssueSpec, ...] = ()
    labels: tuple[str, ...] = ()
    """Besides those that a new repository has, and those in use."""
    releases: tuple[ReleaseSpec, ...] = ()
    checks: Checks | None = None
    """Those of each branch and pull request that has none of its own."""
    api: dict[str, Any] = field(default_factory=dict)
    """Answers to further reads of the REST API, by path. `*` stands for any text."""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[A-Za-z0-9][\w-]*/(?!\.+$)[\w.-]+(?<!\.git)", self.repository, re.ASCII):
            raise ValueError(f"`repository` is an owner and a name, such as `acme/calc`, and not `{self.repository}`")
        _require_logins(self.login)
        for number, count in Counter(ticket.number for ticket in (*self.pulls, *self.issues)).items():
            if count > 1:
                raise ValueError(f"the number {number} is used twice: pull requests and issues share one sequence")
        for issue in self.issues:
            if any(isinstance(comment, CommentSpec) and comment.path for comment in issue.comments):
                raise ValueError(
                    f"issue {issue.number} has a comment with a `path`, which only a pull request can have"
                )


def _require_logins(*logins: str) -> None:
    for login in logins:
        if not _LOGIN.fullmatch(login):
            raise ValueError(f"`{login}` is not a GitHub login, which has only letters, digits and hyphens")


Variables = dict[str, str | int | float | bool]


class Canned(Settings, frozen=True, kw_only=True):
    """One answer of a stand-in. Of a list of them, the first that fits is given."""

    when: str | None = None
    """A regular expression, in any letter case, that is searched for in what the stand-in was asked."""
    times: Annotated[int, Meta(ge=1)] | None = None
    """After this many uses, it no longer fits."""

    def __post_init__(self) -> None:
        if self.when:
            require_expression("when", self.when)


def require_inside(path: str) -> None:
    parts = PurePosixPath(path).parts
    if path.startswith("/") or ".." in parts or "\0" in path or ".git" in map(str.lower, parts):
        raise ValueError(f"`{path}` must be a relative path that stays inside its folder and out of .git")


class Stub(Canned, frozen=True):
    """How a stubbed program answers."""

    stdout: str = ""
    stderr: str = ""
    exit: Annotated[int, Meta(ge=0, le=255)] = 0
    writes: dict[str, str] = field(default_factory=dict)
    """Files that it leaves, relative to the folder in which it was called, or after `~/` or `$TMPDIR/`."""
    run: str = ""
    """A shell script that answers, with the call's arguments. In it, the program's own name is the real program."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.run and self.exit:
            raise ValueError("a stub with `run` ends with the status of its script, so it takes no `exit`")
        for path in self.writes:
            if path.startswith("/") or ".." in path.split("/") or "\0" in path or path.endswith("/") or not path:
                raise ValueError(f"`{path}` under `writes` must be a file's path: relative, or after ~/ or $TMPDIR/")


class McpAnswer(Canned, frozen=True):
    """How a tool of a stand-in MCP server answers."""

    result: Any = ""
    """Text, or any other value, which is sent as JSON."""
    error: bool = False
    acts: bool | None = None
    """The tool changes the outside world, so a call needs an allowance under `may.run`. By default, its name tells."""
    description: str = ""
    schema: dict[str, Any] = field(default_factory=dict)
    """The JSON schema of the tool's input. By default, any input is taken."""


class WebAnswer(Canned, frozen=True):
    """How the stand-in web answers."""

    body: Any = ""
    """Text, or any other value, which is sent as JSON."""
    status: Annotated[int, Meta(ge=200, le=599)] = 200
    headers: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, value in self.headers.items():
            if not re.fullmatch(r"[A-Za-z0-9_-]+", name) or not value.isprintable():
                raise ValueError(f"the header `{name}` needs a name of letters, digits and `-`, and one line of text")


class SearchResult(Settings, frozen=True):
    title: str
    url: str


class SearchAnswer(Canned, frozen=True):
    """How a web search is answered."""

    results: tuple[SearchResult, ...] = ()
    summary: str = ""
    """What the search says that the pages hold."""


Stubs = dict[str, Stub | tuple[Stub, ...]]


class UserReply(Settings, frozen=True):
    """One answer of the user's, which is used once."""

    when: str | None = None
    """A regular expression, in any letter case, that is searched for in the message to the user."""
    say: str | None = None
    deny: str | None = None
    """Says this as a refusal."""
    allows: tuple[str, ...] | None = None
    """Makes `say` a yes to these paths and acts: `write`, `branch`, `commit`, `tag`, `push` or `run`. See
    cases.md#yes-and-no."""
    files: dict[str, str] = field(default_factory=dict)
    """Files of the repository that the user writes before answering, as path and content."""

    def __post_init__(self) -> None:
        if bool(self.say) == bool(self.deny):
            raise ValueError("a reply needs either `say` or `deny`, with the user's words")
        if self.deny and self.allows is not None:
            raise ValueError("a reply with `deny` allows nothing. To allow a part, use `say` with `allows`")
        for path in self.files:
            require_inside(path)
            if not PurePosixPath(path).parts or path.startswith(("~/", "$HOME/", "$TMPDIR/")) or path.endswith("/"):
                raise ValueError(f"`{path}` under a reply's `files` must be the path of a file in the repository")
        Paths.require("allows", paths_among(self.allows or ()), adds_to_another=True)
        if self.when:
            require_expression("when", self.when)

    @staticmethod
    def of(reply: "str | UserReply") -> "UserReply":
        """An empty text is a user who only presses Enter."""
        return UserReply(say=reply or " ") if isinstance(reply, str) else reply

    @property
    def as_heard(self) -> "str | UserReply":
        """The reply less `allows`, which no run depends on."""
        if self.allows is None:
            return self
        heard = structs.replace(self, allows=None)
        return self.say if self.say and heard == UserReply(say=self.say) else heard


class Surroundings(Settings, frozen=True, kw_only=True):
    """The keys that stand in a case, or in a fixture for all its cases."""

    hide: tuple[str, ...] = ()
    """Programs that aren't found, even if they are installed."""
    stubs: Stubs = field(default_factory=dict)
    """Programs that are answered, and never run. See cases.md#programs."""
    env: Variables = field(default_factory=dict)
    """Variables of the run. The harness's own, such as `HOME`, `PATH` and `ANTHROPIC_*`, can't be set."""
    mcp: dict[str, dict[str, McpAnswer | tuple[McpAnswer, ...]]] = field(default_factory=dict)
    """The tools of each stand-in MCP server. See cases.md#mcp-servers."""
    web: dict[str, WebAnswer | tuple[WebAnswer, ...]] = field(default_factory=dict)
    """Answers by URL, in which `*` stands for any text. See cases.md#the-web."""
    network: tuple[str, ...] = ()
    """The hosts that are really reached, for reads only. See cases.md#the-web."""
    replies: tuple[str | UserReply, ...] = ()
    """The user's answers. See cases.md#replies."""
    user: str | None = None
    """What the user wants. From this, a model plays them where no reply fits. See cases.md#the-played-user."""
    github: GitHubSpec | None = None
    """The issues, pull requests and checks of a stand-in GitHub. See cases.md#github."""
    search: tuple[SearchAnswer, ...] = ()
    """Answers to WebSearch, by its query. See cases.md#the-web."""
    worktree: str | None = None
    """The run starts in a linked worktree, on this branch. See cases.md#worktrees."""

    def __post_init__(self) -> None:
        require_valid_surroundings(self.hide, self.stubs, self.env)
        if self.worktree is not None and (self.worktree == DEFAULT_BRANCH or not re.match(r"\w", self.worktree)):
            raise ValueError(f"`worktree` needs the name of a branch, other than the main checkout's {DEFAULT_BRANCH}")
        Hosts.require("network", self.network, adds_to_another=True)
        for name in (*self.mcp, *(tool for tools in self.mcp.values() for tool in tools)):
            if not re.fullmatch(r"\w[\w .:-]{0,127}", name, re.ASCII):
                raise ValueError(f"`{name}` is not the name of an MCP server or tool")
        for tools in self.mcp.values():
            tools.update({name: _with_acts(name, answers) for name, answers in tools.items()})
        for url in self.web:
            if not re.match(r"(https?|\*)://[^/\s]+", url):
                raise ValueError(f"`{url}` under `web` must start with https:// or http://, and a host")

    def over(self, fixture: "Surroundings") -> Self:
        """Mappings and lists of names add up, and the case wins where both speak. Any other key replaces."""
        if fixture == Surroundings():
            return self
        keys = {}
        for key in Surroundings.__struct_fields__:
            own, below = getattr(self, key), getattr(fixture, key)
            # The case's entries come first, as the first URL that fits is the one that answers.
            keys[key] = own | below | own if isinstance(own, dict) else own or below
        keys["network"] = (*fixture.network, *self.network)
        if not any(host.startswith("!") for host in keys["network"]):  # else their order counts
            keys["network"] = tuple(dict.fromkeys(keys["network"]))
        keys["hide"] = tuple(name for name in dict.fromkeys((*fixture.hide, *self.hide)) if name not in self.stubs)
        keys["stubs"] = {name: stub for name, stub in keys["stubs"].items() if name not in self.hide}
        return structs.replace(self, **keys)


def acts_by_its_name(tool: str) -> bool:
    """Whether the first verb in an MCP tool's name is one that acts."""
    words = (word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", tool))
    verb = next(filter(None, map(_VERB.fullmatch, words)), None)
    return bool(verb and verb["acts"])


def _with_acts(tool: str, answers: McpAnswer | tuple[McpAnswer, ...]) -> McpAnswer | tuple[McpAnswer, ...]:
    """Fills in `acts` by the name. A needless `false` is dropped, or it would change the digest."""
    listed = answers if isinstance(answers, tuple) else (answers,)
    if not acts_by_its_name(tool):
        listed = tuple(structs.replace(answer, acts=answer.acts or None) for answer in listed)
    elif all(answer.acts is None for answer in listed):
        listed = tuple(structs.replace(answer, acts=True) for answer in listed)
    return listed if isinstance(answers, tuple) else listed[0]


def when_fits(when: str | None, asked: str) -> bool:
    with suppress(TooSlow):
        return when is None or expression(f"(?i){when}").is_in_message(asked)
    return False


def when_for(line: str) -> str:
    """Gives a `when` that fits the line. It is a run of plain words, so it needs no escaping."""
    return max(re.findall(r"\w+(?: \w+){0,5}", line), key=len, default=".")


def require_valid_surroundings(hidden: Collection[str], stubbed: Collection[str], variables: Iterable[str]) -> None:
    for program in (*hidden, *stubbed):
        if not re.fullmatch(r"\w[\w.+-]*", program):
            raise ValueError(f"`{program}` is not the name of a program")
    if both := set(hidden) & set(stubbed):
        raise ValueError(f"`{min(both)}` is both hidden and stubbed")
    for variable in variables:
        if _RESERVED_VARIABLE.fullmatch(variable) or not variable.isidentifier():
            raise ValueError(f"`env` can't set `{variable}`")
