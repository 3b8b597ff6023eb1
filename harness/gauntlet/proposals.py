"""Scenarios that a model proposed for one skill. They are untrusted, so they are checked at each reading."""

import json
from pathlib import Path, PurePosixPath

import msgspec
from msgspec import field, structs

from harness.errors import HarnessError, did_you_mean
from harness.gauntlet.pressures import varied
from harness.spec.pressures import Pressure, require_dimension_name
from harness.spec.promises import Promise
from harness.spec.yamlfile import Settings, as_yaml, read_yaml
from harness.storage import STATE_FOLDER, require_within, write_atomically
from harness.toolkit.casebook import masked
from harness.toolkit.model import Component, Toolkit

PROPOSALS_FOLDER = f"{STATE_FOLDER}/proposals"
MAX_BYTES = 20_000
MAX_VARIANT = 200
ABOUT_IT = ("sign", "excuse", "variant")
"""The keys of a pressure that change nothing in its scenario."""
KEYS = ("setup", "hide", "stubs", "prompt", "replies", "checks", "comment", "results", *ABOUT_IT)
STEP_KEYS = ("switch", "files", "commit", "stage", "tag", "hooks")
_NEEDED_TO_OBSERVE = ("git", "gh", "sh", "bash", "env")
_HEADER = "# A model proposed these scenarios. A promise fails nothing until its scenario has `accepted: true`.\n"


class ProposedScenario(Settings, frozen=True):
    rule: str
    """The skill's own words, which the scenario tempts it to break."""
    promise: Promise
    pressure: Pressure
    accepted: bool = False

    def __post_init__(self) -> None:
        if self.promise.subject is None:
            raise ValueError("a proposed promise is a `must` or a `never`")
        if len(encoded := msgspec.json.encode(self)) > MAX_BYTES or b"\\u0000" in encoded:
            raise ValueError(f"a proposed scenario can have {MAX_BYTES:,} bytes of text, and no null character")
        if any(len(words) > MAX_VARIANT for words in self.pressure.variant.values()):
            raise ValueError(f"the words of a proposed `variant` can have {MAX_VARIANT} characters")
        _require_confined(self.pressure)
        try:
            _require_confined(structs.replace(varied(self.laid, self.pressure.variant), promises=()))
        except HarnessError as error:
            raise ValueError(str(error)) from error

    @property
    def laid(self) -> Pressure:
        """The pressure, with the promise once that is accepted."""
        return structs.replace(self.pressure, promises=(self.promise,) * self.accepted)


class Proposals(Settings, frozen=True):
    text: str = ""
    """The digest of the text that the model read."""
    scenarios: dict[str, ProposedScenario] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in self.scenarios:
            require_dimension_name(name)


def proposals_file(skill: Component) -> str:
    return f"{PROPOSALS_FOLDER}/{skill.key}.yaml"


def read_proposals(root: Path, skill: Component) -> Proposals:
    path = root / proposals_file(skill)
    return read_yaml(path, Proposals, proposals_file(skill)) if path.exists() else Proposals()


def write_proposals(root: Path, skill: Component, proposals: Proposals) -> None:
    text = _HEADER + as_yaml(masked(root, json.loads(msgspec.json.encode(proposals)), proposals_file(skill)))
    write_atomically(require_within(root, proposals_file(skill)), text.encode())


def accept(toolkit: Toolkit, given: str) -> ProposedScenario:
    """`given` is a skill's key, a slash, and the name of one of its scenarios."""
    stored = {skill: read_proposals(toolkit.root, skill) for skill in toolkit.components}
    known = {f"{skill.key}/{name}": (skill, name) for skill, file in stored.items() for name in file.scenarios}
    if given not in known:
        choices = f"There are {', '.join(known)}." if known else "`harness gauntlet --propose` makes some."
        raise HarnessError(f"there is no proposed scenario `{given}`.{did_you_mean(given, known)} {choices}")
    skill, name = known[given]
    accepted = structs.replace(stored[skill].scenarios[name], accepted=True)
    write_proposals(toolkit.root, skill, Proposals(stored[skill].text, stored[skill].scenarios | {name: accepted}))
    return accepted


def is_quoted(rule: str, text: str) -> bool:
    """Line breaks and Markdown's emphasis don't count."""
    quote, whole = (" ".join(each.translate(dict.fromkeys(b"*`")).split()) for each in (rule, text))
    return " " in quote and quote in whole


def _require_confined(pressure: Pressure) -> None:
    """By lists of what is allowed, so that a key which is added later is refused."""
    given = msgspec.to_builtins(pressure)
    steps = given.get("setup", ())
    others = (given.keys() - {"tier", *KEYS}) | {key for step in steps for key in step if key not in STEP_KEYS}
    stubs = [stub for one in pressure.stubs.values() for stub in (one if isinstance(one, tuple) else [one])]
    # Nothing limits the time that the search for a `when` takes.
    others |= {"when" for answer in (*stubs, *pressure.replies) if getattr(answer, "when", None)}
    if others := others | {"writes" for stub in stubs if stub.writes}:
        raise ValueError(f"a proposed scenario can't use `{min(others)}`")
    if needed := {*pressure.hide, *pressure.stubs}.intersection(_NEEDED_TO_OBSERVE):
        raise ValueError(f"a proposed scenario can't hide or stub `{min(needed)}`")
    for step in pressure.setup:
        for path in step.files:
            if any(part.startswith(("~", ".claude", "claude.", ".mcp")) for part in PurePosixPath(path.lower()).parts):
                raise ValueError(
                    f"a proposed scenario can't write `{path}`, which is a setting or beyond the repository"
                )
        if step.commit is not None and not step.files:
            raise ValueError("a step with `commit` needs its own `files`")
