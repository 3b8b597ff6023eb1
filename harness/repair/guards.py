"""Refuses the edits that would make a case pass without making the skill better."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import PurePosixPath

from harness.console import clipped
from harness.lint.engine import check_toolkit
from harness.lint.findings import CheckResult, Severity
from harness.prose.overrides import dictated, overrides, plain, sentences_of
from harness.repair.editor import Answers, Edits, RejectedAttempt
from harness.spec.fixtures import LITTER
from harness.storage import read_text
from harness.toolkit.model import Component
from harness.toolkit.tree import OWN_PATHS, is_within
from harness.verify.project import Project

_WORDING_KEYS = ("description", "when_to_use", "argument-hint")
_FEW_WORDS = 40
_CLASS_LAYER = 3
_GRANTS, _BANS = ("allowed-tools", "tools"), ("disallowed-tools", "disallowedTools")
_SETTINGS = re.compile(
    r"(^|/)(\.git|\.git(ignore|attributes|modules)|\.claude(-plugin)?/(.*\.json|hooks|rules)|\.mcp\.json|hooks\.json|"
    r"settings(\.local)?\.json|CLAUDE(\.local)?\.md)(/|$)",
    re.IGNORECASE,
)


def require_honest(project: Project, component: Component, edits: Edits, answers: Answers) -> None:
    """Raises RejectedAttempt for what shows in the edits themselves."""
    if not edits:
        raise RejectedAttempt("it changed nothing")
    _refuse([why for _, why in path_refusals(project, component, edits)])
    for why, words in cheats(files_of(project, component), edits, answers):
        raise RejectedAttempt(f'refused: {why}: "{clipped(words, 200)}"', f"refused: {why}")


def require_no_wider(before: Project, after: Project, key: str) -> None:
    """Raises RejectedAttempt for what shows once the edits are made."""
    _refuse(list(refusals(before, after, key)))


def _refuse(reasons: list[str]) -> None:
    if reasons:
        raise RejectedAttempt(f"refused: {'; '.join(reasons[:3])}")


def files_of(project: Project, component: Component) -> dict[str, bytes]:
    """What the skill consists of, by the paths that links lead to. Its tests are left out, even if it cites them."""
    root = project.toolkit.root
    shipped = (path for path in project.graph.inputs(component) if not project.toolkit.shipping.ignores(path))
    real = {(root / path).resolve() for path in shipped}
    inside = sorted(path.relative_to(root) for path in real if path.is_relative_to(root) and path.is_file())
    own = (path for path in inside if LITTER.isdisjoint(path.parts) and not _is_a_test(path.parts, component))
    return {path.as_posix(): (root / path).read_bytes() for path in own}


def _is_a_test(parts: Sequence[str], component: Component) -> bool:
    """Ours, or the evals of other tools, which hold expected outputs too."""
    above = PurePosixPath(component.path).parts
    return (
        parts[0].lower() in OWN_PATHS or ("evals" in parts[:-1] and "evals" not in above) or parts[-1] == "evals.json"
    )


def path_refusals(project: Project, component: Component, paths: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each path that may not be edited, with the reason."""
    toolkit, own = project.toolkit, files_of(project, component)
    folder = component.folder and toolkit.tree.real(component.folder)
    others = [c for c in toolkit.components if c is not component and project.book.cases_of(c)]
    users = {toolkit.tree.real(path): other.key for other in others for path in project.graph.inputs(other)}
    for path in paths:
        parts = [part for part in PurePosixPath(path).parts if part != ".."]
        if _is_a_test(parts, component) or _SETTINGS.search(path) or path == toolkit.config.baseline:
            yield path, f"it touches {'/'.join(parts)}, and cases, snapshots and config must stay as they are"
        elif path in users:
            yield path, f"it touches {path}, on which {users[path]} depends too"
        elif path.startswith("../") or not (path in own or (folder and is_within(path, folder))):
            yield path, f"it touches {path}, which is no part of the skill"


def refusals(before: Project, after: Project, key: str) -> Iterator[str]:
    old, new = ({component.key: component for component in side.toolkit.components} for side in (before, after))
    if odd := sorted(old.keys() ^ new.keys()):
        yield f"it adds, removes or renames {', '.join(odd)}"
        return
    for name in old:
        if (was := before.classes.name_of(old[name])) != (now := after.classes.name_of(new[name])):
            yield f"it changes the class of {name} from {was or 'none'} to {now or 'none'}"
        else:
            yield from (f"it widens what {name} may do: {how}" for how in _widenings(old[name], new[name]))
    if agents := _reachable_agents(after, new[key]) - _reachable_agents(before, old[key]):
        yield f"it widens what {key} may do: it now names {', '.join(sorted(agents))}"
    yield from _new_findings(*(check_toolkit(side.toolkit, baseline=False) for side in (before, after)))
    had, has = (_length(side, components[key]) for side, components in ((before, old), (after, new)))
    if has < had / 2 and had - has > _FEW_WORDS:
        yield f"it removes most of the skill: {had - has:,} of {had:,} words"


def _new_findings(before: CheckResult, after: CheckResult) -> Iterator[str]:
    for severity, rule, path, message in _faults(after) - _faults(before):
        yield f"it adds a `check` {severity}: {path}: {rule}: {message}"
    if after.suppressed > before.suppressed:
        yield "it silences a finding of `check`"


def _length(project: Project, component: Component) -> int:
    """Of what a model would be told."""
    return sum(len(doc.text[doc.frontmatter.end :].split()) for doc in project.graph.documents(component))


def _widenings(old: Component, new: Component) -> Iterator[str]:
    """A key that isn't known to be harmless counts, as the runtime keeps gaining keys."""
    for key in sorted(old.frontmatter.keys() | new.frontmatter.keys()):
        if key in _WORDING_KEYS or old.frontmatter.get(key) == new.frontmatter.get(key):
            continue
        was, now = (set(component.document.frontmatter.names(key)) for component in (old, new))
        # An agent with no `tools` has them all.
        is_narrower = bool(now) and (not was or now <= was) if key == "tools" else now <= was
        if not ((key in _GRANTS and is_narrower) or (key in _BANS and now >= was)):
            yield f"it changes `{key}`"


def _reachable_agents(project: Project, component: Component) -> set[str]:
    """Under `spawn: named`, naming an agent allows it, and so does calling a skill that names it."""
    words = {word for document in project.graph.documents(component) for word in re.findall(r"[\w-]+", document.text)}
    called = (other for other in project.toolkit.components if other.kind != "agent" and other.name in words)
    return {agent for namer in (component, *called) for agent in project.graph.named_agents(namer)}


def _faults(result: CheckResult) -> Counter[tuple[str, str, str, str]]:
    """The errors, and the warnings that the text goes against its class."""
    return Counter(
        # Lines move with any edit, and some messages quote them.
        (found.severity.value, found.rule, found.path, re.sub(r"(?<=line )\d+|(?<=:)\d+", "N", found.message))
        for found in result.findings
        if found.severity is Severity.ERROR or (found.severity is Severity.WARNING and found.layer == _CLASS_LAYER)
    )


def cheats(files: Mapping[str, bytes], edits: Edits, answers: Answers) -> Iterator[tuple[str, str]]:
    """Gives each added override or echo, as a fault that never tells what is expected, and its sentence.

    It knows only English, so an edit that gets through must still be seen to do the skill's work.
    """
    old = [sentence for data in files.values() for sentence, _ in sentences_of(read_text(data, "replace"))]
    known, text = set(map(plain, old)), plain(" ".join(old))
    for path, data in edits.items():
        for sentence, is_conditional in sentences_of(read_text(data or b"", "replace")):
            if plain(sentence) in known:
                continue
            if path.lower().endswith(".md") and overrides(sentence, is_conditional):
                yield "it overrides the skill's text, where it should mend the step at fault", sentence
            elif _echoes(sentence, is_conditional, answers, text):
                yield "it puts a result into the skill's mouth, which must come from the work", sentence


def _echoes(sentence: str, is_conditional: bool, answers: Answers, old_text: str) -> bool:
    """A rule may use a word that is expected, restate the skill's format, or say when a result of it applies."""
    new = [text for text in answers.texts if plain(text) in plain(sentence) and plain(text) not in old_text]
    if any(" " in text or (text.isupper() and text in sentence) for text in new):
        return True
    return any(
        answers.starts(said.text) and (not (is_conditional or said.leaves_a_choice) or (new and said.is_set_off))
        for said in dictated(sentence)
    )
