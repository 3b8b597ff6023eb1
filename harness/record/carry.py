"""Carries passing evidence over a rename or a rewording, with no run."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from posixpath import dirname

from msgspec import structs

from harness.changes.renames import MAX_WORDS, Renames, edit_between, find_renames, text_with_digest
from harness.evidence.events import AnyEvent, Loaded, Spawned
from harness.evidence.fingerprint import ABSENT, Fingerprints
from harness.evidence.snapshot import Carried, Recording, Rewording, Run
from harness.lint.baseline import move_entries
from harness.prose.markdown import wording
from harness.prose.sentences import sentence_around
from harness.record.merge import with_tape
from harness.record.plan import Request, selected
from harness.spec.cases import CASES_FOLDER
from harness.spec.editing import rename_skills
from harness.spec.fixtures import FIXTURES_FOLDER
from harness.storage import Damaged
from harness.toolkit.casebook import Case, case_files, masked
from harness.toolkit.discovery import load_toolkit
from harness.toolkit.model import Toolkit
from harness.toolkit.tree import Document
from harness.verify.assess import assess_run, ended_too_soon, staleness
from harness.verify.project import Project

_WORDING_KEYS = ("name", "description", "when_to_use", "argument-hint", "class", "metadata")
_SHELL = re.compile(
    r"!`[^`]+`|^ *(?P<fence>```+|~~~+) *(?:!|(?:sh|bash|zsh|shell|console)\b).*?^ *(?P=fence)", re.M | re.S
)


class _Refused(Exception):
    """Says why a snapshot can't be carried."""


@dataclass(frozen=True)
class Carrying:
    edited: list[str]
    """The files of settings that followed the renames."""
    carried: list[Recording]
    refused: dict[str, str]
    """Why not, by case."""


def carry(project: Project, request: Request, reason: str, *, dry_run: bool) -> Carrying:
    with project.store.locked():
        renames, edited = find_renames(project.toolkit), []
        if not dry_run and (edited := list(_follow(project.toolkit, renames))):
            project = Project(load_toolkit(project.toolkit.root))
        orphans = project.orphans(project.book.cases(project.book.select(None)))
        done = Carrying(edited, [], {})
        for case in selected(project, request):
            owned = [id_ for id_ in orphans if renames.in_name(dirname(id_)) == case.component.key]
            owned.sort(key=lambda id_: id_.rpartition("/")[2] != case.spec.name)
            for source in [case.id] if project.store.holds(case.id) else owned:
                try:
                    recording = _carried(project, case, source, renames, reason)
                except (_Refused, Damaged) as refusal:
                    done.refused.setdefault(case.id, str(refusal))
                    continue
                done.refused.pop(case.id, None)
                if recording:
                    done.carried.append(recording)
                    orphans = [id_ for id_ in orphans if id_ != source]
                    if not dry_run:
                        _store(project, recording, source)
                break
        return done


def _store(project: Project, recording: Recording, source: str) -> None:
    project.store.write(recording)
    if source != recording.id:
        project.store.remove(source)


def _follow(toolkit: Toolkit, renames: Renames) -> Iterator[str]:
    """Moves case files, settings and baseline entries to the new names. Gives the files that it changed."""
    root, files = toolkit.root, case_files(toolkit)
    for old, new in renames.keys.items():
        if old in files and new not in files:
            (target := root / CASES_FOLDER / f"{new}.yaml").parent.mkdir(parents=True, exist_ok=True)
            (root / files[old]).rename(target)
            yield target.relative_to(root).as_posix()
    yield from rename_skills(root, renames.in_name)
    if (baseline := toolkit.config.baseline) and move_entries(root / baseline, renames.in_name, renames.in_text):
        yield baseline


def _carried(project: Project, case: Case, source: str, renames: Renames, reason: str) -> Recording | None:
    """None if there is nothing to carry."""
    stored = project.store.read(source)
    if stored is None or (source == case.id and not staleness(project, case, stored)):
        return None
    moved = replace(
        stored,
        skill=case.component.key,
        case=case.spec.name,
        inputs={renames.in_name(name): digest for name, digest in stored.inputs.items()},
        runs=tuple(_moved(run, renames) for run in stored.runs),
    )
    if ended_too_soon(project, case, moved):
        raise _Refused("the case now checks more than its runs show")
    results = [assess_run(project, case, run) for run in moved.runs]
    if not all(result.did_job for result in results):
        raise _Refused("it fails" if any(result.violations for result in results) else "it is inconclusive")
    back = renames.reversed()
    fingerprints = Fingerprints(project.toolkit, project.graph, former=back.in_name)
    prompt = case.spec.prompt and back.in_text(case.spec.prompt)
    as_it_was = replace(case, spec=structs.replace(case.spec, prompt=prompt))
    changes = min((fingerprints.changes(each, moved) for each in (case, as_it_was)), key=len)
    earlier = stored.carried or Carried((), source)
    edits = {edit.path: structs.replace(edit, path=renames.in_name(edit.path)) for edit in earlier.edits}
    recorded = {name: digest for run in stored.runs for name, digest in run.tape.inputs.items()} | stored.inputs
    for change in changes:
        path = change.name if change.name in recorded else back.in_name(change.name)
        digest = recorded.get(path, ABSENT)
        is_prose = change.name.endswith(".md") and not change.name.startswith(f"{FIXTURES_FOLDER}/")
        if not is_prose or digest == ABSENT or not (project.toolkit.root / change.name).is_file():
            raise _Refused(f"{change}, which is no rewording")
        now = Rewording(change.name, path, digest)
        edits[path] = _rewording(project, case, renames, now, edits.get(path))
    if (size := sum(edit.words for edit in edits.values())) > MAX_WORDS:
        raise _Refused(f"{size:,} words changed since the real run, and the most is {MAX_WORDS}")
    note = Carried(tuple(dict.fromkeys((*earlier.reasons, reason))), earlier.case, tuple(edits.values()))
    note = masked(project.toolkit.root, note, f"the snapshot of {case.id}")
    carried = replace(moved, runs=tuple(with_tape(run, carried=note) for run in moved.runs))
    carried = project.fingerprints.stamped(case, carried)
    if cause := staleness(project, case, carried):
        raise _Refused(cause)
    return carried


def _moved(run: Run, renames: Renames) -> Run:
    """Promises know a skill and its files by today's names."""

    def moved(event: AnyEvent) -> AnyEvent:
        respell = renames.in_text if isinstance(event, Loaded | Spawned) else renames.in_name
        is_named = isinstance(event, Loaded | Spawned) or "/" in event.name
        return structs.replace(event, name=respell(event.name)) if is_named else event

    outcome = structs.replace(run.outcome, loaded=tuple(sorted(map(renames.in_name, run.outcome.loaded))))
    return with_tape(
        replace(run, outcome=outcome),
        opened=tuple(map(renames.in_name, run.tape.opened)),
        inputs={renames.in_name(name): digest for name, digest in run.tape.inputs.items()},
        events=tuple(map(moved, run.tape.events)),
    )


def _rewording(project: Project, case: Case, renames: Renames, now: Rewording, earlier: Rewording | None) -> Rewording:
    """Measures from the text of the real run. Where git has lost that, it adds to what was carried before."""
    for since in filter(None, (earlier, now)):
        if (text := text_with_digest(project.toolkit.root, since.recorded_path, since.digest)) is not None:
            break
    else:
        raise _Refused(f"git doesn't hold {now.recorded_path} as it was recorded, so the edit can't be measured")
    old, new = (
        Document(now.path, renames.in_text(each)) for each in (text, project.toolkit.tree.document(now.path).text)
    )
    was, has = old.frontmatter.values, new.frontmatter.values
    if keys := sorted(key for key in {*was, *has} if key not in _WORDING_KEYS and was.get(key) != has.get(key)):
        raise _Refused(f"{now.path} changes `{keys[0]}` in its frontmatter")
    if [found[0] for found in _SHELL.finditer(old.text)] != [found[0] for found in _SHELL.finditer(new.text)]:
        raise _Refused(f"{now.path} changes a shell command")
    for quote in filter(None, (promise.quote for promise in project.promises(case))):
        if _instructions(old, renames.in_text(quote)) != _instructions(new, renames.in_text(quote)):
            raise _Refused(f'{now.path} changes the quoted instruction "{quote}"')
    words, passages = edit_between(old.text, new.text)
    if earlier and since is now:
        since, words, passages = earlier, earlier.words + words, [*earlier.passages, *passages]
    return structs.replace(since, path=now.path, words=words, passages=tuple(passages))


def _instructions(document: Document, quote: str) -> list[str]:
    """The whole sentences, since words beside a quote can turn it round."""
    text = document.text
    ends = (
        (sentence_around(text, span.start)[0], sentence_around(text, span.end - 1)[1])
        for span in document.quoted(quote)
    )
    return [wording(text[start:end]) for start, end in ends]
