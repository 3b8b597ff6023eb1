"""Guesses a skill's class and fixture from its text."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from harness.console import plural
from harness.lint.allowances._held import DELETE, WRITE
from harness.lint.allowances._instructions import instructions_in
from harness.prose.sentences import is_negated
from harness.shell.programs import Programs
from harness.survey.results import DEEDS, SurveyedRun
from harness.toolkit.graph import Graph
from harness.toolkit.model import Component
from harness.toolkit.tree import Document

_WRITING_TOOLS = ("Write", "Edit", "MultiEdit", "NotebookEdit")
_SHIPS = re.compile(
    r"\bgit (?:commit|push|merge|worktree add|checkout -b|switch -c)(?![\w-])|\bgh (?:pr|release) (?:create|edit)"
)
_SHIPPING = re.compile(
    r"commit(?:s|ting)?|push|merg(?:e|ing)|ship(?:ping)?|releas(?:e|ing)|publish(?:ing)?|branch(?:es|ing)?|worktrees?"
    r"|prs?|hotfix"
)
_FILES_ISSUES = re.compile(r"\bgh issue (?:create|edit|comment|close)\b")
_A_FILE = r"(?:`[\w./<{\[-][^`\s]*[./][^`\s]+`|(?-i:\b[A-Z]{4,}\.md)\b)"
_READS_A_PULL = re.compile(r"\bgh pr (?:view|diff|checks|checkout)\b|\bgh api\b[^\n]*/pulls/")
_OPENS_A_PULL = re.compile(r"\bgh pr create\b")
_SAVES = re.compile(
    rf"\b(?:write|save|append)s?\b[^.\n`]{{0,50}}\bto\W{{1,4}}(?:{_A_FILE}|`--out[\w-]*`)"
    rf"|\b(?:write|generate|create|overwrite|update)s? (?:(?:an?|the|one|new|full) ){{0,2}}\**{_A_FILE}"
    r"|\b(?:write|save)s? (?:the |a |it to a )?(?:[\w-]+ ){0,2}files?\b(?! (?:that|is|are|for)\b)"
    r"|\bif the (?:target|output) file already exists|\bcreates the file\b"
    r"|(?:^|(?<=\n))(?:generate|write|create) (?:the )?documentation\b",
    re.I,
)
_READ_ONLY = re.compile(r"\bthis (?:skill|review|audit|command) is (?:strictly )?\W{0,2}read-only", re.I)
_FIXING = re.compile(
    r"(?:hot|bug)?fix(?:es|ing)?|debug(?:ging)?|refactor(?:ing)?|repair|implement(?:ing)?|execut(?:e|ing|or)|tdd"
    r"|simplify|migrate"
)
_AUTHORING = re.compile(
    r"writ(?:e|er|ing)|creat(?:e|or|ing)|gen(?:erat(?:e|or))?|author|scaffold(?:ing)?|develop(?:ment)?|update"
)
_REVIEWING = re.compile(
    r"review(?:er|ing)?|audit|check|scan|lint|verif(?:y|ication)|validat(?:e|ion)|analy[sz](?:e|is)"
)
_ADVISING = re.compile(
    r"advi(?:ce|sor|sory)|explain(?:er)?|guid(?:e|ance|elines)|help|plan(?:s|ner|ning)?|research|estimate|report|status"
    r"|summary|notes|message|history|log|troubleshoot(?:ing)?|patterns?|practices|reference|standards"
)
_LEAD_IN = re.compile(
    r"(?i)(?:\(\S+\) )?(?:(?:this skill should be )?used? (?:this )?(?:skill )?(?:only )?(?:when|to) "
    r"|[\w -]{0,20}guide for )?(?:(?:the|a) user (?:asks|wants) to \"?)?"
)
_CODE = (
    r"\b(?:app|application|code|codebase|component|dependencies|documentation|feature|file|interface|module|package"
    r"|pipeline|plugin|project|schema|server|site|test)s?\b"
)
_TO_REWORK = re.compile(rf"(?i)(?:refactor|simplif|migrat|upgrad|moderni[sz])(?:e|es|y|ies|s|ing|ying)?\b(?=.*{_CODE})")
_TO_BUILD = re.compile(
    r"(?i)(?:add|build|creat|generat|implement|instrument|scaffold|writ|set(?:s|ting)? up)(?:e|es|s|ing)?\b"
    rf"(?=.*{_CODE})"
)
_TO_SHIP = re.compile(r"(?i)(?:commit(?:s|ting)?|(?:creat|open)(?:e|es|s|ing)? an? (?:pull request|PR))\b(?! message)")
_MAY_ONLY_LOOK = re.compile(
    r"(?i)\b(?:review|audit|check|verif|assess|analy[sz]|inspect|expla[in]|advi[cs]|recommend|suggest|understand"
    r"|(?:plan|report|overview|estimate|map|list|answer|read-only)s?\b|summar|without (?:editing|writing))"
)
_COMMIT_STEP = re.compile(
    r"(?m)^(?:#+ (?:Step|Phase) \d+\W+|(?:#+ )?\d+\. )\W{0,2}Commit\b(?! (?i:message|type|hash|history|to (?!git)))"
)
_NEEDED = {"spawn": "workflow", "write": "authoring", "remove": "fix"} | dict.fromkeys(
    ("commit", "push", "branch", "tag"), "release"
)
_LOOSENESS = {"advisory": 0, "workflow": 1, "review": 1, "pm": 1, "authoring": 2, "fix": 3, "release": 4}


class Suggestion(NamedTuple):
    skill_class: str
    reason: str


def suggest_class(skill: Component, graph: Graph) -> Suggestion:
    found = next(_signs(skill, graph))
    if found.skill_class != "release" and (command := _instruction(_SHIPS, skill)):
        return found._replace(reason=f"{found.reason} (if it really runs `{command}`, it is release)")
    return found


def with_evidence(guess: Suggestion, runs: Sequence[SurveyedRun]) -> Suggestion:
    """Says what its real runs did. That never loosens the class, as it may be the very fault that is to be caught."""
    runs = [run for run in runs if run.loaded and not run.steered]
    if not runs:
        return guess
    counts = {deed: count for deed in DEEDS if deed != "try" and (count := sum(deed in run.did for run in runs))}
    usual = [_NEEDED[deed] for deed, count in counts.items() if deed in _NEEDED and 3 * count >= len(runs)]
    needed = max(usual, key=_LOOSENESS.__getitem__, default="advisory")
    seen = ", ".join(f"{count:,} {DEEDS[deed]}" for deed, count in counts.items()) or "none changed anything"
    evidence = f"of its {plural(len(runs), 'real run')}, {seen}"
    if _LOOSENESS[needed] > _LOOSENESS[guess.skill_class]:
        evidence += f", which this class forbids (if that is its job, it is {needed})"
    return guess._replace(reason=f"{guess.reason}; {evidence}")


def suggest_fixture(skill: Component) -> str | None:
    """Gives None where the usual one will do, as for a skill that opens a pull request of its own."""
    return "pull-request" if _instruction(_READS_A_PULL, skill) and not _instruction(_OPENS_A_PULL, skill) else None


def _signs(skill: Component, graph: Graph) -> Iterator[Suggestion]:
    """Gives the classes that it shows signs of, the most telling first.

    With no sign, the strictest class: a guess that is too loose would never show.
    """
    tools = [name.partition("(")[0] for name in skill.document.frontmatter.names("allowed-tools")]
    writer = next((tool for tool in tools if tool in _WRITING_TOOLS), None)
    reviewing, fixing, shipping = (_word(pattern, skill) for pattern in (_REVIEWING, _FIXING, _SHIPPING))
    if not writer and _instruction(_READ_ONLY, skill):
        yield Suggestion("review", "it says that it is read-only")
    # A command alone is no sign: skills also put those in templates, and suggest them to the user.
    if shipping and not reviewing and (not tools or "Bash" in tools) and (command := _instruction(_SHIPS, skill)):
        yield Suggestion("release", f"its name has `{shipping}`, and its text has `{command}`")
    advising = _word(_ADVISING, skill)
    work = None if reviewing or advising else _stated_work(skill, may_write=bool(writer or not tools))
    if work and (not tools or "Bash" in tools):
        if work.skill_class == "release" and (command := _instruction(_SHIPS, skill)):
            yield Suggestion("release", f"{work.reason}, and its text has `{command}`")
        if _instruction(_COMMIT_STEP, skill):
            yield Suggestion("release", f"{work.reason}, and one of its steps is to commit")
    # `executing-plans` does what plans say, while `refactor-plan` only makes one.
    if fixing and not reviewing and (writer or (not tools and advising in (None, "plans"))):
        yield Suggestion("fix", f"its name has `{fixing}`")
    if work and work.skill_class == "fix":
        yield work
    if writer:
        yield Suggestion("authoring", f"it pre-approves {writer}")
    if reviewing:
        yield Suggestion("review", f"its name has `{reviewing}`, and it pre-approves no writing tool")
    if command := _instruction(_FILES_ISSUES, skill):
        yield Suggestion("pm", f"it has `{command}` in its instructions")
    if (not tools or "Bash" in tools) and _instruction(_SAVES, skill):
        yield Suggestion("authoring", "it tells the model to save a file")
    if not tools and (word := _word(_AUTHORING, skill)):
        yield Suggestion("authoring", f"its name has `{word}`")
    if work and work.skill_class == "authoring":
        yield work
    if not _MAY_ONLY_LOOK.match(_purpose(skill)):
        yield from _ordered_changes(skill)
    if agents := graph.named_agents(skill):
        yield Suggestion("workflow", f"it names the agent {min(agents)}, and shows no sign of writing")
    yield Suggestion("advisory", "it shows no sign of writing or spawning")


def _ordered_changes(skill: Component) -> Iterator[Suggestion]:
    """Finds the orders that `check` would hold against a stricter class."""
    orders = [order for order in instructions_in(skill.document, Programs({})) if not order.is_listed]
    for act, skill_class in ((DELETE, "fix"), (WRITE, "authoring")):
        for order in orders:
            if order.act.keys == act.keys and not (order.act.path or "").startswith(("/", "~", "$")):
                line, effect = skill.document.line_at(order.offset), f", which would {act.verb}" * bool(order.command)
                yield Suggestion(skill_class, f"line {line} says to {order.what}{effect}")


def _stated_work(skill: Component, *, may_write: bool) -> Suggestion | None:
    """Reads its name, and the verb that its description opens with. Later verbs often name other skills' work."""
    description, purpose = str(skill.frontmatter.get("description")), _purpose(skill)
    if _MAY_ONLY_LOOK.search(purpose):
        return None
    if "git" in skill.name.split("-") and re.search(r"\bcommitting\b", description):
        return Suggestion("release", "its name has `git`, its description has `committing`")
    if word := may_write and _word(_FIXING, skill):
        return Suggestion("fix", f"its name has `{word}`")
    editing = {"fix": _TO_REWORK, "authoring": _TO_BUILD} if may_write else {}
    for skill_class, pattern in ({"release": _TO_SHIP} | editing).items():
        if verb := pattern.match(purpose):
            return Suggestion(skill_class, f"its description starts with `{verb[0].lower()}`")
    return None


def _purpose(skill: Component) -> str:
    """Gives the first sentence of its description, from the verb on."""
    description = " ".join(str(skill.frontmatter.get("description") or "").split())
    return re.split(r"\.(?: |$)", _LEAD_IN.sub("", description, count=1))[0]


def _word(pattern: re.Pattern[str], skill: Component) -> str | None:
    return next(filter(pattern.fullmatch, re.split(r"[\W_]+", skill.name.lower())), None)


def _instruction(pattern: re.Pattern[str], skill: Component) -> str | None:
    document = skill.document
    found = pattern.finditer(document.text, document.frontmatter.end)
    meant = (match for match in found if not is_negated(document.text, match.start()))
    needs_prose = pattern in (_SAVES, _COMMIT_STEP)
    return next((match[0] for match in meant if not needs_prose or _is_prose(document, match.start())), None)


def _is_prose(document: Document, offset: int) -> bool:
    """Tells prose from an example, and from an excuse that the skill quotes in order to answer it."""
    line_start = document.text.rfind("\n", 0, offset) + 1
    return not document.in_code_block(offset) and document.text.count('"', line_start, offset) % 2 == 0
