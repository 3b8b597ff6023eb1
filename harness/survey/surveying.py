"""Surveys folders of transcripts. It only reads them, and keeps no more than one run in memory."""

import os
import signal
import sys
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import astuple, dataclass, field
from datetime import date
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path
from stat import S_ISDIR, S_ISREG

from rich.console import Console
from rich.progress import track

from harness.errors import HarnessError
from harness.survey.entries import Skipped
from harness.survey.judging import RunJudge
from harness.survey.results import DEEDS, Survey, SurveyedRun, SurveyedSkill
from harness.survey.runs import component_called, runs_in
from harness.toolkit.discovery import load_toolkit
from harness.toolkit.model import Component
from harness.verify.project import Project

_BYTES_WORTH_WORKERS = 50_000_000
_MAX_WORKERS = 4


@dataclass
class _Found:
    runs: list[SurveyedRun] = field(default_factory=list)
    called: set[tuple[str, str]] = field(default_factory=set)
    """The entry and key of each skill that ran within another's run."""
    skipped: Skipped = field(default_factory=Skipped)


def survey(
    project: Project,
    places: Sequence[Path] = (),
    *,
    since: date | None = None,
    skills: Sequence[str] | None = None,
    interactive: bool = False,
) -> Survey:
    """Judges the runs in `places`, or else in Claude Code's own folder. `interactive` allows a bar and workers."""
    chosen = _surveyable(project, skills)
    places = list(places) or [default_place()]
    sizes = _transcripts_in(places, unlisted := Skipped())
    paths = sorted(sizes, key=lambda path: -sizes[path])
    if interactive and sum(sizes.values()) > _BYTES_WORTH_WORKERS:
        found = _read_in_parallel(project.toolkit.root, skills, since, paths)
    else:
        found = list(map(_Reader(project, chosen, since).read, paths))
    called = {call for each in found for call in each.called}
    runs = _once_each([run for each in found for run in each.runs if (run.entry, run.skill) not in called])
    ran = {run.skill for run in runs} | {key for _, key in called}
    return Survey(
        runs=tuple(runs),
        skills=tuple(_by_skill(runs, chosen, project)),
        never_ran=tuple(sorted(component.key for component in chosen if component.key not in ran)),
        places=tuple(map(str, places)),
        transcripts=len(paths),
        skipped=Skipped(*map(sum, zip(astuple(unlisted), *(astuple(each.skipped) for each in found), strict=True))),
        since=since.isoformat() if since else None,
        only_called=tuple(sorted(ran.intersection(each.key for each in chosen) - {run.skill for run in runs})),
    )


def default_place() -> Path:
    """The environment alone says where it is, so a process with an empty one can't reach the user's transcripts."""
    home = os.environ.get("USERPROFILE" if os.name == "nt" else "HOME")
    if not (folder := os.environ.get("CLAUDE_CONFIG_DIR") or (home and os.path.join(home, ".claude"))):
        raise HarnessError("neither CLAUDE_CONFIG_DIR nor HOME is set. Say where the transcripts are, with --from.")
    return Path(folder, "projects")


def _surveyable(project: Project, names: Sequence[str] | None) -> list[Component]:
    chosen = [component for component in project.toolkit.select(names) if component.kind in ("skill", "command")]
    if not chosen:
        raise HarnessError(
            "an agent is surveyed within the run that started it. Give --skill the name of a skill or a command."
            if names
            else f"no skill or command was found in {project.toolkit.root}. Give the root of a toolkit."
        )
    return chosen


def _transcripts_in(places: Sequence[Path], skipped: Skipped) -> dict[Path, int]:
    """Each with its size, once, however many of the places and links lead to it."""
    sizes: dict[Path, int] = {}
    seen: set[tuple[int, int]] = set()
    waiting = deque(place for place in places if os.path.lexists(place))
    while waiting:
        path = waiting.popleft()
        try:
            status = path.stat()
            if (identity := (status.st_dev, status.st_ino)) in seen:
                continue
            seen.add(identity)
            if S_ISDIR(status.st_mode):
                waiting += sorted(each for each in path.iterdir() if each.suffix == ".jsonl" or os.path.isdir(each))
            elif S_ISREG(status.st_mode):
                sizes[path] = status.st_size
        except OSError:
            skipped.unreadable_files += 1
    return sizes


class _Reader:
    def __init__(self, project: Project, chosen: Sequence[Component], since: date | None) -> None:
        self._chosen, self._since = set(chosen), since
        self._judge, self._resolve = RunJudge(project), cache(partial(component_called, project.toolkit))

    def read(self, path: Path) -> _Found:
        found = _Found()
        for past in runs_in(path, self._resolve, found.skipped):
            if self._since and past.entry.timestamp < self._since.isoformat():
                continue
            for call in past.log.calls.values():
                if call.tool == "Skill" and call.id != past.call and call.outcome == "done":
                    inner = self._resolve(str(call.input.get("skill")).lstrip("/"))
                    found.called |= {(call.entry, inner.key)} if inner and call.entry != past.entry.uuid else set()
            if past.component in self._chosen:
                found.runs.append(self._judge.judge(past, path))
        return found


def _read_in_parallel(root: Path, skills: Sequence[str] | None, since: date | None, paths: list[Path]) -> list[_Found]:
    # A forked worker could deadlock beside the bar's thread. Ctrl-C is left to this process.
    workers = min(os.cpu_count() or 1, _MAX_WORKERS)
    pool = ProcessPoolExecutor(workers, get_context("spawn"), partial(signal.signal, signal.SIGINT, signal.SIG_IGN))
    try:
        found = pool.map(partial(_read_in_worker, root, tuple(skills or ()), since), paths)
        console, is_hidden = Console(stderr=True), not sys.stderr.isatty()
        return list(track(found, "Reading transcripts", len(paths), console=console, transient=True, disable=is_hidden))
    finally:
        pool.shutdown(cancel_futures=True)


def _read_in_worker(root: Path, skills: tuple[str, ...], since: date | None, path: Path) -> _Found:
    return _reader_of(root, skills, since).read(path)


@cache
def _reader_of(root: Path, skills: tuple[str, ...], since: date | None) -> _Reader:
    """Loads the toolkit once in each worker."""
    project = Project(load_toolkit(root))
    return _Reader(project, _surveyable(project, skills), since)


def _once_each(runs: list[SurveyedRun]) -> list[SurveyedRun]:
    """A resumed session repeats the entries of the old one, and may go on with its last run."""
    longest: dict[tuple[str, str, str], SurveyedRun] = {}
    for run in sorted(runs, key=lambda run: (-run.calls, run.transcript)):
        longest.setdefault((run.date, run.entry, run.skill), run)
    return [longest[key] for key in sorted(longest)]


def _by_skill(runs: Sequence[SurveyedRun], chosen: Sequence[Component], project: Project) -> Iterator[SurveyedSkill]:
    for component in sorted(chosen, key=lambda component: component.key):
        if own := [run for run in runs if run.skill == component.key]:
            did = Counter(deed for run in own for deed in run.did)
            yield SurveyedSkill(
                skill=component.key,
                skill_class=project.classes.name_of(component),
                runs=len(own),
                failed=sum(run.verdict == "fail" for run in own),
                of_older_text=sum(run.same_text is False for run in own),
                did={deed: did[deed] for deed in DEEDS if did[deed]},
            )
