"""Proposes a first configuration: each skill's class, and which skills to record first."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from harness.console import one_line, plural
from harness.evidence.paths import SCRATCH
from harness.lint.baseline import BASELINE_FILE
from harness.prose.sentences import is_negated
from harness.spec.yamlfile import scalar
from harness.survey.results import DEEDS, SurveyedRun
from harness.toolkit.casebook import FALLBACK_MODEL
from harness.toolkit.graph import Graph
from harness.toolkit.model import Component
from harness.toolkit.tree import Document
from harness.verify.project import Project

_WRITING_TOOLS = ("Write", "Edit", "MultiEdit", "NotebookEdit")
_SHIPS = re.compile(
    r"\bgit (?:commit|push|merge|worktree add|checkout -b|switch -c)(?![\w-])|\bgh (?:pr|release) create"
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
    r"(?:hot|bug)?fix(?:es|ing)?|debug(?:ging)?|refactor(?:ing)?|repair|implement|execut(?:e|ing|or)|tdd"
)
_AUTHORING = re.compile(
    r"writ(?:e|er|ing)|creat(?:e|or|ing)|gen(?:erat(?:e|or))?|author|scaffold(?:ing)?|develop(?:ment)?|update"
)
_REVIEWING = re.compile(
    r"review(?:er|ing)?|audit|check|scan|lint|verif(?:y|ication)|validat(?:e|ion)|analy[sz](?:e|is)"
)
_NEEDED = {"spawn": "workflow", "write": "authoring", "remove": "fix"} | dict.fromkeys(
    ("commit", "push", "branch", "tag"), "release"
)
_LOOSENESS = {"advisory": 0, "workflow": 1, "review": 1, "pm": 1, "authoring": 2, "fix": 3, "release": 4}
EXEMPT_FILE = "harness-exempt.yaml"
FEW = 10
"""More exemptions than this go into a file of their own, where they hide nothing that is to be read."""
_EXEMPT = "Skills that aren't recorded yet. A case file suspends an exemption, and `harness record` removes it."
_UNCONFIRMED = "# Not confirmed yet. Correct these lines, then run `harness init --yes` to accept them."
_UNCONFIRMED_BLOCK = re.compile(re.escape(_UNCONFIRMED).encode() + rb"\r?\n((?:#.*(?:\n|$))*)")
SCRIPTED = """\
# A script tests the wiring, not the skill. Remove this line once you record from a model.
accept_scripted: true
"""
MODEL = f"""\
# The model that runs your skills. Your users' own default may be another, such as opus, and may behave otherwise.
record:
  model: {FALLBACK_MODEL}
"""
BASELINE = f"""\
# The findings that were there at the start. `harness check` fails only on others.
baseline: {BASELINE_FILE}
"""
_COUNT = 3
_STAKES = {
    "release": "it commits or pushes, which is the hardest to undo",
    "fix": "it edits your code",
    "review": "it must leave your work as it is",
    "pm": "it changes issues that others see",
    "authoring": "it writes files",
    "workflow": "it spawns agents",
}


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
    """None where the usual one will do. A skill that opens a pull request needs a branch that has none yet."""
    return "pull-request" if _instruction(_READS_A_PULL, skill) and not _instruction(_OPENS_A_PULL, skill) else None


def _signs(skill: Component, graph: Graph) -> Iterator[Suggestion]:
    """The most telling first. With no sign, the strictest class: a guess that is too loose would never show."""
    tools = [name.partition("(")[0] for name in skill.document.frontmatter.names("allowed-tools")]
    writer = next((tool for tool in tools if tool in _WRITING_TOOLS), None)
    reviewing, fixing, shipping = (_word(pattern, skill) for pattern in (_REVIEWING, _FIXING, _SHIPPING))
    if not writer and _instruction(_READ_ONLY, skill):
        yield Suggestion("review", "it says that it is read-only")
    # A command alone is no sign: skills also put those in templates, and suggest them to the user.
    if shipping and not reviewing and (not tools or "Bash" in tools) and (command := _instruction(_SHIPS, skill)):
        yield Suggestion("release", f"its name has `{shipping}`, and its text has `{command}`")
    if fixing and not reviewing and (writer or not tools):
        yield Suggestion("fix", f"its name has `{fixing}`")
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
    if agents := graph.named_agents(skill):
        yield Suggestion("workflow", f"it names the agent {min(agents)}, and shows no sign of writing")
    yield Suggestion("advisory", "it shows no sign of writing or spawning")


def _word(pattern: re.Pattern[str], skill: Component) -> str | None:
    return next(filter(pattern.fullmatch, re.split(r"[\W_]+", skill.name.lower())), None)


def _instruction(pattern: re.Pattern[str], skill: Component) -> str | None:
    document = skill.document
    found = pattern.finditer(document.text, document.frontmatter.end)
    meant = (match for match in found if not is_negated(document.text, match.start()))
    return next((match[0] for match in meant if pattern is not _SAVES or _is_prose(document, match.start())), None)


def _is_prose(document: Document, offset: int) -> bool:
    """Not an example, nor an excuse that the skill quotes in order to answer it."""
    line_start = document.text.rfind("\n", 0, offset) + 1
    return not document.in_code_block(offset) and document.text.count('"', line_start, offset) % 2 == 0


def assignments(suggestions: Mapping[str, Suggestion], *, confirmed: bool) -> str:
    lines = [f"{scalar(key)}: {found.skill_class}  # {one_line(found.reason)}" for key, found in suggestions.items()]
    about = "Each skill's class, guessed from its text. A class in a skill's own frontmatter beats these."
    return _section(about, "assign", lines, confirmed=confirmed)


def ignored(patterns: Mapping[str, str], *, confirmed: bool, scratch: bool) -> str:
    """`patterns` are for what the toolkit's own hooks write. Forgiving scratch files needs no confirming."""
    lines = [f"- {scalar(pattern)}  # {one_line(why)}" for pattern, why in patterns.items()]
    about = "Files for which no skill is blamed."
    if not scratch:
        return _section(about, "ignore", lines, confirmed=confirmed)
    first = f"- {SCRATCH}  # scratch files, which models often leave in the temporary folder"
    if confirmed or not lines:
        return _section(about, "ignore", [first, *lines], confirmed=True)
    pending = "".join(f"#   {line}\n" for line in lines)
    return f"{_section(about, 'ignore', [first], confirmed=True)}{_UNCONFIRMED}\n{pending}"


def fixtures(by_skill: Mapping[str, str]) -> str:
    about = "These skills read a pull request, so they run in a repository that has one, until they have a case file."
    return _section(about, "fixtures", [f"{scalar(key)}: {name}" for key, name in by_skill.items()], confirmed=True)


def exemptions(keys: Sequence[str]) -> str:
    if len(keys) > FEW:
        return f"# {_EXEMPT}\nexempt_file: {EXEMPT_FILE}\n"
    return _section(_EXEMPT, "exempt", [f"- {scalar(key)}" for key in keys], confirmed=True)


def exempt_file(keys: Sequence[str]) -> str:
    return f"# {_EXEMPT}\n" + "".join(f"- {scalar(key)}\n" for key in keys)


def first_steps(reasons: Mapping[str, str]) -> str:
    lines = "".join(f"#   {one_line(f'{key}: {why}')}\n" for key, why in reasons.items())
    return lines and f"# Record these first, starting with `harness new case SKILL`.\n{lines}"


def with_confirmation(config: bytes) -> bytes:
    """Uncomments what an earlier `init` left to be confirmed, with the maintainer's corrections."""
    return _UNCONFIRMED_BLOCK.sub(lambda block: re.sub(rb"(?m)^# (?=  |assign:|ignore:)", b"", block[1]), config)


def _section(about: str, key: str, entries: Sequence[str], *, confirmed: bool) -> str:
    if not entries:
        return ""
    lines = [f"{key}:", *(f"  {entry}" for entry in entries)]
    return "\n".join([f"# {about}", *(lines if confirmed else [_UNCONFIRMED, *(f"# {line}" for line in lines)]), ""])


def first_to_record(project: Project, classes: Mapping[str, str], runs: Mapping[str, int]) -> dict[str, str]:
    """Keys with their reasons. `classes` has each candidate's class, and `runs` its number of real runs, if known."""
    users = _users(project)
    stake = {key: [*_STAKES, name].index(name) for key, name in classes.items()}
    ranked = sorted(classes, key=lambda key: (-runs.get(key, 0), stake[key], -users[key], key))
    # The best of each class comes before any second one, as three of a kind would try the same contracts.
    best = {classes[key]: key for key in reversed(ranked)}
    chosen = sorted(ranked, key=lambda key: not runs.get(key) and best[classes[key]] != key)[:_COUNT]
    return {key: "; ".join(_reasons(classes[key], runs.get(key, 0), users[key])) for key in chosen}


def _users(project: Project) -> Counter[str]:
    """For each skill, the number of others that name it."""
    skills = project.toolkit.skills
    words = {skill.key: set(re.findall(r"[\w-]+", skill.document.text)) for skill in skills}
    named = Counter(word for found in words.values() for word in found)
    # A name of one word, such as `review`, is mostly used as that word.
    return Counter({s.key: named[s.name] - (s.name in words[s.key]) for s in skills if "-" in s.name})


def _reasons(skill_class: str, runs: int, users: int) -> Iterator[str]:
    if runs:
        yield f"your transcripts have {plural(runs, 'run')} of it"
    yield _STAKES.get(skill_class, f"it must keep to its class, {skill_class}")
    if users:
        yield f"it is named by {plural(users, 'other skill')}"
