"""Surveys folders of transcripts. It only reads them, and keeps no more than one run in memory."""

import os
import signal
import sys
from collections import defaultdict, deque
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import astuple, dataclass, field
from datetime import date
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path
from stat import S_ISDIR, S_ISREG
from threading import active_count

from msgspec.structs import replace
from rich.console import Console
from rich.progress import track

from harness.errors import HarnessError
from harness.survey.conversation import PastRun
from harness.survey.entries import Skipped
from harness.survey.findings import findings_in, summed_up
from harness.survey.judging import RunJudge
from harness.survey.results import Survey, SurveyedRun
from harness.survey.runs import component_called, foreign, may_hold_a_run, runs_in
from harness.toolkit.claude_code import ATTENDED_FOLDER, BUILT_IN_COMMANDS, BUILT_IN_SKILLS
from harness.toolkit.discovery import load_toolkit
from harness.toolkit.model import Component
from harness.verify.project import Project

_BYTES_WORTH_WORKERS = 50_000_000
_MAX_WORKERS = 4
_LOCAL_COMMANDS = BUILT_IN_COMMANDS - BUILT_IN_SKILLS - {"review", "pr-comments", "insights", "statusline"}


@dataclass
class _Found:
    runs: list[SurveyedRun] = field(default_factory=list)
    unloaded: list[SurveyedRun] = field(default_factory=list)
    """Tries at a skill that led to no run."""
    called: set[tuple[str, str, bool]] = field(default_factory=set)
    """The entry and key of each skill that ran within another's run, and whether it is the toolkit's."""
    texts: dict[str, tuple[str, str]] = field(default_factory=dict)
    """For each skill from elsewhere, the date and text of its last run."""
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
        found = list(map(_Reader(project, skills, since).read, paths))
    called = {call for each in found for call in each.called}
    inner = {(entry, key) for entry, key, _ in called}
    every = _once_each([run for each in found for run in each.runs if (run.entry, run.skill) not in inner])
    runs, others = ([run for run in every if (run.source == "toolkit") is own] for own in (True, False))
    by_skill = defaultdict[str, list[SurveyedRun]](list)
    for run in every:
        by_skill[run.skill].append(run)
    classes = {component.key: project.classes.name_of(component) for component in chosen}
    summed = [summed_up(by_skill[key], classes.get(key)) for key in sorted(by_skill)]
    unloaded = _once_each([run for each in found for run in each.unloaded])
    texts = {key: text for _, key, text in sorted((d, key, t) for each in found for key, (d, t) in each.texts.items())}
    ran = {run.skill for run in runs} | {key for _, key, is_own in called if is_own}
    return Survey(
        runs=tuple(runs),
        skills=tuple(skill for skill in summed if skill.source == "toolkit"),
        never_ran=tuple(sorted(component.key for component in chosen if component.key not in ran)),
        places=tuple(map(str, places)),
        transcripts=len(paths),
        skipped=Skipped(*map(sum, zip(astuple(unlisted), *(astuple(each.skipped) for each in found), strict=True))),
        since=since.isoformat() if since else None,
        only_called=tuple(sorted(ran.intersection(each.key for each in chosen) - {run.skill for run in runs})),
        findings=findings_in(by_skill, unloaded, summed, texts, project),
        other_runs=tuple(others),
        other_skills=tuple(sorted((each for each in summed if each.source != "toolkit"), key=lambda each: -each.runs)),
        others_only_called=tuple(sorted({key for _, key, is_own in called if not is_own} - set(by_skill))),
        has_toolkit=bool(chosen),
    )


def default_place() -> Path:
    """Finds Claude Code's folder by the environment alone, so that an empty one can't reach the user's own."""
    home = os.environ.get("USERPROFILE" if os.name == "nt" else "HOME")
    if not (folder := os.environ.get("CLAUDE_CONFIG_DIR") or (home and os.path.join(home, ".claude"))):
        raise HarnessError("neither CLAUDE_CONFIG_DIR nor HOME is set. Say where the transcripts are, with --from.")
    return Path(folder, "projects")


def _surveyable(project: Project, names: Sequence[str] | None) -> list[Component]:
    if not project.toolkit.components:
        return []
    chosen = [component for component in project.toolkit.select(names) if component.kind in ("skill", "command")]
    if names and not chosen:
        raise HarnessError(
            "an agent is surveyed within the run that started it. Give --skill the name of a skill or a command."
        )
    return chosen


def _transcripts_in(places: Sequence[Path], skipped: Skipped) -> dict[Path, int]:
    """Gives each transcript's size, once, however many of the places and links lead to it."""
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
    def __init__(self, project: Project, skills: Sequence[str] | None, since: date | None) -> None:
        self._since, keys = since, [component.key for component in _surveyable(project, skills)]
        self._chosen = set(keys or skills) if skills else None
        self._judge, self._own = RunJudge(project), cache(partial(component_called, project.toolkit))
        self._resolve = cache(
            lambda name: self._own(name) or (foreign(name) if name and not (skills and keys) else None)
        )

    def read(self, path: Path) -> _Found:
        found, unloaded = _Found(), list[PastRun]()
        with suppress(OSError):  # which is counted when its entries are read
            if not may_hold_a_run(path, self._may_be_a_skill):
                return found
        for past in filter(self._counts, runs_in(path, self._resolve, found.skipped, unloaded=unloaded)):
            for call in past.log.calls.values():
                if call.tool == "Skill" and call.outcome == "done" and call.entry != past.entry.uuid:
                    inner = self._resolve(str(call.input.get("skill")).lstrip("/"))
                    found.called |= {(call.entry, inner.key, bool(inner.path))} if inner else set()
            if self._is_chosen(past):
                found.runs.append(run := self._judge.judge(past, path))
                found.texts |= {run.skill: (run.date, past.body or "")} if past.is_foreign else {}
        entries = {run.entry for run in found.runs}
        tries = (past for past in unloaded if past.entry.uuid not in entries and self._counts(past))
        found.unloaded = [
            replace(self._judge.judge(past, path), violations=()) for past in tries if self._is_chosen(past)
        ]
        return found

    def _counts(self, past: PastRun) -> bool:
        """Leaves out old runs, and those of `harness try`, which are tests and no real use."""
        return self._is_recent(past) and f"/{ATTENDED_FOLDER}" not in past.project

    def _may_be_a_skill(self, name: str) -> bool:
        """Most sessions have a command such as `/clear`. A built-in one that loads a text is a skill like any other."""
        return bool(self._own(name) or (name not in _LOCAL_COMMANDS and self._resolve(name)))

    def _is_recent(self, past: PastRun) -> bool:
        return not self._since or past.entry.time.date() >= self._since

    def _is_chosen(self, past: PastRun) -> bool:
        return self._chosen is None or past.component.key in self._chosen


def _read_in_parallel(root: Path, skills: Sequence[str] | None, since: date | None, paths: list[Path]) -> list[_Found]:
    # A fork spares the imports, but is safe only on Linux and before any thread starts. Ctrl-C is left to this process.
    workers, can_fork = min(os.cpu_count() or 1, _MAX_WORKERS), sys.platform == "linux" and active_count() == 1
    context = get_context("fork" if can_fork else "spawn")
    pool = ProcessPoolExecutor(workers, context, partial(signal.signal, signal.SIGINT, signal.SIG_IGN))
    try:
        found = pool.map(partial(_read_in_worker, root, tuple(skills or ()), since), paths, chunksize=4)
        console, is_hidden = Console(stderr=True), not sys.stderr.isatty()
        return list(track(found, "Reading transcripts", len(paths), console=console, transient=True, disable=is_hidden))
    finally:
        pool.shutdown(cancel_futures=True)


def _read_in_worker(root: Path, skills: tuple[str, ...], since: date | None, path: Path) -> _Found:
    return _reader_of(root, skills, since).read(path)


@cache
def _reader_of(root: Path, skills: tuple[str, ...], since: date | None) -> _Reader:
    """Loads the toolkit once in each worker."""
    return _Reader(Project(load_toolkit(root)), skills, since)


def _once_each(runs: list[SurveyedRun]) -> list[SurveyedRun]:
    """Keeps the longest copy of each run, as a resumed session repeats the old one's and may go on with it."""
    longest: dict[tuple[str, str, str], SurveyedRun] = {}
    for run in sorted(runs, key=lambda run: (-run.calls, run.transcript)):
        longest.setdefault((run.date, run.entry, run.skill), run)
    return [longest[key] for key in sorted(longest)]
