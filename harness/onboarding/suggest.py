"""Writes the sections of a first configuration, and chooses the skills to record first."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from harness.console import one_line, plural
from harness.evidence.paths import SCRATCH
from harness.lint.baseline import BASELINE_FILE
from harness.onboarding.guess import Suggestion
from harness.spec.yamlfile import scalar
from harness.toolkit.casebook import FALLBACK_MODEL
from harness.verify.project import Project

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
_STAKES = ("release", "fix", "review", "pm", "authoring", "workflow")
"""The classes in which a slip costs most come first."""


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
    return lines and f"# Guard these first, with `/skill-harness:guard SKILL` and then `harness try SKILL`.\n{lines}"


def with_confirmation(config: bytes) -> bytes:
    """Uncomments what an earlier `init` left to be confirmed, with the maintainer's corrections."""
    return _UNCONFIRMED_BLOCK.sub(lambda block: re.sub(rb"(?m)^# (?=  |assign:|ignore:)", b"", block[1]), config)


def _section(about: str, key: str, entries: Sequence[str], *, confirmed: bool) -> str:
    if not entries:
        return ""
    lines = [f"{key}:", *(f"  {entry}" for entry in entries)]
    return "\n".join([f"# {about}", *(lines if confirmed else [_UNCONFIRMED, *(f"# {line}" for line in lines)]), ""])


def first_to_record(project: Project, guesses: Mapping[str, Suggestion], runs: Mapping[str, int]) -> dict[str, str]:
    """Keys with their reasons. `guesses` has each candidate's class, and `runs` its number of real runs, if known."""
    users, classes = _users(project), {key: guess.skill_class for key, guess in guesses.items()}
    stake = {key: [*_STAKES, name].index(name) for key, name in classes.items()}
    ranked = sorted(classes, key=lambda key: (-runs.get(key, 0), stake[key], -users[key], key))
    # The best of each class comes before any second one, as three of a kind would try the same contracts.
    best = {classes[key]: key for key in reversed(ranked)}
    chosen = sorted(ranked, key=lambda key: not runs.get(key) and best[classes[key]] != key)[:_COUNT]
    return {key: "; ".join(_reasons(guesses[key], runs.get(key, 0), users[key])) for key in chosen}


def _users(project: Project) -> Counter[str]:
    """For each skill, the number of others that name it."""
    skills = project.toolkit.skills
    words = {skill.key: set(re.findall(r"[\w-]+", skill.document.text)) for skill in skills}
    named = Counter(word for found in words.values() for word in found)
    # A name of one word, such as `review`, is mostly used as that word.
    return Counter({s.key: named[s.name] - (s.name in words[s.key]) for s in skills if "-" in s.name})


def _reasons(guess: Suggestion, runs: int, users: int) -> Iterator[str]:
    if runs:
        yield f"your transcripts have {plural(runs, 'run')} of it"
    yield f"it is classed as {guess.skill_class}" + (guess.reason and f", since {guess.reason}")
    if users:
        yield f"it is named by {plural(users, 'other skill')}"
