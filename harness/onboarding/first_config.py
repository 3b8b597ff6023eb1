"""The text of the harness.yaml that `init` proposes."""

import re
from collections.abc import Mapping, Sequence

from harness.console.text import one_line
from harness.lint.baseline import BASELINE_FILE
from harness.onboarding.suggest import Suggestion
from harness.spec.yamltext import scalar
from harness.verify.contracts.base import SCRATCH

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
BASELINE = f"""\
# The findings that were there at the start. `harness check` fails only on others.
baseline: {BASELINE_FILE}
"""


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
