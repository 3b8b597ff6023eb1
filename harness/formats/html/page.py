"""Fills the templates. All that they are given is escaped, and the page may load nothing."""

import re
from base64 import b64encode
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from harness.console import clipped, plural, printable
from harness.formats import survey as survey_words
from harness.formats.case_words import notes, qualifiers, summary
from harness.formats.html.cases import TrialView
from harness.formats.html.matrix import SkillView, cells_of, lines_of, names_of
from harness.spec.patterns import same_agent

_TEMPLATES = Path(__file__).parent / "templates"
_DIFF_LINES = {"+": "added", "-": "removed", "@": "hunk"}


def fill(**context: object) -> str:
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(notes=notes, qualifiers=qualifiers, summary=summary, plural=plural)
    environment.filters.update(
        clipped=clipped, diff_lines=_diff_lines, prose=_prose, cells=cells_of, lines=lines_of, names=names_of
    )
    environment.globals.update(survey_words=survey_words, as_text=str)
    style, script = (Markup((_TEMPLATES / name).read_text("utf-8")) for name in ("page.css", "page.js"))
    policy = f"default-src 'none'; img-src data:; style-src '{_hash(style)}'; script-src '{_hash(script)}'"
    return environment.get_template("page.html").render(context, style=style, script=script, policy=policy)


def _visible(value: object) -> object:
    """A control character or a mark that reorders text could disguise a file's name."""
    return printable(value) if type(value) is str else value


def _prose(text: str) -> Markup:
    """Our own sentences put code between backticks."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(printable(text)))))


def _hash(source: str) -> str:
    return f"sha256-{b64encode(sha256(source.encode()).digest()).decode()}"


def _diff_lines(diff: str) -> list[tuple[str, str]]:
    return [(_DIFF_LINES.get(line[:1], "same"), line) for line in diff.split("\n")]


MAX_DEPTH = 8


@dataclass
class Node:
    name: str
    most: int = 0
    """The most times that one run asked for it here."""
    started: bool = False
    is_violation: bool = False
    children: dict[str, "Node"] = field(default_factory=dict)

    def descendants(self) -> Iterator["Node"]:
        for child in self.children.values():
            yield child
            yield from child.descendants()


@dataclass(frozen=True)
class SpawnTree:
    skill: SkillView
    root: Node
    unseen: list[str]
    """The agents that its text names, and that no fresh recording shows."""
    is_scripted: bool

    @property
    def agents(self) -> list[str]:
        return [*(node.name for node in self.root.descendants()), *self.unseen]


def spawn_tree(skill: SkillView) -> SpawnTree:
    root, is_scripted = Node(skill.component.key), False
    for case in skill.cases:
        for trial in case.trials if case.result.verdict != "stale" else ():
            _add(root, trial)
            is_scripted |= case.is_scripted and bool(trial.run.effects.spawns)
    seen = {node.name for node in root.descendants()}
    unseen = sorted(name for name in skill.named_agents if not any(same_agent(name, other) for other in seen))
    return SpawnTree(skill, root, unseen, is_scripted)


def _add(root: Node, trial: TrialView) -> None:
    nodes: dict[str, Node] = {}
    counts: Counter[int] = Counter()
    for spawn in sorted(trial.run.effects.spawns, key=lambda spawn: spawn.depth):
        parent = nodes.get("/".join(spawn.at.split("/")[:-1][:MAX_DEPTH]), root)
        node = nodes[spawn.at] = parent.children.setdefault(spawn.agent, Node(spawn.agent))
        counts[id(node)] += spawn.via != "resume"
        node.most = max(node.most, counts[id(node)])
        node.started |= spawn.started
        node.is_violation |= spawn in trial.offences
