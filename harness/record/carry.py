"""Carries passing evidence over a rename or a rewording, with no run."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import product
from posixpath import basename, dirname

from msgspec import structs

from harness.changes.renames import MAX_WORDS, Renames, edit_between, find_renames, text_with_digest
from harness.evidence.fingerprint import ABSENT, Fingerprints, manifest_digest
from harness.evidence.judgements import FOLDER as JUDGEMENTS_FOLDER
from harness.evidence.judgements import (
    TAPE,
    Judgement,
    move_judgement,
    opinion_path,
    question_id,
    read_judgement,
    tape_digest,
)
from harness.evidence.snapshot import Carried, Recording, Rewording
from harness.lint.baseline import move_entries
from harness.prose.markdown import wording
from harness.prose.sentences import sentence_around
from harness.record.merge import with_tape
from harness.record.plan import Request, selected
from harness.spec.cases import CASES_FOLDER
from harness.spec.editing import rename_skills
from harness.spec.fixtures import FIXTURES_FOLDER
from harness.storage import Conflicted, Damaged, read_text
from harness.toolkit.casebook import Case, case_files, masked
from harness.toolkit.discovery import load_toolkit
from harness.toolkit.model import Toolkit
from harness.toolkit.plugins import MANIFEST
from harness.toolkit.tree import Document
from harness.verify.assess import take_one_side
from harness.verify.freshness import ended_too_soon, staleness
from harness.verify.project import Project
from harness.verify.trial import assess_run

_WORDING_KEYS = ("name", "description", "when_to_use", "argument-hint", "class", "metadata")
_INTO_A_SKILL = re.compile(r"(?:skills|\.\.)/[^/]+/")
_SHELL = re.compile(
    r"!`[^`]+`|(?<!\S)@[\w./~-]*\w|^ *(?P<fence>```+|~~~+) *(?:!|(?:sh|bash|zsh|shell|console)\b).*?^ *(?P=fence)",
    re.M | re.S,
)


class _Refused(Exception):
    """Says why a snapshot can't be carried, and what to do."""

    def __init__(self, why: str, remedy: str = "Record it again") -> None:
        super().__init__(f"{why}. {remedy}")


@dataclass(frozen=True)
class Carrying:
    renames: Renames
    edited: list[str]
    """The files that followed the renames."""
    carried: dict[str, Carried] = field(default_factory=dict)
    sources: dict[str, str] = field(default_factory=dict)
    """The case to which each snapshot went, by the id that it had."""
    refused: dict[str, str] = field(default_factory=dict)
    """Why not, by case."""


def carry(project: Project, request: Request, reason: str, *, dry_run: bool) -> Carrying:
    renames = find_renames(project.toolkit)
    done = Carrying(renames, [] if dry_run else list(_follow(project.toolkit, renames)))
    if done.edited:
        project = Project(load_toolkit(project.toolkit.root))
    if dry_run:
        project.book.files |= {
            new: project.book.files[old] for old, new in _case_files_to_move(project.toolkit, renames)
        }
    carrier, orphans = _Carrier(project, renames, reason, dry_run), defaultdict[str, list[str]](list)
    for id_ in project.orphans(project.book.cases(project.book.select(None))):
        orphans[renames.in_name(dirname(id_))].append(id_)
    for case in selected(project, request):
        owned = [id_ for id_ in orphans[case.component.key] if id_ not in done.sources]
        owned.sort(key=lambda id_: basename(id_) != case.spec.name)
        for source in [case.id] if project.store.holds(case.id) else owned:
            try:
                note = carrier.carry(case, source)
            except (_Refused, Damaged) as refusal:
                done.refused.setdefault(case.id, str(refusal))
                continue
            done.refused.pop(case.id, None)
            if note:
                done.carried[case.id], done.sources[source] = note, case.id
            break
    return done


def _case_files_to_move(toolkit: Toolkit, renames: Renames) -> list[tuple[str, str]]:
    files = case_files(toolkit)
    return [(old, new) for old, new in renames.keys.items() if old in files and new not in files]


def _follow(toolkit: Toolkit, renames: Renames) -> Iterator[str]:
    """Moves case files, settings and baseline entries to the new names. Gives the files that it changed."""
    root, files = toolkit.root, case_files(toolkit)
    for old, new in _case_files_to_move(toolkit, renames):
        (target := root / CASES_FOLDER / f"{new}.yaml").parent.mkdir(parents=True, exist_ok=True)
        (root / files[old]).rename(target)
        yield target.relative_to(root).as_posix()
    yield from rename_skills(root, renames.in_name)
    if (baseline := toolkit.config.baseline) and move_entries(root / baseline, renames.in_name, renames.in_text):
        yield baseline


class _Carrier:
    def __init__(self, project: Project, renames: Renames, reason: str, dry_run: bool) -> None:
        self._project, self._root, self._reason, self._dry_run = project, project.toolkit.root, reason, dry_run
        self._renames, self._back = renames, renames.reversed()
        self._as_recorded = Fingerprints(project.toolkit, project.graph, former=self._back.in_name)
        self._components = {component.key: component for component in project.toolkit.components}
        self._edit = lru_cache(maxsize=32)(self._edit_since)  # many cases share a file

    def carry(self, case: Case, source: str) -> Carried | None:
        """None if there is nothing to carry."""
        project = self._project
        try:
            stored = project.store.read(source)
        except Conflicted as conflict:
            raise _Refused(str(conflict), take_one_side(source)) from None
        if stored is None or (source == case.id and not staleness(project, case, stored)):
            return None
        moved = replace(
            stored,
            skill=case.component.key,
            case=case.spec.name,
            inputs={self._renames.in_name(name): digest for name, digest in stored.inputs.items()},
            runs=tuple(map(self._renames.in_run, stored.runs)),
        )
        if ended_too_soon(project, case, moved):
            raise _Refused("the case now checks more than its runs show")
        if left := next(self._old_names(case, moved), None):
            raise _Refused(
                f"{left[0]} still names `{left[1]}`, which is gone", "Put the new name there, and carry again"
            )
        opinions = list(self._opinions(case, stored, moved))
        self._require_a_pass(case, moved, [judgement for _, _, judgement in opinions])
        note = masked(self._root, self._note(case, stored, moved), f"the snapshot of {case.id}")
        carried = replace(moved, runs=tuple(with_tape(run, carried=note) for run in moved.runs))
        carried = project.fingerprints.stamped(case, carried)
        if cause := staleness(project, case, carried):
            raise _Refused(cause)
        if not self._dry_run:
            for opinion in opinions:
                move_judgement(self._root, *opinion)
            project.store.write(carried)
            if source != case.id:
                project.store.remove(source)
        return note

    def _old_names(self, case: Case, moved: Recording) -> Iterator[tuple[str, str]]:
        """Where the case, or a text that ran, still calls on an old name. The run would go otherwise today."""
        graph, respelt = self._project.graph, self._renames.in_text
        if (command := re.match(r"/[\w:.-]+", case.spec.prompt or "")) and respelt(command[0]) != command[0]:
            yield f"the prompt in {case.path}", command[0]
        for old in self._renames.plugins:
            # A plugin's name is also in those of its MCP tools, which hooks, rules and promises match.
            prefix = re.compile(rf"(?<![\w-]){re.escape(old)}:\w|plugin_{re.escape(old)}_")
            if tool := next(
                (call.tool for run in moved.runs for call in run.tape.calls if prefix.search(call.tool)), ""
            ):
                raise _Refused(f"the run called `{tool}`, which has another name now")
            for path in sorted(
                {case.path or "", *moved.inputs, *(name for run in moved.runs for name in run.tape.inputs)}
            ):
                if os.path.isfile(file := self._root / path) and prefix.search(read_text(file, "replace")):
                    yield path, old
        loaded = {case.component.key, *(key for run in moved.runs for key in run.outcome.loaded)}
        for component in filter(None, map(self._components.get, sorted(loaded))) if self._renames.keys else ():
            paths = (edge for edge in graph.paths(component) if _INTO_A_SKILL.search(edge.reference.target))
            calls = (*graph.spawns(component), *graph.calls(component), *graph.preloads(component))
            for reference, found in (*calls, *paths):
                if found is None and not reference.negated and respelt(reference.target) != reference.target:
                    yield reference.document.path, reference.target

    def _require_a_pass(self, case: Case, moved: Recording, opinions: list[Judgement]) -> None:
        results = [assess_run(self._project, case, run) for run in moved.runs]
        failed = {ruling.id for judgement in opinions for ruling in judgement.answers if ruling.verdict == "FAIL"}
        judged = {question_id(promise.judged) for promise in self._project.promises(case) if promise.judged}
        is_gated = self._project.toolkit.config.gate_judged and not case.is_control
        if any(result.violations for result in results) or (is_gated and failed & judged):
            raise _Refused("it fails")
        if not all(result.did_job for result in results):
            raise _Refused("it is inconclusive")

    def _as_it_was(self, case: Case) -> Case:
        prompt = case.spec.prompt and self._back.in_text(case.spec.prompt)
        return replace(case, spec=structs.replace(case.spec, prompt=prompt))

    def _opinions(self, case: Case, stored: Recording, moved: Recording) -> Iterator[tuple[str, str, Judgement]]:
        """The judgements of its trials that must move, each with its old and its new path. Names are on the tape."""
        name = self._back.names.get(case.component.name, case.component.name)
        component = structs.replace(case.component, key=stored.skill, name=name)
        for then in (case, self._as_it_was(case)) if (self._root / JUDGEMENTS_FOLDER / stored.skill).is_dir() else ():
            then = replace(then, component=component, spec=structs.replace(then.spec, name=stored.case))
            for before, after in zip(stored.runs, moved.runs, strict=True):
                was, digest = tape_digest(then, before), tape_digest(case, after)
                old, new = opinion_path(then, before, was), opinion_path(case, after, digest)
                judgement = read_judgement(self._root, old, stored.skill, "promises") if old != new else None
                if judgement and judgement.inputs.get(TAPE) == was:
                    yield old, new, structs.replace(judgement, item=case.component.key, inputs={TAPE: digest})

    def _note(self, case: Case, stored: Recording, moved: Recording) -> Carried:
        # The run may be from before a rename or from after it, so an input has changed only if it fits neither.
        namings = product((self._as_recorded, self._project.fingerprints), (case, self._as_it_was(case)))
        changes = sorted(set.intersection(*({*digests.changes(each, moved)} for digests, each in namings)))
        earlier = stored.carried or Carried((), stored.id)
        edits = {edit.path: structs.replace(edit, path=self._renames.in_name(edit.path)) for edit in earlier.edits}
        recorded = {name: digest for run in stored.runs for name, digest in run.tape.inputs.items()} | stored.inputs
        for change in changes:
            path = change.name if change.name in recorded else self._back.in_name(change.name)
            digest = recorded.get(path, ABSENT)
            if self._only_renames_a_plugin(change.name, digest):
                continue
            is_prose = change.name.endswith(".md") and not change.name.startswith(f"{FIXTURES_FOLDER}/")
            if not is_prose or digest == ABSENT or not (self._root / change.name).is_file():
                raise _Refused(f"{change}, which is no rewording")
            edits[path] = self._rewording(case, Rewording(change.name, path, digest), edits.get(path))
        if (size := sum(edit.words for edit in edits.values())) > MAX_WORDS:
            raise _Refused(f"{size:,} words changed since the real run, and the most is {MAX_WORDS}")
        return Carried(tuple(dict.fromkeys((*earlier.reasons, self._reason))), earlier.case, tuple(edits.values()))

    def _only_renames_a_plugin(self, path: str, digest: str) -> bool:
        olds = self._renames.plugins if path.endswith(MANIFEST) else ()
        return any(manifest_digest(self._root / path, name=old) == digest for old in olds)

    def _rewording(self, case: Case, now: Rewording, earlier: Rewording | None) -> Rewording:
        """Measures from the text of the real run. Where git has lost that, it adds to what was carried before."""
        for since in filter(None, (earlier, now)):
            if edit := self._edit(now.path, since.recorded_path, since.digest):
                break
        else:
            raise _Refused(f"git doesn't hold {now.recorded_path} as it was recorded, so the edit can't be measured")
        old, new, words, passages = edit
        was, has = old.frontmatter.values, new.frontmatter.values
        if keys := sorted(key for key in {*was, *has} if key not in _WORDING_KEYS and was.get(key) != has.get(key)):
            raise _Refused(f"{now.path} changes `{keys[0]}` in its frontmatter")
        if [found[0] for found in _SHELL.finditer(old.text)] != [found[0] for found in _SHELL.finditer(new.text)]:
            raise _Refused(f"{now.path} changes a shell command, or a file that `@` brings in")
        for quote in filter(None, (promise.quote for promise in self._project.promises(case))):
            if _instructions(old, self._renames.in_text(quote)) != _instructions(new, self._renames.in_text(quote)):
                raise _Refused(f'{now.path} changes the quoted instruction "{quote}"')
        if earlier and since is now:
            since, words, passages = earlier, earlier.words + words, [*earlier.passages, *passages]
        return structs.replace(since, path=now.path, words=words, passages=tuple(passages))

    def _edit_since(
        self, path: str, recorded_path: str, digest: str
    ) -> tuple[Document, Document, int, list[str]] | None:
        """The file then and now, in today's names, and the edit between them."""
        if (text := text_with_digest(self._root, recorded_path, digest)) is None:
            return None
        today = self._project.toolkit.tree.document(path).text
        old, new = (Document(path, self._renames.in_text(each)) for each in (text, today))
        return old, new, *edit_between(old.text, new.text)


def _instructions(document: Document, quote: str) -> list[str]:
    """The whole sentences, since words beside a quote can turn it round."""
    text = document.text
    ends = (
        (sentence_around(text, span.start)[0], sentence_around(text, span.end - 1)[1])
        for span in document.quoted(quote)
    )
    return [wording(text[start:end]) for start, end in ends]
